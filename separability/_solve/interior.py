"""The stage of `auto` for thin margins and thin columns, where Newton's active set crawls."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import TypeVar

import numpy as np

from separability._account import Stop
from separability._budget import OutOfMemory
from separability._data.moved import is_coarse
from separability._data.numbers import DOUBLE, SINGLE
from separability._numeric.algebra import CHEAP_IN_RATIONALS
from separability._numeric.arrays import Floats, Indices, densified, largest, matvec, scale_columns
from separability._numeric.normal_equations import LARGEST_FACTOR, weighted
from separability._solve.path import Path
from separability._solve.protocol import Proposal
from separability._solve.search import Outcome, Search
from separability._solve.splitting import Balance, Plane

T = TypeVar("T")

# The rows to begin with: so many for each column, or as many as a step takes in milliseconds.
_ROWS_PER_COLUMN, _SMALL_GRAM, _MOST_NARROW_ROWS = 4, 1e8, 4000
_ALL_AT_ONCE = 2.5  # times those; one path on that many is sooner than several on fewer
_TYPICAL, _SAMPLE = 0.75, 64  # the quantile of a column that counts as its size, and among how many
_COARSE_STEPS = 60  # to find a plane that survives half precision, where a witness proves nothing
_LIGHTEST = 1e-6  # the first weight of a row that the last plane cleared by far


class InteriorPoint:
    """It asks what a witness may assume; then what a plane must survive, which is more in half
    precision; and last about the exact numbers."""

    def __init__(self) -> None:
        self.question: int | None = None
        self.last: Path | None = None  # the path that gave the last plane

    def __call__(self, search: Search) -> Outcome:
        if not is_affordable(search):
            return False
        if self.question is None:
            self.question = 0
            search.keep_nearest(None if takes_all_rows(search) else _first_size(search))
            return True
        fine, deltas = _deltas(search)
        is_half = fine is not deltas
        questions = [fine] * is_half + [deltas] + [0 * deltas] * bool(deltas.any())
        self.question = max(self.question, is_half and search.was_refused)
        with suppress(OutOfMemory):
            for asked in questions[self.question :]:
                path = Path(search.system, search.rows, self._weights(search), asked, search.budget)
                is_coarse_test, steps = is_half and asked is deltas, path.follow(search.was_refused)
                for found in _quietly(islice(steps, _COARSE_STEPS if is_coarse_test else None)):
                    search.steps += 1
                    if isinstance(found, Plane):
                        self.last = path
                        if (yield from search.offer(found.w)):
                            return True
                        if asked is not deltas:  # the plane is all that this question can give
                            break
                    elif found and is_coarse_test:
                        break
                    elif found:
                        yield from _witnesses(search, found, asked)
                if is_coarse_test:
                    yield Proposal(search.steps, "no plane was found to survive", Stop.TOO_COARSE)
                self.question += 1
        return False

    @np.errstate(all="ignore")
    def _weights(self, search: Search) -> Floats:
        """Where a path begins. Each tenfold change in a weight costs steps, so guess them well."""
        work, (count, width) = search.work, search.work.A.shape
        even = _evened(search)
        if search.plane is None:
            return even
        scores = matvec(work.A, work.coordinates(search.plane)) * work.scaling.norms * even
        if np.count_nonzero(~(scores > 0)) > width:  # so poor a plane would mislead
            return even
        # Rows that it clears easily are light.
        clearances = np.nan_to_num(scores / np.sort(np.abs(scores))[min(count // 2, width)])
        weights = even / clearances.clip(1, 1 / _LIGHTEST)
        if self.last is not None:  # its rows go on where they were
            known = self.last.weights
            places = np.searchsorted(search.rows, self.last.basis.rows)
            ratios = np.sort(known / even[places])
            weights *= ratios[-1 - min(len(known) // 2, width)]
            weights[places] = known
        return weights


def is_affordable(search: Search) -> bool:
    count, width = search.work.A.shape
    return 0 < min(2 * count, width) <= LARGEST_FACTOR


def takes_all_rows(search: Search) -> bool:
    count = search.system.shape[0]
    is_band_in_hand = len(search.rows) == count and search.work.is_banded  # its steps are cheap
    return is_band_in_hand or count <= _ALL_AT_ONCE * _first_size(search)


def witnesses_among(search: Search, rows: Indices, weights: Floats) -> Iterator[Proposal]:
    """Among rows that these weights nearly cancel."""
    deltas = _deltas(search)[0]
    if np.count_nonzero(deltas == 0) > max(CHEAP_IN_RATIONALS, 0.9 * len(deltas)):
        deltas = 0 * deltas  # up to rounding, all those columns would have to cancel in fractions
    with suppress(OutOfMemory):
        path = Path(search.system, rows, weights, deltas, search.budget)
        for balance in _quietly(path.balances()):
            yield from _witnesses(search, balance, deltas) if balance else ()


def _witnesses(search: Search, balance: Balance, deltas: Floats) -> Iterator[Proposal]:
    """On few rows, and of the exact kind if it may be. Then on all, which leaves the most room."""
    with np.errstate(all="ignore"):
        rows, weights = balance.on_few_rows()
    yield search.witness(rows, weights if len(balance.moves) else None)
    with np.errstate(all="ignore"):
        whole = balance.precisely() if deltas.any() else None
    if whole is not None:
        yield search.witness(balance.rows, whole)


def _first_size(search: Search) -> int:
    width = max(1, search.work.A.shape[1])
    return max(_ROWS_PER_COLUMN * width, min(int(_SMALL_GRAM / width**2), _MOST_NARROW_ROWS))


def _deltas(search: Search) -> tuple[Floats, Floats]:
    """For each column of A, the δ that a witness may use, and that which a plane must survive."""
    system = search.system
    deltas = np.append(system.points.accuracy(search.budget).deltas, [0.0] * system.intercept)
    return np.where(deltas > SINGLE, DOUBLE, deltas) if is_coarse(system) else deltas, deltas


def _evened(search: Search) -> Floats:
    """Weights under which no row is far above the typical size of any column."""
    work = search.work
    A = weighted(work.A, work.scaling.norms)
    sample = np.sort(np.abs(densified(A[:: 1 + A.shape[0] // _SAMPLE])), axis=0)
    above = (1 - _TYPICAL) * np.count_nonzero(sample, axis=0)
    typical = sample[-1 - above.astype(np.intp), np.arange(A.shape[1])]
    scale_columns(A, 1 / np.where(typical > 0, typical.clip(1e-60), 1))
    sizes = largest(A, axis=1)
    return 1 / np.where(sizes > 0, sizes.clip(1e-60), 1)


def _quietly(steps: Iterator[T]) -> Iterator[T]:
    """Without numpy's warnings of overflow, which must not stay off while the caller runs."""
    while True:
        with np.errstate(all="ignore"):
            found = list(islice(steps, 1))
        if not found:
            return
        yield found[0]
