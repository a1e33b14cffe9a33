"""The corpus of hard cases, whose answers are known: how often each solver is wrong."""

from collections import Counter
from time import perf_counter

import numpy as np

import separability as sep
from benchmarks.harness import duration, print_row
from benchmarks.peers import LP_RECIPES, nnls
from tests.support.hard_cases import cases


def proved(method):
    return lambda X, y: sep.check(X, y, method=method, robust=False).separable


def run(quick: bool = False) -> None:
    seeds = [list(cases(0))[:2]] if quick else [list(cases(seed)) for seed in range(10)]
    solvers = {f"`check`, {method}": proved(method) for method in ("auto", "linprog", "cvxpy")}
    solvers |= {f"LP recipe, {name}": recipe for name, recipe in LP_RECIPES.items()}
    print_row(["Solver", "Right", "Wrong", "No answer", "Slowest seed"], header=True)
    for name, solve in (solvers | {"`nnls`": nnls}).items():
        tally, slowest = Counter(), 0.0
        for corpus in seeds:
            started = perf_counter()
            with np.errstate(all="ignore"):
                answers = [(solve(case.X, case.y), case.separable) for case in corpus]
            slowest = max(slowest, perf_counter() - started)
            tally.update(None if said is None else said == truth for said, truth in answers)
        print_row([name, tally[True], tally[False], tally[None], duration(slowest)])
