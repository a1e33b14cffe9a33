"""`suspects`."""

from contextlib import suppress
from typing import Any

import numpy as np
from scipy.special import softmax

from separability._account import Stop
from separability._budget import Budget, OutOfTime
from separability._data.duplicates import conflicting_duplicates
from separability._data.labels import Labels
from separability._data.question import read_labelled
from separability._numeric.arrays import Array, Floats
from separability._questions.asking import Progress, asking, data_options
from separability._questions.classes.ask import require_few_classes
from separability._questions.suspects.doubt import Evidence
from separability._questions.suspects.table import Suspects, ranking

_EQUAL = "an equal row has another label"


def suspects(
    X: Any,
    y: Any,
    *,
    intercept: bool = True,
    positive: Any = None,
    decimal: bool = False,
    one_hot: bool = False,
    missing: str = "error",
    keep_ids: bool = False,
    time_limit: float | None = None,
    seed: int = 0,
    progress: Progress = False,
) -> Suspects:
    """Rank the rows by how likely their labels are to be wrong. This is an estimate, not a proof.

    Each row is judged by logistic fits that did not see it, and by the labels of the rows near it.
    So a wrong label stands out even if the data is separable. There may be any number of classes.

    Parameters
    ----------
    X, y, intercept, positive, decimal, one_hot, missing, keep_ids, seed, progress
        As for `check`.
    time_limit : seconds
        After this the ranking rests on the fits so far. Before any fit, it holds only equal rows.

    Returns
    -------
    Suspects, a pandas data frame
        `row`, `label`, `score` and `reason`, with the highest score first. The score, from 0 to 1,
        is the doubt in the label. A row that equals one with another label gets 1 more.

    Examples
    --------
    >>> import separability as sep
    >>> ranked = sep.suspects(range(12), list("aabaaabbbbbb"))
    >>> ranked[["row", "label", "reason"]].head(1)
       row label                    reason
    0    2     b  the other rows suggest a
    """
    options = data_options(locals())
    with asking(time_limit, progress, seed) as call:
        data = call.read(read_labelled, X, y, **options)
        if data is None:
            return ranking(np.zeros(0, np.intp), [], np.zeros(0), [], Stop.TIME_LIMIT, call.seconds)
        points, given, question = data
        labels = given if positive is None else _against_rest(given, positive)
        require_few_classes(labels)
        evidence = Evidence(points, labels, question.intercept, seed)
        is_repeated, stop = np.zeros(points.shape[0], bool), Stop.TIME_LIMIT
        with suppress(OutOfTime):
            third = Budget(call.budget.remaining / 3)
            with suppress(OutOfTime):
                for rows in conflicting_duplicates(points, labels.codes, third):
                    is_repeated[rows] = True
            found_all = not third.expired
            evidence.gather(call.budget)
            stop = Stop.STOPPING_RULE if found_all and evidence.is_whole else stop
        doubts, reasons = _judged(evidence.logs, labels)
        scores, reasons[is_repeated] = doubts + is_repeated, _EQUAL
        rows = np.argsort(-scores, kind="stable")
        rows = rows[is_repeated[rows]] if evidence.logs is None else rows
        names = np.fromiter(given.classes, object)[given.codes[rows]]
        places = rows if question.coding is None else question.coding.callers_rows(rows)
        return ranking(places, names, scores[rows], reasons[rows], stop, call.seconds)


def _against_rest(labels: Labels, positive: Any) -> Labels:
    code, signs = labels.split(positive)
    other = labels.classes[1 - code] if len(labels.classes) == 2 else "the rest"
    return Labels([other, labels.classes[code]], (signs > 0).view(np.int8))


def _judged(logs: Array | None, labels: Labels) -> tuple[Floats, Array]:
    """Each row's doubt, and the reason for it."""
    codes = labels.codes
    if logs is None:
        return np.zeros(len(codes)), np.full(len(codes), "", object)
    odds, own = softmax(logs.astype(np.float64), axis=1), (np.arange(len(codes)), codes)
    best = odds.argmax(axis=1)
    reasons = np.array([f"the other rows suggest {name}" for name in labels.classes], object)[best]
    reasons[odds[own] >= odds.max(axis=1)] = "the other rows agree"
    odds[own] = 0
    return odds.sum(axis=1).clip(max=1 - 2**-52), reasons
