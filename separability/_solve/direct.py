"""Tiny systems, on which each call into numpy costs more than its arithmetic."""

import numpy as np
from scipy.linalg import lapack

from separability._data.system import System
from separability._numeric.arrays import Floats, Indices
from separability._numeric.nearest_point import by_least_squares
from separability._solve.protocol import Proposal
from separability._solve.working_set import TINY_GAP

MOST_WORK = 2e4  # rows × columns², up to which non-negative least squares beats Newton's method
_ROOM = 1e-4  # a margin, on unit rows, that leaves no doubt that the scaling was good enough


@np.errstate(all="ignore")
def first_try(system: System) -> Proposal | None:
    """A plane or a witness, if the system is tiny and its columns need no careful scaling."""
    count, width = system.shape
    if count * width**2 > MOST_WORK or not isinstance(A := system.take(slice(None)), np.ndarray):
        return None
    if system.intercept:
        centre = A[:, -1] @ A / count
        centre[-1] = 0
        A = A - A[:, -1:] * centre
    sizes = np.abs(A).max(axis=0)
    features = sizes[: width - system.intercept].tolist()
    if not 1e-100 < max(features) / TINY_GAP < min(features) < 1e100:
        return None
    A = A / sizes
    A /= np.sqrt((A * A).sum(axis=1, keepdims=True))
    plane, rows = solved_directly(A, _ROOM) if np.isfinite(A).all() else (None, None)
    if plane is None:
        return None if rows is None else Proposal(1, "not separable", rows=rows)
    w = plane / sizes
    if system.intercept:
        w[-1] -= centre @ w
    return Proposal(1, "separable", plane=w)


def solved_directly(A: Floats, room: float) -> tuple[Floats | None, Indices | None]:
    """For unit rows: a w whose least score is 1, or the rows of a witness; neither if in doubt.

    The solver's time grows with the rows, so it gets those that a least-squares plane serves worst.
    """
    count, width = A.shape
    rows, most = np.arange(count), 6 * width
    if count > 1.5 * most:
        rough = lapack.dposv(A.T @ A + 1e-3 * np.eye(width), A.sum(axis=0))[1]
        rows = (A @ rough).argpartition(most)[:most]
    while (weights := by_least_squares(part := A[rows])) is not None:
        v = weights @ part
        if (length := v @ v) < 1e-24:
            return None, np.sort(rows[weights > 0])
        scores = A @ v
        level = scores[rows].min()
        if not level > max(1e-12, room * length**0.5):
            break
        if scores.min() >= 0.999 * level:
            return v / scores.min(), None
        rows = np.append(rows, np.flatnonzero(scores < 0.999 * level))
    return None, None
