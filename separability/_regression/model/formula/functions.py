"""What a formula may call: formulaic's transforms, and the functions that R users type.

Each has R's own arguments and no others, so that any other is refused by name.
"""

from collections.abc import Callable
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from formulaic.transforms import TRANSFORMS, C, stateful_transform
from scipy import special

STEPS = {"floor", "ceiling", "ceil", "round", "trunc", "sign", "cut", "digitize", "as_integer"}
EXPANDING = {"bs", "ns", "cr", "cs", "cc", "poly", "cut"}  # into as many columns as they are told
INSTEAD = {
    "cluster": 'leave it out, and give fit() cov_type="cluster"',
    "rcs": "write ns(x, df)",
    **dict.fromkeys(["s", "te", "pspline"], "it is penalised; write ns(x, df) or bs(x, df)"),
    **dict.fromkeys(["frailty", "ridge"], "it is penalised, which diagnose cannot judge"),
    "tt": "split the rows in time, and write Surv(start, stop, event)",
    **dict.fromkeys(["strata", "offset"], "it must be a term of its own, on the right of ~"),
    **dict.fromkeys(["Surv", "cbind"], "it must be the whole left of the formula"),
}

_cubic_spline: Any = TRANSFORMS["cr"]
_contrasts: Any = TRANSFORMS["contr"]


def _column(values: Any) -> pd.Series:
    return pd.Series(getattr(values, "__wrapped__", values))


def _listed(values: Any) -> list[Any]:
    return list(values) if np.ndim(values) else [values]


def _text(level: Any) -> str:
    return f"{level:.15g}" if isinstance(level, float) else str(level)


def _among(levels: Any, wanted: Any) -> list[Any]:
    """The wanted levels, each as the data has it. R matches them by their text."""
    own = {_text(level): level for level in levels}
    return [own.get(_text(level), level) for level in _listed(wanted)]


@stateful_transform
def factor(
    x: Any, levels: Any = None, labels: Any = None, ordered: bool = False, _state: Any = None
) -> pd.Series:
    """A value that is not among the levels is missing."""
    column = _column(x).astype("category").cat.remove_unused_categories()
    own = list(column.cat.categories)
    levels = _state.setdefault("levels", own if levels is None else _among(own, levels))
    column = column.cat.set_categories(levels, ordered)
    return column if labels is None else column.cat.rename_categories(_listed(labels))


def ordered_factor(x: Any, levels: Any = None) -> Any:
    return C(factor(x, levels, ordered=True), _contrasts.poly)


def coded(data: Any, contrasts: Any = None, *, levels: Any = None, **options: Any) -> Any:
    """formulaic's C, but that one counts a value outside the levels as the reference."""
    return C(data if levels is None else factor(data, levels), contrasts, levels=levels, **options)


@stateful_transform
def relevel(x: Any, ref: Any, _state: Any = None) -> pd.Series:
    column = factor(x)
    (first,) = _among(levels := list(column.cat.categories), ref)
    if not _state.setdefault("is_a_level", first in levels):  # new data need not hold it
        raise ValueError(f"relevel() finds no level {ref!r}")
    return column.cat.set_categories([first, *(level for level in levels if level != first)])


@stateful_transform
def indicators(
    factor_var: Any, var: Any = None, ref: Any = None, keep: Any = None, _state: Any = None
) -> Any:
    """fixest's i(): a factor; or a column for each level but `ref`, times `var` if it is given."""
    column = factor(factor_var)
    if var is not None and ref is None and not np.ndim(var):  # as in i(year, 2002)
        var, ref = None, var
    if var is None and ref is None and keep is None:
        return column
    if var is not None and _column(var).dtype.kind not in "biuf":
        raise TypeError("i() takes a number after the factor; for two factors write a:b")
    if not _state:
        levels = list(column.cat.categories)
        left_out = [] if ref is None else levels[:1] if ref is True else _among(levels, ref)
        kept = levels if keep is None else _among(levels, keep)
        if absent := [level for level in [*left_out, *kept] if level not in levels]:
            raise ValueError(f"i() finds no level {absent[0]!r}")
        _state.update(levels=levels, kept=[v for v in levels if v in kept and v not in left_out])
    sizes = np.where(column.isin(_state["levels"]), 1.0 if var is None else var, np.nan)
    return {level: sizes * (column == level).to_numpy() for level in _state["kept"]}


@stateful_transform
def cut(
    x: Any,
    breaks: Any,
    labels: Any = None,
    include_lowest: bool = False,
    right: bool = True,
    _state: Any = None,
) -> pd.Series:
    """A value outside the breaks is missing. A count of intervals spans the data, as in R."""
    if not _state and np.ndim(breaks):
        _state["edges"] = np.sort(np.asarray(breaks, np.float64))
    elif not _state:
        low, high = np.nanmin(x), np.nanmax(x)
        _state["edges"] = np.linspace(low, high, int(breaks) + 1)
        _state["edges"][[0, -1]] += (high - low) / 1000 * np.array([-1, 1])
    edges, values = _state["edges"], np.asarray(x, np.float64)
    codes = np.searchsorted(edges, values, "left" if right else "right") - 1
    if include_lowest:
        codes[values == edges[0 if right else -1]] = 0 if right else len(edges) - 2
    codes[codes == len(edges) - 1] = -1
    if labels is False:
        return pd.Series(np.where(codes < 0, np.nan, codes + 1))
    names = [f"({a:g},{b:g}]" if right else f"[{a:g},{b:g})" for a, b in pairwise(edges)]
    if include_lowest:
        end = 0 if right else -1
        names[end] = f"[{names[end][1:-1]}]"
    if labels is not None and len(names := _listed(labels)) != len(edges) - 1:
        raise ValueError("cut() needs a label for each interval")
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index(names)))


def interaction(*factors: Any) -> pd.Series:
    """A level for each combination that occurs. The first factor varies fastest."""
    columns = [factor(values) for values in factors]
    codes = np.column_stack([column.cat.codes for column in columns[::-1]])
    found, cells = np.unique(codes, axis=0, return_inverse=True)
    names = [
        ".".join(_text(c.cat.categories[k]) for c, k in zip(columns, cell[::-1], strict=True))
        for cell in found
    ]
    is_whole = np.asarray((found >= 0).all(axis=1))
    cells = np.where(is_whole[cells], np.cumsum(is_whole)[cells] - 1, -1)
    return pd.Series(pd.Categorical.from_codes(cells, pd.Index(names)[is_whole]))


@stateful_transform
def ns(x: Any, df: int = 1, knots: Any = None, _state: Any = None) -> Any:
    """A natural cubic spline with R's knots. With an intercept it spans what R's columns do."""
    if not _state:
        inner = np.nanquantile(x, np.linspace(0, 1, df + 1)[1:-1]) if knots is None else knots
        _state.update(inner=np.atleast_1d(inner).tolist(), spline={})
    if not _state["inner"]:
        return x
    return _cubic_spline(x, knots=_state["inner"], constraints="center", _state=_state["spline"])


def as_numeric(x: Any) -> pd.Series:
    """Of a factor, as in R, the number of each row's level."""
    column = _column(x)
    if isinstance(column.dtype, pd.CategoricalDtype):
        return (column.cat.codes.astype(np.int64) + 1).where(column.notna())
    if column.dtype.kind in "mM":
        raise TypeError("as.numeric() cannot tell the unit of a time; write (b - a).dt.days")
    return pd.to_numeric(column, errors="coerce") * 1


def ifelse(test: Any, yes: Any, no: Any) -> pd.Series:
    test = np.asarray(test, np.float64)
    yes, no = (
        np.asarray(v, object if np.asarray(v).dtype.kind in "OU" else None) for v in (yes, no)
    )
    return pd.Series(np.where(test != 0, yes, no)).where(~np.isnan(test)).infer_objects()


def _of_one(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """numpy would take a second argument for the place of the result."""
    return lambda x: function(x)


def _summary(function: Callable[..., Any]) -> Any:
    """Of the values that are not missing. New data gets the number of the model's own."""

    @stateful_transform
    def summary(x: Any, *, na_rm: bool = True, _state: Any = None) -> Any:
        return _state.setdefault("value", function(_column(x)))

    return summary


@stateful_transform
def quantile(
    x: Any, probs: Any = (0, 0.25, 0.5, 0.75, 1), na_rm: bool = True, _state: Any = None
) -> Any:
    return _state.setdefault("value", np.nanquantile(x, probs))


def seq(start: float, to: float, by: float | None = None) -> list[float]:
    by = (1 if to >= start else -1) if by is None else by
    return [start + by * step for step in range(int((to - start) / by + 1 + 1e-10))]


def _log(x: Any, base: float | None = None) -> Any:
    exact: dict[Any, Any] = {None: np.log, 2: np.log2, 10: np.log10}
    return exact[base](x) if base in exact else np.log(x) / np.log(base or 0)


def _is_na(x: Any) -> None:
    raise TypeError("is.na() cannot be used, as rows with a gap are left out; fill the gaps first")


_ELEMENTWISE = "abs sqrt exp expm1 log1p log2 log10 cos sin tan cosh sinh tanh floor trunc sign"
_RENAMED = {"ceiling": "ceil", **{f"a{f}": f"arc{f}" for f in ("cos", "sin", "tan", "sinh")}}

FUNCTIONS: dict[str, Any] = {
    **TRANSFORMS,
    **{name: _of_one(getattr(np, name)) for name in _ELEMENTWISE.split()},
    **{name: _of_one(getattr(np, numpy_name)) for name, numpy_name in _RENAMED.items()},
    **{
        name: _summary(getattr(pd.Series, name)) for name in ("mean", "median", "min", "max", "sum")
    },
    "sd": _summary(pd.Series.std),
    "var": _summary(pd.Series.var),
    "IQR": _summary(lambda x: x.quantile(0.75) - x.quantile(0.25)),
    "quantile": quantile,
    "log": _log,
    "atan2": lambda y, x: np.arctan2(y, x),
    "qlogis": _of_one(special.logit),
    "plogis": _of_one(special.expit),
    "exp10": lambda x: 10.0**x,  # formulaic's own has the two the wrong way round
    "round": lambda x, digits=0: np.round(x, digits),
    "pmin": lambda *columns: reduce(np.minimum, columns),
    "pmax": lambda *columns: reduce(np.maximum, columns),
    "ifelse": ifelse,
    "C": coded,
    "factor": factor,
    "as_factor": factor,
    "ordered": ordered_factor,
    "as_ordered": _of_one(ordered_factor),
    "relevel": relevel,
    "interaction": interaction,
    "i": indicators,
    "cut": cut,
    "ns": ns,
    "as_numeric": as_numeric,
    "as_double": as_numeric,
    "as_integer": lambda x: np.trunc(as_numeric(x)),
    "as_character": lambda x: _column(x).astype(object).map(_text, na_action="ignore"),
    "is_na": _is_na,
    "c": lambda *values: [value for some in values for value in _listed(some)],
    "seq": seq,
    "TRUE": True,
    "FALSE": False,
    "T": True,
    "F": False,
    "pi": np.pi,
    "Inf": np.inf,
    "NA": np.nan,
}
