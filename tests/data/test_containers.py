"""The same numbers give the same answer, whatever holds them and whichever question is asked."""

from decimal import Decimal
from fractions import Fraction

import dask
import dask.array as da
import joblib
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from scipy import sparse

import separability as sep

ROWS = 8


@pytest.fixture(autouse=True)
def dask_without_threads():
    with dask.config.set(scheduler="synchronous"):
        yield


def columns(X):
    return {f"x{j}": column for j, column in enumerate(X.T)}


def cells(convert):
    return lambda X, _: [[convert(value) for value in row] for row in X.tolist()]


def beside_floats(X):
    return {"x0": X[:, 0], "x1": X[:, 1].astype(np.float32)}


def mapped(X, folder, mode="r"):
    np.save(path := folder / f"{len(list(folder.iterdir()))}.npy", X)
    return np.load(path, mmap_mode=mode)


def edited_map(X, folder):
    view = mapped(np.zeros_like(X), folder, "c")
    view[:] = X
    return view


CONTAINERS = {
    "array": lambda X, _: X,
    "big-endian": lambda X, _: X.astype(">i8"),
    "unsigned": lambda X, _: X.astype(np.uint64),
    "objects": lambda X, _: X.astype(object),
    "masked": lambda X, _: np.ma.array(X, mask=False),
    "records": lambda X, _: np.rec.fromarrays(list(X.T), names="x0,x1"),
    "lists": cells(int),
    "numpy integers beside floats": lambda X, _: [(a, float(b)) for a, b in X],
    "fractions of numpy integers": cells(lambda value: Fraction(np.int64(value), np.int64(1))),
    "decimals": cells(Decimal),
    "sparse": lambda X, _: sparse.coo_matrix(X),
    "dask": lambda X, _: da.from_array(X, chunks=(8, 1)),
    "xarray": lambda X, _: xr.DataArray(X),
    "chunked xarray": lambda X, _: xr.DataArray(X).chunk(),
    "pandas": lambda X, _: pd.DataFrame(beside_floats(X)),
    "nullable pandas": lambda X, _: pd.DataFrame(columns(X), dtype="Int64"),
    "Arrow-backed pandas": lambda X, _: pd.DataFrame(columns(X), dtype="int64[pyarrow]"),
    "polars": lambda X, _: pl.DataFrame(beside_floats(X)),
    "polars arrays": lambda X, _: pl.Series(X),
    "lazy polars": lambda X, _: pl.LazyFrame(columns(X)),
    "Arrow": lambda X, _: pa.table(beside_floats(X)),
    "Arrow batch": lambda X, _: pa.record_batch(columns(X)),
    "transposed map": lambda X, folder: mapped(X.T.copy(), folder).T,
    "reversed map": lambda X, folder: mapped(X[::-1], folder)[::-1],
    "edited map": edited_map,
}
if np.finfo(np.longdouble).nmant > 60:
    CONTAINERS["longdouble"] = lambda X, _: X.astype(np.longdouble)
LABELS = [
    list,
    lambda y: y.astype(">i4"),
    lambda y: pl.Series(y + 2**60),
    lambda y: pa.array(y.astype(str)).dictionary_encode(),
    lambda y: pd.Series(y, dtype="boolean"),
    lambda y: pd.DataFrame({"y": y}),
]


def case(rng, separable, offset):
    """Small points, far enough out that float64 would merge them. The answer is planted."""
    y = rng.permutation(np.arange(ROWS) % 2)
    X = np.column_stack([rng.integers(0, 4, ROWS) + 4 * y, np.ones(ROWS, int)])
    if not separable:
        X[np.argmax(y), 0] = 0
        X[np.argmin(y), 0] = 7
        X[np.flatnonzero(y)[-1], 0] = 8
    return X + np.array([offset, 0]), y


def verdicts(X, y):
    for result in (sep.check(X, y), sep.max_margin(X, y), sep.fewest_errors(X, y)):
        assert result.verify(X, y)
        yield result.separable
    yield from sep.check_classes(X, y, "joint").separable


@pytest.mark.parametrize("container", CONTAINERS)
def test_every_question_sees_the_caller_s_numbers(container, tmp_path):
    rng = np.random.default_rng(list(container.encode()))
    for separable, offset in [(True, 2**60), (False, 0)]:
        numbers, labels = case(rng, separable, offset)
        X, y = CONTAINERS[container](numbers, tmp_path), LABELS[rng.integers(len(LABELS))](labels)
        assert set(verdicts(X, y)) == {separable}
        try:
            assert sep.diagnose(X, y).kind == ("complete" if separable else "overlap")
        except sep.InputError as refusal:  # it takes large whole numbers only as dense integers
            assert offset and "float64" in str(refusal)
        if not offset:
            scores = [sep.kernel_perceptron(Z, labels).weights.tolist() for Z in (X, numbers)]
            assert scores[0] == scores[1]


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_workers_see_the_caller_s_numbers(backend, tmp_path):
    rng = np.random.default_rng(0)
    y = rng.permutation(np.arange(12) % 3)
    numbers = np.column_stack([2**60 + rng.integers(0, 4, 12) + 4 * y, np.ones(12, int)])
    with joblib.parallel_config(backend):
        for name, container in CONTAINERS.items():
            table = sep.check_classes(container(numbers, tmp_path), y, "one-vs-rest", n_jobs=2)
            assert table.separable.tolist() == [True, False, True], name
            assert table.verify(numbers, y), name
