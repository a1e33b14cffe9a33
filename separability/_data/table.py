"""The one form in which data reaches a question, whatever held it."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse

from separability._budget import Budget
from separability._data.cells import is_missing, is_plain, missing_cells, read_array, steps
from separability._data.chunked import map_chunks
from separability._data.columns import Column, is_frame, is_series, named_series, read_column
from separability._data.sources import Source
from separability._data.tensors import untensored
from separability._errors import Argument, InputError
from separability._numeric.arrays import Array, Indices, densified
from separability._text import flag_with, quoted


@dataclass(slots=True, eq=False)
class Table:
    """Rows and columns. Cells that came as one matrix stay one, and are not copied.

    A column is read only when it is asked for, so a fault in another does not matter.
    """

    argument: str  # what a refusal calls it; "" for a file
    shape: tuple[int, int]
    names: tuple[str, ...] | None = None  # an array has none
    matrix: Any = None  # dense, sparse, Dask or a `Source`
    read: Callable[[int], Column] | None = None  # where there is no matrix
    lines: Array | None = None  # the number by which a refusal cites each row, if not its position
    unit: str = "row"  # what they count

    @property
    def is_numeric(self) -> bool:
        """Whether it is a matrix of plain numbers, which need not be taken apart."""
        matrix = self.matrix
        return matrix is not None and (isinstance(matrix, Source) or is_plain(matrix.dtype))

    def name(self, j: int) -> str:
        return f"x{j}" if self.names is None else self.names[j]

    def column(self, j: int) -> Column:
        if self.read is not None:
            return self.read(j)
        if isinstance(self.matrix, Source):
            raise InputError(f"{self.argument} is already coded, and has no columns to read")
        cells = self.matrix[:, [j]] if sparse.issparse(self.matrix) else self.matrix[:, j]
        return read_column(densified(cells)[:, 0] if cells.ndim == 2 else cells, self.name(j))

    def select(self, positions: Sequence[int]) -> "Table":
        """Some of the columns. Neighbours in a dense matrix are a view of it."""
        first, count = (positions[0] if positions else 0), len(positions)
        is_run = list(positions) == list(range(first, first + count))
        if is_run and count == self.shape[1]:
            return self
        chosen = replace(self, shape=(self.shape[0], count), names=tuple(map(self.name, positions)))
        if self.matrix is None:
            return replace(chosen, read=lambda j: self.column(positions[j]))
        which = slice(first, first + count) if is_run else list(positions)
        return replace(chosen, matrix=self.matrix[:, which])

    def take(self, rows: Indices) -> "Table":
        """Some of the rows, in rising order. Refusals still cite them as before."""
        lines = rows if self.lines is None else self.lines[rows]
        kept = replace(self, shape=(len(rows), self.shape[1]), lines=lines)
        if self.matrix is None:
            return replace(kept, read=lambda j: self.column(j).take(rows))
        is_source = isinstance(self.matrix, Source)
        return replace(kept, matrix=self.matrix.subset(rows) if is_source else self.matrix[rows])

    def gaps(self, budget: Budget) -> Array:
        """A mask of the rows that have a missing value."""
        gaps, matrix = np.zeros(self.shape[0], bool), self.matrix
        if matrix is None:
            for j in range(self.shape[1]):
                budget.check()
                gaps |= self.column(j).missing
        elif sparse.issparse(matrix):
            entries = matrix.tocoo()
            gaps[entries.coords[0][np.isnan(entries.data)]] = True
        elif isinstance(matrix, np.ndarray):
            for span in steps(len(gaps), budget, self.shape[1] // 16):
                gaps[span] = missing_cells(matrix[span], budget).any(axis=1)
        elif not isinstance(matrix, Source):
            found: Any = map_chunks(matrix, lambda c, _: missing_cells(c).any(axis=1), gaps, budget)
            for start, part in found:
                gaps[start : start + len(part)] = part
        return gaps

    def to_pandas(self) -> Any:
        """A frame with the same numbers, gaps and categories, and the lines for its index."""
        import pandas as pd

        index = pd.RangeIndex(self.shape[0]) if self.lines is None else pd.Index(self.lines)
        cells = {j: self.column(j).to_pandas() for j in range(self.shape[1])}
        frame = pd.DataFrame(cells, index.rename(None if self.lines is None else self.unit))
        return frame.set_axis([self.name(j) for j in cells], axis=1)

    def place(self, row: int | None, j: int) -> str:
        """A cell, or with no row a column, as a refusal cites it."""
        line = row if self.lines is None or row is None else self.lines[row]
        column = f"column {j if self.names is None else quoted(self.names[j])}"
        parts = self.argument, "" if row is None else f"{self.unit} {line}", column
        return ", ".join(filter(None, parts))

    def bad_value(self, value: object, row: int, j: int, is_category: bool = False) -> InputError:
        place, shown = self.place(row, j), str(value)
        if is_category or isinstance(value, str | bytes):
            kind = "category" if is_category else "text"
            fault = f"found the {kind} {quoted(shown)}, not a number; {leaving_out(self.name(j))}"
            option = Argument("one_hot", True), " to code categories as columns of 0 and 1"
        elif is_missing(value):
            shown = "a masked value" if value is np.ma.masked else "NaN or None"
            shown = shown if self.argument else "an empty cell, or a mark such as NA,"
            fault = f"{shown} stands for a missing value; fill it in"
            option = Argument("missing", "drop"), " to leave out such rows"
        else:
            fault = f"{shown[:40]} is not a finite real number in float64's range"
            return InputError(f"{place}: {fault}")
        has_options = self.argument in ("X", "")  # only questions about labelled data do
        return InputError(f"{place}: {fault}", *((", or pass ", *option) * has_options))


def leaving_out(name: str) -> str:
    """How to do without a column, in Python or on the command line."""
    flag = str(Argument("ignore"))
    return f"leave it out with {flag_with(flag, name)}" if flag != "ignore" else "drop the column"


def as_table(
    data: Any, argument: str = "X", budget: Budget | None = None, decimal: bool = False
) -> Table:
    """An array, a list, a data frame, a tensor, a sparse matrix or a Dask array.

    A formula's `data` may also be a dict of columns, or a Dask frame.
    """
    if type(data) is np.ndarray and data.dtype.isbuiltin == 1 and data.ndim == 2 and data.size:
        return Table(argument, (data.shape[0], data.shape[1]), None, data)
    if isinstance(data, Table):
        return data
    if isinstance(data, Source):
        return Table(argument, data.shape, None, data)
    budget = budget or Budget()
    data = untensored(data, argument)
    if sparse.issparse(data):
        _require_plain(data, argument)
        matrix = sparse.csr_array(_as_matrix(data, argument))
    elif (chunked := _dask_data(data)) is not None and argument != "data":
        matrix = _whole_row_chunks(chunked, argument)
    elif is_frame(data) or (isinstance(data, Mapping) and argument == "data"):
        return _table_of_frame(data, argument, budget)
    elif is_series(data):
        column = read_column(data, "x0", budget, argument)
        return Table(argument, _filled((len(column.values), 1), argument), read=lambda _: column)
    else:
        matrix = _as_matrix(read_array(data, argument, budget, decimal), argument)
    return Table(argument, matrix.shape, None, matrix)


def _table_of_frame(frame: Any, argument: str, budget: Budget) -> Table:
    if hasattr(frame, "iloc") and not hasattr(frame, "__dask_graph__"):
        types = set(frame.dtypes)
        if len(types) == 1 and isinstance(kind := types.pop(), np.dtype) and is_plain(kind):
            names = tuple(map(str, frame.columns))
            return Table(argument, _filled(frame.shape, argument), names, frame.to_numpy())
    series = [(str(name), values) for name, values in named_series(frame, argument)]

    @cache
    def read(j: int) -> Column:
        name, values = series[j]
        column = read_column(values, name, budget, f"{argument}, column {name!r}")
        if j and len(column.values) != shape[0]:
            raise InputError(f"{argument} must hold columns of one length, and {name!r} differs")
        return column

    first = series[0][1] if series else [None]
    shape = len(first) if is_series(first) or not series else len(read(0).values), len(series)
    return Table(argument, _filled(shape, argument), tuple(name for name, _ in series), read=read)


def _filled(shape: tuple[int, int], argument: str) -> tuple[int, int]:
    if 0 in shape:
        raise InputError(f"{argument or 'the file'} has no {'columns' if shape[0] else 'rows'}")
    return shape


def _as_matrix(values: Any, argument: str) -> Any:
    if values.ndim not in (1, 2):
        raise InputError(
            f"{argument} must be a table with a row for each point, "
            f"but it has {values.ndim} dimensions"
        )
    matrix = values.reshape((values.shape[0], 1)) if values.ndim == 1 else values
    _filled(matrix.shape, argument)
    return matrix


def _require_plain(X: Any, argument: str) -> None:
    if not is_plain(X.dtype):
        raise InputError(f"{argument} must hold real numbers of at most 64 bits, not {X.dtype}")


def _dask_data(X: Any) -> Any:
    """X if it is a Dask collection, the Dask array inside an xarray, or else None."""
    inner = getattr(X, "data", None) if hasattr(type(X), "dims") else X
    return inner if hasattr(inner, "__dask_graph__") else None


def _whole_row_chunks(X: Any, argument: str) -> Any:
    """A Dask array as a matrix of known shape, whose chunks are whole rows."""
    if not hasattr(X, "to_delayed") or not hasattr(X, "chunks"):
        raise InputError(f"{argument} must be a Dask array; see to_dask_array(lengths=True)")
    _require_plain(X, argument)
    if any(math.isnan(size) for size in X.shape):
        X = X.copy().compute_chunk_sizes()
    # Filtering leaves empty chunks, on which Dask's own indexing can fail.
    heights = tuple(filter(None, X.chunks[0])) if X.ndim and X.size else ()
    return _as_matrix(X.rechunk({0: heights}) if heights else X, argument).rechunk({1: -1})
