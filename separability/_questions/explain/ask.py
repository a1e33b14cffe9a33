"""`explain`."""

from dataclasses import replace
from typing import Any

from separability._data.question import read_labelled
from separability._questions.asking import Progress, asking, data_options
from separability._questions.explain.answer import Explanation
from separability._questions.explain.inquiry import Inquiry
from separability._questions.run import not_begun
from separability._solve.auto import Auto


def explain(
    X: Any,
    y: Any,
    *,
    time_limit: float | None = 30.0,
    intercept: bool = True,
    positive: Any = None,
    decimal: bool = False,
    robust: bool | None = None,
    one_hot: bool = False,
    missing: str = "error",
    keep_ids: bool = False,
    seed: int = 0,
    progress: Progress = False,
) -> Explanation:
    """Give the verdict, and then what matters for it, in one report.

    If the classes separate: the widest margin, the chance of that by luck, the fewest features,
    and the accuracy on held-out rows. If not: bounds on the errors, the smallest conflicts, and
    the suspect labels. For more than two classes: the joint test, and the table of pairs.

    Parameters
    ----------
    X, y, intercept, positive, decimal, robust, one_hot, missing, keep_ids, seed, progress
        As for `check`.
    time_limit : seconds
        For the whole report, which names the parts that did not fit.

    Examples
    --------
    >>> import separability as sep
    >>> report = sep.explain([[5, 0], [3, 1], [4, 7], [6, 8]], ["low", "low", "high", "high"])
    >>> report.separable, report.features.columns, report.held_out.accuracy
    (True, [1], 1.0)
    >>> report.to_html().splitlines()[0]
    '<!DOCTYPE html>'
    """
    options = data_options(locals())
    with asking(time_limit, progress, seed) as call:
        data = call.read(read_labelled, X, y, **options)
        if data is None:
            verdict = not_begun(Auto(), "while reading the data")
            return Explanation(verdict, unfinished=("reading the data",), seconds=call.seconds)
        return replace(Inquiry(data, positive, call.budget, seed).findings(), seconds=call.seconds)
