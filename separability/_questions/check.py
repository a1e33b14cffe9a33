"""The main questions."""

from typing import Any

from separability._answer.result import Result
from separability._budget import Budget
from separability._data.lifts import Lift
from separability._data.question import Question, pose, pose_bare
from separability._data.system import System
from separability._questions.asking import Progress, asking, data_options, naming_settings
from separability._questions.run import not_begun, run
from separability._questions.start import Start, read_start
from separability._solve.protocol import Method
from separability.methods._table import MethodLike, resolve


@naming_settings
def check(
    X: Any,
    y: Any,
    *,
    method: MethodLike = "auto",
    intercept: bool = True,
    positive: Any = None,
    lift: Lift | None = None,
    signs: Any = None,
    decimal: bool = False,
    robust: bool | None = None,
    one_hot: bool = False,
    missing: str = "error",
    keep_ids: bool = False,
    start: Any = None,
    time_limit: float | None = None,
    seed: int = 0,
    progress: Progress = False,
) -> Result:
    """Decide, with proof, whether a hyperplane strictly separates two classes.

    Parameters
    ----------
    X : (n, d) array, list, data frame, memory map, scipy sparse matrix or Dask array
        The points. They are never changed or rounded.
    y : (n,) labels
        Any two values; the later in sorted order is the positive class.
    method : name, settings object or function
        See `separability.methods`. Only ``"auto"`` is sure to decide.
    intercept : bool
        If False, the plane must pass through the origin.
    positive : label
        Test this class against all the rest.
    lift : "sphere", "quadric" or a degree
        Ask for a curved boundary. See `Result.surface`.
    signs : +1, -1 or 0 for each column, one for all, or a dict by name
        Allow only weights that are at least 0 (+1) or at most 0 (-1), where the positive class
        scores higher. A column with 0, or left out of the dict, is free. So is the intercept.
    decimal : bool
        Take every float as its shortest decimal, exactly.
    robust : bool
        By default whole and typed numbers are exact, and a plane must survive the rounding of
        computed ones. False asks about the stored bits instead.
    one_hot : bool
        Code each column of text or categories as a column of 0 and 1 for each of its values.
    missing : "error" or "drop"
        Whether to leave out the rows with a missing value. Results still cite positions in X.
    keep_ids : bool
        Use a column that looks like an id even if it alone separates, which is otherwise refused.
    start : result, (coef, intercept) or fitted linear model
        A plane to try first. If it separates, it is proved with no solver step; if not, the search
        begins from it. Columns are matched by name and classes by label, where it has them.
    time_limit : seconds
        After this the result is undecided.
    seed : int
        Fixes every random choice.
    progress : bool or callable
        Show a status line on stderr, or pass each status to the callable.

    Raises
    ------
    InputError
        If the data or an argument cannot be used, or the work does not fit in memory.

    Examples
    --------
    >>> import separability as sep
    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> sep.check(X, [0, 0, 0, 1]).separable
    True
    >>> sep.check(X, [0, 1, 1, 0]).witness.point
    array([0.5, 0.5])
    """
    options = data_options(locals())
    solver, given = resolve(method), read_start(start)
    with asking(time_limit, progress, seed) as call:
        problem = call.read(pose, X, y, **options)
        return _answer(problem, solver, call.budget, seed, given)._in_callers_rows()


def is_separable(X: Any, y: Any, **options: Any) -> bool:
    """`check` as a plain yes or no. Raises `UndecidedError` rather than guess.

    >>> import separability as sep
    >>> sep.is_separable([1, 2, 3], ["a", "b", "a"])
    False
    """
    return bool(check(X, y, **options))


@naming_settings
def find_halfspace(
    A: Any,
    *,
    method: MethodLike = "auto",
    decimal: bool = False,
    robust: bool = False,
    time_limit: float | None = None,
    seed: int = 0,
    progress: Progress = False,
) -> Result:
    """Find w with A w > 0, as `hyperplane.coef`, or prove that there is none.

    The arguments are `check`'s, but here the stored numbers are exact unless `robust` is True.

    >>> import separability as sep
    >>> bool(sep.find_halfspace([[1, 2], [2, -1]]))
    True
    >>> sep.find_halfspace([[1, 2], [0, 1], [-1, -2]]).witness.rows
    array([0, 2])
    """
    solver = resolve(method)
    with asking(time_limit, progress, seed) as call:
        problem = call.read(pose_bare, A, decimal=decimal, robust=robust)
        return _answer(problem, solver, call.budget, seed)


def _answer(
    problem: tuple[System, Question] | None,
    method: Method,
    budget: Budget,
    seed: int,
    start: Start | None = None,
) -> Result:
    if problem is None:
        return not_begun(method, "while reading the data")
    system, question = problem
    return run(system, question, method, budget, seed, start and start.w_for(question))
