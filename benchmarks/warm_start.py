"""After 1 % more rows: a solve that starts from the earlier answer, beside a cold one."""

from functools import partial

import numpy as np

import separability as sep
from benchmarks.harness import print_row, timed
from benchmarks.shapes import labelled_by_a_plane


def run(quick: bool = False) -> None:
    header = ["Question", "New rows that the old plane fails", "Cold", "With `start`", "Share"]
    print_row(header, header=True)
    rows, columns = (500, 5) if quick else (20_000, 300)
    X, y = labelled_by_a_plane(rows + rows // 100, columns)
    for ask in sep.check, sep.max_margin:
        for seed in range(1 if quick else 3):
            old = np.random.default_rng(seed).permutation(len(y))[:rows]
            earlier = ask(X[old], y[old])
            cold, warm = (timed(partial(ask, X, y, start=start)) for start in (None, earlier))
            assert cold.value.separable and warm.value.separable
            failed = np.count_nonzero(earlier.predict(X) != y)
            print_row([ask.__name__, failed, cold, warm, f"{warm.seconds / cold.seconds:.2f}"])
