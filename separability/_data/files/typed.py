"""Tables whose columns have types of their own: Parquet, Feather, Stata, SPSS, SAS and ARFF."""

import io
import math
import re
import warnings
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from separability._budget import require_memory
from separability._data.coding import as_text, is_text
from separability._data.columns import Column, as_categories
from separability._data.files.categories import recoded
from separability._data.files.file import File, unique_names
from separability._data.files.grid import Grid, text_column
from separability._data.files.loading import Content, as_utf8, blaming_the_file
from separability._data.files.meaning import file_of_texts
from separability._data.files.numerals import Notation, tidy
from separability._data.files.reading import Purpose, Reading, require_shape
from separability._data.table import Table, as_table
from separability._errors import InputError, import_extra
from separability._text import flag_with, quoted

ValueLabels = Mapping[Any, str]

_ARFF_SCALAR = re.compile(
    r"""^(\s*@attribute\s+(?:"[^"]*"|'[^']*'|\S+))\s+(?:numeric|real|integer|date)\b.*""",
    re.I | re.M,
)
_NO_ANSWER = re.compile(
    r"(?i)refus|declin|missing|unknown|skipped|(in|not )applicable|(n.?t|not) know"
    r"|no (answer|response|data)|not (answered|asked|ascertained|stated|to say)|^(n/?a|dk|ref)$"
)
_OPEN_END = re.compile(
    r"(?i)\b(or|and|&) (more|less|older|over|up|above|below|under|higher|lower|greater|fewer)"
    r"|(top|bottom).?cod|capped|at least|\bplus\b|(than|over|above) \W?\d|[+<>≤≥]"
)


def file_of_frame(
    frame: Any,
    reading: Reading,
    purpose: Purpose,
    value_labels: Mapping[str, ValueLabels] | None = None,
    indices: Sequence[str] = (),
) -> File:
    """A frame of any library, read as it is in Python. The flags about cells then apply."""
    stored = as_table(frame, "", purpose.budget)
    header, rows = [tidy(name) for name in stored.names or ()], stored.shape[0]
    notes: list[str] = []
    require_shape(*stored.shape)
    names = unique_names(header, range(len(header)), notes)
    table = Table("", stored.shape, names, lines=np.arange(1, rows + 1))
    file = File(
        table, reading, purpose, notes, indices={header.index(name): True for name in indices}
    )
    texts = {file.find(name, "--text") for name in reading.text or ()}
    marks = {"", *map(tidy, reading.na or ())}

    def read(j: int) -> Column:
        labels = (value_labels or {}).get(stored.name(j), {})
        column = _marked(stored.column(j)._replace(name=names[j]), marks, labels, purpose)
        if labels and column.levels is None:
            column = _labelled(column, labels, reading, table, j)
        if names[j] in texts and column.levels is None:
            column = as_categories(column, purpose.budget)
            in_order = [as_text(level) for level in column.levels or ()]
            return recoded(column, in_order, in_order)
        return column

    table.read = cache(read)
    return _as_certified(file, purpose) if purpose.as_certified else file


def _marked(column: Column, marks: set[str], labels: ValueLabels, purpose: Purpose) -> Column:
    """Text as categories, and with the cells that --na names as missing."""
    missing = column.missing
    if column.levels is None and column.values.dtype.kind in "iuf":
        codes = [code for code, label in labels.items() if tidy(label) in marks]
        codes += [n for n in map(Notation(".").nearest, marks) if not math.isnan(n)]
        kind = column.values.dtype if column.values.dtype.kind == "f" else None
        codes = np.array([code for code in codes if not isinstance(code, str)], kind).tolist()
        return column._replace(missing=missing | np.isin(column.values, codes)) if codes else column
    if column.levels is None and not is_text(column.values[~missing], purpose.budget):
        return column
    is_declared, column = column.levels is not None, as_categories(column, purpose.budget)
    texts = [tidy(as_text(level)) for level in column.levels or ()]
    is_marked = np.array([*(text in marks for text in texts), False])
    column = column._replace(missing=missing | is_marked[column.values])
    return column if is_declared else recoded(column, texts)


def _labelled(
    column: Column, labels: ValueLabels, reading: Reading, table: Table, j: int
) -> Column:
    """Codes that each have a label of their own are categories. Others are the numbers stored."""
    codes = np.unique(column.values[~column.missing]).tolist()
    names = [tidy(labels[code]) for code in codes if code in labels]
    if len(set(names)) == len(codes):
        places = np.searchsorted(codes, column.values) * ~column.missing
        return Column(column.name, places, column.missing, tuple(names), reading.format == "stata")
    plain = [code for code in codes if code not in labels] or codes
    for code in () if "" in (reading.na or ()) else filter(labels.__contains__, codes):
        label, number = labels[code], as_text(code)
        is_nines = re.fullmatch("9+[6-9]|8{2,}", number) and code > 1.2 * plain[-1]
        is_apart = (is_nines or (code < 0 <= plain[0] and len(plain) > 2)) and not _OPEN_END.search(
            label
        )
        if is_apart or _NO_ANSWER.search(label):
            row = int(np.argmax((column.values == code) & ~column.missing))
            raise InputError(
                f"{table.place(row, j)}: {number} has the label {quoted(label)}, so it may stand "
                f"for a missing value; pass {flag_with('--na', number)} --missing drop to leave "
                "out such rows, or --na '' to use it as a number"
            )
    return column


def _as_certified(file: File, purpose: Purpose) -> File:
    """Certificates that name no reading of numbers were made from each cell's text."""
    texts, declared = [], {}
    for j in range(file.table.shape[1]):
        column = file.table.column(j)
        cells = zip(column.cells(), column.missing, strict=True)
        texts.append(text_column(["" if is_missing else str(cell) for cell, is_missing in cells]))
        if column.levels is not None and column.is_declared:
            declared[j] = [tidy(str(level)) for level in column.levels]
    grid = Grid(texts, Notation("."), purpose.budget)
    names, indices = file.table.names, list(file.indices)
    return file_of_texts(
        names, grid, file.lines, file.reading, purpose, [], "row", declared, indices
    )


def read_parquet(data: Content, reading: Reading, purpose: Purpose) -> File:
    from pyarrow import parquet

    with blaming_the_file("Parquet"):
        file = parquet.ParquetFile(pa.BufferReader(data))
        about = file.metadata
        require_shape(about.num_rows, about.num_columns)
        groups = map(about.row_group, range(about.num_row_groups))
        require_memory(sum(group.total_byte_size for group in groups), "the file, once unpacked,")
        return _file_of_arrow(file.read(), reading, purpose)


def read_feather(data: Content, reading: Reading, purpose: Purpose) -> File:
    with blaming_the_file("Feather"):
        return _file_of_arrow(pa.ipc.open_file(pa.BufferReader(data)).read_all(), reading, purpose)


def _file_of_arrow(table: Any, reading: Reading, purpose: Purpose) -> File:
    about = table.schema.pandas_metadata or {}
    noted = {c.get("field_name"): c for c in about.get("columns", [])}
    # Parquet gives back only categories of text as such. pandas' own note names the others.
    unordered = set()
    for j, (name, kind) in enumerate(zip(table.column_names, table.schema.types, strict=True)):
        note = noted.get(name, {})
        if note.get("pandas_type") == "categorical" and not pa.types.is_dictionary(kind):
            cells, is_ordered = table.column(j).combine_chunks(), note["metadata"]["ordered"]
            levels = cells.drop_null().unique().sort()
            codes = pc.index_in(cells, levels)
            coded = pa.DictionaryArray.from_arrays(codes, levels, ordered=is_ordered)
            table = table.set_column(j, name, coded)
            unordered.add(tidy(name))
    saved = [tidy(name) for name in about.get("index_columns", []) if name in table.column_names]
    file = file_of_frame(table, reading, purpose, indices=saved)
    file.unordered = unordered - {file.find(name, "--text") for name in reading.text or ()}
    return file


def read_stata(data: Content, reading: Reading, purpose: Purpose) -> File:
    """pandas reads the cells much sooner, but does not say which column has which labels."""
    import pandas as pd

    with blaming_the_file("Stata"), warnings.catch_warnings(action="ignore"):
        if purpose.as_certified:  # where a label stood in for its code, even among numbers
            frame = pd.read_stata(io.BytesIO(data))
            for name, column in frame.select_dtypes("category").items():
                if column.cat.categories.inferred_type != "string":
                    frame[name] = column.cat.rename_categories(str).astype(object)
            return file_of_frame(frame, reading, purpose)
        with pd.read_stata(io.BytesIO(data), iterator=True, convert_categoricals=False) as reader:
            frame, labels = reader.read(), reader.value_labels()
        if labels:
            about = import_extra("pyreadstat", "files").read_dta(
                io.BytesIO(data), metadataonly=True
            )
            labels = about[1].variable_value_labels
        return file_of_frame(frame, reading, purpose, labels)


def read_spss_or_sas(data: Content, reading: Reading, purpose: Purpose) -> File:
    """Values that the file declares to be missing are missing."""
    pyreadstat = import_extra("pyreadstat", "files")
    if reading.format == "spss":
        read = pyreadstat.read_sav if data[:3] == b"$FL" else pyreadstat.read_por
    else:
        read = pyreadstat.read_xport if data[:1] == b"H" else pyreadstat.read_sas7bdat
    options = {"encoding": reading.encoding} if reading.encoding else {}
    with blaming_the_file(str(reading.format).upper()), warnings.catch_warnings(action="ignore"):
        about = read(io.BytesIO(data), metadataonly=True, **options)[1]
        require_shape(about.number_rows or 0, about.number_columns)
        frame, about = read(io.BytesIO(data), **options)
        return file_of_frame(frame, reading, purpose, about.variable_value_labels)


def read_arff(data: Content, reading: Reading, purpose: Purpose) -> File:
    arff = import_extra("arff", "files")
    content, notes = as_utf8(data, reading.encoding)
    with blaming_the_file("ARFF"):
        text = str(content, "utf-8-sig").rstrip().replace("\r\n", "\n").replace("\r", "\n")
        require_shape(text.count("\n"), 4)  # a line in Python takes the room of four cells
        stripped = [line.strip() for line in text.split("\n")]
        filled = [i + 1 for i, line in enumerate(stripped) if line and not line.startswith("%")]
        top = next((k for k, i in enumerate(filled) if stripped[i - 1][:5].lower() == "@data"), 0)
        require_shape(len(filled) - top, top)
        # As strings, numbers keep their digits and dates are accepted.
        file = arff.loads(_ARFF_SCALAR.sub(r"\1 string", text), return_type=arff.DENSE_GEN)
        rows = []
        try:
            for row in file["data"]:
                purpose.budget.check()
                rows.append(["" if cell is None else str(cell) for cell in row])
        except arff.ArffException as error:
            error.line = filled[top + 1 + len(rows)]
            raise
    if not rows:
        raise InputError("the file has no rows")
    names, kinds = zip(*file["attributes"], strict=True)
    columns = [text_column(cells) for cells in zip(*rows, strict=True)]
    grid = Grid(columns, Notation("."), purpose.budget)
    declared = {
        j: sorted(map(tidy, filter(None, kind)))
        for j, kind in enumerate(kinds)
        if isinstance(kind, list)
    }
    header, lines = [tidy(name) for name in names], np.array(filled[top + 1 :])
    return file_of_texts(header, grid, lines, reading, purpose, notes, declared=declared)
