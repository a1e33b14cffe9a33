"""Search for the ties and the direction that settle a cone exactly.

Positive weights balance some rows, which are then zero all over the cone. So restrict w to their
null space and repeat, until one w makes all the other rows strict.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import linalg

from separability._account import Stop
from separability._budget import Budget, OutOfMemory, OutOfTime
from separability._data.system import System
from separability._numeric.arrays import Array, Block, Floats, Indices, joined, used_columns
from separability._numeric.pacing import require_products
from separability._numeric.scaling import rescale
from separability._numeric.squared_hinge import Iterate, descend
from separability._proof.hyperplane import Hyperplane, inspect_plane, plane_from
from separability._proof.separation.certificate import Tie
from separability._proof.separation.cycles import Cycles, cycles_in
from separability._proof.separation.frames import Frame
from separability._proof.separation.null_space import balances_at_full_rank
from separability._proof.separation.reduced import Reduced
from separability._proof.separation.rows import Vector, in_integers, sample
from separability._proof.separation.subspace import Subspace
from separability._proof.separation.sway import Blurred
from separability._solve.driver import Decision, decide

_FEW_COLUMNS, _MANY_COLUMNS = 30, 200


class ExactCone(Subspace):
    ties: tuple[Tie, ...] = ()
    plane: Hyperplane | None = None  # once settled, it makes the untied rows strict
    is_sturdy = False  # whether it is already proved to survive rounding

    def settle(self) -> "ExactCone":
        """Shrink the subspace until the untied rows can all be strict at once."""
        growth = 1
        while len(self.untied):
            rows = sample(np.arange(len(self.untied)), growth * self.batch, self.rng)
            held, weights = self._balance(rows, self.reduced.take(rows))
            if len(held) and (basis := self.balanced(held, weights)) is not None:
                self._record(held, weights, basis)
                continue
            is_cheap = len(self.basis) < _MANY_COLUMNS or not self.reduced.A.is_dense
            if len(rows) < len(self.untied) and growth == 1 and is_cheap:
                growth = 8  # where an outcome is rare, a small sample separates by chance
                continue
            self.require_typed(self.basis if len(held) else [])
            if len(held) and self._overlaps_when_whitened():
                continue
            if (witness := self._plane_or_witness()) is None:
                break
            self._record(witness, None, self.vanishing(witness))
            growth = min(2 * growth, len(self.untied) + 1)
        return self

    def spanning_rows(self, equal: Array | None = None) -> Indices:
        """Few rows that alone leave the same subspace, where no row can be strict.

        Each witness takes a dimension away for every row but one, so there are at most two rows
        for each column. It uses up the cone.
        """
        chosen = [np.zeros(0, np.intp)]
        held = np.zeros(self.untied.max(initial=0) + 1, bool) if equal is None else equal
        while len(self.untied):
            if len(rows := np.flatnonzero(held[self.untied])):
                rows = sample(rows, len(self.basis), self.rng)
            elif witness := decided(System.bare(self.reduced), self.budget).witness:
                rows = witness.rows
            else:
                break
            chosen.append(self.untied[rows])
            self.restrict(self.vanishing(rows))
        return np.concatenate(chosen)

    def interior(self, budget: Budget) -> Vector:
        """The plane, in integers that are as short as will do."""
        if (plane := self.plane) is None:
            return {}
        rows, system = self.reduced, System.bare(self._blurred)
        reach = np.abs(plane.coef) * rows.sizes
        for bits in () if self._blurred.has_zeros else (1, 6, 20):
            # Rounding each column to its own grid keeps the rows' scores, whatever their units.
            with np.errstate(all="ignore"):
                grid = np.exp2(np.floor(np.log2(reach.max() / rows.sizes)) - bits)
                coarse = np.nan_to_num(np.rint(plane.coef / grid) * grid, posinf=0, neginf=0)
            found = inspect_plane(system, short := plane_from(coarse, False), budget)
            if not len(found.failing) and found.sturdy:
                return vector_of(rows, short)
        return vector_of(rows, plane)

    def _record(self, rows: Indices, weights: Floats | None, basis: list[Vector]) -> None:
        self.ties += (Tie(self.untied[rows], weights),)
        self.restrict(basis)

    def _overlaps_when_whitened(self) -> bool:
        """Smooth columns defeat a Gram matrix, and witnesses would take their rank bit by bit."""
        rows = sample(np.arange(len(self.untied)), 8 * self.batch, self.rng)
        if not (self.reduced.A.is_dense and _FEW_COLUMNS < len(self.basis) < len(rows)):
            return False
        block = self.reduced.take(rows)
        norms = rescale(block, intercept=False).norms
        require_products(self.budget, 4 * block.size * len(self.basis))
        held, weights = self._balance(np.arange(len(rows)), linalg.qr(block, mode="economic")[0])
        rows, weights = rows[held], weights / norms[held]
        if overlaps := balances_at_full_rank(self.reduced, rows, weights, self.budget):
            self._record(rows, weights, [])
        return overlaps

    def _balance(self, rows: Indices, block: Block) -> tuple[Indices, Floats]:
        """As many of these rows as one set of positive weights seems to balance, and those."""
        block = block[:, used_columns(block)]
        norms = rescale(block, intercept=False).norms
        residual = descend(block, Iterate(np.zeros(block.shape[1])), self.budget).residual
        if residual is None or not (held := residual > 1e-5).any():
            return rows[:0], norms[:0]
        return rows[held], (residual / norms)[held]

    def _plane_or_witness(self) -> Indices | None:
        """A plane that survives rounding if there is one, and otherwise the exact answer."""
        self._blurred = blurred = Blurred(self.reduced, self.reduced.A.meaning.deltas)
        found = decided(System.bare(blurred), self.budget)
        plane = found.hyperplane or found.frail
        if plane and blurred.has_zeros and fails(System.bare(self.reduced), plane, self.budget):
            plane = None
        if plane is None or found.witness:
            self.require_typed(self.basis)
        if plane is None and (
            not found.witness or found.witness.up_to_rounding or blurred.has_zeros
        ):
            found = decided(System.bare(self.reduced), self.budget)
            self.plane = found.hyperplane
        else:
            self.plane, self.is_sturdy = plane, blurred.is_plain and bool(found.hyperplane)
        return found.witness.rows if found.witness and not self.plane else None


class Settled(NamedTuple):
    """A frame's cone."""

    inner: ExactCone  # on the frame's rows, or on some of its cycles
    ties: tuple[Tie, ...]
    strict: Indices
    cycles: Block | None = None


def settled(frame: Frame, budget: Budget, watchful: bool = False) -> Settled:
    if not isinstance(frame, Cycles):
        cone = ExactCone(frame.A, budget, frame.basis, watchful)
        cone.tie(frame.equal)
        return Settled(cone.settle(), cone.ties, cone.untied)
    # Solve a few cycles, add those that the answer breaks, and so on.
    cycles, basis, ties = frame.first_cycles(budget), None, []
    while True:
        budget.report(f"{cycles.shape[0]:,} cycles of the fixed effects")
        cone = ExactCone(frame.rows_of(cycles), budget, basis, watchful).settle()
        basis = cone.basis
        ties += [in_cycles(tie, cycles) for tie in cone.ties]
        broken, tight = frame.test(cone.interior(budget), budget)
        if broken is None and (broken := frame.not_zero(tight, basis, budget)) is None:
            return Settled(cone, tuple(ties), tight.rows_missing(), cycles)
        cycles = joined([cycles, broken], axis=0)


def in_cycles(tie: Tie, cycles: Block) -> Tie:
    return replace(tie, rows=tie.rows[:0], cycles=cycles_in(cycles[tie.rows]))


def vector_of(rows: Reduced, plane: Hyperplane, among: Array | None = None) -> Vector:
    """In the columns of A. With `among`, a mask, the plane's other entries are left out."""
    entries = enumerate(plane.exact[:-1])
    return rows.combination(in_integers({q: x for q, x in entries if among is None or among[q]}))


def fails(system: System, plane: Hyperplane, budget: Budget) -> bool:
    return len(inspect_plane(system, plane, budget).failing) > 0


def decided(system: System, budget: Budget) -> Decision:
    decision = decide(system, budget)
    if decision.stop is Stop.MEMORY_LIMIT:
        raise OutOfMemory("deciding this model needs more memory than is available")
    if decision.stop is Stop.TIME_LIMIT:
        raise OutOfTime
    return decision
