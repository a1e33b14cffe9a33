"""Any form of model, as a design and the `Model` that the cone is built from."""

from collections.abc import Sequence, Set
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from separability._budget import Budget
from separability._data.cells import fits_float64
from separability._data.columns import is_frame
from separability._data.labels import require_aligned
from separability._errors import Argument, InputError, require_choice, require_flags
from separability._numeric.arrays import Floats, densified
from separability._regression.model.design import Design, from_matrix, read_matrix, require_size
from separability._regression.model.families import Family, read_family
from separability._regression.model.fitted import from_model, is_model
from separability._regression.model.formulas import from_formula
from separability._regression.model.frames import Table
from separability._regression.model.inequalities import Model, constraints
from separability._regression.model.observations import Observations
from separability._regression.model.response import MIXED, read_response
from separability._regression.model.syntax import columns_read, main_effects, parse
from separability._text import listing


class Study(NamedTuple):
    """A model as the caller described it, and as the solver sees it."""

    design: Design
    model: Model
    family: Family


class _RowOptions(NamedTuple):
    weights: Any
    offset: Any
    may_drop: bool

    def named_columns(self, columns: list[str]) -> list[str]:
        named = {"weights": self.weights, "offset": self.offset}
        for argument, name in named.items():
            if isinstance(name, str) and name not in columns:
                raise InputError(
                    Argument(argument), f" names {name!r}; the columns are {listing(columns)}"
                )
        return [name for name in named.values() if isinstance(name, str)]

    def rows_of(self, frame: pd.DataFrame, timed: bool) -> Observations:
        def given(value: Any, argument: str) -> tuple[Any, str]:
            return (frame[value], value) if isinstance(value, str) else (value, argument)

        every = Observations.every(frame.index, self.may_drop, timed)
        return every.weighted(*given(self.weights, "weights")).with_offset(
            *given(self.offset, "offset")
        )


def read_study(
    X: Any,
    y: Any = None,
    *,
    data: Any = None,
    family: Any = None,
    weights: Any = None,
    offset: Any = None,
    intercept: bool = True,
    positive: Any = None,
    order: Sequence[Any] | None = None,
    missing: str = "error",
    budget: Budget,
) -> Study:
    """The arguments are those of `diagnose`."""
    require_choice("missing", missing, ("error", "drop"))
    chosen = None if family is None else read_family(family)
    if order is not None and (isinstance(order, str | Set) or not np.iterable(order)):
        raise InputError(Argument("order"), f" must be a list of labels, not {order!r}")
    if data is not None and not isinstance(X, str):
        raise InputError("data goes with a formula; give X and y without it")
    require_flags(intercept=intercept)
    options = _RowOptions(weights, offset, missing == "drop")
    if isinstance(X, str):
        if (y is not None and data is not None) or not intercept:
            raise InputError("a formula names its own response, and drops the intercept by '0 +'")
        design, chosen = _from_text(X, y if data is None else data, chosen, options, budget)
    elif is_model(X):
        design, own = from_model(X, *options, budget)
        if y is not None or (chosen and chosen.name != own.name):
            raise InputError(f"the model has its own response and its own family, {own.name}")
        chosen, encode = own, design.encode or partial(_encode_matrix, design.names, False)
        design = replace(design, encode=encode)
    elif y is None:
        raise InputError("y is needed, unless X is a formula or a statsmodels model")
    else:
        chosen = chosen or Family("binomial")
        design = _from_table(
            X, y, chosen.name, intercept or chosen.name == "ordinal", options, budget
        )
    budget.check()
    return _study(design, chosen, positive, None if order is None else [*order])


def _study(design: Design, family: Family, positive: Any, order: list[Any] | None) -> Study:
    if design.effects and (design.strata or family.name not in ("binomial", "poisson")):
        raise InputError(
            "fixed effects after | are for the binomial and Poisson families, without strata(); "
            "write C(g) among the terms instead"
        )
    if design.strata and (family.name not in ("binomial", "cox") or family.variant):
        raise InputError("strata() is for the Cox model and the conditional logit")
    if design.effects or design.strata or family.name == "cox":
        design = design.without_intercept()
    elif family.name == "ordinal" and not design.starts_with_intercept():
        design = design.with_intercept()  # which the thresholds then replace
    if not design.names and not design.effects:
        raise InputError("the model has no coefficients")
    response = read_response(design.y, design.in_use, family.name, positive, order)
    require_size(response.coefficients(min(design.X.shape)))
    effects = tuple(grouping.codes for grouping in design.effects)
    model = Model(
        design.X, design.spacings, response, effects, design.strata and design.strata.codes
    )
    if design.strata and (response.codes == MIXED).any():
        raise InputError("a conditional logit needs a row for each case and each control")
    if model.compares_rows and not len(constraints(model.with_columns(np.arange(0))).owners):
        pair = "an event and another row at risk" if family.name == "cox" else "both outcomes"
        raise InputError(f"no stratum holds {pair}, so the model has nothing to compare")
    return Study(design, model, family)


def _from_text(
    formula: str, data: Any, family: Family | None, options: _RowOptions, budget: Budget
) -> tuple[Design, Family]:
    require_aligned(data, weights=options.weights, offset=options.offset)
    table = Table(data, budget)
    named = options.named_columns(table.names)
    parts = parse(formula, [name for name in table.names if name not in named])
    family = family or Family("cox" if parts.is_survival else "binomial")
    if parts.is_survival and family.name != "cox":
        raise InputError("Surv(time, event) goes with ", Argument("family", "cox"))
    frame = table.frame(list(dict.fromkeys(columns_read(parts.factors(), table.names) + named)))
    design = from_formula(parts, frame, None, options.rows_of(frame, family.name == "cox"), budget)
    if parts.is_survival and design.y.shape[1] == 1:  # Surv(time): nothing is censored
        design = replace(design, y=pd.DataFrame({"time": design.y.iloc[:, 0], "event": 1}))
    picked = columns_read(parse(formula, []).factors(), table.names)
    return replace(design, unpicked=tuple(frame.columns.difference(picked))), family


def _from_table(
    X: Any, y: Any, family: str, intercept: bool, options: _RowOptions, budget: Budget
) -> Design:
    require_aligned(X, y=y, weights=options.weights, offset=options.offset)
    columns = None
    if isinstance(X, pd.Series | dict) or is_frame(X):
        table = Table(X.to_frame() if isinstance(X, pd.Series) else X, budget)
        named, frame = options.named_columns(table.names), table.frame(table.names)
        in_use = options.rows_of(frame, family == "cox")
        names = columns = [name for name in table.names if name not in named]
        if not _is_plain(frame[names]):
            response = in_use.table(y, "y", budget)
            design = from_formula(main_effects(names, intercept), frame, response, in_use, budget)
            return replace(design, unpicked=tuple(names))
        X = frame[names].to_numpy(np.float64)
    else:
        X = read_matrix(X, budget)
        options.named_columns([])
        in_use = options.rows_of(pd.DataFrame(index=pd.RangeIndex(X.shape[0])), family == "cox")
        names = [f"x{j}" for j in range(X.shape[1])]
    design = from_matrix(X, names, in_use.table(y, "y", budget), in_use, budget)
    encode = partial(_encode_matrix, columns, intercept)
    design = replace(design, encode=encode, unpicked=tuple(columns or ()))
    return design.with_intercept() if intercept and family != "cox" else design


def _is_plain(frame: pd.DataFrame) -> bool:
    """Whether every column is float64 already, or holds integers that float64 does."""
    others = frame.select_dtypes(exclude=np.float64)
    if not all(isinstance(dtype, np.dtype) and dtype.kind in "biu" for dtype in others.dtypes):
        return False
    return all(fits_float64(column.to_numpy()) for _, column in others.items())


def _encode_matrix(columns: list[str] | None, intercept: bool, new: Any) -> tuple[Floats, Floats]:
    """New rows of a model that was given as numbers. A frame's columns are found by name."""
    if columns is not None and (is_frame(new) or isinstance(new, dict)):
        table = Table(new, Budget())
        if absent := [name for name in columns if name not in table.names]:
            raise InputError(f"the new data lacks the columns {listing(absent)}")
        new = table.frame(columns).astype(np.float64)
    try:
        X = np.ma.filled(densified(read_matrix(new, Budget())).astype(np.float64), np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"the new data must hold numbers: {error}") from error
    return np.column_stack([np.ones(len(X)), X]) if intercept else X, np.zeros(len(X))
