"""A table gets one verdict, whatever holds it, however wide its type, and whoever asks."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from typer.testing import CliRunner

import separability as sep
from separability._cli import app
from tests.data.test_tensors import Tensor
from tests.support.formats import arrays, table_file, workbook, written

ROWS = 12


def drawn(seed):
    """A planted answer. Where it is no, a column of rounded sums may still separate the bits."""
    rng = np.random.default_rng(seed)
    kind, separable = ["whole", "typed", "double", "single", "half"][seed // 2], bool(seed % 2)
    y = np.arange(ROWS) % 2
    X = rng.uniform(1, 2, (ROWS, 2))
    X = {"whole": np.rint(50 * X), "typed": X.round(2)}.get(kind, X)
    if separable:
        X[:, 0] += y * np.rint(4 * X.max())
        X = X.round(2) if kind == "typed" else X
    else:  # each class has a row well inside the other's triangle, but in half precision equal rows
        corners = np.array([[0, 0], [9, 0], [0, 9], [9, 9]]) * (50 if kind == "whole" else 1)
        X[:8] += np.repeat(corners, 2, axis=0)
        X[[1, 3, 5, 7]] += (X[[0, 2, 4, 6]].mean(axis=0) - X[[1, 3, 5, 7]]) // 2
        X = X.round(2) if kind == "typed" else X
    X = X.astype({"single": np.float32, "half": np.float16}.get(kind, np.float64))
    if kind != "half":
        total = X.sum(axis=1)
        X = np.column_stack([X, total.round(2) if kind == "typed" else total])
    return X, y, separable


def as_frame(X):
    return pd.DataFrame(X).add_prefix("c")


def files(X, y):
    wide = X.astype(np.float64)
    frame = as_frame(wide).assign(y=y)
    yield "csv", frame.to_csv(index=False).encode()
    yield "csv, semicolons", frame.to_csv(index=False, sep=";", decimal=",").encode()
    yield "parquet", table_file("parquet", as_frame(X).assign(y=y))
    for kind in ("feather", "stata", "spss", "sas", "r"):
        yield kind, table_file(kind, frame)
    for kind in ("npz", "hdf5", "safetensors"):
        yield kind, arrays(kind, X=X, y=y)
    yield "matlab", written(pytest.importorskip("scipy.io").savemat, {"X": wide, "y": y})
    yield "xlsx", workbook(data=[list(frame), *frame.map(repr).to_numpy().tolist()])
    lines = frame.to_csv(index=False, header=False)
    about = "".join(f"@attribute {name} numeric\n" for name in frame)
    yield "arff", f"@relation r\n{about}@data\n{lines}".encode()
    pairs = (" ".join(f"{j + 1}:{x!r}" for j, x in enumerate(row)) for row in wide.tolist())
    yield "libsvm", "".join(f"{k} {row}\n" for k, row in zip(y, pairs, strict=True)).encode()


@pytest.mark.parametrize("seed", range(10))
def test_one_verdict(seed):
    X, y, separable = drawn(seed)
    wide = X.astype(np.float64)
    for held in (X, wide, wide.tolist(), as_frame(X), pl.DataFrame(wide), Tensor(X, "torch.any")):
        assert sep.check(held, y).separable is separable
        assert sep.diagnose(held, y).kind == ("complete" if separable else "overlap")
    for kind, content in files(X, y):
        for command, code in ("check", not separable), ("diagnose", separable):
            done = CliRunner().invoke(app, [command, "-", "--target", "y"], input=content)
            assert done.exit_code == code, (kind, command, done.output)
