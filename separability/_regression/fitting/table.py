"""What `Diagnosis.fit` returns."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from separability._account import Stop
from separability._answer.answer import Answer
from separability._answer.rendering import Aside, Citing, aligned, as_text
from separability._errors import InputError
from separability._files import written_whole
from separability._numeric.arrays import Floats
from separability._text import counted, printable

if TYPE_CHECKING:
    from separability._regression.fitting.prediction import Predictor

_COLUMNS = "estimate", "se", "low", "high", "p"
_RATIOS = {  # by family and link
    ("binomial", ""): "odds_ratio",
    ("binomial", "log"): "risk_ratio",
    ("poisson", ""): "rate_ratio",
    ("cox", ""): "hazard_ratio",
}


class Estimates(NamedTuple):
    rows: dict[str, Floats]  # of the table, for the columns that are not aliased
    log_likelihood: float
    predictor: "Predictor | None"


@dataclass(frozen=True, eq=False, repr=False)
class LimitingFit(Answer):
    """A table of coefficients that is valid under separation. It is estimated, and is no proof.

    Attributes
    ----------
    table
        By coefficient: `estimate`, `se`, the interval `low` to `high`, and `p`. The estimate is
        NaN if it is aliased or its sign is not fixed.
    ratios
        The same as odds, risk, rate or hazard ratios.
    method
        "limit": finite coefficients have Wald's interval and p, and infinite ones a one-sided
        profile interval and the likelihood ratio's p. "firth": all have the latter two.
    log_likelihood
        The supremum of the log-likelihood, or the maximum of Firth's penalised one.
    level
        The confidence level of the intervals.
    errors
        The `cov_type` of robust errors, "scaled" for a dispersion, or else "".

    Examples
    --------
    >>> import separability as sep
    >>> fit = sep.diagnose([0, 0, 0, 1, 1, 1], [0, 1, 0, 1, 1, 1]).fit()
    >>> fit.table.estimate.round(3).to_dict()
    {'Intercept': -0.693, 'x0': inf}
    >>> fit.predict([0, 1, -1]).round(3).tolist()
    [0.333, 1.0, 0.0]
    """

    FORMAT: ClassVar[str] = "separability-fit"
    VERSION: ClassVar[int] = 2
    stop: ClassVar[Stop] = Stop.STOPPING_RULE

    family: str
    coefficients: dict[str, Floats]  # the rows of `table`
    log_likelihood: float
    level: float
    observations: int
    separated_rows: int
    seconds: float
    method: str = field(default="limit", metadata={"since": 2})
    link: str = field(default="", metadata={"since": 2})
    errors: str = field(default="", metadata={"since": 2})
    outcome: str = field(default="", metadata={"since": 1})
    _predictor: Any = field(default=None, kw_only=True)

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(
            list(self.coefficients.values()), list(self.coefficients), list(_COLUMNS)
        )

    @property
    @np.errstate(over="ignore")
    def ratios(self) -> pd.DataFrame:
        if (name := _RATIOS.get((self.family, self.link))) is None:
            raise InputError(f"the coefficients of a {self.link} model are no ratios; see table")
        table = self.table
        ratios = table[["estimate", "low", "high"]].apply(np.exp).assign(p=table.p)
        return ratios.rename(columns={"estimate": name})

    def predict(self, new: Any = None, *, offset: Any = None) -> Floats:
        """Each row's probability or mean count; NaN where the data fixes none.

        `new` is data in the form that the model was given, by default the model's own rows.
        `offset` is needed if the model got an offset or an exposure outside its formula.
        """
        if self.family == "cox":
            raise InputError("a Cox model has no baseline hazard to predict from; see ratios")
        if self._predictor is None:
            raise InputError("a stored fit holds only its table; fit the model again to predict")
        return self._predictor.on_own_rows() if new is None else self._predictor.on(new, offset)

    def to_csv(self, path: str | os.PathLike[str], *, ratios: bool = False) -> None:
        """Save `table` or `ratios`. A name that a spreadsheet might evaluate gets a ' in front."""
        table = (self.ratios if ratios else self.table).rename(index=_as_spreadsheet_text)
        with written_whole(path) as draft:
            table.to_csv(draft, index_label="term", encoding="utf-8-sig", compression=None)

    def describe(self, ratios: bool = False, verbose: bool = False) -> str:
        """The printed table, or that of the ratios."""
        return as_text(self._lines(self.ratios if ratios else self.table), with_asides=verbose)

    def _outcome(self) -> bool:
        return True

    def _say(self, cite: Citing) -> Iterator[str]:
        return self._lines(self.table)

    def _lines(self, table: pd.DataFrame) -> Iterator[str]:
        is_firth, rows = self.method == "firth", counted(self.observations, "row")
        name = {"log": "log-binomial", "cox": "Cox", "poisson": "Poisson"}
        model = name.get(own := self.link or self.family, own)
        model = f"{'Firth' if is_firth else 'Limiting'} {model} fit"
        outcome = f" of {self.outcome}" * bool(self.outcome)
        yield f"{model}{outcome}, with {self.separated_rows:,} of {rows} separated."
        cells = [["", *table.columns], *map(_cells, table.itertuples(name=None))]
        widths = [0, *(max(len(row[j]) for row in cells) for j in range(1, len(cells[0])))]
        yield from aligned([list(map(str.rjust, row, widths)) for row in cells])
        yield self._intervals()
        if is_firth and self.family == "cox":
            yield Aside("Tied times are treated by Breslow's rule.")
        penalised = "Penalised log-likelihood" if is_firth else "Log-likelihood"
        yield Aside(f"{penalised} {self.log_likelihood:.6g}, in {self.seconds:.2g} s.")

    def _intervals(self) -> str:
        start, table = f"Estimated, with {100 * self.level:g}%", self.table
        has_gaps = table[table.estimate.notna()][["low", "high", "p"]].isna().any(axis=None)
        gaps = " A blank could not be computed." * bool(has_gaps)
        if self.method == "firth":
            return f"{start} profile intervals and likelihood-ratio p.{gaps}"
        words = f"{start} Wald intervals" + f" from {self.errors} errors" * bool(self.errors)
        if not np.isinf(table.estimate).any():
            return f"{words}.{gaps}"
        if self.errors in ("", "scaled"):
            return f"{words}; an infinite coefficient has a profile interval.{gaps}"
        return f"{words}, which give no interval or p for an infinite coefficient."


def _cells(row: tuple[Any, ...]) -> list[str]:
    name, *numbers = row
    texts = ["" if math.isnan(value) else f"{value:.4g}" for value in numbers]
    unfixed = "aliased" if math.isnan(numbers[-1]) else "±inf"
    return [name, {"inf": "+inf", "": unfixed}.get(texts[0], texts[0]), *texts[1:]]


def _as_spreadsheet_text(name: str) -> str:
    """A cell that starts with anything but a letter may be read as a formula, number or date."""
    name = printable(name)
    return name if name[:1].isalpha() else f"'{name}"
