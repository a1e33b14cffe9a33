"""Lifts: extra columns that turn a curved boundary into a plane."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import combinations_with_replacement
from typing import TypeAlias

import numpy as np

from separability._budget import require_memory
from separability._data.rationals import Rationals
from separability._data.sources import Source
from separability._errors import Argument, InputError, require_integer
from separability._numeric.arrays import TINY, UNIT_ROUNDOFF, Block, Floats, Indices, densified

Lift: TypeAlias = str | int  # "sphere", "quadric" or a polynomial's degree

MOST_COLUMNS = 5_000
MOST_DEGREE = 100


def lift_degree(lift: Lift) -> int:
    if isinstance(lift, str):
        if lift not in ("sphere", "quadric"):
            raise InputError(f"unknown lift {lift!r}; choose sphere, quadric or a degree such as 3")
        return 2
    require_integer("lift", lift, least=1)
    return int(lift)


def plain_lift(lift: Lift | None) -> Lift | None:
    """The lift as a `Question` holds it, with no numpy integer."""
    return lift if lift is None or isinstance(lift, str) else lift_degree(lift)


def monomials(width: int, degree: int) -> list[tuple[int, ...]]:
    """Each lifted column as the columns that it multiplies, lowest degree first."""
    return [
        factors
        for size in range(1, degree + 1)
        for factors in combinations_with_replacement(range(width), size)
    ]


def lifted_names(names: Sequence[str], lift: Lift) -> list[str]:
    if lift == "sphere":
        return [*names, "|x|^2"]
    return [
        "*".join(names[j] + (f"^{power}" if power > 1 else "") for j, power in powers.items())
        for powers in map(Counter, monomials(len(names), lift_degree(lift)))
    ]


def lifted(points: Source, lift: Lift | None) -> Source:
    """The lifted points, computed a block at a time. `exact` gives them without rounding."""
    if lift is None:
        return points
    count = lifted_width(points.shape[1], lift)
    if lift == "sphere":
        return _Paraboloid(points, count, lift)
    return _Polynomial(points, count, lift_degree(lift))


def lifted_width(width: int, lift: Lift) -> int:
    """How many columns a lift makes. It refuses too many."""
    degree = lift_degree(lift)
    if lift == "sphere":
        return width + 1
    count = math.comb(width + degree, degree) - 1
    if count > MOST_COLUMNS:
        shown = f"{count:,}" if count < 10**18 else "over 10^18"
        raise InputError(
            Argument("lift", lift),
            f" turns {width:,} columns into {shown}; the limit is {MOST_COLUMNS:,}",
        )
    if degree > MOST_DEGREE:
        raise InputError(Argument("lift", lift), f" is past the highest degree, {MOST_DEGREE}")
    return count


def _product(left: Floats, right: Floats) -> Floats:
    """Multiply, keeping an underflow distinct from a true zero, as a `Source` must."""
    product = left * right
    lost = (product == 0) & (left != 0) & (right != 0)
    return np.where(lost, np.copysign(TINY, product), product)


class Lifted(Source):
    def __init__(self, base: Source, width: int, lift: Lift) -> None:
        self.base, self.lift, self.degree = base, lift, (degree := lift_degree(lift))
        self.shape, self.entries_per_row = (base.shape[0], width), width
        # Moving each factor by δ moves a product by under 2 degree δ; this is a power of two.
        self.spread = 2 ** (2 * degree - 1).bit_length()
        self.resolution = base.resolution * self.spread
        # An entry sums at most `terms` products of one sign, each of at most `degree` factors.
        terms, size = base.shape[1], max(1.0, base.magnitude)
        if degree * math.log2(size) + math.log2(2 * terms) > 1000:
            raise InputError(
                f"X holds values near {size:.3g}, which overflow at degree {degree}; rescale X"
            )
        if degree * base.relative_error > 0.01:
            raise InputError(f"X is too coarse to lift to degree {degree}; pass it as float64")
        self.magnitude = 2 * terms * size**degree
        self.relative_error = 2 * (degree * base.relative_error + (degree + terms) * UNIT_ROUNDOFF)
        underflow = base.absolute_error + TINY
        self.absolute_error = underflow * 2**degree * self.magnitude

    @cached_property
    def deltas(self) -> Floats:
        """Bounds, since the entries of a row move together."""
        own = self.base.deltas
        return np.append(own, np.full(self.shape[1] - len(own), self.spread * own.max()))

    def terms(self, column: int) -> list[tuple[int, ...]]:
        """The products that a column sums, each as the columns of the base that it multiplies."""
        raise NotImplementedError

    def subset(self, rows: Indices) -> Source:
        return lifted(self.base.subset(rows), self.lift)


class _Paraboloid(Lifted):
    def terms(self, column: int) -> list[tuple[int, ...]]:
        width = self.base.shape[1]
        return [(column,)] if column < width else [(j, j) for j in range(width)]

    def take(self, rows: slice | Indices) -> Block:
        block = self.base.take(rows)
        require_memory(32 * math.prod(block.shape), "the sphere lift of the working set")
        points = densified(block)
        return np.column_stack([points, _product(points, points).sum(axis=1)])

    def exact(self, rows: Indices, columns: Indices) -> Rationals:
        tops, bottoms = self.base.exact(rows, np.arange(self.base.shape[1]))
        common = math.lcm(*bottoms)
        squares = ((tops * (common // bottoms)) ** 2).sum(axis=1)
        denominators = np.array([*bottoms, common**2], dtype=object)
        return Rationals(np.column_stack([tops, squares])[:, columns], denominators[columns])


class _Polynomial(Lifted):
    def __init__(self, base: Source, width: int, degree: int) -> None:
        super().__init__(base, width, degree)
        self.monomials = monomials(base.shape[1], degree)
        position = {factors: k for k, factors in enumerate(self.monomials)}
        # Each degree's columns are the previous degree's, times one more factor.
        self.levels = [
            np.array([(k, position[f[:-1]], f[-1]) for f, k in position.items() if len(f) == size])
            for size in range(2, degree + 1)
        ]

    def terms(self, column: int) -> list[tuple[int, ...]]:
        return [self.monomials[column]]

    def take(self, rows: slice | Indices) -> Block:
        points = densified(self.base.take(rows))
        block = np.empty((len(points), self.shape[1]))
        block[:, : points.shape[1]] = points
        for level in self.levels:
            targets, parents, factors = level.T
            block[:, targets] = _product(block[:, parents], points[:, factors])
        return block

    def exact(self, rows: Indices, columns: Indices) -> Rationals:
        table = np.vstack(self.base.exact(rows, np.arange(self.base.shape[1])))
        products = np.empty((len(table), len(columns)), dtype=object)
        for k, column in enumerate(columns):
            products[:, k] = table[:, self.monomials[column]].prod(axis=1)
        return Rationals(products[:-1], products[-1])
