"""Methods to set side by side: each under a label, and warmed up before it is timed."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

from separability._budget import Budget
from separability._data.question import pose
from separability._errors import InputError
from separability._solve.driver import decide
from separability._solve.protocol import Method
from separability.experiments._instances import as_list
from separability.methods import Perceptron, Simplex
from separability.methods._table import is_built_in, resolve, settings_of


def labelled_methods(methods: Any, build: Callable[[Any], Any] = resolve) -> dict[str, Method]:
    given = list(methods.values()) if isinstance(methods, Mapping) else as_list(methods)
    if not given:
        raise InputError("methods is empty; name at least one")
    built = [build(method) for method in given]
    labels = list(map(str, methods)) if isinstance(methods, Mapping) else _labels(built)
    label, uses = Counter(labels).most_common(1)[0]
    if uses > 1:
        raise InputError(f"two methods are called {label!r}; pass a dict to give each a label")
    return dict(zip(labels, built, strict=True))


def _labels(methods: list[Method]) -> list[str]:
    """Each method's name; where several share it, with the settings that are not defaults.

    A pivot rule makes a method of its own, so it is named unless the default stands alone.
    """
    uses = Counter(method.name for method in methods)
    return [_label(method, uses[method.name] > 1) for method in methods]


def _label(method: Method, is_shared: bool) -> str:
    shown = []
    for name, value in settings_of(method).items():
        is_set = value != getattr(type(method), name, None)
        is_rule = isinstance(method, Simplex) and name == "rule"
        if (is_shared or is_set) if is_rule else (is_shared and is_set):
            shown.append(f"{name}={value}")
    return f"{method.name}({', '.join(shown)})" if shown else method.name


def warm_up(method: Any) -> None:
    """Run a built-in method on four points. This also meets a missing solver early."""
    if is_built_in(method):
        # Noise could make the points overlap, and the run last for as long as its cap allows.
        _run_once(replace(method, sigma=0.0) if isinstance(method, Perceptron) else method)


@lru_cache(maxsize=64)
def _run_once(method: Method) -> None:
    import flint  # noqa: F401  (the prover loads it only when floating point is not enough)

    decide(pose([0.0, 1.0, 3.0, 4.0], [0, 0, 1, 1])[0], Budget(), method)
