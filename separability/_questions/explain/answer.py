"""What `explain` returns."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace
from typing import Any, Self

from separability._account import Stop
from separability._answer.answer import Answer
from separability._answer.prediction import Predicting
from separability._answer.rendering import Aside, Citing, Heading, aligned
from separability._answer.result import Result
from separability._answer.sentences import class_names
from separability._answer.storage import Record, jsonable, restored
from separability._data.question import Question
from separability._proof.hyperplane import Hyperplane
from separability._questions.classes.table import ClassTable, table_of
from separability._questions.explain.page import as_card, as_page
from separability._questions.explain.parts import HeldOut, Picture
from separability._questions.explain.text import sections
from separability._questions.fewest_errors.answer import FewestErrors
from separability._questions.fewest_features.answer import FewestFeatures
from separability._questions.margin.answer import MaxMargin
from separability._questions.permutations.answer import PermutationTest
from separability._questions.suspects.table import Suspects

# The parts that are stored in formats of their own.
_RESULTS: dict[str, Any] = {
    "verdict": Result,
    "margin": MaxMargin,
    "shuffles": PermutationTest,
    "features": FewestFeatures,
    "errors": FewestErrors,
    "suspects": Suspects,
    "pairs": ClassTable,
}


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Answer, Predicting):
    """A verdict with what matters for it. Print it, show it in a notebook, or use `to_html`.

    A part is None if the verdict does not call for it, or if there was no time to begin it.

    Attributes
    ----------
    separable : True or False once proved, None if undecided.
    verdict : The `Result` of `check`. For many classes, that of the joint test.
    margin, shuffles, features : If separable, a `MaxMargin`, `PermutationTest`, `FewestFeatures`.
    held_out : If separable, `accuracy` by cross-validation, and the larger class's, `majority`.
    errors, suspects : If not, a `FewestErrors`, and the first 100 rows of `suspects`.
    pairs : For many classes, the `ClassTable` of pairs: of the 100 most crowded, if there are more.
    hyperplane : What `predict` uses: the widest plane, or else the one that fails fewest rows.
    picture : The places of the rows that the page draws.
    unfinished, too_large : The names of the parts for which time, or memory, was too short.
    stop, seconds : Why the work ended, and the time that it took.
    """

    FORMAT = "separability-explanation"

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
        """The widest plane, or the one that fails fewest rows.

        Without either, or if rounding could move a row across the widest, the verdict.
        """
        is_frail = self.margin is not None and self.margin.sturdy is not None
        parts = () if is_frail else (self.margin, self.errors)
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

    @property
    def stop(self) -> Stop:
        if self.unfinished or self.too_large:
            return Stop.TIME_LIMIT if self.unfinished else Stop.MEMORY_LIMIT
        return self.verdict.stop

    @property
    def hyperplane(self) -> Hyperplane | None:
        return self._with_best_plane.hyperplane

    @property
    def question(self) -> Question:
        return self.verdict.question

    def _outcome(self) -> bool | None:
        return self.separable

    def _say(self, cite: Citing) -> Iterator[str]:
        verdict, *others = sections(self, cite)
        yield from (verdict.title, *verdict.sentences)
        for section in others:
            yield from (Heading(section.title), *section.sentences, *aligned(section.table or []))
        yield Aside(f"Took {self.seconds:.2g} s.")

    def to_html(self, lines: Any = None) -> str:
        """The report as one whole page, with its pictures. `lines` is as for `summary`."""
        return as_page(self, Citing(lines))

    def _repr_html_(self) -> str:
        return as_card(self, Citing())

    def verify(self, X: Any, y: Any) -> bool:
        """Check every proof in the report again. False if the verdict is undecided."""
        if_apart: list[Any] = [self.margin, getattr(self.shuffles, "observed", None), self.features]
        misplaced = [self.errors] if self.verdict.separable else if_apart
        pairs = [] if self.pairs is None else list(self.pairs["result"])
        sides = {frozenset(class_names(pair.question)) for pair in pairs if pair.question.pair_only}
        if self.separable is None or any(part is not None for part in misplaced):
            return False
        if len(sides) != len(pairs) or (pairs and self.question.classes is None):
            return False
        claims: Iterator[Any] = filter(_claims, [self.verdict, *if_apart, self.errors, *pairs])
        return all(self._is_about(part.question) and part.verify(X, y) for part in claims)

    def _is_about(self, other: Question) -> bool:
        """A part may be true, and yet be of another class or another reading of the numbers."""
        asked = self.question
        same = [
            "columns",
            "coding",
            "intercept",
            "decimal",
            "lift",
            "signs",
            *["robust", "rule"] * asked.rule,
        ]
        same += (
            []
            if other.pair_only and asked.classes
            else ["shape", "positive", "negative", "classes", "pair_only"]
        )
        return all(getattr(asked, name) == getattr(other, name) for name in same)

    def to_dict(self, lines: Any = None) -> Record:
        """The whole report as plain data. With `lines`, as for `summary`, it cites those too."""
        record = {"format": self.FORMAT, "version": 1, "separable": self.separable}
        for name in (field.name for field in fields(self)):
            part = getattr(self, name)
            if name not in _RESULTS or part is None:
                record[name] = jsonable(part)
            else:
                is_table = isinstance(part, ClassTable | Suspects)
                record[name] = (part.to_record if is_table else part.to_dict)(lines)
        return record

    @classmethod
    def _from_record(cls, record: Record) -> Self:
        def part(name: str, hint: Any) -> Any:
            if name in _RESULTS and (record[name] is not None or name == "verdict"):
                return _RESULTS[name].from_json(json.dumps(record[name]))
            return restored(hint, record[name])

        return cls(**{field.name: part(field.name, field.type) for field in fields(cls)})


def any_overlap(pairs: ClassTable | None) -> bool:
    return pairs is not None and any(result.separable is False for result in pairs["result"])


def _claims(part: Any) -> bool:
    """Whether a part has a verdict, or anything else that the report would print as proved."""
    if part is None or (isinstance(part, FewestErrors) and not part.question.labelled):
        return False
    return part.separable is not None or bool(part.hyperplane or getattr(part, "witness", None))
