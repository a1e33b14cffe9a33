"""Columns that depend on others up to rounding, and the change of variables that mends them.

If column k is nearly A c, then A (eₖ − c) is tiny, but it is known: extra precision gives its
leading digits. Scaled up, it replaces column k, and the rows are then in general position again.
Nothing here is trusted, since any invertible change of variables keeps both planes and witnesses.
"""

from typing import NamedTuple

import numpy as np

from separability._budget import Budget, require_memory
from separability._numeric.arrays import (
    UNIT_ROUNDOFF,
    Block,
    Floats,
    Indices,
    densified,
    largest,
    matvec,
    take_columns,
)
from separability._numeric.blocked import Cholesky, cholesky, gram, product
from separability._proof.precise import PreciseRows

THIN = 3e-5  # a column's distance from the others' span, beside its length
_CLEAR = 2.0**16  # times its rounding; a remainder that large needs no extra precision
_BEYOND_PRECISION = 2.0**-84  # beside the terms that cancelled; anything smaller counts as zero


class Span(NamedTuple):
    """A well-conditioned basis among a block's columns, and the columns nearly in its span."""

    factor: Cholesky  # of the basis's Gram matrix, at unit lengths
    lengths: Floats
    others: Indices

    @property
    def basis(self) -> Indices:
        return self.factor.kept

    def fit(self, block: Block, targets: Floats, budget: Budget) -> Floats:
        """Least squares on `block`, which holds the basis."""
        lengths = self.lengths[self.basis, None]
        return self.factor.solve(product(block.T, targets, budget) / lengths, budget) / lengths


def span_of(block: Block, budget: Budget, thin: float = THIN) -> Span:
    """The basis begins with the first column, unless that is zero."""
    width = block.shape[1]
    require_memory(16 * width**2, f"the rank of {width:,} columns")
    products = gram(block, budget)
    lengths = np.sqrt(products.diagonal())
    lengths[:1] *= 0.999  # which wins it the first pivot
    used = lengths > 1e-140
    inverse = used / np.where(used, lengths, 1)
    products *= inverse
    products *= inverse[:, None]
    factor = cholesky(products, budget, floor=thin**2)
    used[factor.kept] = False
    return Span(factor, lengths, np.flatnonzero(used))


class Remainders(NamedTuple):
    """What is left of some columns once the basis is taken out of them."""

    directions: Floats  # in A's variables, a column for each; A times it is what is left
    sizes: Floats  # of what is left; zero for a column that seems to depend on the basis exactly


@np.errstate(all="ignore")
def remainders(
    rows: PreciseRows, block: Block, norms: Floats, change: Block, span: Span, mixture: Block
) -> Remainders:
    """The remainders of `block[:, span.others] @ mixture`.

    `block` is the rows times `change`, and then divided by `norms`.
    """
    budget, basis, to_basis = rows.budget, take_columns(block, span.basis), change[:, span.basis]
    count = mixture.shape[1]
    require_memory(48 * count * (sum(block.shape) + change.shape[0]), "dependent columns")
    directions = densified(change[:, span.others] @ mixture)
    tops = largest(block, axis=0)

    def take_out_basis(left: Floats) -> tuple[Floats, Floats]:
        fitted = np.zeros((len(span.basis), count))
        for _ in range(2):  # the normal equations lose digits, which a second pass regains
            step = span.fit(basis, left, budget)
            left -= product(basis, step, budget)
            fitted += step
        directions[:] -= product(to_basis, fitted, budget)
        return largest(left, axis=0), matvec(np.abs(fitted.T), tops[span.basis])

    sizes, reach = take_out_basis(densified(take_columns(block, span.others) @ mixture))
    reach += tops[span.others] @ abs(mixture)
    noise = np.zeros(count)
    if (sizes < _CLEAR * max(UNIT_ROUNDOFF, rows.system.points.relative_error) * reach).any():
        values, errors = rows.times(directions, accuracy=1e-24)
        sizes = take_out_basis(values / norms[:, None])[0]
        noise = largest(errors / norms[:, None], axis=0)
    usable = (sizes > noise + _BEYOND_PRECISION * reach) & np.isfinite(directions.sum(axis=0))
    return Remainders(directions, np.where(usable, sizes, 0))
