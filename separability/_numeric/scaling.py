"""Centring and scaling that floating-point solvers need, and the way back from them."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import blas

from separability._numeric.arrays import (
    Array,
    Block,
    Floats,
    dot,
    exponents,
    largest,
    row_norms,
    scale_columns,
    scale_rows,
)

_CENTRE_SAMPLE = 31


@dataclass(frozen=True, eq=False)
class Scaling:
    """How `rescale` changed some rows. A plane or a witness of either form is one of the other."""

    centre: Floats | None  # subtracted from the points, before the columns were scaled
    powers: Array  # column j was divided by 2**powers[j]
    norms: Floats  # then row i was divided by norms[i]

    @np.errstate(all="ignore")
    def original_plane(self, v: Floats) -> tuple[Floats, float]:
        """The w for the original rows, and the factor by which all its scores are multiplied."""
        w = np.ldexp(v, self.shift - self.powers)
        if self.centre is not None:
            w[-1] -= dot(self.centre, w[:-1])
        return w, 2.0**self.shift

    @np.errstate(all="ignore")
    def scaled_plane(self, w: Floats, factor: float) -> Floats:
        """The inverse of `original_plane`."""
        v = w.copy()
        if self.centre is not None:
            v[-1] += dot(self.centre, w[:-1])
        return np.ldexp(v, self.powers) / factor

    def original_weights(self, weights: Floats) -> Floats:
        return weights / self.norms

    @property
    def shift(self) -> int:
        """The power of two that keeps w in float64's range."""
        high, low = int(self.powers.max()), int(self.powers.min())
        return (high + low - 1) // 2 if max(high, -low) > 500 else 0


def rescale(block: Block, intercept: bool) -> Scaling:
    """Centre dense points, bring the columns to one size and the rows to norm 1, in place."""
    centre = centre_of(block) if intercept and isinstance(block, np.ndarray) else None
    subtract_centre(block, centre)
    scaling = rescale_columns(block, largest(block, axis=0), centre)
    return replace(scaling, norms=unit_rows(block))


def centre_of(block: Floats) -> Floats:
    """The median of some points. It is one of the values, so a constant column becomes zero."""
    sample = block[:: -(-len(block) // _CENTRE_SAMPLE)]
    middle = np.sort(sample[:, :-1] * sample[:, -1:], axis=0)[len(sample) // 2]
    return np.where(np.abs(middle) < 2.0**969, middle, 0.0)  # or a difference may overflow


def subtract_centre(block: Floats, centre: Floats | None) -> Floats:
    """In place, from signed rows whose last column is the intercept's."""
    if centre is not None and centre.any():
        _subtract_outer(block, block[:, -1].copy(), np.append(centre, 0.0))
    return block


@np.errstate(all="ignore")
def rescale_columns(block: Block, sizes: Floats, centre: Floats | None) -> Scaling:
    powers = np.maximum(exponents(sizes), -1022)
    scale_columns(block, np.ldexp(1.0, -powers))
    return Scaling(centre, powers, np.ones(block.shape[0]))


@np.errstate(all="ignore")
def unit_rows(block: Block) -> Floats:
    """Divide each row by its norm, in place. Returns the norms."""
    norms = row_norms(block)
    norms[norms < 1e-150] = 1
    scale_rows(block, 1 / norms)
    return norms


def _subtract_outer(block: Floats, left: Floats, right: Floats) -> None:
    """block -= left rightᵀ, with no temporary as large as the block."""
    if block.flags.c_contiguous:
        blas.dger(-1.0, right, left, a=block.T, overwrite_a=True)
    elif block.flags.f_contiguous:
        blas.dger(-1.0, left, right, a=block, overwrite_a=True)
    else:
        block -= np.outer(left, right)
