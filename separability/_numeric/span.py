"""Which columns span the others, as far as a Gram matrix can tell."""

from typing import NamedTuple

import numpy as np

from separability._budget import Budget, require_memory
from separability._numeric.arrays import Block, Floats, Indices
from separability._numeric.blocked import Cholesky, cholesky, gram, product

THIN = 3e-5  # a column's distance from the others' span, beside its length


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
