"""Smoothed analysis: run methods on many noisy copies of an instance."""

import os
import warnings
from collections.abc import Callable
from typing import Any

from separability._errors import InputError, require_flags, require_integer, require_jobs
from separability._files import require_writable
from separability._problem.arrays import Floats
from separability.experiments import _journal
from separability.experiments._instances import Posing, instances_of
from separability.experiments._perturbation import Perturbation, require_sigma, theorem_notes
from separability.experiments._plan import Plan, keys_of, make_plan, trial_count
from separability.experiments._sweep import Sweep
from separability.experiments._trial import one_blas_thread, run_trial
from separability.experiments._warm_up import warm_up

_BLUM_DUNAGAN = Perturbation()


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
    intercept: bool = True,
    positive: Any = None,
    decimal: bool = False,
    out: _journal.FilePath | None = None,
    progress: bool | Callable[[int, int], None] | None = None,
) -> Sweep:
    """Add Gaussian noise to A w > 0 many times, and measure the methods on each feasible draw.

    Parameters
    ----------
    A, y : a matrix, labelled points, or a family
        A family is a function of the arguments in `sizes` that returns A or (X, y). If it takes
        `seed`, every trial gets an instance of its own.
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
    sizes : dict of lists, for every combination; or a list of dicts
        The family's arguments.
    model : Perturbation
        By default rows are brought to norm 1, and every entry gets noise.
    max_iterations : int
        Caps every method that can be capped. By default, those with no cap get 10,000,000.
    time_limit : seconds
        For one run of one method. Which runs it cuts short depends on the machine.
    intercept, positive, decimal
        As for `check`.
    out : path
        Write each trial here as it ends. If the file exists, resume it.
    progress : bool or callable
        Show a bar on stderr (by default, at a terminal), or call ``progress(done, total)``.

    Raises
    ------
    InputError
        Before any trial, if an argument cannot be used or `out` was made with other settings.
    """
    require_jobs(n_jobs)
    require_flags(intercept=intercept, decimal=decimal)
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
            posing=Posing(bool(intercept), positive, bool(decimal)),
        )
    for method in plan.methods.values():
        warm_up(method)
    with _journal.opened(out, plan.settings) as (contents, store), one_blas_thread():
        for note in theorem_notes(plan.settings):
            warnings.warn(note, stacklevel=2)
        _run_missing(plan, contents, store, n_jobs, progress)
    return Sweep(contents)


def read_sweep(path: _journal.FilePath) -> Sweep:
    """The trials that a sweep's file holds so far. The sweep may still be running."""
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
) -> Floats:
    """The perturbed matrix of one trial, from its row's `sigma` and `seed`.

    `size` holds the family's arguments, and the rest are as they were given to `smoothed`.
    ``find_halfspace(matrix, method=..., seed=seed)`` then repeats a run.
    """
    require_sigma(sigma)
    require_integer("seed", seed)
    require_flags(intercept=intercept)
    with one_blas_thread():
        instances = instances_of(A, y, size or {}, Posing(bool(intercept), positive, False), model)
        return instances.draw(abs(float(sigma)), int(seed)).rows


def _run_missing(
    plan: Plan,
    contents: _journal.Contents,
    store: Callable[[_journal.Record], None],
    n_jobs: int | None,
    progress: bool | Callable[[int, int], None] | None,
) -> None:
    from joblib import Parallel, delayed
    from tqdm import tqdm

    missing = [key for key in keys_of(plan.settings) if key not in contents.records]
    if not missing:
        return
    total, methods, task = trial_count(plan.settings), [*plan.methods.values()], delayed(run_trial)
    tasks = (
        task(key, plan.seed_of(key), plan.instances[key.size], methods, plan.time_limit)
        for key in missing
    )
    hidden = None if progress is None else callable(progress) or not progress
    done = len(contents.records)
    with tqdm(total=total, initial=done, unit="trial", disable=hidden, leave=False) as bar:
        for record in Parallel(n_jobs, return_as="generator_unordered")(tasks):
            store(record)
            bar.update()
            if callable(progress):
                progress(len(contents.records), total)
