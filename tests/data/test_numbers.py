"""The rule for what a number means."""

from decimal import Decimal
from fractions import Fraction

import dask.array as da
import numpy as np
import pytest
from scipy import sparse

import separability as sep
from separability import checker
from separability._budget import Budget
from separability._data import numbers
from separability._data.numbers import BRAIN, DOUBLE, HALF, SINGLE
from separability._data.points import read_points
from tests.proof.cases import fractions, seeded

NORMAL = np.random.default_rng(0).normal(size=60)
ASKED = {"rule": True, "robust": True, "decimal": False}


def ruled(X):
    return read_points(X).source.under_rule()


def exactly(points):
    tops, bottoms = points.exact(*map(np.arange, points.shape))
    return fractions(tops) / bottoms


@pytest.mark.parametrize(
    ("column", "delta", "first"),
    [
        ([3, 2**70 + 1], 0, 3),
        ([2.0**60, 1e300], 0, 2**60),
        ([Fraction(1, 3), Decimal("0.1234567890123456789")], 0, Fraction(1, 3)),
        ([0.1, 2**53 + 1], 0, Fraction(1, 10)),
        ([0.1, 1e-30, 123456789012.34], 0, Fraction(1, 10)),
        ([100.5, 0.25], 0, Fraction(201, 2)),
        ([1000000.25, 1000000.5], 0, Fraction(4000001, 4)),
        ([1000000.1, 1000000.3, 2000.1], 0, Fraction(10000001, 10)),
        (np.float32([0.1, 2020.3, 123456792]), 0, Fraction(1, 10)),
        ([0.1, 0.1 + 0.2], DOUBLE, Fraction(0.1)),
        ([0.5, 0.123456789012345], DOUBLE, Fraction(1, 2)),
        ([0.5, 5e-324], DOUBLE, Fraction(1, 2)),
        (np.float32([0.5, 1 / 3]), SINGLE, Fraction(1, 2)),
        ([0.5, *map(float, NORMAL.astype(np.float32).astype(str))], SINGLE, Fraction(1, 2)),
        (np.float16([0.5, 0.1]), HALF, Fraction(1, 2)),
        ([0.5, 1.0078125], BRAIN, Fraction(1, 2)),
    ],
)
def test_a_column_s_values_choose_its_meaning(column, delta, first):
    forms = [column]
    if all(isinstance(value, float | np.floating) for value in column):
        wide = np.array(column, np.float64)[:, None]
        forms += [
            wide,
            wide.astype(np.longdouble),
            sparse.csr_array(wide),
            da.from_array(wide, chunks=2),
        ]
    for form in forms:
        points = ruled(form)
        assert (points.deltas.tolist(), exactly(points)[0, 0]) == ([delta], first)


def drawn_column(rng, count):
    values = rng.normal(size=count) * 10.0 ** rng.choice([-12, -3, 0, 0, 0, 2, 4, 7, 18])
    if rng.integers(2):
        values = np.array(
            [
                float(f"{value:.{rng.integers(1, 4) + rng.choice([0, 4, 6, 12])}g}")
                for value in values
            ]
        )
    with np.errstate(over="ignore"):
        values = np.nan_to_num(values.astype(rng.choice(["f2", "f4", "f8"])))
    if rng.integers(8) == 0:
        values = (values.clip(-6e4, 6e4).astype(np.float32).view(np.uint32) & 0xFFFF0000).view(
            np.float32
        )
    if rng.integers(4) == 0:
        values = values.astype(str)
    values = values.astype(np.float64) * (rng.random(count) < rng.choice([0.1, 1]))
    return np.rint(values) if rng.integers(8) == 0 else values


def test_the_checker_reads_numbers_as_the_library_does():
    seen = set()
    for rng in seeded(25):
        count = rng.choice([2, 12, 90])
        X = np.column_stack([drawn_column(rng, count) for _ in range(12)])
        expected = [checker.read_column(column, ASKED) for column in X.T.tolist()]
        for points in ruled(X), ruled(sparse.csr_array(X)), ruled(X.astype(object)):
            rough = points.accuracy(Budget(), roughly=True)
            assert points.deltas.tolist() == [delta for _, delta in expected]
            assert (
                rough.deltas >= points.deltas
            ).all() and rough.relative_error >= points.relative_error
            exact = exactly(points)
            assert exact.T.tolist() == [values for values, _ in expected]
            lack, bound = exact - fractions(X), abs(fractions(X)) * Fraction(points.relative_error)
            assert (abs(lack) <= bound).all()
            assert (abs(lack - fractions(points.tails(np.arange(count)))) <= bound / 2**50).all()
        seen.update(points.deltas.tolist())
    assert seen == {0, DOUBLE, SINGLE, HALF, BRAIN}


def test_a_late_row_can_change_a_column_s_meaning():
    X = np.tile([[1.0, 0.5, 0.1]], (50_000, 1))
    assert ruled(X).deltas.tolist() == [0, 0, 0]
    X[-1] = 1 / 3
    assert ruled(X).deltas.tolist() == [DOUBLE] * 3


@pytest.mark.parametrize("held", ["f2", "f4", "f8"])
def test_three_typed_points_on_a_line_are_not_separable(held):
    X = np.array([[0.1, 0.3], [0.2, 0.2], [0.3, 0.1]]).astype(held)
    for cast in X, X.astype(np.float64), X.tolist():
        assert sep.check(cast, [0, 1, 0]).separable is (None if held == "f2" else False)
        assert sep.check(cast, [0, 1, 0], robust=False).separable is True


def test_a_plane_with_room_needs_no_look_at_the_digits(monkeypatch):
    monkeypatch.setattr(numbers.Rule, "_by_digits", None)
    X = np.random.default_rng(0).normal(size=(3000, 3)).round(2)
    assert sep.check(X, X[:, 0] > 0).separable is True
    assert sep.check(X + np.array([0, 3e4, 0]), X[:, 0] > 0).separable is True
