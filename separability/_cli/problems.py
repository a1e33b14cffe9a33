"""From a file and its flags to the arguments of a question."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from separability._budget import Budget
from separability._cli.options import SelectionFlags, SolvingFlags, at_terminal
from separability._data.files.reading import Purpose, Reading
from separability._errors import InputError
from separability._text import counted, listing, printable

if TYPE_CHECKING:
    from separability._data.columns import Column
    from separability._data.files.file import File
    from separability._data.table import Table

_GRACE = 1.0  # seconds, so that even with no time a small file is read and its faults are named


@dataclass(frozen=True, eq=False)
class Problem:
    """The rows and columns that a question is about, and how it is asked."""

    X: "Table"  # coded, and with no gaps
    y: "Column"
    lines: Any  # where each row is in the file
    classes: list[Any]
    positive: Any  # the label that --positive names, or None
    options: dict[str, Any]

    def for_pair(self) -> dict[str, Any]:
        """The options of a question about two sides."""
        if self.positive is None and len(self.classes) > 2:
            raise InputError(
                f"the target has {len(self.classes):,} classes ({listing(self.classes)}); name one "
                "with --positive to test it against the rest, or use `separability classes`"
            )
        return {**self.options, "positive": self.positive}


@contextmanager
def load(
    path: str, reading: Reading, time_limit: float | None = None, **purpose: Any
) -> Iterator["File"]:
    """Read the file for a `Purpose`. Notes gather while the block chooses, and go to stderr."""
    from separability._data.files.formats import read_file

    budget = Budget(Budget(time_limit).remaining + _GRACE)
    file = read_file(path, reading, Purpose(**purpose, budget=budget))
    try:
        yield file
    finally:
        for note in file.notes:
            print(f"note: {printable(note)}", file=sys.stderr)


def load_problem(
    path: str,
    chosen: SelectionFlags,
    reading: Reading,
    solving: SolvingFlags | None = None,
    positive: str | None = None,
) -> Problem:
    solving = solving or SolvingFlags()
    with load(
        path, reading, solving.time_limit, target=chosen.target, as_written=solving.exact
    ) as file:
        return select_problem(file, chosen, solving, positive)


def select_problem(
    file: "File", chosen: SelectionFlags, solving: SolvingFlags, positive: str | None
) -> Problem:
    """The same reader as in Python does the work. Rows are then counted among those kept."""
    import numpy as np

    from separability._data.coding import read_coded
    from separability._data.identifiers import refuse_identifiers
    from separability._data.labels import label_column, read_labels
    from separability._data.table import Table, leaving_out

    target, budget = file.target(chosen.target), file.purpose.budget
    named, ignored = column_list(chosen.columns, file), column_list(chosen.ignore, file)
    X = file.select(file.features(target, named, ignored, chosen.keep_ids), chosen.merge_case)
    y = file.labels(target, chosen.merge_case)
    is_decimal = solving.options(file.is_text)["decimal"]
    may_drop = chosen.missing == "drop"
    (points, names), y, coding = read_coded(X, y, chosen.one_hot, may_drop, is_decimal, budget)
    lines = np.delete(file.lines, dropped := list(coding.dropped if coding else ()))
    if dropped:
        file.note(
            f"left out {counted(len(dropped), 'row')} with a missing value: "
            f"{file.unit}{'s' * (len(dropped) > 1)} {listing(file.lines[dropped].tolist())}"
        )
    labels = read_labels(y, len(lines), budget)
    label = None if positive is None else typed_label(positive, labels.classes)
    if positive is not None and label is None:
        raise InputError(
            f"--positive {positive!r} is not among the labels: {listing(labels.classes)}"
        )
    if not chosen.keep_ids:
        with warnings.catch_warnings(record=True, action="always") as doubts:
            ids = refuse_identifiers(points, names, labels.sides(label), budget, coding)
        file.notes += [str(doubt.message) for doubt in doubts or ()]
        file.notes += [f"column {n!r} seems only to name the rows; {leaving_out(n)}" for n in ids]
    X = Table("", points.shape, names, points, lines=lines, unit=file.unit)
    options = options_for(file, solving)
    return Problem(X, label_column(y, len(lines), budget), lines, labels.classes, label, options)


def options_for(file: "File", solving: SolvingFlags) -> dict[str, Any]:
    """A question's keyword arguments, with the time that reading the file has left."""
    options = solving.options(file.is_text) | {"progress": at_terminal()}
    if solving.time_limit is not None:
        options["time_limit"] = max(0.0, file.purpose.budget.remaining - _GRACE)
    return options


def column_list(typed: list[str] | None, file: "File") -> list[str]:
    """Split at commas, except in a name that the table really has."""
    known = {name.casefold() for name in file.names} if typed else set()
    return [
        name
        for text in typed or ()
        for name in ([text] if text.casefold() in known else text.split(","))
    ]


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
