"""The usual classifiers, as methods to compare. They aim at a good fit, not at separation."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from separability._account import Stop
from separability._budget import Budget, require_memory
from separability._data.system import System
from separability._errors import import_extra
from separability._numeric.arrays import densified
from separability._solve.protocol import Proposal

# scikit-learn's settings for each, on standardised columns. None is Fisher's discriminant.
_SETTINGS: dict[str, dict[str, Any] | None] = {
    "fisher": None,
    "logistic": {"C": np.inf, "tol": 1e-10},
    "logistic-l1": {"C": 1.0, "l1_ratio": 1.0, "solver": "liblinear"},
    "logistic-l2": {"C": 1.0},
}


@dataclass(frozen=True)
class Baseline:
    name: str

    unit: ClassVar[str] = "solver iterations"
    refutes: ClassVar[bool] = False

    def propose(
        self, system: System, budget: Budget, rng: np.random.Generator
    ) -> Iterator[Proposal]:
        model = self._model(system.intercept, int(rng.integers(2**31)))
        require_memory(32 * system.shape[0] * system.shape[1], f"a dense copy for {self.name}")
        X, signs = densified(system.points.take(slice(None))), system.signs
        if not system.intercept:  # mirrored, so that the best plane passes through the origin
            X, signs = np.vstack([X, -X]), np.concatenate([signs, -signs])
        centre, spread = X.mean(axis=0) * system.intercept, X.std(axis=0)
        spread[spread == 0] = 1
        budget.check()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # not converging is the expected thing here
            model.fit((X - centre) / spread, signs)
        w = model.coef_[0] / spread
        if system.intercept:
            w = np.append(w, model.intercept_[0] - w @ centre)
        steps = int(np.max(getattr(model, "n_iter_", 1)))
        yield Proposal(steps, "fitted", Stop.STOPPING_RULE, plane=w)

    def _model(self, intercept: bool, seed: int) -> Any:
        settings = _SETTINGS[self.name]
        if settings is None:
            module = import_extra("sklearn.discriminant_analysis", "sklearn")
            return module.LinearDiscriminantAnalysis()
        return import_extra("sklearn.linear_model", "sklearn").LogisticRegression(
            fit_intercept=intercept, max_iter=10_000, random_state=seed, **settings
        )


BASELINES = {name: Baseline(name) for name in _SETTINGS}
