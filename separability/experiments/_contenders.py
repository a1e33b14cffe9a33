"""Methods to set side by side: names, settings objects or plain functions, each under a label."""

import inspect
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, fields, is_dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from separability._budget import Budget
from separability._engine.protocol import Method, Proposal, Stop
from separability._errors import InputError, require_choice
from separability._problem.system import System
from separability.experiments._baselines import BASELINES
from separability.experiments._instances import as_list
from separability.methods._table import METHODS, resolve

DEFAULT_CAP = 10_000_000
UNCOUNTED = -1


@dataclass(frozen=True)
class FunctionMethod:
    """A researcher's `function(A)`, which returns w or (w, iterations). None for w gives up."""

    function: Callable[..., Any]
    name: str
    wanted: tuple[str, ...]  # which of rng and max_iterations it takes
    max_iterations: int | None
    unit: str = "iterations"

    def propose(
        self, system: System, budget: Budget, rng: np.random.Generator
    ) -> Iterator[Proposal]:
        offered = {"rng": rng, "max_iterations": self.max_iterations}
        w = self.function(system.dense(), **{name: offered[name] for name in self.wanted})
        count = UNCOUNTED
        if isinstance(w, tuple) and len(w) == 2 and (w[0] is None or np.ndim(w[0]) > 0):
            w, count = w
            if not isinstance(count, Integral) or int(count) < 0:
                raise InputError(f"{self.name} must count in whole numbers, but gave {count!r}")
        if w is None:
            yield Proposal(int(count), "gave up", Stop.ITERATION_LIMIT)
            return
        plane = np.asarray(w)
        if plane.shape != system.shape[1:] or plane.dtype.kind not in "biuf":
            raise InputError(
                f"{self.name} must return w or (w, iterations), where w is {system.shape[1]} real "
                f"numbers or None, but its w has shape {plane.shape} and type {plane.dtype}"
            )
        spent = self.max_iterations is not None and count >= self.max_iterations
        stop = Stop.ITERATION_LIMIT if spent else Stop.UNPROVED
        yield Proposal(int(count), "separable", stop, plane=plane.astype(np.float64))


def contenders(methods: Any, cap: int | None = None) -> dict[str, Method]:
    """`cap` is passed to the functions that take `max_iterations`."""
    given = list(methods.values()) if isinstance(methods, Mapping) else as_list(methods)
    if not given:
        raise InputError("methods is empty; name at least one")
    built = [_build(method, cap) for method in given]
    labels = list(map(str, methods)) if isinstance(methods, Mapping) else _labels(built)
    label, uses = Counter(labels).most_common(1)[0]
    if uses > 1:
        raise InputError(f"two methods are called {label!r}; pass a dict to give each a label")
    return dict(zip(labels, built, strict=True))


def capped(method: Any, cap: int | None) -> Method:
    """The method with its runs cut short at `cap`, or at the default if it has no cap at all."""
    own = _settings(method)
    limits = {name: own[name] for name in ("max_updates", "max_iterations") if name in own}
    if not limits or (cap is None and (any(limits.values()) or own.get("max_epochs"))):
        return method
    cap = int(cap or DEFAULT_CAP)
    return replace(method, **{name: min(cap, limit or cap) for name, limit in limits.items()})


def _build(given: Any, cap: int | None) -> Method:
    if isinstance(given, str):
        known = METHODS | BASELINES
        require_choice("method", given, known)
        return known[given]
    if callable(given) and not isinstance(given, type) and not hasattr(given, "propose"):
        return _from_function(given, cap)
    return resolve(given)


def _from_function(function: Callable[..., Any], cap: int | None) -> FunctionMethod:
    name = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
    signature = inspect.signature(function)
    limit = signature.parameters.get("max_iterations")
    if limit is not None and cap is None:
        cap = DEFAULT_CAP if limit.default is limit.empty else limit.default
    wanted = tuple(key for key in ("rng", "max_iterations") if key in signature.parameters)
    try:
        signature.bind("A", **dict.fromkeys(wanted))
    except TypeError as error:
        raise InputError(f"{name} must take the matrix as its one argument: {error}") from None
    return FunctionMethod(function, name, wanted, None if limit is None else cap)


def _settings(method: Method) -> dict[str, Any]:
    if isinstance(method, FunctionMethod) or not is_dataclass(method):
        return {}
    return {field.name: getattr(method, field.name) for field in fields(method)}


def _labels(methods: list[Method]) -> list[str]:
    """Each method's name; where several share it, with the settings that are not defaults."""
    uses = Counter(method.name for method in methods)
    labels = []
    for method in methods:
        changed = [
            f"{name}={value}"
            for name, value in _settings(method).items()
            if uses[method.name] > 1 and value != getattr(type(method), name, None)
        ]
        labels.append(f"{method.name}({', '.join(changed)})" if changed else method.name)
    return labels
