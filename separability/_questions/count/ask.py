"""`count_separable`."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from separability._account import Stop
from separability._budget import Budget, OutOfTime
from separability._data.system import System
from separability._errors import Argument, InputError
from separability._proof.hyperplane import Hyperplane, plane_from, vector_of
from separability._proof.regions import Cuts, bounds, cuts_of
from separability._questions.asking import Progress, asking
from separability._questions.count.answer import (
    Extensions,
    Refuted,
    SeparableCount,
    Separated,
    pose_rows,
    signs_of,
)
from separability._solve.driver import decide

_MOST_ENTRIES, _MOST_ORDER = 1_000_000, 200
_MOST_LABELLINGS, _MOST_ONE_BY_ONE = 10**9, 500_000  # by Cover's count


def count_separable(
    X: Any,
    *,
    intercept: bool = True,
    decimal: bool = False,
    robust: bool | None = None,
    time_limit: float | None = None,
    seed: int = 0,
    progress: Progress = False,
) -> SeparableCount:
    """Count, exactly, how many of the 2ⁿ labellings of the rows separate.

    The two labellings with a single class are among them. The time grows with the count, so X is
    refused if Cover's count for its distinct rows and rank is over 10⁹, unless the rows are
    independent.

    Parameters
    ----------
    X, intercept, decimal, robust, seed, progress
        As for `check`.
    time_limit : seconds
        After this the result has proved bounds, and no `count`.

    Examples
    --------
    >>> import separability as sep
    >>> sep.count_separable([[0, 0], [0, 1], [1, 0], [1, 1]]).count
    14
    """
    with asking(time_limit, progress, seed) as call:
        found = SeparableCount()
        if (problem := call.read(pose_rows, X, intercept, decimal, robust)) is not None:
            system, question = problem
            if (cuts := call.read(_within_limits, system)) is not None:
                found = _counted(system, cuts, call.budget, seed)
            found = replace(found, question=question)
        stop = found.stop if found.count is None else Stop.PROVED
        return replace(found, stop=stop, seconds=call.seconds)


def _within_limits(system: System, budget: Budget) -> Cuts:
    count, width = system.points.shape
    if count * width > _MOST_ENTRIES or min(count, width) > _MOST_ORDER:
        raise InputError(
            f"count_separable takes up to {_MOST_ENTRIES:,} entries, with at most {_MOST_ORDER} "
            f"rows or columns, and X is {count:,} by {width:,}"
        )
    cuts = cuts_of(system, budget)
    if cuts.most > _MOST_LABELLINGS and len(cuts.rows) > cuts.rows.shape[1]:
        raise InputError(
            f"more than {_MOST_LABELLINGS:,} labellings of these rows may separate, which is too "
            "many to count; experiments.capacity estimates their share"
        )
    return cuts


def _counted(system: System, cuts: Cuts, budget: Budget, seed: int) -> SeparableCount:
    found = SeparableCount(0, cuts.most)
    with suppress(OutOfTime):
        for steps, (lower, upper) in enumerate(bounds(cuts, budget), 1):
            found = SeparableCount(lower, upper, steps)
            budget.report(f"from {lower:,} to {upper:,} labellings separate")
        if not found.steps:
            return _one_by_one(system, cuts.most, budget, seed)
    return found


def _one_by_one(system: System, most: int, budget: Budget, seed: int) -> SeparableCount:
    """Where rounding may decide, extend each labelling by a row. Its plane settles one child."""
    if most > _MOST_ONE_BY_ONE:
        raise InputError(
            "some rows may lie on a plane up to rounding, so each labelling needs its own proof, "
            f"and there may be over {_MOST_ONE_BY_ONE:,}; give whole or typed numbers, or pass ",
            Argument("robust", False),
            " to count for the numbers as stored",
        )
    extensions, planes, witnesses = Extensions(system.shape[0]), [], []
    stop = Stop.TIME_LIMIT

    def extend(labels: int, count: int, parent: Hyperplane) -> Hyperplane | None:
        nonlocal stop
        budget.check()
        part = replace(system.subset(np.arange(count)), signs=signs_of(labels, count))
        found = decide(part, budget, seed=seed, start=vector_of(parent, part))
        if found.witness is not None:
            witnesses.append(Refuted(labels, found.witness))
            extensions.learn(witnesses[-1])
        elif found.hyperplane is None:
            stop = found.stop
            raise OutOfTime
        return found.hyperplane

    with suppress(OutOfTime):
        for leaf in extensions.whole(
            extend, plane_from(np.zeros(system.shape[1]), system.intercept)
        ):
            planes.append(Separated(*leaf))
            budget.report(f"at least {2 * len(planes):,} labellings separate")
        most = 2 * len(planes)
    return SeparableCount(2 * len(planes), most, 0, tuple(planes), tuple(witnesses), stop)
