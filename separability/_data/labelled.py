"""The one path by which every question about labelled data reads it."""

from typing import Any, NamedTuple

from separability._budget import Budget
from separability._data.coding import Coding, read_coded
from separability._data.identifiers import refuse_identifiers
from separability._data.labels import Labels, read_labels, require_aligned
from separability._data.points import Points
from separability._data.sources import Source
from separability._data.table import Table
from separability._data.totals import refuse_total_row
from separability._errors import InputError, require_choice, require_flags


class Data(NamedTuple):
    points: Points
    labels: Labels
    coding: Coding | None  # None if the table was taken as it is


def read_data(
    X: Any,
    y: Any,
    *,
    one_hot: bool = False,
    missing: str = "error",
    decimal: bool = False,
    keep_ids: bool = False,
    positive: Any = None,
    budget: Budget | None = None,
) -> Data:
    """Validate and code X and y. With `positive`, an id must split that class from the rest."""
    require_flags(decimal=decimal, one_hot=one_hot, keep_ids=keep_ids)
    require_choice("missing", missing, ("error", "drop"))
    _refuse_mix_ups(X, y)
    require_aligned(X, y=y)
    budget = budget or Budget()
    points, y, coding = read_coded(X, y, one_hot, missing == "drop", decimal, budget)
    labels = read_labels(y, points.source.shape[0], budget)
    is_table = isinstance(X, Table)
    if points.columns is None or (is_table and isinstance(X.matrix, Source)):  # read once already
        return Data(points, labels, coding)
    if not is_table:  # a file's totals were dealt with where its flags are known
        refuse_total_row(points.source, labels, budget)
    if not keep_ids:
        refuse_identifiers(points.source, points.columns, labels.sides(positive), budget, coding)
    return Data(points, labels, coding)


def _refuse_mix_ups(X: Any, y: Any) -> None:
    """Name these mistakes before reading X, whose faults would be blamed instead."""
    if isinstance(y, str):
        raise InputError(
            f"y must hold one label for each row, not the name {y!r}; for a column of a data "
            f"frame, pass frame.drop(columns={y!r}) and frame[{y!r}]"
        )
    shape: tuple[int, ...] = getattr(y, "shape", ())
    is_table = len(shape) == 2 and shape[1] != 1
    if is_table and len(getattr(X, "shape", ())) == 1:
        raise InputError(
            f"y must hold one label for each row, but its shape is {shape}; are X and y swapped?"
        )
