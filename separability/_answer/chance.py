"""How often separation happens by chance."""

import math
from collections.abc import Iterator
from functools import lru_cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import lapack, svdvals
from scipy.sparse.csgraph import structural_rank

from separability._budget import Budget
from separability._data.duplicates import row_hashes
from separability._data.question import Question
from separability._data.rivals import RivalRows
from separability._data.system import System
from separability._numeric.arrays import (
    UNIT_ROUNDOFF,
    Block,
    Indices,
    densified,
    exponents,
    largest,
    row_norms,
    scale_columns,
    scale_rows,
    used_columns,
)
from separability._numeric.blocked import gram
from separability._text import counted

WORTH_A_CAUTION = 0.05  # the chance that random labels separate

_NEGLIGIBLE = 1e-12  # a probability that is not worth making smaller
# Work is rows × columns × the lesser of the two.
_SVD_WORK, _WORK_PER_SECOND = 1e8, 5e9
_LARGEST_ORDER, _LARGEST_SPARSE_ORDER, _MOST_ENTRIES = 3_000, 600, 2**25
_COLUMNS_FOR_TIES, _COLUMNS_TO_TELL_APART = 32, 128


@lru_cache(maxsize=256)  # loops ask about one shape thousands of times
def cover_probability(rows: int, columns: int) -> float:
    """The share of labellings of `rows` generic points that a plane through the origin separates.

    Cover (1965): 2^(1 − m) Σ_{k<d} C(m − 1, k). An intercept counts as one more column.
    """
    if rows <= columns:
        return 1.0
    if columns < 1:
        return 0.0
    k = np.arange(1, columns)
    logs = np.cumsum(np.append(0, np.log((rows - k) / k))) - (rows - 1) * np.log(2)
    return min(1.0, float(np.exp(logs).sum()))


def shuffled_probability(rows: int, columns: int, smaller: int | None) -> float:
    """About how often `smaller` of these generic points, picked at random, separate from the rest.

    `columns` counts the intercept. For None, this is Cover's share of all labellings.
    """
    if smaller is None or rows <= columns:
        return cover_probability(rows, columns)
    if not smaller:
        return 1.0
    return NormalDist(*_columns_needed(rows, smaller)).cdf(columns) if columns > 1 else 0.0


@lru_cache(maxsize=256)
def _columns_needed(rows: int, smaller: int) -> tuple[float, float]:
    """The mean and deviation of the number of Gaussian columns at which the classes separate.

    By the kinematic formula (Amelunxen, Lotz, McCoy and Tropp 2014), it is distributed like the
    number of positive terms in Σ (zᵢ + t yᵢ)₊², for standard normal z and the t that minimises the
    sum. Its mean is Gardner's capacity for biased labels, and its variance is the delta method's.
    """
    normal, larger = NormalDist(), rows - smaller
    t = 0.0  # the smaller class has y = 1
    for _ in range(50):  # Newton's method on the expected sum, which is convex
        above, below, height = normal.cdf(t), normal.cdf(-t), normal.pdf(t)
        mean = smaller * above + larger * below
        step = t + (smaller - larger) * height / mean
        if abs(step) < 1e-9:
            break
        t -= step
    variance, slope = 0.0, (smaller - larger) * height / mean
    for size, sign, share in (smaller, 1, above), (larger, -1, below):
        first, second = sign * t * share + height, (1 + t * t) * share + sign * t * height
        pull = sign * slope
        square = share - 2 * pull * first + pull**2 * second
        variance += size * (square - (share - pull * first) ** 2)
    return mean, math.sqrt(variance)


def smaller_class(system: System) -> int | None:
    """The size of the smaller class, if that makes separation likelier than Cover's formula says.

    It is the intercept that lets a plane cut a few rows off from the rest.
    """
    return _telling(system, int(np.count_nonzero(system.signs > 0)))


def _telling(system: System, positives: int) -> int | None:
    count, width = system.shape
    smaller = min(positives, count - positives)
    # Cover's labellings themselves have classes that differ by about the root of the count.
    if not (system.intercept and 2 * smaller < count - math.sqrt(count)):
        return None
    return smaller if shuffled_probability(count, width, smaller) >= _NEGLIGIBLE else None


class Luck(NamedTuple):
    """What the chance of separating by luck rests on. None leaves it to the question's shape."""

    rank: int | None = None
    distinct: int | None = None
    smaller_class: int | None = None
    generic: bool = True  # False if the rows are surely not in general position

    def chance(self, asked: Question) -> float:
        return cover_probability(*self._size(asked))

    def shuffled_chance(self, asked: Question) -> float:
        return shuffled_probability(*self._size(asked), self.smaller_class)

    def _size(self, asked: Question) -> tuple[int, int]:
        width = asked.shape[1] if asked.lift is None else len(asked.coefficient_names())
        rank = width + asked.intercept if self.rank is None else self.rank
        return (self.distinct or asked.shape[0]) + asked.fixed, rank  # a sign counts as a row


def luck_of(system: System, budget: Budget, separable: bool = True) -> Luck:
    """Repeated rows and general position are looked into only where there may be a caution."""
    system = _points_of(system)
    positives = int(np.count_nonzero(system.signs > 0))
    rows = distinct_if_telling(system, [positives], budget) if separable else None
    if rows is not None:
        system, positives = system.subset(rows), int(np.count_nonzero(system.signs[rows] > 0))
    elif _is_out_of_reach(*system.shape) and _telling(system, positives) is None:
        return Luck()
    return lucks_of(system, rows is not None, [positives], budget, separable)[0]


def lucks_of(
    system: System, has_repeats: bool, positives: list[int], budget: Budget, separable: bool = True
) -> list[Luck]:
    """For labellings of these distinct rows, by the sizes of their positive classes."""
    count, smaller = system.shape[0], [_telling(system, size) for size in positives]
    rank = _reduced_rank(system, set(smaller), budget)
    dimension = system.shape[1] if rank is None else rank
    may_matter = separable and dimension < count and not budget.expired
    matters = [
        may_matter and shuffled_probability(count, dimension, size) >= WORTH_A_CAUTION / 5
        for size in smaller
    ]
    is_special = any(matters) and _shares_a_plane(system, dimension)
    return [
        Luck(rank, count if has_repeats else None, size, not (is_special and it_matters))
        for size, it_matters in zip(smaller, matters, strict=True)
    ]


def luck_holds(claimed: Luck, system: System) -> bool:
    """A run that was short of time, or an older release, may have found less."""
    if claimed == Luck():
        return True
    system = _points_of(system)
    if claimed.distinct is not None:
        rows = _distinct_rows(system, Budget())
        if rows is None or len(rows) != claimed.distinct:
            return False
        system = system.subset(rows)
    if claimed.rank is not None and not (
        _can_look(system, Budget())
        and _rank(system, slice(None), Budget()) <= claimed.rank < min(system.shape)
    ):
        return False
    return claimed.smaller_class in (None, smaller_class(system)) and (
        claimed.generic or _shares_a_plane(system, claimed.rank or system.shape[1])
    )


def _points_of(system: System) -> System:
    return system.points.base if isinstance(system.points, RivalRows) else system


def _can_look(system: System, budget: Budget) -> bool:
    return not budget.expired and system.shape[0] * system.points.entries_per_row <= _MOST_ENTRIES


def distinct_if_telling(system: System, positives: list[int], budget: Budget) -> Indices | None:
    """`_distinct_rows`, unless the first rows show so many that every chance is negligible."""
    plenty = 3 * system.shape[1] + 60
    is_tall = system.shape[0] > plenty and not any(_telling(system, size) for size in positives)
    if is_tall and _can_look(system, budget):
        first = system.points.take(slice(plenty + plenty // 4))
        is_varied = isinstance(first, np.ndarray) and len(set(first[:, 0].tolist())) >= plenty
        if is_varied or len(set(row_hashes(first).tolist())) >= plenty:
            return None
    return _distinct_rows(system, budget)


def _distinct_rows(system: System, budget: Budget) -> Indices | None:
    """The first of each set of equal rows; None if none repeats, or there are too many to see."""
    if not _can_look(system, budget):
        return None
    points, some = system.points, _spaced(system.points.shape[1], _COLUMNS_TO_TELL_APART)
    is_wide = points.entries_per_row > 4 * _COLUMNS_TO_TELL_APART
    for columns in [some, slice(None)] if is_wide else [slice(None)]:
        hashes = np.concatenate([row_hashes(points.take(p)[:, columns]) for p in points.spans()])
        rows = np.sort(np.unique(hashes, return_index=True)[1])
        if len(rows) == len(hashes):
            return None
    return rows


def _shares_a_plane(system: System, rank: int) -> bool:
    """Whether a column shows more rows on one plane than general position allows: rank − 1."""
    points = system.points
    if points.shape[0] * points.entries_per_row > _MOST_ENTRIES:
        return False
    columns = _spaced(points.shape[1], _COLUMNS_FOR_TIES)
    values = np.vstack([densified(points.take(rows)[:, columns]) for rows in points.spans()])
    values.sort(axis=0)
    varies = values[0] != values[-1]
    tied = values[rank - 1 :] == values[: len(values) - rank + 1]
    tied &= system.intercept | (values[rank - 1 :] == 0)
    return bool(tied[:, varies].any())


def caution(luck: Luck, asked: Question) -> Iterator[str]:
    """The one sentence that says when a separable verdict may be luck."""
    chance, shuffled, smaller = luck.chance(asked), luck.shuffled_chance(asked), luck.smaller_class
    if not luck.generic:
        return
    if (
        smaller
        and shuffled >= WORTH_A_CAUTION
        and (chance < WORTH_A_CAUTION or chance < 0.5 <= shuffled)
    ):
        yield (
            f"Caution: one class is so small that {counted(smaller, 'row')} picked at random "
            f"{_verb(shuffled)} separate too, by chance (an estimated {shuffled:.0%})."
        )
    elif chance >= WORTH_A_CAUTION:
        rows = "rows" if luck.distinct is None else f"distinct rows ({luck.distinct:,})"
        yield (
            f"Caution: with so few {rows} for the columns, random labels {_verb(chance)} separate "
            f"too ({chance:.0%} by Cover's formula)."
        )


def _verb(chance: float) -> str:
    return "would probably" if chance >= 0.5 else "could well"


def _reduced_rank(system: System, smaller: set[int | None], budget: Budget) -> int | None:
    """The rank of A up to rounding, if it is found to be low enough to change the chance.

    The share is all but 0 or 1 unless the rank is near the columns needed. So most tall data needs
    no rank, and for most other data a part of A shows that the rank is high enough. Where the work
    would be too much, the pattern of nonzero entries gives an upper bound instead.
    """
    count, width = system.shape
    sizes = [size for size in smaller if size]
    if (not sizes and _is_out_of_reach(count, width)) or not _can_look(system, budget):
        return None
    # By Hoeffding's inequality, the share is within _NEGLIGIBLE of 1 from here on.
    enough = min(count, width, math.ceil(count / 2 + 4 * math.sqrt(count)))
    if _is_out_of_reach(count, width):
        mean, deviation = _columns_needed(count, max(sizes))
        enough = min(enough, math.ceil(mean + 8 * deviation))
    size, rank = enough + enough // 16 + 2, 0
    if size < max(count, width) / 1.5 and system.points.entries_per_row >= width - 1:
        part = system.subset(_spaced(count, size))
        rank = _rank(part, _spaced(width, size), budget)
    if rank < enough - enough // 256:  # one in hundreds, as a layer norm takes, changes little
        rank = _rank(system, slice(None), budget)
        return rank if rank < enough else None
    return None


def _is_out_of_reach(rows: int, columns: int) -> bool:
    return cover_probability(rows, columns) < _NEGLIGIBLE


def _spaced(count: int, most: int) -> Indices:
    """Positions spread evenly, up to the last, which among the columns is the intercept's."""
    return np.unique(np.linspace(count - 1, 0, most).astype(np.intp))


def _rank(system: System, columns: slice | Indices, budget: Budget) -> int:
    A = _balanced(system, columns)
    order = min(A.shape)
    is_sparse = sparse.issparse(A)
    work = (A.nnz if is_sparse else A.size) * order + order**3
    largest_order = _LARGEST_SPARSE_ORDER if is_sparse else _LARGEST_ORDER
    if 0 < order <= largest_order and work < _WORK_PER_SECOND * budget.remaining:
        return _numerical_rank(A, system.points.resolution)
    return int(structural_rank(A)) if is_sparse and order else order


def _balanced(system: System, columns: slice | Indices) -> Block:
    """Those of these columns that are not zero, centred if there is an intercept, and scaled."""
    A = system.take(slice(None))[:, columns]
    scale_rows(A, system.signs.astype(np.float64))
    if sparse.issparse(A):
        A = A[:, used_columns(A)]
        A = densified(A) if A.shape[0] * A.shape[1] * min(A.shape) <= _SVD_WORK / 100 else A
    _to_unit_columns(A)  # first, so that centring cannot overflow
    if system.intercept and isinstance(A, np.ndarray):
        A[:, :-1] -= A[np.argmin(row_norms(A)), :-1].copy()
        _to_unit_columns(A)
    if isinstance(A, np.ndarray) and len(used := used_columns(A)) < A.shape[1]:
        A = A[:, used]
    scale_rows(A, np.ldexp(1.0, -exponents(largest(A, axis=1)).clip(-1000)))
    return A


def _to_unit_columns(A: Block) -> None:
    scale_columns(A, np.ldexp(1.0, -exponents(largest(A, axis=0)).clip(-1000)))


def _numerical_rank(A: Block, resolution: float) -> int:
    products = gram(A.T if A.shape[0] < A.shape[1] else A, Budget())
    rank = int(lapack.dpstrf(products, lower=1)[2])
    if rank < len(products) and A.shape[0] * A.shape[1] * len(products) <= _SVD_WORK:
        # The Gram matrix has half the digits, too few for the powers in a lift.
        sizes = svdvals(densified(A), check_finite=False)
        noise = max(resolution, 2 * UNIT_ROUNDOFF * max(A.shape))
        rank = int(np.count_nonzero(sizes > noise * sizes[0]))
    return rank
