"""Cover's capacity of 2 random labels for each weight, which fixing the signs halves."""

import argparse
from pathlib import Path

import numpy as np

from separability.experiments import capacity

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="run at a small size")
parser.add_argument("--out", type=Path, default=Path(), help="the folder for any figure")
args = parser.parse_args()
args.out.mkdir(parents=True, exist_ok=True)

X, ax = np.random.default_rng(0).normal(size=(500, 4 if args.quick else 50)), None
for label, signs in ("free", None), ("no negative weight", 1):
    found = capacity(X, signs=signs, trials=20 if args.quick else 400)
    print(found)
    ax = found.plot(ax, label=label)
ax.figure.savefig(args.out / "capacity.png", dpi=90)
