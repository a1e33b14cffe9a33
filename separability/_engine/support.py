"""Carathéodory's reduction: from weights on many rows to the few that carry a witness."""

import numpy as np
from scipy import linalg

from separability._budget import Budget, require_memory
from separability._problem.arrays import (
    Block,
    Floats,
    Indices,
    densified,
    matvec,
    scale_rows,
    used_columns,
)
from separability._proof.witness import CHEAP_IN_RATIONALS

NEGLIGIBLE = 1e-9  # beside the largest weight, on unit rows
_RANK_TOLERANCE = 1e-11


def irreducible_support(A: Block, weights: Floats, budget: Budget) -> Indices:
    """Positions of affinely independent rows that give the same Aᵀλ. A has unit rows.

    A long list is cut into groups whose means are reduced instead, which halves it at a cost that
    does not depend on its length.
    """
    rows = np.flatnonzero(weights > NEGLIGIBLE * weights.max())
    weights = weights[rows]
    while True:
        block = A[rows]
        block = block[:, used_columns(block)]
        groups = min(len(rows), 2 * block.shape[1] + 2)
        require_memory(32 * groups * block.shape[1], f"a witness among {groups:,} rows")
        if groups == len(rows):
            points = densified(block)
            kept = np.flatnonzero(_reduce(points, weights, budget))
            return rows[kept[_needed(points[kept])]]
        group = np.arange(len(rows)) % groups
        totals = np.bincount(group, weights).astype(np.float64)
        scale_rows(block, weights / totals[group])
        means = np.zeros((groups, block.shape[1]))
        for start in range(0, len(rows), groups):
            part = densified(block[start : start + groups])
            means[: len(part)] += part
        weights = weights * (_reduce(means, totals, budget) / totals)[group]
        rows, weights = rows[weights > 0], weights[weights > 0]


def cancelling_weights(points: Floats) -> Floats | None:
    """Weights of either sign that sum to 1 and cancel the points, if floating point finds any."""
    equations = np.vstack([points[:, used_columns(points)].T, np.ones(len(points))])
    target = np.eye(1, len(equations), len(equations) - 1)[0]
    weights = linalg.lstsq(equations, target, check_finite=False, lapack_driver="gelsy")[0]
    return weights if np.abs(matvec(equations, weights) - target).max() < NEGLIGIBLE else None


def _needed(points: Floats) -> Indices:
    """Leave out rows whose weight is only rounding, where they would force a long exact proof."""
    if CHEAP_IN_RATIONALS < len(points) <= len(used_columns(points)):
        weights = cancelling_weights(points)
        if weights is not None:
            return np.flatnonzero(np.abs(weights) > _RANK_TOLERANCE * weights.max())
    return np.arange(len(points))


def _reduce(points: Floats, weights: Floats, budget: Budget) -> Floats:
    """Move the weight of each dependent point onto a basis, pivoting when a basic weight ends."""
    budget.check()
    lifted = np.column_stack([points, np.full(len(points), 0.5)])
    R, order = linalg.qr(lifted.T, mode="r", pivoting=True, overwrite_a=True, check_finite=False)
    diagonal = np.abs(R.diagonal())
    rank = int(np.count_nonzero(diagonal > _RANK_TOLERANCE * diagonal[0]))
    weights = weights.copy()
    if rank == len(points):
        return weights
    basis, spare = order[:rank], order[rank:]
    # Column k gives spare point k as an affine combination of the basis.
    tableau = np.asfortranarray(
        linalg.solve_triangular(R[:rank, :rank], R[:rank, rank:], check_finite=False)
    )
    basic = weights[basis]
    for k, point in enumerate(spare):
        budget.check()
        column = tableau[:, k]
        falling = np.flatnonzero(column < -NEGLIGIBLE * np.abs(column).max())
        room = basic[falling] / -column[falling]
        step = room.min(initial=weights[point])
        basic = np.maximum(basic + step * column, 0)
        if step == weights[point]:
            continue
        leaving = falling[room.argmin()]
        basis[leaving], basic[leaving] = point, weights[point] - step
        if k + 1 < len(spare):
            rest = tableau[:, k + 1 :]
            pivot_row = rest[leaving] / column[leaving]
            linalg.blas.dger(-1.0, column, pivot_row, a=rest, overwrite_a=True)
            rest[leaving] = pivot_row
    weights[:] = 0
    weights[basis] = basic
    return weights
