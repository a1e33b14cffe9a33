"""`fewest_errors` beside the usual big-M integer program, each with the same time limit."""

import math
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp
from sklearn.datasets import load_iris

import separability as sep
from benchmarks.harness import DATA, print_row, timed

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


def problems(quick):
    X, y = load_iris(return_X_y=True)
    yield "iris, versicolor against virginica", X[50:], y[50:], 1 if quick else 10
    if quick:
        return
    yield "10,000 × 10, five flipped", *flipped(10_000, 10), 20
    if (path := DATA / "real" / "banknote.csv").exists():
        table = pd.read_csv(path)
        yield "banknote", table.drop(columns="class").to_numpy(), table["class"].to_numpy(), 60


def run(quick: bool = False) -> None:
    print_row(["Data", "Limit", "Solver", "Time", "Lower", "Of which proved", "Upper"], header=True)
    for name, X, y, limit in problems(quick):
        ours = timed(partial(sep.fewest_errors, X, y, time_limit=limit), repeats=1)
        found = ours.value
        assert found.verify(X, y)
        cells = [name, f"{limit} s"]
        print_row([*cells, "fewest_errors", ours, found.lower, found.proved_lower, found.upper])
        peer = timed(partial(big_m, X, y, limit), repeats=0)
        print_row([*cells, f"big-M, M = {BIG_M:,}", peer, peer.value[0], "none", peer.value[1]])
