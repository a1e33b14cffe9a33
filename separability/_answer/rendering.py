"""What an answer says, as text and as HTML. All of it is made inert here, wherever it came from."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np

from separability._text import counted, listing, printable

_CARD = "border-left:3px solid #888;padding:.3em .8em;max-width:60em;text-align:left"
_LINE = "white-space:pre-wrap;overflow-wrap:anywhere"
_MOST_CITED = 12
_NUMBER = re.compile(r"[-+<>≥≤ ]*([\d,.]+(e[-+]\d+)?%?|inf|nan|)")


class Aside(str):
    """A line that only `details()` shows: steps, timings and the like."""


class Heading(str):
    """The title of a part of a long answer."""


class Aligned(str):
    """A line of a table."""


@dataclass(frozen=True, eq=False)
class Citing:
    """Rows by position or, given each row's line in a file, by line."""

    lines: Any = None

    @property
    def noun(self) -> str:
        return "row" if self.lines is None else "line"

    def numbers(self, rows: Any) -> list[int]:
        rows = np.asarray(rows, np.intp)
        return (rows if self.lines is None else np.asarray(self.lines)[rows]).tolist()

    def count(self, rows: Any) -> str:
        return counted(len(rows), self.noun)

    def listed(self, rows: Any, most: int = _MOST_CITED) -> str:
        return listing(self.numbers(rows), most)


def aligned(table: Sequence[Sequence[Any]]) -> Iterator[Aligned]:
    """Rows of cells, the header first, in straight columns. Numbers line up on the right."""
    columns = []
    for header, *cells in zip(*([printable(cell) for cell in row] for row in table), strict=True):
        pad = str.rjust if all(map(_NUMBER.fullmatch, cells)) else str.ljust
        width = max(map(len, [header, *cells]))
        columns.append([pad(cell, width) for cell in (header, *cells)])
    return (Aligned("  ".join(row).rstrip()) for row in zip(*columns, strict=True))


def as_text(said: Iterable[str], with_asides: bool = False) -> str:
    headline, *rest = (line for line in said if with_asides or not isinstance(line, Aside))
    shown = (("\n" if isinstance(line, Heading) else "  ") + printable(line) for line in rest)
    return "\n".join([printable(headline), *shown])


def as_html(said: Iterable[str]) -> str:
    """A card for a notebook, with the asides folded away."""
    headline, *rest = said
    body = [_html_line(line) for line in (Heading(headline), *rest) if not isinstance(line, Aside)]
    if asides := "".join(_html_line(line) for line in rest if isinstance(line, Aside)):
        body.append(f"<details><summary>Details</summary>{asides}</details>")
    return card("".join(body))


def card(markup: str) -> str:
    # The classes stop a notebook from typesetting what lies between two dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore" style="{_CARD}">{markup}</div>'


def _html_line(line: str) -> str:
    text = escape(printable(line))
    if isinstance(line, Aligned):
        return f'<div style="white-space:pre;font-family:monospace">{text}</div>'
    return f'<div style="{_LINE}">{f"<b>{text}</b>" if isinstance(line, Heading) else text}</div>'
