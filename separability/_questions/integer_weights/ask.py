"""`integer_weights`."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from separability._account import Stop
from separability._budget import Budget, OutOfTime
from separability._data.question import Question, pose
from separability._data.system import System
from separability._errors import InputError
from separability._proof.whole_weights import reduced, whole_points
from separability._questions.asking import Progress, asking, data_options
from separability._questions.integer_weights.answer import IntegerWeights
from separability._questions.integer_weights.search import WeightSearch
from separability._solve.driver import decide

_MOST_COLUMNS, _MOST_ENTRIES = 1_000, 5_000_000


def integer_weights(
    X: Any,
    y: Any,
    *,
    time_limit: float | None = 10.0,
    positive: Any = None,
    one_hot: bool = False,
    missing: str = "error",
    keep_ids: bool = False,
    seed: int = 0,
    progress: Progress = False,
) -> IntegerWeights:
    """Find whole weights that separate whole numbers, with the least sum of ``abs(coef)``.

    coef·x + intercept is at least 0 on the positive class, and at most −1 on the other. The
    problem is NP-hard, so this works to a time limit; `minimum` says whether the least is proved.

    Parameters
    ----------
    X : whole numbers, in up to 1,000 columns and 5,000,000 entries
    y, positive, one_hot, missing, keep_ids, seed, progress
        As for `check`.
    time_limit : seconds
        After this the result has the best weights so far, and a proved lower bound.

    Examples
    --------
    >>> import separability as sep
    >>> X = [[0, 1, 1], [1, 0, 0], [1, 0, 1], [1, 1, 0]]
    >>> found = sep.integer_weights(X, [0, 0, 1, 1])
    >>> found.coef.tolist(), found.intercept, found.minimum
    ([2, 1, 1], -3, True)
    """
    options = data_options(locals())
    with asking(time_limit, progress, seed) as call:
        found = IntegerWeights(None, stop=Stop.TIME_LIMIT)
        if (problem := call.read(pose, X, y, **options)) is not None:
            system, question = problem
            if (points := call.read(_whole, system, question)) is not None:
                found = _least(system, points, call.budget, seed)
            found = replace(found, question=question)._in_callers_rows()
        return replace(found, seconds=call.seconds)


def _whole(system: System, asked: Question, budget: Budget) -> Any:
    count, width = asked.shape
    if width > _MOST_COLUMNS or count * width > _MOST_ENTRIES:
        raise InputError(
            f"integer_weights takes up to {_MOST_COLUMNS:,} columns and {_MOST_ENTRIES:,} entries, "
            f"and X is {count:,} by {width:,}"
        )
    if isinstance(points := whole_points(system, budget), int):
        raise InputError(
            f"X must hold whole numbers, and column {asked.coefficient_names()[points]!r} does "
            "not; multiply it by a power of ten, and round it"
        )
    if system.points.magnitude > 2**63:
        raise InputError("integer_weights takes numbers of size up to 2**63")
    return points


def _least(system: System, points: Any, budget: Budget, seed: int) -> IntegerWeights:
    verdict = decide(system, budget, seed=seed)
    if verdict.hyperplane is None:
        separable = False if verdict.witness else None
        return IntegerWeights(separable, witness=verdict.witness, stop=verdict.stop)
    search = WeightSearch(reduced(points), system.signs, verdict.hyperplane.exact[:-1], budget)
    with suppress(OutOfTime):
        search.run()
    intercept = -(points[system.signs > 0] @ search.best).min()
    found = IntegerWeights(True, tuple(search.best), intercept, **search.certificate())
    if found.minimum:
        return found
    return replace(found, stop=Stop.TIME_LIMIT if budget.expired else Stop.STOPPING_RULE)
