"""The exact arithmetic and the error bounds under `diagnose`, against fractions."""

from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse

from separability._budget import Budget
from separability._data.decimals import decimal_tails, shortest_decimals
from separability._proof.separation.reduced import Reduced
from separability._proof.separation.rows import Meaning, Rows

NUMBERS = {
    "computed": lambda rng, n: rng.normal(size=n),
    "any size": lambda rng, n: rng.normal(size=n) * 10.0 ** rng.integers(-320, 305, n),
    "single": lambda rng, n: rng.normal(size=n).astype(np.float32).astype(float),
    "typed": lambda rng, n: rng.integers(-30, 30, n) / 10,
    "nearly equal": lambda rng, n: 0.3 + rng.integers(-2, 3, n) * 2.0**-54,
    "large": lambda rng, n: rng.integers(-(2**62), 2**62, n).astype(float),
    "beside powers": lambda rng, n: (
        rng.choice([2.0, 10.0], n) ** rng.integers(-70, 70, n)
        * (1 + rng.integers(-2, 3, n) * 2.0**-53)
    ),
}


def decimals(values):
    return np.array([Fraction(repr(value)) for value in values.ravel().tolist()]).reshape(
        values.shape
    )


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("kind", NUMBERS)
def test_shortest_decimals_and_their_tails(kind, dtype, count=1000):
    with np.errstate(over="ignore"):
        values = NUMBERS[kind](np.random.default_rng(0), count).astype(dtype)
    values, limits = values[np.isfinite(values)], np.finfo(dtype)
    values = np.append(values, [limits.max, limits.smallest_normal, -limits.smallest_subnormal])
    exact = [Fraction(np.format_float_scientific(value, unique=True)) for value in values]
    digits, places = shortest_decimals(values)
    found = [m / Fraction(10) ** k for m, k in zip(digits.tolist(), places.tolist(), strict=True)]
    assert found == exact
    spacing, least = Fraction(float(limits.eps)) / 2, Fraction(float(limits.smallest_subnormal))
    for value, tail, wanted in zip(values.tolist(), decimal_tails(values), exact, strict=True):
        allowed = (spacing * abs(Fraction(value)) + least) / 2**50 + Fraction(1, 2**1074)
        assert abs(Fraction(value) + Fraction(tail) - wanted) <= allowed


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kind", NUMBERS)
def test_sums_of_rows_keep_the_promise_of_a_source(kind, form, seeds=range(4)):
    for seed in seeds:
        rng = np.random.default_rng(seed)
        X, sums = NUMBERS[kind](rng, 36).reshape(12, 3), np.zeros((30, 12), np.int64)
        for row in sums:
            for _ in range(rng.integers(1, 4)):
                np.add.at(row, rng.integers(0, 12, 2), [1, -1])
        basis = [{0: 1}, {1: 1, 2: -1}, {0: 3**45, 1: -(3**45) - 1}]
        typed = np.array([True, seed % 2, seed > 1], bool)
        meaning = Meaning(typed, np.zeros(3), {})
        reduced = Reduced(Rows(form(X), meaning, sparse.csr_array(sums * 1.0)), basis, Budget())
        N = [
            [
                Fraction(v.get(j, 0), 1 << s)
                for v, s in zip(reduced.basis, reduced.shifts, strict=True)
            ]
            for j in range(3)
        ]
        exact = (
            sums.astype(object)
            @ np.where(typed, decimals(X), np.vectorize(Fraction)(X))
            @ np.array(N)
        )
        assert reduced.nonzero_rows.tolist() == np.flatnonzero((exact != 0).any(axis=1)).tolist()
        exact, floats = exact[reduced.nonzero_rows], sparse.csr_array(reduced.floats).toarray()
        near = np.vectorize(Fraction)(floats)
        bound = Fraction(reduced.relative_error) * abs(near) + Fraction(reduced.absolute_error)
        assert (abs(near - exact) <= bound).all() and ((floats == 0) == (exact == 0)).all()
        tops, bottoms = reduced.exact(np.arange(len(exact)), np.arange(3))
        assert (tops == exact * bottoms).all()
