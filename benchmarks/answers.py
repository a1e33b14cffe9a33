"""Leaks, chance, wrong labels and training errors, each beside what a user would do instead."""

import warnings
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.optimize import linprog
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import scale
from sklearn.svm import LinearSVC

import separability as sep
from benchmarks.harness import DATA, limited, print_row, timed
from tests.support.real_cases import embeddings, tfidf

REAL = DATA / "real"
TITLES = "artwork_title", "course_title", "movie_title"
PEER_LIMIT = 10


def table(name):
    """The features, and whether the last column has its later value."""
    frame = pd.read_csv(REAL / f"{name}.csv")
    labels = frame.pop(frame.columns[-1])
    return frame.to_numpy(float), (labels == labels.max()).to_numpy()


def with_leak(X, y):
    """Two more columns, of which only the difference tells the class."""
    rng = np.random.default_rng(0)
    base = 100 * rng.normal(size=len(y))
    return np.column_stack([X, base, base + y + 0.9 * rng.random(len(y))]), y


def l1_columns(X, y):
    """How many columns the separating plane of least L1 norm uses, by linear programming."""
    signs, width = np.where(y, 1.0, -1.0)[:, None], X.shape[1]
    A = scale(X) * signs
    cost = np.append(np.ones(2 * width), [0, 0])
    w = linprog(cost, np.hstack([-A, A, -signs, signs]), -np.ones(len(y))).x
    return np.count_nonzero(np.abs(w[:width] - w[width:-2]) > 1e-9)


def features(quick):
    header = ["Data", "fewest_features", "Irreducible", "Minimum", "Time", "L1 program", "Its time"]
    print_row(header, header=True)
    wide = np.random.default_rng(0).normal(size=(100, 20) if quick else (2000, 1000))
    cases = {"{:,} × {:,}, a pair".format(*wide.shape): (wide, wide[:, 3] > wide[:, -3])}
    if not quick:
        cases["spambase with a planted pair"] = with_leak(*table("spambase"))
        cases["musk1"] = table("musk1")
    for name, (X, y) in cases.items():
        ours = timed(partial(sep.fewest_features, X, y), repeats=1)
        peer, found = limited(partial(l1_columns, X, y), PEER_LIMIT, repeats=0), ours.value
        assert found.verify(X, y)
        claims = len(found.columns), found.irreducible, found.minimum
        print_row([name, *claims, ours, peer.value or "none", peer])


def chance(quick):
    header = ["Data", "Random rows", "Cover's", "shuffled_chance", "Caution", "Measured", "Time"]
    print_row(header, header=True)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 20)) if quick else np.load(REAL / "embeddings.npz")["X"]
    for size in (3,) if quick else (50, 100, 150):
        y = rng.permutation(len(X)) < size
        result, test = sep.check(X, y), sep.permutation_test(X, y, draws=19, time_limit=5)
        estimates = f"{result.chance:.2f}", f"{result.shuffled_chance:.2f}"
        measured = f"{test.separated} of {test.draws - test.undecided}"
        cells = *estimates, "Caution" in str(result), measured, f"{test.seconds:.2g} s"
        print_row(["{:,} × {:,}".format(*X.shape), size, *cells])


def cross_validated(X, y):
    scores = cross_val_predict(LogisticRegression(), X, y, cv=5, method="decision_function")
    return np.argsort(np.where(y, scores, -scores))


def labels(quick):
    header = ["Data", "Flipped", "Found by suspects", "By five-fold logistic", "Relative time"]
    print_row(header, header=True)
    X, y = load_breast_cancer(return_X_y=True)
    cases = {"breast cancer, scaled": (scale(X), y == 1)}
    for pair in () if quick else combinations(TITLES, 2):
        cases[" against ".join(pair)] = embeddings(REAL / "embeddings.npz", *pair)
    for name, (X, y) in cases.items():
        flips = np.random.default_rng(0).choice(len(y), len(y) // 50, replace=False)
        y[flips] ^= True
        ours, peer = (
            timed(partial(f, X, y), 1 if quick else 7) for f in (sep.suspects, cross_validated)
        )
        found = (np.isin(rows[: len(flips)], flips).sum() for rows in (ours.value.row, peer.value))
        print_row([name, len(flips), *found, f"{ours.seconds / peer.seconds:.2f}"])


def overlapping(quick):
    X, y = load_breast_cancer(return_X_y=True)
    yield "breast cancer, five columns", X[:, :5], y, 0.3
    if not quick:
        yield "spambase", *table("spambase"), 10
        yield "artwork against film titles", *embeddings(REAL / "embeddings.npz", *TITLES[::2]), 5
        for words in 500, 2000, None:
            yield f"TF-IDF, {words or 'all'} terms", *tfidf(REAL / "short_texts.npz", words), 10


def errors(quick):
    header = ["Data", "Limit", "Conflicts", "Proved lower", "Upper", "LinearSVC", "Logistic"]
    print_row(header, header=True)
    for name, X, y, limit in overlapping(quick):
        found = sep.fewest_errors(X, y, time_limit=limit)
        assert found.verify(X, y)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            models = LinearSVC(), LogisticRegression(max_iter=1000)
            peers = [np.sum(model.fit(X, y).predict(X) != y) for model in models]
        bounds = len(found.conflicts), found.proved_lower, found.upper
        print_row([name, f"{limit} s", *(f"{count:,}" for count in (*bounds, *peers))])


def run(quick: bool = False) -> None:
    for part in features, chance, labels, errors:
        part(quick or not REAL.exists())
