"""Flags that several commands share, and what they load."""

import functools
import inspect
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, NoReturn

import typer
from typer import Argument, Option

from separability._data.files import Reading, read_table
from separability._errors import InputError
from separability._files import require_writable
from separability._text import listing, printable

if TYPE_CHECKING:
    from separability._data.files.table import Selection, Table

File = Annotated[
    str,
    Argument(
        metavar="FILE", help="CSV, xlsx, Parquet, ARFF, Stata, npz, MATLAB or libsvm; - for stdin."
    ),
]
Json = Annotated[bool, Option("--json", help="Print only JSON on stdout.")]
Seed = Annotated[int, Option(help="Fixes every random choice.")]
TimeLimit = Annotated[float | None, Option(metavar="SECONDS", help="Stop after this long.")]
Intercept = Annotated[bool, Option(help="Whether the plane may miss the origin.")]
Positive = Annotated[
    str | None, Option(metavar="LABEL", help="Test this class against all the rest.")
]
Target = Annotated[str | None, Option(metavar="COLUMN", help="The column of labels.")]
Columns = Annotated[
    list[str] | None, Option(metavar="A,B", help="Use only these columns. May be repeated.")
]
Ignore = Annotated[
    list[str] | None, Option(metavar="A,B", help="Leave these columns out. May be repeated.")
]
Missing = Annotated[
    Literal["error", "drop"], Option(help="What to do with rows that have an empty cell.")
]
MergeCase = Annotated[
    bool, Option("--merge-case", help="Take text that differs only in letter case as the same.")
]
Robust = Annotated[
    bool, Option("--robust", help="Ask whether a plane survives rounding of the numbers.")
]
PlotFile = Annotated[
    Path | None, Option("--plot", metavar="FILE", help="Draw a picture (.png, .svg or .pdf).")
]


@dataclass(frozen=True)
class SelectionFlags:
    """Which columns and rows make the question."""

    target: Target = None
    columns: Columns = None
    ignore: Ignore = None
    one_hot: Annotated[
        bool, Option("--one-hot", help="Code text columns as one column for each value.")
    ] = False
    missing: Missing = "error"
    merge_case: MergeCase = False


@dataclass(frozen=True)
class SolvingFlags:
    intercept: Intercept = True
    time_limit: TimeLimit = None
    seed: Seed = 0

    def options(self) -> dict[str, Any]:
        """As keyword arguments. A file's numbers are the decimals that were typed."""
        given = {name: value for name, value in asdict(self).items() if value is not None}
        return {**given, "decimal": True, "progress": at_terminal()}

    def for_pair(self, data: "Selection", positive: str | None) -> dict[str, Any]:
        return {**self.options(), "positive": positive_label(data, positive)}


def flattened(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer the fields of each dataclass parameter as flags of the command itself."""
    groups = {}
    flat: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command).parameters.items():
        group: Any = parameter.annotation
        if is_dataclass(parameter.annotation):
            groups[name] = group, inspect.signature(group).parameters
        flat += groups[name][1].values() if name in groups else [parameter]

    @functools.wraps(command)
    def regrouped(**arguments: Any) -> None:
        for name, (group, members) in groups.items():
            arguments[name] = group(**{member: arguments.pop(member) for member in members})
        command(**arguments)

    keywords = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in flat]
    regrouped.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    regrouped.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return regrouped


@contextmanager
def load(file: str, reading: Reading) -> Iterator["Table"]:
    """Read the file. The notes that gather while the block selects from it go to stderr."""
    table = read_table(file, reading)
    try:
        yield table
    finally:
        for note in table.notes:
            print(f"note: {printable(note)}", file=sys.stderr)


def load_problem(file: str, chosen: SelectionFlags, reading: Reading) -> "Selection":
    with load(file, reading) as table:
        return select_problem(table, chosen)


def select_problem(table: "Table", chosen: SelectionFlags) -> "Selection":
    return table.problem(
        chosen.target,
        columns=column_list(chosen.columns, table),
        ignore=column_list(chosen.ignore, table),
        one_hot=chosen.one_hot,
        drop_missing=chosen.missing == "drop",
        merge_case=chosen.merge_case,
    )


def column_list(typed: list[str] | None, table: "Table") -> list[str]:
    """Split at commas, except in a name that the table really has."""
    known = {name.casefold() for name in table.names}
    return [
        name
        for text in typed or ()
        for name in ([text] if text.casefold() in known else text.split(","))
    ]


def check_outputs(file: str, *outputs: Path | None) -> None:
    """Before any work: each output can be written, and overwrites neither FILE nor another."""
    taken = {Path(file).resolve()}
    for output in filter(None, outputs):
        if str(output) == "-":
            raise InputError("an output must be a file, not -; --json prints the result on stdout")
        if output.resolve() in taken:
            raise InputError(f"{str(output)!r} is named twice; writing it would lose a file")
        taken.add(output.resolve())
        require_writable(output)


def at_terminal() -> bool:
    """Whether to show progress."""
    return sys.stderr.isatty()


def finish(verdict: bool | None, output: str | dict[str, Any]) -> NoReturn:
    """Print the text or the JSON record, and exit with 0 for True, 1 for False, 3 for None."""
    print(output if isinstance(output, str) else json.dumps(output, allow_nan=False))
    raise typer.Exit(3 if verdict is None else int(not verdict))


def positive_label(data: "Selection", typed: str | None) -> Any:
    """The label that --positive names. With two classes it may name none."""
    classes = sorted(set(data.y.tolist()))
    if typed is None:
        if len(classes) > 2:
            raise InputError(
                f"the target has {len(classes):,} classes ({listing(classes)}); name one with "
                "--positive to test it against the rest, or use `separability classes`"
            )
        return None
    if (label := typed_label(typed, classes)) is None:
        raise InputError(f"--positive {typed!r} is not among the labels: {listing(classes)}")
    return label


def typed_label(typed: str, classes: list[Any]) -> Any:
    """The label that was meant: as typed, in another letter case, or as a number; else None."""
    for spelling in (str, lambda label: str(label).strip().casefold(), _number_or_text):
        matches = [label for label in classes if spelling(label) == spelling(typed)]
        if len(matches) == 1:
            return matches[0]
    return None


def _number_or_text(label: Any) -> float | str:
    try:
        return float(label)
    except (TypeError, ValueError):
        return str(label)
