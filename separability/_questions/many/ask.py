"""`check_many`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from separability._budget import Budget
from separability._data.coding import read_coded
from separability._data.columns import Column
from separability._data.identifiers import refuse_identifiers
from separability._data.labellings import Labellings, names_of, read_labellings
from separability._data.labels import require_aligned
from separability._data.lifts import Lift, lifted, plain_lift
from separability._data.moved import own_points
from separability._data.question import Question, pose_bare, with_signs
from separability._data.sources import Source
from separability._data.system import System
from separability._data.table import Table, as_table
from separability._errors import InputError, require_choice, require_flags, require_jobs
from separability._numeric.arrays import Array, Indices
from separability._questions.asking import Done, Progress, asking, naming_settings
from separability._questions.many.results import Columns, Tests
from separability._questions.many.table import LabellingTable
from separability._questions.run import not_begun
from separability._questions.start import Start, read_start
from separability._solve.protocol import Method
from separability.methods._table import MethodLike, resolve


@naming_settings
def check_many(
    X: Any,
    Y: Any,
    *,
    method: MethodLike = "auto",
    intercept: bool = True,
    positive: Any = None,
    lift: Lift | None = None,
    signs: Any = None,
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
) -> LabellingTable:
    """`check` for many labellings of one X, far sooner than a loop. Other arguments are `check`'s.

    Parameters
    ----------
    Y : (n, k) array or data frame
        A labelling in each column. One with a single class is answered too.
    missing : "error" or "drop"
        A missing label leaves its row out of that labelling only.
    start : table, or as for `check`
        An earlier table gives each labelling its own plane to try first.
    time_limit : seconds
        For the whole table, which keeps the verdicts so far. The rest are undecided.
    n_jobs : int
        Workers, as in joblib, for the labellings that must be solved one by one. The results do
        not depend on it.

    Returns
    -------
    LabellingTable, a pandas data frame
        `labelling` (its name or position), `positives` (how many rows are), `separable`, `margin`
        (of the plane found), `fragile`, `shuffled_chance` (about how often shuffled labels would
        separate too), `seconds`, and the whole `result`.

    Examples
    --------
    >>> import separability as sep
    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> table = sep.check_many(X, [[0, 0, 1], [0, 1, 1], [0, 1, 1], [1, 0, 1]])
    >>> table.separable.tolist()
    [True, False, True]
    >>> table.result[1].witness.rows
    array([0, 1, 2, 3])
    """
    require_flags(intercept=intercept, decimal=decimal, one_hot=one_hot, keep_ids=keep_ids)
    require_choice("missing", missing, ("error", "drop"))
    require_jobs(n_jobs)
    solver, starts, may_drop = resolve(method), _read_starts(start), missing == "drop"
    with asking(time_limit, progress, seed) as call:
        require_aligned(X, Y=Y)
        Y, budget = _as_labellings(Y), call.budget
        names, sizes = names_of(Y), pd.array(np.full(Y.shape[1], np.nan), "Int64")
        columns = Columns(len(names), not_begun(solver, "while reading the data"))
        table = call.read(_as_points, X, Y, decimal)
        read = None if table is None else call.read(read_labellings, Y, positive, may_drop)
        for chosen, gaps in read.groups() if read else ():
            options = intercept, lift, decimal, robust, one_hot, may_drop
            if read is None or (posed := call.read(_posed, table, gaps, *options)) is None:
                break
            group = _Group(posed[0], with_signs(posed[1], signs), solver, seed, read, chosen)
            if not keep_ids:
                call.read(group.refuse_identifiers)
            sizes[chosen] = group.positives()
            group.tests.weigh_luck(group.positives, budget)
            columns.begin(group.tests, chosen)
            start_of = group.starts(starts, names) if starts else None
            for verdicts in group.tests.decide(budget, n_jobs, start_of):
                columns.add(verdicts)
                budget.report(Done.of(columns.done, len(names), "labellings"))
            if budget.expired:
                break
        return LabellingTable({"labelling": names, "positives": sizes, **columns.finished()})


def _read_starts(start: Any) -> dict[Any, Start | None]:
    """The start for each labelling, and under None the one for any other."""
    if isinstance(start, LabellingTable):
        return dict(zip(start["labelling"], map(read_start, start["result"]), strict=True))
    return {} if start is None else {None: read_start(start)}


def _as_labellings(Y: Any) -> Table:
    if isinstance(Y, str) or (isinstance(Y, list | tuple) and not len(Y)):
        raise InputError("Y must hold a labelling in each column; for a frame, pass frame[names]")
    return as_table(Y, "Y")


def _as_points(X: Any, Y: Table, decimal: bool, budget: Budget) -> Table:
    table = as_table(X, "X", budget, decimal)
    if (count := table.shape[0]) != Y.shape[0]:
        hint = "; each labelling must be a column, so transpose Y" * (count == Y.shape[1])
        raise InputError(f"X has {count:,} rows but Y has {Y.shape[0]:,}{hint}")
    return table


def _posed(
    X: Table,
    gaps: Array,
    intercept: bool,
    lift: Lift | None,
    decimal: bool,
    robust: bool | None,
    one_hot: bool,
    may_drop: bool,
    budget: Budget,
) -> tuple[Source, Question]:
    """The points, less the rows that lack a label, and what is asked of them."""
    (points, names), _, coding = read_coded(
        X, Column("y", gaps, gaps), one_hot, may_drop, decimal, budget
    )
    rows, asked = pose_bare(Table("X", points.shape, names, points), decimal=decimal, robust=robust)
    asked = replace(asked, intercept=bool(intercept), lift=plain_lift(lift), coding=coding)
    return lifted(rows.points, lift), asked


class _Group:
    """The labellings that have labels in the same rows."""

    def __init__(
        self,
        points: Source,
        asked: Question,
        method: Method,
        seed: int,
        read: Labellings,
        chosen: Indices,
    ) -> None:
        self._read, self._chosen, self._rows = read, chosen, None
        if asked.coding and asked.coding.dropped:
            self._rows = asked.coding.callers_rows(np.arange(points.shape[0]))
        self._sizes = self._count(None)
        self._questions = [replace(asked, **sides._asdict()) for sides in read.sides]
        self.tests = Tests(points, asked, method, seed, self.signs, self.question)

    def signs(self, labellings: Indices) -> Array:
        return self._read.signs(self._chosen[labellings], self._rows)

    def question(self, j: int) -> Question:
        return self._questions[self._read.kinds[self._chosen[j]]]

    def positives(self, among: Indices | None = None) -> Indices:
        return self._sizes if among is None else self._count(among)

    def _count(self, among: Indices | None) -> Indices:
        rows = among if self._rows is None else self._rows[slice(None) if among is None else among]
        return self._read.positives(self._chosen, rows)

    def starts(self, given: dict[Any, Start | None], names: Array) -> Callable[[int], Array | None]:
        starts = [given.get(name, given.get(None)) for name in names[self._chosen].tolist()]
        return lambda j: (start := starts[j]) and start.w_for(self.question(j))

    def refuse_identifiers(self, budget: Budget) -> None:
        asked, sizes = self.tests.asked, self.positives()
        refuse = partial(
            refuse_identifiers, own_points(System.bare(self.tests.points)), asked.columns
        )
        for j in np.flatnonzero((sizes > 0) & (sizes < asked.shape[0])) if asked.columns else ():
            budget.check()
            ids = refuse(self.signs(np.array([j]))[:, 0], budget, asked.coding)
            if not ids and not (asked.coding and asked.coding.variables):
                return
