"""What `check_classes` returns: a data frame that can also be stored and verified."""

from collections.abc import Sequence
from typing import Any, Self

import pandas as pd

from separability._answer.result import Result
from separability._answer.result_table import ResultTable
from separability._answer.storage import Record
from separability._text import counted


class ClassTable(ResultTable):
    """A pandas data frame with a row for each test, and its `Result` in the column `result`.

    `to_json()` stores all of it for `separability.load`. `to_parquet` writes each result as its
    JSON text. A selection that keeps the `result` column is a `ClassTable` too.
    """

    FORMAT = "separability-classes"
    LABELS = ("positive", "negative")

    def verify(self, X: Any, y: Any) -> bool:
        """Whether every result verifies, and the columns beside it say what it says."""
        return self._is_faithful() and all(result.verify(X, y) for result in self["result"])

    @classmethod
    def _described(cls, results: Sequence[Result]) -> dict[str, Any]:
        columns = super()._described(results)
        sizes = [result.witness and len(result.witness.rows) for result in results]
        return {
            "positive": pd.Series([r.question.positive for r in results], dtype=object),
            "negative": pd.Series([r.question.negative for r in results], dtype=object),
            "rows": pd.Series([r.question.shape[0] for r in results], dtype=int),
            **{name: columns.pop(name) for name in ("separable", "margin", "fragile")},
            "witness_size": pd.Series(sizes, dtype="Int64"),
            **columns,
        }

    @property
    def _scheme(self) -> str | None:
        if not len(self):
            return None
        asked = self["result"].iloc[0].question
        return "joint" if asked.classes else "pairwise" if asked.pair_only else "one-vs-rest"

    def _tests(self) -> str:
        if self._scheme == "pairwise":
            return f"{counted(len(self), 'pair')} of classes"
        kind = "all classes at once" if self._scheme == "joint" else "a class against the rest"
        return f"{counted(len(self), 'test')} of {kind}"

    def _record(self, lines: Any) -> Record:
        return {"scheme": self._scheme, **super()._record(lines)}

    @classmethod
    def _from_record(cls, record: Record) -> Self:
        return cls(cls._described(cls._results_in(record)))


def table_of(results: Sequence[Result]) -> ClassTable:
    return ClassTable(ClassTable._described(results))
