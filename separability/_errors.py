"""The errors that callers see, and the checks of arguments that raise them."""

import math
from collections.abc import Collection, Hashable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from importlib import import_module
from numbers import Integral, Real
from types import ModuleType

_FLAGS: ContextVar[Mapping[str, str] | None] = ContextVar("flags", default=None)


@dataclass(frozen=True)
class Argument:
    """An argument that a message names, and perhaps a value for it.

    It prints as `time_limit=5` in Python, and as `--time-limit 5` inside `spelled_as`.
    """

    name: str
    value: object = None
    is_users: bool = False  # the value is what the user gave, so it is quoted in either spelling

    def __str__(self) -> str:
        flag, value = (_FLAGS.get() or {}).get(self.name), self.value
        if value is None:
            return flag or self.name
        if own := (_FLAGS.get() or {}).get(f"{self.name}={value}"):  # a flag for this one value
            return own
        if self.is_users:
            return f"{flag} {value!r}" if flag else f"{self.name}={value!r}"
        if flag is None:
            return f'{self.name}="{value}"' if isinstance(value, str) else f"{self.name}={value!r}"
        if isinstance(value, bool):
            return flag if value else flag.replace("--", "--no-", 1)
        return f"{flag} {value}"


@contextmanager
def spelled_as(flags: Mapping[str, str]) -> Iterator[None]:
    """Within the block, each `Argument` prints as its entry in `flags`, if it has one."""
    token = _FLAGS.set(flags)
    try:
        yield
    finally:
        _FLAGS.reset(token)


class _NamesArguments(Exception):
    """An error whose message is given in parts: text, and `Argument`s."""

    def __str__(self) -> str:
        return "".join(map(str, self.args))

    @property
    def arguments(self) -> tuple[str, ...]:
        """The names of the arguments that the message speaks of."""
        return tuple(part.name for part in self.args if isinstance(part, Argument))


class InputError(_NamesArguments, ValueError):
    """The data or an argument cannot be used. The message names the row, column or argument."""


class UndecidedError(_NamesArguments, RuntimeError):
    """A yes or no was demanded of a run that proved neither."""


class MissingExtraError(ModuleNotFoundError):
    """An optional dependency is not installed."""


def require_integer(name: str, value: object, least: int = 0) -> None:
    if isinstance(value, bool) or not isinstance(value, (int, Integral)) or int(value) < least:
        raise InputError(
            Argument(name), f" must be a whole number of at least {least}, not {value!r}"
        )


def require_number(name: str, value: object, *, allow_zero: bool = False) -> None:
    """Demand a finite number above zero."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not (0 < number < math.inf or (allow_zero and number == 0)):
        bound = "zero or more" if allow_zero else "above zero"
        raise InputError(Argument(name), f" must be a finite number, {bound}, not {value!r}")


def require_flags(**flags: object) -> None:
    """Truth alone will not do: the text "False" is true."""
    for name, value in flags.items():
        if type(value) is not bool and not (isinstance(value, Hashable) and value in {True, False}):
            raise InputError(Argument(name), f" must be True or False, not {value!r}")


def require_jobs(n_jobs: object) -> None:
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(
            Argument("n_jobs"), f" must be a number of workers, or -1 for all cores, not {n_jobs!r}"
        )


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"unknown {name} {value!r}; choose from {', '.join(choices)}")


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or name the command that installs it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"this needs {module.partition('.')[0]}, from the {extra!r} extra. "
            f'Install it with: pip install "linear-separability[{extra}]"',
            name=error.name,
        ) from error
