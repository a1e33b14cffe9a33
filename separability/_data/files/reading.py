"""What the user says about a file, and how large a file may be."""

from dataclasses import dataclass, field
from typing import Annotated

from typer import Option

from separability._budget import Budget, require_memory
from separability._errors import InputError, require_choice, require_integer

FORMATS = (
    *("csv", "tsv", "xlsx", "parquet", "feather", "arff", "stata", "spss", "sas", "r"),
    *("npy", "npz", "matlab", "hdf5", "safetensors", "libsvm"),
)

MOST_BYTES = 2**32
MOST_UNPACKED_BYTES = 2**30
MOST_WORKBOOK_BYTES = 2**28  # unpacked
MOST_LINE_BYTES = 2**24
MOST_COLUMNS = 100_000
MOST_SPARSE_COLUMNS = 5_000_000
MOST_CELLS = 500_000_000

_SPELLED = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "point": "."}


@dataclass(frozen=True)
class Reading:
    """How to read a file: a field for each flag. None leaves it to be worked out."""

    labels: Annotated[
        str | None, Option(metavar="FILE", help="A second file, with a label for each row.")
    ] = None
    key: Annotated[
        str | None, Option(metavar="NAME", help="The array or table, in a file that has several.")
    ] = None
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
    skip_footer: Annotated[
        int | None, Option(metavar="N", min=0, help="Rows below the table, such as totals.")
    ] = None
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
        for name in ("delimiter", "decimal_mark"):
            value = getattr(self, name)
            object.__setattr__(self, name, _SPELLED.get(value, value))
        for name in ("na", "text"):
            object.__setattr__(self, name, getattr(self, name) or None)
        if self.format is not None:
            require_choice("--format", self.format, FORMATS)
        require_integer("--skip-lines", self.skip_lines or 0)
        require_integer("--skip-footer", self.skip_footer or 0)
        if self.decimal_mark not in (None, ".", ","):
            raise InputError(f"--decimal-mark must be point or comma, not {self.decimal_mark!r}")
        delimiter = self.delimiter
        if delimiter is not None and (
            len(delimiter) != 1 or delimiter.isalnum() or delimiter in '"\r\n\0'
        ):
            raise InputError(
                f"--delimiter must be one punctuation character, tab or space, not {delimiter!r}"
            )


@dataclass(frozen=True)
class Purpose:
    """What the command wants of a file."""

    target: str | None = None  # as typed; it tells a workbook's table from its notes
    as_written: bool = False  # keep the digits of a text that a float would lose
    as_certified: bool = False  # as for a certificate that does not say how numbers were read
    rows: int | None = None  # for a file of labels, how many there must be
    budget: Budget = field(default_factory=Budget)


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
