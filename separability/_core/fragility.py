"""Does any plane still separate when the data's last bits change?

Let each entry move by a share δ of itself. A plane survives every such change exactly when
A w > δ |A| |w|. With t > δ |w| that is one more system of strict inequalities, in (w, t):

    A w − |A| t > 0,    t − δ w > 0,    t + δ w > 0.

So `auto` decides it, with proof. The intercept's 1 is exact, and has no t.
"""

from fractions import Fraction

import numpy as np
from scipy import sparse

from separability._problem.arrays import Block, Indices, densified, joined
from separability._problem.rationals import Rationals
from separability._problem.sources import Source
from separability._problem.system import System
from separability._proof.hyperplane import LAST_BITS


def sturdy_system(system: System) -> System:
    """The system above. Its first columns are the original w."""
    return System.bare(_SturdyRows(system))


class _SturdyRows(Source):
    def __init__(self, system: System) -> None:
        self.system = system
        count, width = system.shape
        self.features = features = system.points.shape[1]
        self.shape = count + 2 * features, width + features
        self.entries_per_row = 2 * system.points.entries_per_row + 1
        self._inherit_accuracy(system.points)
        self.magnitude = max(1.0, self.magnitude)
        self.share = LAST_BITS * self.resolution
        on_w = self.share * sparse.eye_array(features, width)
        on_t = sparse.eye_array(features)
        self.bounds = sparse.block_array([[-on_w, on_t], [on_w, on_t]], format="csr")

    def take(self, rows: slice | Indices) -> Block:
        own, extra = self._split(rows)
        A = self.system.take(own)
        block, bounds = joined([A, -abs(A[:, : self.features])], axis=1), self.bounds[extra]
        return joined([block, densified(bounds) if isinstance(A, np.ndarray) else bounds], axis=0)

    def exact(self, rows: Indices, columns: Indices) -> Rationals:
        own, extra = self._split(rows)
        width = self.system.shape[1]
        tops, bottoms = self.system.exact(own).in_columns(columns % width)
        tops[:, columns >= width] = -np.abs(tops[:, columns >= width])
        scale = Fraction(self.share).denominator
        bounds = (self.bounds[extra][:, columns].toarray() * scale).astype(np.int64).astype(object)
        return Rationals(np.vstack([tops * scale, bounds * bottoms]), bottoms * scale)

    def _split(self, rows: slice | Indices) -> tuple[Indices, Indices]:
        """Rising row numbers as those of the data and those of the bounds."""
        if isinstance(rows, slice):
            rows = np.arange(*rows.indices(self.shape[0]))
        count = self.system.shape[0]
        return rows[rows < count], rows[rows >= count] - count
