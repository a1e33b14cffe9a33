"""`diagnose`: from any form of model to its `Diagnosis`."""

import math
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from separability._budget import OutOfTime
from separability._data.identifiers import warn_of_identifiers
from separability._data.sources import Stored
from separability._questions.asking import Progress, asking
from separability._regression.cone.solution import Basis, Solution, solve
from separability._regression.model.families import read_family
from separability._regression.model.reading import Study, read_study
from separability._regression.report.diagnosis import Diagnosis
from separability._regression.report.text import cast_note


def diagnose(
    X: Any,
    y: Any = None,
    *,
    data: Any = None,
    family: Any = None,
    weights: Any = None,
    offset: Any = None,
    intercept: bool = True,
    positive: Any = None,
    order: Sequence[Any] | None = None,
    missing: str = "error",
    time_limit: float | None = None,
    progress: Progress = False,
) -> Diagnosis:
    """Say whether a regression model has a maximum-likelihood estimate and, if not, why.

    Parameters
    ----------
    X : array, sparse matrix, data frame, formula or statsmodels model
        A frame's text and categorical columns are coded as factors. A formula such as
        ``"y ~ a * b"`` runs as Python, so never take one from an untrusted source. It may
        hold fixed effects, as in ``"y ~ x | a + b^c"``, and ``strata()`` or ``offset()`` terms.
    y : array of shape (n,) or (n, 2)
        The response, unless `X` is a formula or a model. Two columns are successes and failures,
        or for a Cox model the time and the event.
    data : data frame or dict
        The columns that a formula names.
    family : {"binomial", "multinomial", "ordinal", "poisson", "cox"}
        By default binomial, or a model's own. Ordinal is the cumulative link model. "logit",
        "probit", "negativebinomial" and the families of statsmodels are understood too.
    weights : array of shape (n,), or a column's name
        Zero leaves a row out. A column named here is not among the predictors of ``y ~ .``.
    offset : array of shape (n,), or a column's name
        Added to the linear predictor, as the logarithm of an exposure is. It matters to `fit`.
    intercept : bool
        Whether to add one to an array or a frame. A formula or a model has its own say.
    positive : label
        The binomial success, against all other labels. By default the later of two. For a Cox
        model, the label of an event.
    order : sequence of labels
        The ordinal classes from lowest to highest, or the multinomial ones with the reference
        first. By default a categorical's own order, or else sorted order.
    missing : {"error", "drop"}
        What to do with rows that have a missing value. Dropping keeps row positions true.
    time_limit : float
        Seconds, after which `kind` is None.
    progress : bool or function
        True shows a status line, and a function is called with each message.

    Examples
    --------
    >>> found = diagnose([-1, 0, 0, 1], [0, 0, 1, 1])
    >>> found.kind, found.rows.tolist(), found.coefficients
    ('quasi-complete', [0, 3], {'Intercept': 'finite', 'x0': '+inf'})
    """
    with asking(time_limit, progress) as call:
        study = call.read(
            read_study,
            X,
            y,
            data=data,
            family=family,
            weights=weights,
            offset=offset,
            intercept=intercept,
            positive=positive,
            order=order,
            missing=missing,
        )
        if study is None:
            none, name = np.zeros(0, np.intp), read_family(family or "binomial").name
            return Diagnosis(None, none, False, name, 0, none, seconds=call.seconds)
        solution = None
        with suppress(OutOfTime):
            call.budget.check()
            solution = solve(study.model, call.budget)
        found = Diagnosis._of(study, solution, time_limit, call.seconds)
        if solution and found.separated and (suspects := _unpicked_and_infinite(study, solution)):
            points = Stored(study.design.X[:, list(suspects.values())], math.inf, decimal=False)
            warn_of_identifiers(points, list(suspects), study.model.response.codes, call.budget)
    if solution and solution.basis is Basis.ROUNDED and study.design.cast:
        warnings.warn(
            f"the diagnosis hinges on a cast. {cast_note(study.design.cast)}", stacklevel=2
        )
    return found


def _unpicked_and_infinite(study: Study, solution: Solution) -> dict[str, int]:
    """Such columns, by their places in X. One that a formula names was meant as a predictor."""
    names, unpicked = study.design.names, set(study.design.unpicked)
    return {names[j]: j for j in solution.moving_columns.tolist() if names[j] in unpicked}
