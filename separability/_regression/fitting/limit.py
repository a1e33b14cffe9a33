"""The table that a fit tends to, with infinite coefficients shown as infinite."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from time import perf_counter
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy import optimize, special

from separability._account import Stop
from separability._answer.answer import Answer
from separability._budget import Budget
from separability._errors import InputError
from separability._numeric.arrays import Floats, densified
from separability._regression.cone.solution import Solution, solve
from separability._regression.fitting.likelihood import Likelihood, Supremum
from separability._regression.fitting.prediction import Predictor
from separability._regression.model.reading import Study
from separability._text import counted, printable

_COLUMNS = "estimate", "se", "low", "high", "p"


@dataclass(frozen=True, eq=False, repr=False)
class LimitingFit(Answer):
    """What maximum likelihood tends to. It is estimated in floating point, and is no proof.

    Attributes
    ----------
    table
        By coefficient: `estimate`, `se`, the interval `low` to `high`, and `p`. A finite
        coefficient has Wald's interval and p. An infinite one has a one-sided profile interval and
        the likelihood ratio's p. The estimate is NaN if it is aliased or its sign is not fixed.
    log_likelihood
        The supremum of the log-likelihood.
    level
        The confidence level of the intervals.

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
    stop: ClassVar[Stop] = Stop.STOPPING_RULE

    family: str
    coefficients: dict[str, Floats]  # the rows of `table`
    log_likelihood: float
    level: float
    observations: int
    separated_rows: int
    seconds: float
    _predictor: Predictor | None = field(default=None, kw_only=True)

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(
            list(self.coefficients.values()), list(self.coefficients), list(_COLUMNS)
        )

    def predict(self, new: Any = None, *, offset: Any = None) -> Floats:
        """The limit of each row's probability or mean count; NaN where the data fixes none.

        `new` is data in the form that the model was given, by default the model's own rows.
        `offset` is needed if the model got one outside its formula.
        """
        if self._predictor is None:
            raise InputError("a stored fit holds only its table; fit the model again to predict")
        return self._predictor.on_own_rows() if new is None else self._predictor.on(new, offset)

    def summary(self) -> str:
        table, rows = self.table, counted(self.observations, "row")
        shown = table.rename(index=printable).map(lambda value: f"{value:.4g}".replace("nan", ""))
        shown["estimate"] = [
            {"inf": "+inf", "": "aliased" if math.isnan(p) else "±inf"}.get(text, text)
            for text, p in zip(shown.estimate, table.p, strict=True)
        ]
        lines = [
            f"Limiting {self.family} fit, with {self.separated_rows:,} of {rows} separated.",
            *(f"  {line}".rstrip() for line in shown.to_string().splitlines()),
            f"Log-likelihood {self.log_likelihood:.6g}. Estimated in floating point, with "
            f"{100 * self.level:g}% Wald intervals.",
        ]
        if np.isinf(table[["low", "high"]].to_numpy()).any():
            lines.append("An infinite coefficient has a profile interval and a likelihood-ratio p.")
        return "\n".join(lines)


def limiting_fit(
    study: Study, solution: Solution, fates: Mapping[str, str], level: float, budget: Budget
) -> LimitingFit:
    started, design, likelihood = perf_counter(), study.design, Likelihood.of(study)
    best = Supremum(solution, likelihood, budget).maximise(design.in_use.offset)
    width = special.ndtri((1 + level) / 2)
    rows = {name: [math.nan] * 5 for name in fates}
    for j, column in enumerate(solution.kept):
        fate, estimate = fates[design.names[column]], best.coefficients[j]
        if fate == "finite":
            se = math.sqrt(best.variances[j])
            row = [
                estimate,
                se,
                estimate - width * se,
                estimate + width * se,
                2 * special.ndtr(-abs(estimate / se)),
            ]
        elif fate == "either":  # any value of it leaves the supremum within reach
            row = [math.nan, math.nan, -math.inf, math.inf, 1.0]
        else:
            limit = float(fate)
            bound, p = _profile(
                study, solution, column, math.copysign(1, limit), best.value, width**2, budget
            )
            row = [limit, math.nan, *sorted([bound, limit]), p]
        rows[design.names[column]] = row
    return LimitingFit(
        study.family.name,
        {name: np.array(row) for name, row in rows.items()},
        best.value,
        level,
        design.X.shape[0],
        len(solution.rows),
        perf_counter() - started,
        _predictor=Predictor(design, solution, likelihood, best.coefficients),
    )


def require_fittable(study: Study) -> None:
    design, family = study.design, study.family
    what = f"{family.variant or family.name} model"
    if design.effects or (design.strata and family.name == "binomial"):
        what += " with fixed effects" if design.effects else " with strata"
    if what not in ("binomial model", "poisson model"):
        raise InputError(
            f"only logit and Poisson models without fixed effects or strata can be fitted, and "
            f"this is {'an' if what[0] == 'o' else 'a'} {what}. Fit it with your own tool, and "
            "report only the coefficients that are finite"
        )


def _profile(
    study: Study,
    solution: Solution,
    column: int,
    sign: float,
    top: float,
    cut: float,
    budget: Budget,
) -> tuple[float, float]:
    """The finite end of an infinite coefficient's interval, and its p against zero.

    With the coefficient held fixed the others may still separate some rows, the same at any value.
    """
    others = solve(solution.model.with_columns(solution.kept[solution.kept != column]), budget)
    supremum = Supremum(others, Likelihood.of(study), budget)
    x = densified(study.design.X[:, [column]])[:, 0] * sign
    unit = 1 / (np.ptp(x) or np.abs(x).max())

    @cache
    def excess(size: float) -> float:
        return (
            2 * (top - supremum.maximise(study.design.in_use.offset + size * unit * x).value) - cut
        )

    # The deviance falls to nothing as the size grows, and grows without bound as it falls.
    near, far = 0.0, math.copysign(1, excess(0.0))
    while excess(near) * excess(far) > 0:
        near, far = far, 2 * far
    size = optimize.brentq(excess, near, far, xtol=1e-10, rtol=1e-10)
    return sign * size * unit, float(special.chdtrc(1, max(0.0, excess(0.0) + cut)))
