"""Prove "not separable" from weights on all the rows, for many labellings of the same points.

Let B's columns be independent, span those of [X 1], and have the least singular value σ. For any
μ, the nearest vector that cancels them exactly is within ‖Bᵀμ‖ / σ of it. If every entry of μ has
its row's sign and is larger than that, exact positive weights exist, and so does a witness.
Nothing but μ depends on the labels.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from separability._budget import Budget, require_memory
from separability._data.system import System
from separability._numeric.arrays import (
    TINY,
    UNIT_ROUNDOFF,
    Array,
    Block,
    Floats,
    Indices,
    joined,
    largest,
    row_norms,
    scale_columns,
    take_columns,
    used_columns,
)
from separability._numeric.blocked import Cholesky, cholesky, copied, gram, product
from separability._numeric.span import Span
from separability._proof.definite import least_singular_value
from separability._proof.enclosure import are_spanned
from separability._proof.precise import PreciseRows, powers_above
from separability._proof.thin import remainders

_CENTRE_SAMPLE = 31


class Centred(NamedTuple):
    """The columns of [X 1] that are not zero, centred and scaled, with the intercept's first."""

    P: Block
    columns: Indices  # of A
    change: Block  # A times it is P, but for rounding
    errors: Floats  # how far any entry of each column is from the exact one


@np.errstate(all="ignore")
def centred(system: System) -> Centred:
    """The system's signs play no part."""
    points, (count, width) = system.points, system.shape
    require_memory(24 * count * (points.entries_per_row + 1), f"a copy of {count:,} rows")
    X = points.take(slice(None))
    used, centre = used_columns(X), np.zeros(width)
    X = X if len(used) == X.shape[1] else take_columns(X, used)
    P = joined([np.ones((count, int(system.intercept))), X], axis=1)
    columns = np.append(np.full(int(system.intercept), width - 1), used)
    if system.intercept and isinstance(P, np.ndarray):
        sample = np.sort(X[:: -(-count // _CENTRE_SAMPLE)], axis=0)
        centre[used] = sample[len(sample) // 2]
        P -= centre[columns]
    sizes = largest(P, axis=0)
    scales = 1 / powers_above(np.where(sizes > 0, sizes, np.abs(centre[columns])))
    scale_columns(P, scales)
    shifts, places = centre[columns] * scales, np.arange(len(columns))
    at = np.append(columns, np.full(len(columns), width - 1)), np.tile(places, 2)
    change = sparse.csr_array((np.append(scales, -shifts), at), shape=(width, len(columns)))
    # The floats' own error, which centring does not shrink; then the subtraction and the scaling.
    errors = points.relative_error * (np.abs(shifts) + 2) + points.absolute_error * scales
    return Centred(P, columns, change, errors + UNIT_ROUNDOFF + TINY)


class _Independent(NamedTuple):
    B: Block
    factor: Cholesky  # of BᵀB
    sigma: float  # a lower bound, for the exact columns
    slip: float  # the exact Bᵀμ is within this times ‖μ‖ of the one in floats


class Balance:
    """The columns that weights must cancel: a basis, and what is left of the others beside it.

    A column that is nearly in the basis's span is replaced by its remainder, found in extra
    precision and stretched. One that seems to be exactly in it must be proved so.
    """

    def __init__(self, system: System, form: Centred, span: Span, budget: Budget) -> None:
        count, self._form, self._basis = system.shape[0], form, span.basis
        self._rows = PreciseRows(system, np.arange(count), budget)
        self._others = others = np.setdiff1d(np.arange(len(form.columns)), span.basis)
        self._directions, self._sizes = np.zeros((system.shape[1], 0)), np.zeros(0)
        if len(others):
            each, span = sparse.eye_array(len(others), format="csr"), span._replace(others=others)
            found = remainders(self._rows, form.P, np.ones(count), form.change, span, each)
            self._directions, self._sizes = found

    @property
    def thin(self) -> int:
        """How many columns depend on the basis nearly, but not exactly."""
        return int(np.count_nonzero(self._sizes))

    @cached_property
    def stretched(self) -> tuple[Floats, Floats]:
        """The remainders of the thin columns, and a bound on each entry's error."""
        is_thin = self._sizes > 0
        directions = self._directions[:, is_thin] / powers_above(self._sizes[is_thin])
        return self._rows.times(directions, accuracy=1e-12)

    @np.errstate(all="ignore")
    def refutes(self, signs: Array, weights: Array) -> Array:
        """Which columns of `signs` have an exact witness, as the weights in their column show."""
        if (found := self._independent) is None:
            return np.zeros(signs.shape[1], bool)
        B, budget = found.B, self._rows.budget
        signed = signs * weights.astype(np.float64)
        signed -= product(B, found.factor.solve(product(B.T, signed, budget), budget), budget)
        left = row_norms(product(B.T, signed, budget).T) + found.slip * row_norms(signed.T)
        # Doubling covers the rounding of the norms, and the constant their underflow.
        return (signs * signed).min(axis=0) > 2 * (left + 1e-140) / found.sigma

    @cached_property
    @np.errstate(all="ignore")
    def _independent(self) -> _Independent | None:
        form, budget, is_thin = self._form, self._rows.budget, self._sizes > 0
        kept = form.columns[np.append(self._basis, self._others[is_thin])]
        spanned = form.columns[self._others[~is_thin]]
        if not are_spanned(self._rows, spanned, kept, self._directions[:, ~is_thin]):
            return None
        # B lies in the span of the columns kept. If it has full rank, it spans them.
        B, errors = take_columns(form.P, self._basis), form.errors[self._basis]
        if self.thin:
            values, bounds = self.stretched
            B, errors = joined([B, values], axis=1), np.append(errors, bounds.max(axis=0))
        count, rank = B.shape
        require_memory(24 * rank**2, f"a Gram matrix of order {rank:,}")
        scales = 1 / powers_above(row_norms(B.T))
        scale_columns(B, scales)
        products = gram(B, budget)
        factor = cholesky(copied(products, budget), budget)
        if len(factor.kept) < rank:
            return None
        relative, size = (count + rank + 4) * UNIT_ROUNDOFF, math.sqrt(np.trace(products))
        # By Weyl's inequality, σ moves by no more than the norm of the errors.
        blur = 2 * math.sqrt(count) * math.hypot(*(errors * scales + TINY).tolist())
        sigma = least_singular_value(products, factor, relative, budget) - blur
        return _Independent(B, factor, sigma, relative * size + blur) if sigma > 0 else None
