"""Cost against condition number, for the perceptron's family, simplex and interior points."""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from separability.experiments import planted_margin, smoothed
from separability.methods import Linprog

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="run at a small size")
parser.add_argument("--out", type=Path, default=Path(), help="the folder for the figure")
args = parser.parse_args()
args.out.mkdir(parents=True, exist_ok=True)


def any_margin(n, d, seed):
    margin = 10 ** np.random.default_rng(seed).uniform(-1.5 if args.quick else -3.3, -0.7)
    return planted_margin(n, d, margin=margin, seed=seed)


names = ["perceptron", "von-neumann", "smooth", "mirror-prox", "rescaled", "simplex"]
methods = {name: name for name in (names[::5] if args.quick else names)}
sweep = smoothed(
    any_margin,
    sizes={"n": 20, "d": 2} if args.quick else {"n": 100, "d": 10},
    sigmas=0,
    trials=40 if args.quick else 240,
    methods=methods | {"interior point": Linprog("interior-point")},
)
print(sweep.exponents(against="condition")[["method", "exponent", "low", "high", "misfit"]])

figure, ax = plt.subplots(figsize=(7.5, 6.5), layout="constrained")
sweep.plot("condition", ax=ax).set_ylabel("median count, in each method's unit")
figure.savefig(args.out / "condition_number.png", dpi=90)
