"""Wendel's theorem: how often the hull of n Gaussian points holds the origin, in 20 dimensions."""

import argparse
from pathlib import Path

import numpy as np

import separability as sep
from separability.experiments import cover_probability

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="run at a small size")
parser.add_argument("--out", type=Path, default=Path(), help="the folder for any figure")
args = parser.parse_args()

rng, trials = np.random.default_rng(0), 3 if args.quick else 400
for n in range(28, 53, 4):
    hulls = rng.normal(size=(trials, n, 20))
    share = np.mean([sep.in_hull(np.zeros(20), X).inside[0] for X in hulls])
    print(f"{n} points: {share:.3f} (the theorem gives {1 - cover_probability(n, 20):.3f})")
