import json
from fractions import Fraction
from itertools import islice

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

import separability as sep
from separability._budget import Budget, OutOfTime
from separability._data import duplicates
from separability._data.points import read_points
from separability._questions import soft_fits
from separability._questions.suspects.doubt import Evidence
from tests.support import hard_cases, real_cases

EQUAL = "an equal row has another label"


def flipped_clusters(rows, width):
    rng = np.random.default_rng(0)
    y = np.arange(rows) % 2 == 0
    X = rng.normal(size=(rows, width)) + 6 * y[:, None] / np.sqrt(width)
    y[:5] ^= True
    return X, y


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_flips_are_found_in_separable_data(form):
    X, y = flipped_clusters(200, 120)
    ranked = sep.suspects(form(X), y)
    assert sep.is_separable(X, y) and sorted(ranked.row[:5]) == [0, 1, 2, 3, 4]
    assert ranked.score.is_monotonic_decreasing and (ranked.label == y[ranked.row]).all()
    assert "not a proof" in str(ranked.head(3)) and len(ranked) == 200


def test_rows_outside_the_sample_are_ranked_too(monkeypatch):
    monkeypatch.setattr(soft_fits, "_MOST_ENTRIES", 1000)
    X, y = flipped_clusters(1000, 4)
    assert set(sep.suspects(X, y).row[:7]) >= {0, 1, 2, 3, 4}


def test_many_classes_in_any_units():
    X, y = load_wine(return_X_y=True)
    y[[3, 100, 170]] = 2, 0, 1
    top = sep.suspects(X * 10.0 ** np.linspace(-200, 200, 13), y).head(3).sort_values("row")
    assert top.row.tolist() == [3, 100, 170]
    assert [reason[-1] for reason in top.reason] == ["0", "1", "2"]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_equal_rows_with_different_labels_come_first(form):
    X, y = flipped_clusters(100, 3)
    X[10, 0], X[[21, 31]] = 0.0, X[[10, 33]]
    X[21, 0] = -0.0
    ranked = sep.suspects(form(X), y)
    assert ranked.row[:2].tolist() == [21, 10] == ranked.row[ranked.reason == EQUAL].tolist()


def test_rows_are_equal_only_if_their_exact_numbers_are(monkeypatch):
    third = Fraction(1, 3)
    for X in [2**60, 2**60 + 1, 2**60], [third, third + Fraction(1, 10**40), third]:
        ranked = sep.suspects(X, [0, 1, 1])
        assert sorted(ranked.row[ranked.reason == EQUAL]) == [0, 2]
    monkeypatch.setattr(duplicates, "row_hashes", lambda block: np.zeros(len(block), np.uint64))
    points, codes = read_points([1, 2, 3, 2, 1]).source, np.array([0, 0, 1, 1, 0])
    assert [r.tolist() for r in duplicates.conflicting_duplicates(points, codes, Budget())] == [
        [1, 3]
    ]


def test_without_time_for_a_fit_only_equal_rows_are_listed():
    def interrupt(status):
        raise OutOfTime

    ranked = sep.suspects([1, 2, 2, 3], list("aabb"), progress=interrupt)
    assert ranked.row.tolist() == [1, 2] and "Time ran out" in str(ranked)


def test_positions_stay_true_when_rows_are_dropped():
    frame = pd.DataFrame({"size": [None, 1, 2, 2, 3], "ward": list("aabbc")})
    ranked = sep.suspects(frame, [0, 0, 0, 1, 1], one_hot=True, missing="drop")
    assert sorted(ranked.row[:2]) == [2, 3] and sorted(ranked.row) == [1, 2, 3, 4]


def test_it_stays_a_working_data_frame():
    ranked = sep.suspects(*flipped_clusters(100, 2))
    assert ranked[ranked.score > 0.5].stop is ranked.stop
    for view in ranked.describe(), ranked.isna(), ranked.T, ranked.dtypes, ranked.head(0):
        assert str(view)
    assert ranked.groupby("label").size().sum() == 100


def test_hard_cases_get_finite_scores():
    for case in islice(hard_cases.cases(1), 0, 40, 5):
        assert sep.suspects(case.X, case.y).score.between(0, 2).all(), case.name


def test_the_shared_fit_is_logistic_regression():
    X, y = flipped_clusters(200, 5)
    data = soft_fits.Standardised(read_points(X).source, True, None, Budget())
    loss = soft_fits.logistic(np.where(y, 1, -1).astype(np.float32)[:, None])
    *_, (V, scores) = data.descend(loss, 1.0, data.zeros(1), 100, 1e-8, Budget())
    expected = LogisticRegression(tol=1e-8).fit(data.Z, y).decision_function(data.Z)
    assert scores[:, 0] == pytest.approx(expected, abs=0.02)
    w = data.plane(V[:, 0])
    assert X @ w[:-1] + w[-1] == pytest.approx(scores[:, 0], abs=1e-3)


def test_embeddings_beside_cross_validation(shared_data):
    path = shared_data / "real" / "embeddings.npz"
    X, y = real_cases.embeddings(path, "course_title", "movie_title")
    flips = np.random.default_rng(0).choice(len(y), 40, replace=False)
    y[flips] ^= True
    odds = cross_val_predict(LogisticRegression(), X, y, method="decision_function")
    peer = np.isin(np.argsort(np.where(y, odds, -odds))[:40], flips).sum()
    assert sep.suspects(X, y).row[:40].isin(flips).sum() >= peer - 2


def test_no_fit_begins_once_time_is_up(monkeypatch):
    begun, fit = [], Evidence._held_out

    def last_in_time(self, *arguments):
        begun.append(fit(self, *arguments))
        monkeypatch.setattr(Budget, "check", out_of_time)
        return begun[-1]

    def out_of_time(*_):
        raise OutOfTime

    monkeypatch.setattr(Evidence, "_held_out", last_in_time)
    ranked = sep.suspects(np.arange(30), np.arange(30) // 10)
    assert len(begun) == 1 and ranked.stop is sep.Stop.TIME_LIMIT


def test_a_class_whose_fit_had_no_time_is_not_suggested_for_that(monkeypatch):
    fit = Evidence._held_out

    def hurried(self, data, folds, code, budget):
        return fit(self, data, folds, code, budget if code else Budget(0))

    monkeypatch.setattr(Evidence, "_held_out", hurried)
    y = np.arange(300) % 20
    ranked = sep.suspects(np.random.default_rng(0).normal(size=(300, 5)), y)
    assert (ranked["reason"] == "the other rows suggest 0").mean() < 0.2


def test_stored_lines_stay_with_their_rows():
    record = sep.suspects([0, 1, 2, 3], [0, 1, 0, 1]).to_record([2, 3, 7, 8])
    assert sep.load(json.dumps(record)).tail(2).to_record()["lines"] == record["lines"][2:]
