"""Rule out nearly all single columns and pairs of columns, with proof, without solving for each.

A direction w separates two classes exactly when w·(p − q) > 0 for every positive row p and negative
row q. Without an intercept, p is a row of A and q is zero. So some columns are ruled out by a few
differences p − q that no direction makes all positive. What is left here must still be decided.
"""

import math
from collections.abc import Iterable, Iterator
from itertools import combinations

import numpy as np
from scipy.linalg import blas

from separability._budget import Budget
from separability._data.duplicates import floats_tell_apart
from separability._data.system import System
from separability._numeric.arrays import (
    TINY,
    UNIT_ROUNDOFF,
    Array,
    Block,
    Floats,
    Indices,
    densified,
    exponents,
    scale_rows,
)

MOST_PAIRED = 2_000  # columns
_MOST_SETS = 500  # of three columns or more, each of which needs a witness
_DIFFERENCES = 512
_FIRST_ROWS, _MOST_ENTRIES = 32, 2**23  # of each class
_AT_ONCE, _MOST_CUTS = 2**17, 40


def can_try_all(size: int, width: int) -> bool:
    """Whether `sets_to_try` covers every set of this many columns."""
    if size == 2:
        return width <= MOST_PAIRED
    return size < 2 or math.comb(width, size) <= _MOST_SETS


def sets_to_try(system: System, size: int, budget: Budget) -> Iterable[list[int]]:
    """Sets of `size` columns. The others of that size are proved not to separate."""
    if size < 2:
        return likely_singles(system, budget)[:, None].tolist() if size else []
    if size == 2:
        return likely_pairs(system, budget)
    return map(list, combinations(range(system.points.shape[1]), size))


def likely_singles(system: System, budget: Budget) -> Indices:
    """The columns in which the classes' ranges may not meet. Rounding keeps numbers in order."""

    def ranges(block: Block, signs: Array) -> Floats:
        """The least entry and the least negated entry, for either side."""
        found = np.full((2, 2, block.shape[1]), np.inf)
        for side, rows in zip(found, (block[signs > 0], block[signs < 0]), strict=True):
            if rows.shape[0]:
                side[:] = densified(rows.min(axis=0)).ravel(), -densified(rows.max(axis=0)).ravel()
        return found

    lowest = np.full((2, 2, system.points.shape[1]), np.inf)
    for _, part in system.points.map(ranges, system.signs, budget):
        np.minimum(lowest, part, out=lowest)
    positive, negative = lowest[0], lowest[1, ::-1]
    if not system.intercept:
        return np.flatnonzero((np.minimum(positive, negative) > 0).any(axis=0))
    above = np.greater if floats_tell_apart(system.points) else np.greater_equal
    return np.flatnonzero(above(positive, -negative).any(axis=0))


def likely_pairs(system: System, budget: Budget) -> Iterator[list[int]]:
    """Every pair of columns that may separate. The rows are looked at in ever larger samples."""
    rng, (count, width) = np.random.default_rng(0), system.points.shape
    order = rng.permutation(count)
    P, Q = _sides(system, order, _DIFFERENCES)
    pairs = np.argwhere(np.triu(~_fill_all_quadrants(P, Q, system, rng, budget), 1))
    size, most = _FIRST_ROWS, _MOST_ENTRIES // width
    while len(pairs):
        plane = _PairPlanes(*_sides(system, order, size), system)
        step = max(1, _AT_ONCE // min(size, count))
        is_last = size >= min(count, most)
        left = []
        for start in range(0, len(pairs), step):
            left.append(plane.survivors(pairs[start : start + step], budget))
            if is_last:
                yield from left[-1].tolist()
        pairs, size = pairs[:0] if is_last else np.concatenate(left), min(8 * size, most)


def _sides(system: System, order: Indices, size: int) -> tuple[Floats, Floats]:
    """Up to `size` of the points p, and of the points q."""
    if not system.intercept:
        P = densified(system.points.take(rows := np.sort(order[:size]))).copy()
        scale_rows(P, system.signs[rows].astype(np.float64))
        return P, np.zeros_like(P[:1])
    P, Q = (
        densified(system.points.take(np.sort(order[system.signs[order] == sign][:size])))
        for sign in (1, -1)
    )
    return P, Q


def _fill_all_quadrants(
    P: Floats, Q: Floats, system: System, rng: np.random.Generator, budget: Budget
) -> Array:
    """For each pair of columns, whether each closed quadrant holds a difference.

    Any direction then has one in the quadrant opposite its own. This takes only comparisons, and
    products of 0/1 matrices that count them.
    """
    p, q = (rows[rng.integers(len(rows), size=_DIFFERENCES)] for rows in (P, Q))
    ties = (p == q) & (floats_tell_apart(system.points) | (p == 0))
    up, down = (np.asfortranarray(side | ties, np.float32) for side in (p > q, p < q))

    def meet(first: Array, second: Array) -> Array:
        budget.check()
        return blas.sgemm(1.0, first, second, trans_a=1) > 0

    across = meet(up, down)
    return meet(up, up) & meet(down, down) & across & across.T


class _PairPlanes:
    """A cutting-plane search in two dimensions, for many pairs of columns at once.

    Each pair keeps the narrowest cone that holds its differences so far, from a anticlockwise to b.
    The cone's middle direction is tried on all the rows, and its worst difference u widens it.
    """

    def __init__(self, P: Floats, Q: Floats, system: System) -> None:
        powers = exponents(np.maximum(np.abs(P).max(axis=0), np.abs(Q).max(axis=0)))
        self.P, self.Q = (np.ascontiguousarray(np.ldexp(rows, -powers).T) for rows in (P, Q))
        points = system.points
        # Entries are now under 1, so this bounds the error of a difference in each column.
        absolute = np.ldexp(points.absolute_error, -powers) + TINY
        self.errors = 2 * (points.relative_error + 2 * UNIT_ROUNDOFF + absolute)

    @np.errstate(all="ignore")
    def survivors(self, pairs: Indices, budget: Budget) -> Indices:
        """The pairs that are not proved to fail on these rows."""
        P, Q, errors = self.P[pairs], self.Q[pairs], self.errors[pairs]
        live, is_left = np.arange(len(pairs)), np.ones(len(pairs), bool)
        a = b = P[:, :, 0] - Q[:, :, 0]
        for _ in range(_MOST_CUTS):
            budget.check()
            w = _middle(a, b)
            each = np.arange(len(live))
            lowest = np.einsum("kc,kcr->kr", w, P).argmin(axis=1)
            highest = np.einsum("kc,kcr->kr", w, Q).argmax(axis=1)
            u = P[each, :, lowest] - Q[each, :, highest]
            # These weigh u, a and b to exactly zero. If all are positive, no w suits all three.
            turns = [_cross(*two, errors) for two in ((a, b), (b, u), (u, a))]
            is_left[live[np.all([turn > error for turn, error in turns], axis=0)]] = False
            after_b, before_a = turns[1][0] >= 0, turns[2][0] >= 0
            going = ((w * u).sum(axis=1) <= 0) & (after_b != before_a)
            if not going.any():
                break
            a, b = np.where(before_a[:, None], u, a), np.where(after_b[:, None], u, b)
            live, a, b, P, Q, errors = (part[going] for part in (live, a, b, P, Q, errors))
        return pairs[is_left]


def _middle(a: Floats, b: Floats) -> Floats:
    """The bisector of two directions. The second term keeps it accurate if they nearly oppose."""
    a, b = a / np.hypot(*a.T)[:, None], b / np.hypot(*b.T)[:, None]
    return a + b + (b - a)[:, ::-1] * [1, -1]


def _cross(a: Floats, b: Floats, errors: Floats) -> tuple[Floats, Floats]:
    """a₀b₁ − a₁b₀, and a bound on its error, given one on the entries in each column.

    The entries' errors give at most one part in four of the bound. No entry is over 2 and no error
    under 4 roundoffs, so rounding the products and their difference gives at most one part more.
    """
    reach = np.abs(a) + np.abs(b) + errors
    return a[:, 0] * b[:, 1] - a[:, 1] * b[:, 0], 4 * (errors * reach[:, ::-1]).sum(axis=1)
