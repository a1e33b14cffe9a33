"""Every method by name. A row here enrols it in the tests, `compare` and the command line."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeAlias, cast

from separability._errors import InputError, require_choice
from separability._solve.auto import Auto
from separability._solve.protocol import Method
from separability.methods._baselines import BASELINES, Baseline
from separability.methods._cvxpy import Cvxpy
from separability.methods._ellipsoid import Ellipsoid
from separability.methods._function import DEFAULT_CAP, FunctionMethod
from separability.methods._linprog import Linprog
from separability.methods._mirror_prox import MirrorProx
from separability.methods._perceptron import Perceptron
from separability.methods._pocket import Pocket
from separability.methods._rescaled import Rescaled
from separability.methods._simplex import Simplex
from separability.methods._smooth import Smooth
from separability.methods._von_neumann import VonNeumann

MethodLike: TypeAlias = str | Method | Callable[..., Any]

_DEFAULTS: tuple[Method, ...] = (
    Auto(),
    Perceptron(),
    Pocket(),
    VonNeumann(),
    Smooth(),
    MirrorProx(),
    Rescaled(),
    Ellipsoid(),
    Simplex(),
    Linprog(),
    Cvxpy(),
)
METHODS = {method.name: method for method in _DEFAULTS}


def names() -> list[str]:
    """The built-in methods, by the names that `method=` accepts.

    >>> names()[:2]
    ['auto', 'perceptron']
    """
    return list(METHODS)


def resolve(method: MethodLike) -> Method:
    """What every question makes of its `method`: a name, a settings object or a function."""
    if isinstance(method, str):
        known = METHODS | BASELINES
        require_choice("method", method, known)
        return known[method]
    if not isinstance(method, type):
        if hasattr(method, "propose"):
            return cast(Method, method)
        if callable(method):
            return FunctionMethod.wrapping(method)
    elif hasattr(method, "propose"):
        raise InputError(
            f"method must be a settings object, not a class; write {method.__name__}()"
        )
    raise InputError(
        "method must be a name, a settings object such as Perceptron(), or a function, "
        f"not {method!r}"
    )


def is_built_in(method: Method) -> bool:
    return type(method) in {Baseline, *map(type, _DEFAULTS)}


def settings_of(method: Method) -> dict[str, Any]:
    if isinstance(method, FunctionMethod) or not is_dataclass(method):
        return {}
    return {field.name: getattr(method, field.name) for field in fields(method)}


def cap_of(method: Method) -> int | None:
    return getattr(method, "max_updates", None) or getattr(method, "max_iterations", None)


def capped(method: Any, cap: int | None) -> Method:
    """The method with its runs cut short at `cap`, or at the default if it has no cap at all."""
    if isinstance(method, FunctionMethod) and cap and "max_iterations" in method.wanted:
        return replace(method, max_iterations=min(cap, method.max_iterations or cap))
    own = settings_of(method)
    limits = {name: own[name] for name in ("max_updates", "max_iterations") if name in own}
    if not limits or (cap is None and (any(limits.values()) or own.get("max_epochs"))):
        return method
    cap = int(cap or DEFAULT_CAP)
    lowered = {name: cap if own is None else min(cap, own) for name, own in limits.items()}
    return replace(method, **lowered)
