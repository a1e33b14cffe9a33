"""Counts from the literature, real data, and the corpus of hard cases."""

from itertools import permutations, product

import numpy as np
import pandas as pd
import pytest

import separability as sep
from tests.support import hard_cases
from tests.support.oracles import assert_certified


def count_separable(X, **options):
    """Among all labellings. Swapping the labels changes nothing, so the first is held fixed."""
    rows = np.c_[X, np.ones(len(X))] if options.pop("intercept", True) else X
    signs = (np.array([1, *rest]) for rest in product((1, -1), repeat=len(X) - 1))
    return 2 * sum(bool(sep.find_halfspace(rows * s[:, None], **options)) for s in signs)


def cube(bits):
    return np.array(list(product((0, 1), repeat=bits)))


@pytest.mark.parametrize("method", ["auto", "linprog", "cvxpy"])
def test_threshold_functions_of_two_and_three_bits(method):
    assert [count_separable(cube(bits), method=method) for bits in (2, 3)] == [14, 104]


def test_threshold_functions_of_four_bits():
    # The 65,536 functions fall into 402 classes under the cube's symmetries; test one of each.
    X, tables = cube(4), np.arange(2**16)
    truth = (tables[:, None] >> np.arange(16)) & 1
    least = tables
    for order, flip in product(permutations(range(4)), X):
        least = np.minimum(least, truth @ (1 << ((X[:, order] ^ flip) @ [8, 4, 2, 1])))
    members, sizes = np.unique(least, return_counts=True)
    rows = np.c_[X, np.ones(16)]
    verdicts = [bool(sep.find_halfspace(rows * (2 * truth[m] - 1)[:, None])) for m in members]
    assert sizes[verdicts].sum() == 1882


def test_covers_count():
    X = np.random.default_rng(0).normal(size=(10, 3))
    assert count_separable(X, intercept=False) == 92
    assert count_separable(X) == 260
    assert sep.check(X, np.arange(10) % 2).chance == pytest.approx(260 / 1024)


@pytest.mark.parametrize("case", list(hard_cases.cases(0)), ids=lambda case: case.name)
def test_hard_case(case):
    result = sep.check(case.X, case.y, robust=False)
    assert result.separable is case.separable
    assert_certified(result, case.X, case.y)
    assert sep.Result.from_json(result.to_json()).verify(case.X, case.y)
    if "noise" in case.name:
        assert result.fragile is not False
    elif case.name.startswith(("offset", "units", "outlier", "boolean", "gap_oblique/1e-12")):
        assert result.fragile is not True
    by_linprog = sep.check(case.X, case.y, method="linprog", robust=False)
    assert by_linprog.separable in (None, case.separable)
    by_default = sep.check(case.X, case.y)
    assert by_default.separable in (False, case.separable) and by_default.verify(case.X, case.y)
    assert not ("noise" in case.name and by_default.separable)


@pytest.mark.parametrize("method", ["auto", "linprog", "cvxpy"])
@pytest.mark.parametrize(
    ("name", "separable"),
    [
        ("sonar", True),
        ("wdbc", True),
        ("musk1", True),
        ("banknote", False),
        ("spambase", False),
        ("ionosphere", False),
    ],
)
def test_real_data(shared_data, name, separable, method):
    frame = pd.read_csv(shared_data / "real" / f"{name}.csv")
    X, y = frame.iloc[:, :-1], frame.iloc[:, -1]
    result = sep.check(X, y, method=method)
    assert result.separable is separable
    assert result.verify(X, y)
    assert result.columns == tuple(X.columns)


def test_mnist_test_set(shared_data):
    data = np.load(shared_data / "real" / "mnist_test.npz")
    X, y = data["X"].reshape(len(data["y"]), -1), data["y"]
    assert sep.check_classes(X, y).separable.tolist() == [True] * 45
    assert not sep.is_separable(X, y, positive=8)
    barely = sep.check(X, y, positive=3)  # rare pixels wreck each round's plane
    assert barely and barely.iterations < 400
