"""Data as users make it, drawn from a seed: a source, features, finishing steps, then labels.

A list of hard cases gets met by a rule for that list. Drawn cases cannot be met in that way.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import chebyshev
from numpy.random import Generator, default_rng
from scipy import sparse, special
from scipy.interpolate import BSpline
from scipy.spatial.distance import cdist

MOST_ROWS, MOST_COLUMNS = 3000, 300


class Pipeline(NamedTuple):
    name: str
    X: Any
    y: np.ndarray


def _size(rng: Generator, low: float, high: float) -> int:
    return round(_spread(rng, low, high))


def _spread(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _width(rng: Generator) -> int:
    return _size(rng, 8, MOST_COLUMNS)


def _standard(X):
    return (X - X.mean(axis=0)) / np.where(X.std(axis=0) > 0, X.std(axis=0), 1)


def _unit_interval(X):
    return (X - X.min(axis=0)) / np.where(np.ptp(X, axis=0) > 0, np.ptp(X, axis=0), 1)


def _grid(rng):
    return np.linspace(0, 1, _width(rng))


def _low_rank(n, rng):
    rank = _size(rng, 2, 20)
    return rng.normal(size=(n, rank)) @ rng.normal(size=(rank, _width(rng)))


def _clusters(n, rng):
    centres = rng.normal(size=(_size(rng, 2, 30), _size(rng, 2, 50)))
    X = centres[rng.integers(len(centres), size=n)]
    return X + _spread(rng, 1e-4, 1) * rng.normal(size=X.shape)


def _peaks(n, rng):
    widths = _spread(rng, 0.003, 0.1) * rng.uniform(1, 5, (n, 1))
    return np.exp(-((_grid(rng) - rng.random((n, 1))) ** 2) / widths)


SOURCES: dict[str, Callable] = {
    "uniform": lambda n, rng: rng.random((n, _size(rng, 1, 4))),
    "gaussian": lambda n, rng: rng.normal(size=(n, _size(rng, 1, 100))),
    "lognormal": lambda n, rng: rng.lognormal(0, _spread(rng, 0.5, 6), (n, _size(rng, 1, 60))),
    "counts": lambda n, rng: 1.0 * rng.poisson(_spread(rng, 0.1, 30), (n, _size(rng, 2, 60))),
    "prices": lambda n, rng: rng.lognormal(3, 1, (n, _size(rng, 1, 20))).round(2),
    "years": lambda n, rng: 1.0 * rng.integers(1950, 2025, (n, _size(rng, 1, 3))),
    "walk": lambda n, rng: rng.normal(size=(n, _size(rng, 1, 5))).cumsum(axis=0),
    "waves": lambda n, rng: np.sin(np.outer(np.arange(n), rng.uniform(0.01, 0.3, 2))),
    "decays": lambda n, rng: np.exp(-rng.uniform(0.1, 3, (n, 1)) * _grid(rng) * _size(rng, 3, 50)),
    "peaks": _peaks,
    "low rank": _low_rank,
    "clusters": _clusters,
}


def _each_column(basis):
    """A basis of a few columns, each on the unit interval."""

    def features(X, rng):
        columns = _unit_interval(X[:, rng.permutation(X.shape[1])[: _size(rng, 1, 4)]]).T
        size = max(4, _width(rng) // len(columns))
        return np.hstack([basis(x, size) for x in columns])

    return features


def _spline(x, size):
    knots = np.r_[[0] * 3, np.linspace(0, 1, size - 2), [1] * 3]
    return BSpline.design_matrix(x, knots, 3).toarray()


def _fourier(x, size):
    angles = np.outer(x, np.arange(1, size // 2 + 1))
    return np.hstack([np.sin(angles), np.cos(angles)])


def _kernel(shape):
    """Similarities to some of the rows, or to all of them."""

    def features(X, rng):
        Z = _standard(X)
        distances = cdist(Z, Z[rng.permutation(len(Z))[: _width(rng)]])
        return shape(distances / (distances.mean() or 1) / _spread(rng, 0.2, 3))

    return features


def _layer(activation):
    def features(X, rng):
        weights = rng.normal(size=(X.shape[1], _width(rng))) / np.sqrt(X.shape[1])
        inputs = _standard(X) @ weights * _spread(rng, 0.3, 3)
        return activation(inputs + rng.normal(size=weights.shape[1]))

    return features


def _lags(X, rng):
    window = _size(rng, 1, 30)
    series = np.convolve(X[:, 0], np.hanning(window + 2), "full")[: len(X)]
    return np.column_stack([np.roll(series, lag) for lag in range(_size(rng, 4, 100))])


def _products(X, rng):
    X = np.c_[X[:, :20], np.ones(len(X))]
    factors = np.sort(rng.integers(X.shape[1], size=(_width(rng), _size(rng, 2, 6))), axis=1)
    return X[:, np.unique(factors, axis=0)].prod(axis=2)


FEATURES: dict[str, Callable] = {
    "powers": _each_column(lambda x, size: x[:, None] ** np.arange(1, min(size, 40) + 1)),
    "chebyshev": _each_column(lambda x, size: chebyshev.chebvander(2 * x - 1, size)[:, 1:]),
    "fourier": _each_column(_fourier),
    "splines": _each_column(_spline),
    "hinges": _each_column(lambda x, size: np.maximum(x[:, None] - np.arange(size) / size, 0)),
    "one-hot": _each_column(lambda x, size: np.eye(size + 1)[(x * size).astype(int)]),
    "gaussian kernel": _kernel(lambda r: np.exp(-(r**2))),
    "laplace kernel": _kernel(lambda r: np.exp(-r)),
    "cauchy kernel": _kernel(lambda r: 1 / (1 + r**2)),
    "relu": _layer(lambda H: np.maximum(H, 0)),
    "tanh": _layer(np.tanh),
    "random cosines": _layer(np.cos),
    "lags": _lags,
    "products": _products,
    "running sums": lambda X, rng: X.cumsum(axis=1),
}


def _repeats(X, rng):
    copies = _size(rng, 2, 6)
    X = np.repeat(X[: max(10, len(X) // copies)], copies, axis=0)
    noise = 10.0 ** rng.integers(-16, -1) * rng.normal(size=X.shape)
    return X * (1 + noise) if rng.random() < 0.5 else X + noise * X.std(axis=0)


FINISHES: dict[str, Callable] = {
    "standardised": lambda X, rng: _standard(X),
    "min-max": lambda X, rng: _unit_interval(X),
    "unit rows": lambda X, rng: X / (np.linalg.norm(X, axis=1, keepdims=True) + 1e-12),
    "layer norm": lambda X, rng: _standard(X.T).T,
    "softmax": lambda X, rng: special.softmax(_standard(X), axis=1),
    "log": lambda X, rng: np.log1p(np.abs(X)),
    "units": lambda X, rng: X * 10.0 ** rng.uniform(-4, 4, X.shape[1]),
    "repeats": _repeats,
}

CASTS: dict[str, Callable] = {
    "float32": lambda X, rng: X.clip(-1e38, 1e38).astype(np.float32),
    "float16": lambda X, rng: X.clip(-6e4, 6e4).astype(np.float16),
    "rounded": lambda X, rng: X.round(rng.integers(2, 7)),
    "sparse": lambda X, rng: sparse.csr_array(X),
}


def _by_plane(X, rng, share=0.5):
    scores = _standard(X) @ rng.normal(size=X.shape[1])
    return scores > np.quantile(scores, 1 - share)


def _flipped(X, rng):
    y = _by_plane(X, rng)
    y[rng.choice(len(y), _size(rng, 1, 10), replace=False)] ^= True
    return y


LABELS: dict[str, Callable] = {
    "planted": _by_plane,
    "flipped": _flipped,
    "curved": lambda X, rng: np.sin(_size(rng, 2, 10) * _standard(X.sum(axis=1))) > 0,
    "rare": lambda X, rng: _by_plane(X, rng, share=0.02),
    "rare at random": lambda X, rng: rng.permutation(len(X)) < _size(rng, 1, 10),
    "random": lambda X, rng: rng.random(len(X)) < 0.5,
}


def pipeline(seed: int, most_rows: int = MOST_ROWS) -> Pipeline:
    """The data of one seed, named by its steps."""
    rng, names = default_rng(seed), []

    def drawn(steps):
        names.append(str(rng.choice(list(steps))))
        return steps[names[-1]]

    X = drawn(SOURCES)(_size(rng, 40, most_rows), rng)
    for _ in range(rng.choice(3, p=[0.15, 0.65, 0.2])):
        features = drawn(FEATURES)(X, rng)
        X = np.hstack([features, X])[:, :MOST_COLUMNS] if rng.random() < 0.25 else features
    for _ in range(rng.choice(3, p=[0.4, 0.4, 0.2])):
        X = drawn(FINISHES)(X, rng)
    stored = drawn(CASTS)(X, rng) if rng.random() < 0.4 else X
    y = drawn(LABELS)(X, rng)
    y[0] ^= y.all() or not y.any()
    return Pipeline(", ".join(names), stored, y)
