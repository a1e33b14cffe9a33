"""`check`, proof included, beside the LP recipes and nnls on data of several shapes."""

import numpy as np
from scipy import sparse

import separability as sep
from benchmarks.harness import limited, print_row, speedup, timed
from benchmarks.peers import LP_RECIPES, nnls

LIMIT = 20  # seconds for a peer; one that is cut off counts at that


def labelled_by_a_plane(n, d, flips=0):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, d))
    y = X @ rng.normal(size=d) + 0.3 > 0
    y[:flips] ^= True
    return X, y


def documents(n, d, entries=50):
    rng = np.random.default_rng(0)
    columns = np.concatenate([np.sort(rng.choice(d, entries, replace=False)) for _ in range(n)])
    parts = rng.normal(size=n * entries), columns, np.arange(n + 1) * entries
    return sparse.csr_array(parts, shape=(n, d)), rng.random(n) < 0.5


def race(name, X, y):
    ours = timed(lambda: sep.check(X, y))
    truth = bool(ours.value)
    peers = {label: limited(lambda f=f: f(X, y), LIMIT) for label, f in LP_RECIPES.items()}
    right = {label: t for label, t in peers.items() if not t.finished or t.value is truth}
    faults = [
        f"{label} {'failed' if t.value is None else 'wrong'}"
        for label, t in peers.items()
        if label not in right
    ]
    fastest = min(right, key=lambda label: right[label].seconds, default=None)
    against = (
        [f"{right[fastest]} ({fastest})", speedup(ours, right[fastest])] if right else ["", ""]
    )
    dual = limited(lambda: nnls(X, y), LIMIT)
    shown = dual if not dual.finished or dual.value is truth else "none"
    verdict = "yes" if truth else "no"
    print_row([name, verdict, ours, *against, shown, ", ".join(faults)])


def run(quick: bool = False) -> None:
    header = ["Data", "Separable", "`check`", "Fastest right LP", "Ratio", "`nnls`", "LP faults"]
    print_row(header, header=True)
    k = 100 if quick else 1
    for n, d in ((100_000 // k, 20), (20_000 // k, 100 // k + quick)):
        race(f"{n:,} × {d}", *labelled_by_a_plane(n, d))
        race(f"{n:,} × {d}, 3 labels flipped", *labelled_by_a_plane(n, d, flips=3))
    for n, d in ((950, 500), (1050, 500), (500, 20_000)):
        n, d = max(8, n // k), d // k
        race(f"{n:,} × {d:,}, random labels", *sep.experiments.random_labels(n, d))
    n, d = 20_000 // k, 50_000 // k
    race(f"Sparse {n:,} × {d:,}, 50 entries a row", *documents(n, d))
    race("100 × 5", *labelled_by_a_plane(100, 5))
