"""Array types, and the few operations that numpy and scipy.sparse spell differently."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.linalg import blas

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Array: TypeAlias = NDArray[Any]
Block: TypeAlias = Any  # float64 rows: an ndarray or a scipy.sparse.csr_array

UNIT_ROUNDOFF = 2.0**-53
TINY = 2.0**-1074


def matvec(block: Block, vector: Floats) -> Floats:
    """block @ vector. For vector @ block, pass block.T.

    numpy and scipy each ship a BLAS, and taking turns makes their idle threads fight for cores,
    at twice the cost or worse. The factorisations are scipy's, so large products use it too.
    """
    if isinstance(block, np.ndarray) and block.size > 4096:
        if block.flags.c_contiguous:
            return blas.dgemv(1.0, block.T, vector, trans=1)
        if block.flags.f_contiguous:
            return blas.dgemv(1.0, block, vector)
        return np.einsum("ij,j->i", block, vector)  # scipy would copy it; this uses no BLAS
    return block @ vector


def dot(left: Floats, right: Floats) -> float:
    return blas.ddot(left, right) if len(left) else 0.0


def densified(block: Block) -> Floats:
    return block if isinstance(block, np.ndarray) else block.toarray()


def sparsified(block: Floats) -> Block:
    """As CSR, several times sooner than scipy's constructor."""
    count, width = block.shape
    places = np.flatnonzero(block != 0)
    starts = np.searchsorted(places, np.arange(count + 1) * width)
    kind = np.int32 if block.size < 2**31 else np.intp
    columns = places - np.repeat(np.arange(count) * width, np.diff(starts))
    parts = block.ravel()[places], columns.astype(kind), starts.astype(kind)
    return sparse.csr_array(parts, shape=block.shape)


def take_columns(block: Block, columns: Indices) -> Block:
    """block[:, columns], which numpy's own indexing would turn column-major, and slowly."""
    return block.take(columns, axis=1) if isinstance(block, np.ndarray) else block[:, columns]


def used_columns(block: Block) -> Indices:
    """The columns that hold anything but zero."""
    if isinstance(block, np.ndarray):
        return np.flatnonzero(block.any(axis=0))
    return np.flatnonzero(np.bincount(block.indices[block.data != 0]))


def largest(block: Block, axis: int) -> Floats:
    """The largest magnitude in each column (axis 0) or row (axis 1)."""
    if isinstance(block, np.ndarray):
        return np.maximum(block.max(axis, initial=0), -block.min(axis, initial=0))
    sizes = np.zeros(block.shape[1 - axis])
    np.maximum.at(sizes, block.tocoo(copy=False).coords[1 - axis], np.abs(block.data))
    return sizes


def exponents(values: Floats) -> Array:
    """The e with 2**(e - 1) <= |value| < 2**e; 0 for zero."""
    return np.frexp(values)[1]


def row_norms(block: Block) -> Floats:
    """Euclidean norms, for entries whose squares neither overflow nor underflow."""
    if isinstance(block, np.ndarray):
        return np.sqrt(np.einsum("ij,ij->i", block, block))
    return np.sqrt(block.power(2).sum(axis=1))


def scale_rows(block: Block, factors: Array) -> None:
    """Multiply each row by its factor, in place."""
    if isinstance(block, np.ndarray):
        block *= factors[:, None]
    else:
        block.data *= np.repeat(factors, np.diff(block.indptr))


def scale_columns(block: Block, factors: Floats) -> None:
    """Multiply each column by its factor, in place."""
    if isinstance(block, np.ndarray):
        block *= factors
    else:
        block.data *= factors[block.indices]


def joined(blocks: list[Block], axis: int) -> Block:
    """Concatenate into a new block, which is sparse if any part is."""
    if all(isinstance(block, np.ndarray) for block in blocks):
        return np.concatenate(blocks, axis=axis)
    stack = sparse.hstack if axis else sparse.vstack
    return stack([sparse.csr_array(block) for block in blocks], format="csr")
