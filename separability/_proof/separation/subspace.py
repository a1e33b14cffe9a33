"""A subspace that holds the cone A w ≥ 0, which shrinks as rows are found to be zero on it."""

import numpy as np

from separability._budget import Budget
from separability._numeric.arrays import Array, Floats, Indices
from separability._proof.separation.null_space import certified_null_space, null_space
from separability._proof.separation.reduced import Reduced
from separability._proof.separation.rows import Rows, Vector, axes, sample


class RoundingMatters(Exception):
    """The next step could turn on the last bits of a computed column."""


class Subspace:
    """Its basis, and the rows, `untied`, that are not zero all over it.

    If `watchful`, it raises `RoundingMatters` rather than let a computed column's last bits decide.
    """

    def __init__(
        self, A: Rows, budget: Budget, basis: list[Vector] | None = None, watchful: bool = False
    ) -> None:
        self.budget, self.watchful, self.rng = budget, watchful, np.random.default_rng(0)
        self.reduced = Reduced(A, axes(range(A.shape[1])) if basis is None else basis, budget)
        self.untied = self.reduced.nonzero_rows

    @property
    def basis(self) -> list[Vector]:
        return self.reduced.basis

    def tie(self, tied: Array | None = None) -> list[Vector]:
        """Demand A w = 0 on the rows of this mask, by default on all. Returns the new basis."""
        tied = np.ones(self.untied.max(initial=0) + 1, bool) if tied is None else tied
        while len(rows := np.flatnonzero(tied[self.untied])):
            self.restrict(self.vanishing(sample(rows, self.batch, self.rng)))
        return self.basis

    @property
    def batch(self) -> int:
        return (4 if self.reduced.A.is_dense else 40) * len(self.basis) + 300

    def balanced(self, rows: Indices, weights: Floats | None) -> list[Vector] | None:
        """As `certified_null_space`. Here and below, rows are positions among the untied."""
        return certified_null_space(self.reduced, rows, weights, self.budget, self.watchful)

    def vanishing(self, rows: Indices) -> list[Vector]:
        """A basis of the part on which these rows are zero."""
        if (basis := self.balanced(rows, None)) is not None:
            return basis
        self.require_typed(self.basis)
        return null_space(self.reduced.A[rows], self.basis, self.budget)

    def restrict(self, basis: list[Vector]) -> None:
        self.require_typed([vector for vector in basis if len(vector) > 1])
        self.reduced = Reduced(self.reduced.A, basis, self.budget)
        self.untied = self.untied[self.reduced.nonzero_rows]

    def require_typed(self, vectors: list[Vector]) -> None:
        if self.watchful and self.reduced.A.is_computed_on(vectors):
            raise RoundingMatters
