"""Work against σ on the bit family at d = 20: the perceptron, its relatives and the LP backends."""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt

from separability.experiments import bits, smoothed

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="run at a small size")
parser.add_argument("--out", type=Path, default=Path(), help="the folder for the figure")
args = parser.parse_args()
args.out.mkdir(parents=True, exist_ok=True)

methods = ["perceptron", "von-neumann", "smooth", "mirror-prox", "rescaled", "linprog", "cvxpy"]
sweep = smoothed(
    bits(20),
    sigmas=[0.01, 0.03] if args.quick else [0.0003, 0.001, 0.003, 0.01, 0.03],
    trials=6 if args.quick else 60,
    methods=["perceptron", "smooth", "linprog"] if args.quick else methods,
)
print(sweep)

figure, ax = plt.subplots(figsize=(7.5, 6.8), layout="constrained")
sweep.plot("sigma", theory=False, ax=ax)
figure.savefig(args.out / "smoothed_noise.png", dpi=100)
