"""Formats that hold a matrix and its labels: npz, MATLAB and libsvm."""

import io
import math
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from separability._data.files import reading
from separability._data.files.loading import blaming_the_file, require_small_archive
from separability._data.files.numerals import Notation
from separability._data.files.table import (
    Choices,
    Selection,
    Table,
    as_integers_if_whole,
    frame_labels,
)
from separability._data.files.texts import quoted
from separability._errors import InputError, import_extra
from separability._numeric.arrays import Array, densified
from separability._text import listing

if TYPE_CHECKING:
    import pandas as pd

_MOST_REREAD_NUMBERS = 200_000
_DIGITS_AS_ZERO = bytes.maketrans(b"123456789.E", b"0000000000e")


class ArrayTable(Table):
    """The columns of X, named x1, x2, ..., then each array with one value for each row."""

    has_header = False

    def __init__(
        self, X: Any, vectors: dict[str, Array], lines: Array, unit: str, first: int = 1
    ) -> None:
        self._X, self._vectors = X, list(vectors.values())
        self.names = [*(f"x{first + j}" for j in range(X.shape[1])), *vectors]
        self.lines, self.unit, self.notes = lines, unit, []
        self._aside = range(X.shape[1], len(self.names))
        self.default_target = next((name for name in ("y", "Y") if name in vectors), None)

    def _problem(self, target: str | None, choices: Choices) -> Selection:
        label = self._position(
            (self.default_target or "y") if target is None else target, "--target"
        )
        X, names = self._select(label, choices.columns, choices.ignore)
        y = self._column(label)
        kept = self._complete(X, names, choices.drop_missing)
        kept &= self._complete(y[:, None], [self.names[label]], choices.drop_missing)
        rows = self._rows_without(~kept)
        if not kept.all():
            X, y = X[rows], y[rows]
        if not sparse.issparse(X):
            for name, values in zip(names, X.T, strict=True):
                self._note_numbering(name, values, y)
        return Selection(
            X, as_integers_if_whole(y) if y.dtype.kind == "f" else y, names, self.lines[kept]
        )

    def matrix(self, *, columns: Sequence[str] = (), ignore: Sequence[str] = ()) -> Selection:
        X, names = self._select(None, columns, ignore)
        self._complete(X, names, allow_missing=False, advice="")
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

        wanted = self.names if names is None else [self.find(name, "the name") for name in names]
        reading.require_shape(len(self.lines), len(wanted))
        data: dict[str, Any] = {name: self._column(self._positions[name]) for name in wanted}
        for name, values in data.items():
            known = self._complete(values[:, None], [name], keep_missing)
            if name == target and values.dtype.kind == "f":
                data[name] = frame_labels(values, ~known)
        return pd.DataFrame(data, index=pd.RangeIndex(len(self.lines)))

    def _column(self, position: int) -> Array:
        width = self._X.shape[1]
        if position >= width:
            return self._vectors[position - width]
        return densified(self._X[:, [position]])[:, 0]

    def _select(
        self, target: int | None, columns: Sequence[str], ignore: Sequence[str]
    ) -> tuple[Any, list[str]]:
        width = self._X.shape[1]
        chosen = self._features(target, columns, ignore)
        if max(chosen) >= width:
            raise InputError(f"--columns {quoted(self.names[max(chosen)])} is not a column of X")
        X = self._X if chosen == list(range(width)) else self._X[:, chosen]
        return X, [self.names[j] for j in chosen]

    def _complete(
        self, X: Any, names: list[str], allow_missing: bool, advice: str = "; pass --missing drop"
    ) -> Array:
        """A mask of the rows without NaN. Infinity is always refused."""
        complete = np.ones(len(self.lines), bool)
        stored = X.data if sparse.issparse(X) else X
        if stored.dtype.kind != "f" or np.isfinite(stored).all():
            return complete
        bad = ~np.isfinite(stored)
        rows, columns = (c[bad] for c in X.tocoo().coords) if sparse.issparse(X) else bad.nonzero()
        refused = np.isinf(stored[bad]) | (not allow_missing)
        if refused.any():
            first = np.argmax(refused)
            is_nan = np.isnan(stored[bad][first])
            fault = f"the value is missing (NaN){advice}" if is_nan else "the value is infinite"
            place = f"{self.unit} {self.lines[rows[first]]}, column {quoted(names[columns[first]])}"
            raise InputError(f"{place}: {fault}")
        complete[rows] = False
        return complete


def read_npz(data: bytes) -> Table:
    require_small_archive(data, reading.MOST_UNPACKED_BYTES)
    with blaming_the_file("npz"), np.load(io.BytesIO(data), allow_pickle=False) as archive:
        arrays = {name: _member(archive, name) for name in archive.files}
    return _table_of(arrays, "numpy.savez(path, X=X, y=y)")


def read_matlab(data: bytes) -> Table:
    from scipy.io import loadmat, whosmat

    with blaming_the_file("MATLAB"):
        shapes = [shape for _, shape, kind in whosmat(io.BytesIO(data)) if kind != "sparse"]
        size = 8 * sum(map(math.prod, shapes))
        reading.require_size(size, reading.MOST_BYTES, "the file, once unpacked,")
        variables = loadmat(io.BytesIO(data), squeeze_me=True)
    arrays = {}
    for name, value in variables.items():
        if not name.startswith("__"):
            array = sparse.csr_array(value) if sparse.issparse(value) else np.asarray(value)
            is_text = array.dtype.kind in "OU" and all(isinstance(v, str) for v in array.flat)
            arrays[name] = np.char.rstrip(array.astype(str)) if is_text else array  # padded rows
    return _table_of(arrays, "save('data.mat', 'X', 'y')")


def _table_of(arrays: dict[str, Any], how_to_save: str) -> Table:
    matrices = [name for name, array in arrays.items() if array.ndim == 2]
    named = [name for name in ("X", "x") if name in arrays] or matrices
    if len(named) != 1 and "X" not in named:
        raise InputError(
            f"the file needs an array named X, and has {listing(list(arrays))}; "
            f"save it with {how_to_save}"
        )
    X = arrays.pop(named[0])
    if X.ndim not in (1, 2) or X.dtype.kind not in "biuf" or 0 in X.shape:
        raise InputError(
            f"X must hold numbers, with a row for each point, and is {X.dtype} of shape {X.shape}"
        )
    rows = X.shape[0]
    X = X.reshape((rows, -1)) if X.ndim == 1 else X
    if X.shape[1] > (
        most := reading.MOST_SPARSE_COLUMNS if sparse.issparse(X) else reading.MOST_COLUMNS
    ):
        raise InputError(f"X has {X.shape[1]:,} columns; the limit is {most:,}")
    vectors = {
        name: densified(array).ravel()
        for name, array in arrays.items()
        if array.shape in ((rows,), (rows, 1)) and array.dtype.kind in "biufU"
    }
    if "y" in arrays and "y" not in vectors:
        raise InputError(
            f"y must hold a number or a text for each of the {rows:,} rows of X, "
            f"and is {arrays['y'].dtype} of shape {arrays['y'].shape}"
        )
    if len(arrays) == len(vectors) == 1:  # as numpy.savez(path, X, y) leaves them
        vectors = {"y" if name == "arr_1" else name: v for name, v in vectors.items()}
    return ArrayTable(X, vectors, np.arange(1, rows + 1), "row")


def _member(archive: Any, name: str) -> Array:
    try:
        array = np.asarray(archive[name])
    except ValueError as error:
        if "pickle" not in str(error):
            raise
        raise InputError(
            f"the array {quoted(name)} holds Python objects, and loading those could run code; "
            "save it with a dtype of numbers or str"
        ) from error
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    return np.char.decode(array) if array.dtype.kind == "S" else array


def read_libsvm(data: bytes) -> Table:
    datasets = import_extra("sklearn.datasets", "files")

    def parse(lines: list[bytes]) -> tuple[Any, Array]:
        return datasets.load_svmlight_file(io.BytesIO(b"\n".join(lines)), zero_based=True)

    texts = [line.partition(b"#")[0] for line in data.removeprefix(b"\xef\xbb\xbf").splitlines()]
    lines = np.flatnonzero([bool(text.strip()) for text in texts]) + 1
    if not len(lines):
        raise InputError("the file has no rows")
    try:
        X, y = parse(texts)
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"line {_first_bad_line(texts, parse)} is not in libsvm form, a label and then "
            "index:value pairs in rising order; mend it, or see --format"
        ) from error
    first = int(X.indices.min(initial=1) > 0)
    if X.shape[1] - first > reading.MOST_SPARSE_COLUMNS:
        raise InputError(
            f"the file has {X.shape[1] - first:,} columns; "
            f"the limit is {reading.MOST_SPARSE_COLUMNS:,}"
        )
    table = ArrayTable(sparse.csr_array(X)[:, first:], {"y": y}, lines, "line", first)
    outline = data.translate(_DIGITS_AS_ZERO)
    if b"0" * 16 in outline or b"e-000" in outline:
        table.notes += _rounding_notes(texts)
    return table


def _first_bad_line(texts: list[bytes], parse: Any) -> int:
    """Halve the stretch that fails, since scikit-learn names no line."""
    low, high = 0, len(texts)
    while high - low > 1:
        middle = (low + high) // 2
        try:
            parse(texts[low:middle])
            low = middle
        except (ValueError, OverflowError):
            high = middle
    return low + 1


def _rounding_notes(texts: list[bytes]) -> list[str]:
    notation, count = Notation("."), 0
    for line, text in enumerate(texts, start=1):
        for cell in re.split(r"[\s:]+", text.decode("latin-1")):
            count += 1
            if notation.spell(cell) is None or np.isinf(number := float(cell)):
                continue
            if np.isnan(notation.nearest(cell)) or notation.is_rounded(cell, number):
                return [
                    f"line {line}: {quoted(cell)} is read as {number!r}; "
                    "the answer is about numbers rounded to float64 like this"
                ]
        if count > _MOST_REREAD_NUMBERS:
            return ["numbers of more than 15 digits are rounded to the nearest float64"]
    return []
