"""Factorisations in pieces, against numpy's, and the memory that a run may have."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse

from separability import _budget
from separability._budget import Budget, OutOfMemory, OutOfTime, require_memory
from separability._numeric import blocked


@pytest.fixture
def M(monkeypatch):
    monkeypatch.setattr(blocked, "_WORK_AT_ONCE", 300)
    monkeypatch.setattr(blocked, "_PANEL", 8)
    rng = np.random.default_rng(0)
    return rng.normal(size=(90, 37)) * (rng.random((90, 37)) < 0.3)


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, sparse.csr_array])
def test_products(M, form):
    assert np.allclose(np.tril(blocked.gram(form(M), Budget())), np.tril(M.T @ M))
    assert np.allclose(blocked.product(form(M), M.T, Budget()), M @ M.T)


def test_gram_of_sparse_rows_with_a_few_full_ones():
    M = sparse.random_array((400, 200), density=0.01, rng=0).toarray()
    M[[7, 300]] = np.arange(200)
    assert np.allclose(np.tril(blocked.gram(sparse.csr_array(M), Budget())), np.tril(M.T @ M))


def test_cholesky_solves_and_leaves_out_dependent_columns(M):
    factor = blocked.cholesky(blocked.gram(M, Budget()), Budget())
    assert np.allclose(M.T @ M @ factor.solve(M[:4].T, Budget()), M[:4].T)
    M[:, [3, 30]] = M[:, :2] + M[:, 20:22]
    L, kept = blocked.cholesky(blocked.gram(M, Budget()), Budget(), floor=1e-9)
    assert len(kept) == 35
    assert np.allclose(np.tril(L) @ np.tril(L).T, M[:, kept].T @ M[:, kept])


@pytest.mark.parametrize("rows", [37, 90])
@pytest.mark.parametrize("columns", [None, np.arange(36, 0, -2), np.arange(2)])
def test_lu(M, rows, columns):
    given = np.asfortranarray(M[:rows])
    factors, order = blocked.lu(given, Budget(), columns)
    wanted = M[order] if columns is None else M[order][:, columns]
    L, U = np.tril(factors, -1) + np.eye(*wanted.shape), np.triu(factors[: wanted.shape[1]])
    assert np.allclose(L @ U, wanted)
    assert np.abs(L).max() == 1 and (given == M[:rows]).all()


@pytest.mark.parametrize("work", [blocked.gram, blocked.lu])
def test_the_clock_is_read_between_pieces(M, work, monkeypatch):
    looks = iter([False] * 3)
    monkeypatch.setattr(Budget, "expired", property(lambda _: next(looks, True)))
    with pytest.raises(OutOfTime):
        work(M, Budget())


@pytest.mark.skipif(sys.platform != "linux", reason="these limits are read only on Linux")
class TestMemoryLimits:
    def test_a_containers_limit_counts_less_its_cache(self, tmp_path, monkeypatch):
        monkeypatch.setattr(_budget, "_CONTAINER", tmp_path)
        (tmp_path / "memory.max").write_text(f"{2**28}\n")
        (tmp_path / "memory.current").write_text(f"{2**28}\n")
        (tmp_path / "memory.stat").write_text(f"anon 5\ninactive_file {2**26}\n")
        require_memory(2**26, "this")
        with pytest.raises(OutOfMemory, match=r"this needs about 0\.12 GiB .* 0\.06 GiB is"):
            require_memory(2**27, "this")

    def test_ulimit_gives_the_documented_error(self):
        script = """
import resource, numpy as np, psutil, separability as sep
X = np.random.default_rng(0).integers(9, size=(6000, 4000), dtype=np.uint8)
sep.check(X[:200, :100], np.arange(200) % 2)
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 2**27, -1))
try:
    sep.check(X, np.arange(6000) % 2)
except sep.InputError as error:
    print(error)
"""
        done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
        assert "memory" in done.stdout, done.stderr
