"""The search for the widest plane: solve a working set, bound the answer on all rows, repeat."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from separability._budget import Budget
from separability._data.system import System
from separability._numeric import nearest_point
from separability._numeric.arrays import (
    Array,
    Block,
    Floats,
    Indices,
    densified,
    largest,
    matvec,
    used_columns,
)
from separability._numeric.support import irreducible_support
from separability._proof.hyperplane import Hyperplane, plane_from
from separability._proof.margin import ceiling_of, floor_of, groups_of, rounded_down
from separability._questions.margin.central_path import follow_path
from separability._questions.margin.pivoting import LARGEST_FACTOR, pivot
from separability._solve.driver import GRACE

_SMALL = 3e5  # rows × columns × the lesser of the two, for which one NNLS is the quickest start
_DENSE_ENTRIES = 2e6  # a sparse working set is made dense up to this size
# Multiplications allowed to Wolfe's method in one round, where it only sharpens the answer.
_FLOAT_WORK, _EXACT_WORK = 5e9, 3e8
_LONGEST_SOLVE = 1e9  # multiplications in one of its solves, which cannot be interrupted
_WIDE = 100  # columns; with fewer, the support fills them all and pivoting cycles


class _Candidate(NamedTuple):
    plane: Hyperplane | None
    rows: Indices
    weights: Array


_Solver: TypeAlias = Callable[[Indices], _Candidate | None]


class MarginSearch:
    """Holds the best plane and the best weights so far, with the bounds that they prove."""

    def __init__(self, system: System, budget: Budget, tol: float) -> None:
        self.system, self.budget, self.tol = system, budget, tol
        self.grace = Budget(budget.remaining + GRACE)  # what was found is worth one more pass
        self.batch = 3 * system.shape[1] + 100
        self.plane: Hyperplane | None = None
        self.lower = self.margin = Fraction(0)
        self.upper: Fraction | None = None
        self.support: Indices = np.zeros(0, np.intp)
        self.weights: Array = np.zeros(0)

    @property
    def closed(self) -> bool:
        # The factor leaves room for rounding the bounds outwards.
        return self.upper is not None and self.lower >= self.upper * (1 - Fraction(0.9 * self.tol))

    def try_directly(self) -> None:
        """Solve a small or wide system outright. Success also proves that it is separable."""
        count, width = self.system.shape
        is_dense = self.system.points.entries_per_row >= self.system.points.shape[1]
        if count * width * min(count, width) <= _SMALL:
            self._offer(self._by_least_squares(np.arange(count)))
        elif width >= _WIDE and count <= (2 * self.batch if is_dense else width):
            self._offer(self._by_pivoting(np.arange(count)))

    def resume(self, start: Floats) -> None:
        """Solve the rows nearest to a plane that may be near the widest, and may not separate."""
        if min(self.system.shape) <= LARGEST_FACTOR and not self.closed:
            rows = self.system.scan(start, self.budget, 2 * self.batch // 3, below=np.inf).rows
            normal = start[: self.system.points.shape[1]]
            self._close([partial(self._by_interior_point, normal=normal)], rows)

    def widen(self, plane: Hyperplane) -> None:
        """Close the bounds, given a plane that separates."""
        rows = self._offer_plane(_unit_plane(plane.exact, self.system))
        solvers: list[_Solver] = [self._by_interior_point, self._by_exact_arithmetic]
        if min(self.system.shape) > LARGEST_FACTOR:
            solvers.insert(0, self._by_pivoting)
        self._close(solvers, rows)

    def _close(self, solvers: list[_Solver], rows: Indices) -> None:
        """With each solver in turn, grow the working set until no row is left to add."""
        rows = np.union1d(rows, [self.system.signs.argmin(), self.system.signs.argmax()])
        for solve in solvers:
            while not self.closed:
                self.budget.check()
                rows = np.union1d(rows, self.support)
                solved, rows = len(rows), np.union1d(rows, self._offer(solve(rows)))
                if len(rows) == solved:
                    break

    def _offer(self, candidate: _Candidate | None) -> Indices:
        """Keep whichever half improves a bound. Returns the rows nearest to its plane."""
        if candidate is None:
            return np.zeros(0, np.intp)
        order = candidate.rows.argsort()
        rows, weights = candidate.rows[order], candidate.weights[order]
        upper = ceiling_of(self.system, rows, weights, self.tol / 8, self.grace)
        if self.upper is None or upper < self.upper:
            self.upper, self.support, self.weights = upper, rows, weights
        return rows if candidate.plane is None else self._offer_plane(candidate.plane)

    def _offer_plane(self, plane: Hyperplane) -> Indices:
        floor = floor_of(self.system, plane, self.tol / 8, self.grace, self.batch)
        if floor.bound > self.lower:
            self.plane, self.lower, self.margin = plane, floor.bound, floor.estimate
        return floor.rows

    @np.errstate(all="ignore")
    def _by_least_squares(self, rows: Indices) -> _Candidate | None:
        local = _WorkingSet(self.system, rows)
        if not isinstance(local.P, np.ndarray) or not local.P.size:
            return None
        weights = nearest_point.by_least_squares(local.P, local.groups)
        if weights is None or not np.bincount(local.groups, weights).all():
            return None
        if not np.abs(weights @ local.P).max() > 1e-12:  # the hulls meet
            return None
        kept = np.flatnonzero(weights > 0)
        return self._polished(local, kept, weights[kept])

    @np.errstate(all="ignore")
    def _by_pivoting(self, rows: Indices) -> _Candidate | None:
        local = _WorkingSet(self.system, rows)
        if not local.P.size:
            return None
        signs = local.signs if self.system.intercept else None
        found = pivot(
            local.P, signs, local.margin, self.tol / 2, self.budget, self.plane is not None
        )
        if not (found.lower > 0 and found.upper < math.inf):
            return None
        kept = np.flatnonzero(found.weights)
        shares = found.weights / np.bincount(local.groups, found.weights)[local.groups]
        return self._finished(local, found.w, kept, shares[kept], polish=found.gap < 1e-4)

    @np.errstate(all="ignore")
    def _by_interior_point(self, rows: Indices, normal: Floats | None = None) -> _Candidate | None:
        """From the best plane so far, or else from this normal."""
        if self.plane is not None:
            normal = self.plane.coef
        assert normal is not None
        local = _WorkingSet(self.system, rows)
        w = normal[local.columns] / (math.hypot(*normal.tolist()) or 1)
        half_width, offset = local.slab(w, ignored=0.1 if self.plane is None else 0.0)
        if not half_width > 1e-100:
            return None
        self.budget.report(f"margin at least {rounded_down(self.lower):.6g}; {len(rows):,} rows")
        start = 2 * (np.append(w, offset / half_width) if self.system.intercept else w)
        signs = local.signs if self.system.intercept else None
        gap = min(1e-9, max(1e-13, self.tol / 1000))
        centre = follow_path(local.P / half_width, signs, start, gap, self.budget)
        if not local.margin(centre.z) > 0 and self.plane is None:
            return None
        # Of a row's weight and its slack, one tends to zero.
        shares = centre.weights / np.bincount(local.groups, centre.weights)[local.groups]
        kept = np.flatnonzero(shares > np.minimum(centre.slacks, 0.5 / len(rows)))
        if len(np.unique(local.groups[kept])) < local.hulls:
            return None
        return self._finished(local, centre.z, kept, shares[kept])

    def _finished(
        self, local: "_WorkingSet", w: Floats, kept: Indices, shares: Floats, polish: bool = True
    ) -> _Candidate:
        polished = self._polished(local, kept, shares) if polish else None
        if polished is None:
            return _Candidate(local.plane(w, self.tol), local.rows[kept], shares)
        reached = local.margin(polished.plane.coef[local.columns]) if polished.plane else 0.0
        if reached < (1 - self.tol / 4) * local.margin(w):  # rounding misled the polish
            return polished._replace(plane=local.plane(w, self.tol))
        return polished

    def _polished(self, local: "_WorkingSet", kept: Indices, weights: Floats) -> _Candidate | None:
        """The optimum to full precision, from weights near it; None if that costs too much."""
        P, width = local.P, local.P.shape[1]
        size = min(len(kept), width + local.hulls)
        most = min(20 + 2 * size, int(_FLOAT_WORK / (size**2 * width)))
        if not isinstance(P, np.ndarray) or size**2 * width > _LONGEST_SOLVE:
            return None
        if len(kept) > size:  # many rows tie
            tied = np.column_stack([P[kept] / largest(P, axis=0), local.groups[kept]])
            fewer = irreducible_support(tied, weights, self.budget)
            if len(np.unique(local.groups[kept[fewer]])) == local.hulls:
                kept, weights = kept[fewer], weights[fewer]
        corral = nearest_point.in_floats(P, local.groups, kept, weights, most, self.budget)
        if corral is None:
            return None
        plane = local.plane(corral.direction, self.tol)
        return _Candidate(plane, local.rows[corral.rows], corral.weights)

    def _by_exact_arithmetic(self, rows: Indices) -> _Candidate | None:
        system, groups = self.system, groups_of(self.system, rows)
        width = len(used_columns(system.points.take(rows)))
        size = min(len(rows), width + 2)
        most = int(_EXACT_WORK / (size**3 + 20 * len(rows) * width))
        if most < 3:
            return None
        self.budget.report(f"exact arithmetic on {len(rows):,} rows")
        columns, tops, bottoms = system.exact(rows)
        common = math.lcm(*bottoms)
        P = (tops * (common // bottoms))[:, :width]
        one_of_each = np.unique([groups.argmin(), groups.argmax()])
        start = np.searchsorted(rows, self.support) if len(self.support) else one_of_each
        corral = nearest_point.exactly(P, groups, start, most, self.budget)
        if corral is None:
            return None
        w = np.zeros(system.shape[1], dtype=object)
        w[columns[:width]] = corral.direction
        if system.intercept:
            scores = P @ corral.direction
            w[-1] = Fraction(scores[groups == 0].min() - scores[groups == 1].min(), 2 * common)
        return _Candidate(_unit_plane(w.tolist(), system), rows[corral.rows], corral.weights)


class _WorkingSet:
    """Signed points P, moved and scaled alike in every direction, which keeps the widest plane."""

    def __init__(self, system: System, rows: Indices) -> None:
        self.system, self.rows = system, rows
        self.groups, self.hulls = groups_of(system, rows), 1 + system.intercept
        self.signs = system.signs[rows].astype(np.float64)
        points: Block = system.points.take(rows)
        columns = used_columns(points)
        points = points[:, columns]
        dense = isinstance(points, np.ndarray)
        if not dense and math.prod(points.shape) <= max(_DENSE_ENTRIES, 10 * points.nnz):
            points, dense = densified(points), True
        self.power = max(-1022, math.frexp(largest(points, axis=0).max(initial=0))[1])
        points = points * 2.0**-self.power
        self.centre = np.zeros(len(columns))
        if dense and system.intercept:
            centre = np.sort(points[:: -(-len(rows) // 31)], axis=0)
            points -= centre[len(centre) // 2]
            varying = used_columns(points)
            self.centre = centre[len(centre) // 2, varying]
            points, columns = points[:, varying], columns[varying]
        points = points * self.signs[:, None]
        self.P, self.columns = np.ascontiguousarray(points) if dense else points.tocsr(), columns

    def slab(self, w: Floats, ignored: float = 0.0) -> tuple[float, float]:
        """The least score once the best offset is added, and that offset.

        The lowest share `ignored` of each hull's scores does not count.
        """
        scores = matvec(self.P, w)
        parts = (scores[self.groups == hull] for hull in range(self.hulls))
        least = [np.quantile(part, ignored) if ignored else part.min() for part in parts]
        return (least[0] + least[-1]) / 2, (least[0] - least[-1]) / 2

    def margin(self, w: Floats) -> float:
        return np.divide(self.slab(w)[0], math.hypot(*w.tolist()))

    def plane(self, direction: Floats, tol: float) -> Hyperplane | None:
        """The best plane with this normal, in the caller's units."""
        length = math.hypot(*direction.tolist())
        if not 0 < length < math.inf:
            return None
        w = np.zeros(self.system.shape[1])
        w[self.columns] = unit = direction / length
        if not self.system.intercept:
            return plane_from(w, intercept=False)
        half_width, offset = self.slab(unit)
        used = np.flatnonzero(self.centre)
        terms = unit[used] * self.centre[used]
        exact = Fraction(offset - math.fsum(terms))
        if math.ulp(np.abs(terms).sum()) >= tol / 1e6 * half_width:  # far from the origin
            pairs = zip(unit[used].tolist(), self.centre[used].tolist(), strict=True)
            exact = Fraction(offset) - sum(Fraction(a) * Fraction(b) for a, b in pairs)
        if math.ulp(exact) < tol / 100 * half_width:  # then the floats are the certificate
            exact = Fraction(float(exact))
        return _plane_in_range([*w[:-1].tolist(), exact * Fraction(2) ** self.power], self.system)


def _unit_plane(w: Sequence[Fraction], system: System) -> Hyperplane:
    """The plane of w, whatever its size, scaled to a normal of length 1 up to rounding."""
    coef = [value for value in w[: system.points.shape[1]] if value]
    power = max(value.numerator.bit_length() - value.denominator.bit_length() for value in coef)
    scale = Fraction(2) ** -power
    scale /= Fraction(math.hypot(*(float(value * scale) for value in coef)))
    return _plane_in_range([value and value * scale for value in w[: system.shape[1]]], system)


def _plane_in_range(w: list[Fraction], system: System) -> Hyperplane:
    """Shrink a plane only if its intercept would overflow."""
    if abs(w[-1]) > 2**1023:
        w = [Fraction(value) * 2**1023 / abs(w[-1]) for value in w]
    return plane_from(w, system.intercept)
