"""The stored form of a result. Every later release must read every version written here."""

import json
import math
import re
from collections.abc import Callable
from dataclasses import asdict
from fractions import Fraction
from typing import Any

import numpy as np

from separability._core.result import BestPlane, Result, Seconds
from separability._engine.protocol import Perturbed, Stop, Trace
from separability._errors import InputError
from separability._problem.lifts import lift_degree
from separability._problem.question import Question
from separability._proof.hyperplane import Hyperplane
from separability._proof.witness import Witness

FORMAT, VERSION = "separability-result", 1

# Hexadecimal, because Python refuses to convert long integers to and from decimal text.
_FRACTION = re.compile(r"(-?0x[0-9a-f]+)/(0x[0-9a-f]+)")


def dumps(result: Result) -> str:
    return json.dumps(to_record(result), allow_nan=False)


def to_record(result: Result) -> dict[str, Any]:
    return {"format": FORMAT, "version": VERSION, **jsonable(asdict(result))}


def jsonable(value: Any) -> Any:
    """Strict JSON: infinities, and labels that JSON has no type for, become text."""
    if isinstance(value, np.ndarray) or (
        isinstance(value, np.generic) and value.dtype.kind not in "mM"
    ):
        value = value.tolist()
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {
            str(key): [f"{v.numerator:#x}/{v.denominator:#x}" for v in item]
            if key == "exact" and isinstance(item, tuple)
            else jsonable(item)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    if (
        value is None
        or isinstance(value, int)
        or (isinstance(value, float) and math.isfinite(value))
    ):
        return value
    return str(value)


def loads(text: str | bytes) -> Result:
    try:
        record = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"a stored result must be JSON: {error}") from error
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        raise InputError(f'this is not a stored result: its "format" is not "{FORMAT}"')
    if record.get("version") != VERSION:
        raise InputError(
            f"this result has format version {record.get('version')!r}, and this release reads "
            f"version {VERSION}; upgrade the package"
        )
    try:
        return _result(record)
    except KeyError as error:
        raise InputError(f"the stored result is damaged: {error} is missing") from error
    except (TypeError, ValueError, ArithmeticError) as error:
        raise InputError(f"the stored result is damaged: {error}") from error


def _result(record: dict[str, Any]) -> Result:
    def optional(key: str, read: Callable[[Any], Any]) -> Any:
        return None if record[key] is None else read(record[key])

    return Result(
        separable=optional("separable", _flag),
        hyperplane=optional("hyperplane", _hyperplane),
        witness=optional("witness", _witness),
        margin=optional("margin", float),
        fragile=optional("fragile", _flag),
        best=optional(
            "best", lambda b: BestPlane(_floats(b["coef"]), float(b["intercept"]), int(b["errors"]))
        ),
        method=str(record["method"]),
        stop=Stop(record["stop"]),
        claim=str(record["claim"]),
        iterations=int(record["iterations"]),
        unit=str(record["unit"]),
        epochs=optional("epochs", int),
        seconds=Seconds(float(record["seconds"]["solve"]), float(record["seconds"]["proof"])),
        trace=optional("trace", _trace),
        perturbed=optional("perturbed", lambda p: Perturbed(**p)),
        question=_question(record["question"]),
    )


def _flag(value: Any) -> bool:
    if not isinstance(value, bool):
        raise TypeError(f"expected true or false, not {value!r}")
    return value


def _floats(values: Any) -> np.ndarray:
    return np.array(list(values), dtype=np.float64)


def _integers(values: Any) -> np.ndarray:
    if not all(type(value) is int for value in values):
        raise TypeError("expected a list of whole numbers")
    return np.array(values, dtype=np.intp)


def _hyperplane(record: dict[str, Any]) -> Hyperplane:
    exact = []
    for text in record["exact"]:
        if (match := _FRACTION.fullmatch(text)) is None:
            raise ValueError(f"{text[:40]!r} is not a hexadecimal fraction")
        exact.append(Fraction(int(match[1], 16), int(match[2], 16)))
    return Hyperplane(_floats(record["coef"]), float(record["intercept"]), tuple(exact))


def _witness(record: dict[str, Any]) -> Witness:
    rivals = None if record["rivals"] is None else _integers(record["rivals"])
    floats = _floats(record["weights"]), _floats(record["point"])
    return Witness(_integers(record["rows"]), *floats, rivals)


def _trace(record: dict[str, Any]) -> Trace:
    counts = _integers(record["iterations"]), _integers(record["errors"])
    return Trace(*counts, _floats(record["margins"]), _floats(record["planes"]))


def _label(value: Any) -> Any:
    """JSON writes a tuple as a list, which cannot be a label."""
    return tuple(map(_label, value)) if isinstance(value, list) else value


def _question(record: dict[str, Any]) -> Question:
    rows, width = _integers(record["shape"]).tolist()
    if record["lift"] is not None:
        lift_degree(record["lift"])
    return Question(
        (rows, width),
        None if record["columns"] is None else tuple(map(str, record["columns"])),
        _label(record["positive"]),
        _label(record["negative"]),
        _flag(record["intercept"]),
        _flag(record["decimal"]),
        record["lift"],
        _flag(record["pair_only"]),
        None if record["classes"] is None else tuple(map(_label, record["classes"])),
    )
