"""Block pivoting for the hard-margin problem: quick where the support has room among the columns.

P holds the points times their signs σ. Guess the support S, and solve (S Sᵀ + μI) λ + σ b = 1 with
σ·λ = 0. Rows whose λ is negative leave, rows that w = Sᵀλ scores below 1 enter, and the ridge μ
falls as the guess settles. This can cycle, so it gives up once its bounds stop closing.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from separability._budget import Budget, OutOfTime
from separability._numeric.arrays import (
    Block,
    Floats,
    Indices,
    dot,
    matvec,
    row_norms,
    take_columns,
)
from separability._numeric.normal_equations import NormalEquations, Operator, conjugate_gradients

LARGEST_FACTOR = 3000  # beyond this order, conjugate gradients replace Cholesky
_MOST_ROUNDS = 200
_FIRST_PLANE = 12  # rounds, after which data with no plane so far may well have none
_PATIENCE = 4  # rounds in which no fewer rows move, and neither bound gains much
_HEAVY_COLUMNS = 100  # in text, the commonest words cause nearly all the ill conditioning


class Estimate(NamedTuple):
    """The best plane and the best weights seen, with their bounds in floating point."""

    w: Floats
    weights: Floats
    lower: float = 0.0
    upper: float = np.inf

    @property
    def gap(self) -> float:
        return 1 - self.lower / self.upper if self.lower else 1.0

    def has_gained_on(self, earlier: "Estimate") -> bool:
        return self.gap < earlier.gap / 2 or self.upper < 0.9 * earlier.upper


def pivot(
    P: Block,
    signs: Floats | None,
    margin: Callable[[Floats], float],
    gap: float,
    budget: Budget,
    is_separable: bool,
) -> Estimate:
    """Go to this relative gap, if possible. `margin` gives a normal's; no `signs`, no intercept.

    Unless the rows are known to be separable, half of the time is kept for finding that out.
    """
    doubt, patience = Budget(budget.remaining / 2), _PATIENCE * (5 if is_separable else 1)
    count, width = P.shape
    groups = np.zeros(count, np.intp) if signs is None else (signs > 0).astype(np.intp)
    equations, guess = _Equations(P, budget), np.arange(count)
    ridge, weights = 0.1 * float(equations.squares.mean()), np.zeros(count)
    best = earlier = Estimate(np.zeros(width), weights)
    fewest_moved, stalled = count, 0
    with suppress(OutOfTime):
        for rounds in range(_MOST_ROUNDS):
            if not (is_separable or best.lower) and (rounds == _FIRST_PLANE or doubt.expired):
                break
            S, sides = P[guess], None if signs is None else signs[guess]
            solved = equations.solve(guess, S, sides, ridge, weights[guess], 60 + 10 * rounds)
            if solved is None:
                break
            multipliers, offset = solved
            w, weights = matvec(S.T, multipliers), np.zeros(count)
            weights[guess] = np.maximum(multipliers, 0)
            totals = np.bincount(groups, weights)
            between = matvec(S.T, weights[guess] / totals[groups[guess]]) / len(totals)
            if (lower := margin(w)) > best.lower:
                best = best._replace(w=w, lower=lower)
            if 0 < (upper := np.sqrt(dot(between, between))) < best.upper:
                best = best._replace(weights=weights, upper=upper)
            if best.gap <= gap or not totals.all():
                break

            wanted = matvec(P, w) + (0 if signs is None else offset * signs) < 1
            wanted[guess] = multipliers > 0
            moved = np.count_nonzero(wanted) + len(guess) - 2 * np.count_nonzero(wanted[guess])
            if moved < 0.8 * fewest_moved or best.has_gained_on(earlier):
                fewest_moved, earlier, stalled = min(moved, fewest_moved), best, 0
            elif (stalled := stalled + 1) == patience:
                break
            if ridge * multipliers.max() > gap / 4:  # by that much, the ridge lets a row fall short
                share = moved / len(guess)
                ridge *= 1e-3 if not moved else 0.1 if share < 0.05 else 0.3 if share < 0.3 else 1
            guess = np.flatnonzero(wanted)
    return best


class _Equations:
    """Conjugate gradients, which end at once where a factorisation of the whole is affordable."""

    def __init__(self, P: Block, budget: Budget) -> None:
        self.budget, self.squares = budget, row_norms(P) ** 2
        self.is_dense = isinstance(P, np.ndarray)
        self.heavy, self.light = P, np.zeros(P.shape[0])
        if P.shape[1] > (LARGEST_FACTOR if self.is_dense else 3 * _HEAVY_COLUMNS):
            self.heavy = take_columns(P, np.argsort(-row_norms(P.T))[:_HEAVY_COLUMNS])
            self.light = np.maximum(self.squares - row_norms(self.heavy) ** 2, 0)

    def solve(
        self, rows: Indices, S: Block, signs: Floats | None, ridge: float, start: Floats, most: int
    ) -> tuple[Floats, float] | None:
        """λ and b. Each direction is kept square to the signs, which keeps σ·λ = 0."""
        inverse, transposed = self._rough_inverse(rows, S, ridge), S.T
        if inverse is None:
            return None
        per_offset = np.zeros(len(rows)) if signs is None else inverse(signs)
        sides = per_offset if signs is None else signs
        per_offset = per_offset / (dot(sides, per_offset) or 1)

        def image(x: Floats) -> Floats:
            return matvec(S, matvec(transposed, x)) + ridge * x

        def less_offset(scores: Floats) -> Floats:
            return scores - dot(per_offset, scores) * sides

        x = start - dot(sides, start) * per_offset
        unmet = less_offset(1 - image(x))
        x += conjugate_gradients(
            lambda change: less_offset(image(change)), unmet, inverse, most, self.budget, 1e-3
        )[0]
        return (x, dot(per_offset, 1 - image(x))) if np.isfinite(x).all() else None

    def _rough_inverse(self, rows: Indices, S: Block, ridge: float) -> Operator | None:
        """Of S Sᵀ + μI: by its factor, or by Woodbury's identity on the heavy columns alone."""
        if self.is_dense and len(rows) <= min(S.shape[1], LARGEST_FACTOR):
            return NormalEquations(S, self.budget).by_rows(np.ones(len(rows), bool), ridge)
        H, theta = self.heavy[rows], 1 / (self.light[rows] + ridge)
        factor, transposed = NormalEquations(H, self.budget).by_columns(theta, 1.0), H.T
        if factor is None:
            return None
        return lambda r: theta * (r - matvec(H, factor.solve(matvec(transposed, theta * r))))
