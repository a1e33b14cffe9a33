"""`diagnose` on the structured families, and what printing its answer adds."""

from functools import partial

import separability as sep
from benchmarks.harness import print_row, timed
from tests.support.structured_cases import FAMILIES, SIZES

TIME_LIMIT = 20.0
QUICK_SIZES = {"derived_column": 10, "layer_norm": 12}


def run(quick: bool = False) -> None:
    header = ["Family", "separable", "kind", "exact", "diagnose", "printing"]
    print_row(header, header=True)
    for name, size in (QUICK_SIZES if quick else SIZES).items():
        for separable in (True, False):
            X, y, _ = FAMILIES[name](size, separable)
            cells = [name, "yes" if separable else "no"]
            try:
                ours = timed(partial(sep.diagnose, X, y, time_limit=TIME_LIMIT), repeats=0)
            except sep.InputError as refusal:
                print_row([*cells, f"refused: {refusal}", "", "", ""])
                continue
            found = ours.value
            assert not found.exact or (found.kind == "complete") == separable
            printing = timed(found.summary, repeats=0)
            print_row([*cells, found.kind or "undecided", found.exact, ours, printing])
