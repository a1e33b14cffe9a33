"""A file's texts as categories."""

import unicodedata
from collections.abc import Callable, Sequence

import numpy as np

from separability._data.columns import Column, with_used_levels
from separability._errors import InputError
from separability._text import quoted


def recoded(column: Column, names: Sequence[str], order: Sequence[str] | None = None) -> Column:
    """Rename the levels, and keep those in use once each: in the order given, or else sorted."""
    levels = tuple(dict.fromkeys([*(order or ()), *sorted(names)]))
    positions = {level: code for code, level in enumerate(levels)}
    codes = np.array([*(positions[name] for name in names), 0], np.intp)[column.values]
    column = column._replace(values=codes, levels=levels, is_declared=order is not None)
    return with_used_levels(column)


def with_one_spelling(column: Column, merge: bool, place: Callable[[int], str]) -> Column:
    """Merge texts that were probably meant as one, or ask. Declared categories are left alone."""
    levels = () if column.is_declared else column.levels or ()
    if len(set(map(_folded, levels))) == len(levels):
        return column
    counts = np.bincount(column.values[~column.missing], minlength=len(levels))
    usual: dict[str, str] = {}
    for code in np.argsort(-counts, kind="stable"):
        usual.setdefault(_folded(levels[code]), levels[code])
    meant = [usual[_folded(level)] for level in levels]
    if merge:
        return recoded(column, meant)
    is_odd = np.array([twin != level for twin, level in zip(meant, levels, strict=True)])
    row = int(np.argmax(is_odd[column.values] & ~column.missing))
    odd, twin = levels[column.values[row]], meant[column.values[row]]
    how = "case" if odd.casefold() == twin.casefold() else "case, width or a full stop"
    raise InputError(
        f"{place(row)}: {quoted(odd)} and {quoted(twin)} differ only in {how}; "
        "pass --merge-case if they are one label, or --keep-case if they are two"
    )


def _folded(label: str) -> str:
    return unicodedata.normalize("NFKC", label).casefold().removesuffix(".")
