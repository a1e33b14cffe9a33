"""`fewest_features`."""

from dataclasses import replace
from typing import Any

import numpy as np

from separability._answer.terms import heaviest_terms
from separability._data.question import pose
from separability._questions.asking import Progress, asking, data_options
from separability._questions.fewest_features.answer import FewestFeatures
from separability._questions.fewest_features.search import (
    ColumnSearch,
)


def fewest_features(
    X: Any,
    y: Any,
    *,
    intercept: bool = True,
    positive: Any = None,
    decimal: bool = False,
    robust: bool | None = None,
    one_hot: bool = False,
    missing: str = "error",
    keep_ids: bool = False,
    time_limit: float | None = 60.0,
    seed: int = 0,
    progress: Progress = False,
) -> FewestFeatures:
    """Find a few columns that separate the classes alone, such as a leak of the label.

    The set is proved to separate, and to fail without any one of its columns. The smallest such
    set is NP-hard to find. But a single column that separates is always found, and so is a pair
    among up to 2,000 columns.

    Parameters
    ----------
    X, y, intercept, positive, decimal, robust, one_hot, missing, keep_ids, seed, progress
        As for `check`.
    time_limit : seconds
        After this the result has the smallest set so far. None sets no limit.

    Examples
    --------
    >>> import separability as sep
    >>> X = [[7, 0, 1], [7, 2, 3], [7, 1, 0], [7, 3, 2]]
    >>> found = sep.fewest_features(X, [0, 0, 1, 1])
    >>> found.columns, found.minimum
    ([1, 2], True)
    """
    options = data_options(locals())
    with asking(time_limit, progress, seed) as call:
        problem = call.read(pose, X, y, **options)
        if problem is None:
            return FewestFeatures(None, seconds=call.seconds)
        system, question = problem
        search = ColumnSearch(system, call.budget, seed)
        search.run()
        found = replace(_found(search), heaviest=heaviest_terms(system, search.plane))
        return replace(found, seconds=call.seconds, question=question)._in_callers_rows()


def _found(search: ColumnSearch) -> FewestFeatures:
    stop = search.stop
    if (plane := search.plane) is None:
        return FewestFeatures(False if search.witness else None, witness=search.witness, stop=stop)
    positions = search.positions
    positions.flags.writeable = False
    refuted = search.refutations()
    rests = (tuple(np.delete(positions, k).tolist()) for k in range(len(positions)))
    needs = tuple(tuple(refuted[rest].rows.tolist()) if rest in refuted else () for rest in rests)
    return FewestFeatures(
        True,
        positions,
        plane,
        needs,
        minimum=len(positions) <= search.too_few + 1,
        stop=stop,
        refuted=tuple(refuted),
        witnesses=tuple(refuted.values()),
    )
