"""`in_hull`."""

import json
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.optimize import linprog

import separability as sep

TRIANGLE = [[0, 0], [1, 0], [0, 1]]


def proved(points, X, **options):
    table = sep.in_hull(points, X, **options)
    assert sep.load(table.to_json()).verify(points, X)
    return table


@pytest.mark.parametrize("seed", range(12))
def test_verdicts_are_those_of_a_linear_program(seed):
    rng = np.random.default_rng(seed)
    X, points = rng.normal(size=(2, rng.integers(1, 40), 1 + seed // 2))
    X, points = (np.rint(X), np.rint(points) / 2) if seed % 2 else (X, points / 2)
    table, equations = proved(points, X), np.vstack([X.T, np.ones(len(X))])
    for point, inside, result in zip(points, table.inside, table.result, strict=True):
        assert inside == linprog(np.zeros(len(X)), A_eq=equations, b_eq=[*point, 1]).success
        if inside:
            assert result.weights @ X[result.rows] == pytest.approx(point, abs=1e-6)
            assert result.weights.sum() == pytest.approx(1)
        else:
            w, b = result.hyperplane.coef, result.hyperplane.intercept
            assert (X @ w + b).max() < 0 < point @ w + b
    assert sep.in_hull(sparse.csr_array(points), sparse.csr_array(X)).inside.equals(table.inside)


def test_the_boundary_is_inside_and_typed_numbers_are_exact():
    points = [[0.1, 0.9], [0.7, 0.3], [1, 0], [0.1, 0.900000000001], [-1e-300, 0.5]]
    table = proved(points, TRIANGLE * 2)
    assert table.inside.tolist() == [True, True, True, False, False]
    assert not table.up_to_rounding.any()
    assert not proved([0.1, 0.9], TRIANGLE, robust=False).inside[0]
    assert proved([[Fraction(1, 3), Fraction(2, 3)]], TRIANGLE).inside[0]


@pytest.mark.parametrize("kind", [np.float64, np.float32])
def test_a_hull_that_is_flat_up_to_rounding(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 2)) @ rng.normal(size=(2, 12))
    means = rng.dirichlet(np.ones(60), 5) @ X
    table = proved(np.vstack([means, means + 1e-3, 100 * means]).astype(kind), X.astype(kind))
    assert table.inside.tolist() == table.up_to_rounding.tolist() == [True] * 5 + [False] * 10
    assert "up to rounding" in str(table) and "up to rounding" in str(table.result[0])


def test_hulls_that_are_exactly_flat():
    assert proved([[1, 2], [1, 3]], [[1, 2]] * 3).inside.tolist() == [True, False]
    line = [[0, 0, 5], [2, 4, 5]]
    assert proved([[1, 2, 5], [1, 2, 6], [3, 6, 5]], line).inside.tolist() == [True, False, False]
    assert proved([0, 2, 5], [1, 4]).inside.tolist() == [False, True, False]


def test_frames_are_matched_by_name_and_keep_their_index():
    X = pd.DataFrame({"a": [0, 4, 0], "b": [0, 0, 1]})
    points = pd.DataFrame({"b": [0, 3], "a": [3, 0]}, index=["in", "out"])
    table = proved(points, X)
    assert points[table.inside].index.tolist() == ["in"] and table[~table.inside].verify(points, X)
    assert sep.in_hull(points.loc["in"], X).inside.tolist() == [True]
    for wrong in points.rename(columns={"a": "c"}), np.zeros((1, 3)), [[0, np.nan]]:
        with pytest.raises(sep.InputError, match="points"):
            sep.in_hull(wrong, X)


def test_points_come_back_in_order_across_batches():
    points = np.random.default_rng(0).random((100, 2))
    assert sep.in_hull(points, TRIANGLE).inside.tolist() == (points.sum(axis=1) < 1).tolist()


def test_forgeries_are_rejected():
    points = [[0.25, 0.25], [1, 1]]
    table = proved(points, TRIANGLE)
    for k, change in (
        (0, {"point": 1}),
        (1, {"point": 0}),
        (0, {"inside": False}),
        (1, {"point": 2}),
    ):
        record = table.to_record()
        record["results"][k] |= change
        assert not sep.load(json.dumps(record)).verify(points, TRIANGLE)
    table["inside"] = True
    assert not table.verify(points, TRIANGLE)
