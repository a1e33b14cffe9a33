"""Read rows that were not tested, so that their columns mean what the tested ones meant."""

from typing import Any

import numpy as np
from scipy import sparse

from separability._budget import Budget
from separability._data.cells import missing_cells, read_array
from separability._data.coding import Coding
from separability._data.columns import is_frame, read_frame
from separability._data.points import as_matrix, read_points
from separability._data.question import Question
from separability._data.sources import Source
from separability._errors import InputError
from separability._numeric.arrays import Array
from separability._text import counted


def read_new_rows(X: Any, asked: Question) -> tuple[Source | None, Array]:
    """The points, before any lift, and a mask of the rows of X that they are.

    Rows with a missing value are refused, unless such rows were left out of the test too.
    """
    dropped = asked.coding.dropped if asked.coding else ()
    if not dropped or isinstance(X, Source):
        points = _read(X, asked)
        return points, np.ones(points.shape[0], bool)
    table, is_whole = _with_gaps_found(X, asked)
    try:
        return _read_some(table, is_whole, asked), is_whole
    except InputError:
        if len(is_whole) != asked.shape[0] + len(dropped):
            raise
    # In the tested data itself, a row that had no label may hold a category of its own.
    is_whole[list(dropped)] = False
    return _read_some(table, is_whole, asked), is_whole


def _read(X: Any, asked: Question) -> Source:
    names, width = asked.columns, asked.shape[1]
    is_alike = hasattr(X, "iloc") and tuple(map(str, getattr(X, "columns", ()))) == names
    if asked.coding and asked.coding.variables:
        points = asked.coding.points(X, asked.decimal).source
    elif names and is_frame(X) and not is_alike:
        points = Coding((), names, (None,) * len(names)).points(X, asked.decimal).source
    else:
        points = read_points(X, decimal=asked.decimal, argument="the new X").source
    if points.shape[1] != width:
        hint = "; pass one row as [row]" if points.shape == (width, 1) else ""
        raise InputError(
            f"X has {counted(points.shape[1], 'column')}, but {width:,} were tested{hint}"
        )
    return points


def _with_gaps_found(X: Any, asked: Question) -> tuple[Any, Array]:
    """X in a form that a mask can index, and the rows with no gap in a column that is used."""
    if sparse.issparse(X):
        entries = sparse.coo_array(as_matrix(X, "X"))
        gaps = np.bincount(entries.coords[0], np.isnan(entries.data), entries.shape[0])
        return entries.tocsr(), gaps == 0
    if not is_frame(X):
        cells = as_matrix(read_array(X, "X", Budget(), asked.decimal), "X")
        return np.ma.getdata(cells), np.asarray(~missing_cells(cells).any(axis=1))
    used = set((asked.coding and asked.coding.variables) or asked.columns or ())
    columns = read_frame(X, "X", Budget())
    columns = [column for column in columns if column.name in used] or columns
    if not columns:
        raise InputError("X has no columns")
    return columns, ~np.any([column.missing for column in columns], axis=0)


def _read_some(table: Any, is_wanted: Array, asked: Question) -> Source | None:
    if not len(rows := np.flatnonzero(is_wanted)):
        return None
    if not isinstance(table, list):
        return _read(table[rows], asked)
    import pandas

    frame = pandas.DataFrame({j: column.take(rows).to_pandas() for j, column in enumerate(table)})
    return _read(frame.set_axis([column.name for column in table], axis=1), asked)
