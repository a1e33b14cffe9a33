"""Klee and Minty's cube under noise: the pivots of five rules, and the perceptron's updates."""

import argparse
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt

from separability.experiments import klee_minty, smoothed
from separability.methods import Simplex

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="run at a small size")
parser.add_argument("--out", type=Path, default=Path(), help="the folder for the figure")
args = parser.parse_args()
args.out.mkdir(parents=True, exist_ok=True)

cube = partial(klee_minty, base=3, unit_cube=True)
rules = ["dantzig", "bland", "steepest-edge", "random-edge", "shadow-vertex"]
methods = {rule: Simplex(rule) for rule in rules} | {"perceptron": "perceptron"}
dimensions, trials = ([2, 3], 1) if args.quick else ([2, 4, 6, 8, 10, 12, 14, 16], 11)
sigmas = [0.01, 0.1] if args.quick else [1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1]

by_size = smoothed(cube, sizes={"d": dimensions}, sigmas=[0, 0.001], trials=trials, methods=methods)
by_noise = smoothed(cube(dimensions[-1]), sigmas=sigmas, trials=trials, methods=methods)
print(by_noise)

figure, axes = plt.subplots(1, 3, figsize=(12, 4.2), sharey=True, layout="constrained")
for ax, sigma, title in zip(axes, (0, 0.001), ("No noise", "σ = 0.001"), strict=False):
    by_size.plot("d", where={"sigma": sigma}, ax=ax)
    ax.set(xscale="linear", xticks=dimensions, xlabel="variables d", title=title)
by_noise.plot("sigma", ax=axes[2]).set_title(f"d = {dimensions[-1]}")
for ax in axes:
    ax.get_legend().remove()
    ax.set_ylabel("median pivots, or updates" if ax is axes[0] else "")
figure.legend(
    axes[0].get_legend_handles_labels()[0],
    methods,
    loc="outside lower center",
    ncols=6,
    frameon=False,
)
figure.savefig(args.out / "klee_minty.png", dpi=90)
