"""The certificate of "separable", in full: a plane that separates however the entries move.

Where each entry moves by itself, row a survives exactly if a·w > Σ δⱼ |aⱼ wⱼ|. Under a lift, or in
a joint test, one number is behind several entries, and that condition is only sufficient.
"""

import math
from collections.abc import Iterator
from decimal import Context, Decimal
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from separability._budget import Budget
from separability._data.lifts import Lifted
from separability._data.moved import exact_points, moves_freely, own_points
from separability._data.rivals import RivalRows
from separability._data.system import System
from separability._numeric.algebra import integer_combination
from separability._numeric.arrays import Array, Block, Floats, Indices
from separability._numeric.blocked import pieces
from separability._proof.hyperplane import (
    Hyperplane,
    ScoreError,
    are_many,
    exact_chunks,
    inspect_plane,
    plane_from,
    precise_scores,
    vector_of,
)

FEWEST_DIGITS, MOST_DIGITS = 4, 17  # of a printed coefficient
MOST_TERMS = 6  # of an equation that is printed whole
_WORTH_SHORTENING = 8  # digits; the bound is crude where columns differ in size


class ProvedPlane(NamedTuple):
    """A plane that separates the exact numbers."""

    plane: Hyperplane
    margin: float
    room: float  # see `Inspection`
    survives: bool  # whether it also separates all the data that they may stand for


def prove_plane(system: System, plane: Hyperplane, budget: Budget) -> ProvedPlane | None:
    """Inspect a plane, and have it name the δ that it survives and the digits that it needs."""
    failing, margin, room, is_sturdy = inspect_plane(system, plane, budget)
    if len(failing):
        return None
    survives = is_sturdy or not len(frail_rows(system, plane, budget))
    deltas = own_points(system).accuracy(budget, roughly=is_sturdy).deltas
    digits = digits_for(room)
    if (digits or MOST_DIGITS) > _WORTH_SHORTENING + 3 and np.count_nonzero(
        plane.coef
    ) <= MOST_TERMS:
        fewer = range(_WORTH_SHORTENING, digits or MOST_DIGITS + 1, 3)
        digits = next((k for k in fewer if prints_true(system, plane, k, budget)), digits)
    claimed = deltas if survives and np.count_nonzero(deltas) else None
    plane = Hyperplane(plane.coef, plane.intercept, plane.exact, claimed, digits)
    return ProvedPlane(plane, margin, room, survives)


def digits_for(room: float) -> int | None:
    """Rounding to k digits changes each term of a score by at most the share 5 · 10⁻ᵏ."""
    digits = max(FEWEST_DIGITS, math.ceil(math.log10(5.01 / room))) if room > 1e-30 else math.inf
    return int(digits) if digits <= MOST_DIGITS else None


def printed(value: Fraction, digits: int) -> Decimal:
    return Context(prec=digits).divide(value.numerator, value.denominator)


def prints_true(system: System, plane: Hyperplane, digits: int, budget: Budget) -> bool:
    """Whether the plane still separates once it is rounded to so many digits."""
    w = [Fraction(printed(value, digits)) for value in plane.exact[: system.shape[1]]]
    try:
        return not len(inspect_plane(system, plane_from(w, system.intercept), budget).failing)
    except OverflowError:
        return False


def frail_rows(system: System, plane: Hyperplane, budget: Budget, enough: float = 1) -> Indices:
    """Rows that are not proved to survive, those that the plane fails outright among them.

    The search stops once there are `enough`.
    """
    error, is_free = ScoreError(system, plane, budget), moves_freely(system)

    def sift(block: Block, scores: Floats) -> tuple[Indices, Indices]:
        rows = np.flatnonzero(~(scores > error.at(error.longest_reach) + error.longest_sway))
        near = block[rows]
        spare, doubt = scores[rows] - error.sway(near), error.at(error.reach(near))
        is_lost = (spare < -doubt) & is_free
        return rows[is_lost], rows[~(is_lost | (spare > doubt))]

    frail, doubtful = [np.zeros(0, np.intp)], [np.zeros(0, np.intp)]
    for start, (lost, doubts) in system.map_scores(vector_of(plane, system), sift, budget):
        frail.append(start + lost)
        doubtful.append(start + doubts)
        if sum(map(len, frail)) >= enough:
            break
    doubts = np.sort(np.concatenate(doubtful))
    if sum(map(len, frail)) < enough and are_many(system, doubts):
        low, high = precise_scores(system, doubts, plane, budget, enough)
        parts = pieces(len(doubts), budget, entries=system.points.entries_per_row)
        with np.errstate(all="ignore"):
            sway = np.concatenate([error.sway(system.points.take(doubts[part])) for part in parts])
            # The sway is a sum of positive terms, and so is its own reach.
            is_lost = (high < sway - error.at(sway)) & is_free
            is_safe = low > sway + error.at(sway)
        frail.append(doubts[is_lost])
        doubts = doubts[~(is_lost | is_safe)]
    for rows in exact_chunks(system, doubts, budget):
        if sum(map(len, frail)) >= enough:
            break
        spare = (_spare_if_free if is_free else _spare_if_linked)(system, rows, plane, budget)
        frail.append(rows[spare <= 0])
    return np.sort(np.concatenate(frail))


def _spare_if_free(system: System, rows: Indices, plane: Hyperplane, budget: Budget) -> Array:
    columns, tops, bottoms = system.exact(rows, budget=budget)
    deltas = np.append(system.points.deltas, 0.0)[columns].tolist()
    w = [plane.exact[j] for j in columns]
    w += [-Fraction(delta) * abs(value) for delta, value in zip(deltas, w, strict=True)]
    return integer_combination(np.hstack([tops, abs(tops)]), np.tile(bottoms, 2), w)[0]


def _spare_if_linked(system: System, rows: Indices, plane: Hyperplane, budget: Budget) -> Array:
    return np.array([spare for spare, _ in worst_moves(system, rows, plane, budget)], object)


def worst_moves(
    system: System, rows: Indices, plane: Hyperplane, budget: Budget
) -> Iterator[tuple[Fraction, list[Fraction]]]:
    """For each row, a lower bound on its score as its point moves, and the score's slopes.

    Let entry j move by the share tⱼ δⱼ, with |tⱼ| ≤ 1. A term T of the score becomes
    T Π(1 + tⱼ δⱼ), over its factors. Its first order adds to the slopes, and all higher orders
    together are at most |T| (Π(1 + δⱼ) − 1 − Σ δⱼ).
    """
    deltas = [Fraction(delta) for delta in own_points(system).deltas.tolist()]
    for row, point in zip(rows, exact_points(system, rows), strict=True):
        budget.check()
        least, slopes = Fraction(0), [Fraction(0)] * len(point)
        for weight, factors in _terms(system, int(row), plane):
            term, shares = (
                weight * math.prod(point[j] for j in factors),
                [deltas[j] for j in factors],
            )
            least += term - abs(term) * (math.prod(1 + s for s in shares) - 1 - sum(shares))
            for j in factors:
                slopes[j] += term * deltas[j]
        yield least - sum(map(abs, slopes)), slopes


def _terms(
    system: System, row: int, plane: Hyperplane
) -> Iterator[tuple[Fraction, tuple[int, ...]]]:
    """A row's score as weights of products of its point's entries."""
    points = system.points
    if isinstance(points, RivalRows):
        width, ((place,), (rival,)) = points.base.shape[1], points.locate(np.array([row]))
        table = np.array([0] * width + list(plane.exact[:-1]), object).reshape(-1, width)
        w, points = table[points.codes[place]] - table[rival], points.base.points
    else:
        w = int(system.signs[row]) * np.array(plane.exact, object)
    for column, weight in enumerate(w):
        if weight and column == points.shape[1]:
            yield weight, ()
        elif weight:
            products = points.terms(column) if isinstance(points, Lifted) else [(column,)]
            yield from ((weight, factors) for factors in products)
