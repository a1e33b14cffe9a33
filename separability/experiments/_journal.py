"""A sweep's file: JSON Lines, a header and then a line for each trial as it ends.

Every later release must read every version written here.
"""

import json
import os
import platform
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

from separability import __version__
from separability._errors import InputError
from separability._files import require_writable, written_whole
from separability.experiments._plan import Key

FORMAT, VERSION = "separability-sweep", 1

Record = dict[str, Any]
FilePath = str | os.PathLike[str]

_PACKAGES = ("numpy", "scipy", "numba", "cvxpy", "python-flint", "joblib")
_SETTINGS = {"family", "sizes", "sigmas", "trials", "seed", "model", "methods"}
_NUMBER = (int, float, type(None))
TRIAL_FIELDS: dict[str, Any] = {
    "seed": int,
    "feasible": bool,
    "margin": _NUMBER,
    "margin_lower": _NUMBER,
    "margin_upper": _NUMBER,
    "radius": _NUMBER,
}
RUN_FIELDS: dict[str, Any] = {
    "iterations": _NUMBER,
    "seconds": _NUMBER,
    "found_margin": _NUMBER,
    "stop": str,
}


class Contents(NamedTuple):
    settings: dict[str, Any]
    versions: list[dict[str, str]]  # more than one if it was resumed after an upgrade
    records: dict[Key, Record]


def key_of(record: Record) -> Key:
    return Key(record["size"], record["sigma"], record["trial"])


@cache
def package_versions() -> dict[str, str]:
    own = {"separability": __version__, "python": platform.python_version()}
    return own | {package: metadata.version(package) for package in _PACKAGES}


def read(path: FilePath) -> tuple[Contents, int]:
    """What the file holds, and in how many bytes. A kill can tear only the last line."""
    name = repr(str(path))
    try:
        with open(path, "rb") as file:
            contents, length = _read_header(file.readline(2**26), name), file.tell()
            for number, line in enumerate(file, start=2):
                if line.endswith(b"\n"):
                    _read_line(line, contents, f"{name}, line {number}")
                    length += len(line)
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror or error}") from error
    return contents, length


@contextmanager
def opened(
    path: FilePath | None, settings: dict[str, Any]
) -> Iterator[tuple[Contents, Callable[[Record], None]]]:
    """The trials already made, and a function that adds one. With no path, nothing is stored."""
    versions = dict(package_versions())
    contents = Contents(settings, [versions], {})

    def remember(record: Record) -> None:
        contents.records[key_of(record)] = record

    if path is None:
        yield contents, remember
        return
    require_writable(path)
    if Path(path).exists() and Path(path).stat().st_size:
        contents, length = read(path)
        _require_same(contents.settings, settings, path)
        os.truncate(path, length)
    else:
        header = {"format": FORMAT, "version": VERSION, "settings": settings, "versions": versions}
        with written_whole(path) as draft:
            draft.write_bytes(_line(header))

    # Unbuffered, so that a line is with the system, and safe from a kill, once it is written.
    with open(path, "ab", buffering=0) as file:

        def append(record: Record) -> None:
            line = _line(record)
            try:
                while line:
                    line = line[file.write(line) :]
            except OSError as error:
                raise InputError(f"cannot write {str(path)!r}: {error.strerror}") from error

        def store(record: Record) -> None:
            if contents.versions[-1] != versions:
                warnings.warn(
                    f"{str(path)!r} was begun with other package versions; both are recorded",
                    stacklevel=3,
                )
                append({"versions": versions})
                contents.versions.append(versions)
            append(record)
            remember(record)

        yield contents, store


def _line(record: Record) -> bytes:
    return json.dumps(record, allow_nan=False).encode() + b"\n"


def _read_header(line: bytes, name: str) -> Contents:
    try:
        header = json.loads(line)
        ours = header["format"] == FORMAT and line.endswith(b"\n")
    except (ValueError, KeyError, TypeError):
        ours = False
    if not ours:
        raise InputError(f"{name} is not a sweep's file")
    if header.get("version") != VERSION:
        raise InputError(
            f"{name} is in version {header.get('version')} of the sweep format, and this release "
            f"reads version {VERSION}"
        )
    settings = header.get("settings")
    if not isinstance(settings, dict) or _SETTINGS - settings.keys() or "versions" not in header:
        raise InputError(f"{name}, line 1: the header is damaged")
    return Contents(settings, [header["versions"]], {})


def _read_line(line: bytes, contents: Contents, place: str) -> None:
    try:
        record = json.loads(line)
        if "versions" in record:
            contents.versions.append(record["versions"])
            return
        if _is_trial(record, contents.settings):
            contents.records.setdefault(key_of(record), record)  # two writers make equal trials
            return
    except (ValueError, KeyError, TypeError):
        pass
    raise InputError(f"{place} is damaged; delete that line, and resuming will redo its trial")


def _is_trial(record: Record, settings: dict[str, Any]) -> bool:
    runs = record["runs"]
    return (
        isinstance(record["size"], int)
        and record["size"] in range(len(settings["sizes"]))
        and record["sigma"] in settings["sigmas"]
        and record["trial"] in range(settings["trials"])
        and len(runs) == (len(settings["methods"]) if record["feasible"] else 0)
        and all(isinstance(record[name], kind) for name, kind in TRIAL_FIELDS.items())
        and all(isinstance(run[name], kind) for run in runs for name, kind in RUN_FIELDS.items())
    )


def _require_same(stored: dict[str, Any], wanted: dict[str, Any], path: FilePath) -> None:
    difference = next(_differences(stored, wanted, ""), None)
    if difference:
        raise InputError(
            f"{str(path)!r} was made with other settings ({difference}); "
            "repeat those to resume it, or write somewhere else"
        )


def _differences(stored: Any, wanted: Any, place: str) -> Iterator[str]:
    if isinstance(stored, dict) and isinstance(wanted, dict):
        for name in stored | wanted:
            yield from _differences(stored.get(name), wanted.get(name), f"{place}.{name}")
    elif isinstance(stored, list) and isinstance(wanted, list) and len(stored) == len(wanted):
        for position, (old, new) in enumerate(zip(stored, wanted, strict=True)):
            yield from _differences(old, new, f"{place}[{position}]")
    elif stored != wanted:
        if place.endswith(".digest"):
            yield "the data differs"
        elif place in (".sizes", ".methods"):
            part = "arguments" if place == ".sizes" else "label"
            yield f"{place[1:]} was {[entry.get(part) for entry in stored]}"
        else:
            yield f"{place[1:]} was {stored!r:.80}, and is now {wanted!r:.80}"
