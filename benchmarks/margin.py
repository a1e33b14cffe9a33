"""`max_margin`, proof included, beside cvxpy's quadratic program and scikit-learn's SVC."""

from functools import partial

import cvxpy as cp
import numpy as np
from sklearn.svm import SVC

import separability as sep
from benchmarks.harness import limited, print_row, speedup, timed


def planted(rows, columns):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns))
    return X, np.where(X @ rng.normal(size=columns) + 0.3 > 0, 1, -1)


def by_cvxpy(X, y):
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    problem = cp.Problem(cp.Minimize(cp.sum_squares(w)), [cp.multiply(y, X @ w + b) >= 1])
    problem.solve("CLARABEL")
    return w.value, b.value


def by_svc(X, y):
    model = SVC(kernel="linear", C=1e10).fit(X, y)
    return model.coef_[0], model.intercept_[0]


PEERS = ("cvxpy, Clarabel", by_cvxpy, 45), ("SVC, C = 1e10", by_svc, 20)  # limits in seconds


def reached(peer, X, y):
    """The least signed distance from a row to the peer's plane."""
    if not peer.finished or peer.value[0] is None:
        return "no plane"
    w, b = peer.value
    return f"{np.min(y * (X @ w + b)) / np.linalg.norm(w):.7g}"


def run(quick: bool = False) -> None:
    print_row(["Data", "Solver", "Time", "Beside max_margin", "Margin of its plane"], header=True)
    for rows, columns in [(200, 4)] if quick else [(2_000, 20), (100_000, 20), (20_000, 100)]:
        X, y = planted(rows, columns)
        name, repeats = f"{rows:,} × {columns}", 0 if quick else 7
        ours = timed(partial(sep.max_margin, X, y), repeats)
        found = ours.value
        assert found.converged and found.verify(X, y)
        gap = (found.upper - found.lower) / found.upper
        print_row([name, "max_margin", ours, "", f"{found.margin:.7g}, proved to {gap:.0e}"])
        for solver, solve, limit in PEERS:
            peer = limited(partial(solve, X, y), limit, repeats)
            print_row([name, solver, peer, speedup(ours, peer), reached(peer, X, y)])
