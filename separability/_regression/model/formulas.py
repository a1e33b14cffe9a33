"""Data frames and formulas, through formulaic.

Only the formula's own text is ever parsed. A column's name becomes a factor that is looked up.
"""

import ast
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import pandas as pd
from formulaic import Formula, SimpleFormula
from formulaic.errors import FormulaicError
from formulaic.materializers import PandasMaterializer
from formulaic.parser import types
from formulaic.utils.stateful_transforms import stateful_eval
from pandas.api.types import infer_dtype, is_hashable

from separability._errors import InputError
from separability._problem.arrays import Array
from separability._regression.model.design import (
    DENSE_COLUMNS,
    Design,
    Term,
    as_floats,
    assemble,
    require_size,
    response_gaps,
)
from separability._regression.model.digits import SPACING
from separability._regression.model.observations import Observations, plain_column
from separability._text import listing

_LOOKUP, _LITERAL = types.Factor.EvalMethod.LOOKUP, types.Factor.EvalMethod.LITERAL


def read_frame(data: Any) -> pd.DataFrame:
    """A pandas frame with distinct names in text, from pandas, polars, Arrow or a dict."""
    if not isinstance(data, pd.DataFrame):
        if hasattr(data, "columns"):
            data = {n: plain_column(data[n]) for n in getattr(data, "column_names", data.columns)}
        if not isinstance(data, Mapping):
            raise InputError("a formula needs data=, a data frame or a dict of columns")
        try:
            data = pd.DataFrame(data)
        except ValueError as error:
            raise InputError(f"data must hold columns of one length: {error}") from error
    names = pd.Index([str(name) for name in data.columns])
    if names.has_duplicates:
        raise InputError(f"more than one column is named {listing(names[names.duplicated()])}")
    return data.set_axis(names, axis=1)


def parse(formula: str, columns: list[str]) -> tuple[SimpleFormula, SimpleFormula]:
    """The two sides, with `.` standing for the columns that are not on the left."""
    response, _ = _sides(formula, [])
    looked_up = [factor.expr for factor in _factors(response) if factor.eval_method is _LOOKUP]
    left = columns_read([response], columns + looked_up)
    return _sides(formula, [name for name in columns if name not in left])


def _sides(formula: str, columns: list[str]) -> tuple[SimpleFormula, SimpleFormula]:
    with _formula_errors():
        available = {"__formulaic_variables_available__": [_alias(name) for name in columns]}
        parsed: Any = Formula(formula, _context=available)
    sides = getattr(parsed, "lhs", None), getattr(parsed, "rhs", None)
    if not (
        isinstance(sides[0], SimpleFormula) and isinstance(sides[1], SimpleFormula) and sides[0]
    ):
        raise InputError(f"the formula must read 'response ~ terms', not {formula!r}")
    return sides[0], sides[1]


def main_effects(columns: list[str], intercept: bool) -> SimpleFormula:
    factors = [types.Factor("1", eval_method=_LITERAL)] * intercept
    factors += [types.Factor(_alias(name), eval_method=_LOOKUP) for name in columns]
    return SimpleFormula([types.Term([factor]) for factor in factors])


def columns_read(sides: list[SimpleFormula], columns: list[str]) -> list[str]:
    """The columns that these sides of a formula use."""
    used = {name for factor in _factors(*sides) for name in _variables(factor, columns)}
    return [name for name in columns if name in used]


def from_formula(
    response: SimpleFormula | pd.DataFrame,
    predictors: SimpleFormula,
    frame: pd.DataFrame,
    in_use: Observations,
) -> Design:
    """`frame`, and a response that is a frame, hold all of the caller's rows."""
    is_given = isinstance(response, pd.DataFrame)
    sides = [predictors] if is_given else [response, predictors]
    frame = frame[columns_read(sides, list(frame.columns))]
    gaps = {name: column.isna().to_numpy() for name, column in in_use.pick(frame).items()}
    in_use = in_use.without_missing(
        gaps | (response_gaps(in_use.pick(response)) if is_given else {})
    )
    data, spacings = _prepared(in_use.pick(frame), in_use)
    materializer, evaluated = PandasMaterializer(data), in_use.positions
    values = {factor.expr: _evaluate(factor, materializer) for factor in _factors(*sides)}
    y = in_use.pick(response) if is_given else _response(response, values)
    if large := _overflowing_integers(predictors, values, data):
        data = data.astype(dict.fromkeys([*large, *map(_alias, large)], np.float64))
        materializer = PandasMaterializer(data)
        values |= {factor.expr: _evaluate(factor, materializer) for factor in _factors(predictors)}
    # A transform can make missing values of its own, as log(-1) does.
    in_use = in_use.without_missing({expr: _gaps(value) for expr, value in values.items()})
    in_use = in_use.answered(y[np.isin(evaluated, in_use.positions)])
    if not (kept := np.isin(evaluated, in_use.positions)).all():
        y, data, values = y[kept], data[kept], {expr: v[kept] for expr, v in values.items()}

    for factor in _factors(predictors):
        if isinstance(value := values[factor.expr], pd.Series) and value.dtype.kind in "iumMc":
            as_floats(np.asarray(value), factor.expr, in_use)  # refuses what formulaic would change
    levels = {factor.expr: _levels(values[factor.expr]) for factor in _factors(predictors)}
    widths = [math.prod(levels.get(f.expr, 1) for f in term.factors) for term in predictors]
    if max(widths, default=1) > 1:
        widest = str(predictors[int(np.argmax(widths))])
        require_size(sum(w for w in widths if w > 1), f", {max(widths):,} of them for {widest!r}")
    output = "sparse" if sum(widths) > max(DENSE_COLUMNS, 10 * len(widths)) else "numpy"
    with _formula_errors():
        matrix: Any = materializer.get_model_matrix(
            predictors, set(np.flatnonzero(~kept).tolist()), output=output, na_action="ignore"
        )
        X = matrix.__wrapped__.astype(np.float64, copy=False)

    names: list[str] = []
    terms, rounding = [], []
    for term, _, columns in matrix.model_spec.structure:
        factors = _factors([term])
        sources = [name for factor in factors for name in _variables(factor, list(frame))]
        if factors:
            shown = {k: v for f in factors for k, v in _shown(f, values[f.expr], data).items()}
            terms.append(Term(_title(term), len(names) + np.arange(len(columns)), shown))
        names += columns
        rounding += [max([SPACING, *(spacings.get(name, 0) for name in sources)])] * len(columns)
    return assemble(X, names, terms, np.array(rounding), y, in_use)


@contextmanager
def _formula_errors() -> Iterator[None]:
    """A formula is the user's own code, and can fail in any way."""
    try:
        with np.errstate(all="ignore"):
            yield
    except MemoryError:
        raise
    except Exception as error:
        reason = str(error).partition("\n")[0]
        reason = (
            reason if isinstance(error, FormulaicError) else f"{type(error).__name__}: {reason}"
        )
        if isinstance(error, SyntaxError):
            reason += '; inside a call, write Q("name") for a column whose name is no Python name'
        raise InputError(f"the formula cannot be used: {reason}") from error


def _alias(name: str) -> str:
    """formulaic would take a column named 1 for the intercept, and drop it."""
    return "`1`" if name == "1" else name


def _title(term: types.Term) -> str:
    return ":".join(factor.expr for factor in term.factors)


def _factors(*sides: Any) -> list[types.Factor]:
    factors = (factor for side in sides for term in side for factor in term.factors)
    return [factor for factor in dict.fromkeys(factors) if factor.eval_method is not _LITERAL]


def _variables(factor: types.Factor, columns: list[str]) -> list[str]:
    if factor.eval_method is _LOOKUP:
        name = "1" if factor.expr == _alias("1") and "1" in columns else factor.expr
        if name not in columns:
            raise InputError(f"the formula names {name!r}; the columns are {listing(columns)}")
        return [name]
    # formulaic's own list misses the arguments of poly(x) and the like, and Q("x").
    with _formula_errors():
        code = re.sub(r"`([^`]*)`", lambda quoted: f"Q({quoted[1]!r})", factor.expr)
        nodes = list(ast.walk(ast.parse(code.strip(), mode="eval")))
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    callees = {call.func for call in calls}
    read: set[Any] = {
        node.id for node in nodes if isinstance(node, ast.Name) and node not in callees
    }
    for call in calls:
        if isinstance(call.func, ast.Name) and call.func.id == "Q":
            read.update(given.value for given in call.args if isinstance(given, ast.Constant))
    return [name for name in columns if name in read]


def _prepared(frame: pd.DataFrame, in_use: Observations) -> tuple[pd.DataFrame, dict[str, float]]:
    """Plain dtypes, which formulaic reads without surprises, and each number's spacing."""
    columns, spacings = {}, {}
    for name, column in frame.items():
        column = column.infer_objects() if column.dtype == object else column
        kind = column.dtype.kind
        if isinstance(column.dtype, pd.PeriodDtype | pd.IntervalDtype):
            column = column.astype("category")
        elif kind == "b":
            column = column.astype(bool)
        elif kind in "iu":  # narrow integers would overflow in an interaction
            column = column.astype(np.int64 if column.max() < 2**63 else np.uint64)
        elif kind == "f" or (column.dtype == object and _holds_numbers(column)):
            floats, spacings[name] = as_floats(np.asarray(column), name, in_use)
            column = pd.Series(floats)
        elif kind in "SU" or isinstance(column.dtype, pd.StringDtype):
            column = column.astype(object)
        elif column.dtype == object and not is_hashable(tuple(column)):
            bad = ~column.map(is_hashable).to_numpy(bool)
            raise InputError(f"{in_use.place(name, bad)}: expected one number or label in a cell")
        columns[name] = columns[_alias(name)] = column.reset_index(drop=True)
    return pd.DataFrame(columns, index=pd.RangeIndex(len(frame)), copy=False), spacings


def _holds_numbers(column: pd.Series) -> bool:
    return infer_dtype(column) in ("decimal", "mixed-integer-float")


def _evaluate(factor: types.Factor, materializer: PandasMaterializer) -> Any:
    if factor.eval_method is _LOOKUP:
        return materializer.data[factor.expr]
    with _formula_errors():
        value = stateful_eval(factor.expr, materializer.layered_context, None, {}, None)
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
    return column.astype("category") if kind is types.Factor.Kind.CATEGORICAL else column


def _overflowing_integers(
    predictors: SimpleFormula, values: dict[str, Any], data: pd.DataFrame
) -> list[str]:
    """The integer columns whose products or powers need floats, as int64 wraps without a word."""
    whole = [name for name, column in data.items() if column.dtype.kind in "iu"]
    whole = [name for name in whole if _reach(data[name]) <= 2**53]
    if not whole:
        return []
    floats = PandasMaterializer(data.astype(dict.fromkeys(whole, np.float64)))

    def wraps(factor: types.Factor) -> bool:
        if factor.eval_method is _LOOKUP or not _variables(factor, whole):
            return False
        with suppress(TypeError, ValueError):  # categories and bit masks have no use for floats
            if not isinstance(getattr(values[factor.expr], "dtype", None), pd.CategoricalDtype):
                wide = _evaluate(factor, floats)
                return not np.allclose(values[factor.expr], wide, equal_nan=True)
        return False

    wrapped = {factor for factor in _factors(predictors) if wraps(factor)}
    large: set[str] = set()
    for term in predictors:
        factors = _factors([term])
        if wrapped & {*factors} or math.prod(_reach(values[f.expr]) for f in factors) > 2**53:
            numbers = [f for f in factors if _reach(values[f.expr]) > 1 or f in wrapped]
            large.update(name for factor in numbers for name in _variables(factor, list(data)))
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


def _response(side: SimpleFormula, values: dict[str, Any]) -> pd.DataFrame:
    if any(len(term.factors) > 1 or not _factors([term]) for term in side):
        raise InputError("the left of the formula must be a response, or 'successes + failures'")
    parts = [pd.DataFrame(values[_title(term)]) for term in side]
    names = [_title(term) for term, part in zip(side, parts, strict=True) for _ in part]
    return pd.concat(parts, axis=1).set_axis(names, axis=1)


def _shown(factor: types.Factor, value: Any, data: pd.DataFrame) -> dict[str, Any]:
    """The variables by which to describe a factor: columns where that is true to it."""
    sources = {name: data[name] for name in _variables(factor, list(data))}
    if factor.eval_method is _LOOKUP or isinstance(value, pd.DataFrame):
        return sources
    for name, column in sources.items():
        if np.array_equal(np.asarray(column), np.asarray(value)):
            return {name: value}
    return {factor.expr: value}
