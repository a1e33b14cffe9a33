"""Which texts are numbers, and which numbers they are."""

import math
import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from typing import NamedTuple

PADDING = "\0\ufeff\u200b" + "".join(filter(str.isspace, map(chr, range(0x3001))))
# Among numbers these mark a missing value. Among words they may be words.
_MISSING = {"", "na", "n/a", "nan", "null", "none", "#n/a", "<na>", "?", "."}

_SPACERS = " \u00a0\u202f\u2009'’"
_EXPONENT = r"(?:[eE][-+]?[0-9]+)?"
_CANDIDATE = re.compile(rf"[-+−]?[0-9.,{_SPACERS}]+(?:[eE][-+−]?[0-9]+)?")
_CODES = "USD|EUR|GBP|CHF|JPY|CNY|CAD|AUD|NZD|HKD|SGD|INR|KRW|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR"
_UNIT = rf"(?:[A-Z]{{0,2}}\$|[£¥฿\u20a0-\u20c0＄￡￥￦円元%]|{_CODES}|(?:kr|Rs)\.?|zł|Kč)"
_AMOUNT = re.compile(
    rf"(?P<sign>[-+−(]?)\s*(?:(?P<before>{_UNIT})\s*)?(?P<inner>[-−(]?)"
    rf"(?P<number>[0-9.,][0-9.,{_SPACERS}]*?|-)\s*(?P<after>{_UNIT})?(?P<close>\)?)"
)
_PLAIN = {
    mark: re.compile(rf"[-+]?(?:[0-9]+(?:[{mark}][0-9]*)?|[{mark}][0-9]+){_EXPONENT}")
    for mark in ".,"
}
_GROUPED = {
    mark: re.compile(
        rf"[-+]?[1-9][0-9]{{0,2}}([{other}{_SPACERS}])"
        rf"(?:(?:[0-9]{{3}}\1)*|(?<=,)(?:[0-9]{{2}},)+)"  # or in pairs, as in India
        rf"[0-9]{{3}}(?:[{mark}][0-9]*)?"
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
        if len(set(found.values())) > 1 and not self.stated:  # like 1,234 or 1.234
            unit, groups = unit_of(text), self.mark not in text.replace(unit_of(text), "")
            # Money seldom has three decimals, and most currencies are written with either mark.
            if (unit in ("", "%")) if groups else (unit not in ("", "%", "$", "£")):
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


def readings(text: str) -> dict[str, str]:
    """The number that the text is under each decimal mark that fits it."""
    if not _CANDIDATE.fullmatch(text):  # one quick test for names and dates
        if (amount := _amount(text)) is None:
            return {}
        is_negative = bool((amount["sign"] + amount["inner"]).strip("+"))
        text = "-" * is_negative + amount["number"].replace("-", "0")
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
    return len(set(readings(text).values())) > 1


def unit_of(text: str) -> str:
    """The currency of an amount, % for a percentage, or else nothing."""
    amount = _amount(text)
    return amount["before"] or amount["after"] if amount else ""


def _amount(text: str) -> re.Match[str] | None:
    """A number with one unit. Accountants put a negative one in brackets, and a dash for 0."""
    found = _AMOUNT.fullmatch(text) if len(text) < 60 else None
    if found is None or bool(found["before"]) == bool(found["after"]):
        return None
    signs = found["sign"] + found["inner"]
    if found["number"] == "-" and (signs or "%" in text):
        return None
    return found if len(signs) <= 1 and (signs == "(") == bool(found["close"]) else None


def tidy(text: str) -> str:
    """Drop padding, and spell each accented letter one way."""
    text = text.strip(PADDING)
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def looks_numeric(text: str) -> bool:
    """Whether a person would call this a number, as they would 5%, (3.0) or 1,234."""
    if _PLAIN["."].fullmatch(text):
        return True
    bare = text.lstrip("-+−($€£¥ ").rstrip("-)%$€£¥ \u00a0")
    return bool(readings(bare) or readings(text)) or bare.casefold() in ("inf", "infinity")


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
