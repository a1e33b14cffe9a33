"""`diagnose`: from any form of model to its `Diagnosis`."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from separability._account import Stop
from separability._budget import OutOfTime
from separability._questions.asking import Progress, asking
from separability._regression.cone.solution import solve
from separability._regression.model.families import read_family
from separability._regression.model.reading import read_study
from separability._regression.report.diagnosis import Diagnosis
from separability._regression.report.findings import Findings
from separability._regression.report.report import Report


def diagnose(
    X: Any,
    y: Any = None,
    *,
    data: Any = None,
    family: Any = None,
    weights: Any = None,
    offset: Any = None,
    exposure: Any = None,
    intercept: bool = True,
    positive: Any = None,
    order: Sequence[Any] | None = None,
    missing: str = "error",
    keep_ids: bool = False,
    robust: bool | None = None,
    decimal: bool = False,
    time_limit: float | None = None,
    progress: Progress = False,
) -> Diagnosis:
    """Say whether a regression model has a maximum-likelihood estimate and, if not, why.

    Parameters
    ----------
    X : array, sparse matrix, data frame, formula or fitted model
        A frame's text and categorical columns are coded as factors. A formula such as
        ``"y ~ a * b"`` runs as Python, so never take one from an untrusted source. It may
        hold fixed effects, as in ``"y ~ x | a + b^c"``, and ``strata()`` or ``offset()`` terms.
        A model is one of statsmodels, or a fit of lifelines or pyfixest.
    y : array of shape (n,) or (n, 2)
        The response, unless `X` is a formula or a model. Two columns are successes and failures.
        A Cox model has the time and the event, or the start, the stop and the event.
    data : data frame or dict
        The columns that a formula names, or the data that lifelines or pyfixest fitted.
    family : {"binomial", "multinomial", "ordinal", "poisson", "cox"}
        By default binomial, or a model's own. Ordinal is the cumulative link model. "logit",
        "probit", "log-binomial", "negativebinomial" and statsmodels' families are understood too.
    weights : array of shape (n,), or a column's name
        Zero leaves a row out. A column named here is not among the predictors of ``y ~ .``.
    offset, exposure : array of shape (n,), or a column's name
        The offset and the exposure's logarithm are added to the linear predictor of `fit`.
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
    keep_ids : bool
        A column that looks like an id and alone separates is refused, if it came with a whole
        frame or with ``y ~ .``. True takes it as a measurement.
    robust, decimal : bool
        As for `check`. By default, separated rows must stay so under the numbers' rounding, and
        ties that rounding broke are restored. ``robust=False`` asks about the stored bits, and
        ``decimal=True`` about each float's shortest decimal.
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
            exposure=exposure,
            intercept=intercept,
            positive=positive,
            order=order,
            missing=missing,
            keep_ids=keep_ids,
            robust=robust,
            decimal=decimal,
        )
        if study is None:
            name = read_family(family or "binomial").name
            return Diagnosis(None, False, name, 0, np.zeros(0, np.intp), seconds=call.seconds)
        stop = Stop.TIME_LIMIT
        with suppress(OutOfTime):
            call.budget.check()
            found = solve(study.model, call.budget)
            if found.is_decided:
                parts = Findings(study, found, time_limit)
                return Diagnosis._of(
                    study, found, found.is_exact, seconds=call.seconds, _parts=parts
                )
            stop = found.stop
        return Diagnosis._of(study, None, False, seconds=call.seconds, _parts=Report(stop=stop))
