"""The perceptron's planes in two dimensions, and how it and its relatives converge."""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt

import separability as sep
from separability.experiments import planted_margin
from separability.methods import MirrorProx, Perceptron, Smooth, VonNeumann

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="run at a small size")
parser.add_argument("--out", type=Path, default=Path(), help="the folder for the figure")
arguments = parser.parse_args()
arguments.out.mkdir(parents=True, exist_ok=True)

figure, (left, middle, right) = plt.subplots(1, 3, figsize=(12, 4), layout="constrained")
X, y = planted_margin(60, 2, margin=0.05, seed=3)
sep.plot.steps(X, y, sep.check(X, y, method=Perceptron(trace=True)), left)

X, y = planted_margin(100 if arguments.quick else 2000, 20, margin=0.01)
methods = [Perceptron] if arguments.quick else [Perceptron, VonNeumann, Smooth, MirrorProx]
runs = [sep.check(X, y, method=method(trace=True)) for method in methods]
sep.plot.convergence(runs, "errors", middle)
sep.plot.convergence(runs, "margin", right)
figure.savefig(arguments.out / "perceptron_steps.png", dpi=90)
