"""Penalised linear fits in single precision. They rank and propose, and prove nothing."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np
from scipy import sparse

from separability._budget import Budget, require_memory
from separability._data.sources import Source
from separability._numeric.arrays import (
    Array,
    Block,
    Floats,
    Indices,
    exponents,
    joined,
    largest,
    scale_columns,
)
from separability._numeric.blocked import single_product

# From scores, with a column for each fit, to each fit's total loss and its slope in every score.
Loss: TypeAlias = Callable[[Array], tuple[Array, Array]]

_MOST_ENTRIES = 2**26
_MEMORY, _HALVINGS = 8, 20  # of L-BFGS: the steps that it remembers, and those of a line search
_ALIKE = np.log(3)  # the ratio within which spreads are alike
_FURTHEST = 1e6  # in spreads: a row outside the sample must not overflow single precision


class Standardised:
    """A copy of the rows, or of a sample of very many, with columns of like spread.

    A fit is a column v of coefficients, then the intercept. Sparse rows stay sparse: their mean is
    taken off the scores instead. The spread of a column is counted over its nonzero entries, so
    that a rare word or category does not outweigh the common ones.
    """

    def __init__(
        self, points: Source, intercept: bool, rng: np.random.Generator, budget: Budget
    ) -> None:
        count, width = points.shape
        size = max(2, int(_MOST_ENTRIES / max(1, points.entries_per_row)))
        self.rows: Indices = np.arange(count)
        if size < count:
            self.rows = np.sort(rng.choice(count, size, replace=False))
            points, count = points.subset(self.rows), size
        require_memory(10 * count * points.entries_per_row, f"a fit to {count:,} rows")
        self.intercept = intercept

        def blocks() -> Iterator[Block]:
            for span in points.spans():
                budget.check()
                yield points.take(span)

        sizes = np.zeros(width)
        for block in blocks():
            sizes = np.maximum(sizes, largest(block, axis=0))
        self.units = np.ldexp(1.0, -exponents(sizes).clip(-1000))
        self.origin = np.zeros(width)  # a row, so that a constant column becomes exactly zero
        if intercept and isinstance(first := points.take(slice(0, 1)), np.ndarray):
            self.origin = first[0] * self.units
        self.gains = np.ones(width)

        sums, squares, filled = np.zeros((3, width))
        for block in blocks():
            filled += (block != 0).sum(axis=0)
            block = self._shifted(block)
            sums += block.sum(axis=0)
            squares += (block * block).sum(axis=0)
        mean = sums / count * intercept
        scatter = squares - count * mean**2
        varies = scatter > 1e-12 * squares
        gains = np.zeros(width)
        if varies.any():
            gains[varies] = _gains(np.sqrt(scatter[varies] / filled[varies]), self.units[varies])
            gains /= np.sqrt(scatter @ gains**2 / count)  # rows have norms near 1
        self.gains = gains
        self.mean = (mean * self.gains).astype(np.float32)
        self.Z = joined([self.copy_of(block) for block in blocks()], axis=0)

    def _shifted(self, block: Block) -> Block:
        if isinstance(block, np.ndarray):
            block = block * self.units
            block -= self.origin
            return block
        block = sparse.csr_array(block, copy=True)
        scale_columns(block, self.units)
        return block

    @np.errstate(all="ignore")
    def copy_of(self, block: Block) -> Block:
        """Any rows of the points, in the form of `Z`."""
        block = self._shifted(block)
        scale_columns(block, self.gains)
        values = block if isinstance(block, np.ndarray) else block.data
        np.clip(values, -_FURTHEST, _FURTHEST, out=values)
        return block.astype(np.float32)

    def rescaled(self, factors: Array, V: Array) -> Array:
        """Multiply the columns by positive factors, and return the same fits in the new units."""
        factors = factors.astype(np.float32)
        scale_columns(self.Z, factors)
        self.gains, self.mean = self.gains * factors, self.mean * factors
        return V / np.append(factors, np.float32(1))[:, None]

    def zeros(self, fits: int) -> Array:
        return np.zeros((len(self.mean) + 1, fits), np.float32)

    def scores(self, V: Array, Z: Block = None) -> Array:
        return single_product(self.Z if Z is None else Z, V[:-1]) + (
            V[-1] - _dots(self._mean, V[:-1])
        )

    def gradient(self, slopes: Array) -> Array:
        totals = slopes.sum(axis=0)
        return np.vstack(
            [single_product(self.Z.T, slopes) - self._mean * totals, totals * self.intercept]
        )

    @property
    def _mean(self) -> Array:
        return self.mean[:, None]

    @np.errstate(all="ignore")
    def plane(self, v: Array) -> Floats:
        """The w of one fit, in the units of the points."""
        v = v.astype(np.float64)
        coef = v[:-1] * self.gains
        offset = v[-1] - v[:-1] @ self.mean - coef @ self.origin
        return np.append(coef * self.units, offset) if self.intercept else coef * self.units

    def descend(
        self, loss: Loss, ridge: float, V: Array, steps: int, tolerance: float, budget: Budget
    ) -> Iterator[tuple[Array, Array]]:
        """Minimise loss + ½ ridge ‖coefficients‖² by L-BFGS. Yields V and its scores at each step.

        Each column of V is a fit of its own, but they share their passes over the rows. It ends
        when no fit's objective falls by more than the share `tolerance`.
        """
        ridges = np.full((len(V), 1), ridge, np.float32)
        ridges[-1] = 0

        def objective(V: Array, scores: Array) -> tuple[Array, Array]:
            total, slopes = loss(scores)
            return total + _dots(V, ridges * V) / 2, slopes

        scores = self.scores(V)
        value, slopes = objective(V, scores)
        gradient = self.gradient(slopes) + ridges * V
        history: list[tuple[Array, Array, Array]] = []
        for _ in range(steps):
            budget.check()
            direction = _direction(gradient, history, value)
            change, descent = self.scores(direction), _dots(direction, gradient)
            length = (descent < 0).astype(np.float32)
            for _ in range(_HALVINGS):  # a trial costs no pass, as scores are linear in V
                trial, slopes = objective(V + length * direction, scores + length * change)
                too_far = ~(trial <= value * (1 + 1e-6) + 1e-4 * length * descent)
                if not too_far.any():
                    break
                length[too_far] /= 3
            else:
                return
            V, scores = V + length * direction, scores + length * change
            yield V, scores
            if (value - trial <= tolerance * value).all():
                return
            previous, value = gradient, trial
            gradient = self.gradient(slopes) + ridges * V
            step, turn = length * direction, gradient - previous
            bend = _dots(step, turn)
            history = [*history[1 - _MEMORY :], (step, turn, _ratio(bend > 1e-20, bend))]


def logistic(signs: Array, weights: Array | float = 1.0) -> Loss:
    """Σ weight · log(1 + exp(−sign · score))."""

    def loss(scores: Array) -> tuple[Array, Array]:
        margins = signs * scores
        tail = np.exp(-np.minimum(np.abs(margins), 50))
        losses = np.log(1 + tail) - np.minimum(margins, 0)
        wrong = np.where(margins > 0, tail, 1) / (1 + tail)
        return (weights * losses).sum(axis=0, dtype=np.float64), -signs * weights * wrong

    return loss


def _gains(spreads: Floats, units: Floats) -> Floats:
    """Factors that level the spreads, unless they are alike: in embeddings they carry meaning."""
    logs = np.log(spreads) - np.log(units)
    low, middle, high = np.quantile(logs, [0.05, 0.5, 0.95])
    are_alike = (np.abs(logs - middle) < _ALIKE) & (high - low < _ALIKE)
    return np.exp((logs - middle) * are_alike) / spreads


def _direction(gradient: Array, history: list[tuple[Array, Array, Array]], value: Array) -> Array:
    """The two-loop recursion (Nocedal 1980), for all fits at once."""
    direction, shares = -gradient, []
    for step, turn, inverse in reversed(history):
        shares.append(inverse * _dots(step, direction))
        direction = direction - shares[-1] * turn
    scale = _ratio(value, _dots(gradient, gradient))
    if history:
        _, turn, inverse = history[-1]
        scale = np.where(inverse > 0, _ratio(1, inverse * _dots(turn, turn)), scale)
    direction = direction * scale
    for (step, turn, inverse), share in zip(history, reversed(shares), strict=True):
        direction += (share - inverse * _dots(turn, direction)) * step
    return direction


def _ratio(top: Array | float, bottom: Array) -> Array:
    return np.where(bottom > 1e-20, top / np.maximum(bottom, 1e-20), 0).astype(np.float32)


def _dots(left: Array, right: Array) -> Array:
    return np.einsum("ij,ij->j", left, right)
