"""Smooth, nearly repeated and drawn data is decided in few steps, in floating point."""

from fractions import Fraction

import numpy as np
import pytest

import separability as sep
from separability._budget import Budget
from separability._data.question import pose
from separability._proof.hyperplane import plane_from
from separability._proof.survival import frail_rows
from separability._solve import auto, driver, exact
from separability.checker import holds
from tests.support import hard_cases, smooth_cases
from tests.support.oracles import signed_rows, strictly_feasible
from tests.support.pipelines import pipeline


@pytest.fixture
def no_last_resort(monkeypatch):
    def refuse(*_):
        raise AssertionError("the search left floating point")

    monkeypatch.setattr(exact, "decide_exactly", refuse)
    monkeypatch.setattr(driver, "settle", refuse)


def keep_stages(monkeypatch, wanted):
    every = auto.stages
    monkeypatch.setattr(auto, "stages", lambda: {k: v for k, v in every().items() if wanted(k)})
    monkeypatch.setattr(auto, "first_try", lambda _: None)


@pytest.mark.parametrize("name", smooth_cases.CASES)
def test_smooth_case(name, no_last_resort):
    X, y = smooth_cases.CASES[name]()
    result = sep.check(X, y)
    assert result.separable is not None and result.iterations < 120
    assert result.verify(X, y)


@pytest.mark.parametrize(
    "seed",
    [596, 2499, 2824, 8076],
    ids=["a cascade of scales", "equal rows", "exact dependence", "a wide witness"],
)
def test_hard_pipeline(seed, no_last_resort):
    _, X, y = pipeline(seed)
    result = sep.check(X, y)
    assert result.separable is not None and result.verify(X, y)


def test_drawn_pipelines(no_last_resort):
    outcomes = set()
    for seed in range(120):
        name, X, y = pipeline(seed, most_rows=300)
        result = sep.check(X, y)
        if result.stop is sep.Stop.TOO_COARSE:
            assert "float16" in name
            continue
        assert result.verify(X, y), name
        if isinstance(X, np.ndarray) and X.size < 1500:
            assert holds(result.to_json(), X.tolist(), y.tolist()), name
        outcomes.add(result.separable or (False, result.witness.up_to_rounding))
    assert outcomes == {True, (False, False), (False, True)}


@pytest.mark.parametrize("intercept", [True, False])
def test_the_interior_point_decides_alone(monkeypatch, intercept):
    keep_stages(monkeypatch, lambda name: name == "interior point")
    rng = np.random.default_rng(0)
    for _ in range(100):  # with ties, zero rows and dependent columns
        X, y = rng.integers(-1, 2, (rng.integers(2, 8), rng.integers(1, 5))), np.arange(7) % 2
        X[0, 0], y = 1, y[: len(X)]
        verdict = sep.check(X, y, intercept=intercept).separable
        assert verdict is strictly_feasible(signed_rows(X, y, intercept))


@pytest.mark.parametrize("name", ["least squares", "squared hinge", "interior point"])
def test_no_stage_is_needed_to_be_right(monkeypatch, name):
    keep_stages(monkeypatch, lambda other: other != name)
    for case in hard_cases.cases(1):
        assert sep.check(case.X, case.y, robust=False).separable is case.separable, case.name


def test_extra_precision_finds_the_rows_that_do_not_survive():
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 2, (400, 30))
    X[:, -1] = X[:, :-1].sum(axis=1) * (1 + rng.uniform(-2e-15, 6e-15, 400))
    y, w = np.arange(400) > 0, np.append(-np.ones(29), 1.0)
    system = pose(X, y, intercept=False, robust=True)[0]
    terms = signed_rows(X, y, False) * np.array([Fraction(value) for value in w])
    survives = terms.sum(axis=1) > Fraction(2) ** -50 * abs(terms).sum(axis=1)
    frail = frail_rows(system, plane_from(w, False), Budget(), np.inf)
    assert frail.tolist() == np.flatnonzero(~survives).tolist() and 100 < len(frail) < 300


def test_weights_that_span_hundreds_of_decades_need_no_exact_arithmetic():
    _, X, y = pipeline(101418)
    statuses = []
    assert sep.check(X, y, time_limit=30, progress=statuses.append).separable
    assert not any("exact arithmetic" in status for status in statuses)
