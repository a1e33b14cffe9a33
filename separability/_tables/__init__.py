"""The one reader behind every command."""

from separability._errors import InputError
from separability._tables.arrays import read_libsvm, read_npz
from separability._tables.cells import CellTable
from separability._tables.delimited import read_delimited
from separability._tables.loading import format_of, load
from separability._tables.parquet import read_parquet
from separability._tables.reading import FORMATS, Reading
from separability._tables.table import Selection, Table
from separability._tables.workbook import read_workbook

__all__ = ["FORMATS", "Reading", "Selection", "Table", "read_table"]

_CELLS = {"na", "text", "keep_case"}
_SHEETS = {*_CELLS, "decimal_mark", "header", "skip_lines"}
_TEXT = {*_SHEETS, "encoding", "delimiter"}
_FIELDS_USED = {"csv": _TEXT, "tsv": _TEXT, "xlsx": {*_SHEETS, "sheet"}, "parquet": _CELLS}


def read_table(path: str, reading: Reading) -> Table:
    """Read a file, or standard input for "-"."""
    data = load(path)
    kind = reading.format or format_of(path, data)
    for field, default in vars(Reading()).items():
        is_given = getattr(reading, field) != default
        if is_given and field != "format" and field not in _FIELDS_USED.get(kind, ()):
            raise InputError(f"--{field.replace('_', '-')} does not apply to {kind} files")
    match kind:
        case "npz":
            return read_npz(data[:])
        case "libsvm":
            return read_libsvm(data[:])
        case "parquet":
            return CellTable(read_parquet(data[:]), reading)
        case "xlsx":
            return CellTable(read_workbook(data[:], reading), reading)
    return CellTable(read_delimited(data, reading), reading)
