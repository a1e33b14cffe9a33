"""Rows of A in variables that floating point can work with, however thin the data is.

The variables begin as the columns themselves. If those nearly depend on each other, they are
changed to make the weighted rows orthonormal. The thin directions are then computed in extra
precision, so that they hold the data's own digits rather than rounding.
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property

import numpy as np

from separability._budget import Budget, require_memory
from separability._data.system import System
from separability._numeric.arrays import (
    UNIT_ROUNDOFF,
    Array,
    Block,
    Floats,
    Indices,
    densified,
    largest,
    matvec,
    row_norms,
    scale_columns,
    take_columns,
    used_columns,
)
from separability._numeric.blocked import lu, matmul, pieces, product, triangular_solve
from separability._numeric.normal_equations import Operator, upper_factor, weighted
from separability._proof.precise import PreciseRows, powers_above, precise_product
from separability._solve.working_set import cheapest_form

# A direction that is scaled up by more needs extra precision. A ridge hides the last digits;
# without one, they must show exact dependence as such.
_AMPLIFIED, _AMPLIFIED_BARE = 1e7, 1e3
_ONE_SLICE = 1e9  # up to which the first 21 extra bits do, even so
_NOTHING = 1e-21  # a remainder that extra precision cannot tell from zero


class Basis:
    """`B` is the rows, in the columns `columns` and divided by `units`, times `change`."""

    def __init__(
        self, system: System, rows: Indices, weights: Floats, enough: int, budget: Budget
    ) -> None:
        """Of wide rows with more than `enough` columns, only some that span the rest are kept."""
        self.system, self.rows, self.budget = system, rows, budget
        A = cheapest_form(system, rows, budget)
        self.columns = used_columns(A)
        A = take_columns(A, self.columns)
        self.units = powers_above(largest(weighted(A, weights / weights.max()), axis=0))
        scale_columns(A, 1 / self.units)
        if A.shape[1] > max(2 * len(rows), enough):
            kept = _enough_columns(A, budget)
            A, self.columns, self.units = (
                take_columns(A, kept),
                self.columns[kept],
                self.units[kept],
            )
        self.A = self.B = A
        self.change: Floats | None = None
        if system.points.relative_error > 2 * UNIT_ROUNDOFF and isinstance(A, np.ndarray):
            self.B = A + self._tails  # decimals in single precision are too far from their floats

    def is_thin(self, theta: Floats, solve: Operator) -> bool:
        """Whether some columns depend on others nearly but not exactly. `solve` inverts BᵀΘB.

        Least squares takes from a random plane all that it can see. What is left scores zero if the
        rest is exact dependence.
        """

        def fitted(scores: Floats) -> Floats:
            return solve(matvec(self.B.T, theta * scores))

        v = np.sin(np.arange(1, self.B.shape[1] + 1) ** 2)
        reach = np.abs(np.sqrt(theta) * matvec(self.B, v)).max()
        for _ in range(3):
            v -= fitted(matvec(self.B, v))
        left = self._precisely(v[:, None], slices=1)[:, 0]
        for _ in range(3):
            left -= matvec(self.B, fitted(left))
        return not np.abs(np.sqrt(theta) * left).max() <= _NOTHING * reach

    def orthonormalise(self, roots: Floats, ridge: Floats) -> None:
        """Make diag(roots) B orthonormal, once diag(ridge) times `change` is put below it."""
        (count, width), budget = self.A.shape, self.budget
        require_memory(64 * (count + width) * width, f"an orthonormal basis of {count:,} rows")
        self.A = densified(self.A)
        scaled = weighted(self.A, roots)
        lengths = powers_above(np.hypot(row_norms(scaled.T), ridge))
        scaled /= lengths
        R = upper_factor(scaled, np.maximum(ridge / lengths, 2 * UNIT_ROUNDOFF), budget)
        # Solving for each column leaves R times it near a unit vector, as inverting would not.
        inverse = triangular_solve(R, np.eye(width), budget, lower=0)
        is_ridged = np.count_nonzero(ridge) >= width - 1
        is_amplified = largest(inverse, axis=0) > (_AMPLIFIED if is_ridged else _AMPLIFIED_BARE)
        self.change, self.B = inverse / lengths[:, None], np.empty((count, width))
        self.B[:, ~is_amplified] = product(self.A, self.change[:, ~is_amplified], budget)
        if self.system.points.relative_error > 2 * UNIT_ROUNDOFF:
            is_amplified[:] = True
        if is_amplified.any():
            slices = 1 if is_ridged or np.abs(inverse).max() < _ONE_SLICE else 2
            self.B[:, is_amplified] = self._precisely(self.change[:, is_amplified], slices, lengths)

    def keep(self, directions: Array) -> None:
        """Leave out the other directions of an orthonormal basis."""
        assert self.change is not None
        self.B, self.change = (M.compress(directions, axis=1) for M in (self.B, self.change))

    def plane(self, v: Floats, room: Floats) -> Floats | Sequence[Fraction]:
        """The w that scores the rows as v scores `B`; fractions if floats could lose `room`."""
        w = np.zeros((2, self.system.shape[1]))
        head = v if self.change is None else self._changed(v)
        w[0, self.columns] = head / self.units
        lost = UNIT_ROUNDOFF * matvec(abs(self.A), np.abs(head))
        if self.change is None or (room > lost).all() or not np.isfinite(w).all():
            return w[0]
        w[1, self.columns] = np.nan_to_num(self._changed(v, less=head) / self.units)
        return [Fraction(first) + Fraction(second) for first, second in w.T.tolist()]

    def pull(self, highs: Floats, lows: Floats) -> Floats:
        """Aᵀλ for the exact rows, with all its digits, where λ is the sum of the two."""
        scales = powers_above(highs)
        rows, right = weighted(self.A, scales).T, (highs / scales)[:, None]
        total = matvec(self.A.T, lows)
        for part in pieces(len(total), self.budget, entries=8 * len(highs)):
            total[part] += precise_product(densified(rows[part]), right, 2)[0][:, 0]
        return total + matvec(self._tails.T, highs) if self.system.points.relative_error else total

    def _changed(self, v: Floats, less: Floats | None = None) -> Floats:
        assert self.change is not None
        terms = np.column_stack([self.change, np.zeros(len(self.change)) if less is None else less])
        units = powers_above(largest(terms, axis=0))
        return precise_product(terms / units, (np.append(v, -1) * units)[:, None], 2)[0][:, 0]

    def _precisely(self, vectors: Floats, slices: int, lengths: Floats | None = None) -> Floats:
        """The exact rows times these columns, whose entries are about 1 / `lengths` in size."""
        count, width = self.A.shape
        lengths = np.ones(width) if lengths is None else lengths
        result, right = np.empty((count, vectors.shape[1])), vectors * lengths[:, None]
        entries = width if isinstance(self.A, np.ndarray) else self.A.nnz / count
        for part in pieces(count, self.budget, 6 * vectors.size, 8 * entries):
            scale_columns(block := self.A[part].copy(), 1 / lengths)
            result[part] = precise_product(block, right, slices)[0]
        return (
            result + matmul(self._tails, vectors) if self.system.points.relative_error else result
        )

    @cached_property
    def _tails(self) -> Floats:
        return PreciseRows(self.system, self.rows, self.budget).tails[:, self.columns] / self.units


def _enough_columns(A: Block, budget: Budget) -> Indices:
    """Of wide rows: columns that span them, by pivoting, and as many more spread evenly."""
    count, width = A.shape
    require_memory(24 * count * width, f"choosing among {width:,} columns")
    spanning = lu(densified(A).T, budget).order[:count]
    return np.union1d(spanning, np.linspace(0, width - 1, count).astype(np.intp))
