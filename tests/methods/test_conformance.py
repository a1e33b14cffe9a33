"""What every method must do: those in the table, and the manual's example."""

import re

import numpy as np
import pytest
from scipy import sparse

import separability as sep
from separability._solve.protocol import may_refute
from separability.methods._table import capped, resolve
from tests.support import ROOT
from tests.support.oracles import assert_certified, planted

SQUARE = [[0, 0], [0, 1], [1, 0], [1, 1]]


def with_gap(n, d, seed):
    X, y = planted(n, d, seed)
    return X + 0.2 * np.outer(2 * y - 1, X[y].mean(axis=0) - X[~y].mean(axis=0)), y


SEPARABLE = {
    "and": (SQUARE, [0, 0, 0, 1]),
    "two points": ([[1.0], [2.0]], ["b", "a"]),
    "gaussian": with_gap(200, 5, seed=1),
    "wide": (planted(10, 30)[0], np.arange(10) % 2),
    "zero and repeated columns": ([[0, 1, 1], [0, 2, 2], [0, 4, 4]], [0, 0, 1]),
}
OVERLAPPING = {
    "xor": (SQUARE, [0, 1, 1, 0]),
    "same point": ([[1.5, 2], [1.5, 2], [3, 3]], [0, 1, 1]),
    "touching": ([[0, 0], [2, 0], [1, 0], [1, 1]], [0, 0, 1, 1]),
    "random labels": (planted(60, 3)[0], np.arange(60) % 2),
}

DECLARED = {name: resolve(name) for name in sep.methods.names()}


def from_the_manual():
    page, names = (ROOT / "docs" / "own-method.md").read_text(), {"__name__": __name__}
    for block in re.findall(r"^```python\n(.*?)^```", page, flags=re.M | re.S):
        assert "separability._" not in block and "methods._" not in block
        exec(block, names)
    return names["Relaxation"]()


@pytest.fixture(scope="module", params=[*DECLARED, "the manual's"])
def method(request):
    chosen = DECLARED.get(request.param) or from_the_manual()
    sep.check([0, 1], [0, 1], method=chosen)  # compiles, so that short time limits go to the work
    return chosen


class Idle:
    name, unit = "idle", "naps"

    def __init__(self, refutes):
        self.refutes = refutes

    def propose(self, system, budget, rng):
        yield sep.methods.Proposal(0, "nothing")


def assert_no_plane(method, X, y):
    """A witness from a method that refutes. From another, a real search that fails."""
    result = sep.check(X, y, method=method if may_refute(method) else capped(method, 500))
    assert result.hyperplane is None
    if may_refute(method):
        assert result.separable is False
        assert_certified(result, X, y)
        assert sep.Result.from_json(result.to_json()).verify(X, y)
    else:
        assert result.separable is result.witness is None
        assert result.iterations > 0
        assert result.best.errors > 0


def finds_a_plane(method):
    for X, y in SEPARABLE.values():
        result = sep.check(X, y, method=method)
        assert result.separable is True
        assert (result.method, result.stop, result.witness) == (method.name, sep.Stop.PROVED, None)
        assert_certified(result, X, y)
        plane = result.hyperplane
        scores = np.abs(np.asarray(X) @ plane.coef + plane.intercept)
        assert result.margin == pytest.approx(scores.min() / np.linalg.norm(plane.coef))
        assert sep.Result.from_json(result.to_json()).verify(X, y)


def refutes_if_it_says_so(method):
    for X, y in OVERLAPPING.values():
        assert_no_plane(method, X, y)


def takes_a_bare_system_and_no_intercept(method):
    A = np.array([[1.0, 0.0], [-1.0, 1.0], [1.0, 3.0]])
    result = sep.find_halfspace(A, method=method)
    assert result.verify(A)
    assert (A @ result.hyperplane.coef > 0).all()
    result = sep.check([[1, 2], [2, 1]], [0, 1], method=method, intercept=False)
    assert result.hyperplane.exact[-1] == 0 == result.hyperplane.intercept


def stops_at_a_zero_row(method):
    assert sep.find_halfspace([[1, 0], [0, 1]], method=method).separable is True
    result = sep.find_halfspace([[1, 0], [0, 0]], method=capped(method, 100_000))
    assert result.separable is (False if may_refute(method) else None)
    assert not may_refute(method) or result.witness.rows.tolist() == [1]


def takes_sparse_input(method):
    X, y = SEPARABLE["gaussian"]
    assert sep.check(sparse.csr_array(X), y, method=method).verify(X, y)


def repeats_a_run_and_leaves_the_data_alone(method):
    X, y = (np.array(part) for part in SEPARABLE["gaussian"])
    X.flags.writeable = y.flags.writeable = False
    first, second = (sep.check(X, y, method=method, seed=3) for _ in range(2))
    assert first.separable is True
    assert first.iterations == second.iterations
    assert first.hyperplane.exact == second.hyperplane.exact


def looks_at_the_clock(method):
    X, y = planted(3000, 30, flips=20)
    result = sep.check(X, y, method=method, time_limit=0)
    assert (result.separable, result.stop) == (None, sep.Stop.TIME_LIMIT)
    with pytest.raises(sep.UndecidedError):
        bool(result)


def decides_at_extreme_sizes(method):
    """No intercept is fitted, so the margin of the unit rows is the same at every size."""
    for size in (5e-324, 1e-200, 1e200, 4e307):
        A = np.array([[1.0, 0.0], [-1.0, 1.0], [1.0, 3.0], [0.0, -1.0]]) * size
        assert sep.find_halfspace(A[:3], method=method).verify(A[:3])
        result = sep.find_halfspace(A, method=method if may_refute(method) else capped(method, 500))
        assert result.separable is (False if may_refute(method) else None)


def solves_a_linear_program(method):
    result = sep.solve_lp(
        [-3, -5], [[1, 0], [0, 2], [3, 2]], [4, 12, 18], method=capped(method, 5000)
    )
    assert result.fun == pytest.approx(-36, rel=1e-4)
    assert result.lower <= -36 <= result.upper


DUTIES = [
    finds_a_plane,
    refutes_if_it_says_so,
    takes_a_bare_system_and_no_intercept,
    stops_at_a_zero_row,
    takes_sparse_input,
    repeats_a_run_and_leaves_the_data_alone,
    looks_at_the_clock,
    decides_at_extreme_sizes,
    solves_a_linear_program,
]


@pytest.mark.parametrize("duty", DUTIES)
def test_conforms(method, duty):
    duty(method)


@pytest.mark.parametrize("refutes", [True, False])
@pytest.mark.parametrize("duty", DUTIES)
def test_a_method_that_does_nothing_fails(duty, refutes):
    with pytest.raises(AssertionError):
        duty(Idle(refutes))


def test_a_method_that_does_not_say_whether_it_refutes_is_given_the_chance():
    class Old:
        name, unit = "old", "steps"
        propose = staticmethod(sep.methods.Auto().propose)

    assert isinstance(Old(), sep.methods.Method)
    assert sep.check(*OVERLAPPING["xor"], method=Old()).separable is False
    assert sep.solve_lp([1], [[1]], [-1], method=Old()).status == 2


def test_every_question_takes_a_plain_function():
    def relax(A):
        w = np.zeros(A.shape[1])
        for _ in range(200):
            a = A[np.argmin(A @ w)]
            w += max(0, 1 - a @ w) / (a @ a) * a
        return w

    X, y = SEPARABLE["and"]
    assert sep.check(X, y, method=relax).separable
    assert sep.compare(X, y, relax).separable.all()
    assert sep.experiments.smoothed(X, y, sigmas=0, trials=1, methods=relax).trials.solved.all()
    assert sep.solve_lp([-1], [[1]], [2], method=relax).fun == pytest.approx(-2, rel=1e-3)
