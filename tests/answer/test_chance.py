"""`chance` counts the rank of the data, not its columns."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy import sparse

import separability as sep
from separability._answer.chance import cover_probability

RNG = np.random.default_rng(0)
BASE, Y = RNG.normal(size=(7, 2)), [0, 0, 0, 0, 0, 0, 1]
EXTRA = {
    "constant": np.full(7, 0.1),
    "zero": np.zeros(7),
    "copy": BASE[:, 0],
    "rounded sum": BASE[:, 0] + 0.3 * BASE[:, 1],
    "huge multiple": 1e200 * BASE[:, 1],
}


def test_a_constant_column_adds_no_chance():
    X = [[1, 0, 0], [1, 0, 1], [1, 1, 0], [1, 1, 1]]
    labellings = [y for y in product([0, 1], repeat=4) if len(set(y)) == 2]
    counted = 2 + sum(sep.is_separable(X, y) for y in labellings)
    assert sep.check(X, [0, 0, 0, 1]).chance == pytest.approx(counted / 16) == 0.875


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("extra", EXTRA.values(), ids=EXTRA)
def test_a_dependent_column_adds_no_chance(extra, form):
    X = form(np.column_stack([BASE, extra]))
    result = sep.load(sep.check(X, Y).to_json())
    assert (result.rank, result.chance) == (3, sep.check(BASE, Y).chance)
    assert result.verify(X, Y) and not replace(result, rank=2).verify(X, Y)


def test_small_and_far_columns_still_count():
    X = np.column_stack([1.7e9 + BASE[:, 0], 1e-200 * BASE[:, 1]])
    assert sep.check(X, Y).rank is None
    assert sep.check(np.linspace(1, 2, 12), np.arange(12) > 3, lift=8).rank is None


def test_lifts_and_classes_use_the_rank():
    corners, y = np.array(list(product([0, 1], repeat=3))), np.arange(8) % 3
    assert sep.check(corners, y == 0, lift=2).rank == 7  # a bit is its own square
    for scheme in "pairwise", "one-vs-rest", "joint":
        table = sep.check_classes(np.column_stack([corners[:, :2], np.ones(8)]), y, scheme)
        assert {result.rank for result in table.result} == {3}


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_gram_matrix_alone_finds_the_rank(form, monkeypatch):
    monkeypatch.setattr("separability._answer.chance._SVD_WORK", 0)
    X = RNG.integers(-3, 4, (60, 20)) @ RNG.integers(-3, 4, (20, 90))
    assert sep.check(form(X), X[:, 0] > 0).chance == cover_probability(60, 21)


def test_no_rank_is_sought_where_chance_is_negligible(monkeypatch):
    monkeypatch.setattr("separability._answer.chance._balanced", None)
    X = RNG.normal(size=(2000, 20))
    assert sep.check(X, X[:, 0] > 0).chance < 1e-12


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_chance_counts_distinct_rows(form):
    points, y = RNG.normal(size=(8, 5)), np.zeros(8, int)
    y[points[:, 0].argsort()[:4]] = 1
    X, many = form(np.tile(points, (100, 1))), np.tile(y, 100)
    result = sep.check(X, many)
    assert result.chance == sep.check(points, y).chance > 0.9
    assert "distinct rows (8)" in str(result) and result.verify(X, many)


def test_there_is_no_caution_where_rows_are_not_in_general_position():
    """Cover's formula overstates the share for the cube, as many of its corners share a plane."""
    cube = np.arange(16)[:, None] >> np.arange(4) & 1
    result = sep.check(cube, cube.sum(axis=1) > 1)
    assert result.chance > 0.05 and "Caution" not in str(result)
    moved = cube + RNG.normal(size=cube.shape) / 100
    assert "Caution" in str(sep.check(moved, cube.sum(axis=1) > 1))


def test_a_part_of_the_data_does_not_stand_for_a_higher_rank():
    X = np.zeros((200, 900))
    X[:, 1:91] = RNG.normal(size=(200, 90))
    assert sep.check(X, X[:, 1] > 0).rank == 91
    assert sep.check(RNG.normal(size=(200, 900)), X[:, 1] > 0).rank is None


def test_large_sparse_data_gets_the_rank_of_its_pattern():
    words = sparse.csr_array(
        (np.arange(1.0, 1401), (np.arange(1400), np.arange(1400) // 2)), (1400, 5000)
    )
    assert sep.check(words, np.arange(1400) < 700, intercept=False).rank == 700


@pytest.mark.parametrize(("rows", "width", "smaller"), [(300, 14, 3), (100, 27, 15), (40, 4, 1)])
def test_the_chance_for_a_small_class_matches_a_simulation(rows, width, smaller):
    rng, y = np.random.default_rng(1), np.arange(rows) < smaller
    results = [sep.check(rng.normal(size=(rows, width)), y) for _ in range(100)]
    share = np.mean([result.separable for result in results])
    assert results[0].chance < 1e-3 and 0.1 < share < 0.9
    assert results[0].shuffled_chance == pytest.approx(share, abs=0.13)


def test_a_small_class_gets_a_caution_and_a_column():
    X, y = RNG.normal(size=(600, 60)), np.minimum(np.arange(600) // 5, 1)
    y[X[:, 0].argsort()[300:]] = 2
    X[y == 2, 0] += 1
    small, large = (sep.load(sep.check(X, y, positive=k).to_json()) for k in (0, 2))
    assert small.chance < 1e-12 and f"{np.sum(y == 0)} rows picked at random" in str(small)
    assert large.separable and "Caution" not in str(large)
    assert small.verify(X, y) and not replace(small, smaller_class=200).verify(X, y)
    assert sep.check_classes(X, y, "one-vs-rest").shuffled_chance.round(3).tolist() == [1, 0, 0]


def test_a_small_class_in_data_of_low_rank_gets_no_caution():
    X = RNG.normal(size=(600, 3)) @ RNG.normal(size=(3, 80))
    result = sep.check(X, X[:, 0] > np.sort(X[:, 0])[-9])
    assert result.separable and result.rank == 4 and "Caution" not in str(result)
