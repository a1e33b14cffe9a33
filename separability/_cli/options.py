"""Flags that several commands share, and how a command ends."""

import functools
import inspect
import json
import sys
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, NoReturn

import typer
from typer import Argument, Option

from separability._data.files import Reading
from separability._errors import InputError
from separability._files import require_writable

File = Annotated[
    str,
    Argument(metavar="FILE", help="A table or an array, such as CSV, xlsx or npz; - for stdin."),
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
KeepIds = Annotated[
    bool, Option("--keep-ids", help="Use a column that looks like an id as a measurement.")
]
Exact = Annotated[
    bool, Option("--exact", help="Ask about the numbers as stored, down to the last digit or bit.")
]
Decimal = Annotated[
    bool, Option("--decimal", help="Take each float as exactly its shortest decimal.")
]
Robust = Annotated[
    bool, Option("--robust", help="A plane must survive rounding. This is the default.")
]
Verbose = Annotated[bool, Option("--verbose", help="Add the steps and the time.")]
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
    keep_ids: KeepIds = False


@dataclass(frozen=True)
class TargetsFlags(SelectionFlags):
    target: Annotated[
        list[str] | None,
        Option(metavar="A,B", help="The column of labels, or several. May be repeated."),
    ] = None  # type: ignore[assignment]


@dataclass(frozen=True)
class SolvingFlags:
    intercept: Intercept = True
    time_limit: TimeLimit = None
    seed: Seed = 0
    exact: Exact = False
    decimal: Decimal = False
    robust: Robust = False

    def options(self, is_text: bool) -> dict[str, Any]:
        """As keyword arguments. What a text file stores is the digits that it has."""
        if self.exact and self.robust:
            raise InputError("--exact and --robust ask opposite questions; pass one")
        decimal = self.decimal or (self.exact and is_text)
        options = {"intercept": self.intercept, "seed": self.seed, "decimal": decimal}
        return options | ({"robust": self.robust} if self.exact or self.robust else {})


@dataclass(frozen=True)
class OutputFlags:
    as_json: Json = False
    verbose: Verbose = False

    def finish(self, verdict: bool | None, answer: Any, lines: Any) -> NoReturn:
        record = getattr(answer, "to_record", None) or answer.to_dict  # a table's is pandas' own
        say = record if self.as_json else answer.details if self.verbose else answer.summary
        finish(verdict, say(lines))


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


def check_outputs(file: str, reading: Reading, *outputs: Path | None) -> None:
    """Before any work: each output can be written, and overwrites no input or other output."""
    taken = {Path(path).resolve() for path in (file, reading.labels or file)}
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
