"""One trial: a perturbed system, its proved feasibility and margin, and each method's run."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from separability._analysis.margin import widest
from separability._budget import Budget
from separability._core.driver import decide
from separability._engine.protocol import Method, Stop
from separability._problem.arrays import row_norms
from separability._problem.question import pose_bare
from separability._problem.system import System
from separability.experiments._instances import Instances
from separability.experiments._journal import Record
from separability.experiments._plan import Key
from separability.experiments._warm_up import warm_up
from separability.methods._function import UNCOUNTED

_lock = threading.Lock()
_limits: list[Any] = []  # an entry for each holder in this process; the first has the real limit


def run_trial(
    key: Key, seed: int, instances: Instances, methods: list[Method], time_limit: float | None
) -> Record:
    with one_blas_thread():
        A, _, known = instances.draw(key.sigma, seed)
        system = pose_bare(A)[0]
        best = None if known is False else widest(system, Budget())
        feasible = bool(best) if known is None else known
        return key._asdict() | {
            "seed": seed,
            "feasible": feasible,
            "margin": _finite(best.margin) if best else None,
            "margin_lower": _finite(best.lower) if best else None,
            "margin_upper": _finite(best.upper) if best else None,
            "radius": float(row_norms(A).max()),
            "runs": [_run(method, system, seed, time_limit) for method in methods if feasible],
        }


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


def _run(method: Method, system: System, seed: int, time_limit: float | None) -> Record:
    warm_up(method)
    decision = decide(system, Budget(time_limit), method, seed)
    iterations = int(decision.last.iterations)
    return {
        "iterations": None if iterations == UNCOUNTED else iterations,
        "seconds": decision.seconds.solve,
        "found_margin": _finite(decision.margin),
        # A witness here can only come of the rounding in a noiseless system's scaling.
        "stop": (Stop.SOLVER_FAILED if decision.witness else decision.stop).value,
    }


def _finite(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None
