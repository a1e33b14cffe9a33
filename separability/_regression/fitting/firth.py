"""Firth's bias-reduced fit of a logit or Cox model, by firthmodels."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from scipy import linalg, special

from separability._budget import Budget, require_memory
from separability._errors import UndecidedError, import_extra
from separability._numeric.arrays import Floats, Indices, densified
from separability._numeric.pacing import require_products
from separability._regression.cone.solution import Solution
from separability._regression.fitting.prediction import Predictor
from separability._regression.fitting.supremum import well_scaled
from separability._regression.fitting.table import Estimates
from separability._regression.model.reading import Study

# numba's backend would first have to compile, and Ctrl-C cannot stop it.
_SOLVER = {"backend": "numpy", "max_iter": 1000, "max_halfstep": 25}
_TOLERANCES = 1e-6, 1e-4  # at the first, rounding sometimes stalls the line search
_PROFILE = {"method": "pl", "features": 0, "max_iter": 1000, "tol": 1e-7}


def firth_fit(study: Study, solution: Solution, level: float, budget: Budget) -> Estimates:
    design, is_cox = study.design, study.family.name == "cox"
    X = solution.model.with_columns(solution.kept).X
    rows, fit = _cox(study) if is_cox else _logit(study)
    require_memory(8 * len(rows) * X.shape[1] * (X.shape[1] if is_cox else 10), "Firth's fit")
    X = densified(X)
    Z, change = well_scaled(X - X.mean(axis=0) if is_cox else X, budget)
    table, log_likelihood = np.zeros((len(change), 5)), np.nan
    for j, combination in enumerate(change):
        budget.report(f"{j} of {len(change)} coefficients profiled")
        require_products(budget, 100 * Z.size * Z.shape[1])
        # The fit is the same in any basis, but firthmodels caps its steps and tolerances in the
        # given one. In this orthogonal one, the first coefficient is a multiple of the j-th.
        turn, size = linalg.qr(combination[:, None])
        ends, p = np.full(2, np.nan), np.nan
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            model = _converged(fit, (Z @ turn)[rows])
            with suppress(np.linalg.LinAlgError):  # far out, the information rounds to singular
                p = model.lrt(0).lrt_pvalues_[0]
                ends = model.conf_int(1 - level, **_PROFILE)[0] * size[0, 0]
        estimate, se = model.coef_[0] * size[0, 0], model.bse_[0] * abs(size[0, 0])
        table[j] = estimate, se, *ends[:: int(np.sign(size[0, 0]))], p
        log_likelihood = model.loglik_ - np.linalg.slogdet(change)[1]  # in the model's own columns
    names = [design.names[column] for column in solution.kept]
    predictor = None if is_cox else Predictor(design, solution, table[:, 0], special.expit, False)
    return Estimates(dict(zip(names, table, strict=True)), float(log_likelihood), predictor)


def _converged(fit: Callable[..., Any], Z: Floats) -> Any:
    for tolerance in _TOLERANCES:
        with suppress(np.linalg.LinAlgError):
            if (model := fit(Z, gtol=10 * tolerance, xtol=tolerance, **_SOLVER)).converged_:
                return model
    raise UndecidedError("Firth's fit did not converge in floating point")


def _logit(study: Study) -> tuple[Indices, Callable[..., Any]]:
    """Rows, and the fit to them. A row with both outcomes is given once for each."""
    firth = import_extra("firthmodels", "fit").FirthLogisticRegression
    response, in_use = study.model.response, study.design.in_use
    successes = np.asarray(response.codes if response.amounts is None else response.amounts, float)
    counts = np.c_[(1 if response.trials is None else response.trials) - successes, successes]
    rows, y = np.nonzero(counts)
    if not np.ptp(y):
        raise UndecidedError("firthmodels needs both outcomes, and every row has the same one")
    weights, offset = counts[rows, y] * in_use.weights[rows], in_use.offset[rows]
    return rows, lambda Z, **how: firth(fit_intercept=False, **how).fit(Z, y, weights, offset)


def _cox(study: Study) -> tuple[Indices, Callable[..., Any]]:
    """Under Breslow's rule for ties, a whole weight is the same as repeating the row."""
    firth = import_extra("firthmodels", "fit").FirthCoxPH
    response, weights = study.model.response, study.design.in_use.weights
    require_memory(100 * weights.sum(), "Firth's fit with these weights")
    rows = np.repeat(np.arange(len(weights)), weights.astype(np.intp))
    y = response.codes[rows] == 1, np.asarray(response.amounts)[rows] + 1
    return rows, lambda Z, **how: firth(**how).fit(Z, y)
