"""Wrote this folder. Run it here, with commit 4832a11 on PYTHONPATH; never with a later one."""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import separability as sep

warnings.simplefilter("ignore")
EPS = 2.0**-52
LINE = {"a": [0.1, 0.2, 0.3], "b": [0.3, 0.2, 0.1]}
WIDE = {"a": [0.5, 0, 1, 1, 3, 4], "b": [0.25, 1, 0, 1, 3, 0], "c": [1, 0, 0, 1, 1, 0]}
GAPS = {"a": [0, None, 1, 2, 3], "site": ["n", "s", "s", "n", "s"]}
NEAR = {"a": [1.0, 1 + 5 * EPS, 3.0]}
SPLIT, MIXED, THREE = list("nnnyyy"), list("nyynny"), list("ppqqrr")

# Each name's question, columns, their type, labels and options.
CASES = {
    "exact bits": ("check", LINE, "f8", [0, 1, 0], {}),
    "decimals": ("check", LINE, "f8", [0, 1, 0], {"decimal": True}),
    "robust conflict": ("check", LINE, "f8", [0, 1, 0], {"robust": True}),
    "robust conflict in float16": ("check", LINE, "f2", [0, 1, 0], {"robust": True}),
    "robust conflict of integers": (
        "check",
        {"a": [2**60, 2**60 + 1]},
        "i8",
        [0, 1],
        {"robust": True},
    ),
    "robust plane": ("check", WIDE, "f4", SPLIT, {"robust": True}),
    "robust lift": ("check", NEAR, "f8", [0, 1, 1], {"robust": True, "lift": 2}),
    "robust joint": ("check_classes", NEAR, "f8", [0, 1, 2], {"robust": True, "scheme": "joint"}),
    "coded": ("check", GAPS, None, [0, 0, 1, 0, 1], {"one_hot": True, "missing": "drop"}),
    "coded margin": (
        "max_margin",
        GAPS,
        None,
        [0, 0, 1, 0, 1],
        {"one_hot": True, "missing": "drop"},
    ),
    "coarse margin": ("max_margin", WIDE, "f8", SPLIT, {"tol": 0.5}),
    "errors": ("fewest_errors", GAPS, None, [0, 0, 1, 1, 0], {"one_hot": True, "missing": "drop"}),
    "features": ("fewest_features", WIDE, "f8", list("nyyyyy"), {}),
    "shuffles": ("permutation_test", WIDE, "f8", SPLIT, {"draws": 9}),
    "suspects": ("suspects", WIDE, "f8", MIXED, {}),
    "kernel": ("kernel_perceptron", WIDE, "f8", MIXED, {}),
    "explained split": ("explain", WIDE, "f8", SPLIT, {"robust": True}),
    "explained overlap": ("explain", {"a": WIDE["a"]}, "f8", MIXED, {}),
    "explained classes": ("explain", WIDE, "f8", THREE, {}),
}

with Path("answers.jsonl").open("w") as out:
    for name, (question, columns, dtype, y, options) in CASES.items():
        X = pd.DataFrame(columns, dtype=dtype and np.dtype(dtype))
        answer = json.loads(getattr(sep, question)(X, y, **options).to_json())
        print(
            json.dumps({"name": name, "X": columns, "dtype": dtype, "y": y, "answer": answer}),
            file=out,
        )
