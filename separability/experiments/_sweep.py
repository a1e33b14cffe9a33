"""What `smoothed` returns."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pandas import DataFrame

from separability._errors import InputError, require_choice, require_number
from separability.experiments import _tables
from separability.experiments._instances import as_list
from separability.experiments._journal import Contents
from separability.experiments._plan import trial_count
from separability.experiments._theory import obeys_novikoff

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class Sweep:
    """A sweep's trials, and their statistics. Print it for a summary.

    Every statistic is a data frame with a row for each size, σ and, where it matters, method.
    `low` and `high` bound an interval at the level `confidence`. Costs (`of` is "iterations" or
    "seconds") are those of feasible draws, with capped runs censored. No mean is offered, as in
    theory it is infinite.
    """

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
        return trial_count(self.settings) - len(self._contents.records)

    def feasibility(self, *, confidence: float = 0.95) -> DataFrame:
        """The share of draws that are feasible, beside Cover's share for random signs."""
        _require_shares(confidence=confidence)
        return _tables.feasibility(self.trials, confidence)

    def quantiles(
        self, q: Any = (0.5, 0.9), *, of: str = "iterations", confidence: float = 0.95
    ) -> DataFrame:
        """Quantiles of the cost. `estimate` is NaN where capped or failed runs hide one.

        `bound` is `update_bound` for that quantile, where the method is the plain perceptron.
        """
        levels = as_list(q)
        for level in levels or [q]:
            _require_shares(q=level)
        _require_cost(of, confidence)
        bounded = {
            method["label"]
            for method in self.settings["methods"]
            if self._bounds_apply and obeys_novikoff(method["settings"])
        }
        return _tables.quantiles(self.trials, levels, of, confidence, bounded)

    def survival(self, *, of: str = "iterations", confidence: float = 0.95) -> DataFrame:
        """P(cost > t) at each t that was seen: Kaplan and Meier's curve, with a pointwise band."""
        _require_cost(of, confidence)
        return _tables.survival(self.trials, of, confidence)

    def exponents(
        self, q: float = 0.5, *, of: str = "iterations", confidence: float = 0.95
    ) -> DataFrame:
        """Power laws for a quantile against σ, d and m, each with the others held fixed.

        `misfit` is the largest factor between a point and the line. `left_out` counts points whose
        quantile is zero or hidden by a cap. Where m follows d, only the fit in d is given.
        """
        _require_shares(q=q)
        _require_cost(of, confidence)
        return _tables.exponents(self.trials, q, of, confidence)

    def tail_slopes(
        self, top: float = 0.2, *, of: str = "iterations", confidence: float = 0.95
    ) -> DataFrame:
        """The slope of log P(cost > t) on log t, over the dearest share `top` of the runs."""
        _require_shares(top=top)
        _require_cost(of, confidence)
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
        return _tables.small_margins(self.trials, epsilons, confidence, self._bounds_apply)

    def plot(
        self,
        kind: str = "sigma",
        *,
        q: float = 0.5,
        of: str = "iterations",
        where: dict[str, Any] | None = None,
        theory: bool = True,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw one figure, with 95 % intervals. This needs the `plot` extra.

        `kind` is "sigma", "d" or "m" for the quantile `q` of the cost against that; or "survival",
        "margins" or "feasibility". `where` keeps some of the curves, as in
        ``{"method": "smooth", "d": [10, 20]}``. `theory` adds the bound or curve that applies.
        """
        from separability.experiments._figures import draw

        return draw(self, kind, q, of, where or {}, theory, ax)

    def summary(self) -> str:
        from separability.experiments._report import report

        return report(self)

    def __repr__(self) -> str:
        return self.summary()

    @property
    def _bounds_apply(self) -> bool:
        return bool(self.settings["model"]["entries"] == "all")


def _require_cost(of: str, confidence: float) -> None:
    require_choice("cost", of, ("iterations", "seconds"))
    _require_shares(confidence=confidence)


def _require_shares(**shares: float) -> None:
    for name, value in shares.items():
        require_number(name, value)
        if value >= 1:
            raise InputError(f"{name} must lie between 0 and 1, not {value!r}")
