"""The perceptron stops at the first plane that separates. What does that cost on unseen rows?

Both planes fit the training rows perfectly. The perceptron's often grazes one of them.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import separability as sep

GAP = 0.5  # no point is nearer than this to the true plane, x0 = 0
NAMES = "perceptron", "widest"


def sample(rng, rows, columns):
    X, y = rng.normal(size=(rows, columns)), np.arange(rows) % 2
    X[:, 0] = (GAP + np.abs(X[:, 0])) * (2 * y - 1)
    return X, y


def fits(X, y):
    return sep.check(X, y, method="perceptron"), sep.max_margin(X, y)


def trial(rng, rows, unseen, labels):
    """For each of the two planes, its margin and its share of errors on the unseen rows."""
    outcomes = []
    for fit in fits(*sample(rng, rows, unseen.shape[1])):
        predicted = unseen @ fit.hyperplane.coef + fit.hyperplane.intercept > 0
        outcomes.append((fit.margin, np.mean(predicted != labels)))
    return outcomes


def draw_planes(axes):
    X, y = sample(np.random.default_rng(3), 40, 2)
    axes.scatter(*X.T, c=np.where(y, "0.15", "0.65"), s=18)
    for name, fit, colour in zip(NAMES, fits(X, y), ("C1", "C0"), strict=True):
        w, b = fit.hyperplane.coef, fit.hyperplane.intercept
        foot, label = -b * w / (w @ w), f"{name}: margin {fit.margin:.2f}"
        axes.axline(foot, foot + np.array([-w[1], w[0]]), color=colour, label=label)
    axes.set(
        xlim=(-3.6, 4.4),
        ylim=(-2.8, 3.2),
        aspect="equal",
        title="Two planes with no training error",
    )
    axes.legend(loc="upper right", fontsize="small", framealpha=1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="fewer trials")
    parser.add_argument("--out", type=Path, default=Path(), help="folder for the figure")
    options = parser.parse_args()

    rng, sizes = np.random.default_rng(0), [20, 40, 80, 160, 320]
    unseen, labels = sample(rng, 20_000, 20)
    trials = range(4 if options.quick else 200)
    means = [np.mean([trial(rng, n, unseen, labels) for _ in trials], axis=0) for n in sizes]
    margins, errors = np.transpose(means, (2, 0, 1))

    print(f"Means of {len(trials)} trials in 20 dimensions, perceptron then widest plane")
    for rows, margin, error in zip(sizes, margins, errors, strict=True):
        print(
            f"{rows:4} rows: margin {margin[0]:.3f}, {margin[1]:.3f}; "
            f"held-out errors {error[0]:6.2%}, {error[1]:6.2%}"
        )

    figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
    draw_planes(left)
    for name, shares, colour in zip(NAMES, errors.T, ("C1", "C0"), strict=True):
        right.plot(sizes, 100 * shares, "o-", color=colour, label=name)
    right.set(xscale="log", xlabel="training rows", ylabel="held-out errors (%)")
    right.set_title("On unseen rows, in 20 dimensions")
    right.set_xticks(sizes, sizes)
    right.minorticks_off()
    right.legend()
    options.out.mkdir(parents=True, exist_ok=True)
    figure.savefig(options.out / "held_out_margin.png", dpi=90)


if __name__ == "__main__":
    main()
