"""`diagnose`: from any form of model to its `Diagnosis`."""

from collections.abc import Sequence, Set
from typing import Any

import numpy as np
import pandas as pd

from separability._budget import Budget, OutOfTime
from separability._errors import InputError, require_choice, require_flags
from separability._problem.labels import require_aligned
from separability._regression.cone.solution import solve
from separability._regression.model.design import (
    Design,
    from_matrix,
    read_matrix,
    require_size,
)
from separability._regression.model.families import FAMILIES, read_response
from separability._regression.model.formulas import from_formula, main_effects, parse, read_frame
from separability._regression.model.models import from_model, is_model
from separability._regression.model.observations import Observations
from separability._regression.report.diagnosis import Diagnosis
from separability._text import listing


def diagnose(
    X: Any,
    y: Any = None,
    *,
    data: Any = None,
    family: str | None = None,
    weights: Any = None,
    intercept: bool = True,
    positive: Any = None,
    order: Sequence[Any] | None = None,
    missing: str = "error",
    time_limit: float | None = None,
) -> Diagnosis:
    """Say whether a regression model has a maximum-likelihood estimate and, if not, why.

    Parameters
    ----------
    X : array, sparse matrix, data frame, formula or statsmodels model
        A frame's text and categorical columns are coded as factors. A formula such as
        ``"y ~ a * b"`` runs as Python, so never take one from an untrusted source.
    y : array of shape (n,) or (n, 2)
        The response, unless `X` is a formula or a model. Two columns are successes and failures.
    data : data frame or dict
        The columns that a formula names.
    family : {"binomial", "multinomial", "ordinal", "poisson"}
        By default binomial, or a model's own. Ordinal is the cumulative link model.
    weights : array of shape (n,), or a column's name
        Zero leaves a row out. A column named here is not among the predictors of ``y ~ .``.
    intercept : bool
        Whether to add one to an array or a frame. A formula or a model has its own say.
    positive : label
        The binomial success, against all other labels. By default the later of two.
    order : sequence of labels
        The ordinal classes from lowest to highest, or the multinomial ones with the reference
        first. By default a categorical's own order, or else sorted order.
    missing : {"error", "drop"}
        What to do with rows that have a missing value. Dropping keeps row positions true.
    time_limit : float
        Seconds, after which `kind` is None.

    Examples
    --------
    >>> found = diagnose([-1, 0, 0, 1], [0, 0, 1, 1])
    >>> found.kind, found.rows.tolist(), found.coefficients
    ('quasi-complete', [0, 3], {'Intercept': 'finite', 'x0': '+inf'})
    """
    budget = Budget(time_limit)
    require_choice("missing", missing, ("error", "drop"))
    if family is not None:
        require_choice("family", family, FAMILIES)
    if order is not None and (isinstance(order, str | Set) or not np.iterable(order)):
        raise InputError(f"order must be a list of labels, not {order!r}")
    if data is not None and not isinstance(X, str):
        raise InputError("data goes with a formula; give X and y without it")
    require_flags(intercept=intercept)
    may_drop = missing == "drop"
    if isinstance(X, str):
        if (y is not None and data is not None) or not intercept:
            raise InputError("a formula names its own response, and drops the intercept by '0 +'")
        design = _from_text(X, y if data is None else data, weights, may_drop)
    elif is_model(X):
        design, own = from_model(X, weights, may_drop)
        if y is not None or family not in (None, own):
            raise InputError(f"the model has its own response and its own family, {own}")
        family = own
    elif y is None:
        raise InputError("y is needed, unless X is a formula or a statsmodels model")
    else:
        design = _from_table(X, y, weights, intercept or family == "ordinal", may_drop)

    family = family or "binomial"
    if family == "ordinal" and not design.starts_with_intercept():
        design = design.with_intercept()  # which the thresholds then replace
    if not design.names:
        raise InputError("the model has no coefficients")
    seen = design.seen
    response = read_response(design.y, seen, family, positive, None if order is None else [*order])
    require_size(response.coefficients(min(design.X.shape)))
    try:
        solution = solve(design.X, design.spacings, response, budget)
    except OutOfTime:
        solution = None
    rows = seen.positions[solution.rows] if solution else np.zeros(0, np.intp)
    rows.flags.writeable = seen.dropped.flags.writeable = False
    return Diagnosis(
        kind=solution.kind if solution else None,
        rows=rows,
        exact=solution.exact if solution else False,
        family=family,
        observations=len(seen.positions),
        dropped=seen.dropped,
        _design=design,
        _response=response,
        _solution=solution,
        _time_limit=time_limit,
    )


def _weighted(frame: pd.DataFrame, weights: Any, may_drop: bool) -> tuple[Observations, list[str]]:
    """The rows that have weight, and the columns other than that of the weights."""
    seen = Observations.every(frame.index, may_drop)
    if not isinstance(weights, str):
        return seen.weighted(weights), list(frame.columns)
    if weights not in frame.columns:
        raise InputError(f"weights names {weights!r}; the columns are {listing(frame.columns)}")
    return seen.weighted(frame[weights], weights), list(frame.columns.drop(weights))


def _is_plain(frame: pd.DataFrame) -> bool:
    """Whether every column is float64 already, or holds integers that float64 does."""
    others = frame.select_dtypes(exclude=np.float64)
    if not all(isinstance(dtype, np.dtype) and dtype.kind in "biu" for dtype in others.dtypes):
        return False
    return bool((np.abs(others.to_numpy(np.float64)) < 2**53).all())


def _from_text(formula: str, data: Any, weights: Any, may_drop: bool) -> Design:
    require_aligned(data, weights=weights)
    frame = read_frame(data)
    seen, columns = _weighted(frame, weights, may_drop)
    return from_formula(*parse(formula, columns), frame, seen)


def _from_table(X: Any, y: Any, weights: Any, intercept: bool, may_drop: bool) -> Design:
    require_aligned(X, y=y, weights=weights)
    if isinstance(X, pd.Series | dict) or hasattr(X, "columns"):
        frame = read_frame(X.to_frame() if isinstance(X, pd.Series) else X)
        seen, names = _weighted(frame, weights, may_drop)
        if not _is_plain(frame[names]):
            return from_formula(seen.table(y, "y"), main_effects(names, intercept), frame, seen)
        X = frame[names].to_numpy(np.float64)
    else:
        X = read_matrix(X)
        seen = Observations.every(pd.RangeIndex(X.shape[0]), may_drop).weighted(weights)
        names = [f"x{j}" for j in range(X.shape[1])]
    design = from_matrix(X, names, seen.table(y, "y"), seen)
    return design.with_intercept() if intercept else design
