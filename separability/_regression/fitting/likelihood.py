"""The logit and Poisson likelihoods, and their supremum."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse, special

from separability._budget import Budget
from separability._errors import UndecidedError
from separability._numeric.arrays import Array, Block, Floats, densified, largest
from separability._regression.cone.solution import Solution
from separability._regression.model.reading import Study
from separability._regression.pacing import require_products

_MOST_STEPS = 300


@dataclass(frozen=True, eq=False)
class Likelihood:
    """Σ totals · η − exposures · b(η), where b(η) is log(1 + exp η) or, for counts, exp η."""

    totals: Floats
    exposures: Floats
    constants: Floats  # each row's part that does not depend on η
    is_poisson: bool

    @classmethod
    def of(cls, study: Study) -> "Likelihood":
        response, weights = study.model.response, study.design.in_use.weights
        y = np.asarray(response.codes if response.amounts is None else response.amounts, np.float64)
        if response.family == "poisson":
            return cls(weights * y, weights, -weights * special.gammaln(y + 1), True)
        if (trials := response.trials) is None:
            return cls(weights * y, weights, np.zeros(len(y)), False)
        ways = -np.log1p(trials) - special.betaln(y + 1, trials - y + 1)
        return cls(weights * y, weights * trials, weights * ways, False)

    def take(self, rows: Array) -> "Likelihood":
        return Likelihood(
            self.totals[rows], self.exposures[rows], self.constants[rows], self.is_poisson
        )

    @np.errstate(over="ignore")
    def mean(self, scores: Floats) -> Floats:
        return np.exp(scores) if self.is_poisson else special.expit(scores)

    def at(self, scores: Floats) -> float:
        cumulants = self.mean(scores) if self.is_poisson else np.logaddexp(0, scores)
        with np.errstate(over="ignore", invalid="ignore"):
            return float((self.totals * scores - self.exposures * cumulants + self.constants).sum())

    def curvatures(self, scores: Floats) -> Floats:
        return self.exposures * self.mean(scores) * (1 if self.is_poisson else self.mean(-scores))

    def rough_scores(self) -> Floats:
        means = self.totals / np.maximum(self.exposures, 1e-300)
        if self.is_poisson:
            return np.log((means + means.mean()) / 2 + 1e-300)
        return special.logit((means + 0.5) / 2)


class Maximum(NamedTuple):
    value: float
    coefficients: Floats
    variances: Floats


class Supremum:
    """The separated rows are fitted perfectly in the limit, so it is the maximum on the others."""

    def __init__(self, solution: Solution, likelihood: Likelihood, budget: Budget) -> None:
        X = solution.model.with_columns(solution.kept).X
        self.budget, self.width = budget, X.shape[1]
        self.rows = np.delete(np.arange(X.shape[0]), solution.rows)
        # On those rows one column is redundant for each dimension of the cone.
        subspace = solution.posed.subspace() * largest(X, axis=0)[:, None]
        redundant = linalg.qr(subspace.T, mode="r", pivoting=True)[1] if subspace.size else []
        self.columns = np.delete(np.arange(self.width), redundant[: subspace.shape[1]])
        self.likelihood = likelihood.take(self.rows)
        self.Z, self.change = _well_scaled(X[self.rows][:, self.columns], budget)

    def maximise(self, offset: Floats) -> Maximum:
        """Newton's method, with steps halved until the likelihood rises."""
        Z, likelihood, offset = self.Z, self.likelihood, offset[self.rows]
        coefficients, variances = np.zeros((2, self.width))
        if not len(self.columns):
            return Maximum(likelihood.at(offset), coefficients, variances)
        scores = likelihood.rough_scores()
        weights = likelihood.curvatures(scores)
        w = self._inverse(weights) @ (Z.T @ (weights * (scores - offset)))
        scores = Z @ w + offset
        value = likelihood.at(scores)
        for _ in range(_MOST_STEPS):
            if not np.isfinite(value):
                break
            slope = Z.T @ (likelihood.totals - likelihood.exposures * likelihood.mean(scores))
            inverse = self._inverse(likelihood.curvatures(scores))
            step = inverse @ slope
            change = Z @ step
            # Where the likelihood is flat, a small gain can still be far from the maximum.
            if slope @ step <= 1e-13 * (1 + abs(value)) and (
                np.abs(change).max() < 1e-5 or slope @ step < 1e-18
            ):
                coefficients[self.columns] = self.change @ (w + step)
                variances[self.columns] = ((self.change @ inverse) * self.change).sum(axis=1)
                return Maximum(value, coefficients, variances)
            length = min(1.0, (20 + np.abs(scores).max()) / np.abs(change).max())
            while not likelihood.at(scores + length * change) >= value - 1e-14 * abs(value):
                length /= 2
            w, scores = w + length * step, scores + length * change
            value = likelihood.at(scores)
        raise UndecidedError(
            "the fit did not converge in floating point; rescale the offset or the weights"
        )

    def _inverse(self, weights: Floats) -> Floats:
        require_products(self.budget, self.Z.size * self.Z.shape[1] + self.Z.shape[1] ** 3)
        gram = densified(self.Z.T @ (sparse.diags_array(weights) @ self.Z))
        gram[np.diag_indices_from(gram)] += 1e-15 * gram.diagonal().max() + 1e-200
        return np.asarray(np.linalg.inv(gram), np.float64)


def _well_scaled(X: Block, budget: Budget) -> tuple[Block, Floats]:
    """X T and T, where T makes dense columns orthonormal, so that no offset costs digits."""
    scales = 1 / largest(X, axis=0)
    if not isinstance(X, np.ndarray) or not X.size:
        return X @ sparse.diags_array(scales, shape=(len(scales),) * 2) if X.size else X, np.diag(
            scales
        )
    require_products(budget, 4 * X.size * X.shape[1])
    Q, R = linalg.qr(X * scales, mode="economic")
    return Q, scales[:, None] * linalg.solve_triangular(R, np.eye(len(R)))
