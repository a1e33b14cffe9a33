"""The sparse text format of libsvm and SVMlight."""

import io
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal
from typing import Any

import numpy as np
from scipy import sparse

from separability._data.cells import steps, with_integers
from separability._data.columns import Column
from separability._data.files.arrays import numbered
from separability._data.files.file import File
from separability._data.files.loading import Content
from separability._data.files.reading import Purpose, Reading, require_shape
from separability._data.table import Table
from separability._errors import InputError, import_extra
from separability._numeric.arrays import Array

_LONG_INTEGER = re.compile(rb"(?:^\s*|\s(\d+):)([-+]?\d{16,})(?:\.0*)?(?!\S)")
_LABEL = -1  # in place of a column's index


def read_libsvm(data: Content, reading: Reading, purpose: Purpose) -> File:
    datasets = import_extra("sklearn.datasets", "files")

    def parse(lines: list[bytes]) -> tuple[Any, Array]:
        return datasets.load_svmlight_file(io.BytesIO(b"\n".join(lines)), zero_based=True)

    content = data[:].removeprefix(b"\xef\xbb\xbf").rstrip()
    require_shape(content.count(b"\n"), 4)  # a line in Python takes the room of four cells
    every = content.splitlines()
    texts: list[bytes] = []
    lines, parts = [], []
    for span in steps(len(every), purpose.budget, len(content) // (16 * len(every) + 1)):
        start = len(texts)
        for line, text in enumerate(every[span], span.start + 1):
            if text := text.partition(b"#")[0].strip():
                lines.append(line)
                texts.append(text)
        try:
            parts += [parse(texts[start:])] if len(texts) > start else []
        except (ValueError, OverflowError) as error:
            raise InputError(
                f"line {lines[start + _first_bad(texts[start:], parse)]} is not in libsvm form, a "
                "label and then index:value pairs in rising order; mend it, or see --format"
            ) from error
    if not lines:
        raise InputError("the file has no rows")
    width = max(block.shape[1] for block, _ in parts)
    for block, _ in parts:
        block.resize(block.shape[0], width)
    X = sparse.csr_array(sparse.vstack([block for block, _ in parts], format="csr"))
    y = np.concatenate([labels for _, labels in parts])
    first = int(X.indices.min(initial=1) > 0)
    table = numbered(X[:, first:], np.array(lines), "line", first)
    labels = replace(table, shape=(len(y), 1), names=("y",), matrix=y[:, None])
    is_huge = max(np.abs(X.data).max(initial=0), np.abs(y).max()) >= 2**53
    if is_huge and not purpose.as_certified:
        integers = _long_integers(texts)
        table, labels = _exact(table, integers, first), _exact(labels, integers, _LABEL)
    return File(
        table,
        reading,
        purpose,
        has_header=False,
        is_text=True,
        beside={"y": lambda: labels},
        default_target="y",
    )


def _long_integers(texts: list[bytes]) -> dict[int, dict[int, int]]:
    """By index and by row, the whole numbers that a float may have rounded."""
    found: dict[int, dict[int, int]] = defaultdict(dict)
    for row, text in enumerate(texts):
        for index, digits in _LONG_INTEGER.findall(text):
            if (number := int(Decimal(digits.decode()))) != float(digits) < np.inf:
                found[int(index) if index else _LABEL][row] = number
    return found


def _exact(table: Table, integers: dict[int, dict[int, int]], first: int) -> Table:
    if not any(0 <= index - first < table.shape[1] for index in integers):
        return table
    require_shape(*table.shape)  # it is dense from here on

    def read(j: int) -> Column:
        column = table.column(j)
        return column._replace(values=with_integers(column.values, integers.get(first + j, {})))

    return replace(table, matrix=None, read=read)


def _first_bad(texts: list[bytes], parse: Callable[[list[bytes]], Any]) -> int:
    """Halve the stretch that fails, since scikit-learn names no line."""
    low, high = 0, len(texts)
    while high - low > 1:
        middle = (low + high) // 2
        try:
            parse(texts[low:middle])
            low = middle
        except (ValueError, OverflowError):
            high = middle
    return low
