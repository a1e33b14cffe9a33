"""Witnesses that are proved in floating point, against rational arithmetic."""

import numpy as np
import pytest
from flint import fmpq, fmpq_mat
from scipy import sparse

from separability._budget import Budget
from separability._data.moved import by_last_bits
from separability._data.points import read_points
from separability._data.system import System
from separability._proof import enclosure
from separability._proof.rounding import prove_by_weights
from separability._proof.witness import prove_witness
from tests.proof.cases import FORMS, exact_rows, fractions, seeded, system_in


def only_dependency(A):
    """Weights that sum to 1 and cancel the rows, if these have exactly one dependency."""
    matrix = fmpq_mat(*A.T.shape, [fmpq(*value.as_integer_ratio()) for value in A.T.flat])
    basis, nullity = matrix.numer_denom()[0].nullspace()
    weights = fractions(np.array([int(basis[i, 0]) for i in range(len(A))], object))
    return weights / weights.sum() if nullity == 1 and weights.sum() else None


def is_enclosed(system):
    """Whether floats found the witness. Whatever they claim must be exactly so."""
    found = enclosure.enclosed_weights(system, np.arange(system.shape[0]), Budget())
    if found is None:
        return False
    exact = only_dependency(exact_rows(system))
    if found.min() < 0:
        assert exact is None or exact.min() < 0
        return False
    assert exact is not None
    assert exact.min() > 0
    assert np.abs(found - exact.astype(float)).max() < 1e-6
    return True


def held_as(form, A):
    if form == "fraction":
        A = fractions(A) / 3
    elif form == "float32 decimal":
        A = A.astype(np.float32)
    elif form == "sparse":
        A = sparse.csr_array(A)
    return System.bare(read_points(A, decimal="decimal" in form)[0])


HELD = "float", "sparse", "decimal", "float32 decimal", "fraction"


@pytest.mark.parametrize("form", HELD)
def test_a_weight_near_zero_never_gets_the_wrong_sign(form, monkeypatch):
    if is_single := form == "float32 decimal":  # only then are its tails added
        monkeypatch.setattr(enclosure, "CHEAP_IN_RATIONALS", 0)
    powers = [0, 0, 0, 100, -130, -140] if is_single else [0, 0, 0, 1000, -1030, -1060]
    enclosed = 0
    for rng in seeded(30):
        count = rng.integers(3, 7)
        A, weights = rng.normal(size=(count, count - 1)), rng.random(count - 1) + 0.1
        weights[0] = rng.choice([-1, 1]) * 10.0 ** -rng.uniform(0, 20)
        A[-1] = -weights @ A[:-1]
        A = np.ldexp(A, rng.choice(powers, count - 1))
        enclosed += is_enclosed(held_as(form, A))
    assert enclosed


@pytest.mark.parametrize("form", HELD)
def test_stretched_and_spanned_columns_give_only_true_witnesses(form, monkeypatch):
    monkeypatch.setattr(enclosure, "CHEAP_IN_RATIONALS", 0)
    enclosed = 0
    for rng in seeded(12):
        count = rng.integers(5, 9)
        A = rng.integers(-9, 10, (count, count - 1)).astype(float)
        A[-1] = -rng.integers(1, 4, count - 1) @ A[:-1]
        if rng.integers(2):  # a column that is nearly a sum of two others
            A[:, 0] = A[:, 0] * 2.0 ** -rng.integers(10, 52) + A[:, 1] + A[:, 2]
        extra = A[:, 1:3] @ rng.integers(-2, 3, (2, rng.integers(3)))
        if extra.size and rng.integers(2):  # the rank is now higher, by a hair
            extra[0, 0] += 2.0 ** -rng.choice([20, 45, 120])
        enclosed += is_enclosed(held_as(form, np.hstack([A, extra])))
    assert enclosed


def test_a_column_that_is_spanned_but_for_one_tiny_entry_is_no_witness(monkeypatch):
    monkeypatch.setattr(enclosure, "CHEAP_IN_RATIONALS", 0)
    A = np.array([[0.0, 1, 0], [1, 0, 1], [-1, -1, -1]])
    assert is_enclosed(held_as("float", A))
    A[0, 2] = 2.0**-200
    assert not is_enclosed(held_as("float", A))


@pytest.mark.parametrize("form", [form for form in FORMS if "32" not in form])
def test_witnesses_with_signs_and_an_intercept(form, monkeypatch):
    monkeypatch.setattr(enclosure, "CHEAP_IN_RATIONALS", 0)
    enclosed = 0
    for rng in seeded(8):
        values = rng.normal(size=(7, 2)) * 10.0 ** -rng.integers(12) + rng.integers(2)
        system = system_in(form, values, rng)
        system = system.subset(np.arange(system.shape[1] + 1))
        exact = only_dependency(exact_rows(system))
        if exact is not None:
            signs = np.where(exact < 0, -system.signs, system.signs)
            enclosed += is_enclosed(System(system.points, signs, system.intercept))
    assert enclosed


@pytest.mark.parametrize("size", [1, 2**23, 2**25, 2**26 - 1])
def test_wide_integer_rows_keep_their_dependencies(size):
    for rng in seeded(4):
        A = rng.integers(-size, size + 1, (3, 40)) // 2
        A[2] = -A[0] - A[1]
        assert prove_witness(held_as("float", A), np.arange(3), Budget())
        A[2, 0] += 1
        assert not prove_witness(held_as("float", A), np.arange(3), Budget())


@pytest.mark.parametrize("form", [*HELD, "float32 decimal"])
@pytest.mark.parametrize("intercept", [False, True])
def test_weights_are_said_to_cancel_only_within_rounding(form, intercept):
    accepted = 0
    for rng in seeded(25):
        share = 2.0**-21 if "32" in form else 2.0**-50
        X = rng.uniform(1, 2, (1, 2)) * (1 + share * rng.uniform(-1.5, 1.5, (4, 2)))
        X = np.ldexp(X, 0 if "32" in form else rng.choice([0, 0, 1021, -1022, -1040]))
        points = by_last_bits(held_as(form, X).points)
        system = System(points, np.int8([1, 1, -1, -1]), intercept)
        weights = np.tile(rng.uniform(0.1, 0.4, 2), 2)
        weights[0] *= 1 + share * rng.choice([0, 0, 0.25, 1, 8])
        A, exact = exact_rows(system), fractions(weights)
        deltas = fractions(np.array([share, share, 0][: A.shape[1]]))
        cancel = (abs(exact @ A) <= deltas * (exact @ abs(A))).all()
        assert (prove_by_weights(system, np.arange(4), exact, Budget()) is not None) == cancel
        accepted += cancel
    assert accepted
