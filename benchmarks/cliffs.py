"""Smooth and nearly repeated data, and drawn pipelines, beside HiGHS.

The allowance is HiGHS's time, right or wrong, or a quarter of a second if that is longer.
CLIFFS_SEEDS=first-last draws other pipelines.
"""

import os
from functools import partial
from time import perf_counter

import numpy as np

import separability as sep
from benchmarks.harness import Timing, duration, limited, print_row, timed
from benchmarks.peers import LP_RECIPES
from tests.support.pipelines import pipeline
from tests.support.smooth_cases import CASES

FLOOR, LIMIT = 0.25, 20  # seconds
SEEDS = "200000-202000"  # far from any that the solver was tuned on


def by_highs(X, y, limit):
    return limited(partial(LP_RECIPES["highs"], X.astype(np.float64), y), limit, repeats=0)


def verdict(result):
    if result.separable is None:
        return result.stop.value
    return "yes" if result else "no, up to rounding" if result.witness.up_to_rounding else "no"


def smooth(names):
    header = ["Data", "Shape", "Separable", "`check`", "HiGHS", "It says", "Of the allowance"]
    print_row(header, header=True)
    for name in names:
        X, y = CASES[name]()
        ours, peer = timed(partial(sep.check, X, y, time_limit=LIMIT), 3), by_highs(X, y, LIMIT)
        says = {True: "yes", False: "no", None: "nothing"}[peer.value]
        shape = "{:,} × {:,}".format(*X.shape)
        share = f"{ours.seconds / max(FLOOR, peer.seconds):.2f}"
        print_row([name, shape, verdict(ours.value), ours, peer, says, share])


def drawn(seeds):
    times, shares, stops, slow = [], [], [], []
    for seed in seeds:
        name, X, y = pipeline(seed)
        started = perf_counter()
        result = sep.check(X, y, time_limit=LIMIT)
        times.append(seconds := perf_counter() - started)
        # HiGHS matters only if it is quicker than a call that was over the floor.
        peer = by_highs(X, y, seconds) if seconds > FLOOR else Timing(FLOOR, None)
        shares.append(seconds / max(FLOOR, peer.seconds))
        stops.append(result.stop)
        if shares[-1] > 1:
            shape = "{:,} × {:,}".format(*X.shape)
            slow.append((shares[-1], [seed, name, shape, verdict(result), duration(seconds), peer]))
    proved, coarse = stops.count(sep.Stop.PROVED), stops.count(sep.Stop.TOO_COARSE)
    header = ["Pipelines", "Proved", "Too coarse", "Undecided", "Median", "Within the allowance"]
    print_row([*header, "Worst, of the allowance"], header=True)
    counts = len(stops), proved, coarse, len(stops) - proved - coarse
    within = f"{np.mean(np.array(shares) <= 1):.2%}"
    print_row([*counts, duration(np.median(times)), within, f"{max(shares):.1f}"])
    if slow:
        print_row(["Slowest seeds", "Steps", "Shape", "Separable", "`check`", "HiGHS"], header=True)
        for _, cells in sorted(slow, key=lambda row: -row[0])[:10]:
            print_row(cells)


def run(quick: bool = False) -> None:
    smooth(["vandermonde"] if quick else CASES)
    drawn(range(3) if quick else range(*map(int, os.environ.get("CLIFFS_SEEDS", SEEDS).split("-"))))
