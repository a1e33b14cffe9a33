"""Any form of model, as a design and the `Model` that the cone is built from."""

from collections.abc import Sequence, Set
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from separability._answer.storage import jsonable, restored
from separability._budget import Budget
from separability._data.cells import fits_float64
from separability._data.columns import is_frame
from separability._data.labels import require_aligned
from separability._data.table import Table
from separability._errors import Argument, InputError, require_choice, require_flags
from separability._numeric.arrays import Floats, densified
from separability._proof.separation.rows import Meaning
from separability._regression.model.design import Design, from_matrix, read_matrix, require_size
from separability._regression.model.families import Family, is_of_statsmodels, read_family
from separability._regression.model.fitted import from_model, libraries_of
from separability._regression.model.fitters import from_lifelines, of_pyfixest
from separability._regression.model.formula.matrix import from_formula
from separability._regression.model.formula.syntax import columns_read, main_effects, parse
from separability._regression.model.inequalities import Model, constraints, require_few_classes
from separability._regression.model.meaning import read_numbers
from separability._regression.model.observations import Observations, columns_of, named_table
from separability._regression.model.response import MIXED, read_response
from separability._regression.model.settings import FitSettings
from separability._regression.model.traps import refuse_ids, refuse_total
from separability._text import listing


class PlainTable(NamedTuple):
    """How a table of numbers and one column of responses became the model."""

    intercept: bool  # whether one was added
    positive: Any  # the binomial success
    float_bits: int


class Question(NamedTuple):
    robust: bool  # whether numbers are read by the rule
    decimal: bool
    table: PlainTable | None  # for a checker that builds no model matrix


class Study(NamedTuple):
    """A model as the caller described it, and as the solver sees it."""

    design: Design
    model: Model
    family: Family
    settings: FitSettings
    question: Question


class _RowOptions(NamedTuple):
    weights: Any
    offset: Any
    exposure: Any
    may_drop: bool
    has_positive: bool  # then a response of 0 may be the success

    @property
    def columns(self) -> dict[str, Any]:
        return {"weights": self.weights, "offset": self.offset, "exposure": self.exposure}

    def named_columns(self, columns: Sequence[str]) -> list[str]:
        for argument, name in self.columns.items():
            if isinstance(name, str) and name not in columns:
                raise InputError(
                    Argument(argument), f" names {name!r}; the columns are {listing(columns)}"
                )
        return [name for name in self.columns.values() if isinstance(name, str)]

    def rows_of(self, frame: pd.DataFrame, family: str) -> Observations:
        knows_zero = family in ("binomial", "poisson", "cox") and not self.has_positive
        in_use = Observations.every(frame.index, self.may_drop, family == "cox", knows_zero)
        return self.applied(in_use, frame)

    def applied(self, in_use: Observations, frame: Any = None) -> Observations:
        def given(value: Any, argument: str) -> tuple[Any, str]:
            return (frame[value], value) if isinstance(value, str) else (value, argument)

        in_use = in_use.weighted(*given(self.weights, "weights"))
        in_use = in_use.with_offset(*given(self.offset, "offset"))
        return in_use.with_exposure(*given(self.exposure, "exposure"))


def read_study(
    X: Any,
    y: Any = None,
    *,
    data: Any = None,
    family: Any = None,
    weights: Any = None,
    offset: Any = None,
    exposure: Any = None,
    intercept: bool = True,
    positive: Any = None,
    order: Sequence[Any] | None = None,
    missing: str = "error",
    keep_ids: bool = False,
    robust: bool | None = None,
    decimal: bool = False,
    budget: Budget,
) -> Study:
    """The arguments are those of `diagnose`."""
    require_choice("missing", missing, ("error", "drop"))
    robust = not decimal if robust is None else robust
    require_flags(intercept=intercept, keep_ids=keep_ids, decimal=decimal, robust=robust)
    if order is not None and (isinstance(order, str | Set) or not np.iterable(order)):
        raise InputError(Argument("order"), f" must be a list of labels, not {order!r}")
    chosen = None if family is None else read_family(family)
    options = _RowOptions(weights, offset, exposure, missing == "drop", positive is not None)
    own_family = family() if isinstance(family, type) else family
    settings = FitSettings(family=own_family if is_of_statsmodels(family) else None)
    libraries = libraries_of(X) & {"statsmodels", "lifelines", "pyfixest"}
    if isinstance(X, str) or libraries - {"statsmodels"}:
        if (y is not None and data is not None) or not intercept:
            raise InputError("a formula names its own response, and drops the intercept by '0 +'")
        y, data = None, y if data is None else data
    elif data is not None:
        raise InputError("data goes with a formula; give X and y without it")
    if isinstance(X, str):
        design, chosen = _from_text(X, data, chosen, options, budget)
    elif libraries:
        design, own, settings = _from_library(X, libraries, data, options, budget)
        if y is not None or (chosen and chosen.name != own.name):
            raise InputError(f"the model has its own response and its own family, {own.name}")
        chosen = own
    elif y is None:
        raise InputError("y is needed, unless X is a formula or a fitted model")
    else:
        chosen = chosen or Family("binomial")
        intercept |= chosen.name == "ordinal"
        design = _from_table(X, y, chosen.name, intercept, options, budget)
    budget.check()
    design, model = _posed(design, chosen, positive, None if order is None else [*order])
    may_move = bool(model.effects) or model.compares_rows
    matrix, meaning = read_numbers(design, may_move, robust, decimal, budget)
    model = replace(model, X=matrix, meaning=meaning)
    if not keep_ids:
        refuse_ids(design, model.response, budget)
    is_table = not (libraries or isinstance(X, str))
    table = _plain_table(design, model, intercept) if is_table else None
    return Study(design, model, chosen, settings, Question(bool(robust), bool(decimal), table))


def _plain_table(design: Design, model: Model, intercept: bool) -> PlainTable | None:
    in_use, response = design.in_use, model.response
    is_whole = len(in_use.positions) + len(in_use.dropped) == len(in_use.index)
    is_plain = is_whole and design.y.shape[1] == 1 and not response.counted
    if not is_plain or any(term.variables for term in design.terms):
        return None
    bits = min((8 * dtype.itemsize for dtype in design.narrow.values()), default=64)
    positive = jsonable(response.classes[-1]) if response.family == "binomial" else None
    return PlainTable(bool(intercept), restored(Any, positive), bits)


def _posed(
    design: Design, family: Family, positive: Any, order: list[Any] | None
) -> tuple[Design, Model]:
    if design.effects and (design.strata or family.name not in ("binomial", "poisson")):
        raise InputError(
            "fixed effects after | are for the binomial and Poisson families, without strata(); "
            "write C(g) among the terms instead"
        )
    if design.strata and family not in (Family("binomial"), Family("cox")):
        raise InputError("strata() is for the Cox model and the conditional logit")
    if design.effects or design.strata or family.name == "cox":
        design = design.without_intercept()
    elif family.name == "ordinal" and not design.starts_with_intercept():
        design = design.with_intercept()  # which the thresholds then replace
    if not design.names and not design.effects:
        raise InputError("the model has no coefficients")
    response = read_response(design.y, design.in_use, family.name, positive, order)
    response = response.under_log_link() if family.link == "log" else response
    require_size(response.coefficients(min(design.X.shape)))
    if family.name == "multinomial":
        require_few_classes(design.X, len(response.classes))
    effects = tuple(grouping.codes for grouping in design.effects)
    strata = design.strata and design.strata.codes
    model = Model(design.X, Meaning.whole(len(design.names)), response, effects, strata)
    if design.strata and (response.codes == MIXED).any():
        raise InputError("a conditional logit needs a row for each case and each control")
    if model.compares_rows and not len(constraints(model.with_columns(np.arange(0))).owners):
        pair = "an event and another row at risk" if family.name == "cox" else "both outcomes"
        raise InputError(f"no stratum holds {pair}, so the model has nothing to compare")
    return design, model


def _from_library(
    fit: Any, libraries: set[str], data: Any, options: _RowOptions, budget: Budget
) -> tuple[Design, Family, FitSettings]:
    if "statsmodels" in libraries:
        options.named_columns([])
        design, family, settings = from_model(fit, options.applied, options.may_drop, budget)
        encode = design.encode or partial(_encode_matrix, design.names, False)
        return replace(design, encode=encode), family, settings
    if given := [name for name, value in options.columns.items() if value is not None]:
        raise InputError(Argument(given[0]), " cannot be added to this fit; diagnose its formula")
    if "lifelines" in libraries:
        design, settings = from_lifelines(fit, data, budget)
        return design, Family("cox"), settings
    own = of_pyfixest(fit, data)
    options = options._replace(weights=own.weights, offset=own.offset, may_drop=True)
    return *_from_text(own.formula, data, own.family, options, budget), own.settings


def _from_text(
    formula: str, data: Any, family: Family | None, options: _RowOptions, budget: Budget
) -> tuple[Design, Family]:
    require_aligned(data, **options.columns)
    table = named_table(data, budget)
    named = options.named_columns(columns := table.names or ())
    parts = parse(formula, columns, named)
    family = family or Family("cox" if parts.is_survival else "binomial")
    if parts.is_survival and family.name != "cox":
        raise InputError("Surv(time, event) goes with ", Argument("family", "cox"))
    read = list(dict.fromkeys(columns_read(parts.variables()) + named))
    frame = columns_of(data, read, budget, table)
    if not isinstance(data, Table):  # a file's totals are dealt with where its flags are known
        refuse_total(frame)
    design = from_formula(parts, frame, None, options.rows_of(frame, family.name), budget)
    if parts.is_survival and design.y.shape[1] == 1:  # Surv(time): nothing is censored
        design = replace(design, y=pd.DataFrame({"time": design.y.iloc[:, 0], "event": 1}))
    return replace(design, data=data), family


def _from_table(
    X: Any, y: Any, family: str, intercept: bool, options: _RowOptions, budget: Budget
) -> Design:
    require_aligned(X, y=y, **options.columns)
    data = X.to_frame() if isinstance(X, pd.Series) else X
    if not (isinstance(data, dict | Table) or is_frame(data)):
        X, data, columns = read_matrix(X, budget), None, None
        frame, names = (
            pd.DataFrame(index=pd.RangeIndex(X.shape[0])),
            [f"x{j}" for j in range(X.shape[1])],
        )
        options.named_columns([])
    else:
        frame = columns_of(data, None, budget)
        named = options.named_columns(list(frame))
        names = columns = [name for name in frame if name not in named]
    in_use = options.rows_of(frame, family)
    response = in_use.table(y, "y", budget)
    if columns is not None:
        if not isinstance(data, Table):
            refuse_total(frame, response)
        if not _is_plain(frame[names]):
            design = from_formula(main_effects(names, intercept), frame, response, in_use, budget)
            return replace(design, data=data)
        X = frame[names].to_numpy(np.float64)
    design = from_matrix(X, names, response, in_use, budget)
    encode = partial(_encode_matrix, columns, intercept)
    design = replace(design, encode=encode, unpicked=tuple(columns or ()), data=data)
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
        new = columns_of(new, columns, Budget()).astype(np.float64)
    try:
        X = np.ma.filled(densified(read_matrix(new, Budget())).astype(np.float64), np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"the new data must hold numbers: {error}") from error
    return np.column_stack([np.ones(len(X)), X]) if intercept else X, np.zeros(len(X))
