"""From a formula's parts and a frame to the model matrix.

As in R, each variable is computed before any row is left out for a gap in another.
"""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from formulaic import ModelSpec, SimpleFormula
from formulaic.materializers import FactorValues, PandasMaterializer
from formulaic.parser.types import Factor
from formulaic.parser.types import Term as Expansion

from separability._budget import Budget
from separability._data.cells import fits_float64
from separability._data.numbers import SINGLE
from separability._errors import InputError
from separability._numeric.arrays import Array, Floats, Indices, densified
from separability._numeric.pacing import require_time
from separability._regression.model.design import (
    DENSE_COLUMNS,
    Design,
    Grouping,
    Term,
    assemble,
    is_huge,
    meanings_of,
    nearest_floats,
    require_floats,
    require_size,
    response_gaps,
)
from separability._regression.model.formula.expressions import Variable, formula_errors
from separability._regression.model.formula.syntax import (
    Parts,
    Product,
    columns_read,
    title,
    variables_in,
)
from separability._regression.model.observations import Observations, columns_of

_WRITTEN_PER_SECOND = 3e7  # entries of the model matrix, by formulaic, which cannot be stopped


class _Value(NamedTuple):
    """A variable, indexed by the positions of the rows that it is known on."""

    table: Any  # a series, or a frame of several columns
    coding: Any = None  # what formulaic's transform said of it

    @property
    def is_factor(self) -> bool:
        if getattr(self.coding, "kind", None) is Factor.Kind.CATEGORICAL:
            return True
        return self.table.ndim == 1 and self.table.dtype.kind == "O" and not is_huge(self.table)

    @property
    def width(self) -> int:
        if self.table.ndim == 2:
            return int(self.table.shape[1])
        if isinstance(self.table.dtype, pd.CategoricalDtype):
            return len(self.table.cat.categories)
        return int(self.table.nunique()) if self.is_factor else 1

    def unknown(self, rows: int) -> Array:
        """A mask of the rows that it has no entry for."""
        return np.bincount(self.table.index, minlength=rows) == 0

    def gaps(self, rows: int) -> Array:
        """The same, and those whose entry is missing."""
        return self._replace(table=self.table.dropna()).unknown(rows)

    def on(self, rows: Indices) -> "_Value":
        table = self.table if len(rows) == len(self.table) else self.table.loc[rows]
        return self._replace(table=table.set_axis(pd.RangeIndex(len(rows))))

    def for_formulaic(self) -> Any:
        table = self.table if self.is_factor else self.table.astype(np.float64)
        values = dict(table.items()) if table.ndim == 2 else table
        return values if self.coding is None else FactorValues(values, metadata=self.coding)


@dataclass(eq=False)
class _Evaluator:
    """Computes variables from the columns of a frame."""

    frame: pd.DataFrame
    budget: Budget
    states: dict[Variable, dict[str, Any]] = field(default_factory=dict)
    columns: dict[str, _Value] = field(default_factory=dict)
    given: dict[str, pd.Series] = field(default_factory=dict)  # those that became float64

    def value(self, variable: Variable) -> _Value:
        self.budget.check()
        sources = {name: self.column(name) for name in variable.columns}
        if variable.code is None:
            return sources[variable.name]
        known = np.ones(len(self.frame), bool)
        for source in sources.values() if "lag(" not in variable.code else ():  # lag counts gaps
            known &= ~source.unknown(len(known))
        rows = np.flatnonzero(known)
        given = {n: v.table.reindex(rows).reset_index(drop=True) for n, v in sources.items()}
        result = variable.evaluate(given, self.states.setdefault(variable, {}))
        with formula_errors():
            coding = getattr(result, "__formulaic_metadata__", None)
            table = _as_table(getattr(result, "__wrapped__", result), coding)
        if len(table) != len(rows):
            raise InputError(f"{variable.name!r} does not give one value for each row")
        return _Value(table.set_axis(rows), coding)

    def column(self, name: str) -> _Value:
        """In a plain dtype, without its gaps."""
        if name not in self.columns:
            column = self.frame[name].reset_index(drop=True).dropna()
            self.columns[name] = _Value(self._plain(name, column.infer_objects()))
        return self.columns[name]

    def _plain(self, name: str, column: pd.Series) -> pd.Series:
        kind = column.dtype.kind
        if isinstance(column.dtype, pd.CategoricalDtype) or kind in "mM" or is_huge(column):
            return column
        if kind in "biu":
            return column.astype(bool if kind == "b" else np.int64)
        in_use = Observations.every(self.frame.index, True).at(column.index.to_numpy())
        if kind in "fc" or (column.dtype == object and all(map(pd.api.types.is_number, column))):
            self.given[name] = column
            floats = nearest_floats(np.asarray(column), name, in_use, self.budget)
            return pd.Series(floats, column.index)
        if not pd.api.types.is_hashable(tuple(column)):
            bad = ~column.map(pd.api.types.is_hashable).to_numpy(bool)
            raise InputError(f"{in_use.place(name, bad)}: expected one number or label in a cell")
        return column.astype(object)

    def delta(self, name: str) -> float:
        """The rounding that a column passes on to what is computed from it."""
        if name not in self.given:
            return 0.0
        found = meanings_of(self.column(name).table.to_numpy()[:, None], self.budget)
        return SINGLE if found.narrow[0] else float(found.deltas[0])


def _as_table(result: Any, coding: Any) -> Any:
    if isinstance(result, dict):
        return pd.DataFrame({k: np.asarray(v) for k, v in result.items() if str(k)[:2] != "__"})
    if np.ndim(result) == 2:
        return pd.DataFrame(result, columns=getattr(coding, "column_names", None))
    return pd.Series(result).infer_objects() if np.ndim(result) else pd.Series()


def from_formula(
    parts: Parts,
    frame: pd.DataFrame,
    response: pd.DataFrame | None,
    in_use: Observations,
    budget: Budget,
) -> Design:
    """`frame`, and a response that is not in the formula, hold all of the caller's rows."""
    evaluator, variables, count = _Evaluator(frame, budget), parts.variables(), len(frame)
    gaps = {
        name: in_use.pick(evaluator.column(name).unknown(count)) for name in columns_read(variables)
    }
    gaps |= {} if response is None else response_gaps(in_use.pick(response))
    in_use = in_use.without_missing(gaps)
    values = {variable: evaluator.value(variable) for variable in variables}
    # A transform can make missing values of its own, as log(-1) does.
    in_use = in_use.without_missing(
        {v.name: in_use.pick(values[v].gaps(count)) for v in variables if v.code}
    )

    def answers(rows: Observations) -> pd.DataFrame:
        if response is not None:
            return rows.pick(response)
        return _side_by_side(parts.response, values, rows.positions)

    offset_apart = bool(in_use.offset.any())
    in_use = in_use.exposed(_offset(parts.offsets, values, in_use.positions))
    in_use = in_use.informative(answers(in_use))
    rows = in_use.positions
    used = {v: _with_used_levels(v, values[v].on(rows)) for v in variables_in(parts.predictors)}
    originals, narrow = _as_given(parts, used, evaluator, in_use)
    matrix = _model_matrix(parts.predictors, used, len(rows), budget)

    names: list[str] = []
    inherited: dict[str, float] = {}
    terms, delta = [], cache(evaluator.delta)
    for product, (_, _, columns) in zip(parts.predictors, matrix.model_spec.structure, strict=True):
        if product:
            shown = [_shown(v, used[v], evaluator, rows) for v in product]
            places = len(names) + np.arange(len(columns))
            terms.append(Term(title(product), places, {k: s[k] for s in shown for k in s}))
        names += columns
        if not _is_column(product):
            inherited |= dict.fromkeys(columns, max(map(delta, columns_read(product)), default=0))
    with formula_errors():
        X = matrix.__wrapped__.astype(np.float64, copy=False)

    def grouping(product: Sequence[Variable], joint: str = "^") -> Grouping:
        return Grouping.of(title(product, joint), _side_by_side(product, values, rows))

    return replace(
        assemble(X, names, terms, answers(in_use), in_use, budget),
        originals=originals,
        narrow=narrow,
        inherited=inherited,
        unpicked=tuple(parts.unpicked),
        effects=tuple(map(grouping, parts.effects)),
        strata=grouping(parts.strata) if parts.strata else None,
        groups=tuple(grouping(product, ":") for product in parts.groups),
        offset_apart=offset_apart,
        encode=partial(_encode, parts, matrix.model_spec, evaluator.states),
    )


def _with_used_levels(variable: Variable, value: _Value) -> _Value:
    """A call's factor has the levels that occur, as in R. A categorical column keeps its own."""
    is_categorical = value.table.ndim == 1 and isinstance(value.table.dtype, pd.CategoricalDtype)
    if variable.code and value.coding is None and is_categorical:
        return _Value(value.table.cat.remove_unused_categories())
    return value


def _is_column(product: Product) -> bool:
    return len(product) == 1 and product[0].code is None


def _as_given(
    parts: Parts, values: Mapping[Variable, _Value], evaluator: _Evaluator, in_use: Observations
) -> tuple[dict[str, Array], dict[str, Any]]:
    """The terms that float64 may only come near, and the types of those that were narrower.

    Refuses such numbers wherever they would be computed with.
    """
    originals, budget = {}, evaluator.budget
    narrow: dict[str, Any] = {}
    mixed = parts._replace(predictors=[p for p in parts.predictors if not _is_column(p)])
    computed_with = columns_read(mixed.variables())
    for name, column in evaluator.given.items():
        numbers = np.asarray(column)
        if fits_float64(numbers):
            narrow |= {name: numbers.dtype} if numbers.itemsize < 8 else {}
            continue
        if name in computed_with:
            rows = Observations.every(evaluator.frame.index, True).at(column.index.to_numpy())
            require_floats(numbers, name, rows, budget)
        if any(_is_column(product) and product[0].name == name for product in parts.predictors):
            originals[name] = np.asarray(column.loc[in_use.positions])
    for product in parts.predictors:
        for variable in product:
            if (value := values[variable]).is_factor or value.table.ndim == 2:
                continue
            if len(product) == 1 and is_huge(value.table):
                originals[_key(variable)] = value.table.to_numpy()
            elif value.table.dtype.kind not in "bf":
                require_floats(np.asarray(value.table), variable.name, in_use, budget)
    return originals, narrow


def _model_matrix(
    predictors: Sequence[Product], values: Mapping[Variable, _Value], rows: int, budget: Budget
) -> Any:
    width_of = {variable: value.width for variable, value in values.items()}
    widths = [math.prod(width_of[variable] for variable in product) for product in predictors]
    if max(widths, default=1) > 1:
        require_size(
            sum(width for width in widths if width > 1),
            f", {max(widths):,} of them for {title(predictors[widths.index(max(widths))])!r}",
            ". Fixed effects do not count: write a factor after a |, as in 'y ~ x | g'",
        )
    is_sparse = sum(widths) > max(DENSE_COLUMNS, 10 * len(widths))
    require_time(budget, rows * (len(widths) if is_sparse else sum(widths)) / _WRITTEN_PER_SECOND)
    one = [Factor("1", eval_method="literal")]
    formula = SimpleFormula(
        [Expansion([Factor(_key(v), eval_method="lookup") for v in p] or one) for p in predictors]
    )
    with formula_errors():
        return _Materializer(values, rows).get_model_matrix(
            formula, output="sparse" if is_sparse else "numpy", na_action="ignore"
        )


def _key(variable: Variable) -> str:
    """formulaic would take a column named 1 for the intercept, and drop it."""
    return "`1`" if variable.name == "1" else variable.name


class _Materializer(PandasMaterializer):
    """formulaic's, on variables that are computed already. It keeps levels that start with __."""

    INTERFACE_EXPLICIT_OVERRIDES = False  # formulaic's metaclass would ask for a decorator

    def __init__(self, values: Mapping[Variable, _Value], rows: int) -> None:
        given = {_key(variable): value.for_formulaic() for variable, value in values.items()}
        if len(given) < len(values):
            raise InputError("a column is named like one of the formula's calls; rename it")
        super().__init__(pd.DataFrame(index=pd.RangeIndex(rows)), given)

    def _flatten_encoded_evaled_factor(self, name: str, values: Any) -> dict[str, Any]:
        about = getattr(values, "__formulaic_metadata__", None)
        if isinstance(values, dict) and about and about.kind is Factor.Kind.CATEGORICAL:
            return {about.get_format().format(name=name, field=k): v for k, v in values.items()}
        return super()._flatten_encoded_evaled_factor(name, values)


def _encode(
    parts: Parts, spec: ModelSpec, states: dict[Variable, dict[str, Any]], new: Any
) -> tuple[Floats, Floats]:
    """New rows of the model matrix, and their offset. A gap or an unknown level gives NaN."""
    predictors, budget = variables_in(parts.predictors), Budget()
    frame = columns_of(new, columns_read([*predictors, *parts.offsets]), budget)
    evaluator, count = _Evaluator(frame, budget, states), len(frame)
    X, offset = np.full((count, len(spec.column_names)), np.nan), np.zeros(count)
    if not (known := frame.notna().all(axis=1).to_numpy(copy=True)).any():
        return X, offset
    values = {variable: evaluator.value(variable) for variable in [*predictors, *parts.offsets]}
    for variable, value in values.items():
        known &= ~value.gaps(count)
        levels = spec.encoder_state.get(_key(variable), (None, {}))[1].get("categories")
        if levels is not None:
            known[value.table.index[~value.table.isin(levels)]] = False
    if len(rows := np.flatnonzero(known)):
        with formula_errors(), warnings.catch_warnings(action="ignore"):
            materializer = _Materializer({v: values[v].on(rows) for v in predictors}, len(rows))
            X[rows] = densified(materializer.get_model_matrix(spec).__wrapped__)
        offset[rows] = _offset(parts.offsets, values, rows)
    return X, offset


def _side_by_side(
    variables: Sequence[Variable], values: Mapping[Variable, _Value], rows: Indices
) -> pd.DataFrame:
    tables = [pd.DataFrame(values[variable].on(rows).table) for variable in variables]
    names = [v.name for v, table in zip(variables, tables, strict=True) for _ in table]
    return pd.concat(tables, axis=1).set_axis(names, axis=1)


def _offset(
    offsets: Sequence[Variable], values: Mapping[Variable, _Value], rows: Indices
) -> Floats:
    with formula_errors():
        parts = (values[variable].on(rows).table.to_numpy(np.float64) for variable in offsets)
        return sum(parts, np.zeros(len(rows)))


def _shown(variable: Variable, value: _Value, source: _Evaluator, rows: Indices) -> dict[str, Any]:
    """The variables by which to describe this one: columns where that is true to it."""
    columns = {name: source.column(name).on(rows).table for name in variable.columns}
    if value.table.ndim == 2:
        are_dummies = value.table.isin([0, 1]).all(axis=None)
        return {n: c.astype("category") for n, c in columns.items()} if are_dummies else columns
    table = value.table.astype("category") if value.is_factor and variable.code else value.table
    for name, column in columns.items():
        if variable.code is None or np.array_equal(np.asarray(column), np.asarray(table)):
            return {name: table}
    return {variable.name: table}
