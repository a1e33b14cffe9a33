"""What `check_classes` returns: a data frame that can also be stored and verified."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import pandas as pd

from separability._answer.rendering import Aside, Citing
from separability._answer.result import Result
from separability._answer.result_table import ResultTable
from separability._answer.storage import Record
from separability._proof.witness import Witness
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
        """None unless all the results share one."""
        schemes = {
            "joint" if asked.classes else "pairwise" if asked.pair_only else "one-vs-rest"
            for asked in (result.question for result in self["result"])
        }
        return schemes.pop() if len(schemes) == 1 else None

    def _tests(self) -> str:
        if (scheme := self._scheme) is None:
            return counted(len(self), "test")
        if scheme == "pairwise":
            return f"{counted(len(self), 'pair')} of classes"
        kind = "all classes at once" if scheme == "joint" else "a class against the rest"
        return f"{counted(len(self), 'test')} of {kind}"

    def _say(self, cite: Citing, top: int) -> Iterator[str]:
        if len(self) == 1 and self._scheme == "joint":
            yield from self["result"].iloc[0]._say(cite)
            return
        yield from super()._say(cite, top)
        for result in self["result"].iloc[:top]:
            headline, *rest = result._say(cite)
            yield from map(Aside, [headline, *(f"  {line}" for line in rest)])

    def _with_evidence(self, shown: pd.DataFrame, cite: Citing) -> pd.DataFrame:
        if self._scheme == "one-vs-rest" and "negative" in shown:
            shown["negative"] = "the rest"
        witnesses = [result.witness for result in self["result"].iloc[: len(shown)]]
        if any(witnesses):
            shown["witness"] = [_cited(witness, cite) for witness in witnesses]
        return shown.drop(columns="witness_size", errors="ignore")

    def _record(self, lines: Any) -> Record:
        return {"scheme": self._scheme, **super()._record(lines)}

    @classmethod
    def _from_record(cls, record: Record) -> Self:
        return cls(cls._described(cls._results_in(record)))


def _cited(witness: Witness | None, cite: Citing) -> str | None:
    if witness is None:
        return None
    return (
        f"{'up to rounding, ' * witness.up_to_rounding}{cite.noun}s {cite.listed(witness.rows, 6)}"
    )


def table_of(results: Sequence[Result]) -> ClassTable:
    return ClassTable(ClassTable._described(results))
