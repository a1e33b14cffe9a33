"""scikit-learn classifiers. With more than two classes, each is fitted against the rest.

Where the data is not separable they give a `ConvergenceWarning`, and still a useful fit.
"""

import math
import warnings
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from separability._budget import Budget
from separability._data.labelled import read_data
from separability._data.labels import require_aligned
from separability._data.sources import Source
from separability._data.tensors import in_numpy_type, untensored
from separability._errors import (
    InputError,
    import_extra,
    require_choice,
    require_integer,
    require_number,
    spelled_as,
)
from separability._numeric.arrays import Array, Floats
from separability._questions.check import check
from separability._questions.kernel_perceptron import Kernel, kernel_perceptron
from separability._questions.margin.ask import max_margin
from separability._text import listing
from separability.methods import Perceptron, Pocket, Stop

import_extra("sklearn", "sklearn")

from sklearn.base import BaseEstimator, ClassifierMixin  # noqa: E402
from sklearn.exceptions import ConvergenceWarning  # noqa: E402
from sklearn.utils import check_random_state  # noqa: E402
from sklearn.utils.multiclass import check_classification_targets  # noqa: E402
from sklearn.utils.validation import check_is_fitted, validate_data  # noqa: E402

__all__ = ["KernelPerceptronClassifier", "MaxMarginClassifier", "PerceptronClassifier"]

_TOO_COARSE = (
    "Half precision is too coarse to prove a verdict; robust=False asks about the stored bits."
)
_SEARCH_SHARE = 0.8  # of a time limit; the rest is for a soft margin, if one is needed


class _Plane(NamedTuple):
    coef: Floats
    intercept: float


def _for_sklearn(data: Any, argument: str) -> Any:
    data = untensored(data, argument)
    return in_numpy_type(data) if isinstance(data, np.ndarray) else data


class _OneAgainstRest(ClassifierMixin, BaseEstimator):
    """Validation, several classes and prediction. Subclasses fit, and give the scores."""

    keep_ids: bool

    def _problems(self, X: Any, y: Any) -> tuple[Source, Any, list[Array]]:
        """X with no number rounded; X as floats; and for each boundary which rows are positive."""
        require_aligned(X, y=y)
        X = _for_sklearn(X, "X")
        floats, y = validate_data(self, X, _for_sklearn(y, "y"), accept_sparse="csr")
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("y has only one class; two are needed")
        positives = range(len(self.classes_)) if len(self.classes_) > 2 else [1]
        try:
            points = read_data(X, codes, keep_ids=self.keep_ids).points.source
        except InputError as error:  # an estimator has no such argument
            with spelled_as({"one_hot=True": "it through OneHotEncoder"}):
                raise InputError(str(error)) from None
        return points, floats, [codes == code for code in positives]

    def _warn(self, affected: Any, message: str) -> None:
        """Warn once for the boundaries marked in `affected`."""
        if np.any(affected):
            if len(self.classes_) > 2:
                message += f" (For {listing(self.classes_[affected].tolist())} against the rest.)"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)

    def _scores(self, X: Any) -> Floats:
        raise NotImplementedError

    def decision_function(self, X: Any) -> Floats:
        """A score for each row and class. With two classes, one score: above 0 for the later."""
        check_is_fitted(self)
        X = validate_data(self, _for_sklearn(X, "X"), accept_sparse="csr", reset=False)
        scores = self._scores(X)
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> Array:
        scores = self.decision_function(X)
        return self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(1)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class _Linear(_OneAgainstRest):
    def _keep(self, planes: list[Any]) -> None:
        """Store normals of length 1, so that classes compete by distance."""
        lengths = np.array([math.hypot(*plane.coef.tolist()) or 1.0 for plane in planes])
        self.coef_ = np.array([plane.coef for plane in planes]) / lengths[:, None]
        self.intercept_ = np.array([plane.intercept for plane in planes]) / lengths

    def _scores(self, X: Any) -> Floats:
        return X @ self.coef_.T + self.intercept_


class PerceptronClassifier(_Linear):
    """The perceptron. If it finds no separating plane, it keeps the best that it saw.

    Parameters
    ----------
    variant : "plain", "averaged" or "pocket"
        See `separability.methods.Perceptron` and `Pocket`.
    max_epochs : int
    shuffle : bool
        Visit the rows in a new random order each epoch.
    fit_intercept : bool
    random_state : int, RandomState or None
    robust, keep_ids
        As for `check`.

    Attributes
    ----------
    coef_, intercept_ : A plane for each boundary, with a normal of length 1.
    separable_ : For each boundary, whether any plane separates it. This is proved either way,
        or else None, where half precision is too coarse to tell.
    n_updates_ : The updates made for each boundary.

    Examples
    --------
    >>> model = PerceptronClassifier().fit([[0], [1], [3]], ["low", "low", "high"])
    >>> model.predict([[-1], [4]]).tolist(), model.separable_.tolist()
    (['low', 'high'], [True])
    """

    def __init__(
        self,
        variant: str = "plain",
        *,
        max_epochs: int = 1000,
        shuffle: bool = True,
        fit_intercept: bool = True,
        random_state: Any = 0,
        robust: bool | None = None,
        keep_ids: bool = False,
    ) -> None:
        self.variant = variant
        self.max_epochs = max_epochs
        self.shuffle = shuffle
        self.fit_intercept = fit_intercept
        self.random_state = random_state
        self.robust = robust
        self.keep_ids = keep_ids

    def fit(self, X: Any, y: Any) -> Self:
        require_choice("variant", self.variant, ("plain", "averaged", "pocket"))
        require_integer("max_epochs", self.max_epochs, least=1)
        order, epochs = "shuffled" if self.shuffle else "cyclic", self.max_epochs
        method = (
            Pocket(order=order, max_epochs=epochs)
            if self.variant == "pocket"
            else Perceptron(order=order, max_epochs=epochs, average=self.variant == "averaged")
        )
        points, _, problems = self._problems(X, y)
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        ask = partial(check, points, intercept=self.fit_intercept, robust=self.robust)
        runs = [ask(signs, method=method, seed=seed) for signs in problems]
        nothing = _Plane(np.zeros(points.shape[1]), 0.0)
        self._keep([run.hyperplane or run.best or nothing for run in runs])
        self.n_updates_ = np.array([run.iterations for run in runs])
        solved = np.array([run.separable is True for run in runs])
        pairs = zip(solved.tolist(), problems, strict=True)
        self.separable_ = np.array([done or ask(signs).separable for done, signs in pairs])
        self._warn(self.separable_ == 0, "The data is not separable; the best plane seen is kept.")
        self._warn(np.array([verdict is None for verdict in self.separable_]), _TOO_COARSE)
        self._warn(
            (self.separable_ == 1) & ~solved,
            f"The data is separable, but the perceptron found no such plane in {epochs:,} epochs. "
            "Scale the columns, raise max_epochs, or use MaxMarginClassifier.",
        )
        return self


class MaxMarginClassifier(_Linear):
    """The plane furthest from both classes: `max_margin` as a classifier.

    Parameters
    ----------
    C : float
        Used only where no plane separates: the fit is then a soft margin (squared hinge) with this
        cost of errors.
    tol : float
        The relative gap between the proved bounds on the margin.
    fit_intercept : bool
    time_limit : seconds
        For the search of all the boundaries. One that it cuts short keeps the widest plane found,
        or else gets a soft margin, which is fitted in whatever time is left.
    robust, keep_ids
        As for `check`.

    Attributes
    ----------
    coef_, intercept_ : A plane for each boundary, with a normal of length 1.
    separable_, margin_ : For each boundary, the proved verdict and the margin (0 if none).
        Where there is no verdict they are None and NaN.
    support_ : The rows that support any of the hard margins.

    Examples
    --------
    >>> model = MaxMarginClassifier().fit([[0], [1], [3]], ["low", "low", "high"])
    >>> model.margin_.round(6).tolist(), model.support_.tolist()
    ([1.0], [1, 2])
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        tol: float = 1e-6,
        fit_intercept: bool = True,
        time_limit: float | None = None,
        robust: bool | None = None,
        keep_ids: bool = False,
    ) -> None:
        self.C = C
        self.tol = tol
        self.fit_intercept = fit_intercept
        self.time_limit = time_limit
        self.robust = robust
        self.keep_ids = keep_ids

    def fit(self, X: Any, y: Any) -> Self:
        require_number("C", self.C)
        budget = Budget(self.time_limit)
        points, floats, problems = self._problems(X, y)
        ask = partial(max_margin, points, intercept=self.fit_intercept, tol=self.tol)
        fits = []
        planes: list[Any] = []
        for done, signs in enumerate(problems):
            share = Budget(budget.remaining / (len(problems) - done))
            limit = _SEARCH_SHARE * share.remaining
            fits.append(ask(signs, robust=self.robust, time_limit=limit))
            planes.append(fits[-1].hyperplane or self._soft_margin(share, floats, signs))
        self._keep(planes)
        self.separable_ = np.array([fit.separable for fit in fits])
        self.margin_ = np.array([fit.margin for fit in fits], float)
        self.support_ = np.unique(np.concatenate([fit.support for fit in fits]))
        self._warn(
            np.array([fit.separable is False for fit in fits]),
            "The data is not separable; a soft margin is fitted instead.",
        )
        self._warn(np.array([fit.stop is Stop.TOO_COARSE for fit in fits]), _TOO_COARSE)
        self._warn(
            np.array([fit.stop is Stop.STOPPING_RULE for fit in fits]),
            "The plane separates, but was not proved to be the widest. Scale the columns.",
        )
        self._warn(
            np.array([fit.stop is Stop.TIME_LIMIT for fit in fits]),
            "Time ran out before the widest plane was proved; the best plane so far is kept. "
            "Raise time_limit.",
        )
        return self

    def _soft_margin(self, budget: Budget, X: Any, positive: Array) -> _Plane:
        """The squared hinge with a ridge, by L-BFGS, which a time limit can stop."""
        signs, width = np.where(positive, 1.0, -1.0), X.shape[1]
        X = X.astype(np.float64, copy=False)
        centre = np.ravel(X.mean(axis=0)) * self.fit_intercept
        squares = (
            np.ravel(X.power(2).sum(axis=0)) if sparse.issparse(X) else np.einsum("ij,ij->j", X, X)
        )
        scatter = np.append(np.maximum(squares - len(signs) * centre**2, 0), len(signs))
        units = (1 + 2 * self.C * scatter) ** -0.5  # which level the curvature

        def objective(v: Floats) -> tuple[float, Floats]:
            w = v * units
            scores = X @ w[:width] + (w[width] - centre @ w[:width])
            shortfalls = np.maximum(1 - signs * scores, 0)
            slopes = -2 * self.C * signs * shortfalls
            total = slopes.sum()
            gradient = w + np.append(slopes @ X - total * centre, total * self.fit_intercept)
            return w @ w / 2 + self.C * shortfalls @ shortfalls, gradient * units

        def stop_in_time(_: Floats) -> None:
            if budget.expired:
                raise StopIteration

        start = np.zeros(width + 1)
        rest = {"method": "L-BFGS-B", "callback": stop_in_time, "options": {"maxcor": 30}}
        w = units * minimize(objective, start, jac=True, **rest).x
        return _Plane(w[:width], float(w[width] - centre @ w[:width]))


class KernelPerceptronClassifier(_OneAgainstRest):
    """`kernel_perceptron` as a classifier, with the same parameters.

    Attributes
    ----------
    fits_ : The `KernelFit` of each boundary.
    support_ : The rows that any of them uses.

    Examples
    --------
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> KernelPerceptronClassifier().fit(X, y).predict(X).tolist()
    [0, 1, 1, 0]
    """

    def __init__(
        self,
        kernel: str | Kernel = "gaussian",
        *,
        sigma: float | None = None,
        degree: int = 2,
        max_epochs: int = 100,
        fit_intercept: bool = True,
        keep_ids: bool = False,
    ) -> None:
        self.kernel = kernel
        self.sigma = sigma
        self.degree = degree
        self.max_epochs = max_epochs
        self.fit_intercept = fit_intercept
        self.keep_ids = keep_ids

    def fit(self, X: Any, y: Any) -> Self:
        points, _, problems = self._problems(X, y)
        options = self.get_params(deep=False)
        options["intercept"] = options.pop("fit_intercept")
        del options["keep_ids"]
        self.fits_ = [kernel_perceptron(points, signs, **options) for signs in problems]
        self.support_ = np.unique(np.concatenate([fit.support for fit in self.fits_]))
        self._warn(
            np.array([fit.errors > 0 for fit in self.fits_]),
            f"The data was not separated in {self.max_epochs:,} epochs; the best function seen is "
            "kept. Raise max_epochs, or try another kernel.",
        )
        return self

    def _scores(self, X: Any) -> Floats:
        return np.column_stack([fit.decision_function(X) for fit in self.fits_])
