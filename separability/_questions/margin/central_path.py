"""The hard-margin problem by the interior-point method, whose steps do not grow with the support.

It minimises ½‖w‖² subject to P w + σ b − s = 1 and s ≥ 0.
P holds the points times their signs σ, and λ the multipliers, so that w = Pᵀλ at the optimum.
"""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np

from separability._budget import Budget
from separability._numeric.arrays import Block, Floats, dot, joined, matvec, row_norms
from separability._numeric.blocked import Cholesky
from separability._numeric.interior_point import Point, corrected_step
from separability._numeric.normal_equations import (
    NormalEquations,
    Operator,
    conjugate_gradients,
    upper_factor,
    weighted,
)
from separability._questions.margin.pivoting import LARGEST_FACTOR

_MOST_STEPS, _MOST_ITERATIONS = 80, 1000
_ALWAYS_PRIMAL = 100  # columns; the primal equations do not mind how columns are scaled
_LOST = 1e-13  # a pivot that is mostly rounding

# At a point with Θ = λ/s, from h to (Δz, Δλ), where z = (w, b) and Δλ = h − Θ A Δz.
_Solve: TypeAlias = Callable[[Floats], tuple[Floats, Floats]]


def follow_path(
    P: Block,
    signs: Floats | None,
    z: Floats,
    gap: float,
    budget: Budget,
    levels: Floats | float = 1,
) -> Point:
    """Go from z = (w, b), whose least score is about 2, to this relative duality gap.

    Without an intercept there are no `signs` and no b. The last point's z is w alone.
    `levels` are the least scores that the rows may have.
    """
    count, width = P.shape
    A = P if signs is None else joined([P, signs[:, None]], axis=1)
    if width <= min(max(count, _ALWAYS_PRIMAL), LARGEST_FACTOR):
        solver_at = partial(_primal_solver, NormalEquations(A, budget), width)
    else:
        solver_at = partial(_dual_solver, NormalEquations(P, budget), signs)
    slacks = np.maximum(matvec(A, z) - levels, 1)
    point = Point(z, slacks, dot(z[:width], z[:width]) / (count * slacks))
    unmet = 1.0  # the share of the first residuals that is left
    for _ in range(_MOST_STEPS):
        budget.check()
        w = point.z[:width]
        if count * point.gap <= gap * dot(w, w) and unmet <= gap:
            break
        if (solve := solver_at(point)) is None:
            break
        newton = partial(_direction, point, matvec(A, point.z) - levels - point.slacks, solve)
        moved, length = corrected_step(point, newton(-point.slacks * point.weights, 1), newton)
        if not (length > 1e-8 and np.isfinite(moved.z).all()):
            break
        point, unmet = moved, unmet * (1 - length)
    return point._replace(z=point.z[:width])


def _direction(point: Point, residual: Floats, solve: _Solve, wanted: Floats, _: float) -> Point:
    dz, dweights = solve((wanted - point.weights * residual) / point.slacks)
    return Point(dz, (wanted - point.slacks * dweights) / point.weights, dweights)


def _primal_solver(equations: NormalEquations, width: int, point: Point) -> _Solve | None:
    """(J + AᵀΘA) Δz = Aᵀ(λ + h) − J z, where J is the identity on w and zero on b."""
    A, budget, theta = equations.A, equations.budget, point.weights / point.slacks
    J = (np.arange(A.shape[1]) < width).astype(np.float64)
    factor = equations.by_columns(theta, J)
    inverse: Operator
    if isinstance(A, np.ndarray) and (factor is None or factor.pivots.min() < _LOST):
        R = upper_factor(weighted(A, np.sqrt(theta)), J, budget)
        inverse = partial(Cholesky(np.asfortranarray(R.T), np.arange(len(J))).solve, budget=budget)
    elif factor is None:
        return None
    else:
        inverse = factor.solve

    def solve(h: Floats) -> tuple[Floats, Floats]:
        dz = inverse(matvec(A.T, point.weights + h) - J * point.z)
        return dz, h - theta * matvec(A, dz)

    return solve


def _dual_solver(equations: NormalEquations, signs: Floats | None, point: Point) -> _Solve | None:
    """(P Pᵀ + Θ⁻¹) Δλ + σ Δb = Θ⁻¹h + P (w − Pᵀλ) and σ·(λ + Δλ) = 0, for wide data."""
    P, ridge = equations.A, point.slacks / point.weights
    count, width = P.shape

    def iterated(rhs: Floats) -> Floats:
        def image(x: Floats) -> Floats:
            return matvec(P, matvec(P.T, x)) + ridge * x

        scaled = (1 / (row_norms(P) ** 2 + ridge)).__mul__
        return conjugate_gradients(image, rhs, scaled, _MOST_ITERATIONS, equations.budget, 1e-18)[0]

    inverse = iterated if count > LARGEST_FACTOR else equations.by_rows(np.ones(count, bool), ridge)
    if inverse is None:
        return None
    per_offset = None if signs is None else inverse(signs)
    excess = point.z[:width] - matvec(P.T, point.weights)

    def solve(h: Floats) -> tuple[Floats, Floats]:
        dweights, db = inverse(h * ridge + matvec(P, excess)), []
        if signs is not None and per_offset is not None:
            db = [np.divide(dot(signs, point.weights + dweights), dot(signs, per_offset))]
            dweights -= db[0] * per_offset
        return np.append(matvec(P.T, dweights) - excess, db), dweights

    return solve
