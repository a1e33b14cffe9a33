"""What `check_classes` returns: a data frame that can also be stored and verified."""

import json
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from typing import Any

import pandas as pd

from separability._account import Stop
from separability._answer import storage
from separability._answer.result import Result
from separability._answer.storage import Record
from separability._text import printable

FORMAT = "separability-classes"


class ClassTable(pd.DataFrame):
    """A pandas data frame with a row for each test, and its `Result` in the column `result`.

    `to_json()` stores all of it for `separability.load`. `to_parquet` writes each result as its
    JSON text. A selection that keeps the `result` column is a `ClassTable` too.
    """

    @property
    def _constructor(self) -> Any:
        return _table_or_frame

    @property
    def stop(self) -> Stop:
        """`Stop.PROVED` if every test was decided; otherwise why the first of the rest was not."""
        return next((r.stop for r in self["result"] if r.stop is not Stop.PROVED), Stop.PROVED)

    def summary(self) -> str:
        """The table as text."""
        return str(self)

    def __repr__(self) -> str:
        # pandas would cut the middle columns to fit the line, and the verdict is among them.
        with pd.option_context("display.max_columns", None, "display.expand_frame_repr", False):
            return repr(self._shown())

    def _repr_html_(self) -> str:
        table = self._shown()._repr_html_() or f"<pre>{escape(repr(self))}</pre>"
        return f'<div class="tex2jax_ignore mathjax_ignore">{table}</div>'

    def verify(self, X: Any, y: Any) -> bool:
        """Whether every result verifies, and the columns beside it say what it says."""
        results = list(self["result"])
        expected = table_of(results)
        shown = [name for name in expected.columns.drop(["seconds", "result"]) if name in self]
        return (
            bool(results)
            and all(_cells(self[name]) == _cells(expected[name]) for name in shown)
            and all(result.verify(X, y) for result in results)
        )

    def to_record(self, lines: Any = None) -> Record:
        """The results as plain data. With `lines`, each row's line in a file, it cites those."""
        results = list(self["result"])
        verdicts = {result.separable for result in results}
        return {
            "format": FORMAT,
            "version": 1,
            "scheme": _scheme(results[0]) if results else None,
            "separable": False if False in verdicts else None if None in verdicts else True,
            "results": [result.to_dict(lines) for result in results],
        }

    def to_json(self, *arguments: Any, **options: Any) -> Any:
        """With no arguments, text that `separability.load` opens. With any, as in pandas."""
        if arguments or options:
            return self._flat().to_json(*arguments, **options)
        return json.dumps(self.to_record(), allow_nan=False)

    def to_parquet(self, *arguments: Any, **options: Any) -> Any:
        """As in pandas. Each result is written as text that `separability.load` opens."""
        return self._flat().to_parquet(*arguments, **options)

    def to_feather(self, *arguments: Any, **options: Any) -> None:
        """As `to_parquet`."""
        self._flat().to_feather(*arguments, **options)

    @staticmethod
    def from_json(text: str | bytes) -> "ClassTable":
        """Open a stored table. It is only a claim until `verify` has passed."""
        record = storage.parse(text)
        with storage.opening(record, FORMAT):
            return table_of([Result.from_json(json.dumps(part)) for part in record["results"]])

    def _shown(self) -> pd.DataFrame:
        """A result takes several lines to print, so it is left out."""
        frame = pd.DataFrame(self).drop(columns="result", errors="ignore")
        for name in frame.columns.intersection(["positive", "negative"]):
            frame[name] = frame[name].map(printable)
        return frame

    def _flat(self) -> pd.DataFrame:
        frame = pd.DataFrame(self).copy()
        if "result" in frame:
            frame["result"] = [result.to_json() for result in frame["result"]]
        for name in frame.columns.intersection(["positive", "negative"]):
            if frame[name].dropna().map(type).nunique() > 1:  # a file's column has one type
                frame[name] = frame[name].map(str, na_action="ignore")
        return frame


def table_of(results: Sequence[Result]) -> ClassTable:
    def column(values: Iterable[Any], dtype: Any = object) -> pd.Series:
        return pd.Series(list(values), dtype=dtype)

    return ClassTable(
        {
            "positive": column(r.question.positive for r in results),
            "negative": column(r.question.negative for r in results),
            "rows": [r.question.shape[0] for r in results],
            "separable": verdict_column([r.separable for r in results]),
            "margin": column((r.margin for r in results), float),
            "fragile": verdict_column([r.fragile for r in results]),
            "witness_size": column((r.witness and len(r.witness.rows) for r in results), "Int64"),
            "shuffled_chance": column(_shuffled_chances(results), float),
            "seconds": [r.seconds.total for r in results],
            "result": column(results),
        }
    )


def _shuffled_chances(results: Sequence[Result]) -> Iterator[float]:
    """Worked out once for each size, since many classes make very many pairs."""
    known: dict[tuple[Any, ...], float] = {}
    for result in results:
        asked = result.question
        size = asked.shape, asked.lift, asked.intercept, result.rank, result.smaller_class
        if size not in known:
            known[size] = result.shuffled_chance
        yield known[size]


def verdict_column(verdicts: list[bool | None]) -> pd.Series:
    """Plain booleans, which can mask a table, unless some are undecided (None)."""
    return pd.Series(verdicts, dtype=object if None in verdicts else bool)


def _table_or_frame(*arguments: Any, **options: Any) -> pd.DataFrame:
    frame = pd.DataFrame(*arguments, **options)
    results = frame.get("result")
    whole = isinstance(results, pd.Series) and all(isinstance(r, Result) for r in results)
    return ClassTable(frame) if whole else frame


def _cells(column: pd.Series) -> list[Any]:
    return column.astype(object).where(column.notna(), None).tolist()


def _scheme(result: Result) -> str:
    if result.question.classes is not None:
        return "joint"
    return "pairwise" if result.question.pair_only else "one-vs-rest"
