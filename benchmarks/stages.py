"""What each stage of `auto` earns: the time without it, beside the time with them all."""

from functools import partial
from unittest.mock import patch

import numpy as np
from scipy import sparse

import separability as sep
from benchmarks.harness import print_row, timed
from benchmarks.shapes import labelled_by_a_plane
from separability._solve import auto
from tests.support import smooth_cases
from tests.support.structured_cases import FAMILIES

LIMIT = 5  # seconds


def conflicting_documents():
    X, y, _ = FAMILIES["text_noisy"](5000, True)
    sums = X[[0, 2, 0, 1]] + X[[1, 3, 2, 3]]
    return sparse.vstack([X, sums], format="csr"), np.append(y, [True, True, False, False])


def integer_powers():
    X = np.array([[i**k for k in range(1, 41)] for i in range(120)], object)
    return X, np.arange(120) // 2 % 2


CASES = {
    "20,000 × 4, random labels": partial(sep.experiments.random_labels, 20_000, 4),
    "20,000 × 100": partial(labelled_by_a_plane, 20_000, 100),
    "950 × 500, random labels": partial(sep.experiments.random_labels, 950, 500),
    "LayerNorm, 20,000 × 300": lambda: FAMILIES["layer_norm"](300, True)[:2],
    "One-hot, a row with both labels": lambda: FAMILIES["one_hot_sparse"](2000, False)[:2],
    "Documents, four in conflict": conflicting_documents,
    "Spectra": smooth_cases.spectra,
    "Integer powers": integer_powers,
}


def run(quick: bool = False) -> None:
    every = auto.stages
    variants = {
        f"No {name}": lambda name=name: {k: v for k, v in every().items() if k != name}
        for name in every()
    }
    print_row(["Data", "All stages", *variants, "`check_many` instead"], header=True)
    for name, make in list(CASES.items())[: 1 if quick else None]:
        X, y = make()
        check = partial(sep.check, X, y, time_limit=LIMIT)
        whole, cells = timed(check, 1 if quick else 5, 1), []
        for stages in variants.values():
            with patch.object(auto, "stages", stages):
                found = timed(check, 1 if quick else 5, 1)
            is_decided = found.value.separable is not None
            cells.append(f"{found.seconds / whole.seconds:.1f}×" if is_decided else "undecided")
        # It begins with the shared factorisation, which one labelling seldom repays.
        shared = timed(partial(sep.check_many, X, np.asarray(y)[:, None], time_limit=LIMIT), 5, 1)
        print_row([name, whole, *cells, f"{shared.seconds / whole.seconds:.1f}×"])
