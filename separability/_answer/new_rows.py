"""Read rows that were not tested, so that their columns mean what the tested ones meant."""

from typing import Any

import numpy as np

from separability._budget import Budget
from separability._data.coding import Coding, matched
from separability._data.question import Question
from separability._data.sources import Source
from separability._data.table import Table, as_table
from separability._errors import InputError
from separability._numeric.arrays import Array
from separability._text import counted


def read_new_rows(X: Any, asked: Question) -> tuple[Source | None, Array]:
    """The points, before any lift, and a mask of the rows of X that they are.

    Rows with a missing value are refused, unless such rows were left out of the test too.
    """
    coding = asked.coding or Coding()
    table = as_table(X, "the new X", decimal=asked.decimal)
    is_coded = isinstance(table.matrix, Source)
    if table.names and not is_coded and (names := coding.variables or asked.columns):
        table = matched(table, names)
    width = asked.shape[1] if is_coded else len(coding.variables) or asked.shape[1]
    if table.shape[1] != width:
        hint = "; pass one row as [row]" if table.shape == (width, 1) else ""
        raise InputError(
            f"X has {counted(table.shape[1], 'column')}, but {width:,} were tested{hint}"
        )
    if not coding.dropped or is_coded:
        return coding.points(table, asked.decimal).source, np.ones(table.shape[0], bool)
    is_whole = ~table.gaps(Budget())
    try:
        return _read_some(table, is_whole, coding, asked.decimal), is_whole
    except InputError:
        if len(is_whole) != asked.shape[0] + len(coding.dropped):
            raise
    # In the tested data itself, a row that had no label may hold a category of its own.
    is_whole[list(coding.dropped)] = False
    return _read_some(table, is_whole, coding, asked.decimal), is_whole


def _read_some(table: Table, is_wanted: Array, coding: Coding, decimal: bool) -> Source | None:
    rows = np.flatnonzero(is_wanted)
    return coding.points(table.take(rows), decimal).source if len(rows) else None
