"""What `smoothed` returns."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, ClassVar, Self

from separability._account import Stop
from separability._answer.answer import Answer
from separability._answer.rendering import Citing
from separability._answer.storage import Record
from separability.experiments import _journal
from separability.experiments._figures import draw
from separability.experiments._measurements import Measurements
from separability.experiments._report import report

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Sweep(Answer, Measurements):
    """A sweep's trials, and their statistics. Print it for a summary.

    Every statistic is a data frame with a row for each size, σ and, where it matters, method.
    `low` and `high` bound an interval at the level `confidence`. Costs (`of` is "iterations" or
    "seconds") are those of feasible draws, with capped runs censored. No mean is offered, as in
    theory it is infinite. `of` may also be any other numeric column of `trials`.
    """

    FORMAT: ClassVar[str] = _journal.FORMAT
    VERSION: ClassVar[int] = _journal.VERSION

    @property
    def stop(self) -> Stop:
        """`PROVED` once every trial has run, and `STOPPING_RULE` for a file read midway."""
        return Stop.STOPPING_RULE if self.missing else Stop.PROVED

    @property
    def seconds(self) -> float:
        """The time of all the methods' runs."""
        return float(self.trials["seconds"].sum())

    def plot(
        self,
        kind: str = "sigma",
        *,
        q: float = 0.5,
        of: str = "iterations",
        where: dict[str, Any] | None = None,
        theory: bool = True,
        label: str | None = None,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw one figure, with 95 % intervals. This needs the `plot` extra.

        `kind` is a numeric column of `trials`, such as "sigma", "d" or "condition", for the
        quantile `q` of the cost against that; or "survival", "margins", "feasibility" or
        "gardner". `where` keeps some of the curves, as in ``{"method": "smooth", "d": [10, 20]}``.
        `theory` adds the bound or curve that applies. `label` names the curves, so that sweeps can
        share axes.
        """
        return draw(self, kind, q, of, where or {}, theory, label, ax)

    def _say(self, cite: Citing) -> Iterator[str]:
        return report(self)

    def to_dict(self, lines: Any = None) -> Record:
        """The header of a sweep's file, with the file's other lines as its `lines`."""
        header, *trials = _journal.lines_of(self._contents)
        return header | {"lines": trials}

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """Open what `to_json` gave, or the text of a sweep's file."""
        content = text.encode() if isinstance(text, str) else text
        return cls(_journal.parse(content.splitlines(keepends=True), "the stored sweep")[0])
