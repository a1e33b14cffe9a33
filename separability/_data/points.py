"""Turn the caller's X into a `Source`, or say what is wrong with it and where."""

import math
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from separability._budget import Budget, require_memory
from separability._data.cells import (
    common_type,
    converted,
    is_missing,
    nearest_float,
    read_array,
    steps,
)
from separability._data.columns import Column, is_frame, is_series, read_column, read_frame
from separability._data.sources import Chunked, Rounded, Source, Sparse, Stored, map_chunks
from separability._errors import Argument, InputError, require_flags
from separability._numeric.arrays import TINY, Array, Indices

_CHECKED_AT_ONCE = 2**17


class Points(NamedTuple):
    source: Source
    columns: tuple[str, ...] | None  # a data frame's names


class Naming(NamedTuple):
    """How a refusal cites a cell."""

    argument: str
    columns: tuple[str, ...] | None = None
    rows: Indices | None = None  # the caller's position of each row, where some were left out

    def bad_value(self, value: object, row: int, column: int) -> InputError:
        name = column if self.columns is None else repr(self.columns[column])
        place = (
            f"{self.argument}, row {row if self.rows is None else self.rows[row]}, column {name}"
        )
        if isinstance(value, str | bytes):
            fault = f"found the text {str(value)[:40]!r}; drop the column or code it as numbers"
            option = Argument("one_hot", True), " to code categories as columns of 0 and 1"
        elif is_missing(value):
            shown = "a masked value" if value is np.ma.masked else "NaN or None"
            fault = f"{shown} stands for a missing number; fill it in"
            option = Argument("missing", "drop"), " to leave out such rows"
        else:
            shown = str(value)[:40]
            return InputError(f"{place}: {shown} is not a finite real number in float64's range")
        # Only questions about labelled data have these options.
        return InputError(f"{place}: {fault}", *((", or pass ", *option) * (self.argument == "X")))


def read_points(
    X: Any,
    *,
    decimal: bool = False,
    argument: str = "X",
    budget: Budget | None = None,
    names: tuple[str, ...] | None = None,
    rows: Indices | None = None,
) -> Points:
    """Validate an array, list, data frame, sparse matrix or Dask array. Arrays are not copied.

    For a matrix made from the caller's data, `names` and `rows` say how a refusal cites its cells.
    """
    require_flags(decimal=decimal)
    if isinstance(X, Source):  # the file reader's, which keeps digits that a float would lose
        return Points(X, None)
    budget = budget or Budget()
    naming = Naming(argument, names, rows)
    if sparse.issparse(X):
        return Points(_read_sparse(X, decimal, naming), None)
    if (chunked := dask_data(X)) is not None:
        return Points(_read_chunked(chunked, decimal, naming, budget), None)
    if is_frame(X):
        return _read_table(X, decimal, argument, budget)
    if is_series(X):
        values = _stacked([read_column(X, argument, budget)], decimal, naming, budget)
    else:
        values = read_array(X, argument, budget, decimal)
    return Points(_read_dense(values, decimal, naming, budget), None)


def dask_data(X: Any) -> Any:
    """X if it is a Dask collection, the Dask array inside an xarray, or else None."""
    inner = getattr(X, "data", None) if hasattr(type(X), "dims") else X
    return inner if hasattr(inner, "__dask_graph__") else None


def _read_table(X: Any, decimal: bool, argument: str, budget: Budget) -> Points:
    is_pandas = hasattr(X, "iloc")
    if is_pandas and len(set(X.dtypes)) <= 1 and all(isinstance(t, np.dtype) for t in X.dtypes):
        naming = Naming(argument, tuple(map(str, X.columns)))
        values = X.to_numpy()  # which copies nothing
    else:
        columns = read_frame(X, argument, budget)
        naming = Naming(argument, tuple(column.name for column in columns))
        values = _stacked(columns, decimal, naming, budget)
    return Points(_read_dense(values, decimal, naming, budget), naming.columns)


def _stacked(columns: Sequence[Column], decimal: bool, naming: Naming, budget: Budget) -> Array:
    """The columns in one array, with no rounding where their types differ."""
    if not columns:
        raise InputError(f"{naming.argument} has no columns")
    parts = [_numbers(column, j, naming, budget) for j, column in enumerate(columns)]
    dtype = common_type(parts)
    values = np.empty((len(parts[0]), len(parts)), dtype, order="F")
    for j, part in enumerate(parts):
        values[:, j] = converted(part, dtype, decimal, budget)
    return values


def _numbers(column: Column, position: int, naming: Naming, budget: Budget) -> Array:
    """Refuse gaps and text here, before they turn the whole table into Python objects."""
    budget.check()
    if column.missing.any():
        raise naming.bad_value(None, int(np.argmax(column.missing)), position)
    values = column_numbers(column, budget)
    if len(values) and math.isnan(nearest_float(values[0])):
        raise naming.bad_value(values[0], 0, position)
    return values


def column_numbers(column: Column, budget: Budget) -> Array:
    """The cells of a complete column, in a plain type if one holds them all."""
    values = column.values
    if column.levels is None or not len(values):
        is_plain = values.dtype == object and all(
            {*map(type, values[span])} <= {int, float, bool} for span in steps(len(values), budget)
        )
        return read_array(values.tolist(), budget=budget) if is_plain else values
    levels = np.fromiter(column.levels, object)
    if not any(math.isnan(nearest_float(level)) for level in levels):
        levels = read_array(column.levels, budget=budget)
        warnings.warn(
            f"column {column.name!r} is categorical, and its categories were taken as numbers; "
            f"{Argument('one_hot', True)} codes them as columns of 0 and 1",
            stacklevel=2,
        )
    return levels[values]


def _read_dense(values: Array, decimal: bool, naming: Naming, budget: Budget) -> Source:
    values = as_matrix(values, naming.argument)
    if np.ma.is_masked(values):
        raise naming.bad_value(np.ma.masked, *np.argwhere(np.ma.getmaskarray(values))[0])
    if values.dtype.kind not in "biuf" or values.itemsize > 8:
        return _read_objects(values, decimal, naming, budget)
    return Stored(values, _magnitude(values, naming, budget), decimal)


def as_matrix(values: Any, argument: str) -> Any:
    if values.ndim not in (1, 2):
        raise InputError(
            f"{argument} must be a table with a row for each point, "
            f"but it has {values.ndim} dimensions"
        )
    matrix = values.reshape((values.shape[0], 1)) if values.ndim == 1 else values
    for size, noun in zip(matrix.shape, ("rows", "columns"), strict=True):
        if size == 0:
            raise InputError(f"{argument} has no {noun}")
    if not sparse.issparse(matrix):  # before a long pass over data that no method could then solve
        rows, width = min(matrix.shape), matrix.shape[1]
        require_memory(16 * rows * width, f"a working set of {rows:,} rows by {width:,} columns")
    return matrix


def _magnitude(values: Array, naming: Naming, budget: Budget, first_row: int = 0) -> float:
    """The largest magnitude. The same pass finds NaN and infinity."""
    by_column = values.flags.f_contiguous and not values.flags.c_contiguous
    lines = values.T if by_column else values
    step, magnitude = max(1, _CHECKED_AT_ONCE // lines.shape[1]), 0.0
    for start in range(0, len(lines), step):
        budget.check()
        block = lines[start : start + step]
        high, low = float(block.max()), float(block.min())
        if not (math.isfinite(high) and math.isfinite(low)):
            i, j = np.argwhere(~np.isfinite(block))[0]
            row, column = (j, start + i) if by_column else (start + i, j)
            raise naming.bad_value(block[i, j], first_row + row, column)
        magnitude = max(magnitude, high, -low)
    return magnitude


def _read_objects(values: Array, decimal: bool, naming: Naming, budget: Budget) -> Source:
    nearest = np.empty(values.shape)
    for row, cells in enumerate(values):
        budget.check()
        for column, value in enumerate(cells):
            number = nearest_float(value, decimal)
            if not math.isfinite(number):
                raise naming.bad_value(value, row, column)
            nearest[row, column] = math.copysign(TINY, number) if value and not number else number
    return Rounded(values, nearest, decimal)


def _require_plain_dtype(X: Any, argument: str) -> None:
    if X.dtype.kind not in "biuf" or X.dtype.itemsize > 8:
        raise InputError(f"{argument} must hold real numbers of at most 64 bits, not {X.dtype}")


def _read_sparse(X: Any, decimal: bool, naming: Naming) -> Source:
    _require_plain_dtype(X, naming.argument)
    matrix = sparse.csr_array(as_matrix(X, naming.argument))
    if not matrix.has_canonical_format:
        matrix = matrix.copy()  # it still shares the caller's arrays
        matrix.sum_duplicates()
    high, low = float(matrix.data.max(initial=0)), float(matrix.data.min(initial=0))
    if not (math.isfinite(high) and math.isfinite(low)):
        entry = np.flatnonzero(~np.isfinite(matrix.data))[0]
        row = int(np.searchsorted(matrix.indptr, entry, side="right")) - 1
        raise naming.bad_value(matrix.data[entry], row, matrix.indices[entry])
    return Sparse(matrix, max(high, -low), decimal)


def whole_row_chunks(X: Any, argument: str) -> Any:
    """A Dask array as a matrix of known shape, whose chunks are whole rows."""
    if not hasattr(X, "to_delayed") or not hasattr(X, "chunks"):
        raise InputError(f"{argument} must be a Dask array; see to_dask_array(lengths=True)")
    _require_plain_dtype(X, argument)
    if any(math.isnan(size) for size in X.shape):
        X = X.copy().compute_chunk_sizes()
    # Filtering leaves empty chunks, on which Dask's own indexing can fail.
    heights = tuple(filter(None, X.chunks[0])) if X.ndim and X.size else ()
    return as_matrix(X.rechunk({0: heights}) if heights else X, argument).rechunk({1: -1})


def _read_chunked(X: Any, decimal: bool, naming: Naming, budget: Budget) -> Source:
    values = whole_row_chunks(X, naming.argument)

    def chunk_magnitude(chunk: Array, rows: Any) -> float:
        if not isinstance(chunk, np.ndarray) or np.ma.is_masked(chunk):
            raise InputError(f"the chunks of {naming.argument} must be plain numpy arrays")
        return _magnitude(chunk, naming, Budget(), rows[0])

    row_numbers: Any = range(values.shape[0])
    sizes = map_chunks(values, chunk_magnitude, row_numbers, budget)
    return Chunked(values, max(size for _, size in sizes), decimal)
