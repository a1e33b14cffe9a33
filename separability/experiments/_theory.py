"""Bounds and limit curves to set beside measurements. Each takes numbers or arrays."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, ndtr

from separability._answer import chance
from separability._errors import InputError
from separability._numeric.arrays import Floats


def small_margin_bound(epsilon: ArrayLike, *, sigma: ArrayLike, m: ArrayLike, d: ArrayLike) -> Any:
    """An upper bound on P(0 < ρ <= ε) for any m × d matrix with N(0, σ²) added to every entry.

    The mean of the noise rows is N(0, σ²I/m) and is independent of their differences. Given those,
    the hull is a fixed convex body shifted by a Gaussian, and the origin lands within ε outside
    it with probability at most G √m ε / σ, where G bounds the Gaussian perimeter of convex sets.

    >>> print(round(small_margin_bound(0.01, sigma=0.1, m=2, d=2), 3))
    0.129
    """
    return np.minimum(1.0, _numbers("epsilon", epsilon, allow_zero=True) * _density(sigma, m, d))


def update_bound(
    delta: ArrayLike, *, sigma: ArrayLike, m: ArrayLike, d: ArrayLike, radius: ArrayLike = 1.0
) -> Any:
    """With probability 1 − δ a draw is infeasible, or the perceptron needs no more updates.

    It is m (R G / (σ δ))²: Novikoff's (R/ρ)² at the margin that `small_margin_bound` allows.
    R is `radius`, the largest norm of a row after the noise.

    This bound is derived here, and is not Blum and Dunagan's. Their Theorem 1.1 (SODA 2002) gives
    O(d³ m² log²(m/δ) / (σ² δ²)) iterations for σ² <= 1/(2d), with no constant to compute it by.

    >>> print(round(update_bound(0.5, sigma=0.1, m=2, d=2)))
    665
    """
    share = _numbers("delta", delta)
    if (share > 1).any():
        raise InputError(f"delta is a probability, so it cannot be {delta!r}")
    with np.errstate(over="ignore"):
        return (_numbers("radius", radius) * _density(sigma, m, d) / share) ** 2


def cover_probability(m: ArrayLike, d: ArrayLike) -> Any:
    """Cover's curve: the chance that m generic rows in d columns, with random signs, are feasible.

    It is ½ at m = 2d. An intercept counts as a column.

    >>> print(round(cover_probability(10, 5), 6))
    0.5
    """
    sizes = _numbers("m", m), _numbers("d", d)
    if any((size % 1).any() for size in sizes):
        raise InputError(f"m and d must be whole numbers, not {m!r} and {d!r}")
    curve = np.vectorize(chance.cover_probability, otypes=[float])
    return curve(*(size.astype(np.int64) for size in sizes))[()]


def gardner_capacity(margin: ArrayLike = 0.0) -> Any:
    """The largest m/d, as d grows, at which standard Gaussian rows allow the margin κ.

    It is 1 / ((1 + κ²) Φ(κ) + κ φ(κ)), which is Cover's 2 at κ = 0.

    >>> gardner_capacity([0, 1]).round(3).tolist()
    [2.0, 0.52]
    """
    return 1 / _mean_square_hinge(_numbers("margin", margin, allow_zero=True))


def gardner_margin(ratio: float) -> float:
    """The κ at which `gardner_capacity` is this m/d. It is 0 from m = 2d on."""
    from scipy.optimize import brentq

    if ratio >= 2:
        return 0.0
    return float(brentq(lambda kappa: gardner_capacity(kappa) - ratio, 0, ratio**-0.5))


def candes_sur_boundary(signal: ArrayLike = 0.0) -> Any:
    """The d/m beyond which data from `logistic` is separable, as d grows.

    It is min over t of E (t V − Z)₊², where V is a point's signed coordinate along β, with
    density 2 φ(v) / (1 + exp(−‖β‖ v)), and Z is standard normal. The true intercept is zero.

    >>> candes_sur_boundary([0, 1]).round(3).tolist()
    [0.5, 0.439]
    """
    signals = _numbers("signal", signal, allow_zero=True)
    return np.vectorize(_boundary, otypes=[float])(signals)[()]


def obeys_novikoff(settings: dict[str, Any]) -> bool:
    """Whether a method, as a sweep's file describes it, makes at most (R/ρ)² updates."""
    needed = {"class": "Perceptron", "start": "zero", "decay": 0, "sigma": 0}
    return all(settings.get(name) == value for name, value in needed.items())


def gaussian_perimeter(d: ArrayLike) -> Any:
    """G: no convex set in d dimensions has a larger Gaussian perimeter.

    The constant is that of Raič, arXiv 1802.06475, Theorem 1.2.
    """
    return 0.59 * _numbers("d", d) ** 0.25 + 0.21


def _density(sigma: ArrayLike, m: ArrayLike, d: ArrayLike) -> Any:
    return gaussian_perimeter(d) * np.sqrt(_numbers("m", m)) / _numbers("sigma", sigma)


def _boundary(signal: float) -> float:
    from scipy.optimize import minimize_scalar

    # Labels are noisy only within 1/signal of the plane, so the nodes are even in log |v|.
    scale = 1 + signal
    logs, step = np.linspace(np.log(1e-12 / scale), np.log(12), 2000, retstep=True)
    v = np.concatenate([-np.exp(logs), np.exp(logs)])
    mass = 2 * _normal_density(v) * expit(signal * v) * np.abs(v) * step

    def expectation(t: float) -> float:
        return float(mass @ _mean_square_hinge(t * scale * v))

    return float(minimize_scalar(expectation, bounds=(-2, 0), options={"xatol": 1e-9}).fun)


def _mean_square_hinge(a: Floats) -> Any:
    """E (a − Z)₊² for a standard normal Z."""
    return (1 + a**2) * ndtr(a) + a * _normal_density(a)


def _normal_density(x: Floats) -> Any:
    return np.exp(-(x**2) / 2) / np.sqrt(2 * np.pi)


def _numbers(name: str, value: ArrayLike, *, allow_zero: bool = False) -> Floats:
    values = np.asarray(value)
    if values.dtype.kind not in "iuf" or not np.all(
        np.isfinite(values) & (values >= 0 if allow_zero else values > 0)
    ):
        bound = "zero or more" if allow_zero else "above zero"
        raise InputError(f"{name} must be finite and {bound}, not {value!r}")
    return values.astype(np.float64)
