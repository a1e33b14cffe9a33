"""Every method on small Netlib programs, beside scipy's linprog; and the cost of a pivot."""

import csv
from functools import partial

from scipy.optimize import linprog

import separability as sep
from benchmarks.harness import DATA, duration, print_row, timed
from separability import experiments as lab

_LIMIT = 20  # seconds for the perceptron, auto and simplex
_SHORT_LIMIT = 0.75  # and for each of the others
_OUTCOMES = {0: "optimal", 2: "infeasible", 3: "unbounded"}


def run(quick: bool = False) -> None:
    _pivots(8 if quick else 20)
    folder = DATA / "netlib"
    if not folder.is_dir():
        print("\nNetlib was left out: no data folder; set SEPARABILITY_DATA.")
        return
    with (folder / "optima.csv").open() as file:
        published = list(csv.reader(file))[1 : 2 if quick else None]
    methods = ["simplex", "perceptron"] if quick else sep.methods.names()
    for method in methods:
        sep.check([0, 1], [0, 1], method=method)  # compiles

    header = ["Program", "Method", "Status", "Relative error", "Questions", "Iterations", "Time"]
    print_row([*header, "Time relative to linprog"], header=True)
    for name, optimum in published:
        program = sep.read_mps(folder / f"{name}.mps")
        peer = timed(partial(linprog, **program), patience=0.2)
        found = peer.value
        cells = [
            _OUTCOMES.get(found.status),
            _error(found.fun, optimum),
            "",
            f"{found.nit:,} pivots",
        ]
        print_row([name, "scipy's linprog", *cells, peer, "1×"])
        for method in methods:
            limit = _LIMIT if method in ("perceptron", "auto", "simplex") else _SHORT_LIMIT
            ours = sep.solve_lp(**program, method=method, time_limit=limit)
            status = ours.outcome if ours.stop is sep.Stop.PROVED else ours.stop
            work = [ours.questions, f"{ours.nit:,} {ours.unit}", duration(ours.seconds)]
            ratio = f"{ours.seconds / peer.seconds:,.0f}×"
            print_row(["", method, status, _error(ours.fun, optimum), *work, ratio])


def _error(value: float | None, optimum: str) -> str:
    return (
        "" if value is None or optimum == "infeasible" else f"{abs(value / float(optimum) - 1):.0e}"
    )


def _pivots(d: int) -> None:
    cube = lab.klee_minty(d)
    lab.simplex(lab.klee_minty(2))  # compiles
    seconds, run, _ = timed(partial(lab.simplex, cube, max_iterations=100_000))
    print_row(["Dantzig's rule on", "Pivots", "Time", "For each pivot"], header=True)
    each = f"{1e6 * seconds / run.pivots:.1f} µs"
    print_row([f"Klee–Minty, d = {d}", f"{run.pivots:,}", duration(seconds), each])
