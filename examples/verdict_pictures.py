"""The three kinds of answer: a plane with its margin, a witness, and a curved boundary."""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import separability as sep

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="no effect: this is already small")
parser.add_argument("--out", type=Path, default=Path(), help="the folder for the figure")
out = parser.parse_args().out
out.mkdir(parents=True, exist_ok=True)

rng = np.random.default_rng(4)
y = np.repeat(["a", "b"], 40)
apart = rng.normal(size=(80, 2)) + np.outer(y == "b", [5.0, 3.0])
angles, radii = rng.uniform(0, 2 * np.pi, 80), rng.uniform(0, 0.8, 80) + 1.3 * (y == "b")
rings = np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])

figure, (left, middle, right) = plt.subplots(1, 3, figsize=(12, 4), layout="constrained")
sep.plot.points(apart, y, sep.max_margin(apart, y), left)
sep.plot.points(rings, y, sep.check(rings, y), middle)
sep.plot.points(rings, y, sep.check(rings, y, lift="sphere"), right)
right.set_title('Separable with lift="sphere"')
for ax in (left, middle, right):
    ax.set(xlabel="", ylabel="", xticks=[], yticks=[])
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=4, frameon=False, columnspacing=1)
figure.savefig(out / "verdict_pictures.png", dpi=90)
