"""Random data stops being separable at m = 2d: beside Cover, Gardner, and Candès and Sur."""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt

from separability.experiments import logistic, random_labels, smoothed

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="run at a small size")
parser.add_argument("--out", type=Path, default=Path(), help="the folder for the figure")
args = parser.parse_args()
args.out.mkdir(parents=True, exist_ok=True)

widths, trials = ([5, 10], 4) if args.quick else ([10, 60], 150)
ratios = [1, 2, 3] if args.quick else [1, 1.4, 1.6, 1.8, 2, 2.2, 2.4, 2.6, 3]
plain = {"sigmas": 0, "methods": "auto", "intercept": False}
figure, (cover, gardner, candes_sur) = plt.subplots(1, 3, figsize=(12, 4.4), layout="constrained")

sizes = [{"n": round(ratio * d), "d": d} for d in widths for ratio in ratios]
sweep = smoothed(random_labels, sizes=sizes, trials=trials, **plain)
print(sweep.feasibility().to_string(index=False))
sweep.plot("feasibility", ax=cover).set_title("Random labels")

d = widths[-1]
sizes = {"n": [round(ratio * d) for ratio in (0.4, 0.6, 0.8, 1, 1.3, 1.6)], "d": d}
sweep = smoothed(random_labels, sizes=sizes, trials=trials // 4, **plain)
sweep.plot("gardner", label=f"d = {d}", ax=gardner).set_title("Their best margins")

ratios = [2, 4] if args.quick else [1.5, 2, 2.3, 2.6, 3, 3.4, 3.7, 4, 4.5, 6.5]
sizes = {"n": [round(ratio * d) for ratio in ratios], "d": d, "signal": [1.0, 3.0]}
sweep = smoothed(logistic, sizes=sizes, trials=trials // 3, **plain)
sweep.plot("feasibility", ax=candes_sur).set_title(f"Logistic labels, d = {d}")
figure.savefig(args.out / "smoothed_transition.png", dpi=90)
