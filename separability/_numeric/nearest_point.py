"""Wolfe's method for the shortest vector in a sum of convex hulls, in floats or exactly.

The rows of P fall into one or two groups, and the weights of each group sum to 1. The method keeps
a few independent rows, the corral, whose affine hulls' shortest vector v has positive weights. It
adds the row that most undercuts its group along v, and drops rows whose weight runs out.
"""

from collections.abc import Callable
from fractions import Fraction
from itertools import count
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.linalg import lapack

from separability._budget import Budget
from separability._numeric.algebra import (
    bit_length,
    flint_matrix,
    independent_columns,
    python_matrix,
    require_exact_time,
)
from separability._numeric.arrays import Array, Floats, Indices, largest, matvec

_RANK_TOLERANCE = 1e-14

# From rows and their groups to the weights of the shortest vector, and a positive multiple of it.
_AffineSolver: TypeAlias = Callable[[Array, Indices], tuple[Array, Array]]


class Corral(NamedTuple):
    rows: Indices
    weights: Array
    direction: Array
    solves: int = 0


def by_least_squares(
    P: Floats, groups: Indices | None = None, most: int | None = None
) -> Floats | None:
    """Weights for a small P from one non-negative least squares; None if it runs out of steps.

    With one group they are a multiple of the nearest point's (Lawson and Hanson's least distance
    programming). With two they are near those, and equal if the hulls meet.
    """
    from scipy.optimize import nnls

    hulls = 1 if groups is None else groups.max() + 1
    equations, wanted = np.ones((P.shape[1] + hulls, len(P))), np.zeros(P.shape[1] + hulls)
    equations[:-hulls], wanted[-hulls:] = P.T, 1
    if groups is not None:
        equations[-hulls:] = groups == np.arange(hulls)[:, None]
    try:
        return nnls(equations, wanted, maxiter=most)[0]
    except RuntimeError:
        return None


def in_floats(
    P: Floats, groups: Indices, rows: Indices, weights: Floats, most: int, budget: Budget
) -> Corral | None:
    """Go on from positive weights on rows of every group, for at most `most` solves."""
    weights = weights / np.bincount(groups[rows], weights)[groups[rows]]
    # Householder's QR keeps small coordinates accurate if the large ones come first.
    order = np.argsort(-largest(P, axis=0))
    found = _descend(P.take(order, 1), groups, rows, weights, _float_solve, 1e-12, most, budget)
    return found and found._replace(direction=found.direction[order.argsort()])


def exactly(
    P: Array, groups: Indices, rows: Indices, most: int | None, budget: Budget
) -> Corral | None:
    """The same for a matrix of Python integers, from rows of every group.

    With no `most` it goes on until v is 0 or P v > 0. ‖v‖ falls whenever a row is added, and no
    corral comes twice, so that ends.
    """
    leaders = _leaders(groups[rows])
    rows = np.append(rows[leaders], np.delete(rows, leaders))
    lifted = np.hstack([P[rows], _membership(groups[rows])])
    rows = rows[independent_columns(flint_matrix(lifted.T))]
    sizes = np.bincount(groups[rows]).tolist()
    weights = np.array([Fraction(1, sizes[group]) for group in groups[rows]], dtype=object)
    return _descend(P, groups, rows, weights, _exact_solve, 0, most, budget)


def _descend(
    P: Array,
    groups: Indices,
    rows: Indices,
    weights: Array,
    solve: _AffineSolver,
    slack: float,
    most: int | None,
    budget: Budget,
) -> Corral | None:
    found = None
    for solves in count(1) if most is None else range(1, most + 1):
        budget.check()
        if P.dtype == object:
            require_exact_time(budget, len(rows), P.shape[1], 2 * bit_length(P[rows]), solves=1)
        target, direction = solve(P[rows], groups[rows])
        falling = np.flatnonzero(target <= 0)
        if len(falling):
            if not weights[falling].all():  # only rounding turns away the row that just came
                break
            if most is not None:
                weights, target = _shortened(weights), _shortened(target)
            room = weights[falling] / (weights[falling] - target[falling])
            weights = weights + room.min() * (target - weights)
            weights[falling[room.argmin()]] = 0
            rows, weights = rows[weights > 0], weights[weights > 0]
            continue
        if P.dtype != object and not np.isfinite(target).all():
            break
        found = Corral(rows, target, direction, solves)
        scores = _exact_product(P, direction) if P.dtype == object else matvec(P, direction)
        if most is None and scores.min() > 0:
            break
        levels = scores[rows[_leaders(groups[rows])]]
        shortfalls = levels[groups] - scores
        shortfalls[rows] = 0
        worst = shortfalls.argmax()
        if not shortfalls[worst] > abs(slack * levels.sum()):
            break
        rows, weights = np.append(rows, worst), np.append(target, 0 * target[0])
    return found


def _shortened(weights: Array) -> Array:
    """Fractions cut to 200 bits. They only choose the row to drop, and would grow at each step."""
    if weights.dtype != object:
        return weights
    cuts = (
        max(0, min(w.numerator.bit_length(), w.denominator.bit_length()) - 200) for w in weights
    )
    pairs = zip(weights, cuts, strict=True)
    return np.array([Fraction(w.numerator >> cut, w.denominator >> cut) for w, cut in pairs])


def _exact_product(P: Array, vector: Array) -> Array:
    return python_matrix(flint_matrix(P) * flint_matrix(vector[:, None]))[:, 0]


def _leaders(groups: Indices) -> list[int]:
    """The position of each group's first row."""
    return [int(groups.argmin()), int(groups.argmax())] if groups.any() else [0]


def _membership(groups: Indices) -> Array:
    return np.eye(groups.max() + 1, dtype=int)[groups].astype(object)


def _float_solve(S: Floats, groups: Indices) -> tuple[Floats, Floats]:
    """Least squares on the differences from each group's first row."""
    leaders = _leaders(groups)
    weights, v = np.zeros(len(S)), S[leaders].sum(axis=0)
    if len(S) > len(leaders):
        differences = (S - S[leaders][groups]).T  # the leaders' zeros are pivoted to the end
        sizes = np.sort(largest(differences, axis=1))[::-1]
        QR, pivots, tau = lapack.dgeqp3(differences, lwork=64 * (len(S) + 1), overwrite_a=True)[:3]
        diagonal = np.abs(QR.diagonal())
        # Pivot k can be as small as coordinate k, and still be accurate.
        clear = diagonal > _RANK_TOLERANCE * sizes[: len(diagonal)]
        rank = int(np.append(clear, False).argmin())
        if rank:
            QR, tau = QR[:, :rank], tau[:rank]
            rotated = lapack.dormqr("L", "T", QR, tau, v[:, None], 1)[0]
            weights[pivots[:rank] - 1] = -lapack.dtrtrs(QR[:rank], rotated[:rank])[0][:, 0]
            # Summing the rows would cancel; rotating back leaves v square to the differences.
            rotated[:rank] = 0
            v = lapack.dormqr("L", "N", QR, tau, rotated, 1)[0][:, 0]
    weights[leaders] = 1 - np.bincount(groups, weights)
    return weights, v


def _exact_solve(S: Array, groups: Indices) -> tuple[Array, Array]:
    """The optimality conditions S Sᵀλ + E μ = 0 and Eᵀλ = 1, where E marks the groups."""
    rows, E = flint_matrix(S), _membership(groups)
    count, hulls = E.shape
    kernel = python_matrix(rows * rows.transpose())
    matrix = np.block([[kernel, E], [E.T, np.zeros((hulls, hulls), dtype=object)]])
    rhs = (np.arange(count + hulls) >= count).astype(int)[:, None]
    solution, bottom = flint_matrix(matrix).solve(flint_matrix(rhs)).numer_denom()
    tops = python_matrix(solution)[:count, 0]
    return np.array([Fraction(top, int(bottom)) for top in tops], dtype=object), tops @ S
