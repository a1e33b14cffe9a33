"""`check_classes`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from separability._answer.result import Result
from separability._answer.result_column import ResultColumn
from separability._answer.result_table import verdict_column
from separability._budget import Budget
from separability._data.labels import Labels
from separability._data.lifts import Lift
from separability._data.question import Question, outline, read_labelled
from separability._data.rivals import RivalRows
from separability._data.sources import Source
from separability._data.system import System
from separability._errors import Argument, InputError, require_choice, require_jobs
from separability._numeric.arrays import Array, Indices
from separability._questions.asking import Done, Progress, asking, data_options, naming_settings
from separability._questions.classes.joint import JointAuto
from separability._questions.classes.table import ClassTable, table_of
from separability._questions.many.results import Tests
from separability._questions.run import not_begun, run
from separability._questions.start import Start, read_start
from separability._solve.auto import Auto
from separability._solve.protocol import Method
from separability._solve.workers import run_jobs
from separability.methods._table import MethodLike, resolve

SCHEMES = ("pairwise", "one-vs-rest", "joint")
MOST_CLASSES = 1_000
_SECONDS_PER_ROW = 1e-6  # kept back for making the table


@naming_settings
def check_classes(
    X: Any,
    y: Any,
    scheme: str = "pairwise",
    *,
    method: MethodLike = "auto",
    intercept: bool = True,
    lift: Lift | None = None,
    decimal: bool = False,
    robust: bool | None = None,
    one_hot: bool = False,
    missing: str = "error",
    keep_ids: bool = False,
    start: Any = None,
    time_limit: float | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: Progress = False,
) -> ClassTable:
    """Test two or more classes, with a row for each test. Other arguments are `check`'s.

    Parameters
    ----------
    scheme : "pairwise", "one-vs-rest" or "joint"
        A plane for each pair; a plane for each class against the rest; or one linear score for
        each class, with every row's own class highest. One-vs-rest implies joint, and joint
        implies pairwise.
    start : fitted linear model, (coef, intercept), result or table
        Scores to try first, with a row of `coef` for each class, such as a multinomial model's.
        An earlier table gives each test its own plane.
    time_limit : seconds
        For the whole table. Tests that it cuts short are undecided.
    n_jobs : int
        Workers, as in joblib. The results do not depend on it.

    Returns
    -------
    ClassTable, a pandas data frame
        `positive`, `negative` (None for the rest), `rows`, `separable`, `margin`, `fragile`,
        `witness_size`, `shuffled_chance` (about how often shuffled labels would separate too),
        `seconds`, and the whole `result`. Witness rows are positions in X, and each result verifies
        against all of X and y.

    Examples
    --------
    >>> import separability as sep
    >>> table = sep.check_classes([0, 1, 3, 4, 6, 7], list("aabbcc"), "one-vs-rest")
    >>> table[["positive", "separable"]]
      positive  separable
    0        a       True
    1        b      False
    2        c       True
    """
    options = data_options(locals())
    require_choice("scheme", scheme, SCHEMES)
    require_jobs(n_jobs)
    method, starts = resolve(method), _read_starts(start)
    with asking(time_limit, progress, seed) as call:
        data = call.read(read_labelled, X, y, **options)
        labels, asked = outline(X, y, **options) if data is None else data[1:]
        if labels is None:
            return table_of([replace(not_begun(method, "while reading the data"), question=asked)])
        require_few_classes(labels)
        tests = _Tests(scheme, asked, labels)
        results: list[Result] = []
        if data is not None:
            tester = _Tester(data.points, tests, starts, method, seed)
            solving = Budget(max(0.0, call.budget.remaining - _SECONDS_PER_ROW * len(tests)))
            answers = tester.against_the_rest if scheme == "one-vs-rest" else tester.one_by_one
            for result in answers(n_jobs, solving):
                results.append(result)
                call.budget.report(Done.of(len(results), len(tests), "tests"))
        if scheme == "one-vs-rest":
            return table_of(tests.in_order(results, method))
        return tests.completed(results, method)


def require_few_classes(labels: Labels) -> None:
    if (count := len(labels.classes)) > MOST_CLASSES:
        raise InputError(Argument("y"), f" has {count:,} classes; the limit is {MOST_CLASSES:,}")


def _read_starts(start: Any) -> dict[frozenset[str] | None, Start | None]:
    """The start for the test of each two sides, and under None the one for any other test."""
    if not isinstance(start, ClassTable):
        return {None: read_start(start)}
    return {_sides(result.question): read_start(result) for result in start["result"]}


def _sides(asked: Question) -> frozenset[str] | None:
    return None if asked.classes else frozenset({str(asked.positive), str(asked.negative)})


class _Tests:
    """The table's rows, by number. There can be half a million, so each is made when needed."""

    def __init__(self, scheme: str, asked: Question, labels: Labels) -> None:
        self.scheme, self.asked, self.labels = scheme, asked, labels
        count = len(labels.classes)
        self.negative = self.positive = np.arange(1 if scheme == "joint" else count)
        if scheme == "pairwise":
            self.negative, self.positive = np.triu_indices(count, 1)
        self.sizes = np.bincount(labels.codes)

    def __len__(self) -> int:
        return len(self.positive)

    def question(self, test: int) -> Question:
        classes, first, second = self.labels.classes, self.negative[test], self.positive[test]
        if self.scheme == "joint":
            return replace(self.asked, classes=tuple(classes))
        asked = replace(self.asked, positive=classes[second])
        if self.scheme == "one-vs-rest":
            return asked
        shape = int(self.sizes[first] + self.sizes[second]), asked.shape[1]
        return replace(asked, shape=shape, pair_only=True, negative=classes[first])

    def late(self, method: Method, test: int) -> Result:
        return replace(not_begun(method, "before it began"), question=self.question(test))

    def in_order(self, results: list[Result], method: Method) -> list[Result]:
        """A result for each class against the rest, given those that there was time for."""
        found = {id(result.question.positive): result for result in results}
        own = (found.get(id(label)) for label in self.labels.classes)
        return [self.late(method, k) if result is None else result for k, result in enumerate(own)]

    def completed(self, results: list[Result], method: Method) -> ClassTable:
        """The table whose first rows are these. The other pairs get no result until it is read."""
        if len(results) == len(self) or self.scheme == "joint":
            return table_of(results or [self.late(method, 0)])
        done, classes = len(results), np.fromiter(self.labels.classes, object)
        table = pd.DataFrame(table_of(results)).astype({"separable": object, "fragile": object})
        table = table.reindex(pd.RangeIndex(len(self)))
        table["positive"], table["negative"] = (
            pd.Series(classes[codes], dtype=object) for codes in (self.positive, self.negative)
        )
        table["rows"] = self.sizes[self.positive] + self.sizes[self.negative]
        table.loc[done:, ["separable", "fragile", "seconds"]] = None, False, 0.0
        table["fragile"] = verdict_column(table["fragile"])
        maker = cache(lambda test: results[test] if test < done else self.late(method, test))
        return ClassTable(table.assign(result=ResultColumn.made_by(maker, len(self))))


@dataclass(frozen=True)
class _Tester:
    """The data and the settings that all the tests share."""

    points: Source
    tests: _Tests
    starts: dict[frozenset[str] | None, Start | None]
    method: Method
    seed: int

    def _start(self, test: int) -> Array | None:
        question = self.tests.question(test)
        start = self.starts.get(_sides(question), self.starts.get(None))
        return start and start.w_for(question, self.tests.labels.classes)

    def _signs(self, classes: Indices) -> Array:
        return np.where(self.tests.labels.codes[:, None] == classes, np.int8(1), np.int8(-1))

    def against_the_rest(self, n_jobs: int | None, budget: Budget) -> Iterator[Result]:
        """These are labellings of the same points. The table gives each witness's size."""
        tests, codes = self.tests, self.tests.labels.codes
        batch = Tests(self.points, tests.asked, self.method, self.seed, self._signs, tests.question)
        batch.weigh_luck(
            lambda rows: np.bincount(codes if rows is None else codes[rows], None, len(tests)),
            budget,
        )
        for verdicts in batch.decide(budget, n_jobs, self._start, with_witnesses=True):
            yield from (batch.result(verdicts, k) for k in range(len(verdicts.labellings)))

    def one_by_one(self, n_jobs: int | None, budget: Budget) -> Iterator[Result]:
        return run_jobs(self._answer, range(len(self.tests)), n_jobs, budget)

    def _answer(self, test: int, budget: Budget) -> Result:
        tests, question, method = self.tests, self.tests.question(test), self.method
        labels, intercept, start = tests.labels, question.intercept, self._start(test)
        if question.classes:
            rival_rows = RivalRows(self.points, labels.codes, len(labels.classes), intercept)
            method = JointAuto(rival_rows, self.seed) if isinstance(method, Auto) else method
            result = run(System.bare(rival_rows), question, method, budget, self.seed, start)
            return result._in_callers_rows()
        rows = labels.rows_in_pair(tests.negative[test], tests.positive[test])
        system = System(self.points, labels.signs(tests.positive[test]), intercept).subset(rows)
        result = run(system, question, method, budget, self.seed, start)
        return result._renumbered(rows.__getitem__)._in_callers_rows()
