"""`fewest_errors` beside the usual big-M integer program, which gets from 1 to 10 seconds."""

import math
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp
from sklearn.datasets import load_iris

import separability as sep
from benchmarks.harness import DATA, print_row, speedup, timed

BIG_M = 1000


def big_m(X, y, limit):
    """Minimise Σ z with y (x·w + b) >= 1 − M z, on standardised columns.

    Returns the solver's lower bound, which covers only the planes that this M allows, and the
    rows that its plane really fails.
    """
    count, width = X.shape
    points = np.column_stack([(X - X.mean(axis=0)) / X.std(axis=0), np.ones(count)])
    A = points * np.where(y == y.max(), 1, -1)[:, None]
    is_z = np.arange(width + 1 + count) > width
    found = milp(
        is_z.astype(float),
        integrality=is_z,
        bounds=Bounds(np.where(is_z, 0, -np.inf), np.where(is_z, 1, np.inf)),
        constraints=LinearConstraint(sparse.hstack([A, BIG_M * sparse.eye_array(count)]), lb=1),
        options={"time_limit": limit},
    )
    if found.x is None:
        return 0, "no plane"
    return math.ceil(max(0, found.mip_dual_bound) - 1e-4), int(np.sum(A @ found.x[~is_z] <= 0))


def flipped(rows, columns):
    """Labels from a plane, with five flipped among the half of the rows furthest from it."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns))
    scores = X @ rng.normal(size=columns) + 0.3
    y = scores > 0
    y[rng.choice(np.abs(scores).argsort()[rows // 2 :], 5, replace=False)] ^= True
    return X, y


def noisy(rows, columns, signal):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns))
    return X, signal * X.sum(axis=1) / columns**0.5 + rng.normal(size=rows) > 0


def problems(quick):
    X, y = load_iris(return_X_y=True)
    yield "iris, versicolor against virginica", X[50:], y[50:]
    if quick:
        return
    for path in [*sorted(DATA.glob("errors/*.csv")), *DATA.glob("real/banknote.csv")]:
        table = pd.read_csv(path)
        yield path.stem, table.iloc[:, :-1].to_numpy(), table.iloc[:, -1].to_numpy()
    yield "five flipped", *flipped(10_000, 10)
    yield "coin tosses", *noisy(10_000, 2, 0)
    yield "coin tosses", *noisy(300, 3, 0)
    for rows, columns in (200, 4), (150, 5), (120, 6):
        yield "a plane and noise", *noisy(rows, columns, 2)


def bounds(lower, upper):
    return lower if lower == upper else f"{lower} to {upper}"


def run(quick: bool = False) -> None:
    print_row(
        ["Data", "Size", "Errors, proved", "Time", "big-M's errors", "Its time", "Ratio"],
        header=True,
    )
    for name, X, y in problems(quick):
        ours = timed(partial(sep.fewest_errors, X, y), repeats=3)
        assert ours.value.verify(X, y)
        limit = min(max(1, 20 * ours.seconds), 10)
        peer = timed(partial(big_m, X, y, limit), repeats=0)
        peer = peer._replace(finished=peer.seconds < limit)
        size, found = "{:,} × {}".format(*X.shape), bounds(ours.value.lower, ours.value.upper)
        print_row([name, size, found, ours, bounds(*peer.value), peer, speedup(ours, peer)])
