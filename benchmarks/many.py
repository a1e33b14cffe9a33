"""Many labellings of one X, and the overhead of one tiny check, beside what users write today.

SEPARABILITY_ACTIVATIONS may list more files like tokens.npz, and SEPARABILITY_BASELINE may name a
folder with another version of the package, whose `check` is then looped over too.
"""

import itertools
import os
import subprocess
import sys
import tracemalloc
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from scipy import optimize
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import separability as sep
from benchmarks.harness import DATA, Timing, print_row, speedup, timed
from benchmarks.peers import LP_RECIPES

_LOOP = """
import sys, time, numpy as np, separability as sep
rows, columns, count = map(int, sys.argv[1:])
rng = np.random.default_rng(0)
X, Y = rng.normal(size=(rows, columns)), rng.random((rows, count)) < 0.5
sep.check(X, Y[:, 0])
started = time.perf_counter()
verdicts = [sep.check(X, y).separable for y in Y.T]
print(time.perf_counter() - started)
"""


def random_labellings(rows, columns, count):
    rng = np.random.default_rng(0)
    return rng.normal(size=(rows, columns)), rng.random((rows, count)) < 0.5


def logistic_fits(X, Y):
    """How many of the labellings a standardised probe gets all right."""
    Z = StandardScaler().fit_transform(X.astype(np.float32))
    with warnings.catch_warnings(action="ignore"):
        probes = (LogisticRegression(C=1e4, max_iter=1000).fit(Z, y) for y in Y.T)
        return sum(probe.score(Z, y) == 1 for probe, y in zip(probes, Y.T, strict=True))


def at_its_best(work, *data):
    """With one thread or all: on few cores, scikit-learn's threads can get in each other's way."""
    with threadpool_limits(1):
        alone = timed(partial(work, *data))
    return min(alone, timed(partial(work, *data)), key=lambda run: run.seconds)


def nnls_loop(X, Y):
    """The dual, with as little Python around it as it can have."""
    columns, target = np.vstack([X.T, np.ones(len(X))]), np.eye(X.shape[1] + 2)[-1]
    equations, count = np.ones((len(target), len(X))), 0
    for signs in np.where(Y.T, 1.0, -1.0):
        np.multiply(columns, signs, out=equations[:-1])
        count += optimize.nnls(equations, target, maxiter=30 * len(X))[1] > 1e-10
    return count


def looped(ask, X, Y):
    return [ask(X, y) for y in Y.T]


def verdict(X, y):
    return sep.check(X, y).separable


def activations(quick):
    header = ["Activations", "Separable", "`check_many`", "LogisticRegression", "It fits", "Ratio"]
    print_row([*header, "Same verdicts as `check`"], header=True)
    others = filter(None, os.environ.get("SEPARABILITY_ACTIVATIONS", "").split(os.pathsep))
    for path in filter(Path.exists, [DATA / "real" / "tokens.npz", *map(Path, others)]):
        for kind in np.float16, np.float32:
            with np.load(path) as data:
                X, Y = data["X"].astype(kind), data["Y"]
            X, Y = (X[:300, :50], Y[:300, 15:20]) if quick else (X, Y)
            ours, theirs = timed(partial(sep.check_many, X, Y)), at_its_best(logistic_fits, X, Y)
            verdicts = ours.value["separable"].tolist()
            name, found = (
                f"{path.stem}, {kind.__name__}",
                f"{verdicts.count(True)} of {len(verdicts)}",
            )
            is_same = verdicts == looped(verdict, X, Y)
            print_row([name, found, ours, theirs, theirs.value, speedup(ours, theirs), is_same])


def baseline(size):
    """A loop over another version's `check`, in a process of its own."""
    folder = os.environ["SEPARABILITY_BASELINE"]
    command = [sys.executable, "-c", _LOOP, *map(str, size)]
    env = os.environ | {"PYTHONPATH": folder}
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, check=True)
    return Timing(float(done.stdout), None)


def against_loops(quick):
    print_row(["Labellings", "Separable", "`check_many`", "A loop over", "Its time", "Ratio"], True)

    def compare(name, X, Y, peers):
        ours = timed(partial(sep.check_many, X, Y))
        for peer, theirs in peers.items():
            found = f"{ours.value['separable'].sum():,}"
            print_row([name, found, ours, peer, theirs, speedup(ours, theirs)])

    size = (60, 20, 5) if quick else (600, 200, 200)
    X, Y = random_labellings(*size)
    asks = {"`check`": verdict, "`linprog`": LP_RECIPES["highs"]}
    peers = {name: timed(partial(looped, ask, X, Y)) for name, ask in asks.items()}
    if "SEPARABILITY_BASELINE" in os.environ:
        peers["the baseline's `check`"] = baseline(size)
    compare("{2:,} random, of Gaussian {0} × {1}".format(*size), X, Y, peers)
    variables = 3 if quick else 4
    X = np.array(list(itertools.product([0, 1], repeat=variables)))
    Y = (np.arange(2 ** len(X)) >> np.arange(len(X))[:, None]) & 1
    compare(f"All of the {variables}-cube", X, Y, {"`nnls`": timed(partial(nnls_loop, X, Y))})
    X = np.array(list(itertools.product([0, 1], repeat=6)))
    rng, count = np.random.default_rng(0), 20 if quick else 50_000
    Y = ((X - 0.5) @ rng.normal(size=(6, count)) > 0) ^ (
        np.arange(64)[:, None] == np.arange(count) % 64
    )
    name = f"{count:,} threshold functions of 6 variables, each with one value flipped"
    compare(name, X, Y, {"`nnls`": timed(partial(nnls_loop, X, Y))})
    for size in [(16, 4, 50)] if quick else [(16, 4, 20_000), (20, 9, 20_000), (100, 50, 2_000)]:
        X, Y = random_labellings(*size)
        name = "{2:,} random, of Gaussian {0} × {1}".format(*size)
        compare(name, X, Y, {"`nnls`": timed(partial(nnls_loop, X, Y))})


def one_check(quick):
    print_row(["One labelling of 100 × 5", "`check`", "`linprog`", "Ratio"], header=True)
    X, random = random_labellings(100, 5, 3 if quick else 100)
    planted = X @ np.random.default_rng(1).normal(size=(5, random.shape[1])) > 0
    for name, Y in ("Separable", planted), ("Not separable", random):
        loops = (timed(partial(looped, ask, X, Y)) for ask in (verdict, LP_RECIPES["highs"]))
        ours, theirs = (Timing(loop.seconds / Y.shape[1], None) for loop in loops)
        print_row([name, ours, theirs, speedup(ours, theirs)])


def growth(quick):
    print_row(["Labellings of Gaussian 600 × 200", "Time", "Most memory"], header=True)
    for count in (5, 50) if quick else (200, 2_000, 20_000):
        work = partial(sep.check_many, *random_labellings(600, 200, count))
        taken = timed(work)
        tracemalloc.start()
        work()
        print_row([f"{count:,}", taken, f"{tracemalloc.get_traced_memory()[1] / 2**20:.1f} MiB"])
        tracemalloc.stop()


def run(quick: bool = False) -> None:
    for table in activations, against_loops, one_check, growth:
        table(quick)
