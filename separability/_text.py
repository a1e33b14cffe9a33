"""Users' names and labels as inert text."""

from collections.abc import Sequence


def printable(value: object) -> str:
    """Spell out control characters, which a terminal would obey."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(value))


def listing(values: Sequence[object], most: int = 8) -> str:
    """Join the first few values with commas, and count the rest."""
    shown = ", ".join(printable(value) for value in values[:most])
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
