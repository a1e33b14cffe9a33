"""Which reader a file gets, and which flags that reader honours."""

import re
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from separability._data.files.file import File
from separability._data.files.loading import Content, load, members
from separability._data.files.reading import Purpose, Reading
from separability._errors import InputError
from separability._text import printable

_CELLS = {"na", "text", "keep_case"}
_SHEETS = {*_CELLS, "decimal_mark", "header", "skip_lines", "skip_footer"}
_TEXT = {*_SHEETS, "encoding", "delimiter"}
_READERS = {
    "csv": ("delimited.read_delimited", _TEXT),
    "tsv": ("delimited.read_delimited", _TEXT),
    "xlsx": ("workbook.read_workbook", {*_SHEETS, "sheet"}),
    "parquet": ("typed.read_parquet", _CELLS),
    "feather": ("typed.read_feather", _CELLS),
    "arff": ("typed.read_arff", {*_CELLS, "encoding"}),
    "stata": ("typed.read_stata", _CELLS),
    "spss": ("typed.read_spss_or_sas", {*_CELLS, "encoding"}),
    "sas": ("typed.read_spss_or_sas", {*_CELLS, "encoding"}),
    "r": ("arrays.read_r", {*_CELLS, "key", "encoding"}),
    "npy": ("arrays.read_npy", set()),
    "npz": ("arrays.read_npz", {"key"}),
    "matlab": ("arrays.read_matlab", {"key"}),
    "hdf5": ("arrays.read_hdf5", {"key"}),
    "safetensors": ("arrays.read_safetensors", {"key"}),
    "libsvm": ("libsvm.read_libsvm", set()),
}
_SIGNATURES = {
    rb"(?s)PAR1.*\0": "parquet",
    rb"ARROW1\0": "feather",
    rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01": "stata",
    rb"\$FL[23]@|(?s:.{0,500})SPSS PORT FILE": "spss",
    rb"\0{12}\xc2\xea\x81|HEADER RECORD\*{7}": "sas",
    rb"RD[ABX][23]\r?\n|X\n\0\0\0[\x02\x03]|A\r?\n[23]\r?\n\d{6}\r?\n": "r",
    rb"\x93NUMPY": "npy",
    rb"MATLAB 5": "matlab",
    rb"\x89HDF\r\n|MATLAB 7": "hdf5",
    rb'(?s).{4}\0{4}\{\s*"': "safetensors",
    rb"\xd0\xcf\x11\xe0": "xlsx",
    rb"(?i)(?:\xef\xbb\xbf)?(?:\s|%[^\r\n]*)*+@relation\s": "arff",
}
_PICKLE_SUFFIXES = {".pkl", ".pickle", ".pt", ".pth", ".joblib"}
_LIBSVM_SUFFIXES = {".libsvm", ".svm", ".svmlight"}
_LIBSVM_LINE = re.compile(rb"^[-+.\de]+(?:[ \t]+(?:qid|\d+):[-+.\deE]+)+[ \t]*(?:#|\r?$)", re.M)
_LIBSVM_START = re.compile(rb"(?:\s|#.*\n)*+[-+.\de]+\s")


def read_file(path: str, reading: Reading, purpose: Purpose | None = None) -> File:
    """Read a file, or standard input for "-", and the file of its labels if there is one."""
    purpose = purpose or Purpose()
    file = _read(path, reading, purpose)
    if reading.labels is None:
        return file
    if path == reading.labels == "-":
        raise InputError("FILE and --labels cannot both be standard input")
    try:
        rows = file.table.shape[0]
        return file.with_labels(_read(reading.labels, reading, replace(purpose, rows=rows)))
    except InputError as error:
        raise InputError(f"--labels {printable(reading.labels)}: ", *error.args) from error


def _read(path: str, reading: Reading, purpose: Purpose) -> File:
    data = load(path, purpose.budget)
    if purpose.rows is not None:  # the flags about layout are for the other file
        reading = Reading(na=reading.na, keep_case=reading.keep_case)
    kind = reading.format or _format_of(path, data)
    reader, honoured = _READERS[kind]
    for field, default in vars(Reading()).items() if purpose.rows is None else ():
        if getattr(reading, field) != default and field not in {"format", "labels", *honoured}:
            raise InputError(f"--{field.replace('_', '-')} does not apply to {kind} files")
    module, _, name = reader.partition(".")
    read: Callable[..., File] = getattr(import_module(f"{__package__}.{module}"), name)
    return read(data, replace(reading, format=kind), purpose)


def _format_of(path: str, data: Content) -> str:
    """Go by the content, since a pipe has no name and names mislead."""
    head, suffixes = data[: 2**20], Path(path.lower()).suffixes
    for signature, kind in _SIGNATURES.items():
        if re.match(signature, head):
            return kind
    names = [member.filename for member in members(data)] if head.startswith(b"PK\3\4") else []
    is_pickle = re.match(rb"\x80[\x02-\x05]", head) or _PICKLE_SUFFIXES.intersection(suffixes[-1:])
    if is_pickle or any(name.endswith(".pkl") for name in names):
        raise InputError(
            "this is a pickle, as torch.save and to_pickle write, and opening one can run code. "
            "If you trust it, load it in Python and pass it to separability.check, or save it "
            "with safetensors, numpy.savez or to_parquet"
        )
    if "[Content_Types].xml" in names or "content.xml" in names:
        return "xlsx"
    if any(name.endswith(".npy") for name in names):
        return "npz"
    if names:
        raise InputError("this zip archive is not xlsx or npz; unpack it, or save the table as CSV")
    if _LIBSVM_SUFFIXES.intersection(suffixes) or (
        _LIBSVM_START.match(head) and _LIBSVM_LINE.search(head)
    ):
        return "libsvm"
    return "csv"
