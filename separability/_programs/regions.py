"""A region A x <= b in exact arithmetic, and the systems of strict inequalities that probe it."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from scipy import linalg

from separability._budget import Budget, OutOfTime
from separability._data.rationals import Rationals, rationals
from separability._data.sources import Source
from separability._data.system import System
from separability._numeric.algebra import flint_matrix, only_dependency, python_matrix
from separability._numeric.arrays import TINY, UNIT_ROUNDOFF, Array, Block, Floats, Indices, largest

_DEPENDENT = 1e-12  # an equality this near the span of others is taken as their rounded sum
_CENTRE_BITS = 20

SOLVE_SECONDS = 5e-8  # of a dense exact solve, for each of its order cubed
_PRODUCT_SECONDS = 5e-9  # of multiplying an entry of its solution, for each of its order
_LONGEST_STEP = 0.2


def fractions(values: Any) -> Array:
    return np.array([Fraction(value) for value in values], dtype=object)


def whole(values: Array) -> tuple[Array, int]:
    """Fractions as integers over one positive denominator."""
    common = math.lcm(*(value.denominator for value in values))
    return np.array([v.numerator * (common // v.denominator) for v in values], object), common


def power_near(size: Fraction) -> Fraction:
    return Fraction(2) ** (size.numerator.bit_length() - size.denominator.bit_length())


def rounded(value: Fraction | float, towards: float | None = None) -> float:
    """The nearest float, or the nearest on the side of `towards`."""
    try:
        nearest = float(value)
    except OverflowError:
        nearest = math.inf if value > 0 else -math.inf
    if towards is not None and nearest != value and (nearest < value) == (towards > 0):
        return math.nextafter(nearest, towards)
    return nearest


class Region:
    """A x <= b. Row i of `integers` is a positive multiple of (−aᵢ, bᵢ), which meets (x, 1)."""

    def __init__(self, A: Floats, b: Floats) -> None:
        self.A, self.b = A, b
        self.integers = rationals(np.vstack([-A.T, b])).numerators.T
        self.sizes = largest(A, axis=1)
        used = (self.sizes > 0) & (b != 0)
        powers = np.sort(np.frexp(b[used])[1] - np.frexp(self.sizes[used])[1]).tolist() or [0]
        # The distance of a typical constraint from the origin, and of the farthest.
        self.scale = Fraction(2) ** powers[(len(powers) - 1) // 2]
        self.reach = Fraction(2) ** powers[-1]

    def opposed(self) -> Indices:
        """The rows whose exact opposite is a row too, which makes them equalities."""
        keys = [row // (math.gcd(*row) or 1) for row in self.integers]
        present = {tuple(key) for key in keys}
        return np.flatnonzero([tuple(-key) in present for key in keys])

    def relaxed(self, share: float, kept: Indices) -> "Region":
        """Each row but the `kept` ones moves out, by share × (1 + |b|) at most."""
        unit = float(min(1, self.reach)) * np.where(self.sizes > 0, np.minimum(1, self.sizes), 1)
        room = share * (np.abs(self.b) + unit)
        room[kept] = 0
        with np.errstate(over="ignore"):
            return Region(self.A, np.minimum(self.b + room, np.finfo(np.float64).max))

    def boxed(self, radius: float) -> "Region":
        sides = np.eye(self.A.shape[1])
        limits = np.append(self.b, np.full(2 * len(sides), radius))
        return Region(np.vstack([self.A, sides, -sides]), limits)

    def clears(self, x: Array, share: float, rows: Indices | slice = slice(None)) -> bool:
        """Whether these rows' slacks reach `share` (of either sign) of their terms' sizes."""
        integers, point = self.integers[rows], whole(x)[0]
        top, bottom = share.as_integer_ratio()
        return bool((bottom * (integers @ point) >= top * (abs(integers) @ abs(point))).all())


class Face:
    """The part of a region where the `tight` rows are equalities, in the variables that stay free.

    Independent tight rows, the `pinned` ones, are solved exactly. Every other row remains an
    inequality, so a point of the face lies in the region whatever floating point made of the rank.
    Points are arrays of fractions: x, then a 1.
    """

    def __init__(self, region: Region, tight: Indices, budget: Budget) -> None:
        self.region, self.tight = region, tight
        width = region.A.shape[1]
        self.pinned, solved = _pivots(region, tight)
        self.free = np.setdiff1d(np.arange(width + 1), solved)  # ends with the 1
        self.basis = np.eye(width + 1, dtype=int).astype(object)[:, self.free]
        rows = region.integers
        if len(solved):
            equations = rows[self.pinned]
            tops, bottom = _solved(equations[:, solved], -equations[:, self.free], budget)
            self.basis *= bottom
            self.basis[solved] = tops
            basis, each = flint_matrix(self.basis), _PRODUCT_SECONDS * len(solved) * tops.size
            rows = np.vstack(
                [python_matrix(flint_matrix(part) * basis) for part in _in_time(rows, each, budget)]
            )
        varies = (rows[:, :-1] != 0).any(axis=1)
        self.broken = np.flatnonzero(~varies & (rows[:, -1] < 0))  # rows that no point can meet
        self.numbers, self.rows = np.flatnonzero(varies), rows[varies]

    def rows_in(self, weights: dict[int, int]) -> Indices:
        """The region's numbers for those of a probe's weighted rows that are the face's."""
        return self.numbers[[row for row in weights if row < len(self.numbers)]]

    def form(self, c: Floats) -> Array:
        """c·x as fractions that meet the free variables and the 1."""
        tops, bottom = whole(fractions([*c, 0]))
        return fractions(tops @ self.basis) / (bottom * self.basis[-1, -1])

    def point(self, free: Array) -> Array:
        """The point whose free variables, and 1, are a positive multiple of `free`."""
        tops = self.basis @ whole(free)[0]
        return fractions(tops) / tops[-1]


def _solved(square: Array, targets: Array, budget: Budget) -> tuple[Array, int]:
    """square⁻¹ targets, as integers over one positive denominator."""
    left, each = flint_matrix(square), SOLVE_SECONDS * len(square) ** 3
    parts = [
        left.solve(flint_matrix(part.T)).numer_denom() for part in _in_time(targets.T, each, budget)
    ]
    common = math.lcm(*(int(bottom) for _, bottom in parts))
    return np.hstack(
        [python_matrix(tops) * (common // int(bottom)) for tops, bottom in parts]
    ), common


def _in_time(rows: Array, seconds_each: float, budget: Budget) -> Iterator[Array]:
    """A few rows at a time, since FLINT cannot be interrupted."""
    step = max(1, int(_LONGEST_STEP / seconds_each))
    for start in range(0, len(rows), step):
        if budget.expired or seconds_each > budget.remaining + _LONGEST_STEP:
            raise OutOfTime
        yield rows[start : start + step]


def _pivots(region: Region, tight: Indices) -> tuple[Indices, Indices]:
    """Rows and columns of a largest well-conditioned square among the tight rows."""
    tight = tight[region.sizes[tight] > 0]
    if not len(tight):
        return tight, tight
    equations = region.A[tight] / region.sizes[tight, None]
    R, order = linalg.qr(equations.T, mode="r", pivoting=True)
    chosen = order[: np.count_nonzero(np.abs(R.diagonal()) > _DEPENDENT)]
    return tight[chosen], linalg.qr(equations[chosen], mode="r", pivoting=True)[1][: len(chosen)]


class Probe:
    """The strict system rows·(z, t) > 0, t > 0, seen from a centre and at a scale.

    Its unknowns (v, t) stand for the point centre + scale v / t. Close to the optimum, what is
    left of the region is tiny; seen from close by, it keeps a margin that any method can use.
    """

    def __init__(self, rows: Array, centre: Array, scale: Fraction) -> None:
        self.rows = np.vstack([rows, np.eye(1, rows.shape[1], rows.shape[1] - 1, int)])
        self.scale = power_near(scale)
        grid = self.scale / 2**_CENTRE_BITS
        self.centre = fractions([*(round(value / grid) * grid for value in centre[:-1]), 1])
        frame, _ = whole(fractions([*self.centre, self.scale]))
        seen = np.column_stack([self.rows[:, :-1] * frame[-1], self.rows @ frame[:-1]])
        self.system = System.bare(_IntegerRows(seen))

    def point(self, w: Sequence[Fraction]) -> Array:
        *v, t = w[: len(self.centre)]
        return self.centre + fractions([*v, 0]) * (self.scale / t)

    def weights(self, witness: Indices, budget: Budget) -> dict[int, int]:
        """Positive weights, by row, that add rows up to zero. They use t > 0 if these rows can."""
        last, weights = len(self.rows) - 1, only_dependency(self.rows[witness], budget)
        assert weights is not None, "a proved witness has exactly one dependency"
        if witness[-1] != last:
            other = only_dependency(self.rows[np.append(witness[1:], last)], budget)
            if other is not None and other[-1]:
                # Add just enough of the witness to lift the other's negative weights to zero.
                other = np.append(0, other if other[-1] > 0 else -other)
                share = (-fractions(other[:-1]) / weights).max()
                weights = share.denominator * other + share.numerator * np.append(weights, 0)
                witness = np.append(witness, last)
        return {int(row): int(k) for row, k in zip(witness, weights, strict=True) if k}


class _IntegerRows(Source):
    """Rows of Python integers, each divided by the power of two that brings it below 1."""

    magnitude, relative_error, absolute_error = 1.0, UNIT_ROUNDOFF, TINY

    def __init__(self, integers: Array) -> None:
        self.integers, self.entries_per_row = integers, integers.shape[1]
        self.shape = len(integers), integers.shape[1]
        self.bits = np.array([top.bit_length() for top in abs(integers).max(axis=1)], object)
        self.floats = (integers / (1 << self.bits)[:, None]).astype(np.float64)
        lost = (self.floats == 0) & (integers != 0)
        self.floats[lost] = np.where(integers[lost] > 0, TINY, -TINY)

    def take(self, rows: slice | Indices) -> Block:
        return self.floats[rows]

    def exact(self, rows: Indices, columns: Indices) -> Rationals:
        most = self.bits[rows].max()
        tops = self.integers[rows][:, columns] << (most - self.bits[rows])[:, None]
        shared = np.array([math.gcd(1 << most, *column) for column in tops.T], object)
        return Rationals(tops // shared, (1 << most) // shared)
