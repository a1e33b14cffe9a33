"""A file's texts, as they are compared and as messages show them."""

import shlex
import unicodedata

from separability._text import printable

PADDING = "\0\ufeff\u200b" + "".join(filter(str.isspace, map(chr, range(0x3001))))


def tidy(text: str) -> str:
    """Drop padding, and spell each accented letter one way."""
    text = text.strip(PADDING)
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def quoted(text: str) -> str:
    """A cell or name for a message: quoted, short and inert."""
    return repr(text if len(text) <= 40 else text[:37] + "...")


def flag_with(flag: str, value: str) -> str:
    """A flag and its value, ready to paste."""
    return f"{flag} {shlex.quote(printable(value[:60]))}"
