"""Columns that only name the rows. Any of them separates data that is sorted by class."""

import math
import re
import warnings
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from separability._budget import Budget, OutOfTime
from separability._data.sources import Source
from separability._numeric.arrays import Array, densified

_SURE_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uid|identifier)|id[\W_].*|row[\W_]?(names?|id|num(ber)?)|unnamed: 0"
    r"|(subj(ect)?|patient|sample|case|user|record|person)id|seqn)|.*[a-z]I[dD]"
)
# These also name measurements, as in "refractive index".
_LIKELY_NAME = re.compile(r"(?i:(.*[\W_])?(index|idx|row|no|nr|obs|serial|key)\.?|#)")
_NEARLY_ALL = 0.8
_ORDERS_BEYOND_CHANCE = 10_000
_FIRST_ROWS = 100
_FEWEST_FRAME_ROWS = 8  # a smaller frame is an example, in which 1, 2, 3 are just numbers


def names_the_rows(name: str, values: Array, classes: Array | None = None) -> bool:
    """Whether a column of numbers looks like an identifier. `classes` has each row's code."""
    if not _may_name_the_rows(name, values[:_FIRST_ROWS]):
        return False
    distinct = len(np.unique(values))
    if _SURE_NAME.fullmatch(name) or distinct < 3:
        return distinct >= 3
    if (values % 1 != 0).any() or distinct < _NEARLY_ALL * len(values):
        return False
    is_run = distinct == len(values) == int(values.max()) - int(values.min()) + 1
    # A few small measurements may be a run of whole numbers by chance, but hardly in order.
    if _LIKELY_NAME.fullmatch(name) or (is_run and (distinct > 20 or _rises(values))):
        return True
    return _rise_beyond_chance([values]) or (
        classes is not None and _rise_beyond_chance(_by_class(values, classes))
    )


def _may_name_the_rows(name: str, first: Array) -> bool:
    """A look at the first rows, which rules out nearly every column."""
    if _SURE_NAME.fullmatch(name):
        return True
    return bool((first % 1 == 0).all()) and 2 * len(np.unique(first)) > len(first)


def _by_class(values: Array, classes: Array) -> list[Array]:
    order = np.argsort(classes, kind="stable")
    return np.split(values[order], np.flatnonzero(classes[order][1:] != classes[order][:-1]) + 1)


def _rises(values: Array) -> bool:
    return bool((values[1:] >= values[:-1]).all())


def _rise_beyond_chance(groups: list[Array]) -> bool:
    log_orders = sum(math.lgamma(len(group) + 1) for group in groups)
    return log_orders >= math.log(_ORDERS_BEYOND_CHANCE) and all(map(_rises, groups))


def warn_of_identifiers(
    points: Source, columns: Sequence[str] | None, classes: Array, budget: Budget
) -> None:
    """After a "separable" verdict on a frame, name the columns that may be its only reason."""
    if columns is None:
        return
    first = densified(points.take(slice(0, _FIRST_ROWS)))
    is_example = points.shape[0] < _FEWEST_FRAME_ROWS
    suspects = [
        j
        for j, name in enumerate(columns)
        if (_SURE_NAME.fullmatch(name) if is_example else _may_name_the_rows(name, first[:, j]))
    ]
    parts = []
    with suppress(OutOfTime):
        for rows in points.spans() if suspects else ():
            budget.check()
            parts.append(densified(points.take(rows)[:, suspects]))
        for k, j in enumerate(suspects):
            budget.check()
            if names_the_rows(columns[j], np.concatenate([p[:, k] for p in parts]), classes):
                warnings.warn(
                    f"column {columns[j]!r} seems only to number the rows, and so separates any "
                    "data sorted by class; drop it unless it is a measurement",
                    stacklevel=3,
                )
