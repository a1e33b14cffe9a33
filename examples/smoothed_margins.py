"""How often noise leaves a small margin, against the bound P(0 < ρ ≤ ε) ≤ G √m ε / σ."""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt

from separability.experiments import bits, smoothed

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="run at a small size")
parser.add_argument("--out", type=Path, default=Path(), help="the folder for the figure")
args = parser.parse_args()
args.out.mkdir(parents=True, exist_ok=True)

instances = {
    "Two opposite rows": [[1, 0], [-1, 0]],  # the bound is nearly tight here
    "The doubled bit family, d = 10": bits(10, doubled=True),
}
figure, axes = plt.subplots(1, 2, figsize=(9, 4.5), sharey=True, layout="constrained")
for (title, A), ax in zip(instances.items(), axes, strict=True):
    sweep = smoothed(A, sigmas=[0.01, 0.1], trials=10 if args.quick else 1500, methods="auto")
    print(title, sweep.small_margins([1e-4, 1e-3, 1e-2]).to_string(index=False), sep="\n")
    sweep.plot("margins", ax=ax).set_title(title)
figure.savefig(args.out / "smoothed_margins.png", dpi=100)
