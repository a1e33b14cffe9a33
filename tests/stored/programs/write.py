"""Wrote this folder. Run it here, with commit 4832a11 on PYTHONPATH; never with a later one.

Set OPENBLAS_CORETYPE=Haswell, so that the sweeps' digests are those of a known BLAS kernel.
"""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path

import separability as sep
from separability import experiments as lab

TEXTBOOK = {"c": [3, 5], "A_ub": [[1, 0], [0, 2], [3, 2]], "b_ub": [4, 12, 18], "maximize": True}
IMPOSSIBLE = {"c": [1, 1], "A_ub": [[1, 1]], "b_ub": [-1]}
PROGRAMS = {
    "optimal": (TEXTBOOK, {}),
    "loose": (TEXTBOOK, {"tol": 0.25}),
    "feasible": (TEXTBOOK, {"method": "perceptron", "tol": 0.01}),
    "infeasible": (IMPOSSIBLE, {}),
    "named": (IMPOSSIBLE | {"names": [["oats", "milk"], ["budget"], []]}, {}),
    "unbounded": ({"c": [-1, 0], "A_ub": [[1, -1]], "b_ub": [1]}, {}),
    "inexact": ({"c": [1], "A_eq": [[1], [1]], "b_eq": [1, 1 + 1e-12]}, {}),
}

results = [
    (name, program, sep.solve_lp(**program, **options))
    for name, (program, options) in PROGRAMS.items()
]
# What was returned when time ran out between the search and the working out of its weights.
for name, program, result in (results[0], results[3]):
    bare = replace(result.certificate, weights=None)
    results.append(
        (f"{name}, hurried", program, replace(result, certificate=bare, duals=None, farkas=None))
    )
cube = lab.klee_minty(3)
arguments = {"c": cube.c.tolist(), "A_ub": cube.A.tolist(), "b_ub": cube.b.tolist()}
results.append(("simplex", arguments | {"bounds": [None, None]}, lab.simplex(cube, "bland")))
Path("results.jsonl").write_text(
    "".join(
        json.dumps({"name": name, "program": program, "result": result.to_dict()}) + "\n"
        for name, program, result in results
    )
)

few = {"sigmas": 0.01, "trials": 2}
lab.smoothed(lab.yu, sizes={"d": 30, "m": 60}, methods="auto", out="yu.jsonl", **few)
planted = partial(lab.planted_margin, margin=0.5)
lab.smoothed(planted, sizes={"d": 30, "n": 60}, methods="auto", out="planted.jsonl", **few)
lab.smoothed(lab.folded_polygon, sizes={"k": 3}, methods="simplex", out="folded.jsonl", **few)
