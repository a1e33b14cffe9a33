"""The perceptron's relatives: their update rules, their bounds and their witnesses."""

import math
import tracemalloc

import numpy as np
import pytest
from scipy import optimize, sparse, special

import separability as sep
from separability.experiments import bits, yu
from separability.methods import (
    Ellipsoid,
    MirrorProx,
    Perceptron,
    Pocket,
    Rescaled,
    Smooth,
    VonNeumann,
)
from tests.support.oracles import assert_certified, planted

RELATIVES = [VonNeumann, Smooth, MirrorProx, Rescaled, Ellipsoid]


def best_margin(A):
    """The distance from 0 to the rows' hull, by Lawson and Hanson's least-distance method."""
    system = np.vstack([A.T, np.ones(len(A))])
    weights = optimize.nnls(system, np.eye(len(system))[-1])[0]
    return np.linalg.norm(weights @ A) / weights.sum()


@pytest.mark.parametrize("seed", range(40))
def test_bounds_hold(seed):
    rng = np.random.default_rng(seed)
    d, m = int(rng.integers(2, 9)), int(rng.integers(2, 120))
    A = yu(d, m, seed=seed)
    rho = best_margin(A)
    bounds = {
        **{Perceptron(order=order): rho**-2 for order in ("cyclic", "shuffled", "worst")},
        VonNeumann(): rho**-2,
        Smooth(): 2 * math.sqrt(2 * math.log(m)) / rho - 1,
        MirrorProx(cautious=True): math.sqrt(2 * math.log(m)) / rho + 1,
        Ellipsoid(): 2 * d * (d + 1) * math.log(1 + 1 / rho),
    }
    for method, bound in bounds.items():
        result = sep.find_halfspace(A, method=method)
        assert result.separable
        assert result.iterations <= bound, method

    A = A * rng.uniform(0.5, 3, (m, 1))
    result = sep.find_halfspace(A, method=Perceptron(normalize=False))
    assert result.iterations <= (np.linalg.norm(A, axis=1).max() / best_margin(A)) ** 2


def von_neumann(A):
    w = A.mean(axis=0)
    while True:
        yield w
        a = A[np.argmin(A @ w)]
        w = w + min(1, w @ (w - a) / ((w - a) @ (w - a))) * (a - w)


def smooth(A):
    w, mu = A.mean(axis=0), 2
    p = special.softmax(-A @ w / mu)
    for k in range(1000):
        yield w
        t = 2 / (k + 3)
        w = (1 - t) * (w + t * p @ A) + t**2 * special.softmax(-A @ w / mu) @ A
        mu *= 1 - t
        p = (1 - t) * p + t * special.softmax(-A @ w / mu)


def mirror_prox(A):
    def step(at_p, at_w):
        moved = w + math.sqrt(0.5) * at_p @ A
        tilted = p * np.exp(-math.sqrt(math.log(len(A))) * A @ at_w)
        return tilted / tilted.sum(), moved / max(1, np.linalg.norm(moved))

    p, w, trials = np.full(len(A), 1 / len(A)), np.zeros(A.shape[1]), []
    yield w
    while True:
        trial = step(p, w)
        p, w = step(*trial)
        trials.append(trial[1])
        yield np.mean(trials, axis=0)


def ellipsoid(A):
    d = A.shape[1]
    w, shape = np.zeros(d), np.eye(d)
    while True:
        yield w
        a = A[np.argmin(A @ w)]
        move = shape @ a / math.sqrt(a @ shape @ a)
        w = w + move / (d + 1)
        shape = d**2 / (d**2 - 1) * (shape - 2 / (d + 1) * np.outer(move, move))


@pytest.mark.parametrize(
    ("kind", "rule"),
    [
        (VonNeumann, von_neumann),
        (Smooth, smooth),
        (MirrorProx, mirror_prox),
        (Ellipsoid, ellipsoid),
    ],
)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_steps_follow_the_written_rule(kind, rule, form):
    A = yu(8, 400, seed=1)
    result = sep.find_halfspace(form(A), method=kind(max_iterations=12, trace=True))
    expected = [w for w, _ in zip(rule(A), range(13), strict=False)]
    assert result.trace.planes == pytest.approx(np.array(expected))


def test_von_neumann_without_a_line_search_is_the_perceptron_from_the_mean():
    A = yu(8, 400, seed=1)
    method = VonNeumann(line_search=False, max_iterations=30, trace=True)
    w = A.mean(axis=0)
    for _ in range(30):
        w = w + A[np.argmin(A @ w)]
    assert sep.find_halfspace(A, method=method).trace.planes[-1] == pytest.approx(w / 31)


@pytest.mark.parametrize("kind", RELATIVES)
@pytest.mark.parametrize("cap", [0, 1, 333])
def test_a_cap_gives_the_exact_count_and_the_best_plane(kind, cap):
    result = sep.find_halfspace(bits(25), method=kind(max_iterations=cap, trace=True))
    assert (result.stop, result.iterations) == (sep.Stop.ITERATION_LIMIT, cap)
    assert result.trace.iterations[-1] == cap
    assert result.best.errors <= result.trace.errors.min()


@pytest.mark.parametrize("kind", [Perceptron, Pocket, *RELATIVES])
def test_a_trace_changes_nothing_and_ends_at_the_answer(kind):
    X, y = planted(150, 4, seed=2)
    plain, traced = (sep.check(X * 3 + 1, y, method=kind(trace=on)) for on in (False, True))
    assert plain.trace is None
    assert (plain.iterations, plain.hyperplane.exact) == (
        traced.iterations,
        traced.hyperplane.exact,
    )
    assert traced.trace.planes[-1].tolist() == [*plain.hyperplane.coef, plain.hyperplane.intercept]
    assert traced.trace.errors[-1] == 0 < traced.trace.margins[-1]


@pytest.mark.parametrize("method", ["von-neumann", "smooth", "mirror-prox", "rescaled"])
@pytest.mark.parametrize("seed", range(3))
def test_dual_weights_become_a_witness(method, seed):
    X, y = planted(300, 6, seed, flips=10)
    result = sep.check(X, y, method=method)
    assert result.separable is False
    assert_certified(result, X, y)


@pytest.mark.parametrize("method", ["rescaled", "ellipsoid"])
def test_polynomial_methods_solve_the_bit_family(method):
    result = sep.find_halfspace(bits(30), method=method)
    assert result.separable
    assert result.iterations < 10**6  # the perceptron needs 4e17


def test_the_ellipsoid_gives_up_by_itself():
    result = sep.check(*planted(100, 3, flips=20), method="ellipsoid")
    assert (result.separable, result.stop) == (None, sep.Stop.STOPPING_RULE)


@pytest.mark.parametrize("method", ["perceptron", "pocket", "von-neumann", "smooth", "mirror-prox"])
def test_sparse_rows_stay_sparse(method):
    A = sparse.eye_array(300, 50_000, format="csr")
    sep.find_halfspace(A[:2, :2], method=method)
    tracemalloc.start()
    result = sep.find_halfspace(A, method=method)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.separable
    assert peak < 8 * math.prod(A.shape) / 4
