"""The one reader behind every command. Libraries load with the format, so help is instant."""

from typing import TYPE_CHECKING

from separability._data.files.reading import Reading
from separability._errors import InputError

if TYPE_CHECKING:
    from separability._data.files.table import Table

__all__ = ["Reading", "read_table"]

_CELLS = {"na", "text", "keep_case"}
_SHEETS = {*_CELLS, "decimal_mark", "header", "skip_lines"}
_TEXT = {*_SHEETS, "encoding", "delimiter"}
_FIELDS_USED = {
    "csv": _TEXT,
    "tsv": _TEXT,
    "xlsx": {*_SHEETS, "sheet"},
    "parquet": _CELLS,
    "stata": _CELLS,
    "arff": {*_CELLS, "encoding"},
}


def read_table(path: str, reading: Reading) -> "Table":
    """Read a file, or standard input for "-"."""
    from separability._data.files import arrays, cells, delimited, loading, typed, workbook

    data = loading.load(path)
    kind = reading.format or loading.format_of(path, data)
    for field, default in vars(Reading()).items():
        is_given = getattr(reading, field) != default
        if is_given and field != "format" and field not in _FIELDS_USED.get(kind, ()):
            raise InputError(f"--{field.replace('_', '-')} does not apply to {kind} files")
    match kind:
        case "npz":
            return arrays.read_npz(data[:])
        case "matlab":
            return arrays.read_matlab(data[:])
        case "libsvm":
            return arrays.read_libsvm(data[:])
        case "parquet":
            grid = typed.read_parquet(data[:])
        case "stata":
            grid = typed.read_stata(data[:])
        case "arff":
            grid = typed.read_arff(data[:], reading)
        case "xlsx":
            grid = workbook.read_workbook(data[:], reading)
        case _:
            grid = delimited.read_delimited(data, reading)
    return cells.CellTable(grid, reading)
