"""A sweep's file: JSON Lines, a header and then a line for each trial as it ends.

Every later release must read every version written here.
"""

import json
import os
import platform
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib import metadata
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from separability import __version__
from separability._errors import InputError
from separability._files import require_writable, written_whole
from separability.experiments._growth import merged_settings, method_places, size_places
from separability.experiments._plan import Key

FORMAT, VERSION = "separability-sweep", 2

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
LATER_FIELDS: dict[str, Any] = {  # version 1 has none of these, and only programs the last two
    "rms": _NUMBER,
    "depth_lower": _NUMBER,
    "depth_upper": _NUMBER,
    "outcome": (str, type(None)),
    "optimum": _NUMBER,
}
_STAGE = "stage"  # in memory, a record's place in `Contents.versions`


class Contents(NamedTuple):
    settings: dict[str, Any]
    versions: list[dict[str, str]]  # more than one if it was resumed after an upgrade
    records: dict[Key, Record]  # a run that is still to be made is None

    def lacks(self, key: Key, methods: int | None = None) -> bool:
        """Whether a trial is still to run, for any method or for one of the first few."""
        return key not in self.records or None in self.records[key]["runs"][:methods]

    def arranged_as(self, settings: dict[str, Any]) -> "Contents":
        """The trials that a sweep with these settings shares with this one, in its positions."""
        sizes = {old: new for new, old in enumerate(size_places(self.settings, settings))}
        methods, records = method_places(self.settings, settings), {}
        for key, record in self.records.items():
            if (
                key.size in sizes
                and key.sigma in settings["sigmas"]
                and key.trial < settings["trials"]
            ):
                runs = record["runs"] and [
                    None if k is None else record["runs"][k] for k in methods
                ]
                moved = record | {"size": sizes[key.size], "runs": runs}
                records[key_of(moved)] = moved
        return Contents(settings, self.versions, records)

    def add(self, record: Record) -> None:
        """A later record of a trial only adds runs to it: two writers make equal ones."""
        old = self.records.setdefault(key_of(record), record | {_STAGE: len(self.versions) - 1})
        old["runs"] = [had or new for had, new in zip(old["runs"], record["runs"], strict=False)]


def key_of(record: Record) -> Key:
    return Key(record["size"], record["sigma"], record["trial"])


@cache
def package_versions() -> dict[str, str]:
    own = {"separability": __version__, "python": platform.python_version()}
    return own | {package: metadata.version(package) for package in _PACKAGES}


def read(path: FilePath) -> tuple[Contents, int | None]:
    """What the file holds, and after how many bytes it can be added to; None if it cannot."""
    name = repr(str(path))
    try:
        with open(path, "rb") as file:
            return parse(chain([file.readline(2**28)], file), name)
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror or error}") from error


def parse(lines: Iterable[bytes], name: str) -> tuple[Contents, int | None]:
    """As `read`, from a file's lines. A kill can tear only the last of them."""
    lines = iter(lines)
    first = next(lines, b"")
    header, length = _read_header(first, name), len(first)
    contents = Contents(header["settings"], [header["versions"]], {})
    for number, record in enumerate(header.get("lines", ()), start=2):
        _read_line(_line(record), contents, f"{name}, line {number}")
    for number, line in enumerate(lines, start=2):
        if line.endswith(b"\n"):
            _read_line(line, contents, f"{name}, line {number}")
            length += len(line)
    return contents, length if header["version"] == VERSION and "lines" not in header else None


def lines_of(contents: Contents) -> Iterator[Record]:
    """The header, then each trial below the package versions that began it."""
    start = {"format": FORMAT, "version": VERSION, "settings": contents.settings}
    for stage, versions in enumerate(contents.versions):
        yield ({} if stage else start) | {"versions": versions}
        yield from (_stored(each) for each in contents.records.values() if each[_STAGE] == stage)


@contextmanager
def opened(
    path: FilePath | None, wanted: dict[str, Any]
) -> Iterator[tuple[Contents, Callable[[Record], None]]]:
    """The trials already made, and a function that adds one. With no path, nothing is stored.

    A file that must grow is first replaced, in one step, by a copy that has room for what is new.
    """
    versions = dict(package_versions())
    contents, length = Contents(wanted, [versions], {}), None
    if path is None:
        yield contents, contents.add
        return
    require_writable(path)
    if Path(path).exists() and Path(path).stat().st_size:
        stored, length = read(path)
        contents = stored.arranged_as(merged_settings(stored.settings, wanted, repr(str(path))))
        length = length if contents.settings == stored.settings else None

    with ExitStack() as closing:

        @cache
        def file() -> BinaryIO:
            if length is None:
                with written_whole(path) as draft:
                    draft.write_bytes(b"".join(map(_line, lines_of(contents))))
            else:
                os.truncate(path, length)
            # Unbuffered, so that a line is safe from a kill once it is written.
            return closing.enter_context(open(path, "ab", buffering=0))

        def append(record: Record) -> None:
            line = _line(_stored(record))
            try:
                while line:
                    line = line[file().write(line) :]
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
            contents.add(record)

        if not contents.records and length is None:
            file()
        yield contents, store


def _stored(record: Record) -> Record:
    return {name: value for name, value in record.items() if name != _STAGE}


def _line(record: Record) -> bytes:
    return json.dumps(record, allow_nan=False).encode() + b"\n"


def _read_header(line: bytes, name: str) -> Record:
    try:
        header = json.loads(line)
        ours = header["format"] == FORMAT
    except (ValueError, KeyError, TypeError):
        ours = False
    if not ours:
        raise InputError(f"{name} is not a sweep's file")
    if header.get("version") not in range(1, VERSION + 1):
        raise InputError(
            f"{name} is in version {header.get('version')} of the sweep format, and this release "
            f"reads up to version {VERSION}"
        )
    settings = header.get("settings")
    if (
        not isinstance(settings, dict)
        or _SETTINGS - settings.keys()
        or not isinstance(settings["model"], dict)
        or "versions" not in header
        or not (line.endswith(b"\n") or isinstance(header.get("lines"), list))
    ):
        raise InputError(f"{name}, line 1: the header is damaged")
    # Version 1 knew only Gaussian noise on cones.
    settings["model"].setdefault("law", "gaussian")
    return header | {"settings": {"programs": False, "tol": None} | settings}


def _read_line(line: bytes, contents: Contents, place: str) -> None:
    try:
        record = json.loads(line)
        if "versions" in record:
            contents.versions.append(record["versions"])
            return
        if _is_trial(record, contents.settings):
            contents.add(record)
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
        and all(isinstance(record.get(name), kind) for name, kind in LATER_FIELDS.items())
        and all(isinstance(run[n], kind) for run in runs if run for n, kind in RUN_FIELDS.items())
    )
