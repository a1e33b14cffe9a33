"""The exact weights, points and rays of a certificate, worked out from its rows."""

import math
from fractions import Fraction

import numpy as np

from separability._budget import Budget
from separability._data.rationals import rationals
from separability._numeric.algebra import (
    bit_length,
    flint_matrix,
    independent_columns,
    require_exact_time,
)
from separability._numeric.arrays import Array, Floats, Indices
from separability._programs.program import Inequalities
from separability._programs.regions import Region, fractions
from separability._programs.search import Oracle
from separability._proof.duality import Certificate, Vector
from separability._solve.auto import Auto
from separability.methods._simplex import Walk


def vector(values: Array | None) -> Vector | None:
    return None if values is None else Vector(tuple(values))


def solve_exactly(matrix: Floats, target: Floats, budget: Budget) -> Array | None:
    """A z with matrix z = target, which is zero in dependent columns. None if there is none."""
    count, width = matrix.shape
    z = fractions([0] * width)
    if not count:
        return z
    equations = rationals(np.column_stack([matrix, target]).T).numerators.T
    require_exact_time(budget, count, width, bit_length(equations), solves=1)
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
    return Certificate() if point is None else _on_used_rows(rows, point[:-1])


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
