import argparse
import subprocess
import sys
from importlib import import_module

SUITES = (
    "real",
    "real_limits",
    "time_limits",
    "many",
    "shapes",
    "tall",
    "hard",
    "cliffs",
    "stages",
    "perceptron",
    "margin",
    "fewest_errors",
    "geometry",
    "answers",
    "warm_start",
    "sweep",
    "programs",
    "regression",
    "regression_effects",
    "regression_families",
    "files",
    "mnist",
)

parser = argparse.ArgumentParser("python -m benchmarks", description="Print the benchmark tables.")
parser.add_argument("suites", nargs="*", help=f"by default all of: {', '.join(SUITES)}")
parser.add_argument("--quick", action="store_true", help="tiny sizes, to see that a suite runs")
arguments = parser.parse_args()
if unknown := set(arguments.suites) - set(SUITES):
    parser.error(f"unknown suite: {', '.join(sorted(unknown))}")
if len(arguments.suites) == 1:
    print(f"\n## {arguments.suites[0]}", flush=True)
    import_module(f"benchmarks.{arguments.suites[0]}").run(arguments.quick)
else:
    # A process for each, since a peer forked after another suite's solver threads could hang.
    for suite in arguments.suites or SUITES:
        flags = ["--quick"] * arguments.quick
        subprocess.run([sys.executable, "-m", "benchmarks", suite, *flags], check=True)
