"""Count the threshold functions of up to six variables (OEIS A000609)."""

import argparse
from itertools import product
from pathlib import Path

import separability as sep

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="run at a small size")
parser.add_argument("--out", type=Path, default=Path(), help="the folder for any figure")
args = parser.parse_args()

PUBLISHED = {2: 14, 3: 104, 4: 1_882, 5: 94_572, 6: 15_028_134}

for variables in range(2, 5 if args.quick else 7):
    count = sep.count_separable(list(product([0, 1], repeat=variables))).count
    print(f"{variables} variables: {count:,} (published: {PUBLISHED[variables]:,})")
