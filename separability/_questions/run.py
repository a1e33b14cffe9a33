"""From a bare verdict to a `Result`, with the best plane seen and what rounding could do."""

from contextlib import suppress

from separability._account import Stop
from separability._answer.chance import Luck, luck_of
from separability._answer.result import BestPlane, Result
from separability._answer.terms import heaviest_terms
from separability._budget import GRACE, Budget, OutOfMemory, OutOfTime
from separability._data.moved import by_last_bits, reread
from separability._data.question import Question
from separability._data.system import System
from separability._numeric.arrays import Array
from separability._proof.claims import as_cited
from separability._proof.hyperplane import Hyperplane, vector_of
from separability._proof.survival import frail_rows
from separability._proof.witness import Witness
from separability._solve.driver import Decision, decide, proposed_plane
from separability._solve.near_witness import near_witness
from separability._solve.protocol import Method

_FEW = 32  # rows


def run(
    system: System,
    question: Question,
    method: Method,
    budget: Budget,
    seed: int,
    start: Array | None = None,
) -> Result:
    found = decide(system, budget, method, seed, start=start)
    luck = luck_of(system, budget, found.hyperplane is not None)
    return result_of(system, question, method, found, luck)


def result_of(
    system: System, question: Question, method: Method, found: Decision, luck: Luck
) -> Result:
    last, proved = found.last, found.stop is Stop.PROVED
    fragile, evidence = _fragility(system, question, found)
    return Result(
        separable=found.hyperplane is not None if proved else None,
        hyperplane=found.hyperplane,
        witness=as_cited(system, found.witness),
        margin=found.margin,
        fragile=fragile,
        best=None if proved else _best_plane(system, found.frail or proposed_plane(system, last)),
        method=method.name,
        stop=found.stop,
        claim=last.claim,
        iterations=int(last.iterations),
        unit=method.unit,
        seconds=found.seconds,
        epochs=last.epochs,
        trace=last.trace,
        perturbed=last.perturbed,
        question=question,
        heaviest=heaviest_terms(system, found.hyperplane) if question.classes is None else (),
        rounding_witness=as_cited(system, evidence),
        **luck._asdict(),
    )


def not_begun(method: Method, when: str) -> Result:
    """The result of a test that time ran out before."""
    claim = f"out of time {when}"
    return Result(None, method=method.name, stop=Stop.TIME_LIMIT, claim=claim, unit=method.unit)


def _fragility(
    system: System, asked: Question, found: Decision
) -> tuple[bool | None, Witness | None]:
    """Whether the last bits decide, as far as the verdict's own plane and rows can show it."""
    if found.witness or found.hyperplane is None:
        return (
            found.witness.up_to_rounding if found.witness else None if found.frail else False,
            None,
        )
    if asked.robust or found.room > 8 * system.points.resolution:
        return False, None
    moving, budget = reread(system, by_last_bits), Budget(GRACE)
    with suppress(OutOfTime, OutOfMemory):
        rows = frail_rows(moving, found.hyperplane, budget, enough=_FEW + 1)
        if not len(rows):
            return False, None
        if len(rows) <= _FEW and (witness := near_witness(moving, rows, None, budget)):
            return True, witness
    return None, None


def _best_plane(system: System, plane: Hyperplane | None) -> BestPlane | None:
    if plane is None:
        return None
    try:
        errors = system.scan(vector_of(plane, system), Budget(GRACE)).errors
    except OutOfTime:
        return None
    return BestPlane(plane.coef, plane.intercept, errors)
