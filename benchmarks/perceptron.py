"""The perceptron's epochs beside scikit-learn's, with the same rows, order and rule."""

import warnings
from functools import partial

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Perceptron as Peer

import separability as sep
from benchmarks.harness import DATA, duration, print_row, speedup, timed
from separability.methods import Perceptron


def run(quick: bool = False) -> None:
    n, d = (500, 10) if quick else (20_000, 100)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, d))
    y = X @ rng.normal(size=d) > 0
    y[: n // 200] ^= True  # so that both run every epoch
    cases = [(f"{n:,} × {d}", X, y, epochs) for epochs in ((5,) if quick else (20, 200))]
    sonar = _sonar()
    if sonar:
        cases.append(("Sonar", *sonar, 100 if quick else 20_000))

    print_row(["Data", "Epochs", "`check`", "scikit-learn", "Speed-up"], header=True)
    for name, X, y, epochs in cases:
        method = Perceptron(normalize=False, max_epochs=epochs)
        sep.check(X, y, method=method)  # compiles
        ours = timed(partial(sep.check, X, y, method=method))
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            peer = timed(partial(Peer(max_iter=epochs, tol=None, shuffle=False).fit, X, y))
        assert ours.value.epochs == peer.value.n_iter_ == epochs
        print_row([name, f"{epochs:,}", ours, peer, speedup(ours, peer)])

    if sonar is None:
        print("\nSonar was left out: no data folder; set SEPARABILITY_DATA.")
        return
    print_row(["Method on Sonar", "Separable", "Count", "Time"], header=True)
    methods = ["perceptron", "pocket", "von-neumann", "smooth", "mirror-prox", "rescaled"]
    for name in ["smooth"] if quick else [*methods, "ellipsoid", "auto"]:
        sep.check([[0], [1]], [0, 1], method=name)
        seconds, result, _ = timed(partial(sep.check, *sonar, method=name))
        count = f"{result.iterations:,} {result.unit}"
        print_row([name, result.separable, count, duration(seconds)])


def _sonar() -> tuple[np.ndarray, np.ndarray] | None:
    path = DATA / "real" / "sonar.csv"
    if not path.exists():
        return None
    cells = np.loadtxt(path, dtype=str, delimiter=",", skiprows=1)
    return cells[:, :-1].astype(float), cells[:, -1] == "R"
