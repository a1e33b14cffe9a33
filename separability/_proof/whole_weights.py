"""The certificate that no smaller whole weights separate: a tree of boxes, with a bound in each.

On whole numbers, weights w that separate put each positive row at least 1 above each negative one.
Give each class's rows weights that sum to Λ, and let g be the difference of the two weighted sums.
Then g·w ≥ Λ, and so Σ|wⱼ| ≥ Λ + Σ(|wⱼ| − gⱼ wⱼ), whose least value in a box is found term by term.
Any weights give a true bound, so those of a linear program in floats need no correction.
"""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import TypeAlias

import numpy as np

from separability._budget import Budget
from separability._data.system import System
from separability._numeric.arrays import Array

Box: TypeAlias = dict[int, tuple[float, float]]  # the range of each weight that has been split
LEAF = -1  # in a tree, in the place of a column
UNSPLIT = -math.inf, math.inf


def whole_points(system: System, budget: Budget) -> Array | int:
    """The points as Python integers; or else the first column that is not whole."""
    plain = System.bare(system.points)
    exact = plain.exact(np.arange(plain.shape[0]), budget=budget)
    tops, bottoms = exact.in_columns(np.arange(plain.shape[1]))
    is_whole = (tops % bottoms == 0).all(axis=0)
    return tops // bottoms if is_whole.all() else int(is_whole.argmin())


def reduced(points: Array) -> Array:
    """Moved to the origin, and divided by any common factor. The same weights separate them."""
    moved = points - points[0]
    return moved // (math.gcd(*moved.flat) or 1)


def least_sum(
    points: Array, signs: Array, rows: Sequence[int], weights: Sequence[float], box: Box, most: int
) -> int:
    """A lower bound on the lesser of `most` and Σ|wⱼ|, for whole w in the box that separate."""
    ratios = [weight.as_integer_ratio() for weight in weights]
    scale = max((bottom for _, bottom in ratios), default=1)
    whole = np.array([top * (scale // bottom) for top, bottom in ratios], object)
    is_positive = signs[list(rows)] > 0
    positive, negative = whole[is_positive].sum(), whole[~is_positive].sum()
    # With each class's weights times the other's total, Λ is this `total` over `scale`.
    total, scale = positive * negative, scale * (positive or 1)
    whole[is_positive] *= negative
    whole[~is_positive] *= -positive
    for j, slope in enumerate(whole @ points[list(rows)] if len(rows) else 0 * points[0]):
        low, high = box.get(j, UNSPLIT)
        low, high = max(low, 1 - most), min(high, most - 1)
        if low > high:
            return most
        total += min(abs(w) * scale - slope * w for w in (low, high, min(max(0, low), high)))
    return min(most, math.ceil(Fraction(total, scale)))


def halves(box: Box, column: int, value: int) -> tuple[Box, Box]:
    """The parts in which this weight is at most the value, and above it."""
    low, high = box.get(column, UNSPLIT)
    return box | {column: (low, min(high, value))}, box | {column: (max(low, value + 1), high)}


def leaves_of(tree: Sequence[tuple[int, int]]) -> Iterator[tuple[Box, int]]:
    """Each leaf's box and number. A tree lists each branch before its halves, the lower first.

    Raises ValueError unless the leaves cover every w.
    """
    boxes: list[Box] = [{}]
    for column, value in tree:
        if not boxes:
            raise ValueError("the tree goes on after its last leaf")
        if column == LEAF:
            yield boxes.pop(), value
        else:
            boxes += halves(boxes.pop(), column, value)[::-1]
    if boxes:
        raise ValueError("the tree lacks a leaf")
