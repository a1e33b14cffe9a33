"""Each error bound on a product, against rational arithmetic."""

from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse

from separability._budget import Budget
from separability._data import system as system_module
from separability._data.points import read_points
from separability._data.system import System
from separability._numeric.arrays import TINY, densified
from separability._proof.column_screens import _cross, _PairPlanes
from separability._proof.hyperplane import inspect_plane, plane_from, precise_scores
from separability._proof.margin import ceiling_of
from separability._proof.precise import PreciseRows, precise_product
from tests.proof.cases import FORMS, exact_rows, fractions, seeded, system_in


def spread(rng, shape):
    """Entries of one size, of many sizes, or near either end of float64's range."""
    low, high = [(0, 1), (0, 1), (-40, 40), (-1074, -1000), (-560, -500), (-900, 900), (500, 512)][
        rng.integers(7)
    ]
    return np.ldexp(rng.uniform(-1, 1, shape), rng.integers(low, high, shape))


def assert_encloses(values, errors, exact):
    bounded = np.isfinite(errors)
    assert np.isfinite(values[bounded]).all()
    for value, error, truth in zip(values[bounded], errors[bounded], exact[bounded], strict=True):
        assert abs(Fraction(value) - truth) <= Fraction(error)
    return int(bounded.sum())


@pytest.mark.parametrize("slices", range(5))
def test_a_precise_product_is_within_its_bound(slices):
    compared = 0
    for rng in seeded(15):
        terms = rng.choice([1, 2, 3, 7, 31])
        left, right = spread(rng, (3, terms)), spread(rng, (terms, 3))
        with np.errstate(all="ignore"):  # make the first entry cancel
            last = -(left[0, :-1] @ right[:-1, 0]) / left[0, -1]
        right[-1, 0] = last if np.isfinite(last) and terms > 1 else right[-1, 0]
        block = sparse.csr_array(left) if rng.integers(2) else left
        exact = fractions(left) @ fractions(right)
        compared += assert_encloses(*precise_product(block, right, slices), exact)
    assert compared > 80


def test_a_sum_that_overflows_has_no_finite_bound():
    _, error = precise_product(np.full((1, 8), 2.0**1020), np.full((8, 1), 3.0), 2)
    assert not np.isfinite(error).any()


def cancelling(rng, system, A):
    """Exact columns, the first at right angles to the first row."""
    vectors = fractions(spread(rng, (system.shape[1], 2)))
    if abs(A[0, pivot := np.abs(A[0]).argmax()]):
        vectors[pivot, 0] -= A[0] @ vectors[:, 0] / A[0, pivot]
    return vectors


@pytest.mark.parametrize("form", FORMS)
def test_precise_rows_bound_the_exact_numbers(form):
    compared = 0
    for rng in seeded(8):
        system = system_in(form, spread(rng, (4, 3)), rng)
        A = exact_rows(system)
        vectors = cancelling(rng, system, A).astype(float)
        rows = PreciseRows(system, np.arange(len(A)), Budget())
        for accuracy in 1.0, 1e-15, 1e-40:
            compared += assert_encloses(*rows.times(vectors, accuracy), A @ fractions(vectors))
    assert compared > 90


@pytest.mark.parametrize("form", FORMS)
def test_precise_scores_enclose_the_exact_ones(form):
    for rng in seeded(8):
        values = spread(rng, (1, 3)) * (1 + rng.integers(-2, 3, (6, 3)) * 2.0**-52)
        values[0, 0] = values[0, 0] or TINY
        system = system_in(form, values, rng)
        A = exact_rows(system)
        w = cancelling(rng, system, A)[:, 0]
        rows, scores = np.arange(len(A)), A @ w
        low, high = precise_scores(system, rows, plane_from(w, system.intercept), Budget(), 99)
        assert (low.astype(object) <= scores).all() and (scores <= high.astype(object)).all()


def test_coefficients_too_small_for_floats_still_count():
    X = np.zeros((80, 2001))
    X[:, 0], X[0, 0], X[0, 1:] = 0.5, 1, 0.5
    w = [400 * Fraction(TINY)] + [Fraction(-49, 100) * Fraction(TINY)] * 2000
    system = System.bare(read_points(X)[0])
    assert inspect_plane(system, plane_from(w, False), Budget()).failing.tolist() == [0]


@pytest.mark.parametrize("form", FORMS)
def test_exact_rows_are_the_same_when_read_in_pieces(form, monkeypatch):
    rng = np.random.default_rng(0)
    system = system_in(form, np.ldexp(rng.normal(size=(7, 3)), rng.integers(-70, 9, (7, 3))), rng)
    whole = exact_rows(system)
    monkeypatch.setattr(system_module, "_EXACT_ENTRIES_AT_ONCE", 5)
    assert (exact_rows(system) == whole).all()


@pytest.mark.parametrize("form", FORMS[:6])
def test_upper_bounds_on_a_margin_hold(form):
    for rng in seeded(12):
        values = spread(rng, (1, 2)) * (1 + rng.normal(size=(6, 2)) * 10.0 ** -rng.integers(17))
        values[0, 0] = values[0, 0] or TINY
        points = system_in(form, values, rng).points
        system = System(points, np.int8([1, -1] * 3), intercept=True)
        A, weights = exact_rows(system), rng.random(6) + 0.01
        shares = fractions(weights)
        shares /= 2 * np.tile([shares[::2].sum(), shares[1::2].sum()], 3)
        for scale in 1, 2.0**1023:
            ceiling = ceiling_of(system, np.arange(6), weights * scale, 1e3, Budget())
            assert ceiling**2 >= ((shares @ A) ** 2).sum()


@pytest.mark.parametrize("form", FORMS[:6])
def test_the_turn_between_two_differences_is_within_its_bound(form):
    for rng in seeded(15):
        values = spread(rng, (1, 2)) * rng.uniform(-1, 1, (4, 2))
        values[0, 0] = values[0, 0] or TINY
        system = System.bare(system_in(form, values, rng).points)
        floats = densified(system.take(slice(None)))
        planes = _PairPlanes(floats[:2], floats[2:], system)
        A = exact_rows(system) / [Fraction(2) ** int(e) for e in np.frexp(abs(floats).max(0))[1]]
        (a, b), (p, q) = (planes.P - planes.Q).T, A[:2] - A[2:]
        found = _cross(a[None], b[None], planes.errors[None])
        assert assert_encloses(*found, np.array([p[0] * q[1] - p[1] * q[0]]))
