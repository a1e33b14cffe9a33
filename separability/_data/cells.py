"""A caller's array or nested lists as a numpy array in which no number has changed."""

import math
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from separability._budget import Budget
from separability._data.rationals import ratio
from separability._data.tensors import in_numpy_type, is_tensor, untensored
from separability._errors import InputError
from separability._numeric.arrays import Array, Floats

_NUMBERS = (int, float, Fraction, Decimal, np.integer, np.floating, np.bool_)
_CELLS_AT_ONCE = 2**16


def steps(rows: int, budget: Budget, width: int = 1) -> Iterator[slice]:
    """Runs of rows that Python can walk in a few hundredths of a second, while time lasts."""
    step = max(1, _CELLS_AT_ONCE // max(1, width))
    for start in range(0, rows, step):
        budget.check()
        yield slice(start, start + step)


def read_array(
    X: Any, argument: str = "X", budget: Budget | None = None, decimal: bool = False
) -> Array:
    """The cells in the type that holds them, or as objects. A masked array stays masked."""
    if isinstance(X, list | tuple) and X:
        return _read_rows(X, argument, budget or Budget(), decimal)
    if type(X) is np.ndarray and X.ndim:
        return in_numpy_type(X)
    advice = (
        f"{argument} must be a table with a row for each point, such as an array, "
        f"a list of rows or a data frame, not {type(X).__name__}"
    )
    X = untensored(X, argument)
    try:
        values = X if np.ma.is_masked(X) else in_numpy_type(np.asarray(X))
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{advice} ({error})") from error
    if values.ndim == 0 and values.dtype.kind in "OUS":
        raise InputError(advice)
    if isinstance(X, Sequence) and not isinstance(X, memoryview) and values.size:
        return _read_rows(list(X), argument, budget or Budget(), decimal)
    return values


def _read_rows(rows: Sequence[Any], argument: str, budget: Budget, decimal: bool) -> Array:
    parts: list[Array] = []
    rows = [untensored(row, argument) for row in rows] if is_tensor(rows[0]) else rows
    for span in steps(len(rows), budget, _length(rows[0])):
        try:
            parts.append(_unchanged(rows[span], decimal))
            if parts[-1].shape[1:] != parts[0].shape[1:]:
                raise ValueError("the rows differ in shape")
        except (TypeError, ValueError, RuntimeError) as error:
            for row, cells in enumerate(rows[span], span.start):
                if _length(cells) != _length(rows[0]):
                    fault = f"{_length(cells)} values, but row 0 has {_length(rows[0])}"
                    raise InputError(f"{argument}, row {row}: {fault}") from error
            raise InputError(f"{argument} must be a table of numbers") from error
    if len(parts) == 1:
        return parts[0]
    dtype = common_type(parts)
    return np.concatenate([converted(part, dtype, decimal, budget) for part in parts])


def _length(row: Any) -> int:
    return len(row) if hasattr(row, "__len__") and getattr(row, "ndim", None) != 0 else 1


def _unchanged(rows: Sequence[Any], decimal: bool) -> Array:
    """numpy alone makes text of numbers beside text, rounds integers beside floats, adds digits
    to narrow floats beside wide ones, and drops the masks of rows.
    """
    values = in_numpy_type(np.asarray(rows))
    kind = values.dtype.kind
    is_changed = kind in "US" or any(issubclass(t, np.ma.MaskedArray) for t in {*map(type, rows)})
    if kind == "f" and values.size:
        is_changed |= float(np.fmax.reduce(np.abs(values), axis=None)) >= 2**53
    if not (is_changed or (decimal and kind in "fO")) or values.ndim > 2 or not values.size:
        return values
    cells = list(rows) if values.ndim == 1 else [cell for row in rows for cell in row]
    floats = {np.dtype(t) for t in {*map(type, cells)} if issubclass(t, float | np.floating)}
    if not is_changed and floats <= {values.dtype}:
        return values
    return np.fromiter(cells, object, len(cells)).reshape(values.shape)


def is_plain(dtype: np.dtype[Any]) -> bool:
    """Whether a type holds booleans, integers or floats of at most 64 bits."""
    return dtype.kind in "biuf" and dtype.itemsize <= 8


def common_type(parts: Sequence[Array]) -> np.dtype[Any]:
    """A type that holds the cells of every part."""
    if all(part.dtype == parts[0].dtype for part in parts):
        return parts[0].dtype
    return np.dtype(np.float64 if all(map(fits_float64, parts)) else object)


def fits_float64(values: Array) -> bool:
    if values.dtype.kind in "iu":
        return max(int(values.max(initial=0)), -int(values.min(initial=0))) <= 2**53
    return values.dtype.kind in "bf" and values.itemsize <= 8


def converted(values: Array, dtype: np.dtype[Any], decimal: bool, budget: Budget) -> Array:
    """`values` in their `common_type`. With `decimal`, a narrow float keeps its shortest digits."""
    budget.check()
    if values.dtype == dtype:
        return values
    if values.dtype.kind in "mM":  # `astype` may turn a time into a bare count
        return np.fromiter(values.flat, object, values.size).reshape(values.shape)
    if decimal and values.dtype.kind == "f" and values.itemsize < 8:
        values = widened_by_digits(values, budget)
    return values.astype(dtype, copy=False)


def with_integers(floats: Floats, integers: Mapping[int, int]) -> Array:
    """A column of floats in which some rows hold integers that are too large for them."""
    if not integers:
        return floats
    cells = np.array([int(x) if x.is_integer() else x for x in floats.tolist()], object)
    cells[list(integers)] = np.array(list(integers.values()), object)
    return cells


def widened_by_digits(values: Array, budget: Budget) -> Floats:
    """Narrow floats in float64, such that 0.1 stays 0.1 and is not 0.10000000149011612."""
    wide = np.empty(values.shape)
    with np.printoptions(legacy=False):
        for span in steps(len(values), budget, values[:1].size):
            wide[span] = values[span].astype(str)
    return wide


def nearest_float(value: Any, decimal: bool = False) -> float:
    """Correctly rounded. NaN for what is no real number, or is past float64's range."""
    if not isinstance(value, _NUMBERS) or isinstance(value, np.timedelta64):
        return math.nan
    try:
        if isinstance(value, Fraction) or (decimal and isinstance(value, np.floating)):
            numerator, denominator = ratio(value, decimal)
            return numerator / denominator
        return float(value)
    except (OverflowError, ValueError):
        return math.nan


def changed_by_float64(values: Array, budget: Budget | None = None) -> Array:
    """A mask of the cells of a column that are no number, or not the same number in float64.

    An integer, a fraction or a `Decimal` is the same if it is its float's shortest decimal.
    """
    changed = np.zeros(len(values), bool)
    if not fits_float64(values):
        for span in steps(len(values), budget or Budget(), 8):
            changed[span] = [_is_changed(value) for value in values[span]]
    return changed


def _is_changed(value: Any) -> bool:
    number = nearest_float(value)
    if isinstance(value, float | np.floating):
        return bool(np.longdouble(number) != value) and not math.isnan(number)
    return not math.isfinite(number) or ratio(number, True) != ratio(value, False)


def is_missing(cell: Any) -> bool:
    if cell is None or cell is np.ma.masked:
        return True
    try:
        return bool(cell != cell)
    except (TypeError, ArithmeticError):  # pandas.NA has no truth value; a signalling NaN raises
        return True
    except ValueError:  # an array
        return False


def missing_cells(values: Array, budget: Budget | None = None) -> Array:
    """A mask of NaN, NaT, None, pandas' NA and what is masked."""
    if type(values) is np.ndarray and values.dtype.kind in "biuf":
        return np.isnan(values) if values.dtype.kind == "f" else np.zeros(values.shape, bool)
    missing, values = np.ma.getmaskarray(values), np.ma.getdata(values)
    if values.dtype.kind in "fcmM":
        return missing | np.isnan(values)
    if values.dtype.kind in "OT":
        cells, missing = values.reshape(-1), missing.flatten()
        for span in steps(len(cells), budget or Budget()):
            if not {*map(type, cells[span])} <= {str, int}:
                missing[span] |= np.fromiter(map(is_missing, cells[span]), bool)
    return missing.reshape(values.shape)
