"""Pay for imports and compilation before anything is timed."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

from separability._budget import Budget
from separability._data.question import pose
from separability._solve.driver import decide
from separability._solve.protocol import Method
from separability.methods import Perceptron
from separability.methods._table import is_built_in


def warm_up(method: Any) -> None:
    """Run a built-in method on four points. This also meets a missing solver early."""
    if is_built_in(method):
        # Noise could make the points overlap, and the run last for as long as its cap allows.
        _run_once(replace(method, sigma=0.0) if isinstance(method, Perceptron) else method)


@lru_cache(maxsize=64)
def _run_once(method: Method) -> None:
    import flint  # noqa: F401  (the prover loads it only when floating point is not enough)

    decide(pose([0.0, 1.0, 3.0, 4.0], [0, 0, 1, 1])[0], Budget(), method)
