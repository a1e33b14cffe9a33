"""The risk sets of a Cox model on (start, stop] intervals, without the pairs of rows.

Each event must score at least every row at risk. Number the event times, stratum by stratum, and
call the times from k·2ʰ up to (k + 1)·2ʰ a span. The times at which a row is at risk are the union
of at most two spans of each height h. All of a span's events score at least all the rows that it
belongs to exactly when some threshold lies between them. So n rows need O(n log n) inequalities.
"""

from typing import NamedTuple

import numpy as np

from separability._numeric.arrays import Array, Indices
from separability._regression.model.response import Response


class RiskSpans(NamedTuple):
    """An entry for each row in each span that it takes part in."""

    rows: Indices
    spans: Indices
    is_event: Array  # or else the row is at risk throughout the span
    is_tied: Array  # events at one time are at risk for each other, so they score the same


def risk_spans(response: Response, strata: Indices | None) -> RiskSpans:
    starts, stops = (np.asarray(times, np.int64) for times in (response.starts, response.amounts))
    if strata is not None:  # each stratum's times follow those of the one before
        starts, stops = (times + strata * (stops.max() + 1) for times in (starts, stops))
    events = np.flatnonzero(response.codes)
    times, time_of, ties = np.unique(stops[events], return_inverse=True, return_counts=True)
    rows = np.arange(len(stops))
    first, past = (np.searchsorted(times, ends, "right") for ends in (starts, stops))
    past[events] -= 1  # at its own time, an event is on the other side
    parts: list[tuple[Array, ...]] = []
    numbered, is_tied = 0, ties > 1
    while not parts or len(rows):
        rows, first, past = (part[first < past] for part in (rows, first, past))
        odd_first, odd_past = first % 2 == 1, past % 2 == 1
        at_risk = np.append(rows[odd_first], rows[odd_past])
        spans = np.append(first[odd_first], past[odd_past] - 1)
        is_used = is_tied.copy()
        is_used[spans] = True
        number = numbered + np.cumsum(is_used) - 1
        own = time_of[used := is_used[time_of]]
        parts.append((events[used], number[own], np.ones(len(own), bool), is_tied[own]))
        parts.append((at_risk, number[spans], *np.zeros((2, len(spans)), bool)))
        first, past, time_of = (first + 1) // 2, past // 2, time_of // 2
        numbered, is_tied = numbered + is_used.sum(), np.zeros((len(is_used) + 1) // 2, bool)
    return RiskSpans(*map(np.concatenate, zip(*parts, strict=True)))
