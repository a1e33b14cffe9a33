"""Wrote this folder. Run it here, with commit 5ab3442 on PYTHONPATH; never with a later one."""

import subprocess
import sys
import tempfile
from pathlib import Path

TABLE = """a,b,split,mixed,three
0,0,no,no,p
0,1,no,yes,p
1,0,no,yes,q
1,1,yes,no,q
3,3,yes,no,r
"""
COMMANDS = {
    "check": "check --target split",
    "check-witness": "check --target mixed",
    "check-sphere": "check --target split --lift sphere --certificate certificate.json",
    "verification": "verify certificate.json",
    "comparison": "compare --target split --methods auto,linprog",
    "classes": "classes --target three",
    "classes-joint": "classes --target three --scheme joint",
    "margin": "margin --target split",
    "margin-witness": "margin --target mixed",
    "fewest-errors": "fewest-errors --target mixed",
    "kernel-fit": "kernel --target mixed",
    "diagnosis": "diagnose --target split",
}
SWEEP = "smoothed --family bits --size d=3 --sigmas 0.1 --trials 2 --methods linprog --figures none"


def output(*words, cwd=None):
    command = [sys.executable, "-m", "separability", *words]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, cwd=cwd).stdout


Path("table.csv").write_text(TABLE)
for name, line in COMMANDS.items():
    command, *flags = line.split()
    flags += [] if command == "verify" else ["--columns", "a,b"]
    Path(f"{name}.json").write_text(output(command, "table.csv", *flags, "--json"))
with tempfile.TemporaryDirectory() as folder:
    Path("sweep-summary.json").write_text(output(*SWEEP.split(), "--json", "--out=.", cwd=folder))
