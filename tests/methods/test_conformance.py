"""Every method in the table, on known answers."""

import numpy as np
import pytest
from scipy import sparse

import separability as sep
from tests.support.oracles import assert_certified, planted

SQUARE = [[0, 0], [0, 1], [1, 0], [1, 1]]
# The others have no witness to offer, and leave an overlap undecided.
REFUTERS = set(sep.methods.names()) - {"perceptron", "pocket", "ellipsoid"}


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

every_method = pytest.mark.parametrize("method", sep.methods.names())


@every_method
@pytest.mark.parametrize("case", SEPARABLE)
def test_finds_a_plane(method, case):
    X, y = SEPARABLE[case]
    result = sep.check(X, y, method=method)
    assert result.separable is True
    assert (result.method, result.stop, result.witness) == (method, sep.Stop.PROVED, None)
    assert_certified(result, X, y)
    plane = result.hyperplane
    distances = np.abs(np.asarray(X) @ plane.coef + plane.intercept) / np.linalg.norm(plane.coef)
    assert result.margin == pytest.approx(distances.min())
    assert sep.Result.from_json(result.to_json()).verify(X, y)


@every_method
@pytest.mark.parametrize("case", OVERLAPPING)
def test_refutes_or_stays_undecided(method, case):
    X, y = OVERLAPPING[case]
    result = sep.check(X, y, method=method, time_limit=None if method in REFUTERS else 0.1)
    if result.separable is None and method not in REFUTERS:
        assert result.stop is not sep.Stop.PROVED
        assert result.hyperplane is result.witness is None
        return
    assert result.separable is False
    assert_certified(result, X, y)
    assert sep.Result.from_json(result.to_json()).verify(X, y)


@every_method
def test_bare_system_and_no_intercept(method):
    A = np.array([[1.0, 0.0], [-1.0, 1.0], [1.0, 3.0]])
    result = sep.find_halfspace(A, method=method)
    assert (A @ result.hyperplane.coef > 0).all()
    assert result.verify(A)
    result = sep.check([[1, 2], [2, 1]], [0, 1], method=method, intercept=False)
    assert result.hyperplane.exact[-1] == 0 == result.hyperplane.intercept


@every_method
def test_a_zero_row_is_never_separated(method):
    result = sep.find_halfspace([[1, 0], [0, 0]], method=method, time_limit=0.1)
    assert result.separable is not True
    assert result.separable is None or result.witness.rows.tolist() == [1]


@every_method
def test_sparse_input(method):
    X, y = SEPARABLE["gaussian"]
    assert sep.check(sparse.csr_array(X), y, method=method).verify(X, y)


@every_method
def test_same_seed_same_run_and_data_untouched(method):
    X, y = (np.array(part) for part in SEPARABLE["gaussian"])
    X.flags.writeable = y.flags.writeable = False
    first, second = (sep.check(X, y, method=method, seed=3) for _ in range(2))
    assert first.iterations == second.iterations
    assert first.hyperplane.exact == second.hyperplane.exact


@every_method
def test_no_time_gives_undecided(method):
    X, y = planted(3000, 30, flips=20)
    result = sep.check(X, y, method=method, time_limit=0)
    assert (result.separable, result.stop) == (None, sep.Stop.TIME_LIMIT)
    with pytest.raises(sep.UndecidedError):
        bool(result)


@every_method
@pytest.mark.parametrize("scale", [5e-324, 1e-200, 1e200, 4e307])
def test_extreme_sizes_are_never_misjudged(method, scale):
    X = np.array([[1.0, 0.0], [2.0, 1.0], [3.0, 0.0], [4.0, 1.0]]) * scale
    assert sep.check(X, [0, 0, 1, 1], method=method, time_limit=0.1).separable is not False
    assert sep.check(X[:, :1], [0, 1, 0, 1], method=method, time_limit=0.1).separable is not True
