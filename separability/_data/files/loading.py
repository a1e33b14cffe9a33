"""A path as unpacked bytes, and the format that they are in."""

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
from pathlib import Path
from typing import Any, TypeAlias

import charset_normalizer

from separability._data.files import reading
from separability._errors import InputError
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
_SIGNATURES = {
    rb"(?s)PAR1.*\0": "parquet",
    rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01": "stata",
    rb"MATLAB 5": "matlab",
    rb"(?i)(?:\xef\xbb\xbf)?(?:\s|%[^\r\n]*)*+@relation\s": "arff",
}
_REFUSED = {
    rb"\xd0\xcf\x11\xe0": "an old or encrypted Excel file; save it as plain xlsx or CSV",
    rb"\x93NUMPY": "one bare array; save it with numpy.savez(path, X=X, y=y)",
    rb"MATLAB 7": "a MATLAB 7.3 file; save it with save('data.mat', 'X', 'y', '-v7')",
    rb"\$FL[23]@|(?s:.{0,500})SPSS PORT FILE": (
        "an SPSS file; save it as CSV, or use pandas.read_spss(path).to_csv('data.csv')"
    ),
    rb"\0{12}\xc2\xea\x81|HEADER RECORD\*{7}": (
        "a SAS file; export it as CSV, or use "
        "pandas.read_sas(path, encoding='latin-1').to_csv('data.csv')"
    ),
    rb"RD[ABX][23]\r?\n": "an RData file; in R, load() it and use write.csv(table, 'data.csv')",
    rb"X\n\0\0\0[\x02\x03]": "an RDS file; in R, use write.csv(readRDS(path), 'data.csv')",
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
                    data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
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
    for signature, kind in _SIGNATURES.items():
        if re.match(signature, head):
            return kind
    for signature, what in _REFUSED.items():
        if re.match(signature, head):
            raise InputError(f"this is {what}")
    if head.startswith(b"PK\x03\x04"):
        names = [member.filename for member in _members(data)]
        if "[Content_Types].xml" in names:
            return "xlsx"
        if any(name.endswith(".npy") for name in names):
            return "npz"
        raise InputError("this zip archive is not xlsx or npz; unpack it, or save the table as CSV")
    if _LIBSVM_SUFFIXES.intersection(Path(path.lower()).suffixes) or (
        _LIBSVM_START.match(head) and _LIBSVM_LINE.search(head)
    ):
        return "libsvm"
    return "csv"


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
        if encoding == "cp1252":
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
        f"line {line} is not {printable(encoding)} text; name the encoding, as in --encoding cp1252"
    )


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
