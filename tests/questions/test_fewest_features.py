from dataclasses import replace
from fractions import Fraction
from itertools import combinations, islice

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.optimize import linprog

import separability as sep
from separability._budget import Budget, OutOfTime
from separability._data.question import pose
from separability._proof import column_screens
from separability._proof.column_screens import likely_pairs
from separability._questions.fewest_features import columns, search
from tests.support import hard_cases
from tests.support.oracles import plane_separates, signed_rows


def separates(X, y, chosen, intercept=True):
    A = np.array(signed_rows(X[:, list(chosen)], y, intercept), float)
    return linprog(0 * A[0], -A, -np.ones(len(A)), bounds=(None, None)).success


@pytest.mark.parametrize("seed", range(24))
def test_matches_brute_force(seed):
    rng = np.random.default_rng(seed)
    X, y, intercept = rng.integers(-2, 3, (9, 6)), rng.permutation(9) % 2, seed % 4 > 0
    form = sparse.csr_array if seed % 3 == 0 else np.asarray
    found = sep.fewest_features(form(X), y, intercept=intercept)
    assert found.separable == separates(X, y, range(6), intercept) and found.verify(form(X), y)
    if found.separable:
        assert found.minimum and plane_separates(found.hyperplane, X, y)
        smaller = combinations(range(6), len(found.columns) - 1)
        assert not any(separates(X, y, chosen, intercept) for chosen in smaller if chosen)
    else:
        assert found.columns == [] and "Not separable (proved)" in str(found)


@pytest.mark.parametrize("seed", range(12))
def test_no_pair_that_separates_is_ruled_out(seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(-3, 4, (6, 9)) + 5 * (seed % 3) * rng.integers(-3, 4, (6, 1))
    X = X * 10.0 ** rng.integers(-200, 200, 9) if seed % 2 else X / 10
    y, intercept = np.arange(6) % 2, seed % 4 < 3
    left = list(likely_pairs(pose(X, y, intercept=intercept)[0], Budget()))
    truth = [
        list(two)
        for two in combinations(range(9), 2)
        if sep.check(X[:, two], y, intercept=intercept)
    ]
    assert [two for two in truth if two not in left] == [] and len(left) < 36


@pytest.mark.parametrize("common", [0, 10])
def test_a_pair_among_many_columns_needs_few_decisions(common):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 1000)) + common * rng.normal(size=(500, 1))
    y = X[:, 900] > X[:, 990]
    assert list(likely_pairs(pose(X, y)[0], Budget())) == [[900, 990]]
    assert sep.fewest_features(X, y).columns == [900, 990]


def test_numbers_that_share_a_float_are_told_apart():
    X = [[0, 2**60], [1, 2**60], [0, 2**60 + 1], [1, 2**60 + 1]]
    assert sep.fewest_features(X, [0, 0, 1, 1]).columns == [1]
    thirds = [[a, Fraction(1, 3) + Fraction(b - 2**60, 10**30)] for a, b in X]
    assert sep.fewest_features(thirds, [0, 0, 1, 1]).columns == [1]


@pytest.mark.parametrize("held", [2**24, 0])
def test_three_planted_columns_are_found_among_too_many_to_pair(held, monkeypatch):
    for module in search, column_screens:
        monkeypatch.setattr(module, "MOST_PAIRED", 20)
    monkeypatch.setattr(columns, "_MOST_HELD", held)
    X = np.random.default_rng(0).normal(size=(150, 200))
    y = X[:, 5] + X[:, 77] > X[:, 130]
    found = sep.fewest_features(X, y)
    assert (found.columns, found.irreducible, found.minimum) == ([5, 77, 130], True, False)
    assert found.verify(X, y) and not replace(found, minimum=True).verify(X, y)


def test_a_search_cut_short_keeps_a_proved_set():
    def interrupt(status):
        if status.endswith("columns separate"):
            raise OutOfTime

    X = np.random.default_rng(0).normal(size=(100, 40))
    y = X[:, :5].sum(axis=1) > 0
    found = sep.fewest_features(X, y, progress=interrupt)
    assert found.stop is sep.Stop.TIME_LIMIT and not found.irreducible
    assert 5 < len(found.columns) < 40 and found.verify(X, y) and "Time ran out" in str(found)


def test_verify_rejects_forgeries():
    X = np.random.default_rng(0).normal(size=(40, 4))
    y = X[:, 0] > X[:, 1]
    found = sep.fewest_features(X, y)
    whole = replace(found, positions=np.arange(4), hyperplane=sep.check(X, y).hyperplane)
    assert replace(whole, needs=((),) * 4, minimum=False).verify(X, y)
    for forged in (
        replace(whole, needs=((),) * 4),
        replace(whole, needs=(tuple(range(40)),) * 4, minimum=False),
        replace(found, positions=np.array([0, 2])),
        replace(found, needs=((-1,), (40,))),
    ):
        assert not forged.verify(X, y)


def test_hard_cases_keep_their_verdicts():
    for case in islice(hard_cases.cases(1), 0, 40, 5):
        found = sep.fewest_features(case.X, case.y, time_limit=0.3, robust=False)
        assert found.separable in (case.separable, None), case.name
        assert found.separable is None or found.verify(case.X, case.y), case.name


def test_categories_and_gaps():
    frame = pd.DataFrame({"size": [None, 1, 2, 3, 1, 3], "ward": list("aabcbc")})
    y = [0, 0, 1, 0, 1, 0]
    found = sep.load(sep.fewest_features(frame, y, one_hot=True, missing="drop").to_json())
    assert found.columns == ["ward=b"] and found.verify(frame, y)
    refuted = sep.fewest_features(frame[["size"]], y, missing="drop")
    assert refuted.witness.rows.min() > 0 and refuted.verify(frame[["size"]], y)


def test_musk(shared_data):
    X = pd.read_csv(shared_data / "real" / "musk1.csv")
    y = X.pop("Class")
    found = sep.fewest_features(X, y, time_limit=None)
    assert len(found.columns) <= 91 and found.irreducible and sep.is_separable(X[found.columns], y)


def test_columns_that_are_all_alike_are_not_paired_one_by_one(monkeypatch):
    calls, decide = [], search.decide
    monkeypatch.setattr(search, "decide", lambda *a, **k: calls.append(1) or decide(*a, **k))
    found = sep.fewest_features(np.outer(np.arange(9), np.arange(1, 61)), np.arange(9) % 2)
    assert found.separable is False and len(calls) <= 101
