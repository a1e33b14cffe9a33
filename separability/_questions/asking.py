"""How every question starts: its seed, its clock, its progress line and the reading of its data."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from time import perf_counter
from typing import Any, ParamSpec, TypeAlias, TypeVar

from separability._budget import GRACE, Budget, OutOfTime
from separability._errors import InputError, require_flags, require_integer
from separability.methods._table import METHODS, settings_of

P = ParamSpec("P")
T = TypeVar("T")
Progress: TypeAlias = bool | Callable[[str], None]

_OF_THE_DATA = (
    "intercept",
    "positive",
    "lift",
    "signs",
    "decimal",
    "robust",
    "one_hot",
    "missing",
    "keep_ids",
)


def data_options(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a question's arguments that say how its data is read."""
    return {name: arguments[name] for name in _OF_THE_DATA if name in arguments}


@dataclass(frozen=True)
class Call:
    """One call of a public question."""

    budget: Budget
    started: float

    @property
    def seconds(self) -> float:
        """The time since the call began."""
        return perf_counter() - self.started

    def read(self, reader: Callable[..., T], *data: Any, **options: Any) -> T | None:
        """`reader(*data, **options, budget=...)`, or None if time runs out first.

        Reading has a little grace, so that even with no time small data is read and validated.
        """
        try:
            return reader(*data, **options, budget=Budget(self.budget.remaining + GRACE))
        except OutOfTime:
            return None


@contextmanager
def asking(time_limit: float | None, progress: Progress, seed: int = 0) -> Iterator[Call]:
    """Check the arguments that all questions share, and start the clock."""
    require_integer("seed", seed)
    with status_line(progress) as report:
        try:
            yield Call(Budget(time_limit, report), perf_counter())
        except MemoryError as error:
            detail = f" ({error})" if str(error) else ""
            raise InputError(f"this data needs more memory than is available{detail}") from error


@contextmanager
def status_line(progress: Progress) -> Iterator[Callable[[str], None] | None]:
    """The listener for a `Budget` that a `progress` argument asks for."""
    if progress is not None and not callable(progress):
        require_flags(progress=progress)
    if callable(progress) or not progress:
        yield progress or None
        return
    from tqdm import tqdm

    def show(status: str) -> None:
        if not isinstance(status, Done):
            line.set_description_str(status)
            return
        line.bar_format, line.total = "{elapsed} {bar:20}| {desc}, {remaining} left", status.total
        line.set_description_str(status, refresh=False)
        line.update(status.done - line.n)

    with tqdm(bar_format="{elapsed} {desc}", leave=False) as line:
        yield show


class Done(str):
    """A status that counts, which the status line draws as a bar."""

    done: int
    total: int

    @classmethod
    def of(cls, done: int, total: int, things: str) -> "Done":
        status = cls(f"{done:,} of {total:,} {things} done")
        status.done, status.total = done, total
        return status


def naming_settings(question: Callable[P, T]) -> Callable[P, T]:
    """Tell a caller who passes a method's setting to the question where it belongs."""
    known = inspect.signature(question).parameters

    @wraps(question)
    def checked(*data: P.args, **options: P.kwargs) -> T:
        for name in (name for name in options if name not in known):
            methods = sorted(METHODS.values(), key=lambda m: m.name != options.get("method"))
            if owner := next((type(m).__name__ for m in methods if name in settings_of(m)), None):
                raise TypeError(
                    f"{name} is a setting of a method, not of {question.__name__}; pass "
                    f"method={owner}({name}={options[name]!r}), from separability.methods"
                )
        return question(*data, **options)

    return checked
