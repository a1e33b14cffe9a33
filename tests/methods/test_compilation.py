"""A numba cache that cannot be used costs time, and nothing else."""

import importlib
from pathlib import Path

import pytest

SOURCE = """from separability._numeric.compiling import compiled
@compiled
def double(x):
    return 2 * x
"""


@pytest.fixture
def fresh(tmp_path, monkeypatch):
    """Gives the function as a new process would find it: with nothing compiled in memory."""
    (tmp_path / f"{tmp_path.name}.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    return lambda: importlib.reload(importlib.import_module(tmp_path.name)).double


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_truncated_cache_is_mended(fresh, suffix):
    first = fresh()
    assert first(2) == 4
    (stored,) = Path(first.stats.cache_path).glob(f"*.{suffix}")
    stored.write_bytes(stored.read_bytes()[:20])
    assert fresh()(3) == 6
    third = fresh()
    assert third(4) == 8
    assert sum(third.stats.cache_hits.values()) == 1


def test_a_cache_that_cannot_be_written_is_passed_over(fresh, monkeypatch):
    def full(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr("numba.core.caching.IndexDataCacheFile._open_for_write", full)
    assert fresh()(2) == 4
