"""What the user says about a file, and how large a file may be."""

from dataclasses import dataclass

from separability._budget import require_memory
from separability._errors import InputError, require_choice, require_integer

FORMATS = ("csv", "tsv", "xlsx", "parquet", "npz", "libsvm")

MOST_BYTES = 2**32
MOST_UNPACKED_BYTES = 2**30
MOST_WORKBOOK_BYTES = 2**28  # unpacked; its XML is parsed in Python
MOST_COLUMNS = 100_000
MOST_SPARSE_COLUMNS = 5_000_000
MOST_CELLS = 500_000_000
MOST_ONE_HOT_COLUMNS = 5_000

_SPELLED = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "point": "."}


@dataclass(frozen=True)
class Reading:
    """How to read a file: a field for each flag. None leaves it to be worked out."""

    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    decimal_mark: str | None = None
    header: bool | None = None
    skip_lines: int | None = None
    sheet: str | None = None
    na: tuple[str, ...] | None = None
    text: tuple[str, ...] = ()
    keep_case: bool = False

    def __post_init__(self) -> None:
        for field in ("delimiter", "decimal_mark"):
            value = getattr(self, field)
            object.__setattr__(self, field, _SPELLED.get(value, value))
        if self.format is not None:
            require_choice("--format", self.format, FORMATS)
        if self.skip_lines is not None:
            require_integer("--skip-lines", self.skip_lines)
        if self.decimal_mark not in (None, ".", ","):
            raise InputError(f"--decimal-mark must be point or comma, not {self.decimal_mark!r}")
        delimiter = self.delimiter
        if delimiter is not None and (
            len(delimiter) != 1 or delimiter.isalnum() or delimiter in '"\r\n\0'
        ):
            raise InputError(
                f"--delimiter must be one punctuation character, tab or space, not {delimiter!r}"
            )


def require_size(size: int, most: int, what: str) -> None:
    if size > most:
        limit = f"{most // 2**30} GiB" if most >= 2**30 else f"{most / 2**20:g} MiB"
        raise InputError(f"{what} is larger than the limit of {limit}")
    require_memory(size, what)


def require_shape(rows: int, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(f"the table has {columns:,} columns; the limit is {MOST_COLUMNS:,}")
    if rows * columns > MOST_CELLS:
        raise InputError(
            f"the table has about {rows * columns:,} cells; the limit is {MOST_CELLS:,}"
        )
    require_memory(24 * rows * columns, f"a table of {rows:,} rows by {columns:,} columns")
