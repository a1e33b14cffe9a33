"""Answers that are data frames. They print, store and export themselves as other answers do."""

import json
import re
from collections.abc import Iterator
from typing import Any, ClassVar, Self

import pandas as pd

from separability._answer import storage
from separability._answer.answer import saved
from separability._answer.rendering import Citing, aligned, as_html, as_text
from separability._answer.storage import Record
from separability._text import printable

SHOWN = 10  # rows of a long table
_FORMULA = re.compile(r"\s*[=+\-@\t\r]")


class AnswerTable(pd.DataFrame):
    """A subclass gives `FORMAT`, `stop`, `_say`, `_record`, `_from_record` and `_is_whole`."""

    FORMAT: ClassVar[str]

    def _say(self, cite: Citing, top: int) -> Iterator[str]:
        """As for any answer, with the first `top` rows."""
        raise NotImplementedError

    def _record(self, lines: Any) -> Record:
        raise NotImplementedError

    @classmethod
    def _from_record(cls, record: Record) -> Self:
        raise NotImplementedError

    @classmethod
    def _is_whole(cls, frame: pd.DataFrame) -> bool:
        """Whether a frame that pandas has made from this one is still such an answer."""
        raise NotImplementedError

    @property
    def _constructor(self) -> Any:
        def table_or_frame(*arguments: Any, **options: Any) -> pd.DataFrame:
            frame = pd.DataFrame(*arguments, **options)
            return type(self)(frame) if self._is_whole(frame) else frame

        return table_or_frame

    def summary(self, lines: Any = None, top: int | None = None) -> str:
        """The answer and the first `top` rows. With `lines`, each row's line, it cites those."""
        return as_text(self._say(Citing(lines), self._fitting if top is None else top))

    def details(self, lines: Any = None, top: int | None = None) -> str:
        """The summary, with the timings and asides, and by default with every row."""
        said = self._say(Citing(lines), len(self) if top is None else top)
        return as_text(said, with_asides=True)

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return as_html(self._say(Citing(), self._fitting))

    @property
    def _fitting(self) -> int:
        """A short table, such as `head(20)`, is shown whole."""
        return SHOWN if len(self) > (pd.get_option("display.max_rows") or len(self)) else len(self)

    def _lines(self, shown: pd.DataFrame) -> Iterator[str]:
        """Some of the table's rows and columns, and how many rows are left out."""
        cells = [map(_cell, column.tolist()) for _, column in shown.items()]
        yield from aligned([list(shown.columns), *zip(*cells, strict=True)] if len(shown) else [])
        if len(self) > len(shown):
            yield f"... and {len(self) - len(shown):,} more."

    def to_record(self, lines: Any = None) -> Record:
        """The whole table as plain data. With `lines`, as for `summary`, it cites those too."""
        return {"format": self.FORMAT, "version": 1, **self._record(lines)}

    def to_json(self, path: Any = None, **options: Any) -> Any:
        """Text that `separability.load` opens. With a path, save it too.

        With any of pandas' options, such as `orient`, it is pandas' JSON instead.
        """
        if options:
            return self._flat().to_json(options.pop("path_or_buf", path), **options)
        text = json.dumps(self.to_record(), allow_nan=False)
        return path.write(text) and text if hasattr(path, "write") else saved(text, path)

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """Open a stored table. What it calls proved is only a claim until `verify` has passed."""
        record = storage.parse(text)
        with storage.opening(record, cls.FORMAT):
            return cls._from_record(record)

    def to_csv(self, *arguments: Any, **options: Any) -> Any:
        """As in pandas, without `result`. Text that a spreadsheet would run gets a ' in front."""
        return self._inert().to_csv(*arguments, **options)

    def to_excel(self, *arguments: Any, **options: Any) -> None:
        """As `to_csv`."""
        self._inert().to_excel(*arguments, **options)

    def to_parquet(self, *arguments: Any, **options: Any) -> Any:
        """As in pandas. Each result is written as text that `separability.load` opens."""
        return self._flat().to_parquet(*arguments, **options)

    def to_feather(self, *arguments: Any, **options: Any) -> None:
        """As `to_parquet`."""
        self._flat().to_feather(*arguments, **options)

    def _inert(self) -> pd.DataFrame:
        frame = pd.DataFrame(self).drop(columns="result", errors="ignore")
        for name in frame.select_dtypes(["object", "string", "category"]):
            frame[name] = pd.Series(map(_inert, frame[name]), frame.index, object)
        return frame.rename(index=_inert, columns=_inert)

    def _flat(self) -> pd.DataFrame:
        frame = pd.DataFrame(self).copy()
        if "result" in frame:
            frame["result"] = [result.to_json() for result in frame["result"]]
        for name in frame.columns[frame.dtypes == "object"]:
            if frame[name].dropna().map(type).nunique() > 1:  # a file's column has one type
                frame[name] = frame[name].map(str, na_action="ignore")
        return frame


def _cell(value: Any) -> str:
    if value is None or value is pd.NA or (isinstance(value, float) and value != value):
        return "-"
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def _inert(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return "'" * bool(_FORMULA.match(value)) + printable(value)
