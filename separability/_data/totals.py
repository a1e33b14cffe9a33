"""Rows that only sum up the others, as the last row of a spreadsheet often does."""

import numpy as np

from separability._budget import Budget
from separability._data.labels import Labels
from separability._data.sources import Source
from separability._errors import InputError
from separability._numeric.arrays import Array, Floats, densified

_FEWEST_ROWS = 4  # fewer add up by chance
_SHOWN_DIGITS = 1e-9


def is_total(row: Floats, columns: Floats) -> bool:
    """Whether all of a row's numbers are the sums of these columns, and two could not be luck."""
    telling = 0
    for j in np.flatnonzero(~np.isnan(row)):
        values = columns[j][np.abs(columns[j]) > 0]
        if not _agree(row[j], values.sum()):
            return False
        telling += len(values) >= _FEWEST_ROWS and row[j] != 0
    return telling >= 2


def refuse_total_row(points: Source, labels: Labels, budget: Budget) -> None:
    """A frame read from a spreadsheet. A total's label is a sum or a word, so no row shares it."""
    last = labels.codes[-1]
    if len(labels.classes) < 3 or np.count_nonzero(labels.codes == last) > 1:
        return
    row = densified(points.take(slice(points.shape[0] - 1, points.shape[0])))[0]
    sums = sum(s for _, s in points.map(lambda block, _: block.sum(axis=0), labels.codes, budget))
    if points.shape[0] > _FEWEST_ROWS and row.any() and _agree(row, sums - row).all():
        raise InputError(
            f"the last row of X, with the label {labels.classes[last]!r}, is the total of the "
            "others; leave it out, or pass X as an array if it is data"
        )


def _agree(claimed: Floats, sums: Floats) -> Array:
    return np.abs(claimed - sums) <= _SHOWN_DIGITS * np.abs(sums)
