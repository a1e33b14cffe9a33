"""What `smoothed` returns."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

from pandas import DataFrame

from separability._account import Stop
from separability._answer.answer import Answer
from separability._answer.rendering import Citing
from separability._answer.storage import Record
from separability._errors import InputError, require_choice, require_number
from separability.experiments import _journal, _tables
from separability.experiments._figures import draw
from separability.experiments._fingerprint import built_in_family
from separability.experiments._instances import as_list
from separability.experiments._journal import Contents
from separability.experiments._perturbation import theorem_speaks
from separability.experiments._plan import trial_count
from separability.experiments._report import report
from separability.experiments._theory import obeys_novikoff

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(Answer):
    """A sweep's trials, and their statistics. Print it for a summary.

    Every statistic is a data frame with a row for each size, σ and, where it matters, method.
    `low` and `high` bound an interval at the level `confidence`. Costs (`of` is "iterations" or
    "seconds") are those of feasible draws, with capped runs censored. No mean is offered, as in
    theory it is infinite. `of` may also be any other numeric column of `trials`.
    """

    FORMAT: ClassVar[str] = _journal.FORMAT
    VERSION: ClassVar[int] = _journal.VERSION

    _contents: Contents

    @cached_property
    def trials(self) -> DataFrame:
        """A row for each trial and method."""
        return _tables.trials_frame(self._contents)

    @property
    def settings(self) -> dict[str, Any]:
        """Everything that decides the table, as the sweep's file stores it."""
        return self._contents.settings

    @property
    def versions(self) -> list[dict[str, str]]:
        """The packages' versions: one set, and another for each resumption after an upgrade."""
        return self._contents.versions

    @property
    def missing(self) -> int:
        """How many trials are still to run. Only a file read midway has any."""
        return trial_count(self.settings) - sum(
            not self._contents.lacks(key) for key in self._contents.records
        )

    def feasibility(self, *, confidence: float = 0.95) -> DataFrame:
        """The share of draws that are feasible, beside Cover's share for random signs.

        For programs it has the count of each outcome instead of that.
        """
        _require_shares(confidence=confidence)
        return _tables.feasibility(self.trials, confidence)

    def kappas(self, *, confidence: float = 0.95) -> DataFrame:
        """The median of Gardner's margin κ, with 0 for an infeasible draw, beside his curve.

        κ is ρ over the root mean square of the entries, so no choice of `scale` changes its units.
        """
        _require_shares(confidence=confidence)
        return _tables.kappas(self.trials, confidence)

    def quantiles(
        self, q: Any = (0.5, 0.9), *, of: str = "iterations", confidence: float = 0.95
    ) -> DataFrame:
        """Quantiles of the cost. `estimate` is NaN where capped or failed runs hide one.

        `bound` is `update_bound` for that quantile, where the method is the plain perceptron.
        """
        levels = as_list(q)
        for level in levels or [q]:
            _require_shares(q=level)
        self._require_cost(of, confidence)
        bounded = {
            method["label"]
            for method in self.settings["methods"]
            if self.bounds_apply and obeys_novikoff(method["settings"])
        }
        return _tables.quantiles(self.trials, levels, of, confidence, bounded)

    def survival(self, *, of: str = "iterations", confidence: float = 0.95) -> DataFrame:
        """P(cost > t) at each t that was seen: Kaplan and Meier's curve, with a pointwise band."""
        self._require_cost(of, confidence)
        return _tables.survival(self.trials, of, confidence)

    def exponents(
        self,
        q: float = 0.5,
        *,
        of: str = "iterations",
        against: Any = None,
        confidence: float = 0.95,
    ) -> DataFrame:
        """How a quantile grows with σ, d and m, each with the others held fixed.

        `law` says which fits: "power", for x^`exponent`; "exponential", for `factor`^x; or
        "neither". Each has a misfit, the largest factor between a point and its line. Where no cost
        varies from draw to draw, the ends of the intervals are NaN. `left_out` counts points whose
        quantile is zero or hidden by a cap. Where m follows d, only the fit in d is given.

        `against` names other numeric columns of `trials`. One that differs from draw to draw, such
        as "condition", is cut into bins, in which the draws of every σ are pooled.
        """
        _require_shares(q=q)
        self._require_cost(of, confidence)
        axes = None if against is None else as_list(against)
        for axis in axes or ():
            self.require_measure(axis)
        return _tables.exponents(self.trials, q, of, confidence, axes)

    def tail_slopes(
        self, top: float = 0.2, *, of: str = "iterations", confidence: float = 0.95
    ) -> DataFrame:
        """The slope of log P(cost > t) on log t, over the dearest share `top` of the runs."""
        _require_shares(top=top)
        self._require_cost(of, confidence)
        return _tables.tail_slopes(self.trials, top, of, confidence)

    def small_margins(self, epsilons: Any = None, *, confidence: float = 0.95) -> DataFrame:
        """The share of all draws with 0 < ρ <= ε, beside `small_margin_bound`.

        By default ε runs over the margins that were seen.
        """
        _require_shares(confidence=confidence)
        if epsilons is not None:
            epsilons = as_list(epsilons)
            for epsilon in epsilons:
                require_number("epsilon", epsilon)
        return _tables.small_margins(self.trials, epsilons, confidence, self.bounds_apply)

    @property
    def bounds_apply(self) -> bool:
        """Whether the noise is such that `small_margin_bound` and `update_bound` hold."""
        return theorem_speaks(self.settings) and self.settings["model"]["entries"] == "all"

    @property
    def family(self) -> tuple[str | None, dict[str, Any]]:
        """As `built_in_family`, unless the noise is the caller's own, which may favour one sign."""
        is_named = isinstance(self.settings["model"]["law"], str)
        return built_in_family(self.settings["family"] if is_named else None)

    def title_of(self, label: str) -> str:
        """A method's label, with the pivot rule if the label is only "simplex"."""
        method = next(each for each in self.settings["methods"] if each["label"] == label)
        rule = method["settings"].get("rule") if label == "simplex" else None
        return f"simplex(rule={rule})" if rule else label

    def require_measure(self, name: str, what: str = "column of numbers") -> None:
        require_choice(what, name, list(self.trials.select_dtypes("number").columns))

    def _require_cost(self, of: str, confidence: float) -> None:
        self.require_measure(of, "cost")
        _require_shares(confidence=confidence)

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


def _require_shares(**shares: float) -> None:
    for name, value in shares.items():
        require_number(name, value)
        if value >= 1:
            raise InputError(f"{name} must lie between 0 and 1, not {value!r}")
