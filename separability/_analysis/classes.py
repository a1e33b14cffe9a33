"""More than two classes, as a table of proved results."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations, takewhile
from typing import TYPE_CHECKING, Any

import numpy as np

from separability._budget import Budget
from separability._core.api import Progress, status_line
from separability._core.driver import decide, not_begun, run
from separability._core.result import Result
from separability._engine.auto import Auto
from separability._engine.protocol import Method, Proposal
from separability._errors import (
    InputError,
    require_choice,
    require_flags,
    require_integer,
    require_jobs,
)
from separability._problem.labels import Labels, read_labels, require_aligned
from separability._problem.lifts import Lift, lifted, plain_lift
from separability._problem.points import read_points
from separability._problem.question import Question
from separability._problem.rivals import RivalRows
from separability._problem.sources import Source
from separability._problem.system import System
from separability.methods._table import resolve

if TYPE_CHECKING:
    import pandas

SCHEMES = ("pairwise", "one-vs-rest", "joint")
MOST_CLASSES = 1_000


def check_classes(
    X: Any,
    y: Any,
    scheme: str = "pairwise",
    *,
    method: str | Method = "auto",
    intercept: bool = True,
    lift: Lift | None = None,
    decimal: bool = False,
    time_limit: float | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: Progress = False,
) -> "pandas.DataFrame":
    """Test two or more classes, with a row for each test. Other arguments are `check`'s.

    Parameters
    ----------
    scheme : "pairwise", "one-vs-rest" or "joint"
        A plane for each pair; a plane for each class against the rest; or one linear score for
        each class, with every row's own class highest. One-vs-rest implies joint, and joint
        implies pairwise.
    time_limit : seconds
        For the whole table. Tests that it cuts short are undecided.
    n_jobs : int
        Workers, as in joblib. The results do not depend on it.

    Returns
    -------
    DataFrame
        `positive`, `negative` (None for the rest), `rows`, `separable`, `margin`, `fragile`,
        `witness_size`, `seconds`, and the whole `result`. Witness rows are positions in X, and
        each result verifies against all of X and y.
    """
    from joblib import Parallel, delayed

    require_choice("scheme", scheme, SCHEMES)
    require_integer("seed", seed)
    require_jobs(n_jobs)
    require_flags(intercept=intercept)
    require_aligned(X, y=y)
    method, deadline = resolve(method), time.time() + Budget(time_limit).remaining
    points, columns = read_points(X, decimal=decimal)
    labels = read_labels(y, points.shape[0])
    if len(labels.classes) > MOST_CLASSES:
        raise InputError(f"y has {len(labels.classes):,} classes; the limit is {MOST_CLASSES:,}")
    asked = Question(
        points.shape, columns, None, None, bool(intercept), bool(decimal), plain_lift(lift)
    )
    tests = _Tests(lifted(points, lift), labels, asked.intercept, method, deadline, seed)
    questions = list(_questions(scheme, asked, labels))

    # There may be half a million pairs, so none is sent to a worker once time is up.
    in_time = takewhile(lambda _: time.time() < deadline, questions)
    test = {"pairwise": tests.pair, "one-vs-rest": tests.against_rest, "joint": tests.joint}[scheme]
    results: list[Result] = []
    with status_line(progress) as report:
        jobs = (delayed(test)(question, *codes) for question, codes in in_time)
        for result in Parallel(n_jobs, return_as="generator")(jobs):
            results.append(result)
            if report is not None:
                report(f"{len(results):,} of {len(questions):,} tests done")
    late = not_begun(method, "before it began")
    results += [replace(late, question=question) for question, _ in questions[len(results) :]]
    return _table(results)


def _questions(
    scheme: str, asked: Question, labels: Labels
) -> Iterator[tuple[Question, tuple[int, ...]]]:
    """Each test's question, and the codes of the classes that it names."""
    classes = labels.classes
    if scheme == "joint":
        yield replace(asked, classes=tuple(classes)), ()
    elif scheme == "one-vs-rest":
        yield from ((replace(asked, positive=name), (code,)) for code, name in enumerate(classes))
    else:
        sizes = np.bincount(labels.codes).tolist()
        for first, second in combinations(range(len(classes)), 2):
            shape = sizes[first] + sizes[second], asked.shape[1]
            question = replace(
                asked,
                shape=shape,
                positive=classes[second],
                negative=classes[first],
                pair_only=True,
            )
            yield question, (first, second)


@dataclass(frozen=True)
class _Tests:
    points: Source
    labels: Labels
    intercept: bool
    method: Method
    deadline: float  # by the wall clock, which workers share
    seed: int

    def pair(self, question: Question, negative: int, positive: int) -> Result:
        rows = self.labels.rows_in_pair(negative, positive)
        result = self._run(self._system(positive).subset(rows), question, self.method)
        if result.witness is None:
            return result
        return replace(result, witness=replace(result.witness, rows=rows[result.witness.rows]))

    def against_rest(self, question: Question, code: int) -> Result:
        return self._run(self._system(code), question, self.method)

    def joint(self, question: Question) -> Result:
        labels = self.labels
        rival_rows = RivalRows(self.points, labels.codes, len(labels.classes), self.intercept)
        method = _PairsFirst(self, rival_rows) if isinstance(self.method, Auto) else self.method
        result = self._run(System.bare(rival_rows), question, method)
        if result.witness is None:
            return result
        rows, rivals = rival_rows.locate(result.witness.rows)
        return replace(result, witness=replace(result.witness, rows=rows, rivals=rivals))

    def _system(self, positive: int) -> System:
        return System(self.points, self.labels.signs(positive), self.intercept)

    def _run(self, system: System, question: Question, method: Method) -> Result:
        budget = Budget(max(0.0, self.deadline - time.time()))
        return run(system, question, method, budget, self.seed)


@dataclass(frozen=True)
class _PairsFirst(Auto):
    """Two classes that overlap refute the joint scheme, sooner and with fewer rows."""

    tests: _Tests
    rival_rows: RivalRows

    def propose(
        self, system: System, budget: Budget, rng: np.random.Generator
    ) -> Iterator[Proposal]:
        labels, steps = self.tests.labels, 0
        for first, second in combinations(range(len(labels.classes)), 2):
            budget.check()
            rows = labels.rows_in_pair(first, second)
            found = decide(self.tests._system(second).subset(rows), budget, seed=self.tests.seed)
            steps += found.last.iterations
            if found.witness is not None:
                rows = rows[found.witness.rows]
                rivals = np.where(labels.codes[rows] == first, second, first)
                yield Proposal(steps, "not separable", rows=self.rival_rows.number(rows, rivals))
        for proposal in super().propose(system, budget, rng):
            yield replace(proposal, iterations=steps + proposal.iterations)


def _table(results: list[Result]) -> "pandas.DataFrame":
    import pandas

    def column(values: Iterator[Any], dtype: Any = object) -> pandas.Series:
        return pandas.Series(list(values), dtype=dtype)

    return pandas.DataFrame(
        {
            "positive": column(r.question.positive for r in results),
            "negative": column(r.question.negative for r in results),
            "rows": [r.question.shape[0] for r in results],
            "separable": verdict_column([r.separable for r in results]),
            "margin": column((r.margin for r in results), float),
            "fragile": verdict_column([r.fragile for r in results]),
            "witness_size": column((r.witness and len(r.witness.rows) for r in results), "Int64"),
            "seconds": [r.seconds.total for r in results],
            "result": column(iter(results)),
        }
    )


def verdict_column(verdicts: list[bool | None]) -> "pandas.Series":
    """Plain booleans, which can mask a table, unless some are undecided (None)."""
    import pandas

    return pandas.Series(verdicts, dtype=object if None in verdicts else bool)
