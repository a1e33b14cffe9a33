"""Ask the questions that a verdict raises, each within its share of the time."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from separability._account import Stop
from separability._answer.prediction import label_array
from separability._answer.result import Result
from separability._answer.sentences import class_names
from separability._budget import Budget, OutOfMemory, OutOfTime
from separability._data.question import Labelled
from separability._data.sources import Source
from separability._data.system import System
from separability._errors import InputError
from separability._numeric.arrays import Array, Indices, densified
from separability._questions.check import check
from separability._questions.classes.ask import check_classes, require_few_classes
from separability._questions.classes.table import ClassTable, table_of
from separability._questions.explain.answer import Explanation, any_overlap
from separability._questions.explain.held_out import folds_for, held_out
from separability._questions.explain.parts import Picture
from separability._questions.explain.text import HELD_OUT
from separability._questions.fewest_errors.ask import fewest_errors
from separability._questions.fewest_features.ask import fewest_features
from separability._questions.margin.ask import max_margin
from separability._questions.permutations.ask import permutation_test
from separability._questions.projection import class_means, nearest_rows, projection, sampled
from separability._questions.run import not_begun
from separability._questions.suspects.ask import suspects
from separability._solve.auto import Auto
from separability._text import printable

_DRAWS, _KEPT_SUSPECTS = 99, 100
_MOST_PAIRED, _FOR_MEANS = 100, 20_000  # classes, and the rows that choose them
_DRAWN, _MARKED_SUSPECTS, _MOST_MARKED = 2_000, 20, 500
_FOR_PICTURE = 0.1  # the share of the time that is kept back, up to a second
_FOR_A_SEARCH = 10.0  # seconds for one that may never end, or a third of the limit if that is more


class Inquiry:
    """The data is read once. Every question is asked of that matrix, and then given its names."""

    def __init__(self, data: Labelled, positive: Any, budget: Budget, seed: int) -> None:
        self.points, self.labels, self.asked = data
        self.budget, self.seed, self.positive = budget, seed, positive
        self.work = Budget(budget.remaining - min(1.0, _FOR_PICTURE * budget.remaining))
        third = budget.remaining / 3 if budget.remaining < np.inf else 0
        self.for_a_search = max(_FOR_A_SEARCH, third)
        self.y = label_array(self.labels.classes)[self.labels.codes]
        self.unfinished: list[str] = []
        self.too_large: list[str] = []
        self.system: System | None = None  # None for many classes
        if positive is not None or len(self.labels.classes) == 2:
            self.system = System(self.points, self.labels.split(positive)[1], self.asked.intercept)
        else:
            require_few_classes(self.labels)

    def findings(self) -> Explanation:
        found = self._of_many_classes() if self.system is None else self._of_two(self.system)
        picture = self._attempt("the picture", lambda: self._picture(found), self.budget)
        if found.suspects is not None:
            top = found.suspects.head(_KEPT_SUSPECTS)
            found = replace(
                found, suspects=top.assign(row=self._callers_rows(top["row"].to_numpy()))
            )
        return replace(
            found._with_results(self._in_callers_terms),
            picture=picture,
            unfinished=tuple(self.unfinished),
            too_large=tuple(self.too_large),
        )

    def _of_two(self, system: System) -> Explanation:
        verdict = self._ask("the verdict", check, 1)
        verdict = self._undecided() if verdict is None else verdict
        if verdict.separable is None:
            return Explanation(verdict)
        if not verdict.separable:
            ranked = self._ask("the suspects", suspects, 0.4)
            errors = self._ask("the fewest errors", fewest_errors, 1, self.for_a_search)
            return Explanation(verdict, errors=errors, suspects=ranked)
        margin = self._ask("the widest margin", max_margin, 0.35, start=verdict)
        scored = None
        if folds_for(system) > 1:
            share = Budget(0.4 * self.work.remaining)
            scored = self._attempt(HELD_OUT, lambda: held_out(system, share, self.seed), self.work)
            is_short = scored is None or scored.folds < scored.planned
            if is_short and HELD_OUT not in self.unfinished + self.too_large:
                self.unfinished.append(HELD_OUT)
        features = self._ask("the fewest features", fewest_features, 0.5, self.for_a_search)
        shuffles = self._ask("the shuffles", permutation_test, 1, draws=_DRAWS)
        return Explanation(verdict, margin, shuffles, features, scored)

    def _of_many_classes(self) -> Explanation:
        pairs = self._ask("the pairs of classes", self._pairs, 0.8)
        # A pair that overlaps settles the verdict, and then the suspects matter more.
        share = 0.3 if any_overlap(pairs) else 0.8
        joint = self._ask("the joint test", check_classes, share, scheme="joint")
        verdict = self._undecided() if joint is None else joint["result"][0]
        found = Explanation(verdict, pairs=pairs)
        if found.separable:
            return found
        return replace(found, suspects=self._ask("the suspects", suspects, 1))

    def _pairs(self, points: Source, y: Array, **options: Any) -> ClassTable:
        """Of very many classes, even a table of undecided pairs would outlast the limit."""
        codes = self.labels.codes
        if len(self.labels.classes) <= _MOST_PAIRED:
            return check_classes(points, y, **options)
        rows = np.flatnonzero(np.isin(codes, _most_crowded(points, codes)))
        table = check_classes(points.subset(rows), y[rows], **options)
        return table_of([result._renumbered(rows.__getitem__) for result in table["result"]])

    def _undecided(self) -> Result:
        result = not_begun(Auto(), "before it began")
        stop = Stop.MEMORY_LIMIT if self.too_large else result.stop
        classes = tuple(self.labels.classes) if self.system is None else None
        return replace(result, stop=stop, question=replace(self.asked, classes=classes))

    def _ask(
        self,
        name: str,
        question: Callable[..., Any],
        share: float,
        most: float = np.inf,
        **own: Any,
    ) -> Any:
        """Time that one question leaves unused goes to those after it."""
        own |= {"intercept": self.asked.intercept, "decimal": self.asked.decimal, "seed": self.seed}
        if question is not suspects:
            own["robust"] = self.asked.robust
        if self.positive is not None:
            own["positive"] = self.positive
        own["time_limit"] = min(share * self.work.remaining, most)
        own["progress"] = lambda status: self.budget.report(f"{name}: {status}")
        answer = self._attempt(name, lambda: question(self.points, self.y, **own), self.work)
        if answer is not None and answer.stop is Stop.TIME_LIMIT:
            self.unfinished.append(name)
        return answer

    def _attempt(self, name: str, step: Callable[[], Any], budget: Budget) -> Any:
        """The step's answer. Without the time or the memory for it, it is named and left out."""
        try:
            budget.check()
            self.budget.report(name)
            return step()
        except OutOfTime:
            self.unfinished.append(name)
        except InputError as error:
            if not (isinstance(error, OutOfMemory) or isinstance(error.__cause__, MemoryError)):
                raise
            self.too_large.append(name)
        return None

    def _in_callers_terms(self, result: Any) -> Any:
        asked = replace(result.question, columns=self.asked.columns, coding=self.asked.coding)
        return replace(result, question=asked)._in_callers_rows()

    def _callers_rows(self, rows: Indices) -> Indices:
        return self.asked.coding.callers_rows(rows) if self.asked.coding else rows

    def _picture(self, found: Explanation) -> Picture:
        codes: Array = self.labels.codes
        classes = tuple(map(printable, self.labels.classes))
        best = found._with_best_plane
        plane = None if self.system is None else best.hyperplane
        if self.system is not None and found.verdict.question.labelled:
            codes = (self.system.signs > 0).view(np.int8)
            classes = class_names(found.verdict.question)[::-1]
        mark, marked = _marked(found)
        rows = np.union1d(sampled(codes, self.points.entries_per_row, _DRAWN), marked)
        if found.separable and plane and self.system and len(rows) < len(codes):
            rows = np.union1d(rows, nearest_rows(self.system, plane, self.budget))
        cloud = self.points.take(rows)
        self.budget.check()
        with np.errstate(all="ignore"):
            seen = projection(cloud, codes[rows], plane)
            across, up = np.nan_to_num(seen.of(cloud)).clip(-1e300, 1e300).T
        return Picture(
            self._callers_rows(rows),
            across,
            up,
            codes[rows].astype(np.intp),
            classes,
            (seen.across, seen.up),
            self._callers_rows(marked),
            mark,
            has_plane=plane is not None and bool(plane.coef.any()),
            margin=getattr(best, "margin", None) or 0.0,
        )


def _most_crowded(points: Source, codes: Array) -> Indices:
    """The classes whose means, in a sample of the rows, lie nearest to another's."""
    rows = sampled(codes, points.entries_per_row, _FOR_MEANS)
    cloud = points.take(rows)
    means = class_means(cloud / (float(abs(cloud).max()) or 1.0), codes[rows])
    products = densified(means @ means.T)
    squares = products.diagonal()[:, None] + products.diagonal() - 2 * products
    np.fill_diagonal(squares, np.inf)
    return np.argsort(squares.min(axis=1), kind="stable")[:_MOST_PAIRED]


def _marked(found: Explanation) -> tuple[str, Indices]:
    """The rows that a reader should look at, and what they are."""
    if found.margin is not None and len(found.margin.support) <= _MOST_MARKED:
        return "support row", found.margin.support
    if found.suspects is not None and len(found.suspects):
        top = found.suspects.head(_MARKED_SUSPECTS)
        return "suspect label", top["row"].to_numpy()[top["score"].to_numpy() > 0.5]
    if found.verdict.witness is not None:
        return "in the conflict", np.unique(found.verdict.witness.rows)[:_MOST_MARKED]
    return "", np.zeros(0, np.intp)
