"""Turn the caller's y into classes and signs."""

from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from separability._budget import Budget
from separability._data.cells import read_array
from separability._data.columns import (
    Column,
    as_categories,
    is_frame,
    is_series,
    read_column,
    with_used_levels,
)
from separability._data.table import Table, as_table
from separability._errors import Argument, InputError
from separability._numeric.arrays import Array, Indices
from separability._text import listing


class Labels(NamedTuple):
    classes: list[Any]  # in a categorical's own order, or else sorted
    codes: Array  # each row's position in `classes`

    def find(self, label: Any) -> int | None:
        """A class's code, by its value or, as a stored result may give it, by its text."""
        for spelling in (lambda known: known, str):
            for code, known in enumerate(self.classes):
                if np.isscalar(same := spelling(known) == label) and same:
                    return code
        return None

    def in_order(self, classes: Any) -> "Labels | None":
        """With the classes in the order given, or None if those are not the classes."""
        order: Any = [self.find(label) for label in classes]
        if len(order) != len(self.classes) or set(order) != set(range(len(order))):
            return None
        return Labels([self.classes[code] for code in order], np.argsort(order)[self.codes])

    def signs(self, positive: int) -> Array:
        return (self.codes == positive).view(np.int8) * np.int8(2) - np.int8(1)

    def sides(self, positive: Any) -> Array:
        """A code for each row: of its class or, if `positive` names one, of its side."""
        code = None if positive is None else self.find(positive)
        return self.codes if code is None else self.signs(code)

    def rows_in_pair(self, first: int | None, second: int | None) -> Indices:
        return np.flatnonzero((self.codes == first) | (self.codes == second))

    def split(self, positive: Any = None) -> tuple[int, Array]:
        """The positive class's code, and +1 or -1 for each row."""
        if positive is None and len(self.classes) > 2:
            raise InputError(
                Argument("y"),
                f" has {len(self.classes):,} classes ({listing(self.classes)}); name one with ",
                Argument("positive"),
                "= to test it against the rest, or use check_classes",
            )
        code = 1 if positive is None else self.find(positive)
        if code is None:
            known = listing(self.classes)
            raise InputError(
                Argument("positive", positive, is_users=True), f" is not among the labels: {known}"
            )
        return code, self.signs(code)


def read_labels(y: Any, rows: int, budget: Budget | None = None, least: int = 2) -> Labels:
    """With `least=1`, a single class is not refused."""
    budget = budget or Budget()
    column = label_column(y, rows, budget)
    if np.count_nonzero(column.missing):
        row = int(np.argmax(column.missing))
        raise y.bad_value(None, row, 0) if isinstance(y, Table) else _missing(row)
    try:
        labels = _two_numbers(column) or _coded(column, budget)
    except TypeError as error:
        raise InputError(f"y must hold one label for each row: {error}") from error
    for code, label in enumerate(labels.classes):
        if isinstance(label, float | np.floating | Decimal) and abs(label) == np.inf:
            raise InputError(f"y, row {np.argmax(labels.codes == code)}: the label is infinite")
    if len(labels.classes) < least:
        raise InputError(
            Argument("y"), f" has only one class ({labels.classes[0]!r}); two are needed"
        )
    return labels


def label_column(y: Any, rows: int, budget: Budget) -> Column:
    """The labels as they were given, gaps included."""
    if isinstance(y, Column):
        column = y
    elif isinstance(y, Table) or is_frame(y):
        table = as_table(y.compute() if hasattr(y, "__dask_graph__") else y, "y", budget)
        if table.shape[1] != 1:
            raise InputError(
                Argument("y"),
                f" must hold one label for each row, but it has {table.shape[1]:,} columns",
            )
        column = table.column(0)
    else:
        column = read_column(y if is_series(y) else _label_array(y, budget), "y", budget)
    if len(column.values) != rows:
        raise InputError(f"X has {rows:,} rows but y has {len(column.values):,} labels")
    return column


def require_aligned(X: Any, **others: Any) -> None:
    """Rows are paired by position, and in pandas by index. Refuse where those differ."""
    for name, other in others.items():
        if not (hasattr(X, "iloc") and hasattr(other, "iloc")) or hasattr(X, "__dask_graph__"):
            continue
        ours, theirs = X.index, other.index
        if len(ours) == len(theirs) and not ours.equals(theirs) and theirs.isin(ours).all():
            raise InputError(
                f"{name} has the data's index in another order; pass {name}.loc[X.index] to pair "
                f"the rows by index, or {name}.to_numpy() to pair them by position"
            )


def _label_array(y: Any, budget: Budget) -> Array:
    try:
        values = read_array(y, "y", budget)
    except InputError as error:
        raise InputError("y must hold one label for each row") from error
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        raise InputError(f"y must hold one label for each row, but its shape is {values.shape}")
    return values


def _missing(row: int) -> InputError:
    return InputError(
        f"y, row {row}: the label is missing (NaN or None); fill it in, or pass ",
        Argument("missing", "drop"),
        " to leave out such rows",
    )


def _two_numbers(column: Column) -> Labels | None:
    """The usual case, which needs no sort."""
    values = column.values
    if column.levels is None and values.dtype.kind in "biuf":
        low, high = values[values.argmin()], values[values.argmax()]
        is_high = values == high
        if np.count_nonzero(is_high) + np.count_nonzero(values == low) == len(values):
            return Labels([low.item(), high.item()], is_high.view(np.int8))
    return None


def _coded(column: Column, budget: Budget) -> Labels:
    is_categorical = column.levels is not None
    coded = with_used_levels(column) if is_categorical else as_categories(column, budget)
    return Labels(list(coded.levels or ()), coded.values)
