"""Dataclasses as strict JSON, and back by their type hints.

Every later release must read every version written here. So a field that is added to a stored
class has a default and `metadata={"since": n}`. It is written only where it differs from that
default, and the record then has at least version n. Use the present version for a field that an
older reader can ignore, and a new one for a field that changes what the others mean.
"""

import json
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import Field, fields, is_dataclass
from enum import Enum
from fractions import Fraction
from functools import cache
from types import NoneType, UnionType
from typing import Any, TypeAlias, Union, get_args, get_origin, get_type_hints

import numpy as np

from separability._data.lifts import lifted_width
from separability._data.question import Question
from separability._errors import InputError
from separability._numeric.arrays import Floats, Indices

Record: TypeAlias = dict[str, Any]

# Hexadecimal, because Python refuses to convert long integers to and from decimal text.
_FRACTION = re.compile(r"(-?0x[0-9a-f]+)/(0x[0-9a-f]+)")
_EXACT = tuple[Fraction, ...]
_PLAIN = {bool: "true or false", int: "a whole number", str: "text"}


@cache
def _hints(kind: type) -> dict[str, Any]:
    return get_type_hints(kind)


def record_of(format_name: str, value: Any) -> Record:
    """A dataclass's public fields, under the lowest version that can hold them."""
    return {"format": format_name, "version": version_for(value), **jsonable(value)}


def jsonable(value: Any) -> Any:
    """Strict JSON: infinities, and labels that JSON has no type for, become text."""
    if isinstance(value, np.ndarray) or (
        isinstance(value, np.generic) and value.dtype.kind not in "mM"
    ):
        value = value.tolist()
    if _is_ours(value):
        kind: type = type(value)
        exact = _exact_fields(kind)
        return {
            f.name: (hexadecimal if f.name in exact else jsonable)(getattr(value, f.name))
            for f in _written_fields(value)
        }
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {str(key): jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    if (
        value is None
        or isinstance(value, int)
        or (isinstance(value, float) and math.isfinite(value))
    ):
        return value
    return str(value)


def hexadecimal(value: Any) -> Any:
    """A fraction, or nested sequences of them."""
    if isinstance(value, Fraction | int):
        return f"{value.numerator:#x}/{value.denominator:#x}"
    return None if value is None else [hexadecimal(item) for item in value]


@cache
def _exact_fields(kind: type) -> set[str]:
    """Those that are declared to hold fractions. A label that happens to be one is text."""

    def is_exact(hint: Any) -> bool:
        return hint is Fraction or any(map(is_exact, get_args(hint)))

    return {name for name, hint in _hints(kind).items() if is_exact(hint)}


def additions(stored: Record, written: Record) -> Record:
    """What a stored record holds beside the keys that its answer writes."""
    found = {key: value for key, value in stored.items() if key not in written}
    for key, value in written.items():
        is_nested = isinstance(value, dict) and isinstance(stored.get(key), dict)
        if is_nested and (inner := additions(stored[key], value)):
            found[key] = inner
    return found


def merged(record: Record, added: Record) -> Record:
    for key, value in added.items():
        if isinstance(record.setdefault(key, value), dict) and record[key] is not value:
            merged(record[key], value)
    return record


def _is_ours(value: Any) -> bool:
    """A label may be a dataclass too, and is stored as its text."""
    return is_dataclass(value) and type(value).__module__.startswith("separability.")


def _written_fields(value: Any) -> Iterator[Field]:
    for field in fields(value):
        if field.name.startswith("_"):
            continue
        held = getattr(value, field.name)
        is_default = type(held) is type(field.default) and held == field.default
        if not ("since" in field.metadata and is_default):
            yield field


def version_for(value: Any) -> int:
    """The lowest version that can hold the value, which is the one that it is written under."""
    if isinstance(value, tuple):
        return max(map(version_for, value), default=1)
    if not _is_ours(value):
        return 1
    return max(
        (
            max(field.metadata.get("since", 1), version_for(getattr(value, field.name)))
            for field in _written_fields(value)
        ),
        default=1,
    )


def parse(text: str | bytes) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"a stored result must be JSON: {error}") from error


@contextmanager
def opening(record: Any, format_name: str, newest: int = 1) -> Iterator[None]:
    """Check a record's format and version, and report what fails inside as damage to it."""
    if not isinstance(record, dict) or record.get("format") != format_name:
        raise InputError(f'this is not a stored result: its "format" is not "{format_name}"')
    if record.get("version") not in range(1, newest + 1):
        raise InputError(
            f"this result has format version {record.get('version')!r}, and this release reads "
            f"up to version {newest}; upgrade the package"
        )
    try:
        yield
    except KeyError as error:
        raise InputError(f"the stored result is damaged: {error} is missing") from error
    except (TypeError, ValueError, IndexError, ArithmeticError, RecursionError) as error:
        raise InputError(f"the stored result is damaged: {error}") from error


def restored(hint: Any, value: Any) -> Any:
    """The inverse of `jsonable`, for a value of this type. Call it inside `opening`."""
    origin, parts = get_origin(hint), get_args(hint)
    if hint is Any:  # a label; JSON writes a tuple as a list, which cannot be one
        return tuple(restored(Any, item) for item in value) if isinstance(value, list) else value
    if hint in (Floats, Indices):
        return _array(hint, _listed(value))
    if origin in (Union, UnionType):
        if value is None and NoneType in parts:
            return None
        return restored(type(value) if type(value) in parts else parts[0], value)
    if origin is tuple:
        kinds = parts[:1] * len(_listed(value)) if parts[-1] is ... else parts
        return tuple(restored(*pair) for pair in zip(kinds, _listed(value), strict=True))
    if origin is dict:
        return {key: restored(parts[1], item) for key, item in dict(value).items()}
    if hint in _PLAIN:
        if type(value) is not hint:
            raise TypeError(f"expected {_PLAIN[hint]}, not {str(value)[:40]!r}")
        return value
    if hint is Fraction:
        if (match := _FRACTION.fullmatch(value)) is None:
            raise ValueError(f"{value[:40]!r} is not a hexadecimal fraction")
        return Fraction(int(match[1], 16), int(match[2], 16))
    if hint is float or issubclass(hint, Enum):
        return hint(value)
    # An answer inside another may have migrations of its own.
    return hint._from_record(value) if hasattr(hint, "FORMAT") else instance(hint, value)


def _listed(value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise TypeError(f"expected a list, not {str(value)[:40]!r}")
    return value


def _array(hint: Any, values: list[Any]) -> np.ndarray:
    if hint == Indices and not all(type(value) is int for value in values):
        raise TypeError("expected a list of whole numbers")
    array = np.array(values, dtype=np.intp if hint == Indices else np.float64)
    array.flags.writeable = False
    return array


def instance(kind: Any, record: Record) -> Any:
    """A dataclass or a named tuple."""
    hints = _hints(kind)
    names = list(hints)
    if is_dataclass(kind):
        public = (field for field in fields(kind) if not field.name.startswith("_"))
        names = [f.name for f in public if f.name in record or "since" not in f.metadata]
    names.sort(key=lambda name: hints[name] != _EXACT)  # damage to a certificate is named first
    made = kind(**{name: restored(hints[name], record[name]) for name in names})
    if isinstance(made, Question) and made.lift is not None:
        lifted_width(made.shape[1], made.lift)
    return made
