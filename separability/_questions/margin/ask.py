"""`max_margin`."""

import math
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from separability._account import Stop
from separability._answer.terms import heaviest_terms
from separability._budget import GRACE, Budget, OutOfTime
from separability._data.question import pose
from separability._data.system import System
from separability._errors import Argument, InputError, require_number
from separability._numeric.arrays import Floats
from separability._proof.margin import rounded_down, rounded_up
from separability._proof.survival import prove_plane
from separability._questions.asking import Progress, asking, data_options
from separability._questions.margin.answer import COARSEST_TOL, MaxMargin
from separability._questions.margin.search import MarginSearch
from separability._questions.margin.signed import SignedSearch
from separability._questions.start import read_start
from separability._solve.driver import Decision, decide, hint_from

_FINEST_TOL = 1e-13


def max_margin(
    X: Any,
    y: Any,
    *,
    intercept: bool = True,
    positive: Any = None,
    signs: Any = None,
    decimal: bool = False,
    robust: bool | None = None,
    one_hot: bool = False,
    missing: str = "error",
    keep_ids: bool = False,
    start: Any = None,
    tol: float = 1e-6,
    time_limit: float | None = None,
    seed: int = 0,
    progress: Progress = False,
) -> MaxMargin:
    """Find the plane that is furthest from both classes, or the witness that there is none.

    This is the hard-margin support vector machine, with an intercept that is not penalised.
    Distances are Euclidean in the units of X, so scaling a column changes the answer.

    Parameters
    ----------
    X, y, intercept, positive, decimal, robust, one_hot, missing, keep_ids, start, seed, progress
        As for `check`.
    signs
        As for `check`: the plane is the widest of those that they allow.
    tol : float, from 1e-13 to below 1
        Stop once the proved bounds are this close, relative to the upper one, and within 1 %.
    time_limit : seconds
        After this the result has the bounds reached so far.

    Examples
    --------
    >>> import separability as sep
    >>> widest = sep.max_margin([[0, -1], [0, 3], [3, 0], [9, 9]], [0, 0, 1, 1])
    >>> round(widest.margin, 6), widest.support.tolist()
    (1.5, [0, 1, 2])
    """
    options = data_options(locals())
    require_number("tol", tol)
    if not _FINEST_TOL <= tol < 1:
        raise InputError(
            Argument("tol"), f" must be at least {_FINEST_TOL:g} and below 1, not {tol!r}"
        )
    given = read_start(start)
    with asking(time_limit, progress, seed) as call:
        problem = call.read(pose, X, y, **options)
        if problem is None:
            return MaxMargin(None, tol=float(tol), seconds=call.seconds)
        system, question = problem
        w = hint_from(given and given.w_for(question))
        found = widest(system, call.budget, float(tol), seed, start=w)
        return replace(found, question=question, seconds=call.seconds)._in_callers_rows()


def widest(
    system: System, budget: Budget, tol: float = 1e-6, seed: int = 0, start: Floats | None = None
) -> MaxMargin:
    """`max_margin` for a system. For a bare one the margin is ρ, its rows' hull's distance to 0."""
    kind = MarginSearch if system.weight_signs is None else SignedSearch
    search, proved = kind(system, budget, min(tol, COARSEST_TOL)), None
    decision: Decision | None = None
    with suppress(OutOfTime):
        search.try_directly()
        if start is not None:
            search.resume(start)
        if not search.closed:
            decision = decide(system, budget, seed=seed, start=start)
            if decision.hyperplane is not None:
                search.widen(decision.hyperplane)
    with suppress(OutOfTime):
        if search.plane is not None:
            proved = prove_plane(system, search.plane, Budget(budget.remaining + GRACE))
    is_sturdy = proved is not None and proved.survives
    if proved is not None and not is_sturdy and decision is None:
        decision = decide(
            system, budget, seed=seed, start=np.array(proved.plane.exact[: system.shape[1]])
        )
    if decision is not None and decision.witness is not None:
        return MaxMargin(False, 0.0, 0.0, 0.0, witness=decision.witness, tol=tol)
    sturdy = None if is_sturdy or decision is None else decision.hyperplane
    if proved is None or not (is_sturdy or sturdy):
        is_late = decision is None or decision.stop is Stop.PROVED
        return MaxMargin(
            None,
            tol=tol,
            undecided=Stop.TIME_LIMIT if is_late or decision is None else decision.stop,
        )
    lower, weights = rounded_down(search.lower), search.weights.astype(np.float64)
    upper = math.inf if search.upper is None else rounded_up(search.upper)
    search.support.flags.writeable = weights.flags.writeable = False
    margin = rounded_down(search.margin)
    margin = (
        margin
        if math.isclose(margin, proved.margin, rel_tol=1e-7) or not 0 < proved.margin < math.inf
        else proved.margin
    )
    found = MaxMargin(
        True,
        margin=min(max(margin, lower), upper),
        lower=lower,
        upper=upper,
        hyperplane=proved.plane,
        support=search.support,
        tol=tol,
        weights=weights,
        exact_weights=tuple(search.weights) if search.weights.dtype == object else (),
        heaviest=heaviest_terms(system, proved.plane),
        sturdy=sturdy,
    )
    return found if found.converged else replace(found, timed_out=budget.expired)
