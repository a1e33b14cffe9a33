import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import make_circles
from sklearn.metrics.pairwise import polynomial_kernel, rbf_kernel

import separability as sep
from separability._questions.kernel_perceptron import kernel_perceptron
from tests.support.oracles import planted

XOR = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
RINGS = make_circles(200, noise=0.05, factor=0.5, random_state=0)


def textbook_counts(K, signs):
    counts, clean = np.zeros(len(signs)), False
    while not clean:
        clean = True
        for i, sign in enumerate(signs):
            if sign * (K[i] @ (counts * signs)) <= 0:
                counts[i] += 1
                clean = False
    return counts


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("options", "matrix"),
    [
        ({"sigma": 0.5}, lambda X: rbf_kernel(X, gamma=2)),
        ({}, lambda X: rbf_kernel(X, gamma=1 / X.var(axis=0).sum())),
        ({"kernel": "polynomial", "degree": 3}, lambda X: polynomial_kernel(X, gamma=1)),
        ({"kernel": rbf_kernel}, rbf_kernel),
    ],
)
def test_makes_the_textbook_updates(options, matrix, form, intercept):
    X, y = RINGS
    K, signs = matrix(X) + intercept, 2 * y - 1
    counts = textbook_counts(K, signs)
    fit = kernel_perceptron(form(X), y, intercept=intercept, **options)
    assert fit.errors == 0 and fit.updates == counts.sum()
    assert fit.support.tolist() == np.flatnonzero(counts).tolist()
    for other in (np.asarray, sparse.csr_array):
        assert fit.decision_function(other(X)) == pytest.approx(K @ (counts * signs))


def test_xor_needs_degree_two():
    assert "splits 1 from 0" in str(kernel_perceptron(*XOR, kernel="polynomial"))
    line = kernel_perceptron(*XOR, kernel="polynomial", degree=1, max_epochs=7)
    assert line.epochs == 7 and "refutes nothing" in str(line)
    assert line.errors == np.sum(line.decision_function(XOR[0]) * [-1, 1, 1, -1] <= 0) > 0


def test_gaussian_does_not_mind_an_offset():
    X, y = RINGS
    assert ((kernel_perceptron(X + 1e9, y).decision_function(X + 1e9) > 0) == y).all()


def test_memory_is_far_below_the_kernel_matrix():
    X, y = planted(30_000, 2)  # whose matrix would take 7 GB
    tracemalloc.start()
    fit = kernel_perceptron(X, y, max_epochs=1)
    scores = fit.decision_function(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**27 and np.mean((scores > 0) == y) > 0.98


def test_no_time_gives_the_zero_function():
    fit = kernel_perceptron(*XOR, time_limit=0)
    assert (fit.errors, fit.updates) == (4, 0) and not fit.decision_function(XOR[0]).any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kernel": "rbf"}, "gaussian, polynomial"),
        ({"kernel": lambda A, B: 1.0}, "each pair of rows"),
        ({"kernel": "polynomial", "degree": 2000}, "not finite"),
        ({"sigma": 0}, "sigma"),
        ({"max_epochs": 0}, "max_epochs"),
    ],
)
def test_bad_settings(options, message):
    with pytest.raises(sep.InputError, match=message):
        kernel_perceptron(*XOR, **options)


def test_columns_are_matched_by_name():
    frame = pd.DataFrame(XOR[0], columns=["a", "b"])
    fit = sep.load(kernel_perceptron(frame, list("uvuu")).to_json())
    assert fit.predict(frame[["b", "a"]]).tolist() == list("uvuu")
    with pytest.raises(sep.InputError, match="'b'"):
        fit.decision_function(frame[["a"]])
    with pytest.raises(sep.InputError, match="1 column"):
        fit.decision_function([0, 1])


def test_rows_that_were_left_out_score_nan():
    X = [[0, 0], [np.nan, 1], [1, 1]]
    scores = kernel_perceptron(X, [0, 0, 1], missing="drop").decision_function(X)
    assert np.array_equal(np.sign(scores), [-1, np.nan, 1], equal_nan=True)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_blocks_change_nothing(form, monkeypatch):
    X = np.random.default_rng(0).normal(3, size=(50, 2))
    whole = sep.kernel_perceptron(form(X), X.prod(axis=1) > 9)
    monkeypatch.setattr("separability._data.sources._BLOCK_ENTRIES", 14)
    split = sep.kernel_perceptron(form(X), X.prod(axis=1) > 9)
    assert 2 * split.kernel.sigma**2 == pytest.approx(X.var(axis=0).sum())
    assert split.decision_function(X) == pytest.approx(whole.decision_function(X))


def test_time_can_run_out_inside_an_update(monkeypatch):
    calls, said = [], []

    def kernel(A, B):
        calls.append(len(A))
        return A @ B.T

    monkeypatch.setattr("separability._data.sources._BLOCK_ENTRIES", 10)
    monkeypatch.setattr("separability._budget.perf_counter", lambda: len(calls))  # a second a call
    X, y = np.arange(100.0), np.arange(100) % 2
    fit = sep.kernel_perceptron(X, y, kernel=kernel, time_limit=13, progress=said.append)
    assert (calls, fit.updates, fit.stop) == ([10] * 13, 1, sep.Stop.TIME_LIMIT)
    assert said == ["epoch 1; the best fit fails 50 rows"]
