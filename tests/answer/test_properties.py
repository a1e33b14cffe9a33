"""What must hold for any data, on seeded random cases."""

from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

import separability as sep
from separability._solve import auto
from separability._solve import exact as _exact
from tests.support.oracles import assert_certified, planted, signed_rows, strictly_feasible


def small_integer_cases(count):
    rng = np.random.default_rng(0)
    for _ in range(count):
        n, d = rng.integers(2, 9), rng.integers(1, 4)
        yield rng.integers(-2, 3, (n, d)), rng.permutation(np.r_[0, 1, rng.integers(2, size=n - 2)])


@pytest.mark.parametrize("intercept", [True, False])
def test_agrees_with_fourier_motzkin(intercept):
    verdicts = set()
    for X, y in small_integer_cases(200):
        result = sep.check(X, y, intercept=intercept)
        assert result.separable is strictly_feasible(signed_rows(X, y, intercept))
        assert_certified(result, X, y)
        verdicts.add(result.separable)
    assert verdicts == {True, False}


@pytest.mark.parametrize("stretches", [0, 16], ids=["rational", "stretched"])
def test_each_exact_stage_decides_alone(monkeypatch, stretches):
    monkeypatch.setattr(_exact, "_MOST_STRETCHES", stretches)
    monkeypatch.setattr(auto, "stages", lambda: {"exact arithmetic": _exact.exact_arithmetic})
    for X, y in small_integer_cases(150):
        for intercept in (True, False):
            result = sep.check(X, y, intercept=intercept)
            assert result.separable is strictly_feasible(signed_rows(X, y, intercept))
    for flips in (0, 3):
        X, y = planted(1500, 4, flips=flips)
        assert sep.check(X, y).separable is (flips == 0)


@pytest.mark.parametrize("seed", range(25))
def test_verdict_survives_harmless_changes(seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(-3, 4, (12, 5)).astype(float)
    y = np.arange(12) % 2
    verdict = sep.is_separable(X, y)
    order, again = rng.permutation(12), rng.integers(12, size=30)
    units = 2.0 ** rng.integers(-1070, 1020, 5)
    assert sep.is_separable(X[order], y[order]) is verdict
    assert sep.is_separable(X[:, rng.permutation(5)], y) is verdict
    assert sep.is_separable(np.r_[X, X[again]], np.r_[y, y[again]]) is verdict
    assert sep.is_separable(X, 1 - y) is verdict
    assert sep.is_separable(X * units, y, robust=False) is verdict
    assert sep.is_separable(X + 2.0**52, y) is verdict
    assert sep.is_separable(np.c_[X, X[:, 0] - X[:, 1], np.zeros(12)], y) is verdict


@pytest.mark.parametrize("seed", range(40))
def test_entries_of_any_size_are_decided(seed):
    rng = np.random.default_rng(seed)
    sizes = [0, 5e-324, 1e-310, 1e-200, 1e-17, 1, 1 + 2**-52, 1e17, 1e200, 1.7976931348623157e308]
    X = rng.choice(sizes, (7, 3)) * rng.choice([-1, 1], (7, 3))
    y = np.arange(7) % 2
    result = sep.check(X, y, intercept=seed % 4 > 0, robust=False)
    assert_certified(result, X, y)
    assert sep.check(X, y, intercept=seed % 4 > 0).verify(X, y)
    assert sep.Result.from_json(result.to_json()).verify(X, y)
    assert str(result)


def test_typed_decimals():
    X, y = [[0.1, 0.3], [0.2, 0.2], [0.3, 0.1]], [0, 1, 0]
    as_doubles = sep.check(X, y, robust=False)
    assert (as_doubles.separable, as_doubles.fragile) == (True, True)
    assert "last bits" in str(as_doubles)
    for dtype in (np.float64, np.float32):
        as_typed = sep.check(np.array(X, dtype), y, decimal=True)
        assert as_typed.separable is False
        assert as_typed.witness.weights == pytest.approx([0.25, 0.5, 0.25])
        assert as_typed.witness.point == pytest.approx([0.2, 0.2])
        assert_certified(as_typed, X, y, read=lambda value: Fraction(Decimal(str(value))))


def test_a_grazing_plane_does_not_make_the_data_fragile():
    class Grazing:
        name, unit = "grazing", "steps"

        def propose(self, system, budget, rng):
            yield sep._solve.protocol.Proposal(1, "", plane=np.array([1, -np.nextafter(1, 2)]))

    result = sep.check([[1.0], [2.0]], [0, 1], method=Grazing())
    assert (result.separable, result.fragile, result.margin) == (True, False, 2.0**-52)


def test_few_rows_draw_a_caution():
    X, y = planted(40, 50)
    assert "random labels would probably separate too" in str(sep.check(X, y))
    assert "random labels" not in str(sep.check(*planted(400, 5)))
