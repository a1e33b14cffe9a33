import math
from dataclasses import replace
from fractions import Fraction

import cvxpy as cp
import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import separability as sep
from separability._budget import Budget, OutOfTime
from separability._data.question import pose_bare
from separability._questions.margin import central_path, pivoting
from separability._questions.margin import search as margin_search
from separability._questions.margin.ask import widest
from tests.support import hard_cases
from tests.support.oracles import planted, signed_rows
from tests.support.structured_cases import FAMILIES


def qp_margin(X, y, intercept=True):
    w, b = cp.Variable(X.shape[1]), cp.Variable() if intercept else 0
    constraints = [cp.multiply(np.where(y, 1, -1), X @ w + b) >= 1]
    cp.Problem(cp.Minimize(cp.sum_squares(w)), constraints).solve("CLARABEL")
    return 1 / np.linalg.norm(w.value)


def assert_bounds_hold(result, X, y):
    """Both bounds, squared, in plain rational arithmetic."""
    rows, w = np.array(signed_rows(X, y)), np.array(result.hyperplane.exact)
    least = (rows @ w).min()
    assert least > 0 and Fraction(result.lower) ** 2 * (w[:-1] @ w[:-1]) <= least**2
    support, weights = (
        rows[result.support],
        np.array([*map(Fraction, result.exact_weights or result.weights)]),
    )
    hulls = [support[:, -1] > 0, support[:, -1] < 0] if result.question.intercept else [slice(None)]
    gap = sum(weights[hull] @ support[hull, :-1] / weights[hull].sum() for hull in hulls)
    assert weights.min() > 0 and gap @ gap <= (len(hulls) * Fraction(result.upper)) ** 2
    assert result.lower <= result.margin <= result.upper


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("shape", [(12, 1), (40, 3), (4000, 12), (300, 60), (70, 150)])
def test_agrees_with_the_quadratic_program(shape, intercept):
    X = planted(*shape)[0] + 0.2
    y = X.sum(axis=1) > 0.5 * intercept
    result = sep.max_margin(X, y, intercept=intercept)
    assert result.converged and result.margin == pytest.approx(qp_margin(X, y, intercept), 1e-6)
    distances = np.abs(X @ result.hyperplane.coef + result.hyperplane.intercept)
    assert distances[result.support] == pytest.approx(result.margin)
    assert len(result.support) <= shape[1] + 1
    assert result.verify(X, y)


def test_a_known_answer_in_words():
    X = pd.DataFrame({"a": [0, 0, 3, 9], "b": [-1, 3, 0, 9]})
    result = sep.max_margin(X, ["no", "no", "yes", "yes"])
    assert result.lower <= 1.5 <= result.upper and bool(result)
    assert result.weights == pytest.approx([0.75, 0.25, 1])
    assert "between yes and no has margin 1.5 " in str(result)
    assert "rests on 3 lines: 2, 3, 4." in result.summary(lines=[2, 3, 4, 5])


@pytest.mark.parametrize("case", list(hard_cases.cases(0)), ids=lambda case: case.name)
def test_hard_cases(case):
    result = sep.max_margin(case.X, case.y, robust=False)
    assert result.separable == case.separable and result.verify(case.X, case.y)
    if case.separable:
        assert result.converged
        assert_bounds_hold(result, case.X, case.y)


@pytest.mark.parametrize("name", ["wdbc", "sonar", "musk1"])
def test_badly_scaled_real_data(name, shared_data):
    table = pd.read_csv(shared_data / "real" / f"{name}.csv")
    X, y = table.iloc[:, :-1].to_numpy(), table.iloc[:, -1].to_numpy()
    result = sep.max_margin(X, y, robust=False)
    assert result.converged
    assert_bounds_hold(result, X, y)
    assert sep.max_margin(X, y).margin == pytest.approx(result.margin)


@pytest.mark.parametrize(("scale", "offset"), [(2.0**-1000, 0), (2.0**1000, 0), (1, 2.0**50)])
def test_margin_follows_scale_and_ignores_offset(scale, offset):
    X, y = planted(3000, 12)
    X = np.rint(X * 1000)
    y = X.sum(axis=1) > 0
    moved = sep.max_margin(X * scale + offset, y)
    assert moved.converged and moved.margin / scale == pytest.approx(sep.max_margin(X, y).margin)


def test_columns_forty_orders_apart():
    X, y = planted(1500, 25)
    X *= 10 ** np.random.default_rng(0).uniform(-20, 20, 25)
    result = sep.max_margin(X, y)
    assert result.converged
    assert_bounds_hold(result, X, y)


def test_a_gap_too_thin_for_floats_is_closed_from_their_support(monkeypatch):
    monkeypatch.setattr(margin_search, "_EXACT_WORK", 1e6)  # a few exact solves
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 20)), np.arange(300) % 2
    X[:, 0] = 1e-11 * (1 + np.abs(X[:, 0])) * (2 * y - 1)
    X = X @ np.linalg.qr(rng.normal(size=(20, 20)))[0]
    result = sep.max_margin(X, y)
    assert result.converged and 1e-11 < result.margin < 1.2e-11
    monkeypatch.setattr(margin_search, "_EXACT_WORK", 0)
    rough = sep.max_margin(X, y, tol=1e-9)
    assert rough.lower < result.margin < rough.upper and "not within tol" in str(rough)


def test_many_ties():
    X = (np.arange(2**12)[:, None] >> np.arange(12)) & 1
    result = sep.max_margin(X, X.sum(axis=1) > 6)
    assert result.margin == pytest.approx(0.5 / math.sqrt(12)) and len(result.support) <= 13


def test_every_container_gives_one_answer(tmp_path):
    X, y = planted(5000, 10)
    np.save(tmp_path / "X.npy", X)
    dense = sep.max_margin(X, y)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    for other in (sparse.csc_array(X), mapped, da.from_array(X, chunks=(999, 4))):
        assert sep.max_margin(other, y).support.tolist() == dense.support.tolist()
        assert dense.verify(other, y)


@pytest.mark.parametrize("largest_factor", [3000, 10], ids=["cholesky", "conjugate gradients"])
@pytest.mark.parametrize("shape", [(150, 3000), (1500, 40)])
def test_sparse_working_sets(shape, largest_factor, monkeypatch):
    monkeypatch.setattr(central_path, "LARGEST_FACTOR", largest_factor)
    monkeypatch.setattr(margin_search, "_WIDE", np.inf)
    monkeypatch.setattr(margin_search, "_DENSE_ENTRIES", 0)
    monkeypatch.setattr(margin_search, "_EXACT_WORK", 0)
    X = sparse.random_array(shape, density=0.02, rng=0, format="csr")
    y = X @ np.random.default_rng(0).normal(size=shape[1]) > 0.1
    result = sep.max_margin(X, y)
    assert result.converged and result.margin == pytest.approx(qp_margin(X, y), 1e-5)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("form", ["counts", "dense", "dense and large"])
def test_pivoting_alone_closes_the_bounds(form, intercept, monkeypatch):
    monkeypatch.setattr(margin_search, "_DENSE_ENTRIES", 0)
    monkeypatch.setattr(margin_search.MarginSearch, "widen", None)
    X, y, _ = FAMILIES["text"](250, True)
    X = X[:, np.unique(X.indices)]
    if form != "counts":
        X = X.toarray()[:, :1500]
        monkeypatch.setattr(pivoting, "LARGEST_FACTOR", 3000 if form == "dense" else 10)
    result = sep.max_margin(X, y, intercept=intercept)
    assert result.converged and result.verify(X, y)


def test_a_loose_tolerance_stops_sooner():
    X, y, _ = FAMILIES["text"](1500, True)
    rough, fine = sep.max_margin(X, y, tol=0.1), sep.max_margin(X, y)
    assert rough.converged and fine.converged and rough.verify(X, y)
    assert rough.lower < fine.lower <= fine.upper < rough.upper


@pytest.mark.parametrize("flips", [0, 3])
def test_no_start_changes_the_margin(flips):
    X, y = planted(3000, 30)
    y[:flips] = ~y[:flips]
    cold, rng = sep.max_margin(X, y), np.random.default_rng(1)
    for start in sep.max_margin(X[100:], y[100:]), (rng.normal(size=30), 5.0), (np.zeros(30), 1.0):
        warm = sep.max_margin(X, y, start=start)
        assert warm.separable is cold.separable and warm.verify(X, y)
        assert warm.margin == pytest.approx(cold.margin, 2e-6)


def test_finest_tolerance():
    X, y = planted(3000, 12)
    result = sep.max_margin(X, y, tol=1e-13)
    assert result.upper - result.lower <= 1e-13 * result.upper
    assert_bounds_hold(result, X, y)


def test_decimals_and_fractions_are_taken_exactly():
    X, y = [[1e15 + 0.1], [1e15 + 0.4]], [0, 1]
    assert sep.max_margin(X, y, robust=False).margin == pytest.approx(0.125)
    assert sep.max_margin(X, y, decimal=True).margin == pytest.approx(0.15)
    assert sep.max_margin([[1], [1 + Fraction(2, 10**40)]], y).margin * 1e40 == pytest.approx(1)


def test_overlap_gives_the_witness():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    result = sep.max_margin(X, y)
    assert not result and result.margin == 0 and result.witness.rows.tolist() == [0, 1, 2, 3]
    assert "no margin" in str(result) and result.verify(X, y)


def test_bare_system_gives_rho():
    """The bit family's rows all score 1 at w = (1, 2, 4, ...), and that is its widest w."""
    A = np.eye(20) - np.tril(np.ones((20, 20)), -1)
    found = widest(pose_bare(A)[0], Budget())
    assert found.converged and found.margin == pytest.approx(math.sqrt(3 / (4**20 - 1)), 1e-6, 0)
    assert widest(pose_bare(np.vstack([A, -A[0]]))[0], Budget()).separable is False


def test_no_time_is_undecided():
    X, y = planted(3000, 12)
    result = sep.max_margin(X, y, time_limit=0)
    assert result.separable is None and not result.converged and not result.verify(X, y)
    with pytest.raises(sep.UndecidedError):
        bool(result)


def test_an_interrupted_search_keeps_its_plane_and_says_so(monkeypatch):
    def interrupted(*_):
        raise OutOfTime

    monkeypatch.setattr(margin_search, "follow_path", interrupted)
    X, y = planted(3000, 12)
    result = sep.max_margin(X, y)
    assert result.separable and 0 < result.lower < result.upper == math.inf
    assert "not within tol" in str(result) and result.verify(X, y)


def test_verify_rejects_forgeries():
    X, y = planted(200, 3)
    result = sep.max_margin(X, y)
    high, low = result.upper * (1 + 1e-9), result.lower * (1 - 1e-9)
    one_class = y[result.support]
    for change in (
        {"lower": high, "margin": high, "upper": high},
        {"lower": low, "margin": low, "upper": low},
        {"margin": high},
        {"support": result.support + 1},
        {"support": result.support - 200},
        {"support": result.support[one_class], "weights": result.weights[one_class]},
        {"weights": -result.weights},
        {"hyperplane": sep.check(X, y).hyperplane},
        {"separable": False},
    ):
        assert not replace(result, **change).verify(X, y), change
    assert not result.verify(X[1:], y[1:]) and not result.verify(2 * X, y)


@pytest.mark.parametrize("tol", [0, 1e-14, 1, math.nan, "1e-6"])
def test_bad_tolerance(tol):
    with pytest.raises(sep.InputError, match="tol"):
        sep.max_margin([[0], [1]], [0, 1], tol=tol)
