"""One trial: a perturbed system, its proved feasibility and margin, and each method's run."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from separability._account import Stop
from separability._budget import Budget
from separability._data.question import pose_bare
from separability._data.system import System
from separability._solve.driver import decide
from separability._solve.protocol import Method
from separability.experiments._condition import finite, geometry
from separability.experiments._instances import Instances
from separability.experiments._journal import Record
from separability.experiments._methods import warm_up
from separability.experiments._program_trial import program_facts, run_on_program
from separability.methods._function import UNCOUNTED

_lock = threading.Lock()
_limits: list[Any] = []  # an entry for each holder in this process; the first has the real limit


def run_trial(
    record: Record,
    instances: Instances,
    methods: list[Method],
    time_limit: float | None,
    tol: float,
) -> Record:
    """Fill in what a trial's record lacks. At first it has only its place and its seed."""
    with one_blas_thread():
        seed = record["seed"]
        A, _, known, program = instances.draw(record["sigma"], seed)
        if "feasible" not in record:
            record = record | (geometry(A, known) if program is None else program_facts(program))
        if not record["feasible"]:
            return record | {"runs": []}
        runs, system = list(record["runs"]), pose_bare(A)[0]
        for place, method in enumerate(methods):
            if runs[place] is None:
                warm_up(method)
                budget = Budget(time_limit)
                runs[place] = (
                    _run(method, system, budget, seed)
                    if program is None
                    else run_on_program(program, record, method, budget, seed, tol)
                )
        return record | {"runs": runs}


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Sums round differently on more threads, and a worker has fewer than its parent."""
    with _lock:
        _limits.append(None if _limits else _blas().limit(limits=1))
    try:
        yield
    finally:
        with _lock:
            if (limit := _limits.pop()) is not None:
                limit.restore_original_limits()


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def _run(method: Method, system: System, budget: Budget, seed: int) -> Record:
    decision = decide(system, budget, method, seed)
    iterations = int(decision.last.iterations)
    return {
        "iterations": None if iterations == UNCOUNTED else iterations,
        "seconds": decision.seconds.solve,
        "found_margin": finite(decision.margin),
        # A witness here can only come of the rounding in a noiseless system's scaling.
        "stop": (Stop.SOLVER_FAILED if decision.witness else decision.stop).value,
    }
