"""Proved bounds on the widest margin. Nothing here knows how a plane or weights were found.

Any plane bounds it from below, by its least distance to a row. Any weights bound it from above:
they pick a point in each class's hull, and no slab is wider than the distance between the two.
Without an intercept they pick one point in the hull of the signed rows, whose norm is the bound.
Under fixed signs, no plane gains from a coordinate of the gap that has the wrong sign.
"""

import math
import sys
from collections import defaultdict
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from separability._budget import Budget
from separability._data.system import System
from separability._data.weight_signs import have_wrong_sign
from separability._numeric.arrays import TINY, UNIT_ROUNDOFF, Array, Block, Floats, Indices, matvec
from separability._proof.hyperplane import (
    Hyperplane,
    ScoreError,
    exact_chunks,
    exact_scores,
    vector_of,
)


class Floor(NamedTuple):
    bound: Fraction  # every row is at least this far on its own side of the plane
    estimate: Fraction  # of that least distance
    rows: Indices  # the nearest rows, or the furthest on the wrong side


def groups_of(system: System, rows: Indices) -> Indices:
    """Which hull each row belongs to: its class, or a single one without an intercept."""
    return ((system.signs[rows] > 0) & system.intercept).astype(np.intp)


def floor_of(
    system: System, plane: Hyperplane, accuracy: float, budget: Budget, count: int = 1
) -> Floor:
    """Bound the least distance, in one pass, and find about `count` rows that come nearest to it.

    Where the error bound is above `accuracy`, relative to the
    distance, the rows that may be the nearest get exact arithmetic.
    """
    bound = ScoreError(system, plane)
    any_error = bound.at(bound.longest_reach)

    def sift(block: Block, scores: Floats) -> tuple[Array, ...]:
        close = np.flatnonzero(~(scores > scores.min() + 2 * any_error))
        error = bound.at(bound.reach(block[close]))
        low, high = np.fmax(scores[close] - error, -np.inf), np.fmin(scores[close] + error, np.inf)
        near = np.argpartition(scores, count)[:count] if count < len(scores) else scores.argsort()
        return close, near, low, high, scores[near]

    parts = [
        (start + close, start + near, *values)
        for start, (close, near, *values) in system.map_scores(
            vector_of(plane, system), sift, budget
        )
    ]
    close, near, low, high, scores = map(np.concatenate, zip(*parts, strict=True))
    near = near[scores.argsort()[:count]]
    least, most = float(low.min()), float(high.min())
    if math.isfinite(most - least) and most - least <= accuracy * abs(most):
        score, estimate = Fraction(least), Fraction(least / 2 + most / 2)
    else:
        close = np.sort(close[low <= most])
        exact: list[Fraction] = []
        for chunk in exact_chunks(system, close, budget):
            tops, bottom = exact_scores(system, chunk, plane.exact)
            exact.extend(Fraction(top, bottom) for top in tops)
        order = sorted(range(len(exact)), key=exact.__getitem__)[:count]
        score = estimate = exact[order[0]]
        near = np.union1d(near, close[order])
    length = math.hypot(*plane.coef.tolist())
    return Floor(score / _widened(length, system.shape[1]), estimate / Fraction(length), near)


def ceiling_of(
    system: System, rows: Indices, weights: Array, accuracy: float, budget: Budget
) -> Fraction:
    """The bound from positive weights, floats or fractions, on rising rows of every hull.

    Only their proportions within a hull matter.
    """
    groups = groups_of(system, rows)
    hulls = 1 + system.intercept
    if weights.dtype != object:
        points, count = system.points.take(rows), len(rows)
        with np.errstate(all="ignore"):
            totals = np.bincount(groups, weights)
            shares = weights / totals[groups]
            vector = matvec(points.T, shares * system.signs[rows])
            # Zeroing wrong signs moves no two vectors further apart, so the error bound stands.
            length = math.hypot(*vector[~have_wrong_sign(system, vector)].tolist())
            reach = math.hypot(*matvec(abs(points).T, shares).tolist())
        # Rounding in the shares, in the sums and in the entries; then underflow in each.
        source = system.points
        relative = (2 * count + 2) * UNIT_ROUNDOFF + source.relative_error
        absolute = TINY * (1 + source.magnitude) * count + 2 * source.absolute_error
        error = 2 * reach * relative + 4 * absolute * source.shape[1]
        if np.isfinite(totals).all() and error <= accuracy * length < math.inf:
            return (_widened(length, source.shape[1]) + Fraction(error)) / hulls

    exact = np.array([Fraction(weight) for weight in weights.tolist()], dtype=object)
    for group in range(hulls):
        exact[groups == group] /= exact[groups == group].sum()
    common = math.lcm(*(share.denominator for share in exact))
    whole = np.array([s.numerator * (common // s.denominator) for s in exact], dtype=object)
    gap: defaultdict[int, Fraction] = defaultdict(Fraction)
    for chunk in exact_chunks(system, np.arange(len(rows)), budget):
        columns, tops, bottoms = system.exact(rows[chunk])  # an intercept's column sums to zero
        for column, top, bottom in zip(columns.tolist(), whole[chunk] @ tops, bottoms, strict=True):
            gap[column] += Fraction(top, bottom)
    wanted = {} if system.weight_signs is None else dict(enumerate(system.weight_signs.tolist()))
    useful = (value for column, value in gap.items() if value * wanted.get(column, 0) >= 0)
    top, bottom = Fraction(sum(value**2 for value in useful)).as_integer_ratio()
    return Fraction(math.isqrt(top * bottom << 128) + 1, bottom << 64) / (common * hulls)


@np.errstate(all="ignore")
def ceiling_by_means(system: System, budget: Budget) -> float:
    """No margin exceeds half the distance between the class means, which takes only one pass."""
    is_positive, points = system.signs > 0, system.points
    sizes = np.where(is_positive, is_positive.sum(), (~is_positive).sum())
    weights = system.signs / (2 * sizes if system.intercept else len(sizes))
    parts = points.map(lambda block, shares: matvec(block.T, shares), weights, budget)
    gap = np.sum([total for _, total in parts], axis=0)
    # The weights' sizes sum to 1. So this is the rounding in the entries, and then in the sums.
    entry_error = points.magnitude * (points.relative_error + 2 * len(weights) * UNIT_ROUNDOFF)
    underflow = (len(weights) + 2) * TINY
    error = (entry_error + points.absolute_error + underflow) * math.sqrt(len(gap))
    return math.hypot(*gap.tolist()) * (1 + 8 * UNIT_ROUNDOFF) + 2 * error


def _widened(length: float, width: int) -> Fraction:
    """At least the norm of a vector whose nearest floats have this `math.hypot`."""
    return Fraction(math.nextafter(length * (1 + 8 * UNIT_ROUNDOFF) + width * TINY, math.inf))


def rounded_down(value: Fraction) -> float:
    nearest = float(min(value, Fraction(sys.float_info.max)))
    return nearest if nearest <= value else math.nextafter(nearest, -math.inf)


def rounded_up(value: Fraction) -> float:
    below = rounded_down(value)
    return below if below == value else math.nextafter(below, math.inf)
