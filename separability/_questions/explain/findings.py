"""The parts of an explanation, which its text and its page both read."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

from separability._answer.result import Result
from separability._numeric.arrays import Floats, Indices
from separability._questions.classes.table import ClassTable, table_of
from separability._questions.explain.held_out import HeldOut
from separability._questions.fewest_errors import FewestErrors
from separability._questions.fewest_features import FewestFeatures
from separability._questions.margin.answer import MaxMargin
from separability._questions.permutations import PermutationTest
from separability._questions.suspects.table import Suspects


def any_overlap(pairs: ClassTable | None) -> bool:
    return pairs is not None and any(result.separable is False for result in pairs["result"])


@dataclass(frozen=True, eq=False)
class Picture:
    """Some of the rows, placed on two axes. It is kept so that the page needs no data."""

    rows: Indices
    across: Floats
    up: Floats
    codes: Indices  # each row's position in `classes`
    classes: tuple[str, ...]
    axes: tuple[str, str]
    marked: Indices  # among `rows`
    mark: str  # what those are
    has_plane: bool  # if so, it is where `across` is zero
    margin: float

    def __post_init__(self) -> None:
        if not len(self.rows) == len(self.across) == len(self.up) == len(self.codes) > 0:
            raise ValueError("the picture's lists differ in length")


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    """The fields of an `Explanation`, which describes them."""

    verdict: Result
    margin: MaxMargin | None = None
    shuffles: PermutationTest | None = None
    features: FewestFeatures | None = None
    held_out: HeldOut | None = None
    errors: FewestErrors | None = None
    suspects: Suspects | None = None
    pairs: ClassTable | None = None
    picture: Picture | None = None
    unfinished: tuple[str, ...] = ()
    too_large: tuple[str, ...] = ()
    seconds: float = 0.0

    @property
    def separable(self) -> bool | None:
        """Two classes that overlap settle it even if the joint test ran out of time."""
        return False if any_overlap(self.pairs) else self.verdict.separable

    @property
    def _with_best_plane(self) -> MaxMargin | FewestErrors | Result:
        """The widest plane, or the one that fails fewest rows. Without either, the verdict."""
        parts = self.margin, self.errors
        return next((p for p in parts if p is not None and p.hyperplane), self.verdict)

    def _with_results(self, change: Callable[[Any], Any]) -> Self:
        """With `change` applied to every result that has a `question`, wherever it is held."""
        parts = {
            name: change(part)
            for name in ("verdict", "margin", "features", "errors")
            if (part := getattr(self, name)) is not None
        }
        if self.shuffles is not None:
            parts["shuffles"] = replace(self.shuffles, observed=change(self.shuffles.observed))
        if self.pairs is not None:
            parts["pairs"] = table_of([change(result) for result in self.pairs["result"]])
        return replace(self, **parts)
