"""`diagnose`: from any form of model to its `Diagnosis`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from separability._budget import Budget, OutOfTime
from separability._regression.cone.solution import solve
from separability._regression.model.reading import read_model
from separability._regression.report.diagnosis import Diagnosis


def diagnose(
    X: Any,
    y: Any = None,
    *,
    data: Any = None,
    family: str | None = None,
    weights: Any = None,
    intercept: bool = True,
    positive: Any = None,
    order: Sequence[Any] | None = None,
    missing: str = "error",
    time_limit: float | None = None,
) -> Diagnosis:
    """Say whether a regression model has a maximum-likelihood estimate and, if not, why.

    Parameters
    ----------
    X : array, sparse matrix, data frame, formula or statsmodels model
        A frame's text and categorical columns are coded as factors. A formula such as
        ``"y ~ a * b"`` runs as Python, so never take one from an untrusted source.
    y : array of shape (n,) or (n, 2)
        The response, unless `X` is a formula or a model. Two columns are successes and failures.
    data : data frame or dict
        The columns that a formula names.
    family : {"binomial", "multinomial", "ordinal", "poisson"}
        By default binomial, or a model's own. Ordinal is the cumulative link model.
    weights : array of shape (n,), or a column's name
        Zero leaves a row out. A column named here is not among the predictors of ``y ~ .``.
    intercept : bool
        Whether to add one to an array or a frame. A formula or a model has its own say.
    positive : label
        The binomial success, against all other labels. By default the later of two.
    order : sequence of labels
        The ordinal classes from lowest to highest, or the multinomial ones with the reference
        first. By default a categorical's own order, or else sorted order.
    missing : {"error", "drop"}
        What to do with rows that have a missing value. Dropping keeps row positions true.
    time_limit : float
        Seconds, after which `kind` is None.

    Examples
    --------
    >>> found = diagnose([-1, 0, 0, 1], [0, 0, 1, 1])
    >>> found.kind, found.rows.tolist(), found.coefficients
    ('quasi-complete', [0, 3], {'Intercept': 'finite', 'x0': '+inf'})
    """
    budget = Budget(time_limit)
    design, response = read_model(X, y, data, family, weights, intercept, positive, order, missing)
    in_use = design.in_use
    try:
        solution = solve(design.X, design.spacings, response, budget)
    except OutOfTime:
        solution = None
    rows = in_use.positions[solution.rows] if solution else np.zeros(0, np.intp)
    rows.flags.writeable = in_use.dropped.flags.writeable = False
    return Diagnosis(
        kind=solution.kind if solution else None,
        rows=rows,
        exact=solution.exact if solution else False,
        family=response.family,
        observations=len(in_use.positions),
        dropped=in_use.dropped,
        _design=design,
        _response=response,
        _solution=solution,
        _time_limit=time_limit,
    )
