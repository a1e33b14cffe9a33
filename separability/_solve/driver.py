"""Run a method and prove what it proposes. This is the only place where a verdict is made."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import chain
from time import perf_counter

import numpy as np

from separability._account import Seconds, Stop
from separability._budget import GRACE, Budget, OutOfMemory, OutOfTime
from separability._data.moved import is_coarse, reread
from separability._data.sources import WithDeltas
from separability._data.system import System
from separability._data.weight_signs import SignRows, have_wrong_sign, with_sign_rows
from separability._numeric.arrays import Array, Floats, Indices, exponents
from separability._numeric.scaling import rescale
from separability._numeric.support import irreducible_support
from separability._proof.hyperplane import Hyperplane, plane_from, vector_of
from separability._proof.survival import ProvedPlane, prove_plane
from separability._proof.weight_signs import cited_with_signs
from separability._proof.witness import Witness, prove_witness
from separability._solve.auto import Auto
from separability._solve.fragility import settle
from separability._solve.near_witness import near_witness
from separability._solve.protocol import Method, Proposal

_NARROW, _SHORT = 12, 10_000  # columns and rows, up to which an exact witness costs little
_FEW = 16  # rows that cancel up to rounding, and are soon tested for cancelling exactly


@dataclass(eq=False)
class Decision:
    """A plane that survives the system's δ, a witness that may hold up to rounding, or neither."""

    last: Proposal
    stop: Stop = Stop.UNPROVED
    seconds: Seconds = Seconds(0.0, 0.0)  # noqa: RUF009
    hyperplane: Hyperplane | None = None
    margin: float | None = None
    room: float = 0.0
    witness: Witness | None = None
    frail: Hyperplane | None = None  # a plane that separates the exact numbers alone

    @property
    def certificate(self) -> Hyperplane | Witness | None:
        return self.hyperplane or self.witness

    def accept(self, found: ProvedPlane | Witness | None) -> None:
        if isinstance(found, Witness):
            self.witness = found
        elif found is not None and found.survives:
            self.hyperplane, self.margin, self.room = found[:3]
        elif found is not None:
            self.frail = found.plane


def decide(
    system: System,
    budget: Budget,
    method: Method | None = None,
    seed: int = 0,
    *,
    start: Array | None = None,
) -> Decision:
    """The bare verdict, for code that asks many questions. `run` adds what a person wants.

    `start` is a w, of floats or fractions. It is the first proposal, and `auto` begins from it.
    """
    if system.weight_signs is not None:
        return _with_signs(system, budget, method, seed, start)
    started, proving = perf_counter(), 0.0
    lenient = Budget(budget.remaining + GRACE)
    method, found = method or Auto(), Decision(Proposal(0, "nothing proposed"))
    is_auto = isinstance(method, Auto)
    try:
        for found.last in _proposals(system, budget, method, seed, start):
            proof_started = perf_counter()
            try:
                _judge(system, found, lenient)
            finally:
                proving += perf_counter() - proof_started
            if found.stop is not Stop.MEMORY_LIMIT or found.last.stop is not Stop.UNPROVED:
                found.stop = found.last.stop
            # Exact arithmetic has nothing to add to a plane, and only auto goes on to mend one.
            is_last = found.last.last_resort or found.stop is Stop.TOO_COARSE or not is_auto
            if found.certificate or (found.frail and is_last):
                break
        if found.frail and not found.certificate:
            _settle(system, found, found.frail, is_auto, budget, seed)
        elif found.witness and found.witness.up_to_rounding and is_auto and not found.frail:
            found.witness = _exact_if_small(system, budget, seed) or found.witness
    except OutOfTime:
        found.stop = Stop.TIME_LIMIT
    if found.certificate:
        found.stop = Stop.PROVED
    elif found.stop is Stop.PROVED:  # a method's own word
        found.stop = Stop.UNPROVED
    found.seconds = Seconds(perf_counter() - started - proving, proving)
    return found


def _with_signs(
    system: System, budget: Budget, method: Method | None, seed: int, start: Array | None
) -> Decision:
    lenient = Budget(budget.remaining + GRACE)
    # A start may have weights of 0, which the rows that stand for the signs would turn down.
    if start is not None and start.any() and not have_wrong_sign(system, start).any():
        found = Decision(next(_proposals(system, budget, Auto(), seed, start)), Stop.PROVED)
        with suppress(OutOfTime):
            _judge(system, found, lenient)
        if found.hyperplane:
            return found
    added = with_sign_rows(system)
    found = decide(added.system, budget, method, seed, start=start)
    return in_own_terms(system, added, found, lenient)


def in_own_terms(system: System, added: SignRows, found: Decision, budget: Budget) -> Decision:
    """A decision on the rows that fixed signs add to a system, as one on that system."""

    def own(plane: Hyperplane) -> Hyperplane:
        return plane_from(plane.exact[:-1], system.intercept)

    last = found.last
    if last.plane is not None and have_wrong_sign(system, last.plane).any():
        last = replace(last, plane=None)
    decision = Decision(last, found.stop, found.seconds, frail=found.frail and own(found.frail))
    decision.witness = found.witness and cited_with_signs(system, added, found.witness)
    try:
        if found.hyperplane is not None:
            decision.accept(prove_plane(system, own(found.hyperplane), budget))
    except OutOfTime:
        decision.stop = Stop.TIME_LIMIT
    return decision


def _proposals(
    system: System, budget: Budget, method: Method, seed: int, start: Array | None
) -> Iterator[Proposal]:
    if isinstance(method, Auto):
        proposals = method.propose(system, budget, seed, hint_from(start))
    else:
        proposals = method.propose(system, budget, np.random.default_rng(seed))
    if start is None or not start.any():
        return proposals
    plane = tuple(map(Fraction, start)) if start.dtype == object else start
    return chain([Proposal(0, "the plane that was given as a start", plane=plane)], proposals)


def hint_from(start: Array | None) -> Floats | None:
    """A start as floats that a search can use without overflow, or None if it points nowhere."""
    if start is None or not (w := start.astype(np.float64)).any():
        return None
    size = exponents(np.abs(w).max())
    return np.ldexp(w, -size) if abs(size) > 200 else w


def _judge(system: System, found: Decision, budget: Budget) -> None:
    """Record in `found` whatever its last proposal proves."""
    try:
        plane = proposed_plane(system, found.last)
        found.accept(proved := prove_plane(system, plane, budget) if plane else None)
        if not proved:
            found.accept(_witness(system, found.last, budget))
    except OutOfMemory:  # the data is valid, and another proposal may be cheaper to prove
        found.stop = Stop.MEMORY_LIMIT


def proposed_plane(system: System, proposal: Proposal) -> Hyperplane | None:
    w = proposal.plane
    if w is None or (isinstance(w, np.ndarray) and not np.isfinite(w).all()):
        return None
    return plane_from(w, system.intercept)


def _witness(system: System, proposal: Proposal, budget: Budget) -> Witness | None:
    """The exact kind where that costs little, then one up to rounding, then exact at any cost."""
    rows, weights = proposal.rows, proposal.weights
    if rows is not None and weights is not None:
        is_used = (weights > 0) & (weights < np.inf).all()
        rows, weights = rows[is_used], weights[is_used]
    if rows is None or not len(rows):
        return None
    may_round = bool(system.points.accuracy(budget).deltas.any())
    if proposal.nearly:
        exact = prove_witness(system, rows, budget) if len(rows) <= _FEW else None
        return exact or (near_witness(system, rows, weights, budget) if may_round else None)
    if weights is not None:
        rows = _reduced(system, rows, weights, budget)
    witness = prove_witness(system, rows, budget, cheaply=may_round)
    if witness or not may_round:
        return witness
    return near_witness(system, rows, None, budget) or prove_witness(system, rows, budget)


def _reduced(system: System, rows: Indices, weights: Floats, budget: Budget) -> Indices:
    A = system.take(rows)
    norms = rescale(A, system.intercept).norms
    return rows[irreducible_support(A, weights / weights.max() * norms, budget)]


def _exact_if_small(system: System, budget: Budget, seed: int) -> Witness | None:
    if system.shape[1] > _NARROW or system.shape[0] > _SHORT:
        return None
    unmoved = reread(system, lambda points: WithDeltas(points, np.zeros(points.shape[1])))
    return decide(unmoved, budget, seed=seed).witness


def _settle(
    system: System, found: Decision, frail: Hyperplane, is_auto: bool, budget: Budget, seed: int
) -> None:
    """Go on from a plane that separates the exact numbers, but does not survive rounding."""

    def solve(other: System, start: Floats | None = None) -> Decision:
        decision = decide(other, budget, seed=seed, start=start)
        if decision.stop is Stop.TIME_LIMIT:
            raise OutOfTime
        return decision

    if not is_auto:
        mended = solve(system, vector_of(frail, system))
        found.hyperplane, found.margin, found.room = mended.hyperplane, mended.margin, mended.room
        found.witness, found.stop = mended.witness, mended.stop
    elif found.stop is not Stop.TOO_COARSE:
        found.stop = Stop.MEMORY_LIMIT
        with suppress(OutOfMemory):
            found.accept(settle(system, lambda other: solve(other).certificate, budget))
            found.stop = Stop.TOO_COARSE if is_coarse(system) else Stop.UNPROVED
    sequel = "auto then found one that does" if found.hyperplane else "no other was found that does"
    claim = f"{found.last.claim}; that plane does not survive rounding, and {sequel}"
    found.last = replace(found.last, claim=claim)
