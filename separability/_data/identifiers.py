"""Columns that only name the rows. Any of them separates data that is sorted by class."""

import math
import re
import warnings
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from separability._budget import Budget
from separability._data.coding import Coding
from separability._data.sources import Source
from separability._data.table import leaving_out
from separability._errors import Argument, InputError
from separability._numeric.arrays import Array, Floats, densified

_THING = (
    "subj|subject|patient|participant|respondent|person|passenger|customer|client|user|student"
    "|employee|member|sample|specimen|case|record|row|obs|observation|item|entry|serial|account"
    "|order|invoice|ticket|transaction|accession"
)
_SURE_NAME = re.compile(
    rf"(?i:(.*[\W_])?(id|uid|uuid|identifier)|id[\W_].*|row[\W_]?names?|unnamed: 0|seqn|mrn"
    rf"|({_THING})[\W_]?(id|no|nr|num|number|index|idx|code|key)\.?)|.*[a-z]I[dD]"
)
# These may also name a measurement, so the values must look the part too.
_LIKELY_NAME = re.compile(
    rf"(?i:({_THING}|index|idx|level_0|number|num|key|code|name|pid|#|(.*[\W_])?(no|nr))\.?)"
)
# Designs and time series count these up in steps of one.
_MEASUREMENT = re.compile(
    r"(?i:[tuvwxz]|(.*[\W_])?(time|second|minute|hour|day|week|month|year|age|dose|step|epoch"
    r"|score|size|length|level|temp|temperature|count|value|rank|height|weight|mass|width|price)s?"
    r"([\W_].*)?)"
)
_SYMBOL = re.compile(r"(?![inN]$)[^\W\d_]\d*")  # as in examples, and in files without a header
_NEARLY_ALL = 0.8
_MOST_STEPS = 2 / 3  # a count has gaps where rows were removed, and may start again
_FEWEST_ROWS = 8  # a smaller table is an example, in which 1, 2, 3 are just numbers
_SHORT_RUN, _LONG_RUN = 12, 40  # rows that count up by one: under any name, or under a symbol
_MOST_NAMES = 200_000  # only a sparse matrix has more columns, and then they have no real names
_ORDERS_BEYOND_CHANCE = 10_000


class Suspect(NamedTuple):
    name: str
    values: Floats
    is_id: bool  # or else it only rises down the rows, as a sorted measurement does too


def refuse_identifiers(
    points: Source,
    names: Sequence[str] | None,
    classes: Array,
    budget: Budget,
    coding: Coding | None = None,
) -> list[str]:
    """Refuse a column that looks like an id, if it alone splits the classes (a code a row).

    Returns the ids that do not.
    """
    found = list(_suspects(points, names or (), budget))
    splitting = [suspect for suspect in found if _splits(suspect.values, classes)]
    if ids := [suspect.name for suspect in splitting if suspect.is_id]:
        raise _refusal(ids[0])
    start = 0
    for name, levels in zip(coding.variables, coding.levels, strict=True) if coding else ():
        if levels and _may_name_the_rows(name, len(levels), len(classes)):
            codes = _combined(points, start, np.arange(len(levels), dtype=float), budget)
            refuse_categorical_identifier(name, codes.astype(np.intp), classes)
        start += len(levels or [None])
    for name, *_ in splitting:
        warnings.warn(
            f"column {name!r} rises down the rows and alone separates the classes; "
            f"if it only numbers them, {leaving_out(name)}",
            stacklevel=2,
        )
    return [suspect.name for suspect in found if suspect.is_id]


def refuse_categorical_identifier(name: str, codes: Array, classes: Array) -> None:
    """The same for categories, which alone split the classes if none has two."""
    class_of = np.zeros(codes.max() + 1, classes.dtype)
    class_of[codes] = classes
    count = int(np.count_nonzero(np.bincount(codes)))
    if _may_name_the_rows(name, count, len(codes)) and (class_of[codes] == classes).all():
        raise _refusal(name)


def _refusal(name: str) -> InputError:
    return InputError(
        f"column {name!r} seems only to name the rows, and it alone separates the classes, which "
        f"says nothing about the data; {leaving_out(name)}, or pass ",
        Argument("keep_ids", True),
        " if it is a measurement",
    )


def _suspects(points: Source, names: Sequence[str], budget: Budget) -> Iterator[Suspect]:
    """Columns of whole numbers. The names and the first rows rule out nearly all."""
    rows, width = points.shape
    if not 0 < len(names) <= _MOST_NAMES:
        return
    rises: Any = np.zeros(width, bool)
    first = densified(points.take(slice(0, _FEWEST_ROWS)))
    if rows >= _SHORT_RUN and width > 1:
        rises = (first[1:] > first[:-1]).all(axis=0) | (first[1:] == first[:-1] - 1).all(axis=0)
    for j in np.flatnonzero((first == np.rint(first)).all(axis=0)).tolist():
        is_sure = bool(_SURE_NAME.fullmatch(name := names[j]))
        is_likely = rows >= _FEWEST_ROWS and bool(_LIKELY_NAME.fullmatch(name))
        if not (is_sure or is_likely or (rises[j] and not _MEASUREMENT.fullmatch(name))):
            continue
        values = _combined(points, j, np.ones(1), budget)
        distinct, steps = len(np.unique(values)), np.diff(values)
        if (values % 1).any() or distinct < (3 if is_sure else _NEARLY_ALL * rows):
            continue
        is_judged = rows >= _LONG_RUN or not _SYMBOL.fullmatch(name)
        counts_up = is_judged and distinct == rows and (np.abs(steps) == 1).mean() >= _MOST_STEPS
        if is_sure or is_likely or counts_up:
            yield Suspect(name, values, True)
        elif np.count_nonzero(steps < 0) <= 1 and not _SYMBOL.fullmatch(name):
            yield Suspect(name, values, False)


def _may_name_the_rows(name: str, categories: int, rows: int) -> bool:
    is_judged = rows >= _FEWEST_ROWS or bool(_LIKELY_NAME.fullmatch(name))
    is_per_row = is_judged and categories >= _NEARLY_ALL * rows
    return categories >= 3 and (is_per_row or bool(_SURE_NAME.fullmatch(name)))


def _combined(points: Source, start: int, weights: Floats, budget: Budget) -> Floats:
    """A weighted sum of neighbouring columns."""
    values, span = np.empty(points.shape[0]), slice(start, start + len(weights))
    for first, part in points.map(lambda block, _: block[:, span] @ weights, values, budget):
        values[first : first + len(part)] = part
    return values


def _splits(values: Floats, classes: Array) -> bool:
    """Whether all classes have ranges of their own, or two do that are too large for chance."""
    _, codes, sizes = np.unique(classes, return_inverse=True, return_counts=True)
    low, high = np.full(len(sizes), np.inf), np.full(len(sizes), -np.inf)
    np.minimum.at(low, codes, values)
    np.maximum.at(high, codes, values)
    order = np.argsort(low)
    below, above = order[:-1], order[1:]
    apart = high[below] < low[above]
    least = math.log(_ORDERS_BEYOND_CHANCE * len(sizes) ** 2)
    pairs = zip(sizes[below][apart].tolist(), sizes[above][apart].tolist(), strict=True)
    orders = (math.lgamma(a + b + 1) - math.lgamma(a + 1) - math.lgamma(b + 1) for a, b in pairs)
    return len(sizes) > 1 and (bool(apart.all()) or any(count >= least for count in orders))
