"""The least upper bound of a likelihood: the maximum on the rows that are not separated."""

from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, optimize, sparse

from separability._budget import Budget
from separability._errors import UndecidedError
from separability._numeric.arrays import Block, Floats, Indices, densified, largest
from separability._numeric.pacing import require_products
from separability._regression.cone.solution import Solution

_EDGE = 1e-15  # statsmodels' families divide by a mean, and by 1 minus a probability
_SETTLED = 1e-7  # the most deviance that one more Newton step may promise


class Outcomes(NamedTuple):
    """A GLM but for its predictors, on the rows in use."""

    family: Any  # of statsmodels
    y: Floats  # counts, or shares of successes
    trials: Floats | None
    weights: Floats
    offset: Floats

    @property
    def is_binomial(self) -> bool:
        return type(self.family).__name__ == "Binomial"

    @property
    def sizes(self) -> Floats:
        return self.weights if self.trials is None else self.weights * self.trials

    def take(self, rows: Indices) -> "Outcomes":
        trials = None if self.trials is None else self.trials[rows]
        return Outcomes(self.family, self.y[rows], trials, self.weights[rows], self.offset[rows])


class Supremum:
    """The separated rows are fitted perfectly in the limit, so they leave.

    statsmodels has the likelihood. Its own iteration takes full steps, and runs away on a model
    that is nearly separated, so a trust region finds the start for it.
    """

    def __init__(self, solution: Solution, outcomes: Outcomes, budget: Budget) -> None:
        X = solution.model.with_columns(solution.kept).X
        self.budget, self.width = budget, X.shape[1]
        self.rows = np.delete(np.arange(X.shape[0]), solution.rows)
        # On those rows one column is redundant for each dimension of the cone.
        subspace = solution.subspace() * largest(X, axis=0)[:, None]
        redundant = linalg.qr(subspace.T, mode="r", pivoting=True)[1] if subspace.size else []
        self.columns = np.delete(np.arange(self.width), redundant[: subspace.shape[1]])
        self.outcomes = outcomes.take(self.rows)
        self.Z, self.change = well_scaled(X[self.rows][:, self.columns], budget)

    @np.errstate(all="ignore")
    def minimise(self, shift: Floats | None = None) -> tuple[float, Floats]:
        """The least deviance with `shift` added to the offset, and the coefficients of Z there."""
        Z, own = self.Z, self.outcomes
        offset = own.offset if shift is None else own.offset + shift[self.rows]
        if not len(self.columns):
            return self._deviance(offset), np.zeros(0)

        def slope(w: Floats) -> Floats:
            means, rates = self._means(Z @ w + offset)
            return Z.T @ (2 * own.sizes * (means - own.y) * rates / self._variances(means))

        def curvature(w: Floats) -> Floats:
            require_products(self.budget, Z.size * Z.shape[1] + Z.shape[1] ** 3)
            means, rates = self._means(Z @ w + offset)
            weights = 2 * own.sizes * rates * (rates / self._variances(means))
            return densified(Z.T @ (sparse.diags_array(weights) @ Z))

        try:
            best = optimize.minimize(
                lambda w: self._deviance(Z @ w + offset),
                self._start(offset),
                method="trust-exact",
                jac=slope,
                hess=curvature,
                options={"gtol": 1e-10 * own.sizes.sum(), "maxiter": 300, "max_trust_radius": 1e9},
            )
            gain = best.jac @ linalg.lstsq(best.hess, best.jac)[0]
        except (ValueError, ArithmeticError):  # scipy met a number that is not finite
            gain = np.inf
        if not gain < _SETTLED:
            raise UndecidedError(self.failure)
        return float(best.fun), best.x

    @property
    def _has_a_ceiling(self) -> bool:
        return (
            self.outcomes.is_binomial and type(self.outcomes.family.link).__name__.lower() == "log"
        )

    @property
    def failure(self) -> str:
        if self._has_a_ceiling:
            return (
                "the log-binomial fit has its maximum where a probability is 1; for risk ratios, "
                'fit the poisson family with cov_type="HC0"'
            )
        return "the fit did not converge in floating point: the remaining rows are nearly separated"

    def _start(self, offset: Floats) -> Floats:
        """As near as Z comes to one mean for all rows."""
        own, Z = self.outcomes, self.Z
        mean = (own.sizes @ own.y + 0.5) / (own.sizes.sum() + 1)
        level, ones = linalg.lstsq(densified(Z.T @ Z), Z.T @ np.c_[offset, np.ones(len(offset))])[
            0
        ].T
        start = own.family.link(mean) * ones - level
        top = (Z @ start + offset).max()
        return start - ones * (top + 1) if self._has_a_ceiling and top >= 0 else start

    def _means(self, scores: Floats) -> tuple[Floats, Floats]:
        """Each row's mean, and how fast that rises with its score."""
        link, top = self.outcomes.family.link, 1 - _EDGE if self.outcomes.is_binomial else np.inf
        means = np.clip(link.inverse(scores), _EDGE, top)
        return means, 1 / link.deriv(means)

    def _variances(self, means: Floats) -> Floats:
        return self.outcomes.family.variance(means)

    def _deviance(self, scores: Floats) -> float:
        self.budget.check()
        own = self.outcomes
        if self._has_a_ceiling and (scores > 0).any():
            return np.inf
        deviance = own.family.deviance(own.y, self._means(scores)[0], freq_weights=own.sizes)
        return float(deviance) if np.isfinite(deviance) else np.inf


def well_scaled(X: Block, budget: Budget) -> tuple[Block, Floats]:
    """X T and T, where T makes dense columns orthogonal, so that no offset costs digits."""
    if not X.size:
        return np.zeros(X.shape), np.eye(X.shape[1])
    scales = 1 / largest(X, axis=0)
    if not isinstance(X, np.ndarray):
        return X @ sparse.diags_array(scales), np.diag(scales)
    require_products(budget, 4 * X.size * X.shape[1])
    Q, R = linalg.qr(X * scales, mode="economic")
    length = np.sqrt(len(X))
    return Q * length, scales[:, None] * linalg.solve_triangular(R, length * np.eye(len(R)))
