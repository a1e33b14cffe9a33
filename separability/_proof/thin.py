"""Columns that depend on others up to rounding, and the change of variables that mends them.

If column k is nearly A c, then A (eₖ − c) is tiny, but it is known: extra precision gives its
leading digits. Scaled up, it replaces column k, and the rows are then in general position again.
Nothing here is trusted, since any invertible change of variables keeps both planes and witnesses.
"""

from typing import NamedTuple

import numpy as np

from separability._budget import require_memory
from separability._numeric.arrays import (
    UNIT_ROUNDOFF,
    Block,
    Floats,
    densified,
    largest,
    matvec,
    take_columns,
)
from separability._numeric.blocked import product
from separability._numeric.span import Span
from separability._proof.precise import PreciseRows

_CLEAR = 2.0**16  # times its rounding; a remainder that large needs no extra precision
_BEYOND_PRECISION = 2.0**-84  # beside the terms that cancelled; anything smaller counts as zero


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
