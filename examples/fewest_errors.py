"""The best plane in the three columns that the breast cancer data's authors chose.

They estimated an accuracy of 97.5 % for theirs, by cross-validation. On the data itself, no plane
can beat the one that is found here.
"""

import argparse
from pathlib import Path

import pandas as pd

import separability as sep

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="run at a small size")
parser.add_argument("--out", type=Path, default=Path(), help="the folder for any figure")
args = parser.parse_args()

frame = pd.read_csv(Path(__file__).with_name("breast_cancer.csv"), nrows=60 if args.quick else None)
X = frame[["worst_area", "worst_smoothness", "mean_texture"]]
fewest = sep.fewest_errors(X, frame["diagnosis"], time_limit=60)
print(fewest)
print(f"Accuracy: {1 - len(fewest.rows) / len(X):.1%}")
