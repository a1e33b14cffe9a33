"""How much the other rows speak against each row's label."""

from contextlib import suppress

import numpy as np
from scipy.special import log_expit, logit, softmax

from separability._budget import Budget, OutOfTime
from separability._data.labels import Labels
from separability._data.sources import Source
from separability._numeric.arrays import Array, Block, Indices, densified, row_norms
from separability._numeric.blocked import single_product
from separability._questions.soft_fits import Standardised, logistic

_FOLDS, _MOST_STEPS = 10, 200
_RIDGE = 0.7  # for rows of norm 1
_MOST_VOTERS, _VOTED_AT_ONCE = 2_048, 256
_DOUBTFUL, _SAMPLE = 0.15, 256  # the share of the rows that is voted on, and how many more
_SHARPNESS, _VOTE_WEIGHT = 6.0, 2.0  # a voter at distance r weighs exp(−_SHARPNESS r²)


class Evidence:
    """`logs[i, k]` is the log of row i's odds of class k, up to a constant for each row.

    It comes from logistic fits that did not see the row, and from the labels of nearby rows.
    """

    def __init__(self, points: Source, labels: Labels, intercept: bool, seed: int) -> None:
        self.points, self.intercept = points, intercept
        self.codes, self.classes = labels.codes.astype(np.intp), len(labels.classes)
        self.rng = np.random.default_rng(seed)
        self.logs: Array | None = None
        self.is_whole = True

    def gather(self, budget: Budget) -> None:
        """Set `logs`, and better them while there is time."""
        data = Standardised(self.points, self.intercept, self.rng, budget)
        tested = [1] if self.classes == 2 else range(self.classes)
        scores, fits = np.zeros((len(self.codes), len(tested)), np.float32), []
        shuffled = self.rng.permutation(len(data.rows))
        folds = np.empty_like(shuffled)
        folds[shuffled[self.codes[data.rows[shuffled]].argsort(kind="stable")]] = (
            np.arange(len(folds)) % _FOLDS
        )
        for k, code in enumerate(tested):
            budget.check()
            budget.report(f"fit {k + 1:,} of {len(tested):,}")
            share = Budget(0.8 * budget.remaining / (len(tested) - k))
            fit, scores[data.rows, k] = self._held_out(data, folds, code, share)
            fits.append(fit)
        if len(data.rows) < len(self.codes):
            unseen, V = np.ones(len(self.codes), bool), np.column_stack(fits)
            unseen[data.rows] = False
            for start, part in self.points.map(
                lambda block, _: data.scores(V, data.copy_of(block)), unseen, budget
            ):
                span = slice(start, start + len(part))
                scores[span] = np.where(unseen[span, None], part, scores[span])
        is_fitted = scores.any(axis=0)
        if is_fitted.any() or self.is_whole:
            # At even odds, a class whose fit had no time would be suggested for most rows.
            shares = np.bincount(self.codes)[tested] / len(self.codes)
            scores[:, ~is_fitted] = logit(shares[~is_fitted])
            self.logs = log_expit(np.hstack([-scores, scores]) if self.classes == 2 else scores)
            if len(data.rows) == len(self.codes):
                self.logs = self._with_votes(self.logs, data.Z, budget)

    def _with_votes(self, logs: Array, Z: Block, budget: Budget) -> Array:
        """Put the doubtful rows to a vote, unless on a sample that predicts clearly worse."""
        count, codes = len(logs), self.codes
        shares = softmax(logs, axis=1)  # these stand in for the vote on the other rows
        doubtful = np.argsort(shares[np.arange(count), codes])[: int(_DOUBTFUL * count)]
        sample = self.rng.permutation(count)[:_SAMPLE]
        rows = np.union1d(doubtful, sample)
        shares[rows] = self._votes(Z, rows, budget)
        voted = logs + _VOTE_WEIGHT * shares
        before, after = (np.sum(x[sample].argmax(axis=1) != codes[sample]) for x in (logs, voted))
        return voted if after <= before + 2 * np.sqrt(before) else logs

    def _held_out(
        self, data: Standardised, folds: Array, code: int, budget: Budget
    ) -> tuple[Array, Array]:
        """The mean of the fits of one class against the rest, and each row's held-out score."""
        count, width = data.Z.shape
        signs = np.where(self.codes[data.rows] == code, 1, -1).astype(np.float32)[:, None]
        is_used = np.asfortranarray(folds[:, None] != np.arange(min(_FOLDS, count)), np.float32)
        # With many rows for each column there is little noise to hold down, and more to fit.
        ease = float(np.clip(10 * width / count, 0.1, 1))
        V, scores = data.zeros(is_used.shape[1]), np.zeros_like(is_used)
        steps = data.descend(
            logistic(signs, is_used), _RIDGE * ease**2, V, _MOST_STEPS, 1e-3 * ease, budget
        )
        with suppress(OutOfTime):
            for step in steps:
                V, scores = step
        self.is_whole &= not budget.expired
        return V.mean(axis=1), scores[np.arange(count), folds]

    def _votes(self, Z: Block, rows: Indices, budget: Budget) -> Array:
        """Each class's share among the other rows, of which the nearest count most."""
        voters = np.sort(self.rng.permutation(Z.shape[0])[:_MOST_VOTERS])
        ballots = (self.codes[voters, None] == np.arange(self.classes)).astype(np.float32)
        others = Z[voters]
        halves = row_norms(others)[:, None] ** 2 / 2
        votes = np.zeros((len(rows), self.classes), np.float32)
        for start in range(0, len(rows), _VOTED_AT_ONCE):
            budget.check()
            span = slice(start, start + _VOTED_AT_ONCE)
            block = Z[rows[span]].T
            is_dense = isinstance(Z, np.ndarray)
            nearness = (
                single_product(others, block) if is_dense else densified(others @ block)
            ) - halves
            _, as_voter, as_row = np.intersect1d(voters, rows[span], return_indices=True)
            nearness[as_voter, as_row] = -np.inf
            nearness -= nearness.max(axis=0)
            nearness *= 2 * _SHARPNESS
            # The floor keeps weights out of the subnormal range, where arithmetic is slow.
            weights = np.exp(np.maximum(nearness, -60, out=nearness), out=nearness)
            votes[span] = single_product(weights.T, ballots)
        return votes / votes.sum(axis=1, keepdims=True)
