import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

import separability as sep
from separability.experiments import bits, logistic, overlap, planted_margin, random_labels, yu


@pytest.mark.parametrize(("n", "d"), [(2, 1), (3, 8), (60, 2), (200, 10)])
def test_the_planted_margin_is_the_widest(n, d):
    X, y = planted_margin(n, d, margin=0.2, seed=n)
    widest = 1 / np.linalg.norm(SVC(kernel="linear", C=1e6, tol=1e-7).fit(X, y).coef_)
    assert X.shape == (n, d)
    assert widest == pytest.approx(0.2, rel=1e-3)
    assert sep.is_separable(X, y, intercept=False)


@pytest.mark.parametrize("distance", [0, 2, 50])
@pytest.mark.parametrize(("n", "d"), [(3, 1), (12, 10), (300, 5)])
def test_overlap_is_never_separable(n, d, distance):
    for seed in range(3):
        assert not sep.is_separable(*overlap(n, d, distance=distance, seed=seed))


def test_a_fit_recovers_the_logistic_signal():
    fit = LogisticRegression(C=1e6).fit(*logistic(20_000, 3, signal=2.0))
    assert np.linalg.norm(fit.coef_) == pytest.approx(2.0, abs=0.1)


def test_bits():
    assert bits(3).tolist() == [[1, 0, 0], [-1, 1, 0], [-1, -1, 1]]
    assert bits(3, doubled=True).tolist() == 2 * bits(3).tolist()


def test_yu_is_feasible_with_unit_rows():
    A = yu(5, 400, seed=1)
    assert np.linalg.norm(A, axis=1) == pytest.approx(np.ones(400))
    assert sep.find_halfspace(A).separable


@pytest.mark.parametrize("family", [planted_margin, overlap, random_labels, logistic, yu])
def test_the_seed_fixes_the_instance(family):
    first, again, other = (family(9, 4, seed=seed)[0] for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: planted_margin(1, 2), "n must"),
        (lambda: planted_margin(5, 2, margin=0), "margin must"),
        (lambda: overlap(5, 4), "at least 6"),
        (lambda: random_labels(5, 2.5), "d must"),
        (lambda: yu(2, 0), "m must"),
        (lambda: yu(2, 3, seed=-1), "seed must"),
        (lambda: bits(10**7), "memory"),
    ],
)
def test_bad_sizes_are_refused(call, words):
    with pytest.raises(sep.InputError, match=words):
        call()
