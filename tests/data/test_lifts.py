from fractions import Fraction

import numpy as np
import pytest

import separability as sep

SQUARE = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])


def rings(stretch=1):
    angles = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    circle = np.c_[stretch * np.cos(angles), np.sin(angles)]
    return np.r_[circle, 2 * circle] + np.array([5, -3]), np.repeat(["in", "out"], 40)


def test_xor_needs_a_quadric():
    verdicts = [sep.is_separable(SQUARE, [0, 1, 1, 0], lift=k) for k in (None, 1, "sphere", 2)]
    assert verdicts == [False, False, False, True]


@pytest.mark.parametrize("positive", ["in", "out"])
def test_either_class_may_be_inside_the_sphere(positive):
    X, y = rings()
    assert not sep.is_separable(X, y)
    result = sep.check(X, y, lift="sphere", positive=positive)
    sphere = result.surface
    assert sphere.inside == "in"
    assert ((np.linalg.norm(X - sphere.centre, axis=1) < sphere.radius) == (y == "in")).all()
    assert sep.Result.from_json(result.to_json()).verify(X, y)


def test_stretched_rings_need_an_ellipsoid():
    X, y = rings(stretch=4)
    assert not sep.is_separable(X, y, lift="sphere")
    quadric = sep.check(X, y, lift="quadric").surface
    values = np.einsum("ij,jk,ik->i", X, quadric.matrix, X) + X @ quadric.linear + quadric.constant
    assert ((values > 0) == (y == "out")).all()
    assert quadric.is_ellipsoid
    saddle = np.array([[1, 1], [-1, -1], [1, -1], [-1, 1]])
    crossed = sep.check(np.r_[saddle, 9 * saddle, saddle / 9], [1, 1, 0, 0] * 3, lift=2)
    assert not crossed.surface.is_ellipsoid


def test_the_verdict_is_about_exact_squares():
    # Exactly on one circle, though their rounded squares are not on one plane.
    X = np.array([[3, 4], [-4, 3], [-5, 0], [0, -5]]) + np.array([2.0**40 + 1, 2.0**39 + 3])
    assert sep.check(X, [0, 1, 0, 1], lift="sphere").separable is False
    X[0, 0] = np.nextafter(X[0, 0], np.inf)
    assert sep.check(X, [0, 1, 0, 1], lift="sphere", robust=False).separable is True
    typed = [[0.3, 0.4], [-0.4, 0.3], [-0.5, 0], [0, -0.5]]
    assert sep.check(typed, [0, 1, 0, 1], lift="sphere", decimal=True).separable is False


@pytest.mark.parametrize("scale", [1, 0.1, 1e-200])
def test_each_sign_change_needs_a_degree(scale):
    t, y = np.arange(1, 7) * scale, np.arange(6) % 2
    assert sep.check(t, y, lift=4).separable is False
    result = sep.check(t, y, lift=5)
    *coef, constant = result.hyperplane.exact
    values = [
        constant + sum(c * Fraction(x) ** (k + 1) for k, c in enumerate(coef)) for x in t.tolist()
    ]
    assert [value > 0 for value in values] == list(y == 1)
    assert list(result.surface.terms) == ["x0", "x0^2", "x0^3", "x0^4", "x0^5"]


def test_too_many_columns_are_refused_with_the_count():
    with pytest.raises(sep.InputError, match="100 columns into 176,850"):
        sep.check(np.eye(100), np.arange(100) % 2, lift=3)
    with pytest.raises(sep.InputError, match="overflow"):
        sep.check([1e200, 2e200], [0, 1], lift=2)
