"""Newton's method in single precision, for rows that are already in an orthonormal basis.

A row with the score z pulls with the weight p(z)³, where p(z) = (√(z² + 4) − z) / 2 is a smoothed
hinge. No weight is ever zero, as a proof from weights needs, and the scores of a thin margin grow
in a dozen steps where the reflections would take thousands.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from separability._budget import Budget
from separability._numeric.arrays import Array, Floats
from separability._numeric.blocked import pieces, single_product

POSITIVE = 1e-5  # the least weight, beside the largest, that single precision can vouch for
_MOST_STEPS, _LONGEST, _HALVINGS = 20, 64, 5
_LIGHT = 1e-2  # a row's curvature, beside those that hold the plane, below which it is left out
_HAIR, _STILL = 1e-5, 1e-4


class Iterate(NamedTuple):
    c: Array
    scores: Floats
    weights: Floats  # of either sign. With no ridge, Aᵀλ = 0 to single precision

    @property
    def separates(self) -> bool:
        return bool(self.scores.min() > 0)

    @property
    def overlaps(self) -> bool:
        return bool(self.weights.min() > POSITIVE * self.weights.max())


def _pulls(scores: Floats) -> tuple[Floats, Floats]:
    """The weights, and how fast each falls as its score rises."""
    root = np.sqrt(scores * scores + 4)
    far = (root + np.abs(scores)) / 2
    hinge = np.where(scores > 0, 1 / far, far)
    weights = hinge * hinge * hinge
    return weights, 3 * weights / root


def newton_steps(A: Array, c: Array, ridge: Array | None, budget: Budget) -> Iterator[Iterate]:
    """From c, with the penalty ½ cᵀ ridge c. It ends when the scores stop improving."""
    count, width = A.shape
    ridge = np.zeros((width, width), np.float32) if ridge is None else ridge
    scores, fewest = _times(A, c), count
    for _ in range(_MOST_STEPS):
        weights, curvatures = _pulls(scores)
        holding = np.partition(curvatures, -min(count, width + 1))[-min(count, width + 1)]
        curvatures[curvatures < _LIGHT * holding] = 0
        heavy, hessian = np.flatnonzero(curvatures), np.array(ridge.T, order="F")
        for part in pieces(len(heavy), budget, width**2 / 4):
            rows = A[heavy[part]]
            rows *= np.sqrt(curvatures[heavy[part], None], dtype=np.float32)
            hessian = blas.ssyrk(1.0, rows.T, 1.0, hessian, lower=1, overwrite_c=True)
        np.fill_diagonal(hessian, hessian.diagonal() * (1 + _HAIR))
        factor, failed = lapack.spotrf(hessian, lower=1, clean=0, overwrite_a=True)
        drag = _times(ridge, c)
        step = lapack.spotrs(factor, _times(A.T, weights) - drag, lower=1)[0]
        moves = _times(A, step)
        if failed or not np.isfinite(moves).all():
            return
        length = _length(scores, moves, drag @ step, _times(ridge, step) @ step)
        c, scores = c + np.float32(length) * step, scores + length * moves
        # Rare columns let some scores run away, and single precision then loses the others.
        fewest = min(fewest, errors := int(np.count_nonzero(scores < 0)))
        if errors > 1.2 * fewest + 10:
            return
        yield Iterate(c, scores, weights - curvatures * moves)
        if weights @ moves - drag @ step < _STILL * weights.sum():
            return


def _length(scores: Floats, moves: Floats, drag: float, stiffness: float) -> float:
    """Where the slope along a step changes sign, by doubling and then bisection."""

    def falls(length: float) -> bool:
        return bool(_pulls(scores + length * moves)[0] @ moves > drag + length * stiffness)

    low, high = 0.0, 1.0
    while high < _LONGEST and falls(high):
        low, high = high, 2 * high
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = (middle, high) if falls(middle) else (low, middle)
    return (low + high) / 2


def _times(Z: Array, v: Array) -> Floats:
    return single_product(Z, v.astype(np.float32)[:, None])[:, 0].astype(np.float64)
