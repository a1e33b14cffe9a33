"""What to do once some rows of a working set nearly cancel, given how their columns depend."""

import numpy as np
from scipy import sparse
from scipy.linalg import blas

from separability._budget import require_memory
from separability._numeric.arrays import (
    Block,
    Floats,
    Indices,
    densified,
    joined,
    matvec,
    take_columns,
    used_columns,
)
from separability._numeric.blocked import triangular_solve
from separability._numeric.span import Span, span_of
from separability._numeric.support import irreducible_support
from separability._proof.precise import PreciseRows
from separability._proof.thin import remainders
from separability._solve.working_set import Frame, WorkingSet


class Dependence:
    """A basis for the columns on the rows `among`, and whether the others leave its span."""

    def __init__(
        self, work: WorkingSet, among: Indices, rng: np.random.Generator, thin: float
    ) -> None:
        self.work, self.among = work, among
        block = work.A if len(among) == work.A.shape[0] else work.A[among]
        self.columns = used_columns(block)
        most = max(2 * len(work.rows), 1000)
        if len(self.columns) > most:  # that many have the full rank, unless they are very sparse
            self.columns = np.sort(rng.choice(self.columns, most, replace=False))
        self.block = (
            block if len(self.columns) == block.shape[1] else take_columns(block, self.columns)
        )
        self.precise = PreciseRows(work.system, work.rows[among], work.budget)
        self.span: Span = span_of(self.block, work.budget, thin)
        mixture = rng.standard_normal((len(self.span.others), 1))
        self.is_thin = bool(mixture.size and self._remainders(mixture)[1].any())

    def cancelling(self, weights: Floats) -> Floats:
        """The weights nearest to these, on the rows `among`, that cancel the basis."""
        basis, weights = take_columns(self.block, self.span.basis), weights[self.among]
        for _ in range(3):
            weights = weights - matvec(
                basis, self.span.fit(basis, weights[:, None], self.work.budget)[:, 0]
            )
        return weights

    def support(self, weights: Floats) -> Indices:
        """Few of the working set's rows that cancel the basis, from `cancelling` weights."""
        budget, basis = self.work.budget, self.span.basis
        return self.among[irreducible_support(self.block, weights, budget, basis)]

    def stretched(self) -> Frame:
        """The frame in which each column that nearly depends on the basis has been replaced."""
        work, frame = self.work, self.work.frame
        directions, sizes = self._remainders(sparse.eye_array(len(self.span.others), format="csr"))
        gone, plain = self.columns[self.span.others[sizes > 0]], len(work.columns)
        owners = np.append(work.columns, frame.replaced)
        staying = np.setdiff1d(np.arange(plain, len(owners)), gone)
        new = sparse.csr_array(directions[:, sizes > 0] / sizes[sizes > 0])
        return Frame(
            tiers=work.system.shape[1],
            replaced=owners[np.append(staying, gone)],
            directions=joined([work.change[:, staying], new], axis=1),
            amplification=frame.amplification / sizes[sizes > 0].min(initial=1),
        )

    def whitened(self) -> Floats:
        """The working set with the basis made orthogonal on these rows, in plain floats."""
        A, basis = self.work.A, self.columns[self.span.basis]
        require_memory(32 * A.shape[0] * A.shape[1], "a whitened working set")
        white = np.array(densified(A))
        scaled = white[:, basis] / self._lengths
        white[:, basis] = triangular_solve(self.span.factor.L, scaled.T, self.work.budget).T
        return white

    def unwhitened(self, v: Floats) -> Floats:
        """The plane that scores the working set as v scores `whitened()`."""
        basis, v = self.columns[self.span.basis], v.copy()
        v[basis] = blas.dtrsv(self.span.factor.L, v[basis], lower=1, trans=1) / self._lengths
        return v

    @property
    def _lengths(self) -> Floats:
        """Those that leave the whitened rows with a length near 1."""
        basis = self.span.basis
        return self.span.lengths[basis] * np.sqrt(len(basis) / len(self.among))

    def _remainders(self, mixture: Block) -> tuple[Floats, Floats]:
        change, norms = self.work.change[:, self.columns], self.work.scaling.norms[self.among]
        return remainders(self.precise, self.block, norms, change, self.span, mixture)
