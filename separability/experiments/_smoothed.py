"""Smoothed analysis: run methods on many noisy copies of an instance."""

import os
import warnings
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from separability._errors import InputError, require_flags, require_integer, require_jobs
from separability._files import require_writable
from separability.experiments import _journal
from separability.experiments._condition import geometry
from separability.experiments._instances import DataOptions, instances_of
from separability.experiments._methods import warm_up
from separability.experiments._perturbation import Perturbation, require_sigma, theorem_notes
from separability.experiments._plan import Key, Plan, keys_of, make_plan, trial_count
from separability.experiments._sweep import Sweep
from separability.experiments._trial import one_blas_thread, run_trial

_BLUM_DUNAGAN = Perturbation()
_BATCH = 64


def smoothed(
    A: Any,
    y: Any = None,
    *,
    sigmas: Any,
    trials: int = 100,
    seed: int = 0,
    n_jobs: int | None = None,
    methods: Any = "perceptron",
    sizes: Any = None,
    model: Perturbation = _BLUM_DUNAGAN,
    max_iterations: int | None = None,
    time_limit: float | None = None,
    tol: float = 1e-6,
    intercept: bool = True,
    positive: Any = None,
    decimal: bool = False,
    out: _journal.FilePath | None = None,
    progress: bool | Callable[[int, int], None] | None = None,
) -> Sweep:
    """Add noise to an instance many times, and measure the methods on each feasible draw.

    Parameters
    ----------
    A, y : a matrix for A w > 0, labelled points, a `Program`, or a family
        A family is a function of the arguments in `sizes` that returns A, (X, y) or a `Program`.
        If it takes `seed`, every trial gets an instance of its own.
    sigmas : numbers, zero or more
        The standard deviations of the noise. A warning says when σ² passes 1/(2d).
    trials : int
        Draws for each size and σ.
    seed : int
        Fixes every trial's seed, and so the whole table, times aside.
    n_jobs : int
        Workers, as in joblib: −1 for every core, None for what `joblib.parallel_config` says.
    methods : names, settings objects or functions; or a dict of them, by label
        All see the same draws. A function takes the matrix and returns w or (w, iterations), with
        None for w if it gave up. It is passed `rng` and `max_iterations` if it has such parameters.
        On programs, `shadow_size` may be among them.
    sizes : dict of lists, for every combination; or a list of dicts
        The family's arguments.
    model : Perturbation
        By default rows are brought to norm 1, and every entry gets noise.
    max_iterations : int
        Caps every method that can be capped. By default, those with no cap get 10,000,000.
    time_limit : seconds
        For one run of one method. Which runs it cuts short depends on the machine.
    tol : float
        On programs, a run succeeds once it is within tol × max(1, |optimum|) of the proved optimum.
    intercept, positive, decimal
        As for `check`.
    out : path
        Write each trial here as it ends. If the file exists, only the trials, σ, sizes and methods
        that it lacks are run, and it keeps whatever else it holds.
    progress : bool or callable
        Show a bar on stderr (by default, at a terminal), or call ``progress(done, total)``.

    Raises
    ------
    InputError
        Before any trial, if an argument cannot be used or `out` was made with other settings.

    Examples
    --------
    >>> from separability.experiments import klee_minty
    >>> sweep = smoothed(klee_minty, sizes={"d": [3, 6]}, sigmas=0, trials=1, methods="simplex")
    >>> sweep.trials["iterations"].tolist(), sweep.trials["outcome"].tolist()
    ([7, 63], ['optimal', 'optimal'])
    """
    require_jobs(n_jobs)
    require_flags(intercept=intercept, decimal=decimal)
    if progress is not None and not callable(progress):
        require_flags(progress=progress)
    if out is not None:
        if not isinstance(out, str | os.PathLike):
            raise InputError(f"out must be a path, not {out!r}")
        require_writable(out)
    with one_blas_thread():
        plan = make_plan(
            A,
            y,
            sigmas=sigmas,
            trials=trials,
            seed=seed,
            methods=methods,
            sizes=sizes,
            model=model,
            max_iterations=max_iterations,
            time_limit=time_limit,
            tol=tol,
            data_options=DataOptions(bool(intercept), positive, bool(decimal)),
        )
    for method in plan.methods.values():
        warm_up(method)
    with _journal.opened(out, plan.settings) as (contents, store), one_blas_thread():
        for note in theorem_notes(plan.settings):
            warnings.warn(note, stacklevel=2)
        _add_depths(plan, contents)
        _run_missing(plan, contents, store, n_jobs, progress)
    return Sweep(contents.arranged_as(plan.settings))


def read_sweep(path: _journal.FilePath) -> Sweep:
    """The trials that a sweep's file holds so far. The sweep may still be running.

    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = smoothed([[1, 0], [0, 1]], sigmas=0.1, trials=2, out=pathlib.Path(folder, "sweep"))
    ...     len(read_sweep(pathlib.Path(folder, "sweep")).trials)
    2
    """
    contents = _journal.read(path)[0]
    if not contents.records:
        raise InputError(f"{str(path)!r} holds no finished trial yet")
    return Sweep(contents)


def rebuild(
    A: Any,
    y: Any = None,
    *,
    sigma: float,
    seed: int,
    size: dict[str, Any] | None = None,
    model: Perturbation = _BLUM_DUNAGAN,
    intercept: bool = True,
    positive: Any = None,
) -> Any:
    """The perturbed matrix or `Program` of one trial, from its row's `sigma` and `seed`.

    `size` holds the family's arguments, and the rest are as they were given to `smoothed`.
    ``find_halfspace(matrix, method=..., seed=seed)`` then repeats a run.

    >>> rebuild([[3, 4], [0, 2]], sigma=0, seed=1).tolist()
    [[0.6, 0.8], [0.0, 1.0]]
    """
    require_sigma(sigma)
    require_integer("seed", seed)
    require_flags(intercept=intercept)
    with one_blas_thread():
        instances = instances_of(
            A, y, size or {}, DataOptions(bool(intercept), positive, False), model
        )
        drawn = instances.draw(abs(float(sigma)), int(seed))
    return drawn.program or drawn.rows


def _add_depths(plan: Plan, contents: _journal.Contents) -> None:
    """Version 1 of the file has no depth for its infeasible draws."""
    for key, record in contents.records.items():
        if not (record["feasible"] or "depth_lower" in record) and key.size < len(plan.instances):
            record |= geometry(plan.instances[key.size].draw(key.sigma, record["seed"]).rows, False)


def _run_missing(
    plan: Plan,
    contents: _journal.Contents,
    store: Callable[[_journal.Record], None],
    n_jobs: int | None,
    progress: bool | Callable[[int, int], None] | None,
) -> None:
    from joblib import delayed
    from tqdm import tqdm

    methods, total = [*plan.methods.values()], trial_count(plan.settings)
    missing = [key for key in keys_of(plan.settings) if contents.lacks(key, len(methods))]
    if not missing:
        return

    def task(key: Key) -> Any:
        runs = [None] * len(contents.settings["methods"])
        record = contents.records.get(key) or key._asdict() | {
            "seed": plan.seed_of(key),
            "runs": runs,
        }
        return delayed(run_trial)(
            record, plan.instances[key.size], methods, plan.time_limit, plan.settings["tol"]
        )

    hidden = None if progress is None else callable(progress) or not progress
    done = total - len(missing)
    with tqdm(total=total, initial=done, unit="trial", disable=hidden, leave=False) as bar:
        for count, record in enumerate(_as_they_end(map(task, missing), n_jobs), start=done + 1):
            store(record)
            bar.update()
            if callable(progress):
                progress(count, total)


def _as_they_end(tasks: Iterator[Any], n_jobs: int | None) -> Iterator[_journal.Record]:
    from joblib import Parallel
    from joblib.parallel import get_active_backend

    if get_active_backend()[0].supports_return_generator:
        yield from Parallel(n_jobs, return_as="generator_unordered")(tasks)
        return
    with Parallel(n_jobs) as workers:  # the "multiprocessing" backend gives only whole lists
        while batch := list(islice(tasks, _BATCH)):
            yield from workers(batch)
