"""Turn a table into a `Source`, or say what is wrong with it and where."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from separability._budget import Budget, require_memory
from separability._data.cells import (
    common_type,
    converted,
    fits_float64,
    is_plain,
    nearest_float,
    read_array,
    steps,
)
from separability._data.chunked import Chunked, map_chunks
from separability._data.columns import Column
from separability._data.sources import Rounded, Source, Sparse, Stored
from separability._data.table import Table, as_table
from separability._errors import InputError, require_flags
from separability._numeric.arrays import TINY, Array, Block, Floats, densified

_CHECKED_AT_ONCE = 2**17
_MOST_DENSE_ONE_HOT_CELLS = 10_000_000


class Points(NamedTuple):
    source: Source
    columns: tuple[str, ...] | None  # a data frame's names


def read_points(
    X: Any, *, decimal: bool = False, argument: str = "X", budget: Budget | None = None
) -> Points:
    """Validate anything that `as_table` takes, which must hold only numbers."""
    require_flags(decimal=decimal)
    budget = budget or Budget()
    table = as_table(X, argument, budget, decimal)
    if table.matrix is not None:
        return Points(_read_matrix(table, decimal, budget), table.names)
    columns = [numbers_in(table, j, budget) for j in range(table.shape[1])]
    return joined(table, columns, decimal, budget)


def complete_column(table: Table, j: int, budget: Budget) -> Column:
    budget.check()
    column = table.column(j)
    if column.missing.any():
        raise table.bad_value(None, int(np.argmax(column.missing)), j)
    return column


def numbers_in(table: Table, j: int, budget: Budget) -> Column:
    """A column with no gaps or categories, in a plain type if one holds all its cells."""
    column = complete_column(table, j, budget)
    values = column.values
    if column.levels is not None:
        raise table.bad_value(column.levels[values[0]], 0, j, is_category=column.is_declared)
    if values.dtype == object and all(
        {*map(type, values[span])} <= {int, float, bool} for span in steps(len(values), budget)
    ):
        return column._replace(values=read_array(values.tolist(), budget=budget))
    return column


def joined(table: Table, columns: Sequence[Column], decimal: bool, budget: Budget) -> Points:
    """The table's columns side by side, each category as a column of 0 and 1. None is rounded."""
    dtype = common_type([c.values for c in columns if c.levels is None] or [np.zeros(0)])
    is_mixed = not is_plain(dtype) or any(column.digits is not None for column in columns)
    dtype = np.dtype(np.float64) if is_mixed else dtype
    parts, names, exact = [], [], {}
    for j, column in enumerate(columns):
        if column.levels is not None:
            parts.append(column)
            names += [f"{table.name(j)}={level}" for level in column.levels]
            continue
        values = column.values
        if is_mixed and not fits_float64(values):
            exact[len(names)] = values
            values = _nearest(values[:, None], table, decimal, budget, j)[:, 0]
        elif column.digits is not None:
            exact[len(names)] = column.digits
        parts.append(column._replace(values=converted(values, dtype, decimal, budget)))
        names.append(table.name(j))
    matrix = _assembled(parts, len(names), dtype, budget)
    is_named = table.names is not None or any(column.levels is not None for column in columns)
    coded = replace(table, shape=matrix.shape, names=tuple(names) if is_named else None)
    source = _read_matrix(replace(coded, matrix=matrix), decimal, budget)
    return Points(with_exact_columns(source, exact, decimal) if exact else source, coded.names)


def with_exact_columns(nearest: Any, exact: Mapping[int, Any], decimal: bool) -> Source:
    """A matrix of floats, some of whose columns stand for numbers that float64 cannot hold."""
    originals: Any = _Originals(nearest.values, exact)
    source = Rounded(originals, nearest.values, decimal)
    source.entries_per_row = nearest.entries_per_row
    return source


class _Originals:
    """The exact numbers, which become Python objects only for the few rows that a proof reads."""

    def __init__(self, nearest: Block, exact: Mapping[int, Any]) -> None:
        self.nearest, self.exact, self.shape = nearest, exact, nearest.shape

    def __getitem__(self, rows: Any) -> Array:
        cells = densified(self.nearest[rows]).astype(object)
        for j, numbers in self.exact.items():
            cells[:, j] = list(numbers[rows])
        return cells


def _assembled(columns: Sequence[Column], width: int, dtype: Any, budget: Budget) -> Block:
    """Many categories make it sparse."""
    rows = np.arange(len(columns[0].values))
    starts = np.cumsum([0, *(len(column.levels or [None]) for column in columns)])[:-1]
    coded = sum(len(column.levels or ()) for column in columns)
    is_large = len(rows) * coded > _MOST_DENSE_ONE_HOT_CELLS and width > 4 * len(columns)
    if is_large and dtype != np.float16:
        entries = np.ones((len(rows), len(columns)), dtype)
        places = np.tile(starts, (len(rows), 1))
        for k, column in enumerate(columns):
            budget.check()
            if column.levels is None:
                entries[:, k] = column.values
            else:
                places[:, k] += column.values
        edges = np.arange(len(rows) + 1) * len(columns)
        matrix = sparse.csr_array((entries.ravel(), places.ravel(), edges), (len(rows), width))
        matrix.eliminate_zeros()
        return matrix
    require_memory(len(rows) * width * dtype.itemsize, f"{len(rows):,} rows by {width:,} columns")
    X = np.zeros((len(rows), width), dtype, order="F")
    for column, start in zip(columns, starts, strict=True):
        budget.check()
        if column.levels is None:
            X[:, start] = column.values
        else:
            X[rows, start + column.values] = 1
    return X


def _read_matrix(table: Table, decimal: bool, budget: Budget) -> Source:
    values = table.matrix
    if isinstance(values, Source):
        return values
    if not isinstance(values, np.ndarray) and sparse.issparse(values):
        return _read_sparse(table, decimal)
    rows, width = min(table.shape), table.shape[1]
    if rows * width > _CHECKED_AT_ONCE:  # before a long pass over data that no method could solve
        require_memory(16 * rows * width, f"a working set of {rows:,} rows by {width:,} columns")
    if not isinstance(values, np.ndarray):
        return _read_chunked(table, decimal, budget)
    if type(values) is not np.ndarray:
        if np.ma.is_masked(values):
            raise table.bad_value(np.ma.masked, *np.argwhere(np.ma.getmaskarray(values))[0])
        values = np.asarray(values)
    if not is_plain(values.dtype):
        return Rounded(values, _nearest(values, table, decimal, budget), decimal)
    return Stored(values, _magnitude(values, table, budget), decimal)


def _magnitude(values: Array, table: Table, budget: Budget, first_row: int = 0) -> float:
    """The largest magnitude. The same pass finds NaN and infinity."""
    by_column = values.flags.f_contiguous and not values.flags.c_contiguous
    lines = values.T if by_column else values
    step, magnitude = max(1, _CHECKED_AT_ONCE // lines.shape[1]), 0.0
    for start in range(0, len(lines), step):
        budget.check()
        block = lines[start : start + step]
        block = block.astype(np.float32) if block.dtype == np.float16 else block  # far quicker
        high, low = float(block.max()), float(block.min())
        if not (math.isfinite(high) and math.isfinite(low)):
            i, j = np.argwhere(~np.isfinite(block))[0]
            row, column = (j, start + i) if by_column else (start + i, j)
            raise table.bad_value(block[i, j], first_row + row, column)
        magnitude = max(magnitude, high, -low)
    return magnitude


def _nearest(
    values: Array, table: Table, decimal: bool, budget: Budget, first_column: int = 0
) -> Floats:
    """Each cell's nearest float, which is zero only where the cell is."""
    if values.dtype.kind in "iu":
        return values.astype(np.float64)
    nearest = np.empty(values.shape)
    for span in steps(len(values), budget, 8 * values.shape[1]):
        numbers: list[float] = []
        for value in values[span].flat:
            number = nearest_float(value, decimal)
            if not math.isfinite(number):
                row, j = divmod(len(numbers), values.shape[1])
                raise table.bad_value(value, span.start + row, first_column + j)
            numbers.append(math.copysign(TINY, number) if value and not number else number)
        nearest[span] = np.reshape(numbers, (-1, values.shape[1]))
    return nearest


def _read_sparse(table: Table, decimal: bool) -> Source:
    matrix = table.matrix
    if not matrix.has_canonical_format:
        matrix = matrix.copy()  # it still shares the caller's arrays
        matrix.sum_duplicates()
    high, low = float(matrix.data.max(initial=0)), float(matrix.data.min(initial=0))
    if not (math.isfinite(high) and math.isfinite(low)):
        entry = np.flatnonzero(~np.isfinite(matrix.data))[0]
        row = int(np.searchsorted(matrix.indptr, entry, side="right")) - 1
        raise table.bad_value(matrix.data[entry], row, matrix.indices[entry])
    return Sparse(matrix, max(high, -low), decimal)


def _read_chunked(table: Table, decimal: bool, budget: Budget) -> Source:
    citing = replace(table, matrix=None, read=None)  # this goes to the workers

    def chunk_magnitude(chunk: Array, rows: Any) -> float:
        if not isinstance(chunk, np.ndarray) or np.ma.is_masked(chunk):
            raise InputError(f"the chunks of {citing.argument} must be plain numpy arrays")
        return _magnitude(chunk, citing, Budget(), rows[0])

    row_numbers: Any = range(table.shape[0])
    sizes = map_chunks(table.matrix, chunk_magnitude, row_numbers, budget)
    return Chunked(table.matrix, max(size for _, size in sizes), decimal)
