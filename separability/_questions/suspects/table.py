"""What `suspects` returns: a data frame that says what it is, and can be stored."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from separability._account import Stop
from separability._answer.rendering import Aside, Citing
from separability._answer.sentences import allow_more_time
from separability._answer.storage import Record, jsonable, restored
from separability._answer.table import AnswerTable
from separability._numeric.arrays import Floats, Indices

COLUMNS = ["row", "label", "score", "reason"]


class Suspects(AnswerTable):
    """A pandas data frame of rows, likeliest wrong label first. It is a ranking, not a proof.

    Its columns are `row` (a position in X), `label`, `score` and `reason`. `stop` and `seconds`
    tell why the work ended and how long it took. `to_json()` stores it for `separability.load`.
    """

    FORMAT = "separability-suspects"

    _metadata: ClassVar[list[str]] = ["stop", "seconds", "_line_of"]
    stop, seconds = Stop.STOPPING_RULE, np.float64(0)
    _line_of: dict[int, int] | None = None  # by row, as a command stored them

    @classmethod
    def _is_whole(cls, frame: pd.DataFrame) -> bool:
        return list(frame.columns) == COLUMNS and frame.dtypes.iloc[0].kind == "i"

    def _say(self, cite: Citing, top: int) -> Iterator[str]:
        yield "Labels to look at, likeliest wrong first. This is a ranking, not a proof."
        shown = pd.DataFrame(self).head(top)
        shown = shown.assign(
            row=cite.numbers(shown["row"]),
            label=shown["label"].map(str),
            score=shown["score"].map("{:.3f}".format),
        )
        yield from self._lines(shown.rename(columns={"row": cite.noun}))
        if self.stop is Stop.TIME_LIMIT:
            yield f"Time ran out, so the ranking is rough or partial. {allow_more_time()}"
        yield Aside(f"Took {self.seconds:.2g} s.")

    def _record(self, lines: Any) -> Record:
        fields = {"stop": self.stop, "seconds": self.seconds}
        fields |= {name: self[name].tolist() for name in COLUMNS}
        if lines is not None:
            fields["lines"] = Citing(lines).numbers(self["row"])
        elif self._line_of is not None:
            fields["lines"] = [self._line_of.get(row) for row in self["row"]]
        return jsonable(fields)

    @classmethod
    def _from_record(cls, record: Record) -> "Suspects":
        hints = Indices, tuple[Any, ...], Floats, tuple[str, ...], Stop, float
        names = [*COLUMNS, "stop", "seconds"]
        table = ranking(*map(restored, hints, (record[name] for name in names)))
        if "lines" in record:
            table._line_of = dict(zip(record["row"], record["lines"], strict=True))
        return table


def ranking(
    rows: Indices, labels: Any, scores: Floats, reasons: Any, stop: Stop, seconds: float
) -> Suspects:
    columns = rows, pd.Series(list(labels)), scores, pd.Series(list(reasons), dtype=object)
    table = Suspects(dict(zip(COLUMNS, columns, strict=True)))
    table.stop, table.seconds = stop, np.float64(seconds)
    return table
