"""Descriptions of data and code that stay the same from one process to the next."""

import hashlib
import inspect
from dataclasses import fields, is_dataclass
from functools import partial
from types import CodeType
from typing import Any

import numpy as np

from separability._core.storage import jsonable

_DEEPEST = 6  # closures and attributes can form cycles


def digest(content: np.ndarray | str) -> str:
    if isinstance(content, str):
        return hashlib.sha256(content.encode()).hexdigest()[:16]
    total = hashlib.sha256(f"{content.shape}{content.dtype}".encode())
    total.update(np.ascontiguousarray(content).data)
    return total.hexdigest()[:16]


def describe(value: Any, depth: int = 0) -> Any:
    """JSON that differs where settings, code or captured values do. Globals are not followed."""

    def each(named: Any) -> dict[str, Any]:
        return {str(name): describe(item, depth + 1) for name, item in named}

    if value is None or isinstance(value, int | float | str | np.generic):
        return jsonable(value)
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return digest(value)
    if depth > _DEEPEST:
        return type(value).__name__
    if isinstance(value, tuple | list):
        return [describe(item, depth + 1) for item in value]
    if isinstance(value, dict):
        return each(value.items())
    if isinstance(value, partial):
        return each([("function", value.func), ("args", value.args), *value.keywords.items()])
    if inspect.ismethod(value):
        return each([("function", value.__func__), ("self", value.__self__)])
    value = getattr(value, "py_func", value)  # a function that numba compiles
    if inspect.isfunction(value):
        if (value.__module__ or "").startswith("separability."):
            return value.__name__
        captured = inspect.getclosurevars(value).nonlocals.items()
        return {
            "name": value.__name__,
            "code": digest(_spelled(value.__code__)),
            "defaults": describe([value.__defaults__, value.__kwdefaults__], depth + 1),
            # A captured list or dict is more often a log, which grows, than a setting.
            "captured": each(pair for pair in captured if not isinstance(pair[1], list | dict)),
        }
    if inspect.ismodule(value) or inspect.isclass(value) or inspect.isroutine(value):
        return value.__name__
    names = (
        [f.name for f in fields(value)] if is_dataclass(value) else getattr(value, "__dict__", ())
    )
    public = ((name, getattr(value, name)) for name in names if not name.startswith("_"))
    return {"class": type(value).__name__, **each(public)}


def _spelled(constant: Any) -> str:
    """Bytecode rather than source, which a prompt does not keep and a new comment would change."""
    if isinstance(constant, CodeType):
        return repr([constant.co_code, constant.co_names, *map(_spelled, constant.co_consts)])
    return repr(sorted(map(repr, constant)) if isinstance(constant, frozenset) else constant)
