"""Hulls, counts, whole weights and fixed signs, beside what HiGHS takes for the same."""

from functools import partial
from itertools import product

import numpy as np
from scipy.optimize import LinearConstraint, linprog, milp

import separability as sep
from benchmarks.harness import Timing, print_row, speedup, timed
from separability.experiments import capacity

_SAMPLE = 30  # programs of a long loop that are timed


def cube(variables):
    return np.array(list(product([0, 1], repeat=variables)))


def looped(solve, cases, total):
    """The time for `total` cases, from the first few."""
    taken = timed(lambda: [solve(case) for case in cases[:_SAMPLE]])
    return Timing(taken.seconds * total / len(taken.value), taken.value)


def is_inside(X, point):
    equations = np.vstack([X.T, np.ones(len(X))])
    return linprog(np.zeros(len(X)), A_eq=equations, b_eq=[*point, 1]).success


def signed_rows(X, y):
    return np.column_stack([X, np.ones(len(X))]) * np.where(y, 1, -1)[:, None]


def separates(X, y, least=None):
    A, bounds = signed_rows(X, y), [(least, None)] * X.shape[1] + [(None, None)]
    return linprog(np.zeros(A.shape[1]), -A, -np.ones(len(A)), bounds=bounds).success


def least_sum(X, y):
    cost = np.append(np.ones(2 * X.shape[1]), 0)
    rows = LinearConstraint(signed_rows(np.hstack([X, -X]), y), 1 - y)
    bounds, options = (np.where(cost, 0, -np.inf), np.inf), {"time_limit": 15}
    return milp(cost, integrality=cost, bounds=bounds, constraints=rows, options=options)


def compared(name, found, ours, peer):
    print_row([name, found, ours, peer, speedup(ours, peer)])


def hulls(rng, quick):
    X = rng.normal(size=(100 if quick else 5_000, 20))
    for scale in 0.3, 0.72, 1.5:
        points = scale * rng.normal(size=(3 if quick else 1_000, 20))
        ours = timed(partial(sep.in_hull, points, X))
        peer = looped(partial(is_inside, X), points, len(points))
        assert peer.value == ours.value.inside[:_SAMPLE].tolist()
        name = f"`in_hull`, {len(points):,} points against {len(X):,} × 20"
        compared(name, f"{ours.value.inside.sum():,} inside", ours, peer)


def counts(rng, quick):
    for variables in [3] if quick else [4, 5, 6]:
        ours = timed(partial(sep.count_separable, X := cube(variables)))
        # At the very least, the peer would need a program for each labelling that separates.
        labellings = (X @ rng.normal(size=(variables, _SAMPLE))).T > 0
        peer = looped(partial(separates, X), labellings, ours.value.count // 2)
        compared(f"`count_separable`, {variables} variables", f"{ours.value.count:,}", ours, peer)


def whole_weights(rng, quick):
    tables = [cube(4)] if quick else [cube(10), rng.integers(-5, 6, (60, 12))]
    for X in tables:
        scores = X @ rng.normal(size=X.shape[1])
        y = (scores > np.median(scores)).astype(int)
        ours, peer = (timed(partial(ask, X, y)) for ask in (sep.integer_weights, least_sum))
        theirs = "none" if peer.value.fun is None else round(peer.value.fun)
        found = f"{ours.value.lower} to {ours.value.total}; HiGHS {theirs}"
        peer = peer._replace(finished=peer.value.success)
        compared("`integer_weights`, {:,} × {}".format(*X.shape), found, ours, peer)


def fixed_signs(rng, quick):
    X = rng.normal(size=(40, 5) if quick else (1_000, 300))
    y = X @ rng.exponential(size=X.shape[1]) > 0
    ours, peer = timed(partial(sep.check, X, y, signs=1)), timed(partial(separates, X, y, 0))
    compared("`check` with signs, {:,} × {}".format(*X.shape), ours.value.separable, ours, peer)
    for signs, least in (None, None), (1, 0):
        part, trials = X[:, :50], 20 if quick else 400
        ours = timed(partial(capacity, part, signs=signs, trials=trials))
        # The peer solves a program for each verdict, at the size where half of them separate.
        size, reached = (
            round(ours.value.size),
            [t.reached for d in ours.value.draws for t in d.trials],
        )
        labellings, total = rng.integers(2, size=(_SAMPLE, size)), sum(reached) + trials
        peer = looped(partial(separates, part[:size], least=least), labellings, total)
        found = "{:.2f} to {:.2f}".format(*ours.value.interval)
        compared(f"`capacity`, {part.shape[1]} columns, signs={signs}", found, ours, peer)


def run(quick: bool = False) -> None:
    print_row(["Question", "Answer", "Ours, proved", "HiGHS", "Ratio"], header=True)
    for rows in hulls, counts, whole_weights, fixed_signs:
        rows(np.random.default_rng(0), quick)
