from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.stats import binomtest

import separability as sep
from separability._budget import Budget, OutOfTime
from separability._data.question import pose
from separability._proof.margin import ceiling_by_means
from separability._questions.permutations import ask as permutations

RNG = np.random.default_rng(0)


def test_p_values_are_valid_under_random_labels():
    rng = np.random.default_rng(0)
    tests = [
        sep.permutation_test(rng.normal(size=(10, 4)), np.arange(10) % 2, draws=4, seed=seed)
        for seed in range(80)
    ]
    for level in 0.2, 0.4:
        for name in "p_separable", "p_margin":
            rejected = sum(getattr(test, name) <= level for test in tests)
            assert binomtest(rejected, 80, level, alternative="greater").pvalue > 0.02
    assert sum(test.p_margin <= 0.2 for test in tests) > 6


def test_the_share_that_separates_is_the_known_one():
    test = sep.permutation_test(range(5), [0, 0, 0, 0, 1], draws=150)  # only the two ends do
    exact = binomtest(test.separated, 150).proportion_ci()
    assert test.interval == pytest.approx(tuple(exact)) and exact.low < 0.4 < exact.high
    assert test.p_separable == test.p_margin == (1 + test.separated) / 151


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_margin_tells_where_every_shuffle_separates(form):
    y = np.arange(30) % 2
    X = form(RNG.normal(size=(30, 60)) + 2 * y[:, None])
    test = sep.permutation_test(X, y, draws=19)
    assert (test.share_separable, test.p_separable, test.p_margin) == (1, 1, 0.05)
    assert test.verify(X, y) and not replace(test, separated=20).verify(X, y)


def test_labels_that_do_not_separate_are_never_significant():
    test = sep.permutation_test(range(30), np.arange(30) % 2, draws=19)
    assert (test.separated, test.p_separable, test.p_margin) == (0, 1, 1)


@pytest.mark.parametrize("intercept", [True, False])
def test_the_cheap_bound_is_above_the_margin(intercept):
    X, y = RNG.normal(size=(7, 20)) + 3, np.arange(7) < 2
    bound = ceiling_by_means(pose(X, y, intercept=intercept)[0], Budget())
    assert sep.max_margin(X, y, intercept=intercept).lower <= bound


def test_shuffles_keep_the_sizes_within_groups():
    y, groups = RNG.random(60) < 0.3, RNG.choice(list("abcd"), 60)
    system, question = pose(np.zeros(60), y)
    drawn = permutations._read_groups(groups, system, question, Budget()).of(system.signs, RNG) > 0
    assert (drawn != y).any() and sorted(groups[drawn]) == sorted(groups[y])


def test_repeated_measurements_need_groups():
    patient = np.repeat(np.arange(8), 6)
    X, y = RNG.normal(size=(8, 9))[patient] + RNG.normal(size=(48, 9)) / 1000, patient % 2
    assert sep.permutation_test(X, y, draws=19).p_separable == 0.05
    grouped = sep.permutation_test(X, y, draws=19, groups=patient)
    assert grouped.p_separable == 1 and "whole groups" in str(grouped)


def test_groups_follow_the_rows_that_are_kept():
    X, y = [np.nan, 1, 2, 3, 4], [1, 0, 0, 1, 1]
    test = sep.permutation_test(X, y, draws=5, groups=[None, *"aabb"], missing="drop")
    assert test.shuffled == "whole groups" and sep.load(test.to_json()).verify(X, y)
    for groups, message in ([1, 2], "each of the 5 rows"), ([1, 1, None, 2, 2], "row 2"):
        with pytest.raises(sep.InputError, match=f"groups.*{message}"):
            sep.permutation_test(X, y, groups=groups, missing="drop")


def test_undecided_draws_count_against_the_real_labels(monkeypatch):
    monkeypatch.setattr(permutations, "decide_many", lambda *_, **__: ())

    def late(*arguments, **options):
        raise OutOfTime

    monkeypatch.setattr(permutations, "decide", late)
    test = sep.permutation_test(range(20), np.arange(20) > 9, draws=9)
    assert (test.undecided, test.p_separable, test.p_margin, test.interval) == (9, 1, 1, (0, 1))
    assert "9 went undecided" in str(sep.load(test.to_json()))


def test_workers_do_not_change_the_result():
    from joblib import parallel_config

    X, y = RNG.normal(size=(12, 7)), np.arange(12) % 2
    with parallel_config("threading"):
        one, two = (sep.permutation_test(X, y, draws=20, n_jobs=jobs) for jobs in (1, 2))
    assert str(one) == str(two) and 0 < one.separated < 20


def test_underflow_hides_no_shuffle_with_as_wide_a_margin():
    X, y = np.array([[-2.0], [-2], [2], [2]]), [0, 0, 1, 1]
    usual, tiny = (sep.permutation_test(X * unit, y, draws=19) for unit in (1, 5e-324))
    assert tiny.as_wide == usual.as_wide > 0


def test_batches_draw_the_same_shuffles(monkeypatch):
    X, y = np.random.default_rng(0).normal(size=(10, 4)), np.arange(10) % 2
    whole = sep.permutation_test(X, y, draws=31)
    monkeypatch.setattr(permutations, "_BATCH", 4)
    parts = sep.permutation_test(X, y, draws=31)
    assert (parts.draws, parts.separated, parts.as_wide) == (31, whole.separated, whole.as_wide)


def test_any_number_of_draws_ends_with_the_time():
    test = sep.permutation_test(range(8), [0, 1] * 4, draws=10**12, time_limit=0.05)
    assert test.stop is sep.Stop.TIME_LIMIT
