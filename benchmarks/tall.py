"""A million rows, against the cost of one product with them."""

import tracemalloc

import numpy as np

import separability as sep
from benchmarks.harness import print_row, timed
from benchmarks.shapes import labelled_by_a_plane


def run(quick: bool = False) -> None:
    header = [
        "Data",
        "`check`",
        "One `X @ w`",
        "Products",
        "Extra memory, as a share of X",
        "Growth",
    ]
    print_row(header, header=True)
    previous = None
    for n in (1_000, 10_000) if quick else (100_000, 1_000_000, 10_000_000):
        X, y = labelled_by_a_plane(n, 50)
        product = timed(lambda X=X: X @ np.ones(50), repeats=15)
        ours = timed(lambda X=X, y=y: sep.is_separable(X, y), patience=10)
        assert ours.value
        tracemalloc.start()
        sep.check(X, y)
        share = tracemalloc.get_traced_memory()[1] / X.nbytes
        tracemalloc.stop()
        growth = f"{ours.seconds / previous:.1f}×" if previous else ""
        products = f"{ours.seconds / product.seconds:.1f}"
        print_row([f"{n:,} × 50", ours, product, products, f"{share:.1%}", growth])
        previous = ours.seconds
