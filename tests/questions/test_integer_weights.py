"""`integer_weights`."""

from dataclasses import replace
from itertools import combinations_with_replacement, product

import numpy as np
import pytest
from scipy.optimize import LinearConstraint, milp

import separability as sep


def least_by_highs(X, y):
    A = np.column_stack([X, -X, np.ones(len(X))]) * (2 * y - 1)[:, None]
    cost = np.append(np.ones(2 * X.shape[1]), 0)
    bounds = np.where(cost, 0, -np.inf), np.inf
    return milp(cost, integrality=cost, bounds=bounds, constraints=LinearConstraint(A, 1 - y)).fun


def planted(seed, count=25, width=5):
    rng = np.random.default_rng(seed)
    X = rng.integers(-4, 5, (count, width))
    scores = X @ rng.normal(size=width)
    return X, (scores > np.median(scores)).astype(int)


@pytest.mark.parametrize("seed", range(12))
def test_the_least_sum_is_that_of_an_integer_program(seed):
    X, y = planted(seed)
    found = sep.integer_weights(X, y)
    assert found.minimum and abs(found.coef).sum() == round(least_by_highs(X, y))
    assert ((X @ found.coef + found.intercept >= 0) == y).all() and (found.predict(X) == y).all()
    assert sep.load(found.to_json()).verify(X, y)


@pytest.mark.parametrize(("variables", "largest"), [(3, 2), (4, 3), (5, 5)])
def test_the_largest_weight_that_threshold_functions_need(variables, largest):
    X = np.array(list(product([0, 1], repeat=variables)))
    weights = combinations_with_replacement(range(largest + 2), variables)
    functions = {tuple(X @ w >= t) for w in weights for t in range(1, sum(w) + 1)}
    found = [sep.integer_weights(X, y) for y in functions]
    assert all(f.minimum for f in found) and max(f.coef.max() for f in found) == largest


def test_forgeries_are_rejected():
    X, y = planted(1)
    found = sep.integer_weights(X, y)
    assert len(found.tree) > 1
    doubled = {"whole": tuple(2 * w for w in found.whole), "intercept": 2 * found.intercept}
    for change in (
        doubled,
        doubled | {"lower": 2 * found.total},
        {"intercept": found.intercept - 1},
        {"tree": found.tree[:-1]},
        {"tree": found.tree[-1:]},
        {"leaf_weights": tuple(tuple(0.0 for _ in w) for w in found.leaf_weights)},
        {"leaf_rows": ()},
    ):
        assert not replace(found, **change).verify(X, y)


def test_without_time_the_weights_are_not_called_the_smallest(monkeypatch):
    def late(*_):
        raise sep._budget.OutOfTime

    monkeypatch.setattr("separability._questions.integer_weights.search._Relaxation.solve", late)
    found = sep.integer_weights(*planted(0))
    assert found and not found.minimum and found.verify(*planted(0))
    assert "Smaller ones may exist" in str(found)


def test_rows_are_positions_in_X_and_large_numbers_are_exact():
    X, y = [[np.nan, 0], [0, 0], [1, 0], [0, 1], [1, 1]], [0, 0, 1, 1, 0]
    assert sep.integer_weights(X, y, missing="drop").witness.rows.tolist() == [1, 2, 3, 4]
    found = sep.integer_weights(X, [0, 0, 0, 0, 1], missing="drop")
    assert found.coef.tolist() == [1, 1] and found.verify(X, [0, 0, 0, 0, 1])
    found = sep.integer_weights([2**60, 2**60 + 1], [0, 1])
    assert (found.whole, found.intercept, found.minimum) == ((1,), -(2**60) - 1, True)


def test_refusals():
    with pytest.raises(sep.InputError, match=r"whole numbers.*'x1'"):
        sep.integer_weights([[0, 0.5], [1, 1]], [0, 1])
    with pytest.raises(sep.InputError, match="1,000 columns"):
        sep.integer_weights(np.eye(2, 1001), [0, 1])
