"""`count_separable`."""

from dataclasses import replace
from itertools import islice, product

import numpy as np
import pytest

import separability as sep
from separability._budget import OutOfTime
from separability._questions.count import ask


def cube(variables):
    return np.array(list(product([0, 1], repeat=variables)))


def turned(X):
    return X @ np.linalg.qr(np.random.default_rng(0).normal(size=(X.shape[1],) * 2))[0] + 1 / 3


def counted(X, **options):
    found = sep.count_separable(X, **options)
    assert sep.load(found.to_json()).verify(X)
    return found.count


@pytest.mark.parametrize(("variables", "count"), [(1, 4), (2, 14), (3, 104), (4, 1882), (5, 94572)])
def test_threshold_functions(variables, count):
    assert counted(cube(variables)) == count


@pytest.mark.parametrize("seed", range(40))
def test_small_rows_full_of_ties_agree_with_testing_every_labelling(seed):
    rng = np.random.default_rng(seed)
    X, intercept = rng.integers(-1, 3, (rng.integers(2, 9), rng.integers(1, 5))), seed % 3 > 0
    X = [X, X / 10, X * (10**12 + 1) + 7 * intercept, X / 3, turned(X)][seed % 5]
    every = sep.check_many(X, cube(len(X)).T, intercept=intercept)
    assert counted(X, intercept=intercept) == every.separable.sum()


@pytest.mark.parametrize("shape", [(14, 4), (40, 2), (40, 60), (300, 1)])
def test_general_position_gives_covers_count(shape):
    found = sep.count_separable(np.random.default_rng(0).normal(size=shape))
    assert found.count == found.cover and found.steps


def test_rounding_does_not_put_a_cube_in_general_position():
    assert counted((cube(4) - 0.3) / 7) == 1882
    found = sep.count_separable(X := turned(cube(3)))
    assert found.count == 104 < counted(X, robust=False) and "up to rounding" in str(found)
    assert found.verify(X)
    assert not replace(found, witnesses=found.witnesses[:5]).verify(X)
    assert not replace(found, planes=found.planes[1:], lower=102, upper=102).verify(X)
    exact = sep.count_separable(X, robust=False)
    assert not replace(exact, question=found.question).verify(X)


def test_rows_of_zeros():
    assert counted([[0, 0]], intercept=False) == counted([[1], [0]], intercept=False) == 0
    assert counted([[0, 0]] * 3) == 2


def test_a_count_that_is_cut_short_has_bounds(monkeypatch):
    def late(cuts, budget, bounds=ask.bounds):
        yield from islice(bounds(cuts, budget), 10)
        raise OutOfTime

    monkeypatch.setattr(ask, "bounds", late)
    found = sep.count_separable(cube(4))
    assert found.count is None and 2 < found.lower < 1882 < found.upper < found.cover
    assert found.verify(cube(4)) and not replace(found, upper=1882).verify(cube(4))
    with pytest.raises(sep.UndecidedError, match="between"):
        bool(found)


@pytest.mark.parametrize("X", [cube(7), np.zeros((300, 300)), turned(cube(6))])
def test_too_much_is_refused(X):
    with pytest.raises(sep.InputError, match=r"too many|up to"):
        sep.count_separable(X)
