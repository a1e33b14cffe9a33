"""A table with a row for each test, and the test's `Result` in the column `result`."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from separability._account import Stop
from separability._answer.chance import WORTH_A_CAUTION
from separability._answer.rendering import Aside, Citing
from separability._answer.result import Result
from separability._answer.result_column import ResultColumn
from separability._answer.storage import Record
from separability._answer.table import AnswerTable


class ResultTable(AnswerTable):
    """A subclass gives `_tests`, and `_described`: the columns that follow from the results."""

    LABELS: ClassVar[tuple[str, ...]] = ()  # columns of the caller's own labels, printed in full

    @classmethod
    def _described(cls, results: Sequence[Result]) -> dict[str, Any]:
        return {
            "separable": verdict_column([r.separable for r in results]),
            "margin": np.array([r.margin for r in results], float),
            "fragile": verdict_column([r.fragile for r in results]),
            "shuffled_chance": np.fromiter(_shuffled_chances(results), float),
            "seconds": np.array([r.seconds.total for r in results], float),
            "result": ResultColumn._from_sequence(results),
        }

    def _tests(self) -> str:
        """What the rows are, such as "3 pairs of classes"."""
        raise NotImplementedError

    @classmethod
    def _is_whole(cls, frame: pd.DataFrame) -> bool:
        results = frame.get("result")
        if not isinstance(results, pd.Series):
            return False
        if isinstance(results.array, ResultColumn):
            return not results.array.isna().any()
        return all(isinstance(result, Result) for result in results)

    @property
    def _verdicts(self) -> pd.Series:
        if "separable" in self:
            return self["separable"]
        return verdict_column([result.separable for result in self["result"]])

    @property
    def stop(self) -> Stop:
        """`Stop.PROVED` if every test was decided; otherwise why the first of the rest was not."""
        undecided = np.flatnonzero(self._verdicts.isna())
        return self["result"].iloc[undecided[0]].stop if len(undecided) else Stop.PROVED

    @property
    def all_separable(self) -> bool | None:
        """True if every test separates, False if any does not, and otherwise None."""
        verdicts = self._verdicts
        return False if verdicts.eq(False).any() else None if verdicts.isna().any() else True

    def _say(self, cite: Citing, top: int) -> Iterator[str]:
        verdicts, frame = self._verdicts, pd.DataFrame(self)
        is_yes = verdicts.eq(True).to_numpy()
        yes, no, undecided = int(is_yes.sum()), verdicts.eq(False).sum(), verdicts.isna().sum()
        rest = [f"Not separable (proved): {no:,}."] * bool(no)
        rest += [f"Undecided ({self.stop}): {undecided:,}."] * bool(undecided)
        yield " ".join([f"Separable (proved): {yes:,} of {self._tests()}.", *rest])
        is_fragile = "fragile" in frame and frame["fragile"][verdicts.notna()].ne(False).any()
        hidden = ["result", "seconds", *["fragile"] * (not is_fragile)]
        shown = frame.head(top).drop(columns=hidden, errors="ignore")
        for name in shown.columns.intersection(self.LABELS):
            shown[name] = [None if label is None else str(label) for label in shown[name]]
        if "shuffled_chance" in shown:
            shown["shuffled_chance"] = shown["shuffled_chance"].map("{:.0%}".format, "ignore")
        yield from self._lines(self._with_evidence(shown, cite))
        if yes and "margin" in frame:
            yield "Each margin is that of the plane found; max_margin gives the widest."
        if is_fragile:
            yield "A fragile verdict rests on the last bits of the numbers."
        if undecided:
            yield self.stop.advice
        is_split = is_yes & np.asarray(frame.get("margin", 0) != np.inf)  # not with one class
        chances = frame["shuffled_chance"][is_split] if "shuffled_chance" in frame else np.zeros(0)
        if lucky := int((chances >= WORTH_A_CAUTION).sum()):
            yield (
                f"Caution: for {lucky:,} of those that separate, shuffled labels could well "
                "separate too (shuffled_chance, an estimate)."
            )
        if "seconds" in frame:
            yield Aside(f"The tests took {frame['seconds'].sum():.2g} s.")

    def _with_evidence(self, shown: pd.DataFrame, cite: Citing) -> pd.DataFrame:
        """The first rows as they are to be printed, with anything that only the results know."""
        return shown

    def _is_faithful(self) -> bool:
        """Whether there are results, and the columns beside them say what they say."""
        expected = self._described(list(self["result"]))
        shown = [name for name in expected if name in self and name not in ("seconds", "result")]
        return len(self) > 0 and all(_cells(self[n]) == _cells(expected[n]) for n in shown)

    def _record(self, lines: Any) -> Record:
        results = [result.to_dict(lines) for result in self["result"]]
        return {"separable": self.all_separable, "results": results}

    @staticmethod
    def _results_in(record: Record) -> list[Result]:
        return [Result.from_json(json.dumps(part)) for part in record["results"]]


def _shuffled_chances(results: Sequence[Result]) -> Iterator[float]:
    """Worked out once for each size, since many classes make very many pairs."""
    known: dict[tuple[Any, ...], float] = {}
    for result in results:
        asked = result.question
        size = asked.shape, asked.lift, asked.intercept, result._luck
        if size not in known:
            known[size] = result.shuffled_chance
        yield np.nan if result.separable is None else known[size]


def verdict_column(verdicts: Any) -> pd.Series:
    """Plain booleans, which can mask a table, unless some are undecided (None)."""
    column = pd.Series(verdicts, dtype=object)
    return column if column.isna().any() else column.astype(bool)


def _cells(values: Any) -> list[Any]:
    column = pd.Series(values)
    return column.astype(object).where(column.notna(), None).tolist()
