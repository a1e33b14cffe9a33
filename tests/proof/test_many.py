"""The error bounds behind `check_many` and tiny checks, against exact arithmetic at their edges."""

from fractions import Fraction

import flint
import numpy as np
import pytest
from scipy import sparse

from separability._budget import Budget
from separability._data.points import read_points
from separability._data.system import System
from separability._numeric.blocked import cholesky, gram
from separability._numeric.span import span_of
from separability._proof import witness, witness_loop
from separability._proof.balance import Balance, centred
from separability._proof.definite import least_singular_value
from separability._proof.hyperplane import proved_margins
from separability._solve.driver import decide

SEEDS = range(60)


def exactly(points, intercept=True):
    """[X 1] in fractions."""
    tops, bottoms = points.exact(*map(np.arange, points.shape))
    ones = np.full((points.shape[0], int(intercept)), Fraction(1))
    return np.hstack([np.frompyfunc(Fraction, 2, 1)(tops, bottoms), ones])


def awkward(rng, rows, columns):
    """Far from the origin or of many sizes, with a column that nearly or exactly depends."""
    X = rng.normal(size=(rows, columns))
    gap = rng.choice([0, 1e-16, 1e-12, 1e-7, 1e-4, 1])
    X[:, -1] = X[:, 0] * rng.choice([1, 2, 1 / 3]) + gap * rng.normal(size=rows)
    X = (X + rng.choice([0, 0, 1e3, 1e9])) * 10.0 ** rng.choice([0, 0, -30, 20], columns)
    kind = rng.integers(5)
    if kind == 4:
        return read_points(X, decimal=True).source
    forms = (
        X,
        X.astype(np.float32),
        np.round(X, 3),
        sparse.csr_array(X * (rng.random(X.shape) < 0.7)),
    )
    return read_points(forms[kind]).source.under_rule()


def test_planes_that_are_proved_in_bulk_survive_exactly():
    proved = refused = 0
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        points = awkward(rng, 12, 3)
        A, deltas = exactly(points), [*map(Fraction, points.deltas), 0]
        X = A[:, :-1].astype(float)
        planes = np.vstack(
            [rng.normal(size=(3, 12)) / X.std(axis=0).clip(1e-60)[:, None], [0] * 12]
        )
        # Each passes its own row by a share of that row's reach, from rounding's size upwards.
        reach = np.einsum("ij,ji->i", np.abs(X), np.abs(planes[:-1]))
        shares = rng.choice([2.0**-52, 2.0**-21, 2.0**-19, 2.0**-8], 12) * rng.uniform(-2, 2, 12)
        planes[-1] = shares * reach - np.einsum("ij,ji->i", X, planes[:-1])
        signs = np.where(X @ planes[:-1] + planes[-1] > 0, 1, -1).astype(np.int8)
        for w, s, margin in zip(
            planes.T, signs.T, proved_margins(points, signs, planes, Budget()), strict=True
        ):
            refused += bool(np.isnan(margin))
            if not np.isnan(margin):
                exact, proved = np.array([*map(Fraction, w)]), proved + 1
                scores = s.astype(int) * (A @ exact)
                assert (scores > abs(A) @ (abs(exact) * deltas)).all()
                assert margin == pytest.approx(
                    float(min(scores)) / np.hypot.reduce(w[:-1]), rel=2e-7
                )
    assert min(proved, refused) > 100


def test_weights_refute_only_what_has_an_exact_witness():
    """The weights cancel the well-conditioned columns, and many of them are nearly zero."""
    refuted = separable = 0
    for seed in SEEDS[:40]:
        rng = np.random.default_rng(seed)
        points, intercept = awkward(rng, 9, 3), bool(seed % 4)
        system, budget = System(points, np.ones(9, np.int8), intercept), Budget()
        form = centred(system)
        span = span_of(form.P, budget)
        basis = sparse.csr_array(form.P).toarray()[:, span.basis]
        signed = rng.normal(size=(9, 8)) * 10.0 ** rng.choice([0, 0, 0, -3, -8, -17], (9, 8))
        # Only the first rows make up the balance, so the others stay as small as they were drawn.
        heavy = basis.shape[1]
        signed[:heavy] = -np.linalg.lstsq(basis[:heavy].T, basis[heavy:].T @ signed[heavy:])[0]
        signs = np.where(signed > 0, 1, -1).astype(np.int8)
        signs[:, :3] = rng.choice([-1, 1], (9, 3))
        found = Balance(system, form, span, budget).refutes(signs, np.abs(signed))
        exact = read_points(exactly(points, intercept)).source
        for s, is_refuted in zip(signs.T, found, strict=True):
            plane = decide(System(exact, s.copy(), False), budget).hyperplane
            assert not (plane and is_refuted), seed
            refuted, separable = refuted + is_refuted, separable + bool(plane)
    assert min(refuted, separable) > 20


def test_weights_that_are_positive_only_by_rounding_refute_nothing():
    """Row 1 is the midpoint of its neighbours but for the last bit, which separates it."""
    X = np.array([[0, 0], [1, 1 + 2.0**-52], [2, 2], [3, 3]])
    system = System(read_points(X).source, np.ones(4, np.int8), True)
    form, signs = centred(system), np.array([[1], [-1], [1], [1]], np.int8)
    balance = Balance(system, form, span_of(form.P, Budget()), Budget())
    assert not balance.refutes(signs, np.array([[3.0], [5], [1], [1]]))[0]


def test_the_least_singular_value_is_bounded_from_below():
    bounded = 0
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        U, V = (np.linalg.qr(rng.normal(size=shape))[0] for shape in ((9, 4), (4, 4)))
        B = U * np.geomspace(1, 10 ** rng.uniform(-10, -3), 4) @ V
        products = gram(B, Budget())
        factor = cholesky(products.copy(order="F"), Budget())
        if len(factor.kept) == 4 and (
            sigma := least_singular_value(products, factor, 17 * 2.0**-53, Budget())
        ):
            exact = np.frompyfunc(Fraction, 1, 1)(B)
            shifted = exact.T @ exact - np.eye(4, dtype=int) * Fraction(sigma) ** 2
            for order in range(1, 5):  # Sylvester's criterion
                entries = [flint.fmpq(*x.as_integer_ratio()) for x in shifted[:order, :order].flat]
                assert flint.fmpq_mat(order, order, entries).det() > 0
            bounded += 1
    assert 15 < bounded < 55


def on_the_edge(seed):
    """Five points whose one dependency has a weight that may be within rounding of zero."""
    rng = np.random.default_rng(seed)
    X, weights = rng.normal(size=(5, 3)), rng.random(4)
    weights[0] = rng.choice([-1, 1]) * rng.choice([0, 1e-17, 1e-15, 1e-13, 1e-9, 1, 1])
    X[4] = weights @ X[:4] / weights.sum()
    X = (X + rng.choice([0, 0, 1e4])) * 10.0 ** rng.choice([0, -40, 30], 3)
    points = read_points(X, decimal=bool(seed % 2)).source
    system = System(points, np.array([1, 1, 1, 1, -1], np.int8), True)
    exact = witness.exact_weights(system, np.arange(5), Budget())
    return system, np.array([Fraction(weight, exact.sum()) for weight in exact])


def test_a_weight_within_rounding_of_zero_is_not_taken_for_positive():
    by_inverse = by_balance = 0
    for system, exact in map(on_the_edge, range(300)):
        found, form = witness._by_inverse(system, np.arange(5)), centred(system)
        balance = Balance(system, form, span_of(form.P, Budget()), Budget())
        (is_refuted,) = balance.refutes(system.signs[:, None], abs(exact).astype(float)[:, None])
        assert exact.min() > 0 or (found is None and not is_refuted)
        assert found is None or found == pytest.approx(exact.astype(float), abs=1e-7)
        by_inverse, by_balance = by_inverse + (found is not None), by_balance + is_refuted
    assert 30 < min(by_inverse, by_balance) < 200


def test_the_compiled_proofs_agree_with_exact_arithmetic():
    refuted = 0
    for system, exact in map(on_the_edge, range(300)):
        form, is_refuted = centred(system), np.zeros(1, bool)
        proposed = system.signs[None], np.arange(5)[None], np.ones((1, 5))
        P = np.ascontiguousarray(form.P)
        witness_loop.enclose_positive_weights(P, form.errors, *proposed, is_refuted)
        assert exact.min() > 0 or not is_refuted[0]
        refuted += is_refuted[0]
    assert 30 < refuted < 200


@pytest.mark.parametrize(("middle", "holds"), [(2**20, True), (2**20 + 1, False), (2**59, False)])
def test_whole_weights_must_cancel_without_rounding(middle, holds):
    """Past 2⁵³, the sum 1 − 2⁶⁰ + 2⁶⁰ is 0 in floats."""
    ends = (1, 2**60) if middle == 2**59 else (0, 2**21)
    P, is_refuted = np.array([[ends[0], 1], [middle, 1], [ends[1], 1]], float), np.zeros(1, bool)
    proposed = np.array([[1, -1, 1]], np.int8), np.arange(3)[None], np.array([[0.25, 0.5, 0.25]])
    witness_loop.cancel_in_whole_numbers(P, *proposed, is_refuted)
    assert is_refuted[0] == holds
