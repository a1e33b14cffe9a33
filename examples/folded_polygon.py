"""The experiment of Huiberts, Lee and Zhang (arXiv 2211.11860): the shadow's size under noise."""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from separability.experiments import Perturbation, folded_polygon, shadow_size, smoothed

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="run at a small size")
parser.add_argument("--out", type=Path, default=Path(), help="the folder for the figure")
args = parser.parse_args()
args.out.mkdir(parents=True, exist_ok=True)

# The authors' estimates at k = 10, from one draw for each σ.
PUBLISHED = {1e-2: 79, 1.6e-3: 121, 2.6e-4: 499, 2.3e-5: 2323, 1e-7: 3725}

folds = [2, 3] if args.quick else [10, 15]
sigmas = np.geomspace(1e-7, 1e-2, 2 if args.quick else 11)
sweep = smoothed(
    folded_polygon,
    sizes={"k": folds},
    sigmas=sigmas,
    trials=2 if args.quick else 15,
    methods=shadow_size,
    model=Perturbation(scale="matrix", entries="features"),
)
print(sweep)

figure, axes = plt.subplots(1, 2, figsize=(11, 4.8), sharey=True, layout="constrained")
for ax, k in zip(axes, folds, strict=True):
    height = sweep.quantiles(0.5).query(f"k == {k}")["estimate"].iloc[-1]
    for power, name, style in ((0.75, "σ^−¾", "--"), (0.5, "σ^−½", "-.")):
        ax.plot(
            sigmas, height * (sigmas / sigmas[-1]) ** -power, style, color="0.4", lw=1, label=name
        )
    ax.axhline(2 ** (k + 1), color="0.4", linestyle=":", label=f"no noise: {2 ** (k + 1):,}")
    if k == 10:
        ax.plot(PUBLISHED.keys(), PUBLISHED.values(), "x", color="crimson", label="published")
    sweep.plot("sigma", where={"k": k}, label="measured", ax=ax).set_title(f"k = {k}")
figure.savefig(args.out / "folded_polygon.png", dpi=90)
