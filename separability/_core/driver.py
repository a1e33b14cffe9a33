"""Run a method and prove what it proposes. This is the only place where a verdict is made."""

from contextlib import suppress
from dataclasses import dataclass, replace
from time import perf_counter

import numpy as np

from separability._budget import Budget, OutOfTime
from separability._core.chance import smaller_class
from separability._core.fragility import sturdy_system
from separability._core.result import BestPlane, Result, Seconds
from separability._engine.auto import Auto
from separability._engine.protocol import Method, Proposal, Stop
from separability._engine.scaling import rescale
from separability._engine.support import irreducible_support
from separability._problem.question import Question
from separability._problem.system import System
from separability._proof.hyperplane import Hyperplane, inspect_plane, plane_from, vector_of
from separability._proof.witness import Witness, prove_witness

GRACE = 0.5  # seconds past a time limit, for reading the data and judging the last proposal


@dataclass(frozen=True, eq=False)
class Decision:
    """A proved plane, a proved witness, or neither."""

    last: Proposal
    stop: Stop
    seconds: Seconds
    hyperplane: Hyperplane | None = None
    margin: float | None = None
    sturdy: bool = False
    witness: Witness | None = None


def decide(system: System, budget: Budget, method: Method | None = None, seed: int = 0) -> Decision:
    """The bare verdict, for code that asks many questions. `run` adds what a person wants."""
    started, proving = perf_counter(), 0.0
    lenient = Budget(budget.remaining + GRACE)
    proposal = Proposal(0, "nothing proposed")
    plane = inspection = witness = None
    try:
        for proposal in (method or Auto()).propose(system, budget, np.random.default_rng(seed)):
            proof_started = perf_counter()
            try:
                plane = _proposed_plane(system, proposal)
                inspection = inspect_plane(system, plane, lenient) if plane else None
                if inspection is None or len(inspection.failing):
                    inspection, witness = None, _proposed_witness(system, proposal, lenient)
            finally:
                proving += perf_counter() - proof_started
            if inspection or witness:
                break
        stop = Stop.PROVED if inspection or witness else proposal.stop
    except OutOfTime:
        stop, inspection = Stop.TIME_LIMIT, None
    seconds = Seconds(perf_counter() - started - proving, proving)
    if inspection:
        return Decision(proposal, stop, seconds, plane, inspection.margin, inspection.sturdy)
    return Decision(proposal, stop, seconds, witness=witness)


def run(system: System, question: Question, method: Method, budget: Budget, seed: int) -> Result:
    decision = decide(system, budget, method, seed)
    started, last = perf_counter(), decision.last
    fragile: bool | None = False
    if decision.hyperplane and not decision.sturdy:
        fragile, refined = _refine(system, decision, budget)
        if isinstance(method, Auto):  # other methods are compared by the planes that they found
            decision = refined
    best = None if decision.stop is Stop.PROVED else _best_plane(system, last)
    return Result(
        separable=decision.hyperplane is not None if decision.stop is Stop.PROVED else None,
        hyperplane=decision.hyperplane,
        witness=decision.witness,
        margin=decision.margin,
        fragile=fragile,
        best=best,
        method=method.name,
        stop=decision.stop,
        claim=last.claim,
        iterations=int(last.iterations),
        unit=method.unit,
        seconds=Seconds(decision.seconds.solve, decision.seconds.proof + perf_counter() - started),
        epochs=last.epochs,
        trace=last.trace,
        perturbed=last.perturbed,
        question=question,
        smaller_class=smaller_class(system),
    )


def not_begun(method: Method, when: str) -> Result:
    """The result of a test that time ran out before."""
    claim = f"out of time {when}"
    return Result(None, method=method.name, stop=Stop.TIME_LIMIT, claim=claim, unit=method.unit)


def _proposed_plane(system: System, proposal: Proposal) -> Hyperplane | None:
    w = proposal.plane
    if w is None or (isinstance(w, np.ndarray) and not np.isfinite(w).all()):
        return None
    return plane_from(w, system.intercept)


def _proposed_witness(system: System, proposal: Proposal, budget: Budget) -> Witness | None:
    rows, weights = proposal.rows, proposal.weights
    if rows is None:
        return None
    if weights is not None:
        if not (np.isfinite(weights).all() and (weights > 0).any()):
            return None
        rows, weights = rows[weights > 0], weights[weights > 0]
        A = system.take(rows)
        norms = rescale(A, system.intercept).norms
        rows = rows[irreducible_support(A, weights / weights.max() * norms, budget)]
    return prove_witness(system, rows, budget) if len(rows) else None


def _refine(system: System, decision: Decision, budget: Budget) -> tuple[bool | None, Decision]:
    """Whether the data is fragile (None if time ran out), and a sturdy plane if it is not."""
    found = decide(sturdy_system(system), budget)
    if found.hyperplane is None:
        return (True if found.witness else None), decision
    plane = plane_from(found.hyperplane.exact[: system.shape[1]], system.intercept)
    with suppress(OutOfTime):
        inspection = inspect_plane(system, plane, budget)
        if not len(inspection.failing):
            decision = replace(decision, hyperplane=plane, margin=inspection.margin)
    return False, decision


def _best_plane(system: System, proposal: Proposal) -> BestPlane | None:
    plane = _proposed_plane(system, proposal)
    if plane is None:
        return None
    try:
        errors = system.scan(vector_of(plane, system), Budget(4 * GRACE)).errors
    except OutOfTime:
        return None
    return BestPlane(plane.coef, plane.intercept, errors)
