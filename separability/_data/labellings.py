"""Turn the caller's Y, a labelling in each column, into a bit for each label."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from separability._budget import Budget
from separability._data.columns import Column
from separability._data.labels import Labels, read_labels
from separability._data.table import Table
from separability._errors import Argument, InputError
from separability._numeric.arrays import Array, Indices
from separability._text import listing

_READ_AT_ONCE, _FEWEST_COLUMNS = 2**17, 128


class Sides(NamedTuple):
    positive: Any
    negative: Any  # None for several classes, or for none


@dataclass
class Labellings:
    count: int  # of rows
    bits: Array  # a packed row for each labelling: which labels are positive
    kinds: Indices  # each labelling's place in `sides`
    sides: list[Sides] = field(default_factory=list)
    gaps: dict[bytes, list[int]] = field(default_factory=dict)  # labellings, by a mask of gaps

    def signs(self, labellings: Indices, rows: Indices | None = None) -> Array:
        """±1, with a column for each."""
        bits = np.unpackbits(self.bits[labellings], axis=1, count=self.count).view(np.int8).T
        return np.ascontiguousarray(bits if rows is None else bits[rows]) * np.int8(2) - np.int8(1)

    def positives(self, labellings: Indices, rows: Indices | None = None) -> Indices:
        """How many of these rows are positive in each."""
        mask = np.zeros(self.count, bool)
        mask[slice(None) if rows is None else rows] = True
        packed, step = np.packbits(mask), max(1, _READ_AT_ONCE // self.bits.shape[1])
        parts = (
            self.bits.take(labellings[k : k + step], 0) for k in range(0, len(labellings), step)
        )
        return np.concatenate([np.bitwise_count(part & packed).sum(1, np.intp) for part in parts])

    def groups(self) -> list[tuple[Indices, Array]]:
        """The labellings that lack labels in the same rows, and a mask of those rows."""
        groups = [(np.array(js), np.frombuffer(mask, bool)) for mask, js in self.gaps.items()]
        lacking = [j for js in self.gaps.values() for j in js]
        whole = np.delete(np.arange(len(self.kinds)), lacking)
        return [(whole, np.zeros(self.count, bool))] * bool(len(whole)) + groups


def names_of(Y: Table) -> Any:
    """What each labelling is called: a frame's names, or else positions."""
    if repeated := [name for name, count in Counter(Y.names or ()).items() if count > 1]:
        raise InputError(f"Y has more than one column named {listing(repeated)}")
    return np.arange(Y.shape[1]) if Y.names is None else np.array(Y.names, object)


def read_labellings(Y: Table, positive: Any, may_drop: bool, budget: Budget) -> Labellings:
    """A column may have a single class, and with `positive` any number."""
    count, total = Y.shape
    read = Labellings(count, np.zeros((total, -(-count // 8)), np.uint8), np.full(total, -1))
    classes: dict[tuple[tuple[type, Any], ...], int] = {}

    def kind_of(*found: Any) -> int:  # with their types, since True == 1
        return classes.setdefault(tuple((type(label), label) for label in found), len(classes))

    step = max(_FEWEST_COLUMNS, _READ_AT_ONCE // count)
    for first in range(0, total * (isinstance(Y.matrix, np.ndarray) and Y.is_numeric), step):
        block = np.asarray(Y.matrix[:, first : first + step])
        low, high, plain = _packed(block, read.bits[first : first + step], budget)
        while plain.any():
            a, b = low[plain.argmax()], high[plain.argmax()]
            alike = plain & (low == a) & (high == b)
            read.kinds[first + np.flatnonzero(alike)] = kind_of(*sorted({a.item(), b.item()}))
            plain &= ~alike
    for j in np.flatnonzero(read.kinds < 0).tolist():
        budget.check()
        column = Y.column(j)
        if column.missing.any():
            _require_droppable(Y, j, column, may_drop)
            read.gaps.setdefault(column.missing.tobytes(), []).append(j)
        labels, is_last = _labels_in(Y, j, column, budget), np.zeros(count, bool)
        if len(labels.classes) > 2:
            labels = _against_the_rest(Y, j, labels, positive)
        is_last[~column.missing] = labels.codes == len(labels.classes) - 1
        read.bits[j], read.kinds[j] = np.packbits(is_last), kind_of(*labels.classes)

    found = [[label for _, label in key] for key in classes]
    if positive is not None and all(_place(positive, known) is None for known in found):
        shown = listing(list(dict.fromkeys(c for pair in found for c in pair if c is not None)))
        raise InputError(
            Argument("positive", positive, is_users=True), f" is not among the labels: {shown}"
        )
    for kind, known in enumerate(found):
        read.sides.append(sides := _sides(known, positive, found))
        if _place(sides.positive, known) is None:
            read.bits[read.kinds == kind] = 0
        elif _place(sides.positive, known) != len(known) - 1:
            read.bits[read.kinds == kind] ^= 0xFF
    return read


def _packed(block: Array, bits: Array, budget: Budget) -> tuple[Array, Array, Array]:
    """Each column's least and greatest, and whether it has no others. `bits` get the greatest."""
    step = 8 * max(1, _READ_AT_ONCE // (8 * block.shape[1]))
    starts = range(0, len(block), step)
    low, high = block[0].copy(), block[0].copy()
    for start in starts:
        budget.check()
        np.minimum(low, block[start : start + step].min(axis=0), out=low)
        np.maximum(high, block[start : start + step].max(axis=0), out=high)
    plain = np.isfinite(low) & np.isfinite(high)
    for start in starts:
        budget.check()
        is_high = block[start : start + step] == high
        plain &= (is_high | (block[start : start + step] == low)).all(axis=0)
        bits[:, start // 8 : (start + step) // 8] = np.packbits(np.ascontiguousarray(is_high.T), 1)
    return low, high, plain


def _require_droppable(Y: Table, j: int, column: Column, may_drop: bool) -> None:
    if column.missing.all():
        raise InputError(f"{Y.place(None, j)}: every label is missing")
    if not may_drop:
        row = int(column.missing.argmax())
        raise InputError(
            f"{Y.place(row, j)}: the label is missing; fill it in, or pass ",
            Argument("missing", "drop"),
            " to leave such rows out of that labelling",
        )


def _labels_in(Y: Table, j: int, column: Column, budget: Budget) -> Labels:
    column = column.take(np.flatnonzero(~column.missing))
    try:
        return read_labels(column, len(column.values), budget, least=1)
    except InputError as error:
        raise InputError(f"{Y.place(None, j)}: ", *error.args) from error


def _against_the_rest(Y: Table, j: int, labels: Labels, positive: Any) -> Labels:
    if positive is None:
        raise InputError(
            f"{Y.place(None, j)} has {len(labels.classes):,} classes ({listing(labels.classes)}); "
            "name one with ",
            Argument("positive"),
            "= to test it against the rest, or use check_classes",
        )
    if (code := labels.find(positive)) is None:
        return Labels([None], np.zeros(len(labels.codes), np.int8))
    return Labels([None, labels.classes[code]], (labels.codes == code).view(np.int8))


def _place(label: Any, classes: list[Any]) -> int | None:
    return Labels(classes, np.zeros(0)).find(label)


def _sides(classes: list[Any], positive: Any, everywhere: list[list[Any]]) -> Sides:
    """A lone class takes the side that it has in the other labellings, or else that of its sign."""
    if positive is not None:
        place = _place(positive, classes)
        others = [label for k, label in enumerate(classes) if k != place]
        chosen = positive if place is None else classes[place]
        return Sides(chosen, others[0] if len(others) == 1 else None)
    pairs = (pair for pair in everywhere if len(pair) == 2 and classes[0] in pair)
    if pair := classes if len(classes) == 2 else next(pairs, None):
        return Sides(pair[1], pair[0])
    (only,) = classes
    is_negative = isinstance(only, int | float) and only <= 0
    return Sides(type(only)(1), only) if is_negative else Sides(only, None)
