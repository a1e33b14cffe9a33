"""Run a method and prove what it proposes. This is the only place where a verdict is made."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain
from time import perf_counter

import numpy as np

from separability._account import Seconds, Stop
from separability._budget import Budget, OutOfMemory, OutOfTime
from separability._data.system import System
from separability._numeric.arrays import Array, Floats, Indices, exponents
from separability._numeric.scaling import rescale
from separability._numeric.support import irreducible_support
from separability._proof.hyperplane import Hyperplane, inspect_plane, plane_from
from separability._proof.rounding import prove_up_to_rounding
from separability._proof.witness import Witness, prove_witness
from separability._solve.auto import Auto
from separability._solve.protocol import Method, Proposal

GRACE = 0.5  # seconds past a time limit, for reading the data and judging the last proposal


@dataclass(eq=False)
class Decision:
    """A proved plane, a proved witness, or neither."""

    last: Proposal
    stop: Stop = Stop.PROVED
    seconds: Seconds = Seconds(0.0, 0.0)  # noqa: RUF009
    hyperplane: Hyperplane | None = None
    margin: float | None = None
    sturdy: bool = False
    witness: Witness | None = None
    rounding_witness: Witness | None = None  # rows that were met and cancel up to rounding


def decide(
    system: System,
    budget: Budget,
    method: Method | None = None,
    seed: int = 0,
    *,
    start: Array | None = None,
    rounding_suffices: bool = False,
    on_long_search: Callable[[], None] | None = None,
) -> Decision:
    """The bare verdict, for code that asks many questions. `run` adds what a person wants.

    `start` is a w, of floats or fractions. It is the first proposal, and `auto` begins from it.
    With `rounding_suffices` the search also ends at a `rounding_witness`. `on_long_search` is
    called once if it goes on past one, and may take long.
    """
    started, proving = perf_counter(), 0.0
    lenient, rng = Budget(budget.remaining + GRACE), np.random.default_rng(seed)
    method, found = method or Auto(), Decision(Proposal(0, "nothing proposed"))
    notes_rounding = rounding_suffices or on_long_search is not None
    proposals: Iterator[Proposal] = (
        method.propose(system, budget, rng, hint_from(start), rounding_suffices)
        if isinstance(method, Auto)
        else method.propose(system, budget, rng)
    )
    if start is not None and start.any():
        plane = tuple(map(Fraction, start)) if start.dtype == object else start
        proposals = chain(
            [Proposal(0, "the plane that was given as a start", plane=plane)], proposals
        )
    try:
        for found.last in proposals:
            proof_started = perf_counter()
            try:
                _judge(system, found, notes_rounding, lenient)
            finally:
                proving += perf_counter() - proof_started
            if found.hyperplane or found.witness or (rounding_suffices and found.rounding_witness):
                found.stop = Stop.PROVED
                break
            if found.last.long_search and found.rounding_witness and on_long_search:
                on_long_search()
                on_long_search = None
            if found.stop is not Stop.MEMORY_LIMIT or found.last.stop is not Stop.UNPROVED:
                found.stop = found.last.stop
        else:
            found.stop = Stop.UNPROVED if found.stop is Stop.PROVED else found.stop
    except OutOfTime:
        found.stop = Stop.TIME_LIMIT
    found.seconds = Seconds(perf_counter() - started - proving, proving)
    return found


def hint_from(start: Array | None) -> Floats | None:
    """A start as floats that a search can use without overflow, or None if it points nowhere."""
    if start is None or not (w := start.astype(np.float64)).any():
        return None
    size = exponents(np.abs(w).max())
    return np.ldexp(w, -size) if abs(size) > 200 else w


def _judge(system: System, found: Decision, notes_rounding: bool, budget: Budget) -> None:
    """Record in `found` whatever its last proposal proves."""
    proposal = found.last
    try:
        if plane := proposed_plane(system, proposal):
            inspection = inspect_plane(system, plane, budget)
            if not len(inspection.failing):
                found.hyperplane, (_, found.margin, found.sturdy) = plane, inspection
                return
        if not len(rows := _proposed_rows(system, proposal, budget)):
            return
        if not proposal.nearly:
            found.witness = prove_witness(system, rows, budget)
        if notes_rounding and not (found.witness or found.rounding_witness):
            found.rounding_witness = prove_up_to_rounding(system, rows, budget)
    except OutOfMemory:  # the data is valid, and another proposal may be cheaper to prove
        found.stop = Stop.MEMORY_LIMIT


def proposed_plane(system: System, proposal: Proposal) -> Hyperplane | None:
    w = proposal.plane
    if w is None or (isinstance(w, np.ndarray) and not np.isfinite(w).all()):
        return None
    return plane_from(w, system.intercept)


def _proposed_rows(system: System, proposal: Proposal, budget: Budget) -> Indices:
    rows, weights, none = proposal.rows, proposal.weights, np.zeros(0, np.intp)
    if rows is None or weights is None:
        return none if rows is None else rows
    if not (np.isfinite(weights).all() and (weights > 0).any()):
        return none
    rows, weights = rows[weights > 0], weights[weights > 0]
    A = system.take(rows)
    norms = rescale(A, system.intercept).norms
    return rows[irreducible_support(A, weights / weights.max() * norms, budget)]
