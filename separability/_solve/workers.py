"""Run many jobs on the caller's data, in this process or on joblib's workers.

joblib sends a memory-mapped array by its file's name. A worker then sees other numbers if the
array is a transposed, reversed or copy-on-write view, or if the file has been replaced. So no
array is sent that way: a small one is copied, and a large one is shared among threads instead.
"""

import io
import mmap
import pickle
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import takewhile
from typing import Any, TypeVar

import cloudpickle
import numpy as np

from separability._budget import Budget

Item = TypeVar("Item")
T = TypeVar("T")

_LARGEST_COPY = 2**27  # bytes of memory maps


def run_jobs(
    job: Callable[[Item, Budget], T], items: Iterable[Item], n_jobs: int | None, budget: Budget
) -> Iterator[T]:
    """`job(item, budget)` for each item, in order. None is begun once time is up.

    `job` holds the data, as a bound method or a closure does. The items must not.
    """
    from joblib import Parallel, delayed, effective_n_jobs
    from joblib.parallel import get_active_backend

    deadline = time.time() + budget.remaining  # by the wall clock, which workers share
    in_time = takewhile(lambda _: not budget.expired, items)
    if effective_n_jobs(n_jobs) == 1:
        return (_run(job, item, deadline) for item in in_time)
    active, chosen = get_active_backend()[0], None
    if not getattr(active, "uses_threads", False):
        packer = _Packer(job)
        if packer.mapped_bytes > _LARGEST_COPY:
            chosen = "threading"
        else:
            job = packer.parcel()
    streams = chosen or active.supports_return_generator  # "multiprocessing" does not
    workers = Parallel(n_jobs, chosen, return_as="generator" if streams else "list")
    return iter(workers(delayed(_run)(job, item, deadline) for item in in_time))


def _run(job: Callable[[Item, Budget], T], item: Item, deadline: float) -> T:
    return job(item, Budget(max(0.0, deadline - time.time())))


class _Packer(cloudpickle.Pickler):
    """Pickles a job and sets its arrays aside, wherever in it they are."""

    def __init__(self, job: Callable[..., Any]) -> None:
        self.stream = io.BytesIO()
        self.arrays: dict[int, np.ndarray] = {}
        super().__init__(self.stream)
        self.dump(job)

    def persistent_id(self, value: Any) -> int | None:
        if not isinstance(value, np.ndarray):
            return None
        self.arrays[id(value)] = value
        return id(value)

    @property
    def mapped_bytes(self) -> int:
        return sum(array.nbytes for array in self.arrays.values() if _is_mapped(array))

    def parcel(self) -> "_Parcel":
        by_value = {key: np.array(a) if _is_mapped(a) else a for key, a in self.arrays.items()}
        return _Parcel(self.stream.getvalue(), by_value)


class _Parcel:
    """A packed job. joblib sees its arrays, and so writes each large one once for all workers."""

    def __init__(self, pickled: bytes, arrays: dict[int, np.ndarray]) -> None:
        self.pickled, self.arrays = pickled, arrays

    def __call__(self, item: Any, budget: Budget) -> Any:
        arrays = self.arrays

        class Unpacker(pickle.Unpickler):
            def persistent_load(self, key: int) -> np.ndarray:
                return arrays[key]

        return Unpacker(io.BytesIO(self.pickled)).load()(item, budget)


def _is_mapped(array: Any) -> bool:
    while array is not None and not isinstance(array, mmap.mmap):
        array = getattr(array, "base", None)
    return array is not None
