"""`check_classes`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, NamedTuple, TypeVar

import numpy as np

from separability._answer.result import Result
from separability._budget import Budget
from separability._data.labels import Labels
from separability._data.lifts import Lift
from separability._data.question import Question, outline, read_labelled
from separability._data.rivals import RivalRows
from separability._data.sources import Source
from separability._data.system import System
from separability._errors import Argument, InputError, require_choice, require_jobs
from separability._numeric.arrays import Array
from separability._questions.asking import Progress, asking, data_options
from separability._questions.classes.joint import JointAuto
from separability._questions.classes.table import ClassTable, table_of
from separability._questions.run import not_begun, run
from separability._questions.start import Start, read_start
from separability._solve.auto import Auto
from separability._solve.protocol import Method
from separability._solve.workers import run_jobs
from separability.methods._table import MethodLike, resolve

T = TypeVar("T")

SCHEMES = ("pairwise", "one-vs-rest", "joint")
MOST_CLASSES = 1_000
_SECONDS_PER_ROW = 2e-5  # kept back for making the table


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
        tests = list(_tests(scheme, asked, labels))
        results: list[Result] = []
        if data is not None:
            started = (
                test._replace(start=starts.get(_sides(test.question), starts.get(None)))
                for test in tests
            )
            tester = _Tester(data.points, labels, asked.intercept, method, seed)
            solving = Budget(max(0.0, call.budget.remaining - _SECONDS_PER_ROW * len(tests)))
            for result in run_jobs(tester.answer, started, n_jobs, solving):
                results.append(result._in_callers_rows())
                call.budget.report(f"{len(results):,} of {len(tests):,} tests done")
        late = not_begun(method, "before it began")
        results += [_copied(late, question=test.question) for test in tests[len(results) :]]
        return table_of(results)


def require_few_classes(labels: Labels) -> None:
    if (count := len(labels.classes)) > MOST_CLASSES:
        raise InputError(Argument("y"), f" has {count:,} classes; the limit is {MOST_CLASSES:,}")


class _Test(NamedTuple):
    """A question, with the codes of the classes that it names."""

    question: Question
    positive: int | None = None
    negative: int | None = None
    start: Start | None = None


def _read_starts(start: Any) -> dict[frozenset[str] | None, Start | None]:
    """The start for the test of each two sides, and under None the one for any other test."""
    if not isinstance(start, ClassTable):
        return {None: read_start(start)}
    return {_sides(result.question): read_start(result) for result in start["result"]}


def _copied(record: T, **changes: Any) -> T:
    """`dataclasses.replace`, several times sooner, as a table can have half a million rows."""
    copy = object.__new__(type(record))
    vars(copy).update(vars(record), **changes)
    return copy


def _sides(asked: Question) -> frozenset[str] | None:
    return None if asked.classes else frozenset({str(asked.positive), str(asked.negative)})


def _tests(scheme: str, asked: Question, labels: Labels) -> Iterator[_Test]:
    classes = labels.classes
    if scheme == "joint":
        yield _Test(replace(asked, classes=tuple(classes)))
    elif scheme == "one-vs-rest":
        for code, name in enumerate(classes):
            yield _Test(replace(asked, positive=name), code)
    else:
        sizes = np.bincount(labels.codes).tolist()
        for first, second in combinations(range(len(classes)), 2):
            shape = sizes[first] + sizes[second], asked.shape[1]
            sides = {"positive": classes[second], "negative": classes[first]}
            question = _copied(asked, shape=shape, pair_only=True, **sides)
            yield _Test(question, second, first)


@dataclass(frozen=True)
class _Tester:
    """The data and the settings that all the tests share."""

    points: Source
    labels: Labels
    intercept: bool
    method: Method
    seed: int

    def answer(self, test: _Test, budget: Budget) -> Result:
        w = test.start and test.start.w_for(test.question, self.labels.classes)
        if test.positive is None:
            return self._joint(test.question, budget, w)
        system, rows = self.against_rest(test.positive), None
        if test.negative is not None:
            rows = self.labels.rows_in_pair(test.negative, test.positive)
            system = system.subset(rows)
        result = run(system, test.question, self.method, budget, self.seed, w)
        return result if rows is None else result._renumbered(rows.__getitem__)

    def against_rest(self, positive: int) -> System:
        return System(self.points, self.labels.signs(positive), self.intercept)

    def _joint(self, question: Question, budget: Budget, start: Array | None) -> Result:
        labels = self.labels
        rival_rows = RivalRows(self.points, labels.codes, len(labels.classes), self.intercept)
        method = JointAuto(rival_rows, self.seed) if isinstance(self.method, Auto) else self.method
        return run(System.bare(rival_rows), question, method, budget, self.seed, start)
