"""The errors that callers see, and the checks of arguments that raise them."""

import math
from collections.abc import Collection, Hashable
from importlib import import_module
from numbers import Integral, Real
from types import ModuleType


class InputError(ValueError):
    """The data or an argument cannot be used. The message names the row, column or argument."""


class UndecidedError(RuntimeError):
    """A yes or no was demanded of a run that proved neither."""


class MissingExtraError(ModuleNotFoundError):
    """An optional dependency is not installed."""


def require_integer(name: str, value: object, least: int = 0) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}")


def require_number(name: str, value: object, *, allow_zero: bool = False) -> None:
    """Demand a finite number above zero."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not (0 < number < math.inf or (allow_zero and number == 0)):
        bound = "zero or more" if allow_zero else "above zero"
        raise InputError(f"{name} must be a finite number, {bound}, not {value!r}")


def require_flags(**flags: object) -> None:
    """Truth alone will not do: the text "False" is true."""
    for name, value in flags.items():
        if not (isinstance(value, Hashable) and value in {True, False}):
            raise InputError(f"{name} must be True or False, not {value!r}")


def require_jobs(n_jobs: object) -> None:
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"n_jobs must be a number of workers, or -1 for all cores, not {n_jobs!r}")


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
