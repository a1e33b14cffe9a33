"""What `check_many` returns."""

from contextlib import suppress
from typing import Any, Self

import numpy as np
import pandas as pd

from separability._answer.result import Result
from separability._answer.result_table import ResultTable
from separability._answer.storage import Record, jsonable, restored
from separability._data.columns import Column
from separability._data.labellings import names_of
from separability._data.labels import read_labels, require_aligned
from separability._data.points import read_points
from separability._data.question import as_asked
from separability._data.table import Table, as_table
from separability._errors import InputError
from separability._text import counted


class LabellingTable(ResultTable):
    """A pandas data frame with a row for each labelling, and its `Result` in the column `result`.

    `to_json()` stores all of it for `separability.load`, and works out every witness to do so. A
    selection that keeps the columns `labelling` and `result` is a `LabellingTable` too.
    """

    FORMAT = "separability-labellings"
    LABELS = ("labelling",)

    def verify(self, X: Any, Y: Any) -> bool:
        """Whether every result verifies on its column of Y, and the table says what they say."""
        require_aligned(X, Y=Y)
        labellings = as_table(Y, "Y")
        places = self._places_in(labellings)
        if places is None or not self._is_faithful():
            return False
        X = _read_once(X, self["result"].iloc[0])
        sizes = self["positives"] if "positives" in self else [None] * len(self)
        return all(
            result.verify(X, column := labellings.column(j))
            and (size is None or pd.isna(size) or size == _positives(result, column))
            for j, result, size in zip(places, self["result"], sizes, strict=True)
        )

    def _places_in(self, Y: Table) -> list[int] | None:
        """Labellings are found by name. An array has none, so it must hold just these, in order."""
        names = self["labelling"].tolist()
        if not any(isinstance(name, str) for name in names):
            return names if all(type(j) is int and 0 <= j < Y.shape[1] for j in names) else None
        if Y.names is None:
            return list(range(len(names))) if Y.shape[1] == len(names) else None
        places = {name: j for j, name in enumerate(names_of(Y))}
        return [places[name] for name in names] if places.keys() >= set(names) else None

    @classmethod
    def _is_whole(cls, frame: pd.DataFrame) -> bool:
        return "labelling" in frame and super()._is_whole(frame)

    def _tests(self) -> str:
        return counted(len(self), "labelling")

    def _record(self, lines: Any) -> Record:
        sizes = self["positives"] if "positives" in self else [pd.NA] * len(self)
        return {
            "labellings": jsonable(self["labelling"].tolist()),
            "positives": [None if pd.isna(size) else int(size) for size in sizes],
            **super()._record(lines),
        }

    @classmethod
    def _from_record(cls, record: Record) -> Self:
        names = restored(tuple[str | int, ...], record["labellings"])
        sizes = pd.array(restored(tuple[int | None, ...], record["positives"]), "Int64")
        columns = cls._described(cls._results_in(record))
        return cls({"labelling": list(names), "positives": sizes, **columns})


def _read_once(X: Any, result: Result) -> Any:
    """X as every result would read it, unless rows were left out or columns coded."""
    if result.question.coding is None:
        with suppress(InputError):  # another result may have left out the rows at fault
            points, names = read_points(X, decimal=result.question.decimal)
            points = as_asked(points, result.question) if result.question.rule else points
            return Table("X", points.shape, names, points)
    return X


def _positives(result: Result, column: Column) -> int:
    coding, rows = result.question.coding, np.arange(len(column.values))
    column = column.take(np.delete(rows, list(coding.dropped) if coding else []))
    labels = read_labels(column, len(column.values), least=1)
    return int(np.count_nonzero(labels.codes == labels.find(result.question.positive)))
