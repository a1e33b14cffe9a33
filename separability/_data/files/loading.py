"""A path as unpacked bytes, and those as UTF-8."""

import bz2
import gzip
import io
import lzma
import math
import mmap
import os
import re
import sys
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import charset_normalizer

from separability._budget import Budget, OutOfTime
from separability._data.files import reading
from separability._errors import InputError, MissingExtraError
from separability._text import printable

Content: TypeAlias = bytes | mmap.mmap

MAPPED_ABOVE_BYTES = 2**24  # copying a larger file takes a good part of the time to parse it
_SAMPLE_BYTES = 2**22
# Given every code page to choose from, a few accented labels are too little to go on.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", "cp1252"]
_PACKINGS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}


def load(path: str, budget: Budget) -> Content:
    """The whole file, or standard input for "-"."""
    data: Content
    try:
        if path == "-":
            data = _drain(sys.stdin.buffer, reading.MOST_BYTES, "standard input", budget)
        else:
            with open(path, "rb") as file:
                size = os.fstat(file.fileno()).st_size  # 0 for a pipe
                reading.require_size(size, reading.MOST_BYTES, "the file")
                if size > MAPPED_ABOVE_BYTES:
                    data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
                else:
                    data = _drain(file, reading.MOST_BYTES, "the file", budget)
    except OSError as error:
        raise InputError(f"cannot read {printable(path)}: {error.strerror}") from error
    for signature, unpack in _PACKINGS.items():
        if re.match(signature, data):
            with blaming_the_file("compressed"), unpack(io.BytesIO(data)) as stream:
                most = reading.MOST_UNPACKED_BYTES
                data = _drain(stream, most, "the file, once unpacked,", budget)
    if not len(data):
        raise InputError("standard input is empty" if path == "-" else "the file is empty")
    return data


def _drain(stream: Any, most: int, what: str, budget: Budget) -> bytes:
    gathered = io.BytesIO()
    while piece := stream.read(2**22):
        budget.check()
        gathered.write(piece)
        if gathered.tell() > most:
            reading.require_size(gathered.tell(), most, what)
    return gathered.getvalue()


def as_utf8(data: Content, encoding: str | None) -> tuple[Content, list[str]]:
    notes = []
    if encoding is None:
        cuts = range(_SAMPLE_BYTES, len(data), 4)
        end = next((cut for cut in cuts if data[cut : cut + 2].isascii()), None)  # between letters
        match = charset_normalizer.from_bytes(
            data[:end], cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
        ).best()
        if match is None:
            raise InputError(
                "the file is not UTF-8, UTF-16 or Windows-1252 text; pass --encoding or --format"
            )
        encoding = match.encoding
        if encoding == "cp1252" and not str(data, "utf-8", "ignore").isascii():
            encoding = "UTF-8"  # with a damaged byte, which as Windows-1252 would split a label
        elif encoding == "cp1252":
            notes.append("read the text as Windows-1252; if names look wrong, pass --encoding")
    try:
        if encoding not in ("ascii", "utf_8"):
            data = str(data, encoding).encode()
    except LookupError as error:
        raise InputError(f"unknown --encoding {encoding!r}") from error
    except UnicodeError as error:
        line = data[: getattr(error, "start", 0)].count(b"\n") + 1
        raise undecodable(line, encoding) from error
    if data[:4096].count(b"\0") > min(len(data), 4096) / 4:
        raise InputError("the file is not plain text; pass --encoding (utf-16-le?) or --format")
    return data, notes


def undecodable(line: int, encoding: str) -> InputError:
    return InputError(
        f"line {line} is not {printable(encoding)} text; mend it, or name the encoding, "
        "as in --encoding cp1252"
    )


def require_small_archive(data: Content, most: int) -> None:
    """zipfile never yields more than a member declares, so the declarations can be trusted."""
    size = sum(member.file_size for member in members(data))
    reading.require_size(size, most, "the file, once unpacked,")


def members(data: Content) -> list[zipfile.ZipInfo]:
    with blaming_the_file("xlsx or npz"), zipfile.ZipFile(io.BytesIO(data)) as archive:
        return archive.infolist()


@contextmanager
def blaming_the_file(kind: str) -> Iterator[None]:
    """Wrap a library's reader, which may raise almost anything on a damaged file."""
    try:
        yield
    except (InputError, MemoryError, MissingExtraError, OutOfTime):
        raise
    except Exception as error:
        reason = printable(error)[:200]
        raise InputError(f"this is not a readable {kind} file: {reason}") from error
