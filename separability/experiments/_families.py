"""Seeded families of instances: labelled points `(X, y)` with y = ±1, or a bare matrix A."""

import numpy as np

from separability._budget import require_memory
from separability._errors import require_flags, require_integer, require_number
from separability._numeric.arrays import Array, Floats, row_norms


def planted_margin(n: int, d: int, *, margin: float = 0.1, seed: int = 0) -> tuple[Floats, Array]:
    """n Gaussian points in d dimensions whose widest margin is `margin`, up to rounding.

    The widest plane has a random direction and passes through the origin. As in generic data,
    d + 1 of the points (all of them, if there are fewer) lie on the margin and hold it in place.

    >>> X, y = planted_margin(50, 3, margin=0.25)
    >>> import separability as sep
    >>> round(sep.max_margin(X, y).margin, 4)
    0.25
    """
    require_integer("n", n, 2)
    require_number("margin", margin)
    rng, X = gaussian_rows(n, d, seed)
    normal = _direction(rng, d)
    heights = X @ normal
    X -= np.outer(heights, normal)
    y, heights = _coins(rng, n), np.abs(heights)
    support = _join_hulls(rng, X, y, min(n, d + 1))
    heights[support] = 0
    X += np.outer(y * (heights + margin), normal)
    return X, y


def overlap(n: int, d: int, *, distance: float = 2.0, seed: int = 0) -> tuple[Floats, Array]:
    """Two Gaussian clouds of unit variance, `distance` apart, that no plane separates.

    Among d + 2 of the points the two classes are moved to a common mean, so the hulls meet at
    any distance. Fewer generic points are always separable, so n must be at least d + 2.

    >>> import separability as sep
    >>> sep.is_separable(*overlap(20, 2, distance=100))
    False
    """
    require_integer("d", d, 1)
    require_integer("n", n, d + 2)
    require_number("distance", distance, allow_zero=True)
    rng, X = gaussian_rows(n, d, seed)
    y = _coins(rng, n)
    X += np.outer(y, _direction(rng, d) * (distance / 2))
    _join_hulls(rng, X, y, d + 2)
    return X, y


def random_labels(n: int, d: int, *, seed: int = 0) -> tuple[Floats, Array]:
    """n Gaussian points, each labelled by a fair coin: the setting of Cover's theorem.

    The coins are left as they fall, so with probability 2^(1 − n) there is only one class.

    >>> X, y = random_labels(10, 3)
    >>> X.shape, sorted(set(y.tolist()))
    ((10, 3), [-1, 1])
    """
    rng, X = gaussian_rows(n, d, seed)
    return X, _coins(rng, n)


def logistic(n: int, d: int, *, signal: float = 1.0, seed: int = 0) -> tuple[Floats, Array]:
    """n Gaussian points labelled by a logistic model: the setting of Candès and Sur.

    P(y = 1) = 1 / (1 + exp(−x·β)), where β has a random direction and ‖β‖ = `signal`.

    >>> X, y = logistic(100, 5, signal=2.0)
    >>> X.shape, y.shape
    ((100, 5), (100,))
    """
    require_number("signal", signal, allow_zero=True)
    rng, X = gaussian_rows(n, d, seed)
    return X, np.where(signal * (X @ _direction(rng, d)) > rng.logistic(size=n), 1, -1)


def bits(d: int, *, doubled: bool = False) -> Floats:
    """The d × d matrix whose row i is (−1, …, −1, 1, 0, …, 0), with the 1 in place i.

    Its margin falls like 2^(−d). Without normalising, the perceptron makes exactly (4ᵈ − 1)/3
    updates in any order, and ends at (1, 2, 4, …). `doubled` stacks two copies: noise can then
    make the system infeasible, or nearly so, which is where the heavy tail comes from.

    >>> bits(3).astype(int).tolist()
    [[1, 0, 0], [-1, 1, 0], [-1, -1, 1]]
    """
    require_integer("d", d, 1)
    require_flags(doubled=doubled)
    require_room((2 if doubled else 1) * d, d)
    A = np.eye(d) - np.tri(d, k=-1)
    return np.vstack([A, A]) if doubled else A


def yu(d: int, m: int, *, seed: int = 0) -> Floats:
    """The m × d feasible systems of Yu, Kılınç-Karzan and Carbonell (2014), with unit rows.

    For a Gaussian B, a random unit u and v uniform on [0, 1]ᵐ, A = B + (v − B u) uᵀ has A u = v.

    >>> yu(d=3, m=20).shape
    (20, 3)
    """
    require_integer("m", m, 1)
    rng, A = gaussian_rows(m, d, seed)
    u = _direction(rng, d)
    A += np.outer(rng.random(m) - A @ u, u)
    A /= row_norms(A)[:, None]
    return A


def gaussian_rows(n: int, d: int, seed: int) -> tuple[np.random.Generator, Floats]:
    require_integer("n", n, 1)
    require_integer("d", d, 1)
    require_integer("seed", seed)
    require_room(n, d)
    rng = np.random.default_rng(seed)
    return rng, rng.standard_normal((n, d))


def require_room(n: int, d: int) -> None:
    require_memory(16 * int(n) * int(d), f"an instance of {n:,} rows by {d:,} columns")


def _direction(rng: np.random.Generator, d: int) -> Floats:
    u = rng.standard_normal(d)
    return u / np.linalg.norm(u)


def _coins(rng: np.random.Generator, n: int) -> Array:
    return 2 * rng.integers(2, size=n) - 1


def _join_hulls(rng: np.random.Generator, X: Floats, y: Array, count: int) -> Array:
    """Relabel and move `count` random points, in place, so that both classes have one mean."""
    rows = rng.choice(len(X), count, replace=False)
    positive, negative = rows[::2], rows[1::2]
    y[positive], y[negative] = 1, -1
    half_gap = (X[positive].mean(axis=0) - X[negative].mean(axis=0)) / 2
    X[positive] -= half_gap
    X[negative] += half_gap
    return rows
