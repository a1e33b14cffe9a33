"""The limit of maximum likelihood: statsmodels on the rows that remain, and the infinite rest."""

import math
import re
import warnings
from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy
from functools import cache
from typing import Any

import numpy as np
from scipy import optimize, special

from separability._budget import Budget, require_memory
from separability._errors import Argument, InputError, UndecidedError, import_extra
from separability._numeric.arrays import Floats, densified
from separability._numeric.pacing import require_products
from separability._regression.cone.solution import Solution, solve
from separability._regression.fitting.prediction import Predictor
from separability._regression.fitting.supremum import Outcomes, Supremum
from separability._regression.fitting.table import Estimates
from separability._regression.model.reading import Study
from separability._regression.model.settings import ROW_KEYWORDS, FitSettings

_LINKS = {"": "Logit", "probit": "Probit", "cloglog": "CLogLog", "loglog": "LogLog"}
_LINKS |= {"cauchy": "Cauchy", "log": "Log"}
_MOST_TRIES = 40


def limiting_fit(
    study: Study, solution: Solution, fates: Mapping[str, str], level: float, budget: Budget
) -> Estimates:
    design, settings, outcomes = study.design, study.settings, _outcomes(study)
    rest = Supremum(solution, outcomes, budget)
    deviance, start = rest.minimise()
    ordinary, dispersion = np.zeros((rest.width, 5)), 1.0
    if len(rest.columns):
        ordinary[rest.columns], dispersion = _wald_table(rest, start, settings, level)
    rows = {}
    for j, column in enumerate(solution.kept):
        fate = fates[name := design.names[column]]
        if fate == "finite":
            rows[name] = ordinary[j]
        elif fate == "either":  # any value of it leaves the supremum within reach
            rows[name] = np.array([math.nan, math.nan, -math.inf, math.inf, 1.0])
        else:
            limit, bound, p = float(fate), math.nan, math.nan
            # The likelihood ratio takes the rows as independent, which robust errors deny.
            if not settings.is_robust and (len(rest.columns) or settings.scale is None):
                x = densified(design.X[:, [column]])[:, 0] * math.copysign(1, limit)
                others = solution.model.with_columns(np.delete(solution.kept, j))
                profile = Supremum(solve(others, budget), outcomes, budget)
                bound, p = _profile(profile, x, deviance, dispersion, level)
            ends = (bound, limit) if limit > 0 else (limit, -bound)
            rows[name] = np.array([limit, math.nan, *ends, p])
    log_likelihood = _log_likelihood(rest.outcomes, rest.Z @ start)
    predictor = Predictor(design, solution, ordinary[:, 0], outcomes.family.link.inverse)
    return Estimates(rows, log_likelihood, predictor)


def _outcomes(study: Study) -> Outcomes:
    families = import_extra("statsmodels.genmod.families", "fit")
    response, in_use = study.model.response, study.design.in_use
    if study.settings.family is not None:
        family = deepcopy(study.settings.family)
    elif response.family == "poisson":
        family = families.Poisson()
    else:
        family = families.Binomial(getattr(families.links, _LINKS[study.family.link])())
    family.n = 1  # a GLM leaves its trials on a binomial family
    y = np.asarray(response.codes if response.amounts is None else response.amounts, np.float64)
    y = y if response.trials is None else y / response.trials
    return Outcomes(family, y, response.trials, in_use.weights, in_use.offset)


def _wald_table(
    rest: Supremum, start: Floats, settings: FitSettings, level: float
) -> tuple[Floats, float]:
    """The table's rows for the columns that remain, and the dispersion."""
    cells = math.prod(rest.Z.shape)
    require_memory(60 * cells, "statsmodels' fit of this model")
    require_products(rest.budget, 20 * cells * rest.Z.shape[1])
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        try:
            results = _results(rest, start, settings)
        except (KeyError, TypeError, ValueError, NotImplementedError, ZeroDivisionError) as error:
            if isinstance(error, np.linalg.LinAlgError) or re.search(r"(?i)\bnan\b", str(error)):
                raise UndecidedError(rest.failure) from error
            reason = f"it needs {error}" if isinstance(error, KeyError) else str(error)
            given = Argument("cov_type", settings.cov_type, is_users=True)
            raise InputError("statsmodels cannot fit this with ", given, f": {reason}") from error
        if not np.allclose(results.params, start, 1e-3, 1e-3):
            raise UndecidedError(rest.failure)
        # Covariances of every type follow a change of columns, so they can be carried back.
        tests = results.t_test(rest.change)
        interval = tests.conf_int(1 - level)
    table = np.column_stack([tests.effect, np.ravel(tests.sd), interval, np.ravel(tests.pvalue)])
    return table, float(results.scale)


def _results(rest: Supremum, start: Floats, settings: FitSettings) -> Any:
    own, Z = rest.outcomes, densified(rest.Z)
    keywords = {
        name: value[rest.rows] if name in ROW_KEYWORDS else value
        for name, value in settings.cov_kwds.items()
    }
    options = {"start_params": start, "cov_type": settings.cov_type, "scale": settings.scale}
    shared = {"family": deepcopy(own.family), "offset": own.offset}
    if settings.is_gee:
        GEE = import_extra("statsmodels.genmod.generalized_estimating_equations", "fit").GEE
        weights = None if (own.sizes == 1).all() else own.sizes
        return GEE(own.y, Z, keywords.pop("groups"), weights=weights, **shared).fit(
            **options, **keywords
        )
    GLM = import_extra("statsmodels.genmod.generalized_linear_model", "fit").GLM
    var_weights = (
        np.ones(len(Z)) if settings.var_weights is None else settings.var_weights[rest.rows]
    )
    y = own.y if own.trials is None else np.c_[own.y, 1 - own.y] * own.trials[:, None]
    model = GLM(y, Z, freq_weights=own.weights / var_weights, var_weights=var_weights, **shared)
    if settings.is_observed:
        options |= {"method": "newton", "max_start_irls": 0}
    return model.fit(**options, cov_kwds=keywords, use_t=settings.use_t)


@np.errstate(all="ignore")
def _log_likelihood(own: Outcomes, scores: Floats) -> float:
    """With the binomial coefficients of counts, and none for shares."""
    means = own.family.link.inverse(scores + own.offset)
    if not own.is_binomial:
        return float(own.family.loglike(own.y, np.maximum(means, 1e-300), freq_weights=own.weights))
    total = own.sizes @ (special.xlogy(own.y, means) + special.xlog1py(1 - own.y, -means))
    if (trials := own.trials) is not None:
        ways = -np.log1p(trials) - special.betaln(trials * own.y + 1, trials * (1 - own.y) + 1)
        total += own.weights @ ways
    return float(total)


def _profile(
    others: Supremum, x: Floats, least: float, dispersion: float, level: float
) -> tuple[float, float]:
    """For a column whose coefficient is +∞: the lower end of its interval, and its p against zero.

    With the coefficient held fixed the others may still separate some rows, the same at any value.
    What floating point cannot reach is NaN.
    """
    unit, cut = 1 / (np.ptp(x) or np.abs(x).max()), special.chdtri(1, 1 - level)

    @cache
    def excess(size: float) -> float:
        return (others.minimise(size * unit * x)[0] - least) / dispersion - cut

    bound = p = math.nan
    with suppress(UndecidedError):
        p = float(special.chdtrc(1, max(0.0, excess(0.0) + cut)))
        # The deviance falls to nothing as the size grows, and grows without bound as it falls.
        near, far = 0.0, math.copysign(1, excess(0.0))
        for _ in range(_MOST_TRIES):
            try:
                is_past = excess(near) * excess(far) <= 0
            except UndecidedError:  # so far out that the means round to their bounds
                far = (near + far) / 2
                continue
            if is_past:
                bound = unit * optimize.brentq(excess, near, far, xtol=1e-10, rtol=1e-10)
                break
            near, far = far, 2 * far
    return bound, p
