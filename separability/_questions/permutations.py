"""Is it more than chance? The same question, asked again with the labels shuffled."""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import betaincinv

from separability._account import Stop
from separability._answer.answer import Answer
from separability._answer.chance import WORTH_A_CAUTION
from separability._answer.sentences import (
    UNCHECKED,
    allow_more_time,
    boundary_text,
    class_names,
    size_text,
)
from separability._answer.storage import Record
from separability._budget import Budget, OutOfTime
from separability._data.columns import Column, as_categories
from separability._data.labels import label_column, require_aligned
from separability._data.question import Question, pose
from separability._data.system import System
from separability._errors import Argument, InputError, require_integer, require_jobs
from separability._numeric.arrays import TINY, Array, Block, Floats, Indices, matvec
from separability._questions.asking import Progress, asking
from separability._questions.margin.answer import MaxMargin
from separability._questions.margin.ask import widest
from separability._solve.driver import decide
from separability._solve.workers import run_jobs
from separability._text import counted

_TAIL = 0.025  # on either side of the interval
_ROUNDING = 1e-6  # a bound in floating point must clear the margin by this share


@dataclass(frozen=True, eq=False, repr=False)
class PermutationTest(Answer):
    """How often shuffled labels do as well as the real ones. Print it for an explanation.

    Attributes
    ----------
    observed : The `MaxMargin` of the real labels.
    p_separable, p_margin : (1 + shuffles at least as good) / (1 + `draws`), for separating at all
        and for the width of the margin. Both are 1 unless the real labels are proved to separate.
    share_separable, interval : The share of decided shuffles that separate, and a 95 % interval.
    draws, requested : The shuffles that were begun, and those that were asked for.
    separated, as_wide : The shuffles that separate, and those whose margin may be as wide.
    undecided : The shuffles that time cut short. They count as at least as good.
    shuffled : "rows", "rows within groups" or "whole groups".
    stop, seconds : Why the test ended, and the time that it took.
    """

    FORMAT = "separability-permutation-test"
    VERSION = 3

    observed: MaxMargin
    requested: int
    draws: int = 0
    separated: int = 0
    as_wide: int = 0
    undecided: int = 0
    shuffled: str = "rows"
    seconds: float = 0.0

    @property
    def separable(self) -> bool | None:
        """The verdict on the real labels."""
        return self.observed.separable

    @property
    def p_separable(self) -> float:
        return self._p_value(self.separated)

    @property
    def p_margin(self) -> float:
        return self._p_value(self.as_wide)

    def _p_value(self, as_good: int) -> float:
        return (1 + as_good + self.undecided) / (1 + self.draws) if self.separable else 1.0

    @property
    def share_separable(self) -> float:
        decided = self.draws - self.undecided
        return self.separated / decided if decided else math.nan

    @property
    def interval(self) -> tuple[float, float]:
        """Clopper and Pearson's interval, widened to hold however the undecided draws fall."""
        least, most, draws = self.separated, self.separated + self.undecided, self.draws
        low = betaincinv(least, draws - least + 1, _TAIL) if least else 0
        high = betaincinv(most + 1, draws - most, 1 - _TAIL) if most < draws else 1
        return float(low), float(high)

    @property
    def stop(self) -> Stop:
        is_whole = self.draws - self.undecided == self.requested
        if is_whole and self.observed.stop is not Stop.TIME_LIMIT:
            return Stop.STOPPING_RULE
        return Stop.TIME_LIMIT

    def _outcome(self) -> bool | None:
        return None if self.stop is Stop.TIME_LIMIT else True

    def summary(self) -> str:
        """The explanation."""
        return "\n".join(self._explanation())

    def _explanation(self) -> Iterator[str]:
        asked = self.observed.question
        if self.separable is None:
            yield "Undecided (time limit): nothing was proved of the real labels."
        else:
            split = "{} splits {} from {}".format(boundary_text(asked), *class_names(asked))
            if self.separable:
                margin = f"with margin {self.observed.margin:.3g}"
                yield f"Separable (proved): a {split} {margin} ({size_text(asked)})."
            else:
                yield f"Not separable (proved): no {split} ({size_text(asked)})."
        if self.draws:
            yield from self._shuffles()
        if self.stop is Stop.TIME_LIMIT:
            done = f"{self.draws - self.undecided:,} of {counted(self.requested, 'shuffle')}"
            yield f"  Time ran short, with {done} decided. {allow_more_time()}"

    def _shuffles(self) -> Iterator[str]:
        low, high = self.interval
        yield (
            f"  Of {counted(self.draws, 'shuffle')} of the labels among {self.shuffled}, "
            f"{self.separated:,} separated and {self.undecided:,} went undecided."
        )
        yield f"  So {low:.1%} to {high:.1%} of all shuffles separate (95% interval)."
        if self.separable:
            yield f"  Separating at all: p = {self.p_separable:.3g}."
            yield f"  A margin this wide: p = {self.p_margin:.3g} ({self.as_wide:,} matched it)."
            if self.share_separable >= WORTH_A_CAUTION:
                yield "  Caution: shuffled labels separate too often for the verdict to say much."
        elif self.separable is False:
            yield "  No shuffle can do worse than the real labels, so both p-values are 1."
        yield f"  These are estimates from random draws {UNCHECKED}."

    def verify(self, X: Any, y: Any) -> bool:
        """Prove the verdict and the margin of the real labels again. The draws are not repeated."""
        counts_fit = 0 <= self.as_wide <= self.separated <= self.draws - self.undecided
        return counts_fit and self.undecided >= 0 and self.observed.verify(X, y)

    def to_dict(self, lines: Any = None) -> Record:
        """The whole result as plain data. With `lines`, each row's line, it cites those too."""
        return super().to_dict() | {
            "observed": self.observed.to_dict(lines),
            "p_separable": self.p_separable,
            "p_margin": self.p_margin,
            "share_separable": None if math.isnan(self.share_separable) else self.share_separable,
            "interval": list(self.interval),
        }

    @classmethod
    def _from_record(cls, record: Record) -> Self:
        observed = MaxMargin._from_record(record["observed"])
        return replace(super()._from_record(record), observed=observed)


def permutation_test(
    X: Any,
    y: Any,
    draws: int = 199,
    *,
    groups: Any = None,
    intercept: bool = True,
    positive: Any = None,
    decimal: bool = False,
    one_hot: bool = False,
    missing: str = "error",
    time_limit: float | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: Progress = False,
) -> PermutationTest:
    """Test whether the classes separate better than they would with their labels shuffled.

    A shuffle keeps the size of each class, and its verdict is proved like any other.

    Parameters
    ----------
    X, y, intercept, positive, decimal, one_hot, missing, seed, progress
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
    require_integer("draws", draws, 1)
    require_jobs(n_jobs)
    require_aligned(X, groups=groups)
    with asking(time_limit, progress, seed) as call:
        budget = call.budget
        problem = call.read(
            pose,
            X,
            y,
            intercept=intercept,
            positive=positive,
            decimal=decimal,
            one_hot=one_hot,
            missing=missing,
        )
        shuffle = problem and call.read(_read_groups, groups, *problem)
        if problem is None or shuffle is None:
            return PermutationTest(MaxMargin(None), int(draws), seconds=call.seconds)
        system, question = problem
        observed = widest(system, Budget(budget.remaining / 2), seed=seed)
        if observed.separable is None:
            observed = widest(system, budget, seed=seed)
        observed = replace(observed, question=question, seconds=call.seconds)._in_callers_rows()
        drawing = _Drawing(system, shuffle, observed.lower if observed.separable else None, seed)
        tally: Counter[tuple[bool | None, bool]] = Counter()
        for outcome in run_jobs(drawing.outcome, range(draws), n_jobs, budget):
            tally[outcome] += 1
            budget.report(f"{tally.total():,} of {draws:,} shuffles done")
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

    def outcome(self, draw: int, budget: Budget) -> tuple[bool | None, bool]:
        """A shuffle's verdict, and whether its margin may be as wide as the real labels'."""
        rng = np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=(draw,)))
        system = replace(self.system, signs=self.shuffle.of(self.system.signs, rng))
        with suppress(OutOfTime):
            decision = decide(system, budget, seed=self.seed)
            if decision.hyperplane is None:
                return (False if decision.witness else None), False
            if self.margin is None or _margin_bound(system, budget) < self.margin:
                return True, False
            for tol in 1e-2, 1e-6:
                found = widest(system, budget, tol, self.seed)
                if not found.lower < self.margin <= found.upper:
                    break
            return True, found.upper >= self.margin
        return None, False


@np.errstate(all="ignore")
def _margin_bound(system: System, budget: Budget) -> float:
    """No margin exceeds half the distance between the class means, which is far cheaper to find."""
    is_positive = system.signs > 0
    sizes = np.where(is_positive, is_positive.sum(), (~is_positive).sum())
    weights = system.signs / (2 * sizes if system.intercept else len(sizes))

    def part(block: Block, shares: Floats) -> Floats:
        return matvec(block.T, shares)

    points = system.points
    gap = np.sum([total for _, total in points.map(part, weights, budget)], axis=0)
    entry_error = points.magnitude * (points.relative_error + len(weights) * 2.0**-52)
    underflow = (len(weights) + 2) * TINY
    error = (entry_error + points.absolute_error + underflow) * math.sqrt(len(gap))
    return math.hypot(*gap.tolist()) * (1 + _ROUNDING) + error
