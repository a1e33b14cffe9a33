"""MNIST's 110 verdicts, and the LP recipes on the 45 training pairs. This one takes a while."""

from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import numpy as np

import separability as sep
from benchmarks.harness import DATA, Timing, limited, print_row, speedup, timed
from benchmarks.peers import LP_RECIPES, nnls

LIMIT = 6  # seconds for a peer on one pair; one that is cut off counts at that


def load(part, rows):
    data = np.load(DATA / "real" / f"mnist_{part}.npz")
    return data["X"].reshape(len(data["y"]), -1)[:rows], data["y"][:rows]


def run(quick: bool = False) -> None:
    if not (DATA / "real" / "mnist_train.npz").exists():
        print("\nSkipped: no MNIST files; set SEPARABILITY_DATA.")
        return
    rows = 100 if quick else None
    print_row(["Question", "Proved", "Not separable", "`check_classes`"], header=True)
    found = {}
    for part in ("train", "test"):
        X, y = load(part, rows)
        for scheme in ("pairwise", "one-vs-rest"):
            found[part, scheme] = timed(
                lambda X=X, y=y, s=scheme: sep.check_classes(X, y, s), 1, 0.1
            )
            table = found[part, scheme].value
            refuted = [
                "-".join(str(label) for label in (row.negative, row.positive) if label is not None)
                for row in table.itertuples()
                if row.separable is False
            ]
            proved = f"{table.separable.notna().sum()} of {len(table)}"
            print_row(
                [f"{part}, {scheme}", proved, ", ".join(refuted) or "none", found[part, scheme]]
            )

    ours, (X, y) = found["train", "pairwise"], load("train", rows)
    pairs = [np.isin(y, pair) for pair in combinations(range(10), 2)][: 1 if quick else None]
    header = ["Peer on the training pairs", "Time", "Ratio", "Wrong", "Failed", f"Cut at {LIMIT} s"]
    print_row(header, header=True)
    for name, solve in (LP_RECIPES | {"`nnls`": nnls}).items():
        with ThreadPoolExecutor(2) as cores:  # each recipe works on one core
            works = [lambda m=m, f=solve: f(X[m], y[m]) for m in pairs]
            runs = list(cores.map(lambda work: limited(work, LIMIT, repeats=0), works))
        cut = sum(not t.finished for t in runs)
        total = Timing(sum(t.seconds for t in runs), None, not cut)
        answers = [
            (t.value, v) for t, v in zip(runs, ours.value.separable, strict=False) if t.finished
        ]
        failed = sum(said is None for said, _ in answers)
        wrong = sum(said is (not truth) for said, truth in answers)
        print_row([name, total, speedup(ours, total), wrong, failed, cut])
