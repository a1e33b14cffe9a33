"""A file's table, and how the names that a user types choose from it."""

import difflib
import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from separability._data.columns import Column
from separability._data.files.categories import with_one_spelling
from separability._data.files.numerals import tidy
from separability._data.files.reading import Purpose, Reading, require_shape
from separability._data.table import Table
from separability._errors import InputError
from separability._numeric.arrays import Array
from separability._text import counted, flag_with, listing, quoted

_RESAVED_INDEX = re.compile(r"Unnamed: 0(\.\d+)?")  # what pandas calls an index that it read back


@dataclass(eq=False)
class File:
    table: Table  # with names and lines
    reading: Reading
    purpose: Purpose
    notes: list[str] = field(default_factory=list)  # for the user to see; choosing adds to them
    has_header: bool = True
    is_text: bool = False  # its numbers are written in digits
    # Columns that are a saved index (True), or may be (None). Names add those that pandas gives.
    indices: Mapping[int, bool | None] = field(default_factory=dict)
    # What lies beside the table and may hold labels, in one column or several.
    beside: Mapping[str, Callable[[], Table]] = field(default_factory=dict)
    default_target: str | None = None
    unordered: Collection[str] = ()  # categorical columns whose order the format has lost
    read_labels: Callable[[int], Column] | None = None  # where labels are not read as features are
    # Some of the columns as one matrix, if they hold only numbers and that saves work.
    block: Callable[[Sequence[int]], Table | None] = field(default=lambda _: None)

    @cached_property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*(self.table.names or ()), *self.beside]))

    @property
    def lines(self) -> Array:
        """Counted from 1; row numbers for a format without lines."""
        assert self.table.lines is not None
        return self.table.lines

    @property
    def unit(self) -> str:
        return self.table.unit

    def find(self, name: str, flag: str) -> str:
        """A column's real name, from what the user typed after `flag`."""
        wanted = tidy(name)
        if wanted in self._positions or wanted in self.beside:
            return wanted
        if not self.has_header and wanted.isdecimal() and len(wanted) < 10:
            wanted = f"x{int(wanted)}"
        matches = [other for other in self.names if _loose(other) == _loose(wanted)]
        if len(matches) == 1:
            return matches[0]
        if matches:
            options = " or ".join(map(quoted, matches[:8]))
            raise InputError(f"{flag} {quoted(name)} could be {options}; type it exactly")
        message = f"{flag} {quoted(name)} is not among the columns: {listing(self.names)}"
        if self.beside:
            message += f". The labels may be {listing(list(self.beside))}"
        elif close := difflib.get_close_matches(wanted, self.names[:5000], n=2):
            message += f". Did you mean {' or '.join(map(quoted, close))}?"
        elif self.is_text and self.has_header:
            message += ". If those are not names, see --no-header and --skip-lines"
        elif self.is_text:
            message += ". No header was found, so give a position from 1, or see --header"
        raise InputError(message)

    def target(self, typed: str | None) -> str:
        if typed is not None:
            return self.find(typed, "--target")
        if self.default_target is None:
            choices = listing(list(self.beside) or self.names)
            raise InputError(f"name the labels with --target ({choices}), or pass --labels FILE")
        return self.default_target

    def features(
        self,
        targets: str | Collection[str] | None,
        columns: Sequence[str] = (),
        ignore: Sequence[str] = (),
        keep_ids: bool = False,
    ) -> list[str]:
        """The names that --columns and --ignore leave beside the target, or several."""
        targets = [targets] if isinstance(targets, str) else targets or ()
        named = [self.find(name, "--columns") for name in columns]
        for name in named:
            if name in targets:
                raise InputError(f"--columns includes the target, {quoted(name)}")
            if name not in self._positions:
                raise InputError(f"--columns {quoted(name)} is not a column of X")
        unwanted = {*targets, *(self.find(name, "--ignore") for name in ignore)}
        if not named:
            unwanted |= self._saved_indices(unwanted, keep_ids)
        offered = dict.fromkeys(named) or self.table.names or ()
        if not (chosen := [name for name in offered if name not in unwanted]):
            raise InputError(
                f"no feature is left among the columns ({listing(self.names)}); "
                "see --columns, --ignore and --delimiter"
            )
        return chosen

    def select(self, names: Sequence[str], merge_case: bool = False) -> Table:
        """The named columns of the table, as features."""
        positions = [self._positions[name] for name in names]
        chosen = self.block(positions) or self.table.select(positions)
        return chosen if chosen.is_numeric else self._spelled_alike(chosen, merge_case)

    def labels(self, name: str, merge_case: bool = False) -> Table:
        """One column, or each column of a two-dimensional array."""
        if name in self.beside:
            table = self.beside[name]()
        else:
            position, read = self._positions[name], self.read_labels or self.table.column
            table = self._table_of([name], lambda _: read(position))
        whole = replace(table, matrix=None, read=lambda j: _integers_if_whole(table.column(j)))
        return self._spelled_alike(whole, merge_case)

    def frame(
        self, names: Sequence[str], *, target: str | None = None, merge_case: bool = False
    ) -> Any:
        """The named columns in pandas, gaps and all, with the lines for its index."""
        require_shape(len(self.lines), len(names))

        def read(j: int) -> Column:
            if names[j] == target or names[j] in self.beside:
                table = self.labels(names[j], merge_case)
            else:
                table = self.select([names[j]], merge_case)
            if table.shape[1] != 1:
                raise InputError(f"{quoted(names[j])} has {table.shape[1]:,} columns, not one")
            column = table.column(0)
            if names[j] in self.unordered and (names[j] != target or len(column.levels or ()) > 2):
                raise InputError(
                    f"the file has lost the order of the categories of {quoted(names[j])}, as "
                    f"Parquet does for numbers; {flag_with('--text', names[j])} takes them in "
                    "rising order, and categories of text keep their own"
                )
            return _integers_if_whole(column) if self.is_text else column

        return self._table_of(names, read).to_pandas()

    def with_labels(self, other: "File") -> "File":
        """This table, with the columns of another file beside it."""
        if (rows := other.table.shape[0]) != len(self.lines):
            raise InputError(f"it has {counted(rows, 'row')}, and FILE has {len(self.lines):,}")
        purpose = self.purpose
        offered = {name: name for name in other.names if name not in self._positions}
        target = other.default_target
        if purpose.target is not None:
            target = other.find(purpose.target, "--target")
        elif target is None and not other.beside and len(names := other.features(None)) == 1:
            target = names[0]
        if target is not None:
            is_named = other.has_header or target in other.beside  # x1 would hide a feature
            own, target = target, target if is_named else purpose.target or "y"
            offered[target] = own
        # Spellings are compared later, when --merge-case is known.
        read = replace(other, reading=replace(other.reading, keep_case=True)).labels
        beside = {name: cache(partial(read, own)) for name, own in offered.items()}
        return replace(self, beside=beside, default_target=target, notes=self.notes + other.notes)

    def note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: j for j, name in enumerate(self.table.names or ())}

    def _table_of(self, names: Sequence[str], read: Callable[[int], Column]) -> Table:
        shape = len(self.lines), len(names)
        return replace(self.table, shape=shape, names=tuple(names), matrix=None, read=read)

    def _spelled_alike(self, table: Table, merge_case: bool) -> Table:
        @cache
        def read(j: int) -> Column:
            if self.reading.keep_case:
                return table.column(j)
            return with_one_spelling(table.column(j), merge_case, lambda row: table.place(row, j))

        return replace(table, matrix=None, read=read)

    def _saved_indices(self, unwanted: set[str], keep_ids: bool) -> set[str]:
        found = set()
        for j, name in enumerate(self.table.names or ()) if self.has_header else ():
            is_index = bool(_RESAVED_INDEX.fullmatch(name)) or self.indices.get(j, False)
            if is_index is None and not keep_ids and name not in unwanted:
                raise InputError(
                    f"column {j + 1} has no name, and could be a saved index or a measurement; "
                    f"pass {flag_with('--ignore', name)} to leave it out, or --keep-ids to use it"
                )
            if is_index and name not in unwanted:
                self.note(f"left out column {j + 1} ({quoted(name)}), a saved index")
                found.add(name)
        return found


def unique_names(header: Sequence[str], places: Sequence[int], notes: list[str]) -> tuple[str, ...]:
    """A name for each of these places in a header, which may have gaps and repeats."""
    counts, names, taken = Counter(header), [], set(header)
    for j in places:
        name = header[j]
        if not name or counts[name] > 1:
            name = f"{name}_{j + 1}" if name else f"x{j + 1}"
            while name in taken:
                name += "_"
            taken.add(name)
        names.append(name)
    if renamed := [
        name for name, j in zip(names, places, strict=True) if header[j] not in ("", name)
    ]:
        notes.append(f"columns that share a name have their positions added: {listing(renamed)}")
    return tuple(names)


def _integers_if_whole(column: Column) -> Column:
    """So that a label or a level prints as 1, and not as 1.0."""
    if column.levels is not None or column.values.dtype.kind != "f" or column.digits is not None:
        return column
    values = np.where(column.missing, 0, column.values).astype(np.float64, copy=False)
    is_whole = (np.abs(values) <= 2**53).all() and (values == np.rint(values)).all()
    return column._replace(values=values.astype(np.int64)) if is_whole else column


def _loose(name: str) -> str:
    return " ".join(name.casefold().split())
