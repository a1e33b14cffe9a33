"""An MPS file's sections and names, checked and spelled in the one way that HiGHS reads faithfully.

Left alone, HiGHS skips most layouts of OBJSENSE, and OBJNAME. It takes a column called "name" for a
section, splits a column that comes in two runs, and makes a variable of a misspelt name in BOUNDS.
"""

import re
from collections.abc import Callable
from typing import NoReturn

from separability._text import listing

_SENSES = dict.fromkeys(("MAX", "MAXIMIZE", "MAXIMISE"), "MAX") | dict.fromkeys(
    ("MIN", "MINIMIZE", "MINIMISE"), "MIN"
)
_SETTINGS = ("OBJSENSE", "OBJNAME")  # their one value is on the same line or the next
_SECTIONS = ("NAME", *_SETTINGS, "ROWS", "COLUMNS", "RHS", "RANGES", "BOUNDS", "ENDATA")
_NOT_LINEAR = {
    **dict.fromkeys(("QUADOBJ", "QMATRIX", "QSECTION"), "a quadratic objective"),
    **dict.fromkeys(("SOS", "SETS"), "special ordered sets"),
    "QCMATRIX": "quadratic constraints",
    "CSECTION": "cones",
    "INDICATORS": "indicator constraints",
}
_SIDES = {"LO": "l", "MI": "l", "UP": "u", "PL": "u", "FX": "lu", "FR": "lu"}  # lower, upper
_WHOLE = ("BV", "LI", "UI", "SC", "SI")
_NUMBER = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)([ed][+-]?\d+)?|inf(inity)?)", re.I | re.ASCII)
_PULP_SENSE = re.compile(r"\*\s*SENSE\s*:\s*(\w+)\s*", re.I)
_NAMED_MAX = re.compile(r"\S.*[\s(]MAX(IMI[SZ]E)?\s*\)?", re.I)  # as LINDO writes a name
_FIXED_FIELDS = re.compile(r" (..) (.{8})  (.{8})  (.{12})   (.{8})  (.{12}) *")


class Unreadable(Exception):
    """The reason, and the number of the line."""


def not_continuous(names: list[str]) -> str:
    return f"it has integer or semi-continuous variables ({listing(names, 4)})"


class Mps:
    """Every line of the file is either held here or refused. Numbers stay text."""

    def __init__(self, lines: list[str], fields_of: Callable[[str], list[str]]) -> None:
        self.kinds: dict[str, str] = {}  # of the rows
        self.columns: dict[str, dict[str, str]] = {}
        self.vectors: dict[str, dict[str, str]] = {"RHS": {}, "RANGES": {}}
        self.bounds: dict[tuple[str, str], tuple[str, str]] = {}  # by column and side
        self.chosen: dict[str, str] = {}  # what a file may have only one of
        self.whole: dict[str, None] = {}
        self.section, self.marked, self.place, self.name = "NAME", False, 0, ""
        for self.place, line in enumerate(lines, start=1):
            self._read(line, fields_of)
        if self.section != "ENDATA":
            self._refuse("it ends without ENDATA")
        if self.whole:
            self._refuse(not_continuous([*self.whole]))
        if _NAMED_MAX.fullmatch(self.name) and "OBJSENSE" not in self.chosen:
            self._refuse("only its NAME says to maximise; add the line OBJSENSE MAX, or MIN")
        free = [row for row, kind in self.kinds.items() if kind == "N"]
        self.objective = self.chosen.get("OBJNAME", free[0] if free else None)
        if self.objective not in (*free, None):
            self._refuse(f"OBJNAME names {self.objective!r}, which is not an N row")
        self.rows = [row for row, kind in self.kinds.items() if kind != "N"]

    @classmethod
    def of(cls, text: str) -> "Mps":
        """In free form or, since names may then hold spaces, in fixed columns."""
        lines = text.splitlines()
        try:
            return cls(lines, str.split)
        except Unreadable as free:
            try:
                return cls(lines, _fixed_fields)
            except Unreadable as fixed:  # the form that got further is the file's
                raise max(free, fixed, key=lambda error: error.args[1]) from None

    def spelled(self) -> str:
        """Free MPS with numbers for names. The N rows that are not the objective bind nothing."""
        rows = {name: f"R{i}" for i, name in enumerate([self.objective, *self.rows])}
        columns = {name: f"C{j}" for j, name in enumerate(self.columns)}

        def pairs(head: str, values: dict[str, str]) -> list[str]:
            return [f" {head} {rows[row]} {value}" for row, value in values.items() if row in rows]

        lines = ["NAME", "OBJSENSE", f" {self.chosen.get('OBJSENSE', 'MIN')}", "ROWS", " N R0"]
        lines += [*(f" {self.kinds[row]} {rows[row]}" for row in self.rows), "COLUMNS"]
        for name, entries in self.columns.items():
            lines += pairs(columns[name], entries) or [f" {columns[name]} R0 0"]
        for section, values in self.vectors.items():  # HiGHS needs RHS before RANGES
            lines += [section, *pairs("B", values)]
        lines.append("BOUNDS")
        for (name, side), (kind, value) in self.bounds.items():
            if side == _SIDES[kind][0]:
                lines.append(f" {kind} B {columns[name]} {value}")
            # By convention, a negative upper bound that stands alone lifts the lower bound of 0.
            if kind == "UP" and (name, "l") not in self.bounds and float(value) < 0:
                lines.append(f" MI B {columns[name]}")
        return "\n".join([*lines, "ENDATA", ""])

    def _refuse(self, reason: str) -> NoReturn:
        raise Unreadable(reason, self.place)

    def _read(self, line: str, fields_of: Callable[[str], list[str]]) -> None:
        words = line.split()
        if not words or line.startswith("*"):
            if comment := _PULP_SENSE.fullmatch(line):
                self._set("OBJSENSE", comment[1])
        elif self.section == "ENDATA":
            self._refuse(f"{words[0]!r} comes after ENDATA")
        elif self.section in _SETTINGS:
            self._set(self.section, line.strip())
        elif self._is_heading(line, words):
            self._begin(words[0].upper(), line.strip()[len(words[0]) :].strip())
        elif self.section == "ROWS":
            self._row(fields_of(line))
        elif self.section == "COLUMNS":
            self._column(words if "'MARKER'" in words else fields_of(line))
        elif self.section == "BOUNDS":
            self._bound(fields_of(line))
        else:
            self._vector(fields_of(line))

    def _is_heading(self, line: str, words: list[str]) -> bool:
        """A row, a column or a set of right sides may have a section's name."""
        if len(words) == 1 or self.section == "NAME":
            return True
        takes_value = words[0].upper() in (*_NOT_LINEAR, *_SETTINGS)
        return takes_value and not line[0].isspace()

    def _begin(self, section: str, value: str) -> None:
        if section in _NOT_LINEAR:
            self._refuse(f"it has {_NOT_LINEAR[section]} ({section})")
        if section not in _SECTIONS:
            self._refuse(f"{section[:40]!r} is not a section of a linear program")
        self.section, self.name = section, value if section == "NAME" else self.name
        if section in _SETTINGS and value:
            self._set(section, value)

    def _set(self, setting: str, value: str) -> None:
        if setting == "OBJSENSE":
            value = _SENSES.get(value.upper()) or self._refuse(f"{value!r} is not MAX or MIN")
        self._choose(setting, value)
        if self.section in _SETTINGS:
            self.section = "NAME"

    def _choose(self, what: str, value: str) -> None:
        if self.chosen.setdefault(what, value) != value:
            self._refuse(f"{what} is both {self.chosen[what]!r} and {value!r}; keep one")

    def _row(self, fields: list[str]) -> None:
        if len(fields) != 2 or fields[0].upper() not in ("N", "L", "G", "E"):
            self._refuse("a row must be N, L, G or E, and then a name")
        if fields[1] in self.kinds:
            self._refuse(f"two rows are called {fields[1]!r}")
        self.kinds[fields[1]] = fields[0].upper()

    def _column(self, fields: list[str]) -> None:
        if "'MARKER'" in fields:
            if fields[-1] not in ("'INTORG'", "'INTEND'"):
                self._refuse(f"the marker {fields[-1]} is not part of a linear program")
            self.marked = fields[-1] == "'INTORG'"
            return
        self._enter(self.columns.setdefault(fields[0], {}), fields[1:], f"column {fields[0]!r}")
        if self.marked:
            self.whole[fields[0]] = None

    def _vector(self, fields: list[str]) -> None:
        if len(fields) % 2:  # the set's name may be left out
            self._choose(f"the set of {self.section}", fields.pop(0))
        self._enter(self.vectors[self.section], fields, self.section)
        if self.section == "RANGES" and any(self.kinds[row] == "N" for row in fields[::2]):
            self._refuse("an N row cannot have a range")

    def _enter(self, entries: dict[str, str], fields: list[str], owner: str) -> None:
        if not fields or len(fields) % 2:
            self._refuse(f"{owner} must have pairs of a row and a number")
        for row, value in zip(fields[::2], fields[1::2], strict=True):
            if row not in self.kinds:
                self._refuse(f"{owner} has an entry for {row!r}, which is not in ROWS")
            if row in entries:
                self._refuse(f"{owner} has two entries for {row!r}")
            entries[row] = self._number(value)

    def _bound(self, fields: list[str]) -> None:
        kind, *names = fields
        kind, value = kind.upper(), ""
        if kind in _WHOLE:
            self.whole |= dict.fromkeys([name for name in names if name in self.columns] or names)
            return
        if kind not in _SIDES:
            self._refuse(f"{kind!r} is not a kind of bound")
        if kind in ("LO", "UP", "FX") or len(names) == 3:  # some writers give every kind a number
            value = self._number(names.pop() if names else "")
        if len(names) not in (1, 2):
            self._refuse("a bound must name one column")
        if len(names) == 2:
            self._choose("the set of BOUNDS", names[0])
        if (name := names[-1]) not in self.columns:
            self._refuse(f"there is a bound on {name!r}, which is not in COLUMNS")
        for side in _SIDES[kind]:
            if (name, side) in self.bounds:
                self._refuse(f"{name!r} has two bounds on one side")
            self.bounds[name, side] = kind, value if kind in ("LO", "UP", "FX") else ""

    def _number(self, text: str) -> str:
        if not _NUMBER.fullmatch(text):
            self._refuse(f"{text[:40]!r} is not a number")
        return text.lower().replace("d", "e")  # Fortran's exponent


def _fixed_fields(line: str) -> list[str]:
    if fields := _FIXED_FIELDS.fullmatch(line.ljust(61)):
        return [field.strip() for field in fields.groups() if field.strip()]
    return line.split()
