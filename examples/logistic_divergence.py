"""On separable data, logistic regression has no best fit: its weights grow for ever.

Scaling up a separating plane always lowers the loss, so the size of the weights reflects only when
the solver stopped. An L1 or L2 penalty gives the loss a minimum.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from scipy.special import expit
from sklearn.datasets import load_iris

import separability as sep

PENALTIES = {"no penalty": (0, 0), "L1": (1e-2, 0), "L2": (0, 1e-2)}


def descend(A, l1, l2, steps):
    """‖w‖ after each proximal gradient step on mean log(1 + exp(−A w)) + l1 ‖w‖₁ + l2 ‖w‖² / 2.

    The last entry of w is the intercept, which is neither penalised nor counted.
    """
    rate = 4 * len(A) / np.linalg.norm(A, 2) ** 2  # one over the loss's largest curvature
    w, norms = np.zeros(A.shape[1]), np.empty(steps)
    for step in range(steps):
        w += rate * (expit(-A @ w) @ A) / len(A)
        coef = w[:-1]
        coef[:] = np.sign(coef) * np.maximum(np.abs(coef) - rate * l1, 0) / (1 + rate * l2)
        norms[step] = np.linalg.norm(coef)
    return norms


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="fewer steps")
    parser.add_argument("--out", type=Path, default=Path(), help="folder for the figure")
    options = parser.parse_args()

    X, species = load_iris(return_X_y=True)
    X, y = (X - X.mean(axis=0)) / X.std(axis=0), np.where(species == 0, "setosa", "other")
    print(sep.check(X, y), end="\n\n")
    A = np.column_stack([X, np.ones(len(X))]) * np.where(y == "setosa", 1, -1)[:, None]

    marks = 10 ** np.arange(1, 4 if options.quick else 6)
    print(f"{'‖w‖ at step':12}" + "".join(f"{mark:9,}" for mark in marks))
    figure, axes = plt.subplots(figsize=(6, 3.6), layout="constrained")
    for name, (l1, l2) in PENALTIES.items():
        norms = descend(A, l1, l2, marks[-1])
        print(f"{name:12}" + "".join(f"{norm:9.3f}" for norm in norms[marks - 1]))
        axes.semilogx(np.arange(1, len(norms) + 1), norms, label=name)
    axes.set(xlabel="gradient steps", ylabel="‖w‖", title="Logistic regression: setosa or not")
    axes.legend()
    options.out.mkdir(parents=True, exist_ok=True)
    figure.savefig(options.out / "logistic_divergence.png", dpi=90)


if __name__ == "__main__":
    main()
