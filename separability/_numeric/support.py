"""Carathéodory's reduction: from weights on many rows to the few that carry a witness."""

import numpy as np
from scipy import linalg

from separability._budget import Budget, require_memory
from separability._numeric.algebra import CHEAP_IN_RATIONALS
from separability._numeric.arrays import (
    Block,
    Floats,
    Indices,
    densified,
    largest,
    matvec,
    scale_rows,
    take_columns,
    used_columns,
)
from separability._numeric.blocked import LU, lu, pieces, product, triangular_solve
from separability._numeric.span import span_of

NEGLIGIBLE = 1e-9  # beside the largest weight, on unit rows
_RANK_TOLERANCE = 1e-11
_GRAM_TOLERANCE = 3e-7  # the least that a Gram matrix can tell from zero
_PIVOTED_WORK = 2e7  # pivoted QR tells rank best, but is slow and cannot be interrupted
_PANEL = 64  # pivots that are applied to the rest of the tableau in one product


def irreducible_support(A: Block, weights: Floats, budget: Budget) -> Indices:
    return reduced(A, weights, budget)[0]


def reduced(
    A: Block, weights: Floats, budget: Budget, columns: Indices | None = None
) -> tuple[Indices, Floats]:
    """Affinely independent rows, and weights that give the same Aᵀλ in `columns`. A has unit rows.

    A long list is cut into groups whose means are reduced instead, which halves it at a cost that
    does not depend on its length.
    """
    rows = np.flatnonzero(weights > NEGLIGIBLE * weights.max())
    weights = weights[rows]
    while True:
        block = A[rows]
        used = used_columns(block)
        block = take_columns(block, used if columns is None else np.intersect1d(used, columns))
        groups = min(len(rows), 2 * block.shape[1] + 2)
        require_memory(32 * groups * block.shape[1], f"a witness among {groups:,} rows")
        if groups == len(rows):
            kept = np.flatnonzero(weights := _reduce(block, weights, budget))
            kept = kept[_needed(densified(block[kept]), budget)]
            return rows[kept], weights[kept]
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


def _needed(points: Floats, budget: Budget) -> Indices:
    """Leave out rows whose weight is only rounding, where they would force a long exact proof."""
    count, columns = len(points), used_columns(points)
    if not CHEAP_IN_RATIONALS < count <= len(columns) + 1:
        return np.arange(count)
    equations = np.vstack([points[:, columns].T, np.ones(count)])
    factors, order = lu(equations, budget)
    target = (order[:count] == len(columns)).astype(np.float64)
    with np.errstate(all="ignore"):
        weights = np.abs(LU(factors[:count], np.arange(count)).solve(target))
        needed = np.flatnonzero(weights > _RANK_TOLERANCE * weights.max())
    return needed if len(needed) else np.arange(count)


def _tableau(points: Block, budget: Budget) -> tuple[Indices, Indices, Floats]:
    """An affine basis among the points, the other points, and each of those in terms of it."""
    lifted = np.empty((points.shape[0], 1 + points.shape[1]))
    for part in pieces(len(lifted), budget, entries=lifted.shape[1]):
        lifted[part, 0], lifted[part, 1:] = 0.5, densified(points[part])
    if lifted.size * min(lifted.shape) <= _PIVOTED_WORK:
        budget.check()
        R, order = linalg.qr(lifted.T, mode="r", pivoting=True, check_finite=False)
        diagonal = np.abs(R.diagonal())
        rank = int(np.count_nonzero(diagonal > _RANK_TOLERANCE * diagonal[0]))
        tableau = triangular_solve(R[:rank, :rank], R[:rank, rank:], budget, lower=0)
        return order[:rank], order[rank:], tableau
    if len(lifted) < lifted.shape[1]:
        span = span_of(lifted.T, budget, _GRAM_TOLERANCE)
        basis = np.asfortranarray(lifted[span.basis].T)
        tableau = span.fit(basis, lifted[span.others].T, budget)
        tableau += span.fit(basis, lifted[span.others].T - product(basis, tableau, budget), budget)
        return span.basis.copy(), span.others, np.asfortranarray(tableau)
    factors, order = _spanning_lu(lifted, budget)
    del lifted
    rank = factors.shape[1]
    tableau = triangular_solve(factors[:rank], factors[rank:].T, budget, trans_a=1, diag=1)
    return order[:rank], order[rank:], tableau


def _spanning_lu(tall: Floats, budget: Budget) -> LU:
    """The factors of columns that span the others. A Gram matrix alone would miss thin ones."""
    span = span_of(tall, budget)
    rank, (factors, order) = len(span.basis), lu(tall, budget, span.basis)
    if not len(span.others):
        return LU(factors, order)
    others = take_columns(tall, span.others)[order]
    fitted = triangular_solve(factors[:rank], others[:rank], budget, diag=1)
    left = others[rank:] - product(factors[rank:], fitted, budget)
    thin = np.flatnonzero(largest(left, axis=0) > NEGLIGIBLE * largest(others, axis=0))
    if not len(thin):
        return LU(factors, order)
    thin = span.others[thin[span_of(left[:, thin], budget).basis]]
    return lu(tall, budget, np.append(span.basis, thin))


def _reduce(points: Block, weights: Floats, budget: Budget) -> Floats:
    """Move the weight of each dependent point onto a basis, pivoting when a basic weight ends."""
    basis, spare, tableau = _tableau(points, budget)
    basic = weights[basis]
    for first in range(0, len(spare), _PANEL):
        budget.check()
        panel, rest = tableau[:, first : first + _PANEL], tableau[:, first + _PANEL :]
        slots: dict[int, int] = {}  # a spent column keeps what the pivots make of a unit vector
        for k, point in enumerate(spare[first : first + _PANEL]):
            column = panel[:, k].copy()
            falling = np.flatnonzero(column < -NEGLIGIBLE * np.abs(column).max())
            room = basic[falling] / -column[falling]
            step = room.min(initial=weights[point])
            basic = np.maximum(basic + step * column, 0)
            if step == weights[point]:
                continue
            leaving = int(falling[room.argmin()])
            basis[leaving], basic[leaving] = point, weights[point] - step
            panel[:, k] = 0
            panel[leaving, k] = 1
            slots.setdefault(leaving, k)
            pivot_row = panel[leaving] / column[leaving]
            linalg.blas.dger(-1.0, column, pivot_row, a=panel, overwrite_a=True)
            panel[leaving] = pivot_row
        if slots and rest.size:
            moved = rest[list(slots)]
            rest[list(slots)] = 0
            linalg.blas.dgemm(1.0, panel[:, list(slots.values())], moved, 1.0, rest, overwrite_c=1)
    reduced = np.zeros(len(weights))
    reduced[basis] = basic
    return reduced
