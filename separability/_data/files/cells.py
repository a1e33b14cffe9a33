"""A table of named columns: CSV, a worksheet, Parquet, ARFF or Stata."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from separability._budget import Budget
from separability._data.columns import Column
from separability._data.files.exact import TypedPoints
from separability._data.files.grid import Grid
from separability._data.files.meaning import ColumnReader
from separability._data.files.reading import Reading
from separability._data.files.table import (
    Choices,
    Selection,
    Table,
    as_integers_if_whole,
    frame_labels,
)
from separability._data.files.texts import flag_with, quoted
from separability._data.one_hot import (
    assembled,
    coded_names,
    require_few_levels,
    with_used_levels,
)
from separability._errors import InputError
from separability._numeric.arrays import Array, Block, Indices
from separability._text import counted, listing

if TYPE_CHECKING:
    import pandas as pd

_RESAVED_INDEX = re.compile(r"Unnamed: 0(\.\d+)?")  # what pandas calls an index that it read back
_MOST_REREAD_CELLS = 200_000


class CellTable(Table):
    _no_header_advice = (
        ". No header was found, so give a position from 1, or see --header and --skip-lines"
    )

    def __init__(self, grid: Grid, reading: Reading) -> None:
        self._grid, self._reading = grid, reading
        self.lines, self.unit, self.notes = grid.lines, grid.unit, list(grid.notes)
        self.has_header = grid.header is not None
        header = grid.header or [""] * len(grid.columns)
        # Where each column is in the grid. A margin, with no name and no values, is none.
        self._places = [
            j
            for j, column in enumerate(grid.columns)
            if header[j] or column.words != [""] or len(column.codes) < len(self.lines)
        ]
        self.names = self._unique_names(header)
        self._aside = [k for k, j in enumerate(self._places) if self._is_index(j, header[j])]
        self._texts = {self._position(name, "--text") for name in reading.text or ()}

    def _problem(self, target: str | None, choices: Choices) -> Selection:
        if target is None:
            raise InputError(f"name the column of labels with --target: {listing(self.names)}")
        label = self._position(target, "--target")
        features = self._features(label, choices.columns, choices.ignore)
        variables = {
            k: self._variable(k, choices.merge_case, k == label) for k in sorted([*features, label])
        }
        rows = self._complete_rows(variables, choices.drop_missing, ", or pass --missing drop")
        y = self._labels(label, variables.pop(label), rows)
        in_order = {k: variables[k] for k in features}
        kept = rows if len(rows) < len(self.lines) else slice(None)
        for column in in_order.values():
            if column.levels is None:
                self._note_numbering(column.name, column.values[kept], y)
        X, names = self._points(in_order, rows, choices.one_hot, "--one-hot")
        return Selection(X, y, names, self.lines[rows])

    def matrix(self, *, columns: Sequence[str] = (), ignore: Sequence[str] = ()) -> Selection:
        features = self._features(None, columns, ignore)
        variables = {k: self._variable(k, merge_case=True) for k in features}
        rows = self._complete_rows(variables, drop=False)
        X, names = self._points(variables, rows, one_hot=False)
        return Selection(X, None, names, self.lines)

    def frame(
        self,
        names: Sequence[str] | None = None,
        *,
        target: str | None = None,
        keep_missing: bool = False,
        merge_case: bool = False,
    ) -> "pd.DataFrame":
        import pandas as pd

        if names is None:
            chosen = self._features(None, (), ())
        else:
            chosen = [self._position(name, "the name") for name in names]
        variables = {k: self._variable(k, merge_case, self.names[k] == target) for k in chosen}
        if not keep_missing:
            self._complete_rows(variables, False, ", or pass --missing drop")
        data = {}
        labels = next((v for v in variables.values() if v.name == target), None)
        for k, variable in variables.items():
            name, values, missing, levels, _ = variable
            is_declared = self._places[k] in (self._grid.declared or {})
            if is_declared and levels is not None:
                data[name] = variable.to_pandas()
            elif levels is not None:
                data[name] = variable.cells()
            elif name == target:
                data[name] = frame_labels(values, missing)
            else:
                data[name] = as_integers_if_whole(np.where(missing, np.nan, values))
            if name != target and levels is None:
                self._note_numbering(name, values[~missing], labels and labels.values[~missing])
            elif name != target and levels:
                self._note_identifier(k, len(levels), int(np.count_nonzero(~missing)))
        self._note_rounding([k for k in chosen if variables[k].levels is None])
        return pd.DataFrame(data, index=pd.RangeIndex(len(self.lines)))

    def _unique_names(self, header: list[str]) -> list[str]:
        counts = Counter(header)
        names, taken = [], set(header)
        for j in self._places:
            name = header[j]
            if not name or counts[name] > 1:
                name = f"{name}_{j + 1}" if name else f"x{j + 1}"
                while name in taken:
                    name += "_"
                taken.add(name)
            names.append(name)
        renamed = [n for n, j in zip(names, self._places, strict=True) if header[j] not in ("", n)]
        if renamed:
            self._note(f"columns that share a name have their positions added: {listing(renamed)}")
        return names

    def _is_index(self, place: int, name: str) -> bool:
        if place in self._grid.saved_indices or _RESAVED_INDEX.fullmatch(name):
            return True
        if name or not self.has_header or place != self._places[0]:
            return False
        return not (self._grid.columns[place].numbers % 1 > 0).any()  # fractions are measurements

    def _reader(self, k: int) -> ColumnReader:
        return ColumnReader(self._grid, self._places[k], self.names[k], self._reading)

    def _variable(self, k: int, merge_case: bool, is_target: bool = False) -> Column:
        reader = self._reader(k)
        variable = reader.read(is_text=k in self._texts, is_target=is_target, merge_case=merge_case)
        for note in reader.notes:
            self._note(note)
        return variable

    def _note_identifier(self, k: int, levels: int, rows: int) -> None:
        if levels == rows > 2:
            self._note(
                f"column {quoted(self.names[k])} differs in every row, so once coded it separates "
                f"any labels; {self._reader(k).flag('--ignore')} leaves it out"
            )

    def _complete_rows(self, variables: dict[int, Column], drop: bool, advice: str = "") -> Indices:
        gaps = np.zeros(len(self.lines), bool)
        for k, variable in variables.items():
            if variable.missing.all():
                reader = self._reader(k)
                advice = f"fill it in or, if it is a feature, pass {reader.flag('--ignore')}"
                raise reader.error(0, f"the whole column is empty; {advice}")
            gaps |= variable.missing
        if gaps.any() and not drop:
            row = int(np.argmax(gaps))
            k = next(k for k, variable in variables.items() if variable.missing[row])
            text = self._grid.columns[self._places[k]].text(row)
            fault = f"{quoted(text)} marks a missing value" if text else "the cell is empty"
            count = counted(int(gaps.sum()), "incomplete row")
            raise self._reader(k).error(row, f"{fault} ({count} in all). Fill it in{advice}")
        return self._rows_without(gaps)

    def _labels(self, k: int, variable: Column, rows: Indices) -> Array:
        values, cells = variable.values[rows], self._grid.columns[self._places[k]]
        if variable.levels is not None:
            return np.array(variable.levels, object)[values]
        is_huge = np.abs(values).max() >= 2**53
        if cells.rounded and (is_huge or len(rows) <= _MOST_REREAD_CELLS // 4):
            exact = [self._grid.notation.exact(cells.text(row)) for row in rows]
            if is_huge or len(set(exact)) > len(np.unique(values)):
                return np.array([int(x) if x == int(x) else x for x in exact], object)
        return as_integers_if_whole(values)

    def _points(
        self, variables: dict[int, Column], rows: Indices, one_hot: bool, flag: str = ""
    ) -> tuple[Any, list[str]]:
        columns, origins = [], []
        for k, column in variables.items():
            column = with_used_levels(column if len(rows) == len(self.lines) else column.take(rows))
            columns.append(column)
            if column.levels is None:
                place = self._places[k]
                origins.append(place if self._grid.columns[place].rounded else None)
                continue
            if not one_hot:
                reader = self._reader(k)
                coding = f"{flag} to code it as columns of 0 and 1, or " if flag else ""
                kind = "a category" if reader.declared else "text"
                raise reader.error(
                    rows[0],
                    f"{quoted(column.levels[column.values[0]])} is {kind}; "
                    f"pass {coding}{reader.flag('--ignore')} to leave it out",
                )
            self._note_identifier(k, len(column.levels), len(rows))
            origins += [None] * len(column.levels)
        require_few_levels(columns, lambda name: f"see {flag_with('--ignore', name)}")
        names = [name for column in columns for name in coded_names(column.name, column.levels)]
        X = self._view(variables, rows)
        if X is None:
            X = assembled(columns, False, Budget())
        if any(origin is not None for origin in origins):
            return TypedPoints(X, self._grid, rows, origins), names
        return X, names

    def _view(self, variables: dict[int, Column], rows: Indices) -> Block | None:
        """Whole columns of numbers that stand next to each other, without a copy."""
        places = [self._places[k] for k, variable in variables.items() if variable.levels is None]
        places = [j for j in places if not self._grid.columns[j].words]  # such as true and false
        if len(rows) < len(self.lines) or not places:
            return None
        run = range(places[0], places[0] + len(variables))
        return self._grid.numbers[:, run.start : run.stop] if places == list(run) else None

    def _features(
        self, target: int | None, columns: Sequence[str], ignore: Sequence[str]
    ) -> list[int]:
        for k in () if columns else self._aside:
            if k != target:
                name = self.names[k]
                self._note(f"left out column {self._places[k] + 1} ({quoted(name)}), a saved index")
        return super()._features(target, columns, ignore)

    def _note_rounding(self, chosen: list[int]) -> None:
        """A data frame holds floats, so say where one is not what was typed."""
        grid = self._grid
        long = [k for k in chosen if grid.columns[self._places[k]].rounded]
        rows = range(min(len(self.lines), _MOST_REREAD_CELLS // len(long)) if long else 0)
        for row in rows:
            for k in long:
                cells = grid.columns[self._places[k]]
                text, number = cells.text(row), float(cells.numbers[row])
                if not np.isnan(number) and grid.notation.is_rounded(text, number):
                    self._note(
                        f"{self._reader(k).place(row)}: {quoted(text)} is read as {number!r}; "
                        "the answer is about numbers rounded to float64 like this"
                    )
                    return
        if long and len(rows) < len(self.lines):
            self._note("numbers of more than 15 digits are rounded to the nearest float64")
