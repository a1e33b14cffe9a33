"""The certificate of "separable": a w with A w > 0, and its check."""

import math
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from separability._budget import Budget
from separability._data.sources import Source
from separability._data.system import System
from separability._numeric.algebra import integer_combination
from separability._numeric.arrays import (
    TINY,
    UNIT_ROUNDOFF,
    Array,
    Block,
    Floats,
    Indices,
    densified,
    matvec,
)
from separability._numeric.blocked import matmul, pieces
from separability._proof.precise import PreciseRows

_EXACT_ENTRIES_AT_ONCE = 2**16
_TINY = 4096  # entries, up to which a pass costs less than arranging it in blocks
_ZERO, _NO_ROWS = Fraction(0), np.zeros(0, np.intp)


@dataclass(frozen=True, eq=False)
class Hyperplane:
    """The plane coef·x + intercept = 0, with the positive class where that is above zero.

    `exact` is the certificate: the coefficients, then the intercept. `coef` and `intercept` are
    its nearest floats, which on very thin data may not separate. The plane still separates when
    each column of X moves by its share in `deltas`, and when it is printed with `digits` digits.
    """

    coef: Floats
    intercept: float
    exact: tuple[Fraction, ...] = field(repr=False)
    deltas: Floats | None = field(default=None, repr=False, metadata={"since": 3})
    digits: int | None = field(default=None, repr=False, metadata={"since": 1})


def plane_from(w: Floats | Sequence[Fraction], intercept: bool) -> Hyperplane:
    """The plane of a system's w: finite floats, or fractions in float64's range."""
    if isinstance(w, np.ndarray) and w.dtype == np.float64:  # sooner than from the floats
        exact = tuple([Fraction(*v.as_integer_ratio()) if v else _ZERO for v in w.tolist()])
    else:
        exact = tuple(Fraction(v) if v else _ZERO for v in np.asarray(w, object).tolist())
    floats = np.array(w, dtype=np.float64)
    floats.flags.writeable = False
    if intercept:
        return Hyperplane(floats[:-1], float(floats[-1]), exact)
    return Hyperplane(floats, 0.0, (*exact, _ZERO))


def vector_of(plane: Hyperplane, system: System) -> Floats:
    return np.concatenate([plane.coef, [plane.intercept]]) if system.intercept else plane.coef


class Inspection(NamedTuple):
    failing: Indices  # rows proved to have A w <= 0; none means that the plane separates
    margin: float  # the least distance to the plane, if none fail
    room: float = 0.0  # every score is above this share of the sum of its terms' sizes
    sturdy: bool = False  # floats alone show that it survives every move within δ


class ScoreError:
    """A bound on how far a floating-point score can be from the exact one.

    A dot product of n terms, summed in any order, rounds no term more than n times, so it is off by
    at most about n u Σ|aⱼwⱼ|, where u is the unit roundoff. That sum is the row's reach.
    Its sway, Σ δⱼ|aⱼwⱼ|, is the most that moving its entries within δ can do.
    """

    @np.errstate(over="ignore")
    def __init__(
        self, system: System, plane: Hyperplane, budget: Budget | None = None, roughly: bool = False
    ) -> None:
        points, width = system.points, system.shape[1]
        relative_error, deltas = points.accuracy(budget or Budget(), roughly)
        self.sizes, self.offset = np.abs(plane.coef), abs(plane.intercept)
        total = float(self.sizes.sum())
        self.longest_reach = points.magnitude * total + self.offset
        self.swaying = deltas * self.sizes
        self.longest_sway = points.magnitude * float(self.swaying.sum())
        self.relative, self.absolute = _roundings(points, width, relative_error, total)

    def reach(self, points: Block) -> Floats:
        return matvec(abs(points), self.sizes) + self.offset

    def sway(self, points: Block) -> Floats:
        return matvec(abs(points), self.swaying) if self.longest_sway else np.zeros(points.shape[0])

    def at(self, reach: Any) -> Any:
        # Doubling covers second-order terms and the sway's own rounding, as δ is under 1. It also
        # makes the bound infinite before a sum overflows.
        return (2 * reach) * self.relative + 4 * self.absolute

    def room(self, least: float) -> float:
        """See `Inspection`. `least` is the lowest score, which must be above the error."""
        return float((least - self.at(self.longest_reach)) / (1.01 * self.longest_reach))


def _roundings(points: Source, width: int, relative_error: float, total: Any) -> tuple[float, Any]:
    """Rounding in the sum, in w and in the entries; then underflow in each of the three."""
    relative = (width + 2) * UNIT_ROUNDOFF + relative_error
    return relative, TINY * (1 + points.magnitude) * width + points.absolute_error * (total + 1)


@np.errstate(all="ignore")
def proved_margins(points: Source, signs: Array, planes: Floats, budget: Budget) -> Floats:
    """The margins of many planes, a column for each with its intercept last, in two products.

    A margin is NaN unless floats alone prove, by the bound of `ScoreError`, that the plane
    separates its column of `signs`, survives δ, and has this margin to seven digits.
    """
    relative_error, deltas = points.accuracy(budget)
    coefs, offsets = np.ascontiguousarray(planes[:-1]), planes[-1]
    sizes = np.abs(coefs)
    relative, absolute = _roundings(points, len(planes), relative_error, sizes.sum(axis=0))
    both = np.hstack([sizes, deltas[:, None] * sizes])

    def extremes(block: Block, part: Array) -> tuple[Floats, Floats, Floats]:
        scores = (matmul(block, coefs) + offsets) * part
        reach, sway = np.hsplit(matmul(abs(block), both), 2)
        return scores.min(axis=0), (scores - sway).min(axis=0), -reach.max(axis=0)

    parts = [found for _, found in points.map(extremes, signs, budget)]
    least, spare, reach = np.min(parts, axis=0)
    doubt = (2 * (np.abs(offsets) - reach)) * relative + 4 * absolute
    margins = least / np.hypot.reduce(sizes, axis=0)
    return np.where((spare > doubt) & (least > 1e7 * doubt) & (least < np.inf), margins, np.nan)


def inspect_plane(system: System, plane: Hyperplane, budget: Budget, enough: int = 1) -> Inspection:
    """Decide the sign of every row of A w, stopping once `enough` rows have failed.

    Rows that clear the error bound are proved in floating point; the rest get exact arithmetic.
    """
    error = ScoreError(system, plane, budget, roughly=True)
    any_error = error.at(error.longest_reach)
    if system.shape[0] * system.shape[1] <= _TINY and error.longest_reach < 1e300:
        scores = matvec(system.points.take(slice(None)), plane.coef) + plane.intercept
        least = float(np.minimum.reduce(scores * system.signs))
        if least > 2**26 * any_error + error.longest_sway:
            return Inspection(_NO_ROWS, distance(least, plane), error.room(least), True)

    tie = 2 * float(any_error)  # Python's floats overflow without a warning

    def sift(block: Block, scores: Floats) -> tuple[Indices, Indices, bool, _Lowest]:
        """Rows that surely fail, rows in doubt, whether all are sturdy, and the lowest."""
        rows = np.flatnonzero(~(scores > any_error + error.longest_sway))
        score = float(scores[row := int(scores.argmin())])
        lowest = _Lowest(score, row, np.count_nonzero(scores <= score + tie))
        if not len(rows):
            return rows, rows, True, lowest
        near, close = block[rows], scores[rows]
        doubt = error.at(error.reach(near))
        fails, passes = close < -doubt, close > doubt
        sturdy = bool(passes.all() and (close > doubt + error.sway(near)).all())
        return rows[fails][:enough], rows[~(fails | passes)], sturdy, lowest

    failing = array("q")  # a list would hold an object for each of perhaps millions of rows
    doubtful, all_sturdy, least, least_row, lows = [], True, math.inf, 0, []
    for start, part in system.map_scores(vector_of(plane, system), sift, budget):
        fails, doubts, sturdy, lowest = part
        failing.extend((start + fails).tolist())
        if len(failing) >= enough:
            return Inspection(np.sort(failing), math.nan)
        doubtful.append(start + doubts)
        all_sturdy &= sturdy
        lows.append(lowest)
        if lowest.score < least:
            least, least_row = lowest.score, start + lowest.row

    rows = np.sort(np.concatenate(doubtful))
    has_room = not len(rows) and any_error < least < math.inf
    room = error.room(least) if has_room else 0.0
    if has_room and not failing and 2**26 * any_error < least:
        return Inspection(rows, distance(float(least), plane), room, all_sturdy)

    if not failing and sum(low.ties for low in lows if low.score <= least + tie) > 1:
        rows = np.union1d(rows, _perhaps_nearest(system, plane, error, least, budget))

    if has_room and all_sturdy and not failing and not len(rows):
        # One row summed without rounding usually gives the margin its six digits.
        row = densified(system.take(np.array([least_row])))[0]
        terms = row * vector_of(plane, system)
        blur = 3 * UNIT_ROUNDOFF + system.points.accuracy(budget, roughly=True).relative_error
        if 2**24 * (blur * np.abs(terms).sum() + error.absolute) < (least := math.fsum(terms)):
            return Inspection(rows, distance(least, plane), room, True)

    # The exact numbers are needed from here on, and finding them may take a pass.
    all_sturdy |= not system.points.accuracy(budget).deltas.any()
    if are_many(system, rows):
        low, high = precise_scores(system, rows, plane, budget, enough - len(failing))
        failing.extend(rows[high < 0].tolist())
        rows = rows[(high >= 0) & (low <= max(0.0, high.min()))]  # in doubt, or perhaps the nearest
        if len(failing) >= enough:
            return Inspection(np.sort(failing), math.nan)

    rows, lowest_scores = rows if failing else np.union1d(rows, [least_row]), []
    for chunk in exact_chunks(system, rows, budget):
        scores, denominator = exact_scores(system, chunk, plane.exact)
        failing.extend(chunk[scores <= 0].tolist())
        lowest_scores.append(Fraction(scores.min(), denominator))
        if len(failing) >= enough:
            break
    if failing:
        return Inspection(np.sort(failing), math.nan)
    return Inspection(rows[:0], distance(min(lowest_scores), plane), room, all_sturdy)


class _Lowest(NamedTuple):
    score: float
    row: int
    ties: Any  # the number of rows that any error could make the lowest


@np.errstate(all="ignore")
def _perhaps_nearest(
    system: System, plane: Hyperplane, error: ScoreError, least: float, budget: Budget
) -> Indices:
    """The rows whose scores may be under `least` by enough to change the margin's six digits."""
    ceiling = least + 2 * error.at(error.longest_reach)

    def sift(block: Block, scores: Floats) -> tuple[Indices, Floats, Floats]:
        rows = np.flatnonzero(scores <= ceiling)
        return rows, scores[rows], error.at(error.reach(block[rows]))

    parts = system.map_scores(vector_of(plane, system), sift, budget)
    found = [(start + rows, *rest) for start, (rows, *rest) in parts]
    rows, scores, doubts = map(np.concatenate, zip(*found, strict=True))
    highest = np.min(scores + doubts, initial=np.inf)
    return rows[scores - doubts < (1 - 2.0**-23) * highest]


def are_many(system: System, rows: Indices) -> bool:
    """Whether extra precision on these rows is sooner than exact arithmetic."""
    return len(rows) * system.points.entries_per_row > _EXACT_ENTRIES_AT_ONCE / 8


def precise_scores(
    system: System, rows: Indices, plane: Hyperplane, budget: Budget, enough: float
) -> tuple[Floats, Floats]:
    """Bounds on A w from extra precision. They stay infinite once `enough` rows have failed."""
    head = vector_of(plane, system)
    rest = [float(a - Fraction(b)) if a else 0.0 for a, b in zip(plane.exact, head, strict=False)]
    parts = np.column_stack([head, rest])
    lost = UNIT_ROUNDOFF * np.abs(parts[:, 1]) + TINY  # how far their sum is from w
    low, high = np.full(len(rows), -np.inf), np.full(len(rows), np.inf)
    for part in pieces(len(rows), budget, entries=4 * system.points.entries_per_row):
        values, errors = PreciseRows(system, rows[part], budget).times(parts, accuracy=1e-12)
        with np.errstate(all="ignore"):
            sizes = matvec(abs(system.take(rows[part])), lost) + len(lost) * TINY
            error = errors.sum(axis=1) + 2 * UNIT_ROUNDOFF * np.abs(values).sum(axis=1)
            error = 2 * (error + 2 * sizes + system.points.absolute_error * lost.sum())
            scores = values.sum(axis=1)
            low[part], high[part] = (
                np.fmax(scores - error, -np.inf),
                np.fmin(scores + error, np.inf),
            )
        if np.count_nonzero(high < 0) >= enough:
            break
    return low, high


def exact_chunks(system: System, rows: Indices, budget: Budget) -> Iterator[Indices]:
    """The rows, a few at a time. Sparse rows become dense in all the columns that they share."""
    entries = max(1.0, system.points.entries_per_row)
    step = max(_EXACT_ENTRIES_AT_ONCE / system.shape[1], (_EXACT_ENTRIES_AT_ONCE / entries) ** 0.5)
    step = step if entries < system.points.shape[1] else _EXACT_ENTRIES_AT_ONCE / entries
    for first in range(0, len(rows), size := int(np.clip(step, 1, 256))):
        budget.check()
        yield rows[first : first + size]


def exact_scores(system: System, rows: Indices, w: Sequence[Fraction]) -> tuple[np.ndarray, int]:
    """A w on these rows, as integers over one positive denominator."""
    columns, numerators, denominators = system.exact(rows)
    return integer_combination(numerators, denominators, [w[j] for j in columns])


def distance(score: Fraction | float, plane: Hyperplane) -> float:
    """From the plane, of a point with this score."""
    length = math.hypot(*plane.coef.tolist())
    if 1e-300 < length < math.inf and isinstance(score, float):
        return score / length
    unit = Fraction(1)
    if not 1e-300 < length < math.inf:  # the floats have lost digits, or their norm overflows
        if not (unit := max(map(abs, plane.exact[:-1]))):
            return math.inf
        length = math.hypot(*(float(value / unit) for value in plane.exact[:-1]))
    exact = Fraction(score) / (unit * Fraction(length))
    return float(exact) if exact < 2**1023 else math.inf
