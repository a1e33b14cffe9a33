"""For a lecture: single updates as an animation, and four pictures of why the perceptron works."""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import separability as sep
from separability import experiments as lab

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="run at a small size")
parser.add_argument("--out", type=Path, default=Path(), help="the folder for the figure")
args = parser.parse_args()
args.out.mkdir(parents=True, exist_ok=True)

X, y = lab.planted_margin(14, 2, margin=0.15, seed=8)
plain = sep.methods.Perceptron(normalize=False, trace=True)
traced = sep.check(X, y, method=plain, intercept=False)
_, ax = plt.subplots(figsize=(5, 5), layout="constrained")
animation = sep.plot.updates(X, y, traced, ax, most=2 if args.quick else 30)
animation.save(args.out / "updates.gif", writer="pillow", dpi=80)

figure, ((proof, globe), (region, curved)) = plt.subplots(
    2, 2, figsize=(10, 9.5), layout="constrained"
)
sep.plot.novikoff(*lab.planted_margin(200, 10, margin=0.2 if args.quick else 0.05), proof)
sep.plot.sphere(X, y, globe)

polygon = lab.random_program(14, 2, seed=3)
far_side = lab.simplex(lab.Program(-polygon.c, polygon.A, polygon.b)).certificate.rows
polygon = lab.Program(polygon.c, polygon.A, polygon.b, start=far_side)
levels = sep.solve_lp(polygon, method="perceptron", tol=0.01)
sep.plot.polygon(polygon, lab.simplex(polygon), levels, ax=region)
region.set(title="One program, two methods", aspect="equal")

X = np.random.default_rng(0).uniform(-2, 2, (40 if args.quick else 150, 2))
y = X[:, 1] > np.sin(2 * X[:, 0])
sep.plot.points(X, y, sep.kernel_perceptron(X, y, sigma=0.7), curved)
figure.savefig(args.out / "lecture.png", dpi=85)
