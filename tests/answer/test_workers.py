"""Workers see the caller's own numbers, however they are held."""

import os

import dask.array as da
import joblib
import numpy as np
import pytest

import separability as sep
from separability._budget import Budget
from separability._solve.workers import run_jobs

Y = np.repeat([0, 1, 2], 100)
X = np.random.default_rng(0).normal(size=(300, 3)) + 20 * np.eye(3)[Y]


def mapped(path, values, mode="r"):
    np.save(path, np.ascontiguousarray(values))
    return np.load(path, mmap_mode=mode)


def edited(path):
    view = mapped(path, np.zeros_like(X), "c")
    view[:] = X
    return view


def replaced(path):
    view = mapped(path, X)
    np.save(path.with_name("other.npy"), np.zeros_like(X))
    os.replace(path.with_name("other.npy"), path)
    return view


VIEWS = {
    "transposed": lambda path: mapped(path, X.T).T,
    "reversed": lambda path: mapped(path, X[::-1, ::-1])[::-1, ::-1],
    "strided": lambda path: mapped(path, np.repeat(X, 2, axis=0).T).T[1::2],
    "copy on write": edited,
    "file replaced": replaced,
    "inside Dask": lambda path: da.from_array(edited(path), chunks=(100, 3)),
}


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_workers_see_a_memory_map_as_it_is(view, tmp_path):
    table = sep.check_classes(view(tmp_path / "x.npy"), Y, n_jobs=2)
    assert table.separable.all() and table.verify(X, Y)


def test_a_large_map_is_shared_and_not_copied(tmp_path, monkeypatch):
    view = VIEWS["transposed"](tmp_path / "x.npy")

    def processes():
        found = run_jobs(lambda row, _: (os.getpid(), view[row, 1]), range(3), 2, Budget())
        pids, values = zip(*found, strict=True)
        assert list(values) == X[:3, 1].tolist()
        return set(pids)

    assert os.getpid() not in processes()
    monkeypatch.setattr("separability._solve.workers._LARGEST_COPY", 100)
    assert processes() == {os.getpid()}


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("backend", ["multiprocessing", "threading", "sequential"])
def test_every_backend_gives_the_same_table(backend, tmp_path):
    said = []
    with joblib.parallel_config(backend=backend, n_jobs=2):
        table = sep.check_classes(edited(tmp_path / "x.npy"), Y, progress=said.append)
    assert table.margin.tolist() == sep.check_classes(X, Y).margin.tolist()
    assert said[-1] == "3 of 3 tests done"
