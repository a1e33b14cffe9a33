"""A formula's operators on whole columns. Integers never wrap, and a missing value stays one."""

import operator
from decimal import Decimal
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from separability._numeric.arrays import Array, Floats
from separability._proof.separation.rows import in_decimal_units
from separability._regression.model.design import is_huge

_OPERATORS: dict[str, Any] = {  # by their names in `ast`
    "Add": operator.add,
    "Sub": operator.sub,
    "Mult": operator.mul,
    "Div": operator.truediv,
    "FloorDiv": operator.floordiv,
    "Mod": operator.mod,
    "Pow": operator.pow,
    "Eq": operator.eq,
    "NotEq": operator.ne,
    "Lt": operator.lt,
    "LtE": operator.le,
    "Gt": operator.gt,
    "GtE": operator.ge,
    "In": lambda values, among: pd.Series(values).isin(np.atleast_1d(np.asarray(among, object))),
    "NotIn": lambda values, among: ~_OPERATORS["In"](values, among),
}
_EXACT = 2**53  # floats hold every whole number up to here
_HIGHEST_POWER = 16


def calculate(name: str, left: Any, right: Any, is_decimal: bool) -> Any:
    """With `is_decimal`, typed numbers give the float nearest to the result on their decimals."""
    if name not in _OPERATORS:
        raise TypeError(f"the operator {name} is not supported")
    a, b = _numbers(left), _numbers(right)
    if a is None or b is None:
        return _OPERATORS[name](left, right)
    result = _OPERATORS[name](a.astype(np.float64), b.astype(np.float64))
    is_small_power = name == "Pow" and not b.ndim and b % 1 == 0 and 1 <= b <= _HIGHEST_POWER
    keeps_whole = (name not in ("Div", "Pow") or is_small_power) and np.isfinite(result).all()
    if keeps_whole and "f" not in (a.dtype.kind, b.dtype.kind):
        result = _on_integers(name, a, b, result)
    elif any(part.ndim and is_huge(part) for part in (a, b)):
        raise ValueError("float64 would round whole numbers this large; subtract a start first")
    elif is_decimal and is_small_power:
        result = reduce(lambda power, _: calculate("Mult", power, a, True), range(1, int(b)), a)
    elif is_decimal and name in ("Add", "Sub", "Mult", "Div"):
        result = _on_decimals(name, a.astype(np.float64), b.astype(np.float64), result)
    result = np.asarray(result)
    return pd.Series(result) if result.ndim == 1 else result if result.ndim else result.item()


def _numbers(value: Any) -> Array | None:
    """None for categories, text, dates and the like. R counts TRUE as 1."""
    if isinstance(getattr(value, "dtype", None), pd.CategoricalDtype):
        return None
    is_whole = isinstance(value, float) and value.is_integer()  # R has no other way to type 1e18
    values = np.asarray(int(Decimal(str(value))) if is_whole else value)
    if values.dtype == object and pd.api.types.infer_dtype(values.ravel()) == "integer":
        return values
    return np.asarray(values * 1) if values.dtype.kind in "biuf" else None


def _on_integers(name: str, a: Array, b: Array, rounded: Floats) -> Array:
    if not any(is_huge(np.atleast_1d(part)) for part in (a, b)):
        return rounded.astype(np.int64) if np.abs(rounded).max() < _EXACT else rounded
    exact = np.asarray(_OPERATORS[name](a.astype(object), b.astype(object)), object)
    return exact.astype(np.int64) if np.abs(rounded).max() < 2**62 else exact


def _on_decimals(name: str, a: Floats, b: Floats, rounded: Floats) -> Floats:
    """As a quotient of whole floats, which rounds once."""
    typed = [in_decimal_units(np.nan_to_num(part).ravel()) for part in (a, b)]
    if typed[0] is None or typed[1] is None:
        return rounded
    (m, p), (n, q) = typed[0], typed[1]
    m, n, unit = m.reshape(a.shape), n.reshape(b.shape), float(max(p, q))
    bottom: Any
    if name == "Mult":
        top, bottom = m * n, np.float64(p * q)
    elif name == "Div":
        top, bottom = m * (unit / p), n * (unit / q)
    else:
        top, bottom = _OPERATORS[name](m * (unit / p), n * (unit / q)), np.float64(unit)
    is_exact = (np.abs(top) < _EXACT) & (np.abs(bottom) <= 1e22) & np.isfinite(rounded)
    return np.where(is_exact, top / bottom, rounded)


def compare(name: str, left: Any, right: Any) -> Any:
    if name not in _OPERATORS:
        raise TypeError(f"the comparison {name} is not supported")
    unknown = pd.isna(left) if name.endswith("In") else pd.isna(left) | pd.isna(right)
    return _truths(_OPERATORS[name](left, right), unknown)


def connect(is_any: bool, *operands: Any) -> Any:
    """R's | or &: one operand that settles the answer outweighs those that are missing."""
    values = np.array(np.broadcast_arrays(*operands), np.float64)
    is_settled = (~np.isnan(values) & ((values != 0) == is_any)).any(axis=0)
    return _truths(is_settled == is_any, ~is_settled & np.isnan(values).any(axis=0))


def negate(operand: Any) -> Any:
    values = np.asarray(operand, np.float64)
    return _truths(values == 0, np.isnan(values))


def _truths(truths: Any, unknown: Any) -> Any:
    truths = np.where(unknown, np.nan, truths) if np.any(unknown) else truths
    return pd.Series(truths) if np.ndim(truths) == 1 else truths
