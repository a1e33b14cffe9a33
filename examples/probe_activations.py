"""Which concepts can a plane read from a network's activations? From a file to a proved table.

The file is an .npz with X (a row of activations for each item), Y (a column of 0 and 1 for each
concept) and, if you like, the concepts' names. Without one, a small stand-in is made.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import separability as sep


def write_stand_in(path: Path, items: int) -> None:
    """A random layer over eight hidden numbers, in half precision as activations often are."""
    rng = np.random.default_rng(0)
    hidden = rng.integers(0, 6, (items, 8))
    X = np.tanh((hidden - 2.5) @ rng.normal(size=(8, items // 10)) / 4)
    concepts = {
        "first is large": hidden[:, 0] > 2,
        "first beats second": hidden[:, 0] > hidden[:, 1],
        "sum is even": hidden.sum(axis=1) % 2 == 0,
        "three at random": rng.permutation(items) < 3,
    }
    Y = np.column_stack(list(concepts.values()))
    np.savez(path, X=X.astype(np.float16), Y=Y, names=list(concepts))


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("file", type=Path, nargs="?", help="an .npz with X, Y and names")
parser.add_argument("--quick", action="store_true", help="a smaller stand-in")
parser.add_argument("--out", type=Path, default=Path(), help="where to write the table and figure")
arguments = parser.parse_args()
arguments.out.mkdir(parents=True, exist_ok=True)
if (file := arguments.file) is None:
    write_stand_in(file := arguments.out / "activations.npz", 300 if arguments.quick else 3000)

with np.load(file) as data:
    X, Y = data["X"], pd.DataFrame(data["Y"], columns=data.get("names"))

table = sep.check_many(X, Y, progress=True)
print(table, end="\n\n")

# A rare concept separates as easily as a few rows picked at random, so its verdict says little.
read = table[table["separable"].eq(True) & (table["shuffled_chance"] < 0.05)]
print("Separable beyond chance:", ", ".join(read["labelling"]) or "none", end="\n\n")

for name, result in zip(table["labelling"], table["result"], strict=True):
    if not result.separable:
        print(f"{name}: {result}", end="\n\n")

table.to_csv(arguments.out / "probes.csv", index=False)
sep.plot.labellings(table).figure.savefig(arguments.out / "probes.png", dpi=150)
