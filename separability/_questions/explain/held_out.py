"""Will the plane work on new rows? An estimate by cross-validation."""

from contextlib import suppress

import numpy as np

from separability._budget import Budget, OutOfTime
from separability._data.system import System
from separability._proof.hyperplane import vector_of
from separability._questions.explain.parts import HeldOut
from separability._questions.margin.ask import widest

_FOLDS = 5
_TOL = 1e-2  # of each margin: closer bounds would hardly move a prediction


def folds_for(system: System) -> int:
    """Each fold needs a row of either class, so fewer than two means that there can be none."""
    positives = int(np.count_nonzero(system.signs > 0))
    return min(_FOLDS, positives, system.shape[0] - positives)


def held_out(system: System, budget: Budget, seed: int) -> HeldOut | None:
    """None if no fold was finished. No fit starts from a plane that has seen its test rows."""
    planned, sides = folds_for(system), (system.signs > 0).astype(np.int8)
    shuffled = np.random.default_rng(seed).permutation(len(sides))
    fold_of = np.empty(len(sides), np.int8)
    fold_of[shuffled[np.argsort(sides[shuffled], kind="stable")]] = np.arange(len(sides)) % planned
    counts, done = np.zeros((2, 2), int), 0
    with suppress(OutOfTime):
        for fold in range(planned):
            budget.check()
            fit = widest(system.subset(np.flatnonzero(fold_of != fold)), budget, _TOL, seed)
            if fit.hyperplane is None or budget.expired:
                break
            rows = np.flatnonzero(fold_of == fold)
            w = vector_of(fit.hyperplane, system)
            wrong = rows[system.subset(rows).scan(w, budget, len(rows)).rows]
            counts += [np.bincount(sides[part], minlength=2) for part in (rows, wrong)]
            done += 1
    tested, right = counts[0].tolist(), (counts[0] - counts[1]).tolist()
    return HeldOut(tuple(tested), tuple(right), done, planned) if done else None
