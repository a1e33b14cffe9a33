"""The perceptron and the pocket, against their definitions and against scikit-learn."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse
from sklearn import linear_model

import separability as sep
from separability.experiments import bits
from separability.methods import Perceptron, Pocket
from tests.support.oracles import planted

XOR = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
ORDERS = ["cyclic", "shuffled", "random", "worst"]


def integer_data(seed, flips=0):
    rng = np.random.default_rng(seed)
    X = rng.integers(-9, 10, (80, 6))
    y = X @ rng.integers(-3, 4, 6) > 1
    y[:flips] ^= True
    return X, y


def signed(X, y):
    return np.column_stack([X, np.ones(len(X))]) * np.where(y, 1, -1)[:, None]


def vector(plane):
    return np.append(plane.coef, plane.intercept)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("d", [1, 2, 5, 9])
def test_the_bit_family_takes_its_known_count(d, order):
    result = sep.find_halfspace(bits(d), method=Perceptron(order=order, normalize=False))
    assert result.iterations == (4**d - 1) // 3
    assert result.hyperplane.coef.tolist() == [2**j for j in range(d)]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, sparse.csr_array])
def test_weights_equal_scikit_learns(seed, form):
    X, y = integer_data(seed)
    result = sep.check(form(X), y, method=Perceptron(normalize=False, learning_rate=0.5))
    peer = linear_model.Perceptron(eta0=0.5, max_iter=result.epochs, tol=None, shuffle=False)
    peer.fit(X, y)
    assert vector(result.hyperplane).tolist() == [*peer.coef_[0], *peer.intercept_]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_rows_that_outgrow_the_cache_give_the_same_weights(form):
    X = np.random.default_rng(0).integers(-9, 10, (3000, 60))
    y = X[:, 0] > X[:, 1]
    method = Perceptron(normalize=False, max_epochs=3, trace=True)
    peer = linear_model.Perceptron(max_iter=3, tol=None, shuffle=False).fit(X, y)
    last = sep.check(form(X), y, method=method).trace.planes[-1]
    assert last.tolist() == [*peer.coef_[0], *peer.intercept_]


def test_the_average_equals_scikit_learns():
    X, y = integer_data(0, flips=8)
    method = Perceptron(normalize=False, average=True, max_epochs=7, trace=True)
    peer = linear_model.SGDClassifier(
        loss="perceptron", penalty=None, learning_rate="constant", eta0=1, average=True
    )
    peer.set_params(max_iter=7, tol=None, shuffle=False).fit(X, y)
    mean = sep.check(X, y, method=method).trace.planes[-1]
    assert mean == pytest.approx([*peer.coef_[0], *peer.intercept_])


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("seed", range(4))
def test_every_setting_separates(order, seed):
    X, y = integer_data(seed)
    for extra in ({"average": True}, {"start": "random"}, {"decay": 0.01}):
        assert sep.check(X, y, method=Perceptron(order=order, **extra), seed=seed).separable


@pytest.mark.parametrize("order", ["cyclic", "worst"])
def test_the_trace_holds_every_step_of_the_plain_rule(order):
    X, y = integer_data(1, flips=5)
    A, w, planes = signed(X, y), np.zeros(7), [np.zeros(7)]
    for epoch in range(4):
        for a in A if order == "cyclic" else [A[np.argmin(A @ w)]]:
            if a @ w <= 0:
                w = w + 12 / (1 + epoch) * a  # whole numbers, so no rounding
                planes.append(w)
    settings = {"normalize": False, "learning_rate": 12, "decay": 1, "max_epochs": 4}
    result = sep.check(X, y, method=Perceptron(order=order, trace=True, **settings))
    trace, scores = result.trace, A @ np.transpose(planes)
    assert (result.iterations, result.epochs) == (len(planes) - 1, 4)
    assert trace.iterations.tolist() == list(range(len(planes)))
    assert np.array_equal(trace.planes, planes)
    assert trace.errors.tolist() == (scores <= 0).sum(axis=0).tolist()
    assert trace.margins[-1] == pytest.approx(scores[:, -1].min() / np.linalg.norm(w))
    assert result.best.errors == trace.errors.min()


def test_a_long_trace_is_bounded():
    result = sep.check(*XOR, method=Perceptron(max_updates=3_000_001, trace=True))
    steps = result.trace.iterations
    assert len(steps) <= 1024
    assert (steps[0], steps[-1]) == (0, 3_000_001)
    assert (np.diff(steps) > 0).all()


@pytest.mark.parametrize("kind", [Perceptron, Pocket])
def test_caps_are_exact_and_never_a_verdict(kind):
    for cap in (0, 1, 1001):
        by_updates = sep.check(*XOR, method=kind(max_updates=cap))
        by_epochs = sep.check(*XOR, method=kind(max_epochs=cap))
        assert by_updates.iterations == by_epochs.epochs == cap
        assert by_updates.stop is by_epochs.stop is sep.Stop.ITERATION_LIMIT
        assert by_updates.separable is by_epochs.separable is None


def test_the_default_cap_ends_a_hopeless_run():
    assert sep.check(*XOR, method="perceptron").stop is sep.Stop.ITERATION_LIMIT


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("average", [False, True])
def test_stops_once_few_enough_rows_fail(order, average):
    X, y = planted(300, 4, flips=3)
    result = sep.check(X, y, method=Perceptron(order=order, average=average, max_errors=100))
    assert result.stop is sep.Stop.STOPPING_RULE
    assert result.best.errors == np.count_nonzero(signed(X, y) @ vector(result.best) <= 0) <= 100


def test_seeds_differ_and_repeat():
    X, y = integer_data(2)
    for method in (Perceptron(order="shuffled"), Perceptron(start="random"), Pocket()):
        one, again, other = (sep.check(X, y, method=method, seed=s).hyperplane for s in (1, 1, 2))
        assert one.exact == again.exact != other.exact


def test_noise_never_speaks_for_the_data():
    A = [[1.0, 0.0], [-1.0, 0.0]]
    result = sep.find_halfspace(A, method=Perceptron(sigma=0.1), seed=4)
    noisy = A + np.random.default_rng(4).normal(scale=0.1, size=(2, 2))
    w = result.best.coef
    assert (result.separable, result.perturbed.solved, result.perturbed.sigma) == (None, True, 0.1)
    assert result.perturbed.margin == pytest.approx((noisy @ w).min() / np.linalg.norm(w))

    result = sep.check(*XOR, method=Perceptron(sigma=1e-3, max_updates=50))
    assert (result.perturbed.solved, result.perturbed.margin) == (False, None)
    assert sep.find_halfspace([[1, 0], [1, 1]], method=Perceptron(sigma=1e-3)).separable


def test_a_score_that_is_zero_but_for_rounding_is_a_mistake():
    rng = np.random.default_rng(0)
    for _ in range(200):
        X = rng.integers(0, 2, (8, 3))
        y = X @ rng.integers(-2, 3, 3) > 0
        if y.any() and not y.all():
            assert sep.check(X, y, method="perceptron").margin > 1e-6


@pytest.mark.parametrize("order", ORDERS)
def test_overflow_is_reported(order):
    method = Perceptron(order=order, normalize=False, learning_rate=1e308)
    assert sep.check(*integer_data(0), method=method).stop is sep.Stop.SOLVER_FAILED


@pytest.mark.parametrize("scale", [2.0**-1070, 2.0**1000])
@pytest.mark.parametrize("normalize", [False, True])
def test_a_common_scale_changes_nothing(scale, normalize):
    method = Perceptron(normalize=normalize)
    result = sep.find_halfspace(bits(4) * scale, method=method)
    assert result.separable
    assert result.iterations == sep.find_halfspace(bits(4), method=method).iterations


@pytest.mark.parametrize("ratchet", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_the_pocket_follows_its_definition(ratchet, seed):
    X, y = integer_data(seed, flips=6)
    A, w, pocket, streak, record, epochs = signed(X, y), np.zeros(7), np.zeros(7), 0, 0, 0
    changed = True
    while changed:
        changed, epochs = False, epochs + 1
        for a in A:
            if a @ w > 0:
                streak += 1
                continue
            if streak > record and (not ratchet or sum(A @ w <= 0) < sum(A @ pocket <= 0)):
                pocket, record, changed = w, streak, True
            w, streak = w + a, 0
    method = Pocket(ratchet=ratchet, patience=1, order="cyclic", normalize=False)
    result = sep.check(X, y, method=method)
    assert (result.stop, result.epochs) == (sep.Stop.STOPPING_RULE, epochs)
    assert vector(result.best).tolist() == pocket.tolist()


def test_the_ratchet_never_gets_worse():
    X, y = planted(200, 3, flips=10)
    result = sep.check(X, y, method=Pocket(max_epochs=500, trace=True))
    assert (np.diff(result.trace.errors) <= 0).all()
    assert result.best.errors == result.trace.errors[-1] <= 15


def test_sonar_is_separated(shared_data):
    cells = np.loadtxt(shared_data / "real" / "sonar.csv", dtype=str, delimiter=",", skiprows=1)
    result = sep.check(cells[:, :-1].astype(float), cells[:, -1], method="perceptron")
    assert result.separable
    assert result.iterations == pytest.approx(2.8e6, rel=0.05)


def test_an_interrupt_gets_through_and_numba_loads_late():
    script = """
import _thread, sys, threading
import separability as sep
endless = sep.methods.Perceptron(max_updates=10**18)
assert "numba" not in sys.modules
sep.find_halfspace([[1.0]], method=endless)
try:
    threading.Timer(0.05, _thread.interrupt_main).start()
    sep.find_halfspace([[1.0], [-1.0]], method=endless)
except KeyboardInterrupt:
    print("interrupted")
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120)
    assert done.stdout.strip() == b"interrupted", done.stderr


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (Perceptron, "order", "best"),
        (Perceptron, "start", 0),
        (Perceptron, "learning_rate", 0),
        (Perceptron, "decay", -1),
        (Perceptron, "sigma", float("nan")),
        (Perceptron, "max_updates", 1.5),
        (Perceptron, "max_errors", -1),
        (Perceptron, "normalize", "no"),
        (Pocket, "order", "worst"),
        (Pocket, "patience", 0),
        (sep.methods.Smooth, "max_iterations", -1),
        (sep.methods.MirrorProx, "cautious", "yes"),
    ],
)
def test_bad_settings_are_named(kind, name, value):
    with pytest.raises(sep.InputError, match=name):
        kind(**{name: value})


def test_the_random_order_picks_evenly_among_the_misclassified_rows():
    A = np.vstack([np.eye(4), np.ones((1, 4))])
    method = Perceptron(order="random", normalize=False, trace=True)
    firsts = []
    for seed in range(200):
        trace = sep.find_halfspace(A, method=method, seed=seed).trace
        assert ((A[trace.rows[1:]] * trace.planes[:-1]).sum(axis=1) <= 0).all()
        firsts.append(trace.rows[1])
    assert np.bincount(firsts, minlength=5).min() > 25
    assert sep.find_halfspace(bits(6), method=method).iterations == (4**6 - 1) // 3
