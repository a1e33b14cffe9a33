"""`permutation_test`."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from separability._account import Stop
from separability._budget import Budget, OutOfTime
from separability._data.columns import Column, as_categories
from separability._data.labels import label_column, require_aligned
from separability._data.question import Question, pose
from separability._data.system import System
from separability._errors import Argument, InputError, require_integer, require_jobs
from separability._numeric.arrays import Array, Indices
from separability._proof.margin import ceiling_by_means
from separability._questions.asking import Done, Progress, asking, data_options
from separability._questions.margin.answer import MaxMargin
from separability._questions.margin.ask import widest
from separability._questions.permutations.answer import PermutationTest
from separability._solve.driver import decide
from separability._solve.many import decide_many
from separability._solve.workers import run_jobs

# A shuffle's verdict, and whether its margin may be as wide as the real labels'.
_Outcome: TypeAlias = tuple[bool | None, bool]
_BATCH = 10_000  # so that a time limit holds however many draws are asked for


def permutation_test(
    X: Any,
    y: Any,
    draws: int = 199,
    *,
    groups: Any = None,
    intercept: bool = True,
    positive: Any = None,
    decimal: bool = False,
    robust: bool | None = None,
    one_hot: bool = False,
    missing: str = "error",
    keep_ids: bool = False,
    time_limit: float | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: Progress = False,
) -> PermutationTest:
    """Test whether the classes separate better than they would with their labels shuffled.

    A shuffle keeps the size of each class, and its verdict is proved like any other.

    Parameters
    ----------
    X, y, intercept, positive, decimal, robust, one_hot, missing, keep_ids, seed, progress
        As for `check`.
    draws : int
        How many shuffles to try. No p-value can be below 1 / (1 + draws).
    groups : (n,) labels
        Rows that belong together, such as one patient's. Labels are shuffled within each group.
        If no group has both classes, whole groups trade labels instead, and each class keeps its
        number of groups.
    time_limit : seconds
        After this the p-values rest on the shuffles made so far.
    n_jobs : int
        Workers, as in joblib. The result does not depend on it.

    Examples
    --------
    >>> import separability as sep
    >>> test = sep.permutation_test(range(20), [0] * 10 + [1] * 10, draws=19)
    >>> test.separated, test.p_separable
    (0, 0.05)
    """
    options = data_options(locals())
    require_integer("draws", draws, 1)
    require_jobs(n_jobs)
    require_aligned(X, groups=groups)
    with asking(time_limit, progress, seed) as call:
        budget = call.budget
        problem = call.read(pose, X, y, **options)
        shuffle = problem and call.read(_read_groups, groups, *problem)
        if problem is None or shuffle is None:
            return PermutationTest(MaxMargin(None), int(draws), seconds=call.seconds)
        system, question = problem
        observed = widest(system, Budget(budget.remaining / 2), seed=seed)
        if observed.stop is Stop.TIME_LIMIT and observed.separable is None:
            observed = widest(system, budget, seed=seed)
        observed = replace(observed, question=question, seconds=call.seconds)._in_callers_rows()
        drawing = _Drawing(system, shuffle, observed.lower if observed.separable else None, seed)
        tally: Counter[_Outcome] = Counter()
        for first in range(0, draws, _BATCH):
            batch = replace(drawing, first=first)
            for outcome in batch.outcomes(min(_BATCH, draws - first), n_jobs, budget):
                tally[outcome] += 1
                budget.report(Done.of(tally.total(), draws, "shuffles"))
            if tally.total() < first + _BATCH:
                break
        return PermutationTest(
            observed,
            requested=int(draws),
            draws=tally.total(),
            separated=tally[True, False] + tally[True, True],
            as_wide=tally[True, True],
            undecided=tally[None, False],
            shuffled=shuffle.kind,
            seconds=call.seconds,
        )


class _Shuffle(NamedTuple):
    kind: str
    groups: Indices

    def of(self, signs: Array, rng: np.random.Generator) -> Array:
        if self.kind == "whole groups":
            by_group = np.zeros(self.groups.max() + 1, signs.dtype)
            by_group[self.groups] = signs
            return rng.permutation(by_group)[self.groups]
        order, shuffled = rng.permutation(len(signs)), np.empty_like(signs)
        sources = order[np.argsort(self.groups[order], kind="stable")]
        shuffled[np.argsort(self.groups, kind="stable")] = signs[sources]
        return shuffled


def _read_groups(groups: Any, system: System, question: Question, budget: Budget) -> _Shuffle:
    signs, dropped = system.signs, question.coding.dropped if question.coding else ()
    if groups is None:
        return _Shuffle("rows", np.zeros(len(signs), np.intp))
    count = len(signs) + len(dropped)
    kept = np.delete(np.arange(count), np.array(dropped, np.intp))
    try:
        column = label_column(groups, count, budget).take(kept)
        if not column.missing.any():
            column = as_categories(Column(column.name, column.cells(), column.missing), budget)
    except (InputError, TypeError) as error:
        raise InputError(
            Argument("groups"), f" must name one group for each of the {count:,} rows"
        ) from error
    if column.missing.any():
        raise InputError(
            Argument("groups"), f" has no value for row {kept[column.missing.argmax()]}"
        )
    codes = np.unique(column.values, return_inverse=True)[1]
    is_mixed = np.abs(np.bincount(codes, signs)) < np.bincount(codes)
    return _Shuffle("rows within groups" if is_mixed.any() else "whole groups", codes)


@dataclass(frozen=True)
class _Drawing:
    system: System
    shuffle: _Shuffle
    margin: float | None  # to be matched
    seed: int
    first: int = 0  # draws are counted from here

    def outcomes(self, draws: int, n_jobs: int | None, budget: Budget) -> Iterator[_Outcome]:
        """In the order drawn, until time is up. Leaving out only the hard ones would bias p."""
        system, known = self.system, np.full(draws, None)
        share = Budget(budget.remaining / 2)
        batch = system.points, system.intercept, self._signs, draws, share
        for verdicts in decide_many(*batch, seed=self.seed, n_jobs=n_jobs):
            known[verdicts.labellings] = verdicts.separable
        is_done = [v is False or (v is True and self.margin is None) for v in known]
        rest = [(draw, known[draw]) for draw in range(draws) if not is_done[draw]]
        later = run_jobs(self._outcome, rest, n_jobs if rest else 1, budget)
        for draw in range(draws):
            if (outcome := (known[draw], False) if is_done[draw] else next(later, None)) is None:
                return
            yield outcome

    def _signs(self, draws: Indices) -> Array:
        keys = (self.first + draws).tolist()
        seeds = (np.random.SeedSequence(self.seed, spawn_key=(key,)) for key in keys)
        signs = self.system.signs
        return np.column_stack([self.shuffle.of(signs, np.random.default_rng(s)) for s in seeds])

    def _outcome(self, job: tuple[int, bool | None], budget: Budget) -> _Outcome:
        draw, separable = job
        system = replace(self.system, signs=self._signs(np.array([draw]))[:, 0])
        with suppress(OutOfTime):
            if not separable and not (found := decide(system, budget, seed=self.seed)).hyperplane:
                return (False if found.witness else None), False
            if self.margin is None or ceiling_by_means(system, budget) < self.margin:
                return True, False
            for tol in 1e-2, 1e-6:
                bounds = widest(system, budget, tol, self.seed)
                if not bounds.lower < self.margin <= bounds.upper:
                    break
            return True, bounds.upper >= self.margin
        return None, False
