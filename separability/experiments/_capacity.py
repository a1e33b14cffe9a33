"""`capacity`: how many rows can take random labels and still separate."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from separability._account import Stop
from separability._budget import Budget, OutOfTime
from separability._data.question import Question, with_signs
from separability._data.snapshot import snapshot
from separability._data.sources import Source
from separability._data.system import System
from separability._data.table import Table
from separability._errors import InputError, require_integer
from separability._numeric.arrays import Array, Indices
from separability._proof.witness import PendingWitness, Witness
from separability._questions.asking import Done, Progress, asking
from separability._questions.capacity.answer import Capacity, Draw, Trial, first_rows, read_groups
from separability._questions.count.answer import pose_rows
from separability._questions.many.ask import check_many
from separability._solve.shared import Kept

_DRAWS, _IN_A_DRAW, _SIZES = 20, 20, 13  # the fewest draws, and the most labellings in one
_PILOT = 9  # labellings, at each size that is tried in looking for the fall
_MOST_ORDER, _MOST_TRIALS = 2_000, 100_000


def capacity(
    X: Any,
    groups: Any = None,
    *,
    signs: Any = None,
    intercept: bool = True,
    trials: int = 400,
    robust: bool = False,
    time_limit: float | None = None,
    seed: int = 0,
    progress: Progress = False,
) -> Capacity:
    """Estimate how many rows for each column can take random labels, and separate half the time.

    Each draw puts the rows in a random order, and tests labellings on more and more of them.

    Parameters
    ----------
    X : the points, with at most 2,000 rows or columns
    groups : (n,) names, optional
        Rows of one group share their label, and groups are counted in place of rows.
    signs, intercept, seed, progress
        As for `check`.
    trials : int, from 20 to 100,000
        Labellings in all, rounded up to fill 20 draws or more.
    robust : bool
        As in all the laboratory, the stored numbers are exact unless this is True.
    time_limit : seconds
        After this the estimate rests on the draws that have ended.

    Examples
    --------
    >>> import numpy as np
    >>> from separability import experiments
    >>> X = np.random.default_rng(0).normal(size=(100, 10))
    >>> low, high = experiments.capacity(X).interval
    >>> low < 2 < high
    True
    """
    require_integer("trials", trials, least=_DRAWS)
    with asking(time_limit, progress, seed) as call:
        if (problem := call.read(pose_rows, X, intercept, False, robust)) is None:
            return Capacity(seconds=call.seconds)
        system, asked = problem[0], with_signs(problem[1], signs)
        if min(asked.shape) > _MOST_ORDER or trials > _MOST_TRIALS:
            raise InputError(
                f"capacity takes up to {_MOST_TRIALS:,} trials, on an X with at most "
                f"{_MOST_ORDER:,} rows or columns"
            )
        codes = read_groups(X, groups, asked.shape[0])
        run = _Run(system.points, asked, codes, np.random.default_rng(seed), call.budget)
        sizes, draws = tuple[int, ...](), list[Draw]()
        with suppress(OutOfTime):
            sizes, wanted = run.sizes(), max(_DRAWS, math.ceil(trials / _IN_A_DRAW))
            while len(draws) < wanted:
                draws.append(run.draw(sizes, math.ceil(trials / wanted)))
                call.budget.report(Done.of(len(draws), wanted, "draws"))
            run.stop = Stop.PROVED
        units = groups is not None, int(codes.max()) + 1
        return Capacity(sizes, tuple(draws), *units, run.stop, call.seconds, asked)


@dataclass
class _Run:
    points: Source
    asked: Question
    codes: Indices
    rng: np.random.Generator
    budget: Budget
    stop: Stop = Stop.TIME_LIMIT

    @cached_property
    def kept(self) -> System:
        """A copy of X, for witnesses that are worked out after the caller may have changed it."""
        copied = snapshot(self.points, np.arange(len(self.codes)), self.budget)
        signs = np.ones(len(self.codes), np.int8)
        return System(copied, signs, self.asked.intercept, self.asked.weight_signs)

    def sizes(self) -> tuple[int, ...]:
        """Sizes across the fall of the share, which a bisection on few labellings finds."""
        count = int(self.codes.max()) + 1
        low, high = 0, min(count, 2 * (self.asked.shape[1] + 1) + 1)  # Cover's count bounds it
        while high - low > max(1, math.sqrt(high) / 2):
            middle = (low + high) // 2
            reached = [trial.reached for trial in self.draw((middle,), _PILOT).trials]
            low, high = (middle, high) if np.mean(reached) > 0.5 else (low, middle)
        reach = 3.5 * math.sqrt(high + self.asked.fixed) + 1  # the fall is a few roots wide
        spread = np.linspace(max(1, high - reach), min(count, high + reach), _SIZES)
        return tuple(np.unique(np.rint(spread).astype(int)).tolist())

    def draw(self, sizes: tuple[int, ...], count: int) -> Draw:
        """Rows only ever join, so a labelling that fails at one size is not tried at the next."""
        order = self.rng.choice(self.codes.max() + 1, sizes[-1], replace=False)
        labels = self.rng.integers(2, size=(sizes[-1], count), dtype=np.int8)
        reached, going = np.zeros(count, int), np.arange(count)
        columns = []  # of results, and the labellings that they are for
        for size in sizes:
            table = self._tested(order, size, labels[:, going])
            columns.append((table["result"].array, going))
            reached[going := going[table["separable"].to_numpy()]] += 1
            if not len(going):
                break

        def trial(j: int, k: int) -> Trial:
            results = (
                column[np.searchsorted(js, j)] for column, js in columns[max(0, k - 1) : k + 1]
            )
            first, *rest = results
            text = "".join("-+"[label] for label in labels[:, j].tolist())
            found = Trial(text, k, first.hyperplane, (rest[0] if rest else first).witness)
            if found.witness is None or not found.witness.is_pending:
                return found
            # The table's own would keep a copy of the rows for every draw and size.
            find = partial(_witness, self.kept, self.codes, order, sizes[k], found.signs)
            return replace(found, witness=PendingWitness(find))

        return Draw(order, tuple(map(trial, range(count), reached.tolist())))

    def _tested(self, order: Indices, size: int, labels: Array) -> Any:
        self.budget.check()
        rows, places = first_rows(self.codes, order, size)
        points, asked = self.points.subset(rows), self.asked
        table = check_many(
            Table("X", points.shape, None, points),
            labels[places],
            intercept=asked.intercept,
            signs=asked.signs,
            robust=asked.robust,
            time_limit=self.budget.remaining,
        )
        if table.stop is not Stop.PROVED:
            self.stop = table.stop
            raise OutOfTime
        return table


def _witness(whole: System, codes: Indices, order: Indices, size: int, signs: Array) -> Witness:
    rows, places = first_rows(codes, order, size)
    kept = Kept(whole.points.subset(rows), places, whole.intercept, whole.weight_signs)
    return kept.witness(signs, seed=0)
