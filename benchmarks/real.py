"""Text, embeddings, images and dependent columns, beside the LP recipes and scikit-learn."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC, LinearSVC

import separability as sep
from benchmarks.harness import DATA, Timing, limited, print_row, speedup, timed
from benchmarks.peers import LP_RECIPES
from tests.support.real_cases import embeddings, tfidf
from tests.support.structured_cases import FAMILIES, SIZES, SMALL_SIZES

REAL = DATA / "real"
PAIRS = ("artwork_title", "course_title"), ("course_title", "movie_title")
LIMIT = 20  # seconds for `check`
CUT = 20  # a peer is cut off at this many times ours, but not under a second
WORDS = 500, 1000, 2000, 5000, None


def shape_of(X):
    return "{:,} × {:,}".format(*X.shape)


def mnist(part):
    data = np.load(REAL / f"mnist_{part}.npz")
    return data["X"].reshape(len(data["y"]), -1), data["y"]


def gram_product(X):
    """The time of one float64 XᵀX, for data that is dense, tall and at least 256 wide."""
    if sparse.issparse(X) or not 256 <= X.shape[1] < X.shape[0]:
        return None
    floats = X.astype(np.float64)
    return timed(lambda: floats.T @ floats, 3, 0.5).seconds


def fastest_lp(runs, truth, ours):
    """The fastest recipe that is right or cut off, and those that are wrong or fail."""
    faults = {
        name: "failed" if run.value is None else "wrong"
        for name, run in runs.items()
        if run.finished and run.value is not truth
    }
    right = [run for name, run in runs.items() if name not in faults]
    best = min(right, key=lambda run: run.seconds, default=None)
    listed = ", ".join(f"{name} {fault}" for name, fault in faults.items())
    return [*(["", ""] if best is None else [best, speedup(ours, best)]), listed]


def family_rows(name, size, seeds):
    """A row for the separable form, and one for the other. The peers get the last seed."""
    cases = []
    for separable in True, False:
        runs = []
        for seed in seeds:
            X, y, _ = FAMILIES[name](size, separable, seed)
            runs.append(timed(partial(sep.check, X, y, time_limit=LIMIT), 3, 0.5))
        right = all(run.value.separable is separable for run in runs)
        verdict = ("yes" if separable else "no") if right else "NOT DECIDED"
        ours, gram = runs[-1], gram_product(X)
        products = "" if gram is None else f"{ours.seconds / gram:.1f}"
        slowest = max(runs, key=lambda run: run.seconds)
        cases.append((X, y, separable, ours, [name, shape_of(X), verdict, ours, slowest, products]))
    with ThreadPoolExecutor(2) as cores:  # each recipe works on one core
        races = [
            {
                label: cores.submit(limited, partial(recipe, X, y), max(1, CUT * ours.seconds), 0)
                for label, recipe in LP_RECIPES.items()
            }
            for X, y, _, ours, _ in cases
        ]
    for (*_, separable, ours, cells), race in zip(cases, races, strict=True):
        peers = {label: run.result() for label, run in race.items()}
        yield [*cells, *fastest_lp(peers, separable, ours)]


def structured(quick):
    header = ["Family", "Shape", "Separable", "`check`", "Slowest seed", "Gram products"]
    print_row([*header, "Fastest right LP", "Ratio", "LP faults"], header=True)
    for name, size in [("relu", 8)] if quick else SIZES.items():
        for row in family_rows(name, size, (0,) if quick else (2, 1, 0)):
            print_row(row)


def one_hot(quick):
    print_row(["one_hot", "Dense", "As CSR", "Conversion", "Relative time"], header=True)
    for separable in True, False:
        X, y, _ = FAMILIES["one_hot"]((SMALL_SIZES if quick else SIZES)["one_hot"], separable)
        converted = timed(partial(sparse.csr_array, X), 3)
        dense, csr = (timed(partial(sep.check, form, y), 3) for form in (X, converted.value))
        ratio = dense.seconds / (csr.seconds + converted.seconds)
        print_row(["separable" if separable else "not", dense, csr, converted, f"{ratio:.2f}"])


def texts():
    print_row(["TF-IDF", "Shape", "Separable", "`check`", "highs-ipm", "Ratio"], header=True)
    runs = []
    for words in WORDS:
        X, y = tfidf(REAL / "short_texts.npz", words)
        ours = timed(partial(sep.check, X, y))
        peer = limited(partial(LP_RECIPES["highs-ipm"], X, y), 60, repeats=0)
        runs.append((ours, peer))
        name = f"{words:,} words" if words else "all terms"
        print_row([name, shape_of(X), ours.value.separable, ours, peer, speedup(ours, peer)])
    ours, peer = (
        Timing(sum(run.seconds for run in side), None, all(run.finished for run in side))
        for side in zip(*runs, strict=True)
    )
    print_row(["Total", "", "", ours, peer, speedup(ours, peer)])


def wide_texts():
    X, y = tfidf(REAL / "short_texts.npz")
    rows = np.random.default_rng(0).permutation(len(y))[:3000]
    yield "short texts, all terms", X[rows], y[rows]
    X, y, _ = FAMILIES["text"](10_000, True)
    yield "text, counts", X, y
    yield "text, TF-IDF", sparse.csr_array(TfidfTransformer().fit_transform(X)), y


def margins():
    header = ["Data", "Shape", "`check`'s margin", "Widest", "`max_margin`", "Peer", "Its time"]
    print_row([*header, "Its margin", "Relative time"], header=True)
    svc, linear = SVC(kernel="linear", C=1e6), LinearSVC(C=1e4)
    cases = [
        (" against ".join(pair), *embeddings(REAL / "embeddings.npz", *pair), 1e-6, svc)
        for pair in PAIRS
    ]
    for name, X, y in wide_texts():
        X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
        cases.append((name, X, y, 1e-2, linear))
    for name, X, y, tol, model in cases:
        ours = timed(partial(sep.max_margin, X, y, tol=tol))
        assert ours.value.converged
        peer = timed(partial(model.fit, X, y))
        reached = np.min(np.where(y, 1, -1) * model.decision_function(X))
        found = sep.check(X, y).margin, ours.value.margin, reached / np.linalg.norm(model.coef_)
        first, widest, theirs = (f"{margin:.4g}" for margin in found)
        cells = first, widest, ours, type(model).__name__, peer, theirs
        print_row([name, shape_of(X), *cells, f"{ours.seconds / peer.seconds:.2f}"])


def against_the_rest():
    print_row(["MNIST, Gram products for each digit against the rest", *range(10)], header=True)
    for part in "train", "test":
        X, y = mnist(part)
        gram = gram_product(X)
        runs = [timed(partial(sep.check, X, y == digit), 1, 0.5) for digit in range(10)]
        assert all(run.value.separable is not None for run in runs)
        name = f"{part}; one product is {Timing(gram, None)}"
        print_row([name, *(f"{run.seconds / gram:.1f}" for run in runs)])


def joint():
    X, y = mnist("test")
    ours = timed(partial(sep.check_classes, X, y, "joint"), 3)
    for iterations in 50, 75, 100, 150, 200, 300, 500, 1000:  # only the fit that succeeds counts
        model = LogisticRegression(C=np.inf, tol=0, max_iter=iterations)
        peer = timed(partial(model.fit, X / 255, y), 0)
        if not (errors := np.count_nonzero(model.predict(X / 255) != y)):
            break
    header = ["MNIST test set", "Separable", "`check_classes`", "LogisticRegression", "Its errors"]
    print_row([*header, "Ratio"], header=True)
    print_row(["joint", ours.value.separable[0], ours, peer, errors, speedup(ours, peer)])


def run(quick: bool = False) -> None:
    with warnings.catch_warnings(action="ignore"):
        if REAL.exists() and not quick:
            for part in texts, margins, against_the_rest, joint:
                part()
        one_hot(quick)
        structured(quick)
