"""Users' names and labels as inert text."""

import shlex
from collections.abc import Sequence


def printable(value: object) -> str:
    """Spell out control characters, which a terminal would obey."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(value))


def quoted(text: str) -> str:
    """A cell or name for a message: quoted, short and inert."""
    return repr(text if len(text) <= 40 else text[:37] + "...")


def flag_with(flag: str, value: str) -> str:
    """A flag and its value, ready to paste."""
    return f"{flag} {shlex.quote(printable(value[:60]))}"


def listing(values: Sequence[object], most: int = 8) -> str:
    """Join the first few values with commas, and count the rest."""
    shown = ", ".join(printable(value) for value in values[:most])
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
