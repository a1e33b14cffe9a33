"""Wrote these tables, and their certificates with release 4832a11, which read them otherwise."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

frame = pd.DataFrame({"x": np.float32([0.1, 0.2, 0.3]), "z": ["0.3", "0.2", "0.1"]})
frame = frame.assign(y=pd.Categorical(["9", "10", "9"], ["9", "10"]))
frame.to_parquet("text.parquet")
frame.assign(y=pd.Categorical(list("bab"), list("ba"))).to_stata("narrow.dta", write_index=False)
frame.assign(y=[True, False, False]).to_excel("sheet.xlsx")
Path("total.csv").write_text(",a,b,y\n7,1,2,0\n3,2,1,1\n7,4,4,1\n2,1,1,0\n9,8,8,2\n")
Path("na.csv").write_text("x,y\n0.1,NA\n0.10000000000000001,yes\n")
Path("long.svm").write_text(f"0 1:{2**53}\n1 1:{2**53 + 1}\n")
Path("francs.csv").write_text("x,y\nCHF 1,0\nCHF 2,1\nCHF 3,0\n")
some = {"y": {1: "yes"}}
frame[["x"]].assign(y=[0, 0, 1]).to_stata("some.dta", write_index=False, value_labels=some)
names = "text.parquet narrow.dta sheet.xlsx total.csv na.csv long.svm francs.csv some.dta"
for name in names.split():
    flags = ["--target", "y", "--certificate", f"{name}.json"]
    flags += ["--positive", "1"] * (name == "total.csv") + ["--robust"] * (name == "narrow.dta")
    flags += ["--one-hot"] * (name == "francs.csv")
    subprocess.run([sys.executable, "-m", "separability", "check", name, *flags], check=False)
