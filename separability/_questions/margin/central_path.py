"""An interior-point method for the hard-margin problem, whose steps do not grow with the support.

It minimises ½‖w‖² subject to P w + σ b − s = 1 and s ≥ 0, by Mehrotra's predictor and corrector.
P holds the points times their signs σ, and λ the multipliers, so that w = Pᵀλ at the optimum.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.linalg import lapack
from scipy.sparse.linalg import LinearOperator, cg

from separability._budget import Budget, require_memory
from separability._numeric.arrays import Block, Floats, dot, joined, matvec, row_norms
from separability._numeric.blocked import Cholesky, cholesky, copied, gram
from separability._questions.margin.pivoting import LARGEST_FACTOR

_MOST_STEPS = 80
_QR_SPEED = 1e10  # multiplications a second
_ALWAYS_PRIMAL = 100  # columns; the primal equations do not mind how columns are scaled

# Given Θ = λ/s, a function from (h, z, λ) to (Δz, Δλ), where z = (w, b) and Δλ = h − Θ A Δz.
_Step: TypeAlias = Callable[[Floats, Floats, Floats], tuple[Floats, Floats]]


class Centre(NamedTuple):
    w: Floats
    weights: Floats  # λ, positive on every row
    slacks: Floats


def follow_path(P: Block, signs: Floats | None, z: Floats, gap: float, budget: Budget) -> Centre:
    """Go from z = (w, b), whose least score is about 2, to this relative duality gap.

    Without an intercept there are no `signs` and no b.
    """
    count, width = P.shape
    A = P if signs is None else joined([P, signs[:, None]], axis=1)
    primal = width <= max(count, _ALWAYS_PRIMAL) and width <= LARGEST_FACTOR
    equations = _primal_equations(A, width, budget) if primal else _dual_equations(P, signs, budget)
    s = np.maximum(matvec(A, z) - 1, 1)
    weights = dot(z[:width], z[:width]) / (count * s)
    unmet = 1.0  # the share of the first residuals that is left
    for _ in range(_MOST_STEPS):
        budget.check()
        products = weights * s
        if products.sum() <= gap * dot(z[:width], z[:width]) and unmet <= gap:
            break
        theta, residual = weights / s, matvec(A, z) - 1 - s
        step = equations(theta)
        if step is None:
            break
        wanted = -products
        for correcting in (False, True):
            dz, dweights = step(wanted / s - theta * residual, z, weights)
            ds = (wanted - s * dweights) / weights
            length = 1 / max(1.0, -(ds / s).min() / 0.995, -(dweights / weights).min() / 0.995)
            if not correcting:
                shrinkage = dot(s + length * ds, weights + length * dweights) / products.sum()
                wanted = shrinkage**3 * products.mean() - products - length * ds * dweights
        if not (np.isfinite(dz).all() and np.isfinite(ds).all() and length > 1e-8):
            break
        z, s, weights = z + length * dz, s + length * ds, weights + length * dweights
        unmet *= 1 - length
    return Centre(z[:width], weights, s)


def _primal_equations(A: Block, width: int, budget: Budget) -> Callable[[Floats], _Step | None]:
    """(J + AᵀΘA) Δz = Aᵀ(λ + h) − J z, where J is the identity on w and zero on b."""
    J = (np.arange(A.shape[1]) < width).astype(np.float64)

    def factorise(theta: Floats) -> _Step | None:
        B = A * np.sqrt(theta)[:, None]
        matrix = gram(B, budget)
        diagonal = matrix.diagonal() + J
        np.fill_diagonal(matrix, diagonal)
        factor = cholesky(matrix, budget)
        failed = len(factor.kept) < len(J)
        if isinstance(B, np.ndarray) and (
            failed or (factor.L.diagonal() ** 2 < 1e-13 * diagonal).any()
        ):
            # Thin data: QR gives the same factor without squaring the condition number.
            budget.check(needed=B.size * len(J) / _QR_SPEED)
            R = lapack.dgeqrf(np.vstack([B, np.diag(J)]), lwork=64 * len(J))[0][: len(J)]
            factor = Cholesky(np.asfortranarray(R.T), np.arange(len(J)))
        elif failed:
            return None

        def step(h: Floats, z: Floats, weights: Floats) -> tuple[Floats, Floats]:
            dz = factor.solve(matvec(A.T, weights + h) - J * z, budget)
            return dz, h - theta * matvec(A, dz)

        return step

    return factorise


def _dual_equations(
    P: Block, signs: Floats | None, budget: Budget
) -> Callable[[Floats], _Step | None]:
    """(P Pᵀ + Θ⁻¹) Δλ + σ Δb = Θ⁻¹h + P (w − Pᵀλ) and σ·(λ + Δλ) = 0, for wide data."""
    count, width = P.shape
    kernel = None
    if count <= LARGEST_FACTOR:
        require_memory(32 * count**2, f"the margin of {count:,} rows")
        kernel = gram(P.T, budget)
    squares = row_norms(P) ** 2

    def factorise(theta: Floats) -> _Step | None:
        diagonal = squares + 1 / theta
        if kernel is not None:
            matrix = copied(kernel, budget)
            np.fill_diagonal(matrix, diagonal * (1 + 1e-14))
            factor = cholesky(matrix, budget)
            if len(factor.kept) < count:
                return None

        def product(x: Floats) -> Floats:
            budget.check()
            return matvec(P, matvec(P.T, x)) + x / theta

        def solve(rhs: Floats) -> Floats:
            if kernel is not None:
                return factor.solve(rhs, budget)
            scale = diagonal**-0.5
            scaled = LinearOperator((count, count), lambda x: scale * product(scale * x), dtype="d")
            return scale * cg(scaled, scale * rhs, rtol=1e-9, maxiter=1000)[0]

        per_offset = None if signs is None else solve(signs)

        def step(h: Floats, z: Floats, weights: Floats) -> tuple[Floats, Floats]:
            excess = z[:width] - matvec(P.T, weights)
            dweights, db = solve(h / theta + matvec(P, excess)), []
            if signs is not None and per_offset is not None:
                db = [np.divide(dot(signs, weights + dweights), dot(signs, per_offset))]
                dweights -= db[0] * per_offset
            return np.append(matvec(P.T, dweights) - excess, db), dweights

        return step

    return factorise
