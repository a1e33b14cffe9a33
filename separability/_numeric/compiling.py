"""Compile a loop with numba, and keep it on disk if that can be done. Import this late."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache


class _OptionalCache(FunctionCache):
    """A cache only saves time, so one that cannot be read or written must not stop a run."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # it reads the index first
            super().save_overload(sig, data)


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    options |= {"error_model": "numpy", "nogil": True, "no_cfunc_wrapper": True}
    dispatcher = njit(**options)(function)
    with suppress(RuntimeError):  # there is nowhere to write a cache
        dispatcher._cache = _OptionalCache(function)
    return dispatcher
