"""`in_hull`."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from separability._account import Stop
from separability._budget import Budget, OutOfTime
from separability._data.system import System
from separability._data.table import as_table
from separability._proof.hyperplane import Hyperplane, plane_from
from separability._proof.survival import prove_plane
from separability._proof.witness import Witness, prove_witness
from separability._questions.asking import Done, Progress, asking
from separability._questions.hull.answer import (
    HullTable,
    Membership,
    as_points,
    pose_hull,
    without_the_point,
)
from separability._questions.hull.pivoting import Guess, guesses
from separability._solve.driver import decide


def in_hull(
    points: Any,
    X: Any,
    *,
    decimal: bool = False,
    robust: bool | None = None,
    time_limit: float | None = None,
    seed: int = 0,
    progress: Progress = False,
) -> HullTable:
    """Decide, with proof, which points lie in the convex hull of the rows of X.

    The boundary is inside. The hull may be flat, and of any dimension: no facet is ever listed.

    Parameters
    ----------
    points : (k, d) array, list or data frame; or one point
        If both are data frames, their columns are matched by name.
    X, decimal, robust, seed, progress
        As for `check`.
    time_limit : seconds
        For the whole table, which keeps the verdicts so far. The rest are undecided.

    Returns
    -------
    HullTable, a pandas data frame
        `inside`, `up_to_rounding` (inside for some numbers within rounding of these), `seconds`,
        and the `result`, which has a `hyperplane` or else the `rows` and `weights`.

    Examples
    --------
    >>> import separability as sep
    >>> table = sep.in_hull([[1, 3], [3, 3]], [[0, 0], [4, 0], [0, 4]])
    >>> table.inside.tolist()
    [True, False]
    >>> table.result[0].rows, table.result[0].weights
    (array([1, 2]), array([0.25, 0.75]))
    """
    with asking(time_limit, progress, seed) as call:
        rows, budget = as_table(X, "X", decimal=decimal), call.budget
        wanted = as_points(points, rows)
        results = [Membership(k) for k in range(wanted.shape[0])]
        if (posed := call.read(pose_hull, wanted, rows, decimal, robust)) is not None:
            results, before = [replace(r, question=posed.question) for r in results], 0.0
            with suppress(OutOfTime):
                for k, guess in enumerate(guesses(posed.points, posed.hull, budget)):
                    budget.check()
                    found = _settled(posed.system(k), guess, budget, seed)
                    results[k] = _recorded(
                        replace(results[k], seconds=call.seconds - before), found
                    )
                    before += results[k].seconds
                    budget.report(Done.of(k + 1, len(results), "points"))
        table = HullTable.of(results)
        if isinstance(points, pd.DataFrame):
            table.index = points.index
        return table


def _settled(
    system: System, guess: Guess, budget: Budget, seed: int
) -> Hyperplane | Witness | Stop:
    """Prove the guess. Failing that, solve on its rows, and then on all."""
    if guess.plane is not None:
        proved = prove_plane(system, plane_from(guess.plane, intercept=True), budget)
        if proved is not None and proved.survives:
            return proved.plane
    if guess.rows is not None:
        rows = np.union1d(guess.rows, [system.shape[0] - 1])
        if witness := prove_witness(system, rows, budget, cheaply=True):
            return witness
        if witness := decide(system.subset(rows), budget, seed=seed).witness:
            return replace(witness, rows=rows[witness.rows])
    found = decide(system, budget, seed=seed, start=guess.plane)
    return found.certificate or found.stop


def _recorded(result: Membership, found: Hyperplane | Witness | Stop) -> Membership:
    if isinstance(found, Stop):
        return replace(result, stop=found)
    if isinstance(found, Hyperplane):
        return replace(result, inside=False, hyperplane=found, stop=Stop.PROVED)
    return replace(result, inside=True, witness=without_the_point(found), stop=Stop.PROVED)
