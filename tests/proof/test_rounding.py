"""Verdicts at the edge of rounding, against exact answers on the corners of each point's box."""

from dataclasses import replace
from fractions import Fraction
from itertools import groupby, product

import numpy as np
import pytest
from scipy import sparse

import separability as sep
from separability import checker
from tests.proof.cases import fractions, seeded
from tests.support.oracles import is_feasible

EPS = 2.0**-52


def corners(point, shares):
    return sorted(
        set(product(*({x * (1 - s), x * (1 + s)} for x, s in zip(point, shares, strict=True))))
    )


def corner_rows(points, y, shares, intercept):
    return [
        np.array([*corner, 1][: len(corner) + intercept], object) * (1 if label else -1)
        for point, label in zip(points, y, strict=True)
        for corner in corners(point, shares)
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
        X = np.ldexp(X, rng.choice([-1022, -1000, -500, 30], width))
    elif form == "mixed":
        X = np.column_stack([X[:, 0], rng.integers(2, size=count) / 10])
    columns = [
        checker.read_column(c, {"rule": True, "robust": True, "decimal": False})
        for c in X.T.tolist()
    ]
    exact, shares = np.array([c for c, _ in columns], object).T, [s for _, s in columns]
    return sparse.csr_array(X) if form == "sparse" else X, exact, shares


def checked(X, y, **options):
    result = sep.check(X, y, **options)
    stored = sep.load(result.to_json())
    assert (stored.separable, stored.fragile) == (result.separable, result.fragile)
    assert stored.verify(X, y)
    assert checker.holds(
        result.to_json(), (X.toarray() if sparse.issparse(X) else np.array(X)).tolist(), list(y)
    )
    return result


@pytest.mark.parametrize("form", ["float", "sparse", "float32", "mixed", "extreme"])
def test_the_default_verdict_is_about_every_corner(form):
    kinds = set()
    for rng in seeded(14):
        count, intercept = rng.integers(2, 6), bool(rng.integers(3))
        X, exact, shares = held_as(form, rng, count, rng.integers(1, 3))
        y = (rng.permutation(count) % 2).tolist()
        rows = corner_rows(exact, y, shares, intercept)
        result = checked(X, y, intercept=intercept)
        assert result.separable is is_feasible(rows)
        if result.separable:
            assert all(row @ result.hyperplane.exact[: len(row)] > 0 for row in rows)
            kinds.add("plane")
            continue
        witness = result.witness
        moved = [share * witness.up_to_rounding for share in shares]
        assert not is_feasible(
            corner_rows(exact[witness.rows], np.take(y, witness.rows), moved, intercept)
        )
        # On data this small the exact kind costs little, so it is found if there is one.
        is_apart = is_feasible(corner_rows(exact, y, [0] * len(shares), intercept))
        assert witness.up_to_rounding is is_apart is result.fragile
        kinds.add(witness.up_to_rounding)
    assert {"plane", True} <= kinds


@pytest.mark.parametrize("form", ["float", "float32", "extreme"])
@pytest.mark.parametrize("decimal", [False, True])
def test_the_exact_verdict_is_about_the_bits_or_the_decimals(form, decimal):
    for rng in seeded(5):
        count = rng.integers(2, 6)
        X, y = held_as(form, rng, count, 2)[0], (rng.permutation(count) % 2).tolist()
        exact = fractions(X.astype(str) if decimal else X.astype(object))
        result = checked(X, y, **{"decimal": True} if decimal else {"robust": False})
        assert result.separable is is_feasible(corner_rows(exact, y, [0, 0], True))
        if result.separable and result.fragile is not None:
            shares = [Fraction(4 * float(np.finfo(X.dtype).eps))] * 2
            assert result.fragile is not is_feasible(corner_rows(exact, y, shares, True))


@pytest.mark.parametrize("degree", [1, 2, 3])
def test_under_a_lift_it_is_the_entries_of_x_that_move(degree):
    """On a line, a polynomial needs a root for each change of class between disjoint intervals."""
    share = Fraction(4 * EPS)
    for rng in seeded(4):
        count = rng.integers(2, 5)
        x = (
            rng.choice([1, 1, 1.7])
            + np.cumsum(rng.choice([3, 7, 8, 9, 14, 40, 2**40 + 1], count)) * EPS
        )
        y, exact = rng.permutation(count) % 2, fractions(x)
        touch = (exact[:-1] * (1 + share) >= exact[1:] * (1 - share)) & (y[:-1] != y[1:])
        survives = len(list(groupby(y))) <= degree + 1 and not touch.any()
        if survives and np.count_nonzero(np.diff(x)[y[:-1] != y[1:]] < 99 * EPS) > 1:
            continue  # a surface that turns twice within the last bits may stay undecided
        assert checked(x, y.tolist(), lift=degree).separable is survives


def test_in_the_joint_test_it_is_the_entries_of_x_that_move():
    for rng in seeded(8):
        count = rng.integers(3, 5)
        X, exact, shares = held_as("float", rng, count, rng.integers(1, 3))
        y, each = rng.permutation(count) % 3, np.eye(3, dtype=int).astype(object)
        rows = [
            np.outer(each[own] - each[rival], [*corner, 1])[1:].ravel()
            for point, own in zip(exact, y, strict=True)
            for corner in corners(point, shares)
            for rival in {0, 1, 2} - {own}
        ]
        result = sep.check_classes(X, y, "joint").result[0]
        assert result.separable is is_feasible(rows)
        assert sep.load(result.to_json()).verify(X, y)


@pytest.mark.parametrize(
    ("steps", "scale"), [(1, -1), (5, 2.0**30), (8, 1), (9, 1), (15, 2.0**-40), (40, -1)]
)
def test_rounding_means_one_thing_everywhere(steps, scale):
    X, y = scale * np.array([[1.0], [1 + steps * EPS]]), [0, 1]
    results = [checked(X, y, lift=lift) for lift in (None, "sphere", 3)]
    results += [sep.check_classes(X, y, "joint").result[0], sep.max_margin(X, y)]
    assert [result.separable for result in results] == [steps > 8] * 5


@pytest.mark.parametrize("lift", [None, 2])
def test_a_certificate_does_not_pass_on_the_other_side_of_the_edge(lift):
    (near, far), y = ([[1.0], [1 + steps * EPS]] for steps in (8, 9)), [0, 1]
    conflict, sturdy = (sep.check(X, y, lift=lift) for X in (near, far))
    frail = replace(sep.check(near, y, lift=lift, robust=False), margin=None)
    assert conflict.verify(near, y) and frail.verify(near, y)
    for forged, X in [
        (conflict, far),
        (replace(conflict, question=frail.question), near),
        (replace(frail, question=sturdy.question, fragile=False, rounding_witness=None), near),
        (replace(frail, fragile=False, rounding_witness=None), near),
    ]:
        assert not forged.verify(X, y)
        assert not checker.holds(forged.to_json(), X, y)


def test_a_witness_is_irreducible_only_with_the_planes_that_show_it():
    X, y = [[1.0, 1 / 3], [2.0, 2 / 3], [4.0, 4 / 3 + EPS]], [0, 1, 0]
    result = checked(X, y)
    assert result.witness.up_to_rounding and result.witness.irreducible
    for planes in None, result.witness.planes[::-1]:
        assert not replace(result, witness=replace(result.witness, planes=planes)).verify(X, y)


def test_a_frail_plane_of_another_method_is_not_the_certificate():
    A = [[1 + EPS, 1 + EPS], [1 + EPS, 0.0]]
    frail = np.array([1.0, EPS - 1])
    exact, robust = (sep.find_halfspace(A, method=lambda _: frail, robust=r) for r in (False, True))
    assert (exact.hyperplane.coef[1], exact.fragile) == (EPS - 1, None)
    assert robust.separable and "auto then found" in robust.claim
    assert exact.verify(A) and robust.verify(A)


@pytest.mark.parametrize("forgery", [{"margin": 1.0}, {"fragile": True}, {"fragile": None}])
def test_an_exact_witness_has_no_margin_and_is_not_fragile(forgery):
    X, y = [1, 2, 3], [0, 1, 0]
    assert not replace(sep.check(X, y), **forgery).verify(X, y)


@pytest.mark.parametrize("scheme", ["pairwise", "joint"])
def test_points_that_only_just_meet_defeat_any_surface(scheme):
    X, y = [[1.0, 3], [1 + 8 * EPS, 3], [5, 1]], [0, 1, 2]
    result = sep.check_classes(X, y, scheme, lift=3).result[0]
    assert sorted(set(result.witness.rows.tolist())) == [0, 1]
    assert result.verify(X, y)


def erased(rng, count, width):
    """Activations from which the direction of a concept was projected out."""
    X, y = rng.normal(size=(count, width)), rng.permutation(count) % 2
    X += np.outer(y, rng.normal(size=width))
    gap = X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0)
    return X - np.outer(X @ gap, gap) / (gap @ gap), y


def as_bfloat16(X):
    bits = X.astype(np.float32).view(np.uint32)
    return ((bits + 0x8000) & 0xFFFF0000).view(np.float32)


@pytest.mark.parametrize("wider", [False, True])
@pytest.mark.parametrize(
    ("cast", "verdict"),
    [(np.float64, False), (np.float32, False), (np.float16, None), (as_bfloat16, None)],
)
def test_an_erased_concept_is_never_separable(cast, verdict, wider):
    X, y = erased(np.random.default_rng(0), 80, 100)
    X = cast(X).astype(np.float64) if wider else cast(X)
    assert sep.check(X, y, robust=False).separable is True
    result = sep.check(X, y)
    assert result.separable is verdict
    if verdict is None:
        assert result.stop is sep.Stop.TOO_COARSE and "too coarse" in str(result).splitlines()[0]
        assert result.best.errors == 0
    else:
        assert "up to rounding" in str(result).splitlines()[0]
        assert sep.load(result.to_json()).verify(X, y)


def test_an_erased_concept_beside_exact_columns():
    """Those columns, and the intercept's, must cancel exactly."""
    X, y = erased(np.random.default_rng(1), 40, 60)
    sites = np.zeros(40, int)
    for label in 0, 1:
        sites[y == label] = np.arange(20) % 4
    X = np.column_stack([X.astype(np.float32), np.eye(4)[sites], sites / 10])
    assert checked(X, y.tolist()).witness.up_to_rounding


def test_concepts_in_half_precision_are_proved(shared_data):
    stored = np.load(shared_data / "real" / "tokens.npz")
    X, Y = stored["X"], stored["Y"]
    for concept in 0, 19:  # the first plane that is found for 19 does not survive
        assert sep.check(X, Y[:, concept]).verify(X, Y[:, concept])
        assert sep.check(X, Y[:, concept]).separable is True
