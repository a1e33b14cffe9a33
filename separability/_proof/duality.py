"""What the answer to a linear program rests on, in exact numbers, and what that proves."""

import math
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np

from separability._data.rationals import rationals
from separability._numeric.algebra import integer_combination
from separability._numeric.arrays import Floats, Indices

# A limit b that was moved out by share × (1 + |b|) in floating point met three roundings in that
# product, and one in its sum with b.
_PRODUCT_ERROR, _SUM_ERROR = Fraction(1, 2**50), Fraction(1, 2**52)


@dataclass(frozen=True, eq=False)
class Minimum:
    """The least c·x subject to A x <= b."""

    c: Floats
    A: Floats
    b: Floats


@dataclass(frozen=True, eq=False)
class Vector:
    exact: tuple[Fraction, ...]

    def times(self, matrix: Floats) -> list[Fraction]:
        """matrix @ self, with no rounding."""
        if not matrix.size:
            return [Fraction(0)] * len(matrix)
        tops, bottom = integer_combination(*rationals(matrix), self.exact)
        return [Fraction(top, bottom) for top in tops]


@dataclass(frozen=True, eq=False)
class Certificate:
    """A point x, a ray, and weights y >= 0 on some rows of A x <= b. Any may be missing.

    With Aᵀy = −c, no feasible point has c·x below −b·y. With Aᵀy = 0 and b·y < 0, there is no
    feasible point (Farkas). With A ray <= 0 and c·ray < 0, the objective falls for ever.
    """

    point: Vector | None = None
    ray: Vector | None = None
    rows: Indices = field(default_factory=lambda: np.zeros(0, np.intp))
    weights: Vector | None = None

    def fits(self, program: Minimum) -> bool:
        """Whether its parts have this program's sizes."""
        width = len(program.c)
        sizes = (self.point, width), (self.ray, width), (self.weights, len(self.rows))
        return all(part is None or len(part.exact) == size for part, size in sizes) and bool(
            ((self.rows >= 0) & (self.rows < len(program.b))).all()
        )

    def floor(self, program: Minimum) -> Fraction | float:
        """The lower bound on the optimum that the weights prove. It is +inf for no point."""
        if self.weights is None or min(self.weights.exact, default=0) < 0:
            return -math.inf
        *total, level = self.weights.times(np.column_stack([program.A, program.b])[self.rows].T)
        if not any(total) and level < 0:
            return math.inf
        return -level if total == [*map(Fraction, -program.c)] else -math.inf

    def ceiling(self, program: Minimum, share: float = 0.0) -> Fraction | float:
        """The upper bound that the point proves, if each row may be missed by share × (1 + |b|)."""
        if self.point is None:
            return math.inf
        room = Fraction(share) * (1 + _PRODUCT_ERROR) + _SUM_ERROR if share else 0
        sides = zip(self.point.times(program.A), map(Fraction, program.b), strict=True)
        if any(side > limit + room * (1 + abs(limit)) for side, limit in sides):
            return math.inf
        if self.ray is not None:
            *rises, slope = self.ray.times(np.vstack([program.A, program.c]))
            if slope < 0 and max(rises, default=0) <= 0:
                return -math.inf
        return self.point.times(program.c[None])[0]
