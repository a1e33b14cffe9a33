"""What `integer_weights` returns."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from typing import ClassVar

import numpy as np

from separability._account import Stop
from separability._answer import sentences
from separability._answer.about_data import AboutData
from separability._answer.prediction import Predicting
from separability._answer.rendering import Aside, Citing
from separability._budget import Budget
from separability._data.question import Question
from separability._data.system import System
from separability._numeric.arrays import Array
from separability._proof.claims import verdict_holds
from separability._proof.hyperplane import Hyperplane, plane_from
from separability._proof.whole_weights import LEAF, least_sum, leaves_of, reduced, whole_points
from separability._proof.witness import Witness
from separability._text import counted

_MOST_TERMS = 20  # that are printed


@dataclass(frozen=True, eq=False, repr=False)
class IntegerWeights(AboutData, Predicting):
    """Whole weights that separate, and how small any can be. Print it for an explanation.

    Attributes
    ----------
    separable : True or False once proved, None if undecided.
    coef, intercept : coef·x + intercept is at least 0 on the positive class, and at most −1 on
        the other. `whole` is `coef` as Python integers, and `hyperplane` lies halfway between.
    total, lower : The sum of ``abs(coef)``, and a proved lower bound on it for any whole weights.
    minimum : Whether those are equal, so that no smaller weights exist.
    tree, leaf_rows, leaf_weights : The certificate of `lower`.
    witness : If not separable, the few rows that show it.
    stop, seconds : Why the search ended, and the time that it took.
    """

    FORMAT = "separability-integer-weights"
    VERSION = 3
    DERIVED = ("total", "minimum")
    ROWS = ("witness", "leaf_rows")
    CITES: ClassVar = {"witness.lines": "witness.rows"}

    separable: bool | None
    whole: tuple[int, ...] = ()
    intercept: int | None = None
    lower: int = 0
    tree: tuple[tuple[int, int], ...] = ()
    leaf_rows: tuple[tuple[int, ...], ...] = ()
    leaf_weights: tuple[tuple[float, ...], ...] = ()
    witness: Witness | None = None
    stop: Stop = Stop.PROVED
    seconds: float = 0.0
    question: Question = field(default=Question((0, 0)))

    @property
    def coef(self) -> Array | None:
        return (
            np.array(self.whole, np.int64 if self.total < 2**63 else object) if self.whole else None
        )

    @property
    def total(self) -> int:
        return sum(map(abs, self.whole))

    @property
    def minimum(self) -> bool:
        return bool(self.separable) and self.lower == self.total

    @property
    def hyperplane(self) -> Hyperplane | None:
        if self.intercept is None:
            return None
        return plane_from([*map(Fraction, self.whole), self.intercept + Fraction(1, 2)], True)

    def _outcome(self) -> bool | None:
        return self.separable

    def _say(self, cite: Citing) -> Iterator[str]:
        asked = self.question
        if self.witness is not None:
            yield from sentences.refuted(asked, self.witness, cite)
        elif not self.separable:
            yield from sentences.undecided(self.stop)
        else:
            split = "split {} from {}".format(*sentences.class_names(asked))
            which = "the smallest whole weights that" if self.minimum else "whole weights that"
            yield (
                f"Separable (proved): {which} {split} have sizes that sum to {self.total:,} "
                f"({sentences.size_text(asked)})."
            )
            yield f"Class {asked.positive} has {self._equation()} >= 0"
            if not self.minimum:
                bound = f", but none with a sum under {self.lower:,} (proved)" * (self.lower > 1)
                yield f"Smaller ones may exist{bound}."
                if self.stop is Stop.TIME_LIMIT:
                    yield self.stop.advice
            cases = counted(sum(column == LEAF for column, _ in self.tree), "case")
            yield Aside(f"The proof of the least sum has {cases}.")
        yield Aside(f"Took {self.seconds:.2g} s.")

    def _equation(self) -> str:
        pairs = zip(self.whole, self.question.coefficient_names(), strict=False)
        terms = [f"{weight:+}*{name}" for weight, name in pairs if weight]
        if len(terms) > _MOST_TERMS:
            terms[_MOST_TERMS:] = [f"+({counted(len(terms) - _MOST_TERMS, 'more term')})"]
        terms += [f"{self.intercept:+}"] if self.intercept else []
        spaced = " ".join(f"{term[0]} {term[1:]}" for term in terms[1:])
        return f"{terms[0].removeprefix('+')} {spaced}".strip() if terms else "0"

    def _holds(self, system: System) -> bool:
        if not self.separable:
            is_bare = not self.whole and self.intercept is None
            return is_bare and verdict_holds(system, self.separable, None, self.witness)
        points, signs = whole_points(system, Budget()), system.signs
        if isinstance(points, int) or len(self.whole) != points.shape[1] or self.witness:
            return False
        return bool(
            self.intercept is not None
            and ((points @ np.array(self.whole, object) + self.intercept >= 0) == (signs > 0)).all()
            and self.minimum == (self.stop is Stop.PROVED)
            and self._lower_holds(reduced(points), signs)
        )

    def _lower_holds(self, points: Array, signs: Array) -> bool:
        leaves = list(zip(self.leaf_rows, self.leaf_weights, strict=False))
        if not all(
            len(rows) == len(weights)
            and all(0 <= row < len(signs) for row in rows)
            and all(0 <= weight < math.inf for weight in weights)
            for rows, weights in leaves
        ):
            return False
        try:
            return all(
                least_sum(points, signs, *leaves[k], box, self.lower) == self.lower
                for box, k in leaves_of(self.tree)
            )
        except (ValueError, IndexError):
            return False
