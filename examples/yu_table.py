"""Mean iterations on the instances of Yu, Kılınç-Karzan and Carbonell, beside their counts.

The paper is "Saddle Points and Accelerated Perceptron Algorithms" (ICML 2014); this is the first
row of its table, with 5,000 rows in 100 dimensions.
"""

import argparse
import csv
from itertools import zip_longest
from pathlib import Path
from statistics import mean

import separability as sep
from separability.methods import MirrorProx, Perceptron, Smooth, VonNeumann

PUBLISHED = [
    ("Mirror Prox", MirrorProx(), 204.6),
    ("Smooth perceptron", Smooth(), 605.3),
    ("Perceptron, worst row", Perceptron(order="worst"), 92_413),
    ("von Neumann, steps 1/(k + 2)", VonNeumann(line_search=False), 91_450),
    ("von Neumann, line search", VonNeumann(), 91_450),
]

SLOW, SLOW_INSTANCES = 10_000, 10  # methods that need so many iterations get fewer instances


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="two small instances")
    parser.add_argument("--out", type=Path, default=Path(), help="folder for yu_table.csv")
    options = parser.parse_args()
    d, m, count = (10, 200, 2) if options.quick else (100, 5000, 60)

    iterations: dict[str, list[int]] = {name: [] for name, _, _ in PUBLISHED}
    for seed in range(count):
        A = sep.experiments.yu(d, m, seed=seed)
        for name, method, published in PUBLISHED:
            if published > SLOW and seed >= SLOW_INSTANCES:
                continue
            result = sep.find_halfspace(A, method=method)
            assert result.separable, result
            iterations[name].append(result.iterations)

    print(f"Mean iterations on instances with d = {d}, m = {m:,}.")
    if options.quick:
        print("The published counts are for d = 100, m = 5,000, so they are not comparable here.")
    print(f"\n{'Method':<30}{'Instances':>9}{'Here':>10}{'Published':>11}{'Difference':>12}")
    for name, _, published in PUBLISHED:
        here = mean(iterations[name])
        difference = "" if options.quick else f"{here / published - 1:+.0%}"
        print(
            f"{name:<30}{len(iterations[name]):>9}{here:>10,.1f}{published:>11,.1f}{difference:>12}"
        )
    print(
        "\nThe paper has one count for von Neumann's algorithm; both step rules are set beside it."
    )

    options.out.mkdir(parents=True, exist_ok=True)
    with open(options.out / "yu_table.csv", "w", newline="", encoding="utf-8") as file:
        rows = zip_longest(range(count), *iterations.values())
        csv.writer(file).writerows([["seed", *iterations], *rows])


if __name__ == "__main__":
    main()
