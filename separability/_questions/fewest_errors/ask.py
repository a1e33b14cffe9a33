"""`fewest_errors`."""

from typing import Any

import numpy as np

from separability._answer.terms import heaviest_terms
from separability._data.question import Question, outline, pose
from separability._numeric.arrays import Array
from separability._questions.asking import Progress, asking, data_options
from separability._questions.fewest_errors.answer import FewestErrors
from separability._questions.fewest_errors.search import ErrorSearch, constant_plane


def fewest_errors(
    X: Any,
    y: Any,
    *,
    time_limit: float | None = 10.0,
    intercept: bool = True,
    positive: Any = None,
    decimal: bool = False,
    robust: bool | None = None,
    one_hot: bool = False,
    missing: str = "error",
    keep_ids: bool = False,
    seed: int = 0,
    progress: Progress = False,
) -> FewestErrors:
    """Find the fewest rows to drop so that a plane separates the rest: the least training error.

    The problem is NP-hard, so this works to a time limit. It always returns a set of rows, a plane
    proved for the others, and a lower bound. A row on the plane counts as an error.

    Parameters
    ----------
    X, y, intercept, positive, decimal, robust, one_hot, missing, keep_ids, seed, progress
        As for `check`.
    time_limit : seconds
        The search ends sooner if the bounds meet. With None it goes on until they do.

    Examples
    --------
    >>> import separability as sep
    >>> fewest = sep.fewest_errors([1, 2, 3, 4, 5, 6, 7], [0, 0, 1, 0, 0, 1, 1])
    >>> fewest.rows.tolist(), fewest.optimal
    ([2], True)
    """
    options = data_options(locals())
    with asking(time_limit, progress, seed) as call:
        problem = call.read(pose, X, y, **options)
        if problem is None:
            return _unread(*outline(X, y, **options).split(positive), call.seconds)
        system, question = problem
        search = ErrorSearch(system, call.budget, seed)
        search.run()
        search.failing.flags.writeable = False
        found = FewestErrors(
            search.failing,
            search.lower,
            search.proved_lower,
            search.plane,
            *search.packing,
            seconds=call.seconds,
            question=question,
            conflicts=search.conflicts,
            heaviest=heaviest_terms(system, search.plane),
        )
        return found._in_callers_rows()


def _unread(signs: Array | None, question: Question, seconds: float) -> FewestErrors:
    """A constant plane. Without even the labels it is zero, and so fails every row."""
    count, width = question.shape
    if signs is None:
        plane, scores = constant_plane(np.ones(count), width, intercept=False)
    else:
        plane, scores = constant_plane(signs, width, question.intercept)
    return FewestErrors(np.flatnonzero(scores <= 0), 0, 0, plane, (), (), seconds, question)
