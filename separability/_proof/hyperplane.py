"""The certificate of "separable": a w with A w > 0, and its check."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from separability._budget import Budget
from separability._problem.arrays import TINY, UNIT_ROUNDOFF, Block, Floats, Indices, matvec
from separability._problem.system import System
from separability._proof.algebra import integer_combination

LAST_BITS = 4  # a plane is sturdy if it survives moving every entry by this many spacings

EXACT_ROWS_AT_ONCE = 256


@dataclass(frozen=True, eq=False)
class Hyperplane:
    """The plane coef·x + intercept = 0, with the positive class where that is above zero.

    `exact` is the certificate: the coefficients, then the intercept. `coef` and `intercept` are
    its nearest floats, which on very thin data may not separate.
    """

    coef: Floats
    intercept: float
    exact: tuple[Fraction, ...] = field(repr=False)


def plane_from(w: Floats | Sequence[Fraction], intercept: bool) -> Hyperplane:
    """The plane of a system's w: finite floats, or fractions in float64's range."""
    exact = tuple(map(Fraction, w.tolist() if isinstance(w, np.ndarray) else w))
    floats = np.array(w, dtype=np.float64)
    floats.flags.writeable = False
    if intercept:
        return Hyperplane(floats[:-1], float(floats[-1]), exact)
    return Hyperplane(floats, 0.0, (*exact, Fraction(0)))


def vector_of(plane: Hyperplane, system: System) -> Floats:
    return np.append(plane.coef, plane.intercept) if system.intercept else plane.coef


class Inspection(NamedTuple):
    failing: Indices  # rows proved to have A w <= 0; none means that the plane separates
    margin: float  # the least distance to the plane, if none fail
    sturdy: bool  # shown to separate even if the data's last bits were different


class ScoreError:
    """A bound on how far a floating-point score can be from the exact one.

    A dot product of n terms, summed in any order, rounds no term more than n times, so it is off by
    at most about n u Σ|aⱼwⱼ|, where u is the unit roundoff. That sum is the row's reach.
    """

    @np.errstate(over="ignore")
    def __init__(self, system: System, plane: Hyperplane) -> None:
        points, width = system.points, system.shape[1]
        self.sizes, self.offset = np.abs(plane.coef), abs(plane.intercept)
        total = float(self.sizes.sum())
        self.longest_reach = points.magnitude * total + self.offset
        # Rounding in the sum, in w and in the entries; then underflow in each of the three.
        self.relative = (width + 2) * UNIT_ROUNDOFF + points.relative_error
        self.absolute = TINY * (1 + points.magnitude) * width + points.absolute_error * (total + 1)

    def reach(self, points: Block) -> Floats:
        return matvec(abs(points), self.sizes) + self.offset

    def at(self, reach: Any, allowance: float = 0.0) -> Any:
        """The bound, plus what moving each entry by the share `allowance` could do."""
        # Doubling covers second-order terms, and makes the bound infinite before a sum overflows.
        return (2 * reach) * (self.relative + allowance / 2) + 4 * self.absolute


def inspect_plane(system: System, plane: Hyperplane, budget: Budget, enough: int = 1) -> Inspection:
    """Decide the sign of every row of A w, stopping once `enough` rows have failed.

    Rows that clear the error bound are proved in floating point; the rest get exact arithmetic.
    """
    error, last_bits = ScoreError(system, plane), LAST_BITS * system.points.resolution
    clears_any_row = error.at(error.longest_reach, last_bits)

    def sift(block: Block, scores: Floats) -> tuple[Indices, Indices, bool, float, int]:
        """Rows that surely fail, rows in doubt, whether all are sturdy, and the lowest."""
        rows = np.flatnonzero(~(scores > clears_any_row))
        lowest = int(scores.argmin())
        if not len(rows):
            return rows, rows, True, scores[lowest], lowest
        reach, close = error.reach(block[rows]), scores[rows]
        fails, passes = close < -error.at(reach), close > error.at(reach)
        sturdy = bool((close > error.at(reach, last_bits)).all())
        return rows[fails][:enough], rows[~(fails | passes)], sturdy, scores[lowest], lowest

    failing: list[int] = []
    doubtful, all_sturdy, least, least_row = [], True, math.inf, 0
    for start, part in system.map_scores(vector_of(plane, system), sift, budget):
        fails, doubts, sturdy, score, row = part
        failing.extend(start + fails)
        if len(failing) >= enough:
            return Inspection(np.sort(failing), math.nan, False)
        doubtful.append(start + doubts)
        all_sturdy &= sturdy
        if score < least:
            least, least_row = score, start + row

    rows = np.sort(np.concatenate(doubtful))
    length = math.hypot(*plane.coef.tolist())
    if not len(rows) and not failing and 2**30 * clears_any_row < least < math.inf:
        return Inspection(rows, _distance(Fraction(least), length), all_sturdy)

    rows, lowest_scores = rows if failing else np.union1d(rows, [least_row]), []
    for first in range(0, len(rows), EXACT_ROWS_AT_ONCE):
        budget.check()
        chunk = rows[first : first + EXACT_ROWS_AT_ONCE]
        scores, denominator = exact_scores(system, chunk, plane.exact)
        failing.extend(chunk[scores <= 0])
        lowest_scores.append(Fraction(scores.min(), denominator))
        if len(failing) >= enough:
            break
    if failing:
        return Inspection(np.unique(failing), math.nan, False)
    return Inspection(rows[:0], _distance(min(lowest_scores), length), all_sturdy)


def exact_scores(system: System, rows: Indices, w: Sequence[Fraction]) -> tuple[np.ndarray, int]:
    """A w on these rows, as integers over one positive denominator."""
    columns, numerators, denominators = system.exact(rows)
    return integer_combination(numerators, denominators, [w[j] for j in columns])


def _distance(score: Fraction, length: float) -> float:
    if not 0 < length < math.inf:
        return 0.0 if length else math.inf
    distance = score / Fraction(length)
    return float(distance) if distance < 2**1023 else math.inf
