"""A path as unpacked bytes, and the format that they are in."""

import bz2
import gzip
import io
import lzma
import mmap
import os
import re
import sys
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

from separability._errors import InputError
from separability._tables import reading
from separability._text import printable

Content: TypeAlias = bytes | mmap.mmap

MAPPED_ABOVE_BYTES = 2**24  # copying a larger file takes a good part of the time to parse it


class Mapped(mmap.mmap):
    """A large file's own bytes, for a parser that is quicker when given the path."""

    path: str


_PACKINGS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_LIBSVM_SUFFIXES = {".libsvm", ".svm", ".svmlight"}
_LIBSVM_LINE = re.compile(rb"^[-+.\de]+(?:[ \t]+(?:qid|\d+):[-+.\deE]+)+[ \t]*(?:#|\r?$)", re.M)
_LIBSVM_START = re.compile(rb"(?:\s|#.*\n)*+[-+.\de]+\s")


def load(path: str) -> Content:
    """The whole file, or standard input for "-"."""
    data: Content
    try:
        if path == "-":
            data = _drain(sys.stdin.buffer, reading.MOST_BYTES, "standard input")
        else:
            with open(path, "rb") as file:
                size = os.fstat(file.fileno()).st_size  # 0 for a pipe
                reading.require_size(size, reading.MOST_BYTES, "the file")
                if size > MAPPED_ABOVE_BYTES:
                    data = mapped = Mapped(file.fileno(), 0, access=mmap.ACCESS_READ)
                    mapped.path = os.path.abspath(path)
                else:
                    data = _drain(file, reading.MOST_BYTES, "the file")
    except OSError as error:
        raise InputError(f"cannot read {printable(path)}: {error.strerror}") from error
    for signature, unpack in _PACKINGS.items():
        if re.match(signature, data):
            with blaming_the_file("compressed"), unpack(io.BytesIO(data)) as stream:
                data = _drain(stream, reading.MOST_UNPACKED_BYTES, "the file, once unpacked,")
    if not len(data):
        raise InputError("standard input is empty" if path == "-" else "the file is empty")
    return data


def _drain(stream: Any, most: int, what: str) -> bytes:
    gathered = io.BytesIO()
    while piece := stream.read(2**22):
        gathered.write(piece)
        if gathered.tell() > most:
            reading.require_size(gathered.tell(), most, what)
    return gathered.getvalue()


def format_of(path: str, data: Content) -> str:
    """Go by the content, since a pipe has no name and names mislead."""
    head = data[: 2**20]
    if head.startswith(b"PAR1") and b"\0" in head:
        return "parquet"
    if head.startswith(b"PK\x03\x04"):
        names = [member.filename for member in _members(data)]
        if "[Content_Types].xml" in names:
            return "xlsx"
        if any(name.endswith(".npy") for name in names):
            return "npz"
        raise InputError("this zip archive is not xlsx or npz; unpack it, or save the table as CSV")
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError("this is an old or encrypted Excel file; save it as plain xlsx or CSV")
    if head.startswith(b"\x93NUMPY"):
        raise InputError("this is one bare array; save it with numpy.savez(path, X=X, y=y)")
    if _LIBSVM_SUFFIXES.intersection(Path(path.lower()).suffixes) or (
        _LIBSVM_START.match(head) and _LIBSVM_LINE.search(head)
    ):
        return "libsvm"
    return "csv"


def require_small_archive(data: Content, most: int) -> None:
    """zipfile never yields more than a member declares, so the declarations can be trusted."""
    size = sum(member.file_size for member in _members(data))
    reading.require_size(size, most, "the file, once unpacked,")


def _members(data: Content) -> list[zipfile.ZipInfo]:
    with blaming_the_file("xlsx or npz"), zipfile.ZipFile(io.BytesIO(data)) as archive:
        return archive.infolist()


@contextmanager
def blaming_the_file(kind: str) -> Iterator[None]:
    """Wrap a library's reader, which may raise almost anything on a damaged file."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        reason = printable(error)[:200]
        raise InputError(f"this is not a readable {kind} file: {reason}") from error
