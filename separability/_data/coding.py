"""`one_hot` and `missing`: how a caller's table became a matrix, and how to do that again."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from separability._budget import Budget
from separability._data.cells import steps
from separability._data.columns import Column, as_categories, with_used_levels
from separability._data.labels import label_column
from separability._data.points import Points, complete_column, joined, numbers_in, read_points
from separability._data.sources import Source
from separability._data.table import Table, as_table, leaving_out
from separability._errors import Argument, InputError
from separability._numeric.arrays import Array, Indices
from separability._text import counted, listing

Levels = tuple[str, ...]  # as text, which can be stored whatever their type

MOST_ONE_HOT_COLUMNS = 5_000


@dataclass(frozen=True)
class Coding:
    """What `one_hot` and `missing` did to the caller's data."""

    dropped: tuple[int, ...] = ()  # the positions of the rows with a missing value, in order
    variables: tuple[str, ...] = ()  # the caller's columns, if any of them holds categories
    levels: tuple[Levels | None, ...] = ()  # for each of those; None for numbers

    def callers_rows(self, rows: Any) -> Indices:
        """The positions in the caller's data of rows that are counted among those kept."""
        kept_before = np.array(self.dropped, np.intp) - np.arange(len(self.dropped))
        positions = np.asarray(rows, np.intp) + np.searchsorted(kept_before, rows, side="right")
        positions.flags.writeable = False
        return positions

    def kept_rows(self, rows: Any) -> Indices:
        """The inverse of `callers_rows`. A row that was left out gives -1."""
        among_kept = np.asarray(rows, np.intp) - np.searchsorted(self.dropped, rows)
        return np.where(np.isin(rows, self.dropped), -1, among_kept)

    def points(self, X: Any, decimal: bool = False, budget: Budget | None = None) -> Points:
        """New rows, coded alike. A frame's columns are matched by name, and no row is left out."""
        budget = budget or Budget()
        table = as_table(X, "X", budget, decimal)
        if not self.variables or isinstance(table.matrix, Source):
            return read_points(table, decimal=decimal, budget=budget)
        table = matched(table, self.variables)
        columns = [
            numbers_in(table, j, budget) if levels is None else _on_levels(table, j, levels, budget)
            for j, levels in enumerate(self.levels)
        ]
        return joined(table, columns, decimal, budget)

    def again(self, X: Any, y: Any, decimal: bool) -> "Coded | None":
        """The data as it was tested, or None if it has other columns, categories or gaps."""
        budget = Budget()
        if not self.variables:
            found = read_coded(X, y, False, bool(self.dropped), decimal, budget)
            return found if found.coding == self else None
        table = as_table(X, "X", budget, decimal)
        is_as_wide = table.shape[1] == len(self.variables) == len(self.levels)
        if not is_as_wide or table.names not in (None, self.variables):
            return None
        table, labels, dropped = _without_gaps(table, y, budget)
        if dropped != self.dropped:
            return None
        try:
            return Coded(self.points(table, decimal, budget), labels, self)
        except InputError:
            return None


class Coded(NamedTuple):
    points: Points
    y: Any  # on the rows that were kept
    coding: Coding | None  # None if the data was taken as it is


def read_coded(
    X: Any, y: Any, one_hot: bool, may_drop: bool, decimal: bool, budget: Budget
) -> Coded:
    """Leave out the rows with a missing value if asked, and then code the categories if asked."""
    table, coding = as_table(X, "X", budget, decimal), None
    if may_drop:
        table, y, dropped = _without_gaps(table, y, budget)
        coding = Coding(dropped) if dropped else None
    if not one_hot or table.is_numeric:
        return Coded(read_points(table, decimal=decimal, budget=budget), y, coding)
    columns = [_numbers_or_categories(table, j, budget) for j in range(table.shape[1])]
    levels = tuple(column.levels for column in columns)
    if any(levels):
        _require_few_levels(columns)
        names = tuple(map(table.name, range(len(columns))))
        coding = replace(coding or Coding(), variables=names, levels=levels)
    return Coded(joined(table, columns, decimal, budget), y, coding)


def matched(table: Table, names: tuple[str, ...]) -> Table:
    """The columns that were tested: a frame's by name, and an array's by position."""
    if table.names is None and table.shape[1] != len(names):
        raise InputError(f"X has {counted(table.shape[1], 'column')}, not {len(names):,}")
    if table.names in (None, names):
        return replace(table, names=names)
    counts = Counter(table.names)
    if unmatched := [repr(name) for name in names if counts[name] != 1]:
        each = "each of " * (len(unmatched) > 1)
        raise InputError(f"X must have one column named {each}{listing(unmatched)}")
    if len(set(names)) < len(names):
        raise InputError("X must have the columns that were tested, in the same order")
    positions = {name: j for j, name in enumerate(table.names or ())}
    return table.select([positions[name] for name in names])


def _without_gaps(table: Table, y: Any, budget: Budget) -> tuple[Table, Column, tuple[int, ...]]:
    """The rows and labels that are kept, and the positions of the others."""
    labels = label_column(y, table.shape[0], budget)
    gaps = table.gaps(budget) | labels.missing
    if not gaps.any():
        return table, labels, ()
    if gaps.all():
        for j in range(table.shape[1]) if table.names else ():
            if table.column(j).missing.all():
                fault = f"every value is missing; {leaving_out(table.name(j))}"
                raise InputError(f"{table.place(None, j)}: {fault}")
        raise InputError("every row has a missing value; leave out the columns that have most")
    kept = np.flatnonzero(~gaps)
    return table.take(kept), labels.take(kept), tuple(np.flatnonzero(gaps).tolist())


def _numbers_or_categories(table: Table, j: int, budget: Budget) -> Column:
    column = complete_column(table, j, budget)
    if column.levels is None and not is_text(column.values, budget):
        return numbers_in(table, j, budget)
    column = with_used_levels(as_categories(column, budget))
    levels = tuple(map(as_text, column.levels or ()))
    if len(set(levels)) < len(levels):
        raise InputError(f"{table.place(None, j)}: two categories are spelled alike")
    return column._replace(levels=levels)


def is_text(values: Array, budget: Budget) -> bool:
    """Every cell must be: a word among numbers is a slip, which coding would hide."""
    if values.dtype.kind != "O":
        return values.dtype.kind in "UST"
    kinds = (kind for span in steps(len(values), budget) for kind in {*map(type, values[span])})
    return all(issubclass(kind, str | bytes) for kind in kinds)


def _require_few_levels(columns: Sequence[Column]) -> None:
    if sum(len(column.levels or ()) for column in columns) > MOST_ONE_HOT_COLUMNS:
        widest = max(columns, key=lambda column: len(column.levels or ()))
        raise InputError(
            f"column {widest.name!r} has {len(widest.levels or ()):,} different values, and ",
            Argument("one_hot"),
            f" has a limit of {MOST_ONE_HOT_COLUMNS:,} columns in all; {leaving_out(widest.name)}",
        )


def _on_levels(table: Table, j: int, levels: Levels, budget: Budget) -> Column:
    try:
        column = with_used_levels(as_categories(complete_column(table, j, budget), budget))
    except TypeError as error:
        raise InputError(f"{table.place(None, j)} must hold categories: {error}") from error
    places = {level: code for code, level in enumerate(levels)}
    texts = [as_text(level) for level in column.levels or ()]
    if unknown := [repr(text) for text in texts if text not in places]:
        raise InputError(
            f"{table.place(None, j)}: {listing(unknown)} is not among the categories that were "
            f"tested: {listing(levels)}"
        )
    codes = np.array([places[text] for text in texts], np.intp)[column.values]
    return column._replace(values=codes, levels=levels)


def as_text(level: Any) -> str:
    """A gap turns a column's integers into floats, which must not make 1.0 another category."""
    return str(int(level) if isinstance(level, float) and level.is_integer() else level)
