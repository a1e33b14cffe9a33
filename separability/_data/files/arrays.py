"""Files that hold arrays by name: numpy's, MATLAB's, R's, HDF5 and safetensors."""

import io
import math
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
from scipy import sparse

from separability._data.cells import is_plain
from separability._data.columns import is_frame
from separability._data.files import reading as limits
from separability._data.files.file import File
from separability._data.files.loading import Content, blaming_the_file, require_small_archive
from separability._data.files.reading import Purpose, Reading
from separability._data.table import Table, as_table
from separability._errors import InputError, import_extra
from separability._numeric.arrays import Array
from separability._text import listing, quoted

Arrays = Mapping[str, Callable[[], Any]]  # each is loaded only if it is wanted

_LABEL_NAMES = ("y", "labels", "label", "target", "targets", "arr_1")
_TENSOR_TYPES = {"BOOL": "?", "BF16": "<u2"} | {
    f"{kind}{8 * size}": f"<{kind.lower()}{size}" for kind in "FIU" for size in (1, 2, 4, 8)
}


def read_npy(data: Content, reading: Reading, purpose: Purpose) -> File:
    name = "X" if purpose.rows is None else "y"
    return _file_of({name: lambda: _npy(data, name)}, "npy", reading, purpose)


def read_npz(data: Content, reading: Reading, purpose: Purpose) -> File:
    require_small_archive(data, limits.MOST_UNPACKED_BYTES)
    with blaming_the_file("npz"):
        archive = np.load(io.BytesIO(data), allow_pickle=False)
        names = archive.files
    if {"format", "shape", "data"} <= set(names):  # from scipy.sparse.save_npz
        return _file_of({"X": lambda: _sparse_npz(data)}, "npz", reading, purpose)
    arrays = {
        name: partial(lambda n: _npy(archive.zip.read(f"{n}.npy"), n), name) for name in names
    }
    return _file_of(arrays, "npz", reading, purpose)


def _npy(data: Content, name: str) -> Array:
    """A view of the bytes, which for a large file are a memory map."""
    stream, npy = io.BytesIO(data[: 2**17]), np.lib.format
    is_first = npy.read_magic(stream) == (1, 0)
    header = (npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0)(stream)
    shape, by_column, dtype = header
    if dtype.hasobject:
        raise InputError(
            f"the array {quoted(name)} holds Python objects, and loading those could run code; "
            "save it with a dtype of numbers or str"
        )
    cells = np.frombuffer(data, dtype, math.prod(shape), stream.tell())
    return cells.reshape(shape, order="F" if by_column else "C")


def _sparse_npz(data: Content) -> Any:
    matrix = sparse.load_npz(io.BytesIO(data))
    if hasattr(matrix, "check_format"):
        matrix.check_format()  # or an index out of range is read as memory
    return matrix


def read_matlab(data: Content, reading: Reading, purpose: Purpose) -> File:
    from scipy.io import loadmat, whosmat

    def load(name: str, shape: tuple[int, ...], kind: str) -> Any:
        size = 0 if kind == "sparse" else 8 * math.prod(shape)
        limits.require_size(size, limits.MOST_BYTES, f"the array {quoted(name)}")
        value = loadmat(io.BytesIO(data), squeeze_me=True, variable_names=[name])[name]
        array = value if sparse.issparse(value) else np.asarray(value)
        is_text = array.dtype.kind in "OU" and all(isinstance(v, str) for v in array.flat)
        return np.char.rstrip(array.astype(str)) if is_text else array  # rows of text are padded

    with blaming_the_file("MATLAB"):
        arrays = {about[0]: partial(load, *about) for about in whosmat(io.BytesIO(data))}
    return _file_of(arrays, "MATLAB", reading, purpose)


def read_hdf5(data: Content, reading: Reading, purpose: Purpose) -> File:
    h5py = import_extra("h5py", "files")
    arrays = {}

    def opened() -> Any:
        """One that is still open when Python exits crashes it."""
        return h5py.File(io.BytesIO(data) if isinstance(data, bytes) else data)

    def load(name: str) -> Array:
        with opened() as file:
            return values_of(name, file[name])

    def values_of(name: str, found: Any) -> Array:
        if found.is_virtual or found.external:
            raise InputError(f"the array {quoted(name)} is stored in other files; save a copy")
        limits.require_size(found.nbytes, limits.MOST_BYTES, f"the array {quoted(name)}")
        if h5py.check_string_dtype(found.dtype):
            return np.asarray(found.asstr("utf-8")[()]).astype(str)
        if found.attrs.get("MATLAB_class") in (b"char", b"cell", b"categorical", b"string"):
            raise InputError(f"the array {quoted(name)} holds MATLAB's text; save it with '-v7'")
        return found[()].T.squeeze() if "MATLAB_class" in found.attrs else found[()]

    def visit(name: str, found: Any) -> None:
        if "pandas_type" in found.attrs:
            raise InputError("pandas keeps pickles in its HDF5 files; save it with to_parquet")
        if isinstance(found, h5py.Dataset):
            arrays[name] = partial(load, name)

    with blaming_the_file("HDF5"), opened() as file:
        file.visititems(visit)
    return _file_of(arrays, "HDF5", reading, purpose)


def read_safetensors(data: Content, reading: Reading, purpose: Purpose) -> File:
    safetensors = import_extra("safetensors", "files")

    def load(name: str, tensor: dict[str, Any]) -> Array:
        if (kind := tensor["dtype"]) not in _TENSOR_TYPES:
            raise InputError(f"the tensor {quoted(name)} is of type {kind}; save it as float32")
        values = np.frombuffer(tensor["data"], _TENSOR_TYPES[kind]).reshape(tensor["shape"])
        # A bfloat16 is the upper half of a float32.
        return (values.astype(np.uint32) << 16).view(np.float32) if kind == "BF16" else values

    with blaming_the_file("safetensors"):
        tensors = dict(safetensors.deserialize(data[:]))
    arrays = {name: partial(load, name, tensors[name]) for name in sorted(tensors)}
    return _file_of(arrays, "safetensors", reading, purpose)


def read_r(data: Content, reading: Reading, purpose: Purpose) -> File:
    rdata = import_extra("rdata", "files")
    least = np.iinfo(np.int64).min  # which is bit64's NA; its integers pose as doubles
    classes = {
        **rdata.conversion.DEFAULT_CLASS_MAP,
        "integer64": lambda cells, _: np.ma.masked_equal(cells.view(np.int64), least).tolist(),
        "data.frame": lambda columns, about: rdata.conversion.dataframe_constructor(
            {name: _flat(cells) for name, cells in columns.items()}, about
        ),
    }

    def load(stored: Any) -> Any:
        """A matrix whose columns have names is a table."""
        encoding = reading.encoding or parsed.extra.encoding or "utf-8"
        with warnings.catch_warnings(action="ignore"):  # of classes that it has no use for
            value = rdata.conversion.convert(stored, classes, default_encoding=encoding)
        if not hasattr(value, "dims"):
            return value
        return value.to_pandas() if value.dims[1:] and value.dims[1] in value.coords else value.data

    with blaming_the_file("R"), warnings.catch_warnings(action="ignore"):
        try:
            parsed = rdata.parser.parse_data(data[:])
        except (ValueError, NotImplementedError) as error:
            raise InputError(
                "this R file is damaged, or holds an object that only R can open, such as a "
                "fitted model; save the table alone, with saveRDS"
            ) from error
        node, objects = parsed.object, {}
        while node.info.type.name == "LIST":  # a workspace, whose models may be past converting
            objects[str(load(node.tag))], node = node.value
        arrays = {name: partial(load, stored) for name, stored in objects.items()}
        if not arrays:
            found = load(node)
            parts = found if isinstance(found, dict) else {"y" if purpose.rows else "X": found}
            arrays = {str(name): partial(lambda part: part, part) for name, part in parts.items()}
    return _file_of(arrays, "R", reading, purpose)


def _flat(cells: Any) -> Any:
    """R's scale() leaves a matrix of one column in a data frame."""
    return np.ravel(cells) if getattr(cells, "shape", ())[1:] == (1,) else cells


def _file_of(loaders: Arrays, kind: str, reading: Reading, purpose: Purpose) -> File:
    """X gives the table, and the other arrays lie beside it."""

    @cache
    def load(name: str) -> Any:
        purpose.budget.check()
        with blaming_the_file(kind):
            array = loaders[name]()
            is_bytes = isinstance(array, np.ndarray) and array.dtype.kind == "S"
            return np.char.decode(array, "utf-8") if is_bytes else array

    names = list(loaders)
    is_one_table = len(names) == 1 and is_frame(load(names[0]))
    if purpose.rows is None or is_one_table:
        key = _key(names, load, reading.key)
        names.remove(key)
        file = _file_of_x(load(key), key, reading, purpose)
    else:
        key, lines = "", np.arange(1, purpose.rows + 1)
        file = File(Table("", (len(lines), 0), (), lines=lines), reading, purpose, has_header=False)
    names = [name for name in names if name not in (file.table.names or ())]

    def labels(name: str) -> Table:
        table = _labels(load(name), name, file.table)
        is_named = (
            table.shape[1] > 1 and "names" in names and _shape(load, "names") == table.shape[1:]
        )
        return replace(table, names=tuple(map(str, load("names")))) if is_named else table

    file.beside = {name: partial(labels, name) for name in names}
    # The labels of train/X are train/y, and those of X_train are y_train.
    folder, slash, own = key.casefold().rpartition("/")
    usual = [*(["y" + own[1:]] if own[:1] == "x" else ()), *_LABEL_NAMES]
    by_name = {name.casefold(): name for name in sorted(names)}
    found = [by_name[folder + slash + name] for name in usual if folder + slash + name in by_name]
    if not (found or file.has_header or purpose.target):
        rows = len(file.lines)
        fitting = [n for n in names if len(names) == 1 or _shape(load, n)[:1] == (rows,)]
        found = fitting if len(fitting) == 1 else []
    file.default_target = next(iter(found), None)
    return file


def _shape(load: Callable[[str], Any], name: str) -> tuple[int, ...]:
    """What cannot be read is neither the points nor the labels."""
    with suppress(InputError):
        return tuple(getattr(load(name), "shape", ()))
    return ()


def _key(names: list[str], load: Callable[[str], Any], wanted: str | None) -> str:
    if wanted is not None:
        if wanted.strip("/") not in names:
            raise InputError(f"--key {quoted(wanted)} is not among the arrays: {listing(names)}")
        return wanted.strip("/")
    found = sorted({"X", "x"}.intersection(names))[:1]
    if not found:
        others = [name for name in names if name.rpartition("/")[2].casefold() not in _LABEL_NAMES]
        shapes = {name: _shape(load, name) for name in others if len(others) > 1}
        found = [name for name, shape in shapes.items() if shape and is_frame(load(name))]
        found = found or [
            name for name, shape in shapes.items() if len(shape) > 1 and 1 not in shape
        ]
        found = found or [name for name, shape in shapes.items() if len(shape) > 1] or others
    if len(found) != 1:
        raise InputError(f"no array is named X; name the points with --key: {listing(names)}")
    return found[0]


def _file_of_x(X: Any, key: str, reading: Reading, purpose: Purpose) -> File:
    if is_frame(X) and X.shape:
        from separability._data.files.typed import file_of_frame

        return file_of_frame(X, reading, purpose)
    for flag in ("na", "text"):
        if getattr(reading, flag):
            raise InputError(f"--{flag} does not apply to an array")
    X = X if hasattr(X, "shape") else np.empty((), object)
    if X.ndim not in (1, 2) or not is_plain(X.dtype) or 0 in X.shape:
        raise InputError(
            f"the array {quoted(key)} must hold numbers, with a row for each point, "
            f"and is {X.dtype} of shape {X.shape}"
        )
    return File(numbered(X, np.arange(1, X.shape[0] + 1)), reading, purpose, has_header=False)


def numbered(X: Any, lines: Array, unit: str = "row", first: int = 1) -> Table:
    """A matrix as a file's table, with the columns x1, x2, ..."""
    most = limits.MOST_SPARSE_COLUMNS if sparse.issparse(X) else limits.MOST_COLUMNS
    if (width := X.shape[-1] if X.ndim == 2 else 1) > most:
        raise InputError(f"X has {width:,} columns; the limit is {most:,}")
    names = tuple(f"x{first + j}" for j in range(width))
    return replace(as_table(X, ""), names=names, lines=lines, unit=unit)


def _labels(array: Any, name: str, beside: Table) -> Table:
    shape, rows = tuple(getattr(array, "shape", ())), beside.shape[0]
    if shape == (1, rows) and isinstance(array, np.ndarray):
        array, shape = array[0], (rows,)
    is_text_or_real = is_frame(array) or (shape and array.dtype.kind in "biufUO")
    if len(shape) not in (1, 2) or shape[0] != rows or not is_text_or_real:
        raise InputError(
            f"{quoted(name)} must hold a number or a text for each of the {rows:,} rows of X, "
            f"and is {getattr(array, 'dtype', type(array).__name__)} of shape {shape}"
        )
    table = as_table(array, "")
    names = [name] if table.shape[1] == 1 else [f"{name}[{j}]" for j in range(table.shape[1])]
    return replace(table, names=table.names or tuple(names), lines=beside.lines, unit=beside.unit)
