"""From a formula and a frame to the model matrix, through formulaic."""

import math
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from formulaic import ModelSpec, SimpleFormula
from formulaic.parser.types import Factor
from formulaic.utils.stateful_transforms import stateful_eval

from separability._budget import Budget
from separability._errors import InputError
from separability._numeric.arrays import Array, Floats, densified
from separability._regression.model.design import (
    DENSE_COLUMNS,
    Design,
    Grouping,
    Term,
    as_floats,
    assemble,
    require_size,
    response_gaps,
)
from separability._regression.model.digits import SPACING
from separability._regression.model.frames import Table, prepared
from separability._regression.model.functions import Materializer
from separability._regression.model.observations import Observations
from separability._regression.model.syntax import (
    LOOKUP,
    Parts,
    alias,
    columns_read,
    factors_of,
    formula_errors,
)
from separability._regression.pacing import require_time

_WRITTEN_PER_SECOND = 3e7  # entries of the model matrix, by formulaic, which cannot be stopped


def from_formula(
    parts: Parts,
    frame: pd.DataFrame,
    response: pd.DataFrame | None,
    in_use: Observations,
    budget: Budget,
) -> Design:
    """`frame`, and a response that is not in the formula, hold all of the caller's rows."""
    predictors = parts.predictors
    frame = frame[columns_read(parts.factors(), list(frame.columns))]
    gaps = {name: column.isna().to_numpy() for name, column in in_use.pick(frame).items()}
    gaps |= {} if response is None else response_gaps(in_use.pick(response))
    in_use = in_use.without_missing(gaps)
    data, spacings = prepared(in_use.pick(frame), in_use, budget)
    materializer, evaluated = Materializer(data), in_use.positions
    values = _values(parts.factors(), materializer, budget)
    y = _side_by_side(parts.response, values) if response is None else in_use.pick(response)
    if large := _overflowing_integers(predictors, values, data):
        data = data.astype(dict.fromkeys([*large, *map(alias, large)], np.float64))
        materializer = Materializer(data)
        values |= _values(factors_of(predictors), materializer, budget)
    # A transform can make missing values of its own, as log(-1) does.
    in_use = in_use.without_missing({expr: _gaps(value) for expr, value in values.items()})
    offset_apart = bool(in_use.offset.any())
    offset = _offset(parts.offsets, values, len(data))
    in_use = in_use.exposed(offset[np.isin(evaluated, in_use.positions)])
    in_use = in_use.answered(y[np.isin(evaluated, in_use.positions)])
    if not (kept := np.isin(evaluated, in_use.positions)).all():
        y, data, values = y[kept], data[kept], {expr: v[kept] for expr, v in values.items()}

    for factor in factors_of(predictors):
        if isinstance(value := values[factor.expr], pd.Series) and value.dtype.kind in "iumMc":
            as_floats(np.asarray(value), factor.expr, in_use, budget)  # or formulaic may change it
    matrix = _model_matrix(predictors, materializer, values, kept, budget)
    names: list[str] = []
    terms, rounding = [], []
    for term, _, columns in matrix.model_spec.structure:
        if factors := factors_of([term]):
            shown = {k: v for f in factors for k, v in _shown(f, values[f.expr], data).items()}
            title = ":".join(factor.expr for factor in term.factors)
            terms.append(Term(title, len(names) + np.arange(len(columns)), shown))
        names += columns
        sources = columns_read(factors, list(frame))
        rounding += [max([SPACING, *(spacings.get(name, 0) for name in sources)])] * len(columns)
    with formula_errors():
        X = matrix.__wrapped__.astype(np.float64, copy=False)
    return replace(
        assemble(X, names, terms, np.array(rounding), y, in_use, budget),
        effects=tuple(_grouping(factors_of([term]), values) for term in parts.effects),
        strata=_grouping(parts.strata, values) if parts.strata else None,
        offset_apart=offset_apart,
        encode=partial(_encode, matrix.model_spec, parts.offsets),
    )


def _model_matrix(
    predictors: SimpleFormula,
    materializer: Materializer,
    values: dict[str, Any],
    kept: Array,
    budget: Budget,
) -> Any:
    levels = {factor.expr: _levels(values[factor.expr]) for factor in factors_of(predictors)}
    widths = [math.prod(levels.get(f.expr, 1) for f in term.factors) for term in predictors]
    if max(widths, default=1) > 1:
        widest = str(predictors[int(np.argmax(widths))])
        require_size(
            sum(width for width in widths if width > 1),
            f", {max(widths):,} of them for {widest!r}",
            ". Fixed effects do not count: write a factor after a |, as in 'y ~ x | g'",
        )
    is_sparse = sum(widths) > max(DENSE_COLUMNS, 10 * len(widths))
    require_time(
        budget, len(kept) * (len(widths) if is_sparse else sum(widths)) / _WRITTEN_PER_SECOND
    )
    with formula_errors():
        return materializer.get_model_matrix(
            predictors,
            set(np.flatnonzero(~kept).tolist()),
            output="sparse" if is_sparse else "numpy",
            na_action="ignore",
        )


def _encode(spec: ModelSpec, offsets: Sequence[Factor], new: Any) -> tuple[Floats, Floats]:
    """New rows of the model matrix, and their offset. A gap or an unknown level gives NaN."""
    budget, factors = Budget(), factors_of(spec.formula)
    table = Table(new, budget)
    frame = table.frame(columns_read([*factors, *offsets], table.names))
    X, offset = np.full((len(frame), len(spec.column_names)), np.nan), np.zeros(len(frame))
    if not (whole := frame.notna().all(axis=1).to_numpy()).any():
        return X, offset
    data, _ = prepared(frame[whole], Observations.every(frame.index, True).keeping(whole), budget)
    materializer = Materializer(data)
    if large := _overflowing_integers(
        spec.formula, _values(factors, materializer, budget, spec), data
    ):
        materializer = Materializer(data.astype(dict.fromkeys(large, np.float64)))
    with formula_errors(), warnings.catch_warnings(action="ignore"):
        rows = densified(materializer.get_model_matrix(spec).__wrapped__).astype(np.float64)
    for expr, value in _values(factors, materializer, budget, spec).items():
        if (levels := spec.encoder_state.get(expr, (None, {}))[1].get("categories")) is not None:
            rows[~value.isin(levels).to_numpy()] = np.nan
    X[whole] = rows
    offset[whole] = _offset(offsets, _values(offsets, materializer, budget), len(data))
    return X, offset


def _values(
    factors: Sequence[Factor], materializer: Materializer, budget: Budget, spec: Any = None
) -> dict[str, Any]:
    """With a `spec`, splines and the like keep the knots that they were fitted with."""
    values = {}
    for factor in factors:
        budget.check()
        values[factor.expr] = _evaluate(factor, materializer, spec.transform_state if spec else {})
    return values


def _side_by_side(factors: Sequence[Factor], values: dict[str, Any]) -> pd.DataFrame:
    tables = [pd.DataFrame(values[factor.expr]) for factor in factors]
    names = [factor.expr for factor, table in zip(factors, tables, strict=True) for _ in table]
    return pd.concat(tables, axis=1).set_axis(names, axis=1)


def _offset(factors: Sequence[Factor], values: dict[str, Any], rows: int) -> Floats:
    with formula_errors():
        return sum((values[f.expr].to_numpy(np.float64) for f in factors), np.zeros(rows))


def _grouping(factors: Sequence[Factor], values: dict[str, Any]) -> Grouping:
    table = _side_by_side(factors, values)
    return Grouping.of("^".join(factor.expr for factor in factors), [c for _, c in table.items()])


def _evaluate(factor: Factor, materializer: Materializer, state: Any) -> Any:
    if factor.eval_method is LOOKUP:
        return materializer.data[factor.expr]
    with formula_errors():
        value = stateful_eval(factor.expr, materializer.layered_context, None, state, None)
        kind = getattr(getattr(value, "__formulaic_metadata__", None), "kind", None)
        while hasattr(value, "__wrapped__"):
            value = value.__wrapped__
        if isinstance(value, dict):
            value = {key: part for key, part in value.items() if not str(key).startswith("__")}
        table = pd.DataFrame(value).reset_index(drop=True)
    if len(table) != materializer.nrows:
        raise InputError(f"{factor.expr!r} does not give one value for each row")
    if table.shape[1] > 1:
        return table
    column = table.iloc[:, 0]
    return column.astype("category") if kind is Factor.Kind.CATEGORICAL else column


def _overflowing_integers(
    predictors: SimpleFormula, values: dict[str, Any], data: pd.DataFrame
) -> list[str]:
    """The integer columns whose products or powers need floats, as int64 wraps without a word."""
    whole = [name for name, column in data.items() if column.dtype.kind in "iu"]
    whole = [name for name in whole if _reach(data[name]) <= 2**53]
    if not whole:
        return []
    floats = Materializer(data.astype(dict.fromkeys(whole, np.float64)))

    def wraps(factor: Factor) -> bool:
        if factor.eval_method is LOOKUP or not set(whole) & set(columns_read([factor], list(data))):
            return False
        with suppress(TypeError, ValueError):  # categories and bit masks have no use for floats
            if not isinstance(getattr(values[factor.expr], "dtype", None), pd.CategoricalDtype):
                wide = _evaluate(factor, floats, {})
                return not np.allclose(values[factor.expr], wide, equal_nan=True)
        return False

    wrapped = {factor for factor in factors_of(predictors) if wraps(factor)}
    large: set[str] = set()
    for term in predictors:
        factors = factors_of([term])
        if wrapped & {*factors} or math.prod(_reach(values[f.expr]) for f in factors) > 2**53:
            numbers = [f for f in factors if _reach(values[f.expr]) > 1 or f in wrapped]
            large.update(columns_read(numbers, list(data)))
    return [name for name in whole if name in large]


def _reach(value: Any) -> int:
    """How much larger an integer factor can make a product."""
    if isinstance(value, pd.DataFrame) or value.dtype.kind not in "iu":
        return 1
    return max(1, int(value.max()), -int(value.min()))


def _gaps(value: Any) -> Array:
    return pd.DataFrame(value).isna().any(axis=1).to_numpy()


def _levels(value: Any) -> int:
    if isinstance(value, pd.DataFrame):
        return int(value.shape[1])
    if isinstance(value.dtype, pd.CategoricalDtype):
        return len(value.cat.categories)
    return int(value.nunique()) if value.dtype.kind == "O" else 1


def _shown(factor: Factor, value: Any, data: pd.DataFrame) -> dict[str, Any]:
    """The variables by which to describe a factor: columns where that is true to it."""
    sources = {name: data[name] for name in columns_read([factor], list(data))}
    if factor.eval_method is LOOKUP or isinstance(value, pd.DataFrame):
        return sources
    for name, column in sources.items():
        if np.array_equal(np.asarray(column), np.asarray(value)):
            return {name: value}
    return {factor.expr: value}
