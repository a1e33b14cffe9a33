"""What `in_hull` returns, and the system that each of its points poses."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from separability._account import Stop
from separability._answer import sentences
from separability._answer.answer import Answer
from separability._answer.rendering import Aside, Citing
from separability._answer.result_table import verdict_column
from separability._answer.storage import Record
from separability._answer.table import AnswerTable
from separability._answer.terms import equation_text
from separability._budget import Budget
from separability._data.points import read_points
from separability._data.question import Question, read_numbers
from separability._data.sources import Source
from separability._data.stacked import Stacked
from separability._data.system import System
from separability._data.table import Table, as_table
from separability._errors import InputError
from separability._numeric.arrays import Array, Floats, Indices
from separability._proof.claims import in_range, verdict_holds
from separability._proof.hyperplane import Hyperplane
from separability._proof.witness import Witness
from separability._text import counted, listing


@dataclass(frozen=True)
class Posed:
    """A point is outside the hull exactly if it separates from the rows."""

    points: Source
    hull: Source
    question: Question

    def system(self, point: int) -> System:
        """The rows, and then the point as the positive class."""
        return System(Stacked(self.hull, self.points.subset(np.array([point]))), self._signs, True)

    @cached_property
    def _signs(self) -> Array:
        return np.append(np.full(self.hull.shape[0], -1, np.int8), np.int8(1))


def as_points(points: Any, X: Table) -> Table:
    """A lone point may be a flat list, and a frame's columns are matched by name."""
    width, table = X.shape[1], as_table(points, "points")
    if width > 1 and table.shape == (width, 1) and np.ndim(points) == 1:
        is_named = isinstance(points, pd.Series) and X.names is not None
        table = as_table(points.to_frame().T if is_named else [list(points)], "points")
    if table.shape[1] != width:
        raise InputError(f"points has {counted(table.shape[1], 'column')}, but X has {width:,}")
    if table.names is None or X.names in (None, table.names):
        return table
    if sorted(table.names) != sorted(set(X.names or ())):
        raise InputError(f"points must have the columns of X: {listing(X.names or ())}")
    return table.select([table.names.index(name) for name in X.names or ()])


def pose_hull(points: Table, X: Table, decimal: bool, robust: bool | None, budget: Budget) -> Posed:
    hull, names = read_points(X, decimal=decimal, budget=budget)
    hull, asked = read_numbers(hull, names, decimal, robust, intercept=True)
    others = read_points(points, decimal=decimal, argument="points", budget=budget).source
    return Posed(read_numbers(others, names, decimal, robust)[0], hull, asked)


def without_the_point(witness: Witness) -> Witness:
    """The point is the last row of its system, and weighs as much as all the others."""
    weights = 2 * witness.weights[:-1]
    weights.flags.writeable = False
    return replace(witness, rows=witness.rows[:-1], weights=weights, exact=witness.exact[:-1])


@dataclass(frozen=True, eq=False, repr=False)
class Membership(Answer):
    """Whether one point is in the hull, with its proof.

    Attributes
    ----------
    point : Its position among the points.
    inside : True or False once proved, None if undecided.
    hyperplane : If outside, a plane that is positive at the point and negative on all of X.
    rows, weights : If inside, ``weights @ X[rows]`` is the point. They are those of `witness`.
    up_to_rounding : Whether it is only proved inside for some numbers within rounding of these.
    """

    FORMAT = "separability-membership"
    VERSION = 3
    CITES: ClassVar = {"witness.lines": "witness.rows"}

    point: int
    inside: bool | None = None
    hyperplane: Hyperplane | None = None
    witness: Witness | None = None
    stop: Stop = Stop.TIME_LIMIT
    seconds: float = 0.0
    question: Question = field(default=Question((0, 0)))

    @property
    def rows(self) -> Indices | None:
        return None if self.witness is None else self.witness.rows

    @property
    def weights(self) -> Floats | None:
        return None if self.witness is None else self.witness.weights

    @property
    def up_to_rounding(self) -> bool:
        return self.witness is not None and self.witness.up_to_rounding

    def _outcome(self) -> bool | None:
        return self.inside

    def _say(self, cite: Citing) -> Iterator[str]:
        size = sentences.size_text(self.question)
        if self.witness is not None:
            nearly, rows = ", up to rounding" * self.up_to_rounding, self.witness.rows
            yield f"Inside{nearly} (proved): point {self.point} is in the hull ({size})."
            yield f"It is a weighted average of {cite.count(rows)}: {cite.listed(rows)}."
        elif self.hyperplane is not None:
            yield f"Outside (proved): a plane cuts point {self.point} off from the hull ({size})."
            if equation := equation_text(self.hyperplane, self.question.coefficient_names()):
                yield f"It alone has {equation} > 0"
        else:
            yield from sentences.undecided(self.stop)

    def verify(self, points: Any, X: Any) -> bool:
        """Check the proof on all the points and X, as `in_hull` was given them, with no solver."""
        return _all_hold([self], points, X)

    def _holds(self, posed: Posed) -> bool:
        count, witness = posed.hull.shape[0], self.witness
        is_proved = self.inside is not None and self.stop is Stop.PROVED
        if not (is_proved and 0 <= self.point < posed.points.shape[0]):
            return False
        if witness is not None:
            if not in_range(witness.rows, count):
                return False
            witness = replace(
                witness,
                rows=np.append(witness.rows, count),
                weights=np.append(witness.weights, 1) / 2,
                exact=witness.exact and (*witness.exact, sum(witness.exact[1:], witness.exact[0])),
            )
        return verdict_holds(posed.system(self.point), not self.inside, self.hyperplane, witness)


def _all_hold(results: Sequence[Membership], points: Any, X: Any) -> bool:
    asked, table = results[0].question, as_table(X, "X", decimal=results[0].question.decimal)
    posed = pose_hull(as_points(points, table), table, asked.decimal, asked.robust, Budget())
    found = replace(posed.question, columns=posed.question.columns or asked.columns)
    expected = replace(asked, columns=asked.columns or found.columns)
    if asked.columns is not None and len(asked.columns) != posed.hull.shape[1]:
        return False
    return found == expected and all(r.question == asked and r._holds(posed) for r in results)


class HullTable(AnswerTable):
    """A pandas data frame with a row for each point, and its `Membership` as `result`."""

    FORMAT = "separability-hull"

    @classmethod
    def of(cls, results: Sequence[Membership]) -> Self:
        return cls(
            {
                "inside": verdict_column([result.inside for result in results]),
                "up_to_rounding": [result.up_to_rounding for result in results],
                "seconds": [result.seconds for result in results],
                "result": np.fromiter(results, object, len(results)),
            }
        )

    @property
    def stop(self) -> Stop:
        """`Stop.PROVED` if every point was decided; otherwise why the first of the rest was not."""
        return next((r.stop for r in self["result"] if r.inside is None), Stop.PROVED)

    def verify(self, points: Any, X: Any) -> bool:
        """Whether every point's proof holds, and the table says what they say, with no solver."""
        expected = self.of(results := list(self["result"]))
        shown = self.columns.intersection(["inside", "up_to_rounding"])
        is_faithful = all(self[name].tolist() == expected[name].tolist() for name in shown)
        return bool(results) and is_faithful and _all_hold(results, points, X)

    @classmethod
    def _is_whole(cls, frame: pd.DataFrame) -> bool:
        results = frame.get("result")
        return isinstance(results, pd.Series) and all(isinstance(r, Membership) for r in results)

    def _say(self, cite: Citing, top: int) -> Iterator[str]:
        results = list(self["result"])
        inside, outside = (sum(r.inside is side for r in results) for side in (True, False))
        rest = [f"Outside (proved): {outside:,}."] * bool(outside)
        if undecided := len(results) - inside - outside:
            rest.append(f"Undecided ({self.stop}): {undecided:,}.")
        total = counted(len(results), "point")
        yield " ".join([f"Inside the hull (proved): {inside:,} of {total}.", *rest])
        shown = pd.DataFrame(self).head(top).drop(columns=["result", "seconds"], errors="ignore")
        if not (nearly := sum(result.up_to_rounding for result in results)):
            shown = shown.drop(columns="up_to_rounding", errors="ignore")
        shown.insert(0, "point", [r.point for r in results[: len(shown)]], allow_duplicates=True)
        yield from self._lines(shown)
        if nearly:
            yield f"Of those inside, {nearly:,} are proved so only up to rounding."
        if undecided:
            yield self.stop.advice
        yield Aside(f"Took {sum(result.seconds for result in results):.2g} s.")

    def _record(self, lines: Any) -> Record:
        return {"results": [result.to_dict(lines) for result in self["result"]]}

    @classmethod
    def _from_record(cls, record: Record) -> Self:
        results = [Membership.from_json(json.dumps(part)) for part in record["results"]]
        table = cls.of(results)
        table.index = pd.Index([result.point for result in results])  # it may be a selection
        return table
