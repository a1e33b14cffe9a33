"""Numbers in every form whose floats and exact values a proof must keep apart."""

import os
from fractions import Fraction

import numpy as np
from scipy import sparse

from separability._data.lifts import lifted
from separability._data.points import read_points
from separability._data.rivals import RivalRows
from separability._data.system import System

EFFORT = int(os.environ.get("SEPARABILITY_FUZZ", "1"))  # multiplies the number of cases
FORMS = ("float", "sparse", "decimal", "float32 decimal", "big", "fraction", "lift", "joint")

fractions = np.vectorize(Fraction, otypes=[object])


def seeded(count):
    return (np.random.default_rng(seed) for seed in range(count * EFFORT))


def system_in(form, values, rng):
    """A system of about these values, with random signs."""
    X, count = values, len(values)
    if form == "sparse":
        X = sparse.csr_array(values * (rng.random(values.shape) < 0.7))
    elif form == "float32 decimal":
        X = np.clip(values, -1e38, 1e38).astype(np.float32)
    elif form == "big":
        X = (values / np.abs(values).max() * 2**62).astype(np.int64) + rng.integers(99)
    elif form == "fraction":
        X = fractions(values) * Fraction(6, 7)
    elif form == "lift":
        X = np.clip(values[:, :2], -1e90, 1e90)
    points = read_points(X, decimal="decimal" in form)[0]
    if form == "joint":
        return System.bare(RivalRows(points, rng.integers(3, size=count), 3, True))
    points = lifted(points, 2 if form == "lift" else None)
    return System(points, rng.choice(np.int8([-1, 1]), count), bool(rng.integers(2)))


def exact_rows(system):
    tops, bottoms = system.exact(np.arange(system.shape[0])).in_columns(np.arange(system.shape[1]))
    return fractions(tops) / bottoms
