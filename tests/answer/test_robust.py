"""`robust=True` and `fragile`, against exact answers on data at the edge of rounding."""

import warnings
from dataclasses import replace
from fractions import Fraction
from itertools import groupby, product

import numpy as np
import pytest
from scipy import sparse

import separability as sep
from tests.proof.cases import fractions, seeded

EPS = 2.0**-52


def is_feasible(rows):
    """Whether A w > 0 has a solution: Bland's simplex looks for weights that cancel the rows."""
    table = [[*column, Fraction(0)] for column in zip(*rows, strict=True)]
    table = fractions(np.array([*table, [1] * (len(rows) + 1)], object))
    cost, basis = table.sum(axis=0), list(range(len(rows), len(rows) + len(table)))
    while cost[-1] and (cost[:-1] > 0).any():
        j = int((cost > 0).argmax())
        i = min(
            np.flatnonzero(table[:, j] > 0), key=lambda i: (table[i, -1] / table[i, j], basis[i])
        )
        pivot = table[i] / table[i, j]
        table, cost = table - np.outer(table[:, j], pivot), cost - cost[j] * pivot
        table[i], basis[i] = pivot, j
    return bool(cost[-1])


def corners(point, share):
    moves = product([1 - share, 1 + share], repeat=len(point))
    return sorted({tuple(point * move) for move in moves})


def corner_rows(points, y, share, intercept):
    return [
        np.array([*corner, 1][: len(corner) + intercept], object) * (1 if label else -1)
        for point, label in zip(points, y, strict=True)
        for corner in corners(point, share)
    ]


def held_as(form, rng, count, width):
    """Points a few last bits off a line: as the caller holds them, exactly, and with their δ."""
    share = 2.0**-21 if "32" in form else 2.0**-50
    X = rng.integers(1, 4, (count, 1)) * rng.uniform(-2, 2, width) + rng.integers(2)
    X *= 1 + share * rng.integers(-10, 11, X.shape) / 4
    X *= rng.random(X.shape) < 0.9
    if "32" in form:
        X = X.astype(np.float32)
    elif form == "extreme":
        X = np.ldexp(X, rng.choice([-1022, -1000, -500, 80, 1020], width))
    elif form == "big":
        X = (X * 2.0**59).astype(np.int64) + rng.integers(2, size=X.shape)
    elif form == "fraction":
        X = fractions(X) / 3
    exact = fractions(X.astype(str) if "decimal" in form else X.astype(object))
    return sparse.csr_array(X) if form == "sparse" else X, exact, Fraction(share)


def checked(X, y, **options):
    result = sep.check(X, y, **options)
    stored = sep.load(result.to_json())
    assert (stored.separable, stored.fragile) == (result.separable, result.fragile)
    assert stored.question.robust == options.get("robust", False)
    assert stored.verify(X, y)
    return result


@pytest.mark.parametrize(
    "form",
    ["float", "sparse", "float32", "decimal", "float32 decimal", "big", "fraction", "extreme"],
)
def test_robust_and_fragile_are_exact(form):
    for rng in seeded(3):
        count, intercept = rng.integers(2, 6), bool(rng.integers(3))
        X, exact, share = held_as(form, rng, count, rng.integers(1, 3))
        y = rng.permutation(count) % 2
        options = {"intercept": intercept, "decimal": "decimal" in form}
        rows = corner_rows(exact, y, share, intercept)
        separable, survives = is_feasible(corner_rows(exact, y, 0, intercept)), is_feasible(rows)

        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Some rows conflict")
            plain = checked(X, y, **options)
        assert (plain.separable, plain.fragile) == (separable, separable and not survives)
        robust = checked(X, y, robust=True, **options)
        assert robust.separable is survives
        if survives:
            assert all(row @ robust.hyperplane.exact[: len(row)] > 0 for row in rows)
            continue
        kept, moved = robust.witness.rows, share * robust.witness.up_to_rounding
        assert not is_feasible(corner_rows(exact[kept], y[kept], moved, intercept))
        for rest in (kept[kept != row] for row in kept if len(kept) > 1):
            assert is_feasible(corner_rows(exact[rest], y[rest], moved, intercept))


@pytest.mark.parametrize("degree", [1, 2, 3])
def test_under_a_lift_it_is_the_entries_of_x_that_move(degree):
    """On a line, a polynomial needs a root for each change of class between disjoint intervals."""
    share = Fraction(4 * EPS)
    for rng in seeded(3):
        count = rng.integers(2, 5)
        x = (
            rng.choice([1, 1, 1.7])
            + np.cumsum(rng.choice([3, 7, 8, 9, 14, 40, 2**40], count)) * EPS
        )
        y, exact = rng.permutation(count) % 2, fractions(x)
        touch = (exact[:-1] * (1 + share) >= exact[1:] * (1 - share)) & (y[:-1] != y[1:])
        separable = len(list(groupby(y))) <= degree + 1
        survives = separable and not touch.any()
        if survives and np.count_nonzero(np.diff(x)[y[:-1] != y[1:]] < 99 * EPS) > 1:
            continue  # a surface that turns twice within the last bits may stay undecided
        assert checked(x, y, lift=degree, robust=True).separable is survives
        assert sep.check(x, y, lift=degree).fragile is (separable and not survives)


def test_in_the_joint_test_it_is_the_entries_of_x_that_move():
    for rng in seeded(4):
        count = rng.integers(3, 5)
        X, exact, share = held_as("float", rng, count, rng.integers(1, 3))
        y, each = rng.permutation(count) % 3, np.eye(3, dtype=int).astype(object)
        rows = [
            np.outer(each[own] - each[rival], [*corner, 1])[1:].ravel()
            for point, own in zip(exact, y, strict=True)
            for corner in corners(point, share)
            for rival in {0, 1, 2} - {own}
        ]
        result = sep.check_classes(X, y, "joint", robust=True).result[0]
        assert result.separable is is_feasible(rows)
        assert sep.load(result.to_json()).verify(X, y)


@pytest.mark.parametrize(
    ("steps", "scale"), [(1, -1), (5, 2.0**70), (8, 1), (9, 1), (15, 2.0**-40), (40, -1)]
)
def test_fragile_means_one_thing_everywhere(steps, scale):
    X, y = scale * np.array([[1.0], [1 + steps * EPS]]), [0, 1]
    results = [sep.check(X, y, lift=lift) for lift in (None, "sphere", 3)]
    assert [result.fragile for result in results] == [steps <= 8] * 3
    assert sep.check_classes(X, y, "joint").fragile[0] == (steps <= 8)


@pytest.mark.parametrize("lift", [None, 2])
def test_a_certificate_does_not_pass_on_the_other_side_of_the_edge(lift):
    near, far = ([[1.0], [1 + steps * EPS]] for steps in (8, 9))
    y = [0, 1]
    conflict, sturdy = (sep.check(X, y, lift=lift, robust=True) for X in (near, far))
    assert conflict.verify(near, y)
    assert not conflict.verify(far, y)
    assert not replace(conflict, question=replace(conflict.question, robust=False)).verify(near, y)
    fragile = replace(sep.check(near, y, lift=lift), margin=None)
    assert fragile.verify(near, y)
    assert not replace(fragile, question=sturdy.question, fragile=False).verify(near, y)


def test_a_witness_with_a_needless_row_is_not_irreducible():
    X, y = [[1.0], [1 + EPS], [1 + 2 * EPS]], [0, 1, 1]
    result = sep.check(X, y, robust=True)
    padded = replace(result.witness, rows=np.arange(3), weights=np.array([0.5, 0.25, 0.25]))
    assert not replace(result, witness=padded).verify(X, y)
    assert replace(result, witness=replace(padded, irreducible=False)).verify(X, y)


@pytest.mark.parametrize("lift", [None, 3])
def test_a_result_that_lost_its_warning_is_rejected(lift):
    X, y = [[1.0], [1 + 5 * EPS]], [0, 1]
    result = sep.check(X, y, lift=lift)
    assert result.verify(X, y)
    assert not replace(result, fragile=False).verify(X, y)


def test_a_frail_plane_on_sturdy_data_needs_no_warning():
    A = [[1.0, 1.0], [1.0, 0.0]]
    result = sep.find_halfspace(A, method=lambda _: np.array([1.0, EPS - 1]))
    assert (result.hyperplane.coef[1], result.fragile) == (EPS - 1, False)
    assert result.verify(A)
    assert not replace(result, question=replace(result.question, robust=True)).verify(A)


@pytest.mark.parametrize("forgery", [{"margin": 1.0}, {"fragile": True}, {"fragile": None}])
def test_an_exact_witness_has_no_margin_and_is_not_fragile(forgery):
    X, y = [1, 2, 3], [0, 1, 0]
    assert not replace(sep.check(X, y), **forgery).verify(X, y)


@pytest.mark.parametrize("scheme", ["pairwise", "joint"])
def test_points_that_only_just_meet_defeat_any_surface(scheme):
    X, y = [[1.0, 3], [1 + 8 * EPS, 3], [5, 1]], [0, 1, 2]
    result = sep.check_classes(X, y, scheme, lift=3, robust=True).result[0]
    assert result.witness.rows.tolist() == [0, 1]
    assert result.verify(X, y)
