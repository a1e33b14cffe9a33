"""A copy of some rows, for work that is put off until after the caller may have changed X."""

from copy import copy
from typing import Any

import numpy as np

from separability._budget import Budget
from separability._data.chunked import Chunked
from separability._data.lifts import Lifted, lifted
from separability._data.sources import Rounded, Source, Stored, Subset, WithDeltas
from separability._data.stacked import Stacked, WithOnes
from separability._numeric.arrays import Indices


def snapshot(points: Source, rows: Indices, budget: Budget) -> Source:
    """These rows, in their own type. Their columns mean what they do among all the rows."""
    if isinstance(points, Lifted):
        return lifted(snapshot(points.base, rows, budget), points.lift)
    if isinstance(points, WithOnes):
        return WithOnes(snapshot(points.points, rows, budget))
    if isinstance(points, Stacked):
        upper, lower = np.split(rows, [np.searchsorted(rows, points.top.shape[0])])
        top = snapshot(points.top, upper, budget)
        return Stacked(top, snapshot(points.bottom, lower - points.top.shape[0], budget))
    if isinstance(points, Subset):
        return snapshot(points.base, points.rows[rows], budget)
    if isinstance(points, WithDeltas):
        return WithDeltas(snapshot(points.base, rows, budget), points.shares)
    points.accuracy(budget)  # settles the meanings, which the copy shares
    kept: Any = copy(points)
    kept.values, kept.shape = kept.values[rows], (len(rows), points.shape[1])
    if isinstance(points, Chunked):
        kept.values, kept.__class__ = np.array(kept.values.compute()), Stored
    if isinstance(points, Rounded):
        kept.originals = points.originals[rows]
    return kept
