"""Sparse, tied and dependent data at small sizes, which must stay out of rational arithmetic."""

import numpy as np
import pytest
from scipy import sparse

import separability as sep
from separability._solve import exact
from tests.support.real_cases import embeddings, tfidf
from tests.support.structured_cases import FAMILIES, SMALL_SIZES


@pytest.fixture
def in_floats_only(monkeypatch):
    def refuse(*_):
        raise AssertionError("the search left floating point")

    monkeypatch.setattr(exact, "decide_exactly", refuse)


@pytest.mark.parametrize("separable", [True, False])
@pytest.mark.parametrize("family", FAMILIES)
def test_every_family(family, separable, in_floats_only):
    X, y, _ = FAMILIES[family](SMALL_SIZES[family], separable)
    result = sep.check(X, y)
    assert result.separable is separable and result.verify(X, y)
    if not separable:  # without the planted row, the other rows' noise must be found
        assert sep.check(X[:-1], y[:-1]).verify(X[:-1], y[:-1])


@pytest.mark.parametrize("family", ["layer_norm", "derived_column", "low_rank_float64"])
def test_dependent_decimals(family, in_floats_only, monkeypatch):
    monkeypatch.setattr("separability._proof.witness.only_dependency", lambda *_: None)
    X, y, _ = FAMILIES[family](80, False)
    result = sep.check(X[:3000], y[:3000], decimal=True)
    assert result.separable is False and len(result.witness.rows) == 82


@pytest.mark.parametrize("words", [500, 5000])
def test_short_texts(shared_data, words, in_floats_only):
    X, y = tfidf(shared_data / "real" / "short_texts.npz", words)
    result = sep.check(X, y)
    assert result.separable is False and result.verify(X, y)


def test_all_terms_conflict_up_to_rounding(shared_data):
    X, y = tfidf(shared_data / "real" / "short_texts.npz")
    result = sep.check(X, y, robust=True)
    assert result.witness.rows.tolist() == [975, 4848, 5713, 5802, 6878, 7369, 8691]
    assert result.verify(X, y)


def test_embeddings_get_a_plane_that_ignores_dead_columns(shared_data):
    X, y = embeddings(shared_data / "real" / "embeddings.npz", "course_title", "movie_title")
    assert sep.check(X, y).margin > sep.max_margin(X, y).margin / 30


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_tiny_columns_are_used_only_if_they_must_be(form):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 12)) * np.repeat([1, 1e-30], [10, 2])
    by_large, by_tiny = X[:, 0] > X[:, 1], X[:, 0] > 1e30 * X[:, 11]
    assert not sep.check(form(X), by_large).hyperplane.coef[10:].any()
    assert sep.check(form(X), by_tiny).separable is True


def test_exact_arithmetic_that_would_not_fit_leaves_the_answer_open(monkeypatch):
    monkeypatch.setattr("separability._data.system._BYTES_PER_EXACT_ENTRY", 1e15)
    table = sep.check_classes([[1, 2], [1, 2], [5, 6]], list("abc"))
    assert table.separable.tolist() == [None, True, True]
    assert table.result[0].stop is sep.Stop.MEMORY_LIMIT
