"""What `count_separable` returns."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import numpy as np

from separability._account import Stop
from separability._answer import sentences
from separability._answer.answer import Answer
from separability._answer.rendering import Aside, Citing
from separability._budget import Budget
from separability._data.points import read_points
from separability._data.question import Question, read_numbers
from separability._data.system import System
from separability._errors import require_flags
from separability._numeric.arrays import Array
from separability._proof.claims import in_range, plane_holds, witness_holds
from separability._proof.hyperplane import Hyperplane
from separability._proof.regions import bounds, cover_count, cuts_of
from separability._proof.witness import Witness
from separability._text import counted

T = TypeVar("T")


class Separated(NamedTuple):
    labels: int  # a bit for each row, set if it is negative
    plane: Hyperplane


class Refuted(NamedTuple):
    labels: int
    witness: Witness


def pose_rows(
    X: Any, intercept: bool, decimal: bool, robust: bool | None, budget: Budget
) -> tuple[System, Question]:
    require_flags(intercept=intercept)
    points, names = read_points(X, decimal=decimal, budget=budget)
    points, asked = read_numbers(points, names, decimal, robust, intercept=bool(intercept))
    return System(points, np.ones(points.shape[0], np.int8), asked.intercept), asked


def restated(asked: Question, X: Any) -> System | None:
    """The system of `pose_rows`, if this X poses the same question."""
    system, found = pose_rows(X, asked.intercept, asked.decimal, asked.robust, Budget())
    names = found.columns and asked.columns  # an array has none to compare
    is_same = replace(asked, columns=names, signs=None) == replace(
        found, columns=names and found.columns
    )
    return system if is_same else None


def signs_of(labels: int, count: int) -> Array:
    return np.array([-1 if labels >> row & 1 else 1 for row in range(count)], np.int8)


class Extensions:
    """Labellings, grown a row at a time. Swapping the classes changes no verdict, so the first
    row is always positive."""

    def __init__(self, count: int, refuted: Sequence[Refuted] = ()) -> None:
        # For each last row: the witnesses' rows, as bits, and the labels that they refute there.
        self._known: list[dict[int, set[int]]] = [{} for _ in range(count)]
        for conflict in refuted:
            self.learn(conflict)

    def learn(self, conflict: Refuted) -> None:
        rows = set(conflict.witness.rows.tolist())
        mask = sum(1 << row for row in rows)
        patterns = self._known[max(rows)].setdefault(mask, set())
        patterns |= {conflict.labels & mask, ~conflict.labels & mask}

    def whole(self, extend: Callable[[int, int, T], T | None], root: T) -> Iterator[tuple[int, T]]:
        """Those of all the rows that no witness refutes. `extend(labels, rows, the parent's value)`
        gives each a value, or None to drop it."""
        waiting = [(0, 0, root)]
        while waiting:
            labels, last, parent = waiting.pop()
            if any(labels & mask in patterns for mask, patterns in self._known[last].items()):
                continue
            if (value := extend(labels, last + 1, parent)) is None:
                continue
            if last + 1 == len(self._known):
                yield labels, value
            else:
                waiting += [(labels | bit << last + 1, last + 1, value) for bit in (0, 1)]


@dataclass(frozen=True, eq=False, repr=False)
class SeparableCount(Answer):
    """How many labellings of the rows separate. Print it for an explanation.

    Attributes
    ----------
    count : The number, once proved; otherwise None, and ``bool(result)`` raises.
    lower, upper : Proved bounds on it. `upper` is None if there was no time to find one.
    cover : Cover's count for as many rows and columns in general position.
    steps : How many rows' worth of the exact count `verify` must do again.
    planes, witnesses : Only where rounding decides some verdicts, the proof of each.
    stop, seconds : Why the count ended, and the time that it took.
    """

    FORMAT = "separability-count"
    VERSION = 3

    lower: int = 0
    upper: int | None = None
    steps: int = 0
    planes: tuple[Separated, ...] = ()
    witnesses: tuple[Refuted, ...] = ()
    stop: Stop = Stop.TIME_LIMIT
    seconds: float = 0.0
    question: Question = field(default=Question((0, 0)))

    @property
    def count(self) -> int | None:
        return self.lower if self.lower == self.upper else None

    @property
    def cover(self) -> int:
        return cover_count(self.question.shape[0], self.question.shape[1] + self.question.intercept)

    def _say(self, cite: Citing) -> Iterator[str]:
        asked = self.question
        total = f"{2 ** asked.shape[0]:,}" if asked.shape[0] <= 32 else f"2^{asked.shape[0]}"
        among = f"of the {total} labellings ({sentences.size_text(asked)})"
        if self.upper is None:
            yield from sentences.undecided(self.stop)
        elif self.count is None:
            between = f"between {self.lower:,} and {self.upper:,}"
            yield f"Undecided ({self.stop}): {between} {among} separate (proved)."
            yield self.stop.advice
        else:
            plane = sentences.boundary_text(asked)
            yield f"A {plane} separates exactly {self.count:,} {among} (proved)."
            if self.count == self.cover:
                yield "That is Cover's count, the most that so many rows and columns allow."
            else:
                yield f"For rows in general position it would be {self.cover:,} (Cover's count)."
            if nearly := sum(conflict.witness.up_to_rounding for conflict in self.witnesses):
                yield f"It rests on {counted(nearly, 'conflict')} that hold only up to rounding."
        yield Aside(f"Took {self.seconds:.2g} s.")

    def verify(self, X: Any) -> bool:
        """Check the count or its bounds from X alone, with no solver.

        It counts again in whole numbers, which takes as long as the first time. Where rounding
        decides some verdicts, it checks the stored planes and witnesses instead.
        """
        is_consistent = (self.count is not None) == (self.stop is Stop.PROVED)
        if self.upper is None or not is_consistent or not (system := restated(self.question, X)):
            return False
        if self.question.signs is not None or not 0 <= self.steps <= system.shape[0]:
            return False
        if not self.steps:
            return self._each_holds(system)
        cuts = cuts_of(system, Budget())
        found = islice(bounds(cuts, Budget()), self.steps - 1, None)
        return next(found, None) == (self.lower, self.upper)

    def _each_holds(self, system: System) -> bool:
        count, listed = system.shape[0], {found.labels for found in self.planes}

        def labelled(labels: int) -> System:
            return replace(system, signs=signs_of(labels, count))

        return (
            all(0 <= labels < 2**count and labels % 2 == 0 for labels in listed)
            and self.lower == 2 * len(listed)
            and all(plane_holds(labelled(labels), plane) for labels, plane in self.planes)
            and all(
                in_range(witness.rows, count) and witness_holds(labelled(labels), witness)
                for labels, witness in self.witnesses
            )
            and (
                self.upper == cuts_of(system, Budget()).most
                or (
                    self.count is not None
                    and all(
                        labels in listed
                        for labels, _ in Extensions(count, self.witnesses).whole(
                            lambda *_: True, True
                        )
                    )
                )
            )
        )
