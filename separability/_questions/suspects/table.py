"""What `suspects` returns: a data frame that says what it is, and can be stored."""

import json
from html import escape
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from separability._account import Stop
from separability._answer import storage
from separability._answer.sentences import allow_more_time, lines_of
from separability._answer.storage import Record, jsonable, restored
from separability._numeric.arrays import Floats, Indices
from separability._text import printable

FORMAT = "separability-suspects"
COLUMNS = ["row", "label", "score", "reason"]

_SHOWN = 10


class Suspects(pd.DataFrame):
    """A pandas data frame of rows, likeliest wrong label first. It is a ranking, not a proof.

    Its columns are `row` (a position in X), `label`, `score` and `reason`. `stop` and `seconds`
    tell why the work ended and how long it took. `to_json()` stores it for `separability.load`.
    """

    _metadata: ClassVar[list[str]] = ["stop", "seconds"]
    stop, seconds = Stop.STOPPING_RULE, np.float64(0)

    @property
    def _constructor(self) -> Any:
        return _suspects_or_frame

    def summary(self, lines: Any = None, top: int = _SHOWN) -> str:
        """The first `top` rows as text. With `lines`, each row's line in a file, it cites those."""
        shown = self._shown(lines, top)
        width = shown["reason"].str.len().max() if len(shown) else 0
        shown = shown.assign(reason=[reason.ljust(width) for reason in shown["reason"]])
        table = shown.to_string(index=False, float_format="{:.3f}".format).splitlines()
        heading, *notes = self._notes(top)
        table[0] = table[0].removesuffix("reason").rstrip() + " reason"
        return "\n".join([heading, *(f"  {x}".rstrip() for x in table * bool(width) + notes)])

    def __repr__(self) -> str:
        return self.summary(top=self._fitting)

    def _repr_html_(self) -> str:
        heading, *notes = (f"<div>{escape(note)}</div>" for note in self._notes(self._fitting))
        table = self._shown(None, self._fitting).to_html(index=False, float_format="{:.3f}".format)
        return f'<div class="tex2jax_ignore mathjax_ignore">{heading}{table}{"".join(notes)}</div>'

    def to_record(self, lines: Any = None) -> Record:
        """The whole table as plain data. With `lines`, as for `summary`, it cites those too."""
        fields = {"stop": self.stop, "seconds": self.seconds}
        fields |= {name: self[name].tolist() for name in COLUMNS}
        if lines is not None:
            fields["lines"] = lines_of(self["row"].to_numpy(), lines)
        return {"format": FORMAT, "version": 1, **jsonable(fields)}

    def to_json(self, *arguments: Any, **options: Any) -> Any:
        """With no arguments, text that `separability.load` opens. With any, as in pandas."""
        if arguments or options:
            return super().to_json(*arguments, **options)
        return json.dumps(self.to_record(), allow_nan=False)

    @staticmethod
    def from_json(text: str | bytes) -> "Suspects":
        """Open a stored ranking."""
        record = storage.parse(text)
        hints = Indices, tuple[Any, ...], Floats, tuple[str, ...], Stop, float
        with storage.opening(record, FORMAT):
            names = [*COLUMNS, "stop", "seconds"]
            return ranking(*map(restored, hints, (record[name] for name in names)))

    @property
    def _fitting(self) -> int:
        """A short selection, such as `head(20)`, is shown whole."""
        return len(self) if len(self) <= (pd.get_option("display.max_rows") or np.inf) else _SHOWN

    def _shown(self, lines: Any, top: int) -> pd.DataFrame:
        frame = pd.DataFrame(self).head(top)
        frame = frame.assign(**{name: frame[name].map(printable) for name in ("label", "reason")})
        if lines is not None:
            frame["row"] = lines_of(frame["row"].to_numpy(), lines)
        return frame if lines is None else frame.rename(columns={"row": "line"})

    def _notes(self, top: int) -> list[str]:
        notes = ["Labels to look at, likeliest wrong first. This is a ranking, not a proof."]
        if len(self) > top:
            notes.append(f"... and {len(self) - top:,} more.")
        if self.stop is Stop.TIME_LIMIT:
            notes.append(f"Time ran out, so the ranking is rough or partial. {allow_more_time()}")
        return notes


def ranking(
    rows: Indices, labels: Any, scores: Floats, reasons: Any, stop: Stop, seconds: float
) -> Suspects:
    columns = rows, pd.Series(list(labels)), scores, pd.Series(list(reasons), dtype=object)
    table = Suspects(dict(zip(COLUMNS, columns, strict=True)))
    table.stop, table.seconds = stop, np.float64(seconds)
    return table


def _suspects_or_frame(*arguments: Any, **options: Any) -> pd.DataFrame:
    frame = pd.DataFrame(*arguments, **options)
    is_whole = list(frame.columns) == COLUMNS and frame.dtypes.iloc[0].kind == "i"
    return Suspects(frame) if is_whole else frame
