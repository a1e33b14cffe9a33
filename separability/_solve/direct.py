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
    (count, width), points = system.shape, system.points
    if count * width**2 > MOST_WORK or not isinstance(X := points.take(slice(None)), np.ndarray):
        return None
    columns = np.ones((width, count))  # of A, since numpy reduces a long row soonest
    features = columns[: X.shape[1]]
    features[:] = X.T
    if system.intercept:
        features -= (centre := np.add.reduce(features, 1, keepdims=True) / count)
    sizes = np.maximum.reduce(np.abs(columns), 1)
    spreads = sizes.tolist()[: len(features)]
    if not (1e-100 < max(spreads) / TINY_GAP < min(spreads) and sum(spreads) < 1e100):
        return None
    columns /= sizes[:, None]
    norms = np.sqrt(np.add.reduce(columns * columns))
    if not (system.intercept or norms.min() > 1e-100):
        return None
    columns *= system.signs / norms
    plane, rows = solved_directly(columns.T, _ROOM)
    if plane is None:
        return None if rows is None else Proposal(1, "not separable", rows=rows)
    w = plane / sizes
    if system.intercept:
        w[-1] -= w[:-1].dot(centre[:, 0])
    return Proposal(1, "separable", plane=w)


def solved_directly(A: Floats, room: float) -> tuple[Floats | None, Indices | None]:
    """For unit rows: a w whose least score is 1, or the rows of a witness; neither if in doubt.

    The solver's time grows with the rows, so it gets those that a least-squares plane serves worst.
    """
    count, width = A.shape
    rows, most = np.arange(count), 4 * width
    if count > 9 * width:
        products = A.T.dot(A)
        products.flat[:: width + 1] += 1e-3
        rough = A.dot(lapack.dposv(products, np.add.reduce(A))[1])
        # Where it fails many rows, the worst all lean one way, and a witness needs others too.
        is_mixed = np.count_nonzero(rough < 0) > count / 4
        rows = rows[:: count // most] if is_mixed else rough.argpartition(most)[:most]
    while (weights := by_least_squares(part := A[rows])) is not None:
        v = weights.dot(part)
        if (length := v.dot(v)) < 1e-24:
            return None, np.array(sorted(rows[weights > 0].tolist()))
        scores = A.dot(v)
        level, least = min(scores[rows].tolist()), np.minimum.reduce(scores)
        if not level > max(1e-12, room * length**0.5):
            break
        if least >= 0.999 * level:
            return v / least, None
        rows = np.concatenate([rows, (scores < 0.999 * level).nonzero()[0]])
    return None, None
