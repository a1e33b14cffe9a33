"""From a bare verdict to a `Result`, with what rounding does to it and the best plane seen."""

import warnings
from dataclasses import replace
from time import perf_counter

from separability._account import Seconds, Stop
from separability._answer.chance import smaller_class
from separability._answer.result import Result
from separability._answer.terms import heaviest_terms
from separability._answer.verdict import BestPlane
from separability._budget import Budget, OutOfTime
from separability._data.question import Question
from separability._data.system import System
from separability._errors import Argument
from separability._numeric.arrays import Array
from separability._proof.hyperplane import vector_of
from separability._solve.auto import Auto
from separability._solve.driver import GRACE, Decision, decide, proposed_plane
from separability._solve.fragility import settle, shrunk
from separability._solve.protocol import Method, Proposal


def run(
    system: System,
    question: Question,
    method: Method,
    budget: Budget,
    seed: int,
    start: Array | None = None,
) -> Result:
    robust = question.robust
    found = decide(
        system,
        budget,
        method,
        seed,
        start=start,
        rounding_suffices=robust,
        on_long_search=_warn_of_long_search,
    )
    started, last = perf_counter(), found.last
    fragile: bool | None = bool(found.rounding_witness and not found.witness)
    if found.hyperplane and not found.sturdy and not fragile:
        # Other methods are compared by the planes that they found.
        fragile = _settle(system, found, budget, new_plane=robust or isinstance(method, Auto))
    if robust and fragile is not False:
        found = _robust_verdict(system, found, budget)
    proved = found.stop is Stop.PROVED
    return Result(
        separable=found.hyperplane is not None if proved else None,
        hyperplane=found.hyperplane,
        witness=found.witness,
        margin=found.margin,
        fragile=fragile,
        best=None if proved else _best_plane(system, last),
        method=method.name,
        stop=found.stop,
        claim=last.claim,
        iterations=int(last.iterations),
        unit=method.unit,
        seconds=Seconds(found.seconds.solve, found.seconds.proof + perf_counter() - started),
        epochs=last.epochs,
        trace=last.trace,
        perturbed=last.perturbed,
        question=question,
        smaller_class=smaller_class(system),
        heaviest=heaviest_terms(system, found.hyperplane) if question.classes is None else (),
        rounding_witness=None if proved else found.rounding_witness,
    )


def not_begun(method: Method, when: str) -> Result:
    """The result of a test that time ran out before."""
    claim = f"out of time {when}"
    return Result(None, method=method.name, stop=Stop.TIME_LIMIT, claim=claim, unit=method.unit)


def _warn_of_long_search() -> None:
    warnings.warn(
        "Some rows conflict up to rounding, so no plane survives a change in the data's last bits. "
        "Deciding it on the exact numbers may take very long; "
        f"{Argument('robust', True)} answers at once.",
        stacklevel=6,
    )


def _settle(system: System, found: Decision, budget: Budget, new_plane: bool) -> bool | None:
    """Whether the data is fragile, or None if that stays open. `found` gains the evidence."""
    outcome = settle(system, budget)
    found.rounding_witness = outcome.witness
    if outcome.plane is not None and new_plane:
        found.hyperplane, found.margin = outcome.plane, outcome.margin
    return False if outcome.plane else True if outcome.witness else None


def _robust_verdict(system: System, found: Decision, budget: Budget) -> Decision:
    """The answer to the robust question, where no plane is known to survive rounding."""
    witness = found.rounding_witness and shrunk(system, found.rounding_witness, budget)
    stop = Stop.PROVED if witness else Stop.TIME_LIMIT if budget.expired else Stop.UNPROVED
    if found.hyperplane and not witness:
        claim = "a plane separates the exact numbers; whether one survives rounding is open"
        found = replace(found, last=replace(found.last, claim=claim))
    return replace(found, stop=stop, hyperplane=None, margin=None, witness=witness)


def _best_plane(system: System, proposal: Proposal) -> BestPlane | None:
    plane = proposed_plane(system, proposal)
    if plane is None:
        return None
    try:
        errors = system.scan(vector_of(plane, system), Budget(GRACE)).errors
    except OutOfTime:
        return None
    return BestPlane(plane.coef, plane.intercept, errors)
