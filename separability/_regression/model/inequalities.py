"""Each family as rows A, such that its likelihood never falls along a w with A w ≥ 0."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from separability._budget import require_memory
from separability._problem.arrays import Array, Block, Indices, joined, scale_rows
from separability._regression.model.response import MIXED, Response


class Constraints(NamedTuple):
    A: Block
    equal: Array  # the rows held to A w = 0
    owners: Indices  # the row of X behind each row of A
    columns: Indices  # the column of X behind each column of A


def constraints(X: Block, response: Response) -> Constraints:
    """For the ordinal family, the first column of X is the intercept."""
    codes = response.codes.astype(np.intp)
    if response.family == "multinomial":
        return _multinomial(X, codes, len(response.classes))
    if response.family == "ordinal":
        return _ordinal(X, codes, len(response.classes))
    A = X.copy()
    scale_rows(A, np.where(codes == 0, -1.0, 1.0))  # a failure and a zero count both pull down
    return Constraints(A, codes == MIXED, np.arange(X.shape[0]), np.arange(X.shape[1]))


def _multinomial(X: Block, codes: Indices, classes: int) -> Constraints:
    """x·(w of the row's class − w of another) ≥ 0, with w = 0 for the first class."""
    require_memory(72 * X.size * (classes - 1), f"a model of {classes:,} classes")
    owners, others = np.nonzero(codes[:, None] != np.arange(classes))
    count, width = len(owners), X.shape[1]
    if isinstance(X, np.ndarray) and classes <= 8:
        signs = (np.eye(classes)[codes[owners]] - np.eye(classes)[others])[:, 1:]
        A: Block = np.multiply(signs[:, :, None], X[owners][:, None, :], order="C").reshape(
            count, -1
        )
    else:
        rows = sparse.coo_array(sparse.csr_array(X)[owners])
        own, other = (label[rows.row] * width + rows.col for label in (codes[owners], others))
        places = np.tile(rows.row, 2), np.concatenate([own, other])
        entries = np.concatenate([rows.data, -rows.data])
        A = sparse.csr_array((entries, places), shape=(count, classes * width))[:, width:]
    return Constraints(A, np.zeros(count, bool), owners, np.tile(np.arange(width), classes - 1))


def _ordinal(X: Block, codes: Indices, classes: int) -> Constraints:
    """The threshold under the row's class ≤ x·w ≤ the threshold over it."""
    under, over = np.flatnonzero(codes < classes - 1), np.flatnonzero(codes > 0)
    owners = np.concatenate([under, over])
    places = np.arange(len(owners)), np.concatenate([codes[under], codes[over] - 1])
    thresholds = sparse.csr_array((np.ones(len(owners)), places), shape=(len(owners), classes - 1))
    is_dense = isinstance(X, np.ndarray) and classes < 50
    A = joined([thresholds.toarray() if is_dense else thresholds, -X[owners][:, 1:]], axis=1)
    scale_rows(A, np.repeat([1.0, -1.0], [len(under), len(over)]))
    columns = np.concatenate([np.zeros(classes - 1, np.intp), np.arange(1, X.shape[1])])
    return Constraints(A, np.zeros(len(owners), bool), owners, columns)
