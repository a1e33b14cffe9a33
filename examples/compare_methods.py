"""Every method on one data set; then iterations, margin and time against n, d and the margin."""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

import separability as sep
from separability.experiments import planted_margin

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="run at a small size")
parser.add_argument("--out", type=Path, default=Path(), help="the folder for the figure")
arguments = parser.parse_args()
arguments.out.mkdir(parents=True, exist_ok=True)

usual = {"n": 100 if arguments.quick else 500, "d": 10, "margin": 0.03}
methods = ["auto", "perceptron", "simplex", "linprog", "cvxpy"]
ranges = {"n": [100, 300, 1000, 3000], "d": [3, 10, 30, 60], "margin": [0.001, 0.01, 0.1]}
if arguments.quick:
    methods, ranges = methods[::3], {"n": [50, 100], "d": [2, 4], "margin": [0.05, 0.1]}

table = sep.compare(*planted_margin(**usual), methods if arguments.quick else None, repeats=3)
shown = ["method", "separable", "iterations", "unit", "margin", "best_margin", "solve_seconds"]
print(table[shown].to_string(index=False))

figure, grid = plt.subplots(3, 3, figsize=(10, 8), sharex="col", layout="constrained")
for axes, (name, values) in zip(grid.T, ranges.items(), strict=True):
    x = "planted margin" if name == "margin" else name
    tables = pd.concat(
        sep.compare(*planted_margin(**usual | {name: value}, seed=seed), methods).assign(
            **{x: value}
        )
        for value in values
        for seed in range(1 if arguments.quick else 7)
    )
    for ax, measure in zip(axes, ("iterations", "margin", "solve_seconds"), strict=True):
        sep.plot.against(tables, x, measure, ax).get_legend().remove()
figure.legend(
    *grid[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=5, frameon=False
)
figure.savefig(arguments.out / "compare_methods.png", dpi=90)
