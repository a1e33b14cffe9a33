"""What a run may spend: time and memory."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from time import perf_counter

from separability._errors import InputError, require_number

GRACE = 0.5  # seconds past a time limit, for reading the data and proving what was found

_ALWAYS_FITS = 2**24
_CONTAINER = Path("/sys/fs/cgroup")
# The files with a container's limit and use, and the line that counts cache it would give back.
_CONTAINER_FILES = (
    ("memory.max", "memory.current", "memory.stat", "inactive_file"),
    (
        "memory/memory.limit_in_bytes",
        "memory/memory.usage_in_bytes",
        "memory/memory.stat",
        "total_inactive_file",
    ),
)


class OutOfTime(Exception):
    """Raised by `Budget.check`, and caught by whoever can give a partial answer."""


class OutOfMemory(InputError):
    """Raised by `require_memory`. Work that is optional catches it."""


class Budget:
    """A deadline that starts now, and a listener for progress."""

    def __init__(
        self, time_limit: float | None = None, report: Callable[[str], None] | None = None
    ) -> None:
        if time_limit is not None and time_limit != math.inf:
            require_number("time_limit", time_limit, allow_zero=True)
        # A numpy float32 would round the clock to its own precision.
        self._deadline = perf_counter() + (math.inf if time_limit is None else float(time_limit))
        self._listener = report

    @property
    def remaining(self) -> float:
        """Seconds left; infinite without a limit."""
        return max(0.0, self._deadline - perf_counter())

    @property
    def expired(self) -> bool:
        return perf_counter() >= self._deadline

    def check(self, needed: float = 0.0) -> None:
        """Stop if time is up, or would be before a step that needs these seconds could end."""
        if self.expired or (needed and needed > self.remaining):
            raise OutOfTime

    def report(self, message: str) -> None:
        if self._listener is not None:
            self._listener(message)


def require_memory(size: float, what: str) -> None:
    """Refuse work that needs `size` bytes when this process cannot have them."""
    if size > _ALWAYS_FITS and size > (available := max(0, min(_headrooms()))):
        raise OutOfMemory(
            f"{what} needs about {size / 2**30:,.2f} GiB of memory, "
            f"and {available / 2**30:,.2f} GiB is available"
        )


def _headrooms() -> Iterator[int]:
    """The bytes left under each limit: the machine's, `ulimit`'s and a container's."""
    import psutil

    yield psutil.virtual_memory().available
    if not psutil.LINUX:
        return
    process = psutil.Process()
    used = process.memory_info()
    for kind, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
        if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
            yield limit - taken
    for *names, reclaimable in _CONTAINER_FILES:
        with suppress(OSError, ValueError):  # no such container, or its limit is "max"
            most, current, counts = ((_CONTAINER / name).read_text() for name in names)
            cache = dict(line.split() for line in counts.splitlines()).get(reclaimable, 0)
            yield int(most) - int(current) + int(cache)
