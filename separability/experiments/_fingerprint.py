"""Descriptions of data and code that stay the same from one process to the next."""

import dis
import hashlib
import inspect
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from functools import partial
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from separability._answer.storage import jsonable

FAMILIES = (
    *("bits", "yu", "planted_margin", "overlap", "random_labels", "logistic"),
    *("klee_minty", "goldfarb", "folded_polygon", "random_program"),
)
_DEEPEST = 6  # closures and attributes can form cycles


def digest(content: np.ndarray | str) -> str:
    if isinstance(content, str):
        return hashlib.sha256(content.encode()).hexdigest()[:16]
    total = hashlib.sha256(f"{content.shape}{content.dtype}".encode())
    total.update(np.ascontiguousarray(content).data)
    return total.hexdigest()[:16]


def describe(value: Any, depth: int = 0) -> Any:
    """JSON that differs where settings, code or the values that code reads do."""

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
        return {
            "name": value.__name__,
            "code": digest(_spelled(value.__code__)),
            "defaults": describe([value.__defaults__, value.__kwdefaults__], depth + 1),
            "captured": each(_read_by(value)),
        }
    if inspect.ismodule(value) or inspect.isclass(value) or inspect.isroutine(value):
        return value.__name__
    names = (
        [f.name for f in fields(value)] if is_dataclass(value) else getattr(value, "__dict__", ())
    )
    public = ((name, getattr(value, name)) for name in names if not name.startswith("_"))
    return {"class": type(value).__name__, **each(public)}


def built_in_family(described: Any) -> tuple[str | None, dict[str, Any]]:
    """A described family's name, if it is ours, and the arguments that `partial` fixed."""
    fixed = described if isinstance(described, dict) else {"function": described}
    name = fixed.get("function")
    return (name, fixed) if name in FAMILIES else (None, {})


def _read_by(function: FunctionType) -> Iterator[tuple[str, Any]]:
    """The outside values that may be its settings, and the helpers that stand beside it."""
    for name, value in inspect.getclosurevars(function).nonlocals.items():
        if not isinstance(value, list | dict):  # more often a log, which grows, than a setting
            yield name, value
    for name in sorted(_globals_loaded(function.__code__) & function.__globals__.keys()):
        value = function.__globals__[name]
        helper = getattr(value, "py_func", value)
        if isinstance(value, int | float | str | tuple | np.generic | np.ndarray) or (
            inspect.isfunction(helper)
            and helper.__globals__ is function.__globals__
            and helper is not function
        ):
            yield name, value


def _globals_loaded(code: CodeType) -> set[str]:
    inner = (_globals_loaded(each) for each in code.co_consts if isinstance(each, CodeType))
    own = {step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL"}
    return own.union(*inner)


def _spelled(constant: Any) -> str:
    """Bytecode rather than source, which a prompt does not keep and a new comment would change."""
    if isinstance(constant, CodeType):
        return repr([constant.co_code, constant.co_names, *map(_spelled, constant.co_consts)])
    return repr(sorted(map(repr, constant)) if isinstance(constant, frozenset) else constant)
