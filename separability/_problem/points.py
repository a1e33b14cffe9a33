"""Turn the caller's X into a `Source`, or say what is wrong with it and where."""

import math
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from separability._budget import Budget, require_memory
from separability._errors import InputError, require_flags
from separability._problem.arrays import TINY, Array
from separability._problem.sources import Chunked, Rounded, Source, Sparse, Stored, map_chunks

_NUMBERS = (int, float, Fraction, Decimal, np.integer, np.floating, np.bool_)
_CHECKED_AT_ONCE = 2**17


class Points(NamedTuple):
    source: Source
    columns: tuple[str, ...] | None  # a data frame's names


class _Naming(NamedTuple):
    argument: str
    columns: tuple[str, ...] | None = None

    def bad_value(self, value: object, row: int, column: int) -> InputError:
        name = column if self.columns is None else repr(self.columns[column])
        place = f"{self.argument}, row {row}, column {name}"
        if isinstance(value, str | bytes):
            return InputError(
                f"{place}: found the text {str(value)!r}; "
                "drop the column or code it as numbers (one-hot, for categories)"
            )
        shown = {"nan": "NaN", "--": "a masked value"}.get(str(value), str(value)[:40])
        return InputError(f"{place}: {shown} is not a finite real number in float64's range")


def read_points(
    X: Any, *, decimal: bool = False, argument: str = "X", budget: Budget | None = None
) -> Points:
    """Validate an array, list, data frame, sparse matrix or Dask array. Arrays are not copied."""
    require_flags(decimal=decimal)
    if isinstance(X, Source):  # the file reader's, which keeps digits that a float would lose
        return Points(X, None)
    budget = budget or Budget()
    naming = _Naming(argument)
    if sparse.issparse(X):
        return Points(_read_sparse(X, decimal, naming), None)
    if hasattr(X, "__dask_graph__"):
        return Points(_read_chunked(X, decimal, naming, budget), None)
    if hasattr(X, "columns"):
        names = getattr(X, "column_names", X.columns)
        naming = _Naming(argument, tuple(str(name) for name in names))
        values = _frame_values(X, decimal)
    else:
        values = _array_values(X, naming)
    values = _as_matrix(values, argument)
    if values.dtype.kind not in "biuf" or values.itemsize > 8:
        return Points(_read_objects(values, decimal, naming, budget), naming.columns)
    return Points(Stored(values, _magnitude(values, naming, budget), decimal), naming.columns)


def _as_matrix(values: Any, argument: str) -> Any:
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


def _array_values(X: Any, naming: _Naming) -> Array:
    if np.ma.is_masked(X):
        row, column = np.argwhere(_as_matrix(X.mask, naming.argument))[0]
        raise naming.bad_value(np.ma.masked, row, column)
    try:
        values = np.asarray(X)
    except ValueError as error:
        lengths = [len(row) if hasattr(row, "__len__") else 1 for row in X]
        row = next((i for i, length in enumerate(lengths) if length != lengths[0]), None)
        if row is None:
            raise InputError(f"{naming.argument} must be a table of numbers") from error
        raise InputError(
            f"{naming.argument}, row {row}: {lengths[row]} values, but row 0 has {lengths[0]}"
        ) from error
    if values.ndim == 0 and values.dtype.kind in "OUS":
        raise InputError(
            f"{naming.argument} must be a table with a row for each point, such as an array, "
            f"a list of rows or a data frame, not {type(X).__name__}"
        )
    if not hasattr(X, "dtype") and values.size:
        # numpy turns a list's numbers into text beside text, and rounds integers beside floats.
        kind = values.dtype.kind
        if kind in "US" or (kind == "f" and float(np.abs(values).max()) >= 2**53):
            return np.asarray(X, dtype=object)
    return values


def _frame_values(frame: Any, decimal: bool) -> Array:
    """A frame's cells in one array, with no rounding where its columns' types differ."""
    if hasattr(frame, "iloc"):
        if len(set(frame.dtypes)) <= 1 and all(isinstance(t, np.dtype) for t in frame.dtypes):
            return np.asarray(frame.to_numpy())
        series = [frame.iloc[:, j] for j in range(frame.shape[1])]
    else:
        series = [frame[name] for name in getattr(frame, "column_names", frame.columns)]
    columns = [np.asarray(column) for column in series]
    if not columns or not len(columns[0]):
        return np.empty(frame.shape)
    dtype: Any = columns[0].dtype
    if any(column.dtype != dtype for column in columns):
        dtype = np.float64 if all(map(_fits_float64, columns)) else object
    values = np.empty(frame.shape, dtype, order="F")
    for j, column in enumerate(columns):
        if decimal and column.dtype != dtype and column.dtype in (np.float16, np.float32):
            column = column.astype(str).astype(np.float64)  # widening would add digits
        values[:, j] = list(column) if column.dtype.kind in "mM" else column
    return values


def _fits_float64(column: Array) -> bool:
    if column.dtype.kind in "iu":
        return max(int(column.max()), -int(column.min())) <= 2**53
    return column.dtype.kind in "bf" and column.itemsize <= 8


def _magnitude(values: Array, naming: _Naming, budget: Budget, first_row: int = 0) -> float:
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


def _read_objects(values: Array, decimal: bool, naming: _Naming, budget: Budget) -> Source:
    nearest = np.empty(values.shape)
    for row, cells in enumerate(values):
        budget.check()
        for column, value in enumerate(cells):
            is_number = isinstance(value, _NUMBERS) and not isinstance(value, np.timedelta64)
            try:
                number = float(value) if is_number else math.nan
            except (OverflowError, ValueError):
                number = math.nan
            if not math.isfinite(number):
                raise naming.bad_value(value, row, column)
            if decimal and isinstance(value, np.floating):
                number = float(str(value))
            nearest[row, column] = math.copysign(TINY, number) if value and not number else number
    return Rounded(values, nearest, decimal)


def _require_plain_dtype(X: Any, argument: str) -> None:
    if X.dtype.kind not in "biuf" or X.dtype.itemsize > 8:
        raise InputError(f"{argument} must hold real numbers of at most 64 bits, not {X.dtype}")


def _read_sparse(X: Any, decimal: bool, naming: _Naming) -> Source:
    _require_plain_dtype(X, naming.argument)
    matrix = sparse.csr_array(_as_matrix(X, naming.argument))
    if not matrix.has_canonical_format:
        matrix = matrix.copy()  # it still shares the caller's arrays
        matrix.sum_duplicates()
    high, low = float(matrix.data.max(initial=0)), float(matrix.data.min(initial=0))
    if not (math.isfinite(high) and math.isfinite(low)):
        entry = np.flatnonzero(~np.isfinite(matrix.data))[0]
        row = int(np.searchsorted(matrix.indptr, entry, side="right")) - 1
        raise naming.bad_value(matrix.data[entry], row, matrix.indices[entry])
    return Sparse(matrix, max(high, -low), decimal)


def _read_chunked(X: Any, decimal: bool, naming: _Naming, budget: Budget) -> Source:
    if not hasattr(X, "to_delayed") or not hasattr(X, "chunks"):
        raise InputError(f"{naming.argument} must be a Dask array; see to_dask_array(lengths=True)")
    _require_plain_dtype(X, naming.argument)
    if any(math.isnan(size) for size in X.shape):
        X = X.copy().compute_chunk_sizes()
    # Filtering leaves empty chunks, on which Dask's own indexing can fail.
    heights = tuple(filter(None, X.chunks[0])) if X.ndim and X.size else ()
    values = _as_matrix(X.rechunk({0: heights}) if heights else X, naming.argument).rechunk({1: -1})

    def chunk_magnitude(chunk: Array, rows: Any) -> float:
        if not isinstance(chunk, np.ndarray) or np.ma.is_masked(chunk):
            raise InputError(f"the chunks of {naming.argument} must be plain numpy arrays")
        return _magnitude(chunk, naming, Budget(), rows[0])

    row_numbers: Any = range(values.shape[0])
    sizes = map_chunks(values, chunk_magnitude, row_numbers, budget)
    return Chunked(values, max(size for _, size in sizes), decimal)
