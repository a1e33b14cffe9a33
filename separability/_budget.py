"""What a run may spend: time and memory."""

import math
from collections.abc import Callable
from time import perf_counter

from separability._errors import InputError, require_number

_ALWAYS_FITS = 2**27


class OutOfTime(Exception):
    """Raised by `Budget.check`, and caught by whoever can give a partial answer."""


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

    def check(self) -> None:
        if self.expired:
            raise OutOfTime

    def report(self, message: str) -> None:
        if self._listener is not None:
            self._listener(message)


def require_memory(size: float, what: str) -> None:
    """Refuse work that needs `size` bytes when the machine does not have them."""
    if size <= _ALWAYS_FITS:
        return
    import psutil

    available = psutil.virtual_memory().available
    if size > available:
        raise InputError(
            f"{what} needs about {size / 2**30:,.1f} GiB of memory, "
            f"and {available / 2**30:,.1f} GiB is available"
        )
