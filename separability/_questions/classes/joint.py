"""Two short cuts for the joint scheme, whose own system has a block of columns for each class.

Scores fitted to all classes at once may already be right on every row. And two classes that
overlap refute the scheme, sooner and with fewer rows. The fit says which pairs to try first.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from separability._budget import Budget
from separability._data.rivals import RivalRows
from separability._data.system import System
from separability._numeric.arrays import Floats, Indices, row_norms
from separability._numeric.blocked import cholesky, gram, matmul, product
from separability._numeric.squared_hinge import CLEAR
from separability._solve.auto import Auto
from separability._solve.driver import decide
from separability._solve.protocol import Proposal
from separability._solve.working_set import WorkingSet

_NARROW = 400  # columns of the joint system, up to which Newton's method is the sooner
_MOST_ENTRIES = 5e7  # of the points, and of their scores, that a fit holds in memory
_MOST_WHITENED = 2500  # columns
_RIDGE = 3e-3  # beside the mean squared length of a column, so that noise is not magnified
_STAGES = (20, 30, *[40] * 20)  # iterations


@dataclass(frozen=True)
class JointAuto(Auto):
    rival_rows: RivalRows
    seed: int

    def propose(
        self,
        system: System,
        budget: Budget,
        rng: np.random.Generator | int,
        start: Floats | None = None,
    ) -> Iterator[Proposal]:
        codes, steps = self.rival_rows.codes, 0
        pairs = list(combinations(range(self.rival_rows.others + 1), 2))

        def try_next_pair() -> Iterator[Proposal]:
            nonlocal steps
            budget.check()
            first, second = pairs.pop(0)
            rows = np.flatnonzero((codes == first) | (codes == second))
            signs = np.where(codes == second, 1, -1).astype(np.int8)
            pair = replace(self.rival_rows.base, signs=signs).subset(rows)
            found = decide(pair, budget, seed=self.seed)
            steps += found.last.iterations
            if witness := found.witness:
                rows = rows[witness.rows]
                rivals = np.where(codes[rows] == first, second, first)
                rows, nearly = self.rival_rows.number(rows, rivals), witness.up_to_rounding
                weights = witness.weights if nearly else None
                yield Proposal(steps, "not separable", rows=rows, weights=weights, nearly=nearly)

        for fit in _fits(self.rival_rows, budget):
            steps += fit.steps
            if not fit.confusion.any():
                yield Proposal(steps, "separable", plane=fit.w)
            start = fit.w if start is None else start
            pairs.sort(key=lambda pair: -fit.confusion[pair])
            if pairs and fit.confusion[pairs[0]]:
                yield from try_next_pair()
        while pairs:
            yield from try_next_pair()
        for proposal in super().propose(system, budget, rng, start):
            yield replace(proposal, iterations=steps + proposal.iterations)


class _Fit(NamedTuple):
    w: Floats
    steps: int
    confusion: Indices  # for two classes, the rows of either on which the other is not behind


def _fits(rival_rows: RivalRows, budget: Budget) -> Iterator[_Fit]:
    """Ever better scores, by L-BFGS on the squared hinge of every row's lead over every rival."""
    from scipy.optimize import minimize

    base, codes, classes = rival_rows.base, rival_rows.codes, rival_rows.others + 1
    entries = max(len(codes) * base.points.entries_per_row, 4 * max(base.shape) * classes)
    if classes < 3 or rival_rows.shape[1] <= _NARROW or entries > _MOST_ENTRIES:
        return
    work = WorkingSet(base, np.arange(len(codes)), budget)
    A, whitening = work.A, _Whitening(work, budget)

    def shortfalls(table: Floats, block: Floats, own: Indices) -> Floats:
        """How far each row's lead over each class is below 1; 0 for its own."""
        scores = product(block, whitening.times(table), budget)
        scores -= scores[np.arange(len(own)), own, None] - 1
        scores[np.arange(len(own)), own] = 0
        return scores

    def loss(flat: Floats, block: Floats, own: Indices) -> tuple[float, Floats]:
        slack = np.maximum(shortfalls(flat.reshape(-1, classes), block, own), 0)
        value = np.square(slack).sum() / 2
        if slack.max() < 1 - CLEAR:  # a flat loss ends the stage
            return 0.0, np.zeros_like(flat)
        slack[np.arange(len(own)), own] = -slack.sum(axis=1)
        pulling = np.flatnonzero(slack.any(axis=1))
        pull = product(block[pulling].T, slack[pulling], budget)
        return value, whitening.times(pull, transposed=True).ravel()

    table, rows, history = np.zeros((A.shape[1], classes)), np.arange(len(codes)), [np.inf] * 3
    for iterations in _STAGES:
        options = {"maxiter": iterations, "ftol": 0, "gtol": 0}
        arguments = A if len(rows) == len(codes) else A[rows], codes[rows]
        found = minimize(loss, table.ravel(), arguments, "L-BFGS-B", jac=True, options=options)
        table = found.x.reshape(-1, classes)
        slack = shortfalls(table, A, codes)
        wrong, rivals = np.nonzero(slack >= 1)
        confusion = np.zeros((classes, classes), np.intp)
        np.add.at(confusion, (codes[wrong], rivals), 1)
        budget.report(f"fitting all classes, {len(wrong):,} errors left")
        history.append(np.square(np.maximum(slack, 0)).sum())
        planes = whitening.times(table[:, 1:] - table[:, :1]).T
        w = np.concatenate([work.plane(v)[0] for v in planes])
        yield _Fit(w, found.nit, confusion + confusion.T)
        if not len(wrong) or history[-1] > 0.9 * history[-4]:
            return
        slack[np.arange(len(codes)), codes] = -np.inf
        rows = np.flatnonzero(slack.max(axis=1) > -2)  # the others hardly come back in a stage


class _Whitening:
    """A change of variables that makes the columns about orthonormal, or at least equally long."""

    def __init__(self, work: WorkingSet, budget: Budget) -> None:
        self.scales, self.inverse = np.ones((work.A.shape[1], 1)), None
        if work.A.shape[1] > _MOST_WHITENED:
            lengths = row_norms(work.A.T)
            self.scales /= np.hypot(lengths, np.median(lengths))[:, None]
            return
        matrix = gram(work.A, budget)
        np.fill_diagonal(matrix, matrix.diagonal() + _RIDGE * matrix.diagonal().mean())
        self.inverse = np.tril(lapack.dtrtri(cholesky(matrix, budget).L, lower=1)[0])

    def times(self, table: Floats, transposed: bool = False) -> Floats:
        if self.inverse is None:
            return self.scales * table
        return matmul(self.inverse if transposed else self.inverse.T, table)
