"""Updates against d on the bit family: exponential without noise, and tamed by a little of it."""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt

from separability.experiments import bits, smoothed

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="run at a small size")
parser.add_argument("--out", type=Path, default=Path(), help="the folder for the figure")
args = parser.parse_args()
args.out.mkdir(parents=True, exist_ok=True)

widths = [2, 4, 6] if args.quick else [2, 4, 6, 8, 10, 12, 16, 20, 30, 40]
noisy = smoothed(bits, sizes={"d": widths}, sigmas=[0.001, 0.01], trials=8 if args.quick else 100)
# Without noise every trial is the same, and d = 12 already takes millions of updates.
exact = smoothed(
    bits, sizes={"d": [d for d in widths if d <= 12]}, sigmas=0, trials=1, max_iterations=10**9
)
print(noisy)
print(exact.trials[["d", "iterations", "margin"]].to_string(index=False))

_, ax = plt.subplots(figsize=(6.4, 5.2), layout="constrained")
ax.plot(exact.trials["d"], exact.trials["iterations"], "k^-", markersize=4, label="no noise")
noisy.plot("d", theory=False, ax=ax)
ax.figure.savefig(args.out / "smoothed_dimension.png", dpi=110)
