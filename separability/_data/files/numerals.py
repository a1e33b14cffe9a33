"""Which texts are numbers, and which numbers they are."""

import math
import re
from collections.abc import Iterable
from decimal import Decimal
from typing import NamedTuple

# Among numbers these mark a missing value. Among words they may be words.
_MISSING = {"", "na", "n/a", "nan", "null", "none", "#n/a", "<na>", "?", "."}

_SPACERS = " \u00a0\u202f\u2009'’"
_EXPONENT = r"(?:[eE][-+]?[0-9]+)?"
_CANDIDATE = re.compile(rf"[-+−]?[0-9.,{_SPACERS}]+(?:[eE][-+−]?[0-9]+)?")
_PLAIN = {
    mark: re.compile(rf"[-+]?(?:[0-9]+(?:[{mark}][0-9]*)?|[{mark}][0-9]+){_EXPONENT}")
    for mark in ".,"
}
_GROUPED = {
    mark: re.compile(
        rf"[-+]?[1-9][0-9]{{0,2}}([{other}{_SPACERS}])[0-9]{{3}}(?:\1[0-9]{{3}})*(?:[{mark}][0-9]*)?"
    )
    for mark, other in (".,", ",.")
}


class Notation(NamedTuple):
    """How a file writes numbers."""

    mark: str | None  # None where the file has not shown which it uses
    stated: bool = False  # by the user, which settles that the other mark groups thousands

    @property
    def plain_pattern(self) -> str:
        """A regular expression for the numbers that need no more than their mark replaced."""
        return _PLAIN[self.mark].pattern if self.mark else "[-+]?[0-9]+"

    def spell(self, text: str) -> str | None:
        """The number as Python writes it, or None if the text is not one certain number."""
        if self.mark == "." and _PLAIN["."].fullmatch(text):
            return text
        found = readings(text)
        if not found:
            return None
        if self.mark is None:
            return None if len(set(found.values())) != 1 else next(iter(found.values()))
        if is_ambiguous(text) and self.mark not in text and not self.stated:
            return None
        return found.get(self.mark)

    def nearest(self, text: str) -> float:
        """The correctly rounded float; NaN for a word, or a number outside float64's range."""
        spelled = self.spell(text)
        if spelled is None:
            return math.nan
        number = float(spelled)
        return math.nan if math.isinf(number) or not (number or _is_zero(spelled)) else number

    def exact(self, text: str) -> Decimal:
        """The value of a text that `nearest` reads."""
        spelled = self.spell(text)
        assert spelled is not None
        return Decimal(0 if _is_zero(spelled) else spelled)

    def is_rounded(self, text: str, number: float) -> bool:
        """Whether the text differs from the shortest decimal of `number`, its nearest float."""
        if len(text) <= 15 and not 0 < abs(number) < 1e-300:  # 15 digits survive a normal float
            return False
        return text != repr(number) and self.exact(text) != Decimal(repr(number))


def readings(text: str) -> dict[str, str]:
    """The number that the text is under each decimal mark that fits it."""
    if not _CANDIDATE.fullmatch(text):  # one quick test for names and dates
        return {}
    text = text.replace("−", "-")
    found = {}
    for mark in ".,":
        if _PLAIN[mark].fullmatch(text):
            found[mark] = text.replace(mark, ".")
        elif grouped := _GROUPED[mark].fullmatch(text):
            found[mark] = text.replace(grouped[1], "").replace(mark, ".")
    return found


def is_ambiguous(text: str) -> bool:
    """Whether the text is like 1,234 or 1.234."""
    return text[-4:-3] in (".", ",") and len(set(readings(text).values())) > 1


def looks_numeric(text: str) -> bool:
    """Whether a person would call this a number, as they would 5%, (3.0) or 1,234."""
    if _PLAIN["."].fullmatch(text):
        return True
    bare = text.lstrip("-+−($€£¥ ").rstrip("-)%$€£¥ \u00a0")
    return bool(readings(bare)) or bare.casefold() in ("inf", "infinity")


def looks_missing(text: str) -> bool:
    return text.casefold() in _MISSING


def notation_of(cells: Iterable[str], stated: str | None, usual: str | None) -> Notation:
    """Take the mark that most cells demand, or the `usual` one if none demands either."""
    if stated is not None:
        return Notation(stated, stated=True)
    lead = 0
    for cell in cells:
        if "." in cell or "," in cell:
            found = readings(cell)
            lead += ("." in found) - ("," in found)
            if abs(lead) > 500:
                break
    return Notation(usual if lead == 0 else "." if lead > 0 else ",")


def _is_zero(spelled: str) -> bool:
    return not spelled.lower().partition("e")[0].strip("+-.0")
