"""A sweep on the bit family, beside the script that a researcher would write."""

import numpy as np
from scipy.optimize import linprog

from benchmarks.harness import print_row, speedup, timed
from separability.experiments import bits, rebuild, smoothed


def script(matrices: list[np.ndarray]) -> list[int | None]:
    """Updates for each feasible draw. It proves nothing, and finds no best margin."""
    return [perceptron(A) if is_feasible(A) else None for A in matrices]


def is_feasible(A: np.ndarray) -> bool:
    m, d = A.shape
    return bool(linprog(np.zeros(d), A_ub=-A, b_ub=-np.ones(m), bounds=(None, None)).success)


def perceptron(A: np.ndarray) -> int:
    A = A / np.linalg.norm(A, axis=1, keepdims=True)
    w, updates, clean = np.zeros(A.shape[1]), 0, False
    while not clean:
        clean = True
        for a in A:
            if a @ w <= 0:
                w += a
                updates, clean = updates + 1, False
    return updates


def run(quick: bool = False) -> None:
    d, sigma, trials = (8, 0.03, 5) if quick else (20, 0.001, 100)
    A = bits(d)
    smoothed(A, sigmas=sigma, trials=1)  # compiles the perceptron
    ours = timed(lambda: smoothed(A, sigmas=sigma, trials=trials, n_jobs=1, progress=False).trials)
    # The script is handed the same draws ready made, so both sides do the same updates.
    matrices = [rebuild(A, sigma=sigma, seed=seed) for seed in ours.value["seed"]]
    peer = timed(lambda: script(matrices))
    counts = ours.value["iterations"].to_numpy(object, na_value=None)
    same = sum(mine == theirs for mine, theirs in zip(counts, peer.value, strict=True))
    print_row(["Sweep", "smoothed", "numpy loop and linprog", "Speed-up", "Equal counts"], True)
    name = f"{trials} trials, bit family, d = {d}, σ = {sigma}"
    print_row([name, ours, peer, speedup(ours, peer), f"{same} of {trials}"])
