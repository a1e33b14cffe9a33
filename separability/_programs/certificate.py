"""What a linear program's answer rests on, in exact numbers, and how that is checked."""

import math
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np

from separability._budget import Budget, OutOfTime
from separability._data.rationals import rationals
from separability._numeric.algebra import flint_matrix, independent_columns
from separability._numeric.arrays import Array, Floats, Indices
from separability._programs.program import Inequalities
from separability._programs.regions import SOLVE_SECONDS, Region, fractions, whole
from separability._programs.search import Oracle
from separability._solve.auto import Auto
from separability.methods._simplex import Walk

_ULP = Fraction(1, 2**52)


@dataclass(frozen=True, eq=False)
class Vector:
    exact: tuple[Fraction, ...]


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

    def fits(self, program: Inequalities) -> bool:
        """Whether its parts have this program's sizes."""
        sizes = (
            (self.point, len(program.c)),
            (self.ray, len(program.c)),
            (self.weights, len(self.rows)),
        )
        return all(part is None or len(part.exact) == size for part, size in sizes) and bool(
            ((self.rows >= 0) & (self.rows < len(program.b))).all()
        )

    def floor(self, program: Inequalities) -> Fraction | float:
        """The lower bound on the optimum that the weights prove. It is +inf for no point."""
        if self.weights is None or min(self.weights.exact, default=0) < 0:
            return -math.inf
        *total, level = product(np.column_stack([program.A, program.b])[self.rows].T, self.weights)
        if not any(total) and level < 0:
            return math.inf
        return -level if total == [*-fractions(program.c)] else -math.inf

    def ceiling(self, program: Inequalities, share: float = 0.0) -> Fraction | float:
        """The upper bound that the point proves, if each row may be missed by share × (1 + |b|)."""
        if self.point is None:
            return math.inf
        limits = fractions(program.b)
        # The factor covers the rounding of a limit that was moved out in floating point.
        room = (1 + abs(limits)) * (Fraction(share) * (1 + Fraction(1, 2**50)) + bool(share) * _ULP)
        if (product(program.A, self.point) > limits + room).any():
            return math.inf
        if self.ray is not None:
            *sides, slope = product(np.vstack([program.A, program.c]), self.ray)
            if slope < 0 and max(sides, default=0) <= 0:
                return -math.inf
        return product(program.c[None], self.point)[0]


def vector(values: Array | None) -> Vector | None:
    return None if values is None else Vector(tuple(values))


def product(matrix: Floats, factors: Vector) -> Array:
    """matrix @ factors, as fractions."""
    if not matrix.size:
        return fractions([0] * len(matrix))
    (tops, bottoms), (scaled, common) = rationals(matrix.T), whole(fractions(factors.exact))
    return fractions(scaled @ tops) / (bottoms * common)


def solve_exactly(matrix: Floats, target: Floats, budget: Budget) -> Array | None:
    """A z with matrix z = target, which is zero in dependent columns. None if there is none."""
    count, width = matrix.shape
    z = fractions([0] * width)
    if not count:
        return z
    if SOLVE_SECONDS * count * min(count, width) ** 2 > budget.remaining:
        raise OutOfTime
    equations = rationals(np.column_stack([matrix, target]).T).numerators.T
    used = independent_columns(flint_matrix(equations[:, :-1]))
    reduced, bottom, rank = flint_matrix(equations[:, [*used, width]]).rref()
    if rank > len(used):
        return None
    z[used] = [Fraction(int(reduced[row, rank]), int(bottom)) for row in range(rank)]
    return z


def weights_on(program: Inequalities, rows: Indices, floor: float, budget: Budget) -> Certificate:
    """Weights that prove the optimum to be at least `floor`, on rows that are known to show it."""
    matrix, target = program.A[rows].T, -program.c
    if floor == math.inf:
        matrix, target = np.vstack([matrix, program.b[rows]]), np.append(0 * target, -1)
    weights = solve_exactly(matrix, target, budget)
    if weights is not None:
        found = _with_equalities_turned(program, rows, weights)
        if found.floor(program) >= floor:
            return found
    # Some rows are equalities in disguise, so their weights are not unique. Ask for good ones.
    sides, limits = [matrix, -matrix, -np.eye(len(rows))], [target, -target, np.zeros(len(rows))]
    if floor < math.inf:
        sides, limits = [*sides, program.b[None, rows]], [*limits, np.array([-floor])]
    dual = Region(np.vstack(sides), np.concatenate(limits))
    point = Oracle(Auto(), budget, 0).explore(dual, dual.opposed()).point
    return Certificate(rows=rows) if point is None else _on_used_rows(rows, point[:-1])


def _with_equalities_turned(program: Inequalities, rows: Indices, weights: Array) -> Certificate:
    """A negative weight on a row is a positive one on its opposite, if the program has that too."""
    rows, weights = rows.copy(), weights.copy()
    for k in np.flatnonzero(weights < 0):
        opposite = (-program.A[rows[k]] == program.A).all(axis=1) & (
            -program.b[rows[k]] == program.b
        )
        if opposite.any():
            rows[k], weights[k] = opposite.argmax(), -weights[k]
    return _on_used_rows(rows, weights)


def _on_used_rows(rows: Indices, weights: Array) -> Certificate:
    return Certificate(rows=rows[weights != 0], weights=vector(weights[weights != 0]))


def certificate_of(program: Inequalities, walk: Walk, budget: Budget) -> Certificate:
    """The exact numbers behind the simplex method's last basis. They may prove nothing."""
    A, b, c, rows = program.A, program.b, program.c, walk.rows
    if walk.claim == "infeasible":
        rows = rows[walk.weights > 0]
        weights = solve_exactly(np.column_stack([A, b])[rows].T, np.append(0 * c, -1), budget)
        return Certificate() if weights is None else _on_used_rows(rows, weights)
    point = vector(solve_exactly(A[rows], b[rows], budget))
    if walk.claim == "unbounded":
        held = A[rows[rows != walk.released]]
        ray = solve_exactly(np.vstack([held, c]), np.append(np.zeros(len(held)), -1), budget)
        return Certificate(point, None if ray is None else vector(ray / abs(ray).max()))
    weights = solve_exactly(A[rows].T, -c, budget) if walk.claim == "optimal" else None
    if weights is None:
        return Certificate(point)
    duals = _with_equalities_turned(program, rows, weights)
    return Certificate(point, None, duals.rows, duals.weights)
