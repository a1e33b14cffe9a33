"""`one_hot` and `missing`: how a caller's table became a matrix, and how to do that again."""

import warnings
from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from separability._budget import Budget
from separability._data.cells import missing_cells, read_array, steps
from separability._data.columns import (
    Column,
    as_categories,
    is_frame,
    is_series,
    read_column,
    read_frame,
)
from separability._data.labels import label_column
from separability._data.one_hot import (
    assembled,
    coded_names,
    require_few_levels,
    with_used_levels,
)
from separability._data.points import (
    Naming,
    Points,
    as_matrix,
    column_numbers,
    dask_data,
    read_points,
    whole_row_chunks,
)
from separability._data.sources import Source, map_chunks
from separability._errors import InputError
from separability._numeric.arrays import Array, Indices
from separability._text import counted, listing

Levels = tuple[str, ...]  # as text, which can be stored whatever their type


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
        if not self.variables or isinstance(X, Source):
            return read_points(X, decimal=decimal, budget=budget)
        columns = self._matched(_columns(X, decimal, budget), is_frame(X))
        for column in columns:
            if column.missing.any():
                row = np.argmax(column.missing)
                raise InputError(f"X, row {row}, column {column.name!r}: the value is missing")
        return _joined(self._coded(columns, budget), None, decimal, budget)

    def again(self, X: Any, y: Any, decimal: bool) -> "Coded | None":
        """The data as it was tested, or None if it has other columns, categories or gaps."""
        budget, may_drop = Budget(), bool(self.dropped)
        if not self.variables:
            found = read_coded(X, y, False, may_drop, decimal, budget)
            return found if found.coding == self else None
        columns = _columns(X, decimal, budget)
        names = tuple(column.name for column in columns)
        is_named_alike = names == self.variables or not is_frame(X)
        if not (is_named_alike and len(names) == len(self.variables) == len(self.levels)):
            return None
        columns, labels, kept, dropped = _complete(columns, y, True, budget)
        if dropped != self.dropped:
            return None
        try:
            columns = self._coded(self._matched(columns, by_name=False), budget)
        except InputError:
            return None
        return Coded(_joined(columns, kept, decimal, budget), labels, self)

    def _matched(self, columns: list[Column], by_name: bool) -> list[Column]:
        names = tuple(column.name for column in columns)
        if by_name and names != self.variables:
            counts = Counter(names)
            if unmatched := [repr(name) for name in self.variables if counts[name] != 1]:
                each = "each of " * (len(unmatched) > 1)
                raise InputError(f"X must have one column named {each}{listing(unmatched)}")
            if len(set(self.variables)) < len(self.variables):
                raise InputError("X must have the columns that were tested, in the same order")
            named = dict(zip(names, columns, strict=True))
            return [named[name] for name in self.variables]
        if len(columns) != len(self.variables):
            raise InputError(
                f"X has {counted(len(columns), 'column')}, not {len(self.variables):,}"
            )
        return [c._replace(name=name) for c, name in zip(columns, self.variables, strict=True)]

    def _coded(self, columns: list[Column], budget: Budget) -> list[Column]:
        return [
            _as_numbers(column, budget) if levels is None else _on_levels(column, levels, budget)
            for column, levels in zip(columns, self.levels, strict=True)
        ]


class Coded(NamedTuple):
    points: Points
    y: Any  # on the rows that were kept
    coding: Coding | None  # None if the data was taken as it is


def read_coded(
    X: Any, y: Any, one_hot: bool, may_drop: bool, decimal: bool, budget: Budget
) -> Coded:
    """Leave out the rows with a missing value if asked, and then code the categories if asked."""
    is_matrix = sparse.issparse(X) or isinstance(X, Source) or dask_data(X) is not None
    if not (one_hot or may_drop) or (is_matrix and not may_drop):
        return Coded(read_points(X, decimal=decimal, budget=budget), y, None)
    if not (is_matrix or is_frame(X) or is_series(X)):
        X = as_matrix(read_array(X, "X", budget, decimal), "X")
        is_matrix = X.dtype.kind in "biuf"
    if is_matrix:
        return _read_matrix(X, y, may_drop, decimal, budget)

    columns, labels, kept, dropped = _complete(_columns(X, decimal, budget), y, may_drop, budget)
    columns = [_interpreted(column, one_hot, budget) for column in columns]
    require_few_levels(columns, lambda name: "leave it out")
    points = _joined(columns, kept, decimal, budget)
    if all(column.levels is None for column in columns):
        points = points if is_frame(X) else Points(points.source, None)
        return Coded(points, labels, Coding(dropped) if dropped else None)
    names, levels = zip(*((column.name, column.levels) for column in columns), strict=True)
    return Coded(points, labels, Coding(dropped, names, levels))


def _read_matrix(X: Any, y: Any, may_drop: bool, decimal: bool, budget: Budget) -> Coded:
    """Numbers alone, which need not be taken apart into columns."""
    if (chunked := dask_data(X)) is not None:
        X = whole_row_chunks(chunked, "X")
    gaps = _rows_with_gaps(X, budget) if may_drop else np.zeros(X.shape[0], bool)
    labels = label_column(y, len(gaps), budget)
    kept, dropped = _kept(gaps | (labels.missing & may_drop))
    if not dropped:
        return Coded(read_points(X, decimal=decimal, budget=budget), labels, None)
    if isinstance(X, Source):
        return Coded(Points(X.subset(kept), None), labels.take(kept), Coding(dropped))
    rest = (sparse.csr_array(as_matrix(X, "X")) if sparse.issparse(X) else X)[kept]
    rest = np.ma.getdata(rest) if isinstance(rest, np.ndarray) else rest
    points = read_points(rest, decimal=decimal, budget=budget, rows=kept)
    return Coded(points, labels.take(kept), Coding(dropped))


def _rows_with_gaps(X: Any, budget: Budget) -> Array:
    gaps = np.zeros(X.shape[0], bool)
    if sparse.issparse(X):
        entries = sparse.coo_array(X)
        gaps[entries.coords[0][np.isnan(entries.data)]] = True
    elif dask_data(X) is not None:
        chunks: Any = map_chunks(X, lambda chunk, _: missing_cells(chunk).any(axis=1), gaps, budget)
        for start, found in chunks:
            gaps[start : start + len(found)] = found
    elif not isinstance(X, Source):
        for span in steps(len(gaps), budget, X.shape[1] // 16):
            gaps[span] = missing_cells(X[span]).any(axis=1)
    return gaps


def _kept(gaps: Array) -> tuple[Indices, tuple[int, ...]]:
    if gaps.all():
        raise InputError("every row has a missing value; leave out the columns that have most")
    return np.flatnonzero(~gaps), tuple(np.flatnonzero(gaps).tolist())


def _columns(X: Any, decimal: bool, budget: Budget) -> list[Column]:
    if is_frame(X):
        columns = read_frame(X, "X", budget)
    elif is_series(X):
        columns = [read_column(X, "x0", budget)]
    else:
        cells = as_matrix(read_array(X, "X", budget, decimal), "X")
        columns = [read_column(cells[:, j], f"x{j}", budget) for j in range(cells.shape[1])]
    if not (columns and len(columns[0].values)):
        raise InputError(f"X has no {'rows' if columns else 'columns'}")
    return columns


def _complete(
    columns: list[Column], y: Any, may_drop: bool, budget: Budget
) -> tuple[list[Column], Column, Indices, tuple[int, ...]]:
    """The columns and labels on the rows that are kept; those rows; and the others."""
    labels = label_column(y, len(columns[0].values), budget)
    gaps = labels.missing & may_drop
    for column in columns:
        if column.missing.any() and not may_drop:
            raise Naming("X", (column.name,)).bad_value(None, int(np.argmax(column.missing)), 0)
        if column.missing.all():
            raise InputError(f"X, column {column.name!r}: every value is missing; leave it out")
        gaps |= column.missing
    kept, dropped = _kept(gaps)
    if dropped:
        for j, column in enumerate(columns):
            budget.check()
            columns[j] = column.take(kept)
    return columns, labels.take(kept), kept, dropped


def _interpreted(column: Column, one_hot: bool, budget: Budget) -> Column:
    """A complete column as numbers or, with `one_hot`, as the categories that it uses."""
    if not (one_hot and (column.levels is not None or _is_text(column.values, budget))):
        return _as_numbers(column, budget)
    column = with_used_levels(as_categories(column, budget))
    levels = tuple(map(_as_text, column.levels or ()))
    if len(set(levels)) < len(levels):
        raise InputError(f"X, column {column.name!r}: two categories are spelled alike")
    if len(levels) == len(column.values) > 2:
        warnings.warn(
            f"column {column.name!r} differs in every row, so once coded it separates any labels",
            stacklevel=2,
        )
    return column._replace(levels=levels)


def _is_text(values: Array, budget: Budget) -> bool:
    """Every cell must be: a word among numbers is a slip, which coding would hide."""
    if values.dtype.kind != "O":
        return values.dtype.kind in "UST"
    kinds = (kind for span in steps(len(values), budget) for kind in {*map(type, values[span])})
    return all(issubclass(kind, str | bytes) for kind in kinds)


def _as_numbers(column: Column, budget: Budget) -> Column:
    return Column(column.name, column_numbers(column, budget), column.missing)


def _on_levels(column: Column, levels: Levels, budget: Budget) -> Column:
    try:
        column = with_used_levels(as_categories(column, budget))
    except TypeError as error:
        raise InputError(f"X, column {column.name!r} must hold categories: {error}") from error
    places = {level: code for code, level in enumerate(levels)}
    texts = [_as_text(level) for level in column.levels or ()]
    if unknown := [repr(text) for text in texts if text not in places]:
        raise InputError(
            f"X, column {column.name!r}: {listing(unknown)} is not among the categories that were "
            f"tested: {listing(levels)}"
        )
    codes = np.array([places[text] for text in texts], np.intp)[column.values]
    return column._replace(values=codes, levels=levels)


def _as_text(level: Any) -> str:
    """A gap turns a column's integers into floats, which must not make 1.0 another category."""
    return str(int(level) if isinstance(level, float) and level.is_integer() else level)


def _joined(columns: list[Column], rows: Indices | None, decimal: bool, budget: Budget) -> Points:
    names = tuple(name for column in columns for name in coded_names(column.name, column.levels))
    for column in columns:
        if column.values.dtype.kind not in "biuf":  # refuse it before all cells become objects
            read_points(column.values, budget=budget, names=(column.name,), rows=rows)
    matrix = assembled(columns, decimal, budget)
    source, _ = read_points(matrix, decimal=decimal, budget=budget, names=names, rows=rows)
    return Points(source, names)
