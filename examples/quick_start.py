"""A verdict, its reason, and a proof that can be stored and checked again."""

import argparse
from pathlib import Path

import pandas as pd

import separability as sep

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="no effect: this is already small")
parser.add_argument("--out", type=Path, default=Path(), help="where to store the proof")
out = parser.parse_args().out
out.mkdir(parents=True, exist_ok=True)

X = pd.read_csv(Path(__file__).with_name("breast_cancer.csv"))
y = X.pop("diagnosis")

result = sep.check(X, y)
print(result, end="\n\n")

# Two measurements are not enough, and four patients show it.
print(sep.check(X[["mean_radius", "mean_texture"]], y), end="\n\n")

proof = out / "proof.json"
proof.write_text(result.to_json())
print("The stored proof holds:", sep.load(proof.read_text()).verify(X, y))
