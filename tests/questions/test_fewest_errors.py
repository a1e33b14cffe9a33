from dataclasses import replace
from fractions import Fraction
from itertools import combinations

import numpy as np
import pandas as pd
import polars
import pytest
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.svm import LinearSVC

import separability as sep
from separability._budget import Budget
from separability._data.question import pose
from separability._questions.fewest_errors import nearby
from separability._questions.fewest_errors import search as error_search
from separability._questions.fewest_errors.hitting_sets import Packing, relax, smallest_cover
from separability._questions.fewest_errors.pool import ScaledRows
from tests.support import hard_cases
from tests.support.oracles import plane_separates, planted, signed_rows, strictly_feasible


def brute_force(X, y, intercept):
    rows = signed_rows(X, y, intercept)
    return next(
        dropped
        for dropped in range(len(rows) + 1)
        if any(map(strictly_feasible, combinations(rows, len(rows) - dropped)))
    )


def assert_rest_separates(result, X, y):
    scores = np.array(signed_rows(X, y)) @ np.array(result.hyperplane.exact)
    assert np.flatnonzero(scores <= 0).tolist() == result.rows.tolist()


def far_flips(n, d, count):
    X, y = planted(n, d)
    distances = np.abs(X @ sep.check(X, y).hyperplane.coef)
    flipped = np.sort(distances.argsort()[n // 2 :: n // (2 * count)])
    y[flipped] ^= True
    return X, y, flipped.tolist()


@pytest.mark.parametrize("seed", range(30))
def test_matches_brute_force(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(-2, 3, (11, 1 + seed % 3)), rng.permutation(11) % 2
    intercept = seed % 4 > 0
    form = sparse.csr_array if seed % 5 == 0 else np.asarray
    result = sep.fewest_errors(form(X), y, intercept=intercept, time_limit=None)
    assert result.lower == result.upper == brute_force(X, y, intercept)
    assert_rest_separates(result, X, y)
    assert result.verify(X, y)


def test_closes_its_gap_on_iris():
    X, y = load_iris(return_X_y=True)
    result = sep.fewest_errors(X[50:], y[50:], time_limit=None, decimal=True)
    assert (result.proved_lower, result.upper, result.separable) == (1, 1, False)
    assert "Fewest errors: 1 (proved)." in str(result)
    assert f"Drop line {result.rows[0] + 2}." in result.summary(lines=np.arange(100) + 2)


@pytest.mark.parametrize("pool", [2**21, 2**13], ids=["whole", "sampled"])
def test_finds_five_flipped_labels(pool, monkeypatch):
    monkeypatch.setattr(error_search, "_POOL_ENTRIES", pool)
    X, y, flipped = far_flips(10_000, 10, 5)
    result = sep.fewest_errors(X, y, time_limit=60)
    assert result.rows.tolist() == flipped and result.proved_lower == 5
    assert result.verify(X, y)


def test_banknote_says_what_rests_on_the_solver(shared_data):
    table = pd.read_csv(shared_data / "real" / "banknote.csv")
    X, y = table.drop(columns="class"), table["class"]
    result = sep.fewest_errors(X, y, time_limit=60)
    assert result.lower == result.upper == 7 and result.verify(X, y)
    assert ("HiGHS" in str(result)) == (result.proved_lower < 7)


def test_separable_data_loses_nothing():
    X, y = planted(200, 4)
    result = sep.fewest_errors(X, y)
    assert (result.upper, result.optimal, result.separable) == (0, True, True)
    assert plane_separates(result.hyperplane, X, y) and result.verify(X, y)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("time_limit", [0, 0.3])
def test_out_of_time_still_gives_a_proved_plane(time_limit, intercept):
    X, y = planted(1500, 5, flips=300)
    said = []
    result = sep.fewest_errors(
        X, y, time_limit=time_limit, intercept=intercept, progress=said.append
    )
    assert result.lower < result.upper and "Time ran out" in str(result)
    assert_rest_separates(result, X, y)
    assert result.verify(X, y)
    assert not result.lower or said[-1] == f"between {result.lower} and {result.upper} rows"


def searched(X, y):
    return error_search.ErrorSearch(pose(X, y)[0], Budget(), 0)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_conflicts_pair_off_equal_rows(form):
    X, y = planted(60, 3)
    X[[1, 2, 3, 11]], y[:4], y[10:12] = X[[0, 0, 0, 10]], [0, 1, 1, 0], [0, 1]
    found = sep.load(sep.fewest_errors(form(X), y).to_json())
    assert found.conflicts[:3] == ((0, 1), (2, 3), (10, 11)) and found.verify(form(X), y)
    assert "(2, 3), (4, 5), (12, 13)" in found.details(lines=np.arange(60) + 2)
    for forged in ((0, 1), (0, 2)), ((0, 3),):
        assert not replace(found, conflicts=forged).verify(form(X), y)


def test_conflicts_cite_the_callers_rows():
    found = sep.fewest_errors([np.nan, 1, 1, 2], [0, 0, 1, 1], missing="drop")
    assert found.conflicts == ((1, 2),) and found.verify([np.nan, 1, 1, 2], [0, 0, 1, 1])


def test_spambase_has_many_small_conflicts(shared_data, monkeypatch):
    monkeypatch.setattr(nearby, "_SIZES", nearby._SIZES[:3])
    X = pd.read_csv(shared_data / "real" / "spambase.csv")
    search = searched(X, X.pop("type"))
    search._first_bounds(thorough=True)
    search._find_nearby_witnesses(ScaledRows(search.system, np.arange(len(X)), search.budget))
    assert search.lower == len(search.conflicts) >= 20 and search.upper < 300


def test_the_first_fits_beat_a_linear_svm_on_sparse_text():
    rng = np.random.default_rng(0)
    X = sparse.csr_array(rng.random((2000, 80)) * (rng.random((2000, 80)) < 0.05))
    y = X @ rng.normal(size=80) + rng.normal(size=2000) > 0.5
    search = searched(X, y)
    search._first_bounds(thorough=True)
    assert search.upper < np.sum(LinearSVC().fit(X, y).predict(X) != y)


def test_hard_cases_get_consistent_bounds():
    for case in list(hard_cases.cases(1))[::5]:
        result = sep.fewest_errors(case.X, case.y, time_limit=0.2, robust=False)
        assert result.separable in (case.separable, None), case.name
        assert result.verify(case.X, case.y), case.name


def test_decimals_are_read_as_typed():
    X, y = [[0.1, 0.3], [0.2, 0.2], [0.3, 0.1]], [0, 1, 0]
    assert sep.fewest_errors(X, y, robust=False).upper == 0
    assert sep.fewest_errors(X, y).lower == 1
    assert sep.fewest_errors(X, y, decimal=True).lower == 1


def test_rows_of_zeros_all_fail_without_an_intercept():
    result = sep.fewest_errors(np.zeros((4, 2)), [0, 1, 0, 1], intercept=False)
    assert result.proved_lower == result.upper == 4


def test_verify_rejects_forgeries():
    X, y, _ = far_flips(400, 2, 4)
    X = np.column_stack([X, np.zeros((len(X), 40))])  # too wide for cones
    result = sep.fewest_errors(X, y)
    harmless = tuple(np.setdiff1d(np.arange(9), result.rows)[:4].tolist())
    assert result.verify(X, y) and result.proved_lower == 4
    for change in (
        {"rows": result.rows[1:], "lower": 3, "proved_lower": 3},
        {"witnesses": (harmless, *result.witnesses[1:])},
        {"witnesses": ((-1, 400), *result.witnesses[1:])},
        {"witnesses": result.witnesses[:1] * len(result.witnesses)},
        {"shares": tuple(-share for share in result.shares)},
        {"lower": 5},
        {"hyperplane": replace(result.hyperplane, exact=(Fraction(1),) * 3)},
    ):
        assert not replace(result, **change).verify(X, y), change
    assert not result.verify(X, ~y)


def test_bounds_on_the_edges_of_a_complete_graph():
    edges = list(combinations(range(5), 2))  # any four vertices cover them; halves give 5/2
    assert relax(edges, 60).packing.bound == 3
    assert smallest_cover(edges, 0, 5, 60).bound == 4
    assert smallest_cover(edges, 0, 2, 60) == (3, None)
    assert Packing().bound == 0


def test_with_no_time_to_read_the_answer_is_the_larger_class(monkeypatch):
    monkeypatch.setattr("separability._questions.asking.GRACE", 0)
    X, y = [[0, 1], [1, 1], [2, 0]], ["b", "a", "b"]
    found = sep.fewest_errors(X, y, time_limit=0)
    assert (found.rows.tolist(), found.lower, found.separable) == ([1], 0, None)
    assert found.verify(X, y)
    assert sep.fewest_errors(polars.DataFrame(X, orient="row").lazy(), y, time_limit=0).verify(X, y)
