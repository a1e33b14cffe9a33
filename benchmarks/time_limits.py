"""How far each question runs past its time limit, on data that it cannot finish in that time."""

from functools import partial

import numpy as np
from scipy import sparse

import separability as sep
from benchmarks.harness import duration, print_row, timed

QUESTIONS = sep.check, sep.check_classes, sep.max_margin, sep.fewest_errors, sep.kernel_perceptron


def problems(shrink):
    rng = np.random.default_rng(0)
    rows = 3_000_000 // shrink
    yield "tall", rng.standard_normal((rows, 30), np.float32)
    yield "wide", rng.standard_normal((8_000 // shrink, 2_000 // shrink))
    yield "sparse", sparse.random_array((rows // 10, 5_000), density=0.004, format="csr", rng=rng)
    yield "Python objects", rng.standard_normal((rows // 10, 20)).astype(object)


def run(quick: bool = False) -> None:
    print_row(["Data", "Shape", "Limit", *(ask.__name__ for ask in QUESTIONS)], header=True)
    for name, X in problems(500 if quick else 1):
        y = np.random.default_rng(1).random(X.shape[0]) < 0.5
        for limit in (0.1,) if quick else (0.1, 2):
            runs = [timed(partial(ask, X, y, time_limit=limit), repeats=0) for ask in QUESTIONS]
            late = [f"+{duration(max(0, run.seconds - limit))}" for run in runs]
            print_row([name, "{:,} × {:,}".format(*X.shape), f"{limit} s", *late])
