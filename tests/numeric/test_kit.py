"""The solver kit, against dense algebra and `check`."""

import numpy as np
import pytest
from scipy import sparse

import separability as sep
from separability._budget import Budget
from separability._numeric.arrays import densified
from separability._numeric.normal_equations import (
    NormalEquations,
    conjugate_gradients,
    upper_factor,
)
from separability._numeric.reflections import Projector, reflections
from separability._numeric.span import span_of
from tests.support.smooth_cases import spline


def matrices():
    rng = np.random.default_rng(0)
    band = sparse.hstack([spline(600, 320)[0], np.ones((600, 1))], format="csr")
    scattered = sparse.random_array((400, 310), density=0.02, rng=rng, format="csr")
    return {"dense": rng.normal(size=(150, 70)), "sparse": scattered, "banded": band}


@pytest.mark.parametrize("kind", matrices())
def test_every_form_of_the_normal_equations(kind):
    A, rng = matrices()[kind], np.random.default_rng(1)
    equations, full = NormalEquations(A, Budget()), densified(A)
    assert equations.is_banded == (kind == "banded")
    chosen, g, h = rng.random(len(full)) < 0.7, rng.normal(size=A.shape[1]), rng.random(len(full))
    for _ in range(3):  # later rounds update the first one's products
        chosen = chosen ^ (rng.random(len(full)) < 0.05)
        for theta in chosen, h:
            x = equations.by_columns(theta, 0.1).solve(g)
            assert full.T @ (theta * (full @ x)) + 0.1 * x == pytest.approx(g)
        weights = equations.by_rows(chosen, 0.1)(h)
        assert (full @ (full.T @ weights) + 0.1 * weights)[chosen] == pytest.approx(h[chosen])
        assert not weights[~chosen].any()
    matrix = full.T @ full + np.eye(len(g))
    R = upper_factor(A, np.ones(len(g)), Budget())
    assert np.allclose(R.T @ R, matrix)
    x, converged = conjugate_gradients(matrix.__matmul__, g, np.copy, 500, Budget(), 1e-24)
    assert converged and matrix @ x == pytest.approx(g)
    assert not conjugate_gradients(matrix.__matmul__, g, np.copy, 2, Budget(), 1e-24)[1]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_reflections_settle_labellings_of_dependent_columns(form):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 29))
    P = np.c_[X, X[:, :3] @ rng.normal(size=(3, 5)), np.zeros(60), np.ones(60)]
    signs, span = rng.choice([-1, 1], (60, 40)), span_of(form(P), Budget())
    found = reflections(Projector(form(P), span, Budget()), signs, np.inf, Budget())
    assert ((signs * (P @ found.planes))[:, found.separates] > 0).all()
    weights = found.weights[:, found.overlaps]
    left = P.T @ (weights * signs[:, found.overlaps])
    assert weights.min() > 0 and (np.abs(left) < 1e-4 * weights.sum(axis=0)).all()
    assert not any(sep.is_separable(X, y) for y in signs.T[found.overlaps])
    assert min(found.separates.sum(), found.overlaps.sum()) > 10
