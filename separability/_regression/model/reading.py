"""Any form of model, as a design and a response."""

from collections.abc import Sequence, Set
from typing import Any

import numpy as np
import pandas as pd

from separability._errors import InputError, require_choice, require_flags
from separability._problem.labels import require_aligned
from separability._regression.model.design import (
    Design,
    from_matrix,
    read_matrix,
    require_size,
)
from separability._regression.model.fitted import from_model, is_model
from separability._regression.model.formulas import from_formula, main_effects, parse, read_frame
from separability._regression.model.observations import Observations
from separability._regression.model.response import FAMILIES, Response, read_response
from separability._text import listing


def read_model(
    X: Any,
    y: Any,
    data: Any,
    family: str | None,
    weights: Any,
    intercept: bool,
    positive: Any,
    order: Sequence[Any] | None,
    missing: str,
) -> tuple[Design, Response]:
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
    in_use = design.in_use
    response = read_response(
        design.y, in_use, family, positive, None if order is None else [*order]
    )
    require_size(response.coefficients(min(design.X.shape)))
    return design, response


def _weighted(frame: pd.DataFrame, weights: Any, may_drop: bool) -> tuple[Observations, list[str]]:
    """The rows that have weight, and the columns other than that of the weights."""
    in_use = Observations.every(frame.index, may_drop)
    if not isinstance(weights, str):
        return in_use.weighted(weights), list(frame.columns)
    if weights not in frame.columns:
        raise InputError(f"weights names {weights!r}; the columns are {listing(frame.columns)}")
    return in_use.weighted(frame[weights], weights), list(frame.columns.drop(weights))


def _is_plain(frame: pd.DataFrame) -> bool:
    """Whether every column is float64 already, or holds integers that float64 does."""
    others = frame.select_dtypes(exclude=np.float64)
    if not all(isinstance(dtype, np.dtype) and dtype.kind in "biu" for dtype in others.dtypes):
        return False
    return bool((np.abs(others.to_numpy(np.float64)) < 2**53).all())


def _from_text(formula: str, data: Any, weights: Any, may_drop: bool) -> Design:
    require_aligned(data, weights=weights)
    frame = read_frame(data)
    in_use, columns = _weighted(frame, weights, may_drop)
    return from_formula(*parse(formula, columns), frame, in_use)


def _from_table(X: Any, y: Any, weights: Any, intercept: bool, may_drop: bool) -> Design:
    require_aligned(X, y=y, weights=weights)
    if isinstance(X, pd.Series | dict) or hasattr(X, "columns"):
        frame = read_frame(X.to_frame() if isinstance(X, pd.Series) else X)
        in_use, names = _weighted(frame, weights, may_drop)
        if not _is_plain(frame[names]):
            return from_formula(in_use.table(y, "y"), main_effects(names, intercept), frame, in_use)
        X = frame[names].to_numpy(np.float64)
    else:
        X = read_matrix(X)
        in_use = Observations.every(pd.RangeIndex(X.shape[0]), may_drop).weighted(weights)
        names = [f"x{j}" for j in range(X.shape[1])]
    design = from_matrix(X, names, in_use.table(y, "y"), in_use)
    return design.with_intercept() if intercept else design
