"""The largest whole weight that a threshold function of 3, 4 or 5 variables needs."""

import argparse
from itertools import combinations_with_replacement, product
from pathlib import Path

import numpy as np

import separability as sep

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="run at a small size")
parser.add_argument("--out", type=Path, default=Path(), help="the folder for any figure")
args = parser.parse_args()

PUBLISHED = {3: 2, 4: 3, 5: 5}

for variables in range(3, 4 if args.quick else 6):
    X = np.array(list(product([0, 1], repeat=variables)))
    # Reordering and negating variables changes no size, so rising weights stand for all.
    weights = combinations_with_replacement(range(2 * variables), variables)
    functions = sorted({tuple(X @ w >= t) for w in weights for t in range(1, sum(w) + 1)})
    hardest = max((sep.integer_weights(X, y) for y in functions), key=lambda f: f.coef.max())
    print(f"{variables} variables need {hardest.coef.max()} (published: {PUBLISHED[variables]}).")
    print(hardest)
