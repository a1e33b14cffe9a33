"""Several methods on one data set, side by side."""

import math
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from separability._account import Stop
from separability._answer.result import Result
from separability._answer.result_table import verdict_column
from separability._budget import Budget
from separability._data.lifts import Lift
from separability._data.points import read_points
from separability._data.question import Question, pose, pose_bare
from separability._data.system import System
from separability._errors import Argument, InputError, require_integer
from separability._numeric.arrays import row_norms
from separability._questions.asking import Progress, asking, data_options
from separability._questions.margin.ask import widest
from separability._questions.run import run
from separability._solve.protocol import Method
from separability.experiments._fingerprint import describe
from separability.experiments._methods import labelled_methods, warm_up
from separability.experiments._theory import obeys_novikoff
from separability.methods import Perceptron
from separability.methods._compiled.rows import signed_block
from separability.methods._function import UNCOUNTED
from separability.methods._table import METHODS

if TYPE_CHECKING:
    import pandas

_COLUMNS = {
    "method": object,
    "separable": object,
    "claim": object,
    "stop": object,
    "iterations": "Int64",
    "unit": object,
    "novikoff_bound": float,
    "margin": float,
    "best_margin": float,
    "errors": "Int64",
    "solve_seconds": float,
    "solve_spread": float,
    "proof_seconds": float,
    "proof_spread": float,
}


def compare(
    X: Any,
    y: Any = None,
    methods: Any = None,
    *,
    intercept: bool = True,
    positive: Any = None,
    lift: Lift | None = None,
    decimal: bool = False,
    robust: bool | None = None,
    one_hot: bool = False,
    missing: str = "error",
    keep_ids: bool = False,
    repeats: int = 1,
    time_limit: float | None = 10.0,
    seed: int = 0,
    progress: Progress = False,
) -> "pandas.DataFrame":
    """Run several methods on the same data, with a row for each. Other arguments are `check`'s.

    Parameters
    ----------
    X, y : labelled points, or with no y the bare system X w > 0
        That is exact unless `robust` is True, as for `find_halfspace`.
    methods : names, settings objects or functions as for `smoothed`; or a dict of them, by label
        By default all of `methods.names()`. With the `sklearn` extra there are also "fisher",
        "logistic", "logistic-l1" and "logistic-l2".
    repeats : int
        Time each method this often, with the same seed. One that runs out of time is not repeated.
    time_limit : seconds, for each run

    Returns
    -------
    DataFrame
        `method`; the proved verdict `separable` beside the method's own `claim`; why it came to a
        `stop`; `iterations` in their `unit`, and the perceptron's `novikoff_bound` on them; the
        `margin` found and the `best_margin` of any plane; its plane's `errors`; and the median
        `solve_seconds` and `proof_seconds`, each with a `_spread` (interquartile range). Imports
        and compilation are not timed. A method that fails has the reason as its claim.

    Examples
    --------
    >>> table = compare([0, 1, 2, 3], [0, 0, 1, 1], ["auto", "linprog"])
    >>> table.separable.tolist(), table.unit.tolist()[1]
    ([True, True], 'pivots')
    """
    options = data_options(locals())
    import pandas

    chosen = labelled_methods(METHODS if methods is None else methods)
    require_integer("repeats", repeats, least=1)
    Budget(time_limit)  # it is for each run, so it is only checked here
    if y is None and (positive is not None or lift is not None):
        raise InputError(Argument("positive"), " and ", Argument("lift"), " need labels: pass y")
    if y is None and (one_hot or missing != "error"):
        raise InputError(Argument("one_hot"), " and ", Argument("missing"), " need labels: pass y")
    with asking(None, progress, seed) as call:
        if y is None:
            system, question = pose_bare(
                X, decimal=decimal, robust=False if robust is None else robust
            )
        else:
            system, question = pose(X, y, **options)
        novikoff = cache(lambda normalize: _novikoff_bound(system, normalize, Budget(time_limit)))
        rows = []
        for label, method in chosen.items():
            call.budget.report(f"running {label}")
            row = _measure(system, question, method, repeats, time_limit, seed)
            if isinstance(method, Perceptron) and obeys_novikoff(describe(method)):
                row["novikoff_bound"] = novikoff(method.normalize)
            rows.append({"method": label, **row})
        best = widest(system, Budget(time_limit), seed=seed)
    table = pandas.DataFrame(
        {
            name: pandas.Series([row.get(name) for row in rows], dtype=dtype)
            for name, dtype in _COLUMNS.items()
        }
    )
    return table.assign(
        separable=verdict_column(list(table.separable)),
        best_margin=best.margin if best.separable and best.converged else math.nan,
    )


def _measure(
    system: System,
    question: Question,
    method: Method,
    repeats: int,
    time_limit: float | None,
    seed: int,
) -> dict[str, Any]:
    runs: list[Result] = []
    try:
        warm_up(method)
        while len(runs) < repeats and not (runs and runs[-1].stop is Stop.TIME_LIMIT):
            runs.append(run(system, question, method, Budget(time_limit), seed))
    except Exception as error:  # one broken backend must not cost the other rows
        reason = f"{type(error).__name__}: {error}"
        return {"claim": reason, "stop": str(Stop.SOLVER_FAILED), "unit": method.unit}
    result = runs[0]
    low, middle, high = np.percentile([r.seconds for r in runs], [25, 50, 75], axis=0)
    spread = high - low if len(runs) > 1 else (None, None)
    return {
        "separable": result.separable,
        "claim": result.claim,
        "stop": str(result.stop),
        "iterations": None if result.iterations == UNCOUNTED else result.iterations,
        "unit": result.unit,
        "margin": result.margin,
        "errors": 0 if result.separable else result.best and result.best.errors,
        "solve_seconds": middle[0],
        "solve_spread": spread[0],
        "proof_seconds": middle[1],
        "proof_spread": spread[1],
    }


def _novikoff_bound(system: System, normalize: bool, budget: Budget) -> float:
    """(R/γ)² for the rows as the perceptron sees them, with the 1 appended."""
    with suppress(InputError), np.errstate(all="ignore"):  # too large to copy: no bound
        rows = signed_block(system, normalize)
        gap = widest(System.bare(read_points(rows).source), budget).lower
        if gap:
            return float((row_norms(rows).max() / gap) ** 2)
    return math.nan
