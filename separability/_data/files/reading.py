"""What the user says about a file, and how large a file may be."""

from dataclasses import dataclass
from typing import Annotated

from typer import Option

from separability._budget import require_memory
from separability._errors import InputError, require_choice, require_integer

FORMATS = ("csv", "tsv", "xlsx", "parquet", "arff", "stata", "npz", "matlab", "libsvm")

MOST_BYTES = 2**32
MOST_UNPACKED_BYTES = 2**30
MOST_WORKBOOK_BYTES = 2**28  # unpacked; its XML is parsed in Python
MOST_COLUMNS = 100_000
MOST_SPARSE_COLUMNS = 5_000_000
MOST_CELLS = 500_000_000

_SPELLED = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "point": "."}


@dataclass(frozen=True)
class Reading:
    """How to read a file: a field for each flag. None leaves it to be worked out."""

    format: Annotated[str | None, Option(metavar="NAME", help=f"{', '.join(FORMATS)}.")] = None
    encoding: Annotated[str | None, Option(metavar="NAME", help="Such as cp1252.")] = None
    delimiter: Annotated[str | None, Option(metavar="CHAR", help="Between cells.")] = None
    decimal_mark: Annotated[str | None, Option(metavar="CHAR", help="Either . or ,")] = None
    header: Annotated[
        bool | None, Option("--header/--no-header", help="Whether the first row holds names.")
    ] = None
    skip_lines: Annotated[int | None, Option(metavar="N", min=0, help="Lines above the table.")] = (
        None
    )
    sheet: Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")] = None
    na: Annotated[
        list[str] | None,
        Option(metavar="TEXT", help='Marks a missing value; "" for none. May be repeated.'),
    ] = None
    text: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Read as categories, numbers too. May be repeated."),
    ] = None
    keep_case: Annotated[
        bool, Option("--keep-case", help="Take text that differs only in letter case as different.")
    ] = False

    def __post_init__(self) -> None:
        for field in ("delimiter", "decimal_mark"):
            value = getattr(self, field)
            object.__setattr__(self, field, _SPELLED.get(value, value))
        for field in ("na", "text"):
            object.__setattr__(self, field, getattr(self, field) or None)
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
