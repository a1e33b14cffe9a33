"""What the commands ask of a file, whatever its format."""

import difflib
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from separability._data.columns import Column
from separability._data.files.texts import flag_with, quoted, tidy
from separability._data.identifiers import names_the_rows
from separability._errors import InputError
from separability._numeric.arrays import Array, Floats, Indices
from separability._text import counted, listing

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Selection:
    """The rows and columns that a question is about."""

    X: Any  # pass it on as it is: as an array it may lose digits
    y: Any  # None for a bare matrix
    names: list[str]  # of the columns of X
    lines: Array  # where each row of X is in the file


class Choices(NamedTuple):
    """Which columns are features, and what to do with untidy ones."""

    columns: Sequence[str] = ()
    ignore: Sequence[str] = ()
    one_hot: bool = False
    drop_missing: bool = False
    merge_case: bool = False


class Table(ABC):
    """A file's rows. A column is interpreted only when it is asked for."""

    names: list[str]
    lines: Array  # counted from 1; row numbers for a format without lines
    notes: list[str]  # for the user to see; the methods add to them
    unit: str  # what `lines` count: "line" or "row"
    has_header: bool
    default_target: str | None = None  # where the format itself marks the labels
    _aside: Collection[int]  # columns that are features only when named
    _no_header_advice = ""

    def problem(self, target: str | None, **choices: Any) -> Selection:
        """Points and their labels. The keywords are the fields of `Choices`."""
        return self._problem(target, Choices(**choices))

    @abstractmethod
    def _problem(self, target: str | None, choices: Choices) -> Selection: ...

    @abstractmethod
    def matrix(self, *, columns: Sequence[str] = (), ignore: Sequence[str] = ()) -> Selection:
        """Numbers with no labels."""

    @abstractmethod
    def frame(
        self,
        names: Sequence[str] | None = None,
        *,
        target: str | None = None,
        keep_missing: bool = False,
        merge_case: bool = False,
    ) -> "pd.DataFrame":
        """The named columns, or all but a saved index, with a row for each of `lines`."""

    def features(
        self, target: str | None, columns: Sequence[str], ignore: Sequence[str]
    ) -> list[str]:
        """The names that --columns and --ignore leave beside the target."""
        label = None if target is None else self._positions[target]
        return [self.names[j] for j in self._features(label, columns, ignore)]

    def find(self, name: str, flag: str) -> str:
        """A column's real name, from what the user typed after `flag`."""
        return self.names[self._position(name, flag)]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: j for j, name in enumerate(self.names)}

    def _position(self, name: str, flag: str) -> int:
        wanted = tidy(name)
        if wanted in self._positions:
            return self._positions[wanted]
        if not self.has_header and wanted.isdecimal() and len(wanted) < 10:
            wanted = f"x{int(wanted)}"
        matches = [j for j, other in enumerate(self.names) if _loose(other) == _loose(wanted)]
        if len(matches) == 1:
            return matches[0]
        if matches:
            options = " or ".join(quoted(self.names[j]) for j in matches[:8])
            raise InputError(f"{flag} {quoted(name)} could be {options}; type it exactly")
        message = f"{flag} {quoted(name)} is not among the columns: {listing(self.names)}"
        if not self.has_header:
            raise InputError(message + self._no_header_advice)
        if close := difflib.get_close_matches(wanted, self.names[:5000], n=2):
            raise InputError(f"{message}. Did you mean {' or '.join(map(quoted, close))}?")
        raise InputError(f"{message}. If those are not names, see --no-header and --skip-lines")

    def _features(
        self, target: int | None, columns: Sequence[str], ignore: Sequence[str]
    ) -> list[int]:
        named = [self._position(name, "--columns") for name in columns]
        if target is not None and target in named:
            raise InputError(f"--columns includes the target, {quoted(self.names[target])}")
        unwanted = {target, *(self._position(name, "--ignore") for name in ignore)}
        offered = dict.fromkeys(named) or (
            j for j in range(len(self.names)) if j not in self._aside
        )
        chosen = [j for j in offered if j not in unwanted]
        if not chosen:
            raise InputError(
                f"no feature is left among the columns ({listing(self.names)}); "
                "see --columns, --ignore and --delimiter"
            )
        return chosen

    def _rows_without(self, gaps: Array) -> Indices:
        if gaps.all():
            raise InputError("every row has a missing value; leave out a column with --ignore")
        if lines := self.lines[gaps].tolist():
            self._note(
                f"left out {counted(len(lines), 'row')} with a missing value: "
                f"{self.unit}{'s' * (len(lines) > 1)} {listing(lines)}"
            )
        return np.flatnonzero(~gaps)

    def _note_numbering(self, name: str, values: Array, labels: Array | None) -> None:
        if names_the_rows(name, values, labels):
            self._note(
                f"column {quoted(name)} seems only to number the rows, and so separates any file "
                f"sorted by class; {flag_with('--ignore', name)} leaves it out"
            )

    def _note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)


def as_integers_if_whole(values: Floats) -> Array:
    """Whole numbers as integers, so that a label prints as 1 and not 1.0."""
    is_whole = (np.abs(values) < 2**53).all() and (values == np.rint(values)).all()
    return values.astype(np.int64) if is_whole else values


def frame_labels(values: Floats, missing: Array) -> Any:
    """Numeric labels for a data frame, in which a gap does not turn 1 into 1.0."""
    return Column("", as_integers_if_whole(np.where(missing, 0, values)), missing).to_pandas()


def _loose(name: str) -> str:
    return " ".join(name.casefold().split())
