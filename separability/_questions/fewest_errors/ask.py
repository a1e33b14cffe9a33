"""`fewest_errors`."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from separability._answer.terms import heaviest_terms
from separability._budget import GRACE, Budget, OutOfTime
from separability._data.question import Question, outline, pose
from separability._numeric.arrays import Array
from separability._proof.survival import prove_plane
from separability._questions.asking import Progress, asking, data_options
from separability._questions.fewest_errors.answer import FewestErrors
from separability._questions.fewest_errors.bounds import constant_plane
from separability._questions.fewest_errors.search import ErrorSearch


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
    proved for the others, and a proved lower bound. With a few columns the bounds soon meet. A row
    counts as an error if it is on the plane, or if rounding could move it across.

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
        return replace(_found(search), seconds=call.seconds, question=question)._in_callers_rows()


def _found(search: ErrorSearch) -> FewestErrors:
    system, plane, rows = search.system, search.plane, search.failing
    rows.flags.writeable = False
    with suppress(OutOfTime):  # for the digits that it is printed with
        kept = np.delete(np.arange(system.shape[0]), rows)
        if len(kept) and (proved := prove_plane(system.subset(kept), plane, Budget(GRACE))):
            plane = proved.plane
    used = {*search.proof["witnesses"], *search.conflicts}
    return FewestErrors(
        rows,
        search.lower,
        search.lower,
        plane,
        **search.proof,
        conflicts=search.conflicts,
        heaviest=heaviest_terms(system, plane),
        roundings=tuple(witness for key, witness in search.roundings.items() if key in used),
        ended=search.stop,
    )


def _unread(signs: Array | None, question: Question, seconds: float) -> FewestErrors:
    """A constant plane. Without even the labels it is zero, and so fails every row."""
    count, width = question.shape
    if signs is None:
        plane, scores = constant_plane(np.ones(count), width, intercept=False)
    else:
        plane, scores = constant_plane(signs, width, question.intercept)
    return FewestErrors(np.flatnonzero(scores <= 0), 0, 0, plane, (), (), seconds, question)
