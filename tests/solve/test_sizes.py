"""Large, sparse, wide and distributed data."""

import signal
import threading
import tracemalloc

import dask.array as da
import numpy as np
import pytest
from scipy import sparse

import separability as sep
from separability._data.chunked import Chunked
from tests.support.oracles import planted


def with_peak(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.fixture(scope="module")
def pixels():
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(500_000, 64), dtype=np.uint8)
    return X, X[:, :21].sum(axis=1) > 10


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.uint8, bool])
def test_dense_data_is_not_copied(pixels, dtype, order):
    X, y = pixels[0].astype(dtype, order=order), pixels[1]
    result, peak = with_peak(lambda: sep.check(X, y))
    assert result.separable is True
    assert peak < X.size / 2


def test_memory_map(pixels, tmp_path):
    np.save(tmp_path / "X.npy", pixels[0])
    X, y = np.load(tmp_path / "X.npy", mmap_mode="r"), pixels[1].copy()
    y[np.argmax(X[:, :21].sum(axis=1) == 14)] = False
    result, peak = with_peak(lambda: sep.check(X, y))
    assert result.separable is False
    assert result.verify(X, y)
    assert peak < X.size / 2


@pytest.mark.parametrize("conflict", [False, True])
def test_sparse_data_is_not_made_dense(conflict):
    rng = np.random.default_rng(0)
    X = sparse.random_array((8000, 30_000), density=1e-3, rng=rng, format="csr")
    y = np.arange(8000) % 2
    if conflict:
        X, y = sparse.vstack([X, X[[5]]]), np.append(y, 0)
    result, peak = with_peak(lambda: sep.check(X, y))
    assert result.separable is not conflict
    assert not conflict or result.witness.rows.tolist() == [5, 8000]
    assert peak < 100e6  # dense, it would be 1.9 GB


@pytest.mark.parametrize("conflict", [False, True])
def test_wide_data_needs_no_square_matrix(conflict):
    X, y = np.random.default_rng(0).integers(9, size=(30, 20_000)) / 2, np.arange(30) % 2
    if conflict:
        X[1] = (X[0] + X[2]) / 2
    result, peak = with_peak(lambda: sep.check(X, y))
    assert result.separable is not conflict
    assert not conflict or result.witness.rows.tolist() == [0, 1, 2]
    assert peak < 10 * X.nbytes


@pytest.mark.parametrize("flips", [0, 2])
def test_dask_cluster_sends_only_the_working_set(monkeypatch, flips):
    from distributed import Client

    fetched, take = [], Chunked.take

    def counting(self, rows):
        block = take(self, rows)
        fetched.append(len(block))
        return block

    monkeypatch.setattr(Chunked, "take", counting)
    X, y = planted(60_000, 6, flips=flips)
    with Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ):
        chunked = da.from_array(X, chunks=(20_000, 4)).persist()
        result = sep.check(chunked, da.from_array(y))
    assert result.separable is (flips == 0)
    assert result.verify(X, y)
    assert 0 < sum(fetched) < len(X) / 10


def test_dask_names_the_bad_row_and_takes_many_classes():
    X = np.arange(24.0).reshape(12, 2)
    table = sep.check_classes(da.from_array(X, chunks=5), np.arange(12) // 4)
    assert table.separable.tolist() == [True] * 3
    X[7, 1] = np.nan
    with pytest.raises(sep.InputError, match="row 7, column 1"):
        sep.check(da.from_array(X, chunks=5), np.arange(12) % 2)


def test_a_working_set_past_memory_is_refused_before_the_data_is_read():
    X = np.broadcast_to(np.float32(1), (2_000_000, 1_000_000))
    with pytest.raises(sep.InputError, match=r"working set .* needs about [\d,.]+ GiB"):
        sep.check(X, np.arange(len(X)) % 2)


def test_progress_and_interrupt():
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    messages = []

    def interrupt(message):
        messages.append(message)
        threading.Thread(target=signal.raise_signal, args=[signal.SIGINT]).start()

    with pytest.raises(KeyboardInterrupt):
        sep.check(*planted(100_000, 50), progress=interrupt)
    assert "rows solved" in messages[0]


def test_a_run_cut_short_gives_its_best_plane(monkeypatch):
    def run_out(_):
        monkeypatch.setattr("separability._budget.Budget.expired", property(lambda b: b._listener))

    X, y = planted(50_000, 20)
    result = sep.check(X, y, progress=run_out)
    assert (result.separable, result.stop) == (None, sep.Stop.TIME_LIMIT)
    best = result.best
    assert 0 < best.errors == np.count_nonzero((X @ best.coef + best.intercept > 0) != y) < 10_000


def test_short_documents_with_noisy_labels_give_a_small_witness():
    rng = np.random.default_rng(0)
    words = np.minimum(rng.zipf(1.3, 4 * 6000), 20_000) - 1
    X = sparse.csr_array((np.ones(len(words)), words, 4 * np.arange(6001)), shape=(6000, 20_000))
    y = rng.random(6000) < 0.5
    result = sep.check(X, y)
    assert len(result.witness.rows) < 100
    assert result.verify(X, y)


@pytest.mark.parametrize("shape", [(40,), (40, 1)])
def test_dask_after_a_filter_that_empties_most_chunks(shape):
    values = da.from_array(np.arange(40.0), chunks=4)
    kept = values.reshape(shape)[(values % 19 == 0) | (values == 1)]
    assert sep.check(kept, [0, 0, 1, 0]).witness.point.tolist() == [19]
