"""One call for the verdict and for what matters next."""

import json
from dataclasses import dataclass, replace
from typing import Any, Self, get_type_hints

from separability._account import Stop
from separability._answer.answer import Answer
from separability._answer.prediction import Predicting
from separability._answer.result import Result
from separability._answer.storage import Record, jsonable, restored
from separability._data.question import Question, read_labelled
from separability._errors import UndecidedError, require_flags
from separability._proof.hyperplane import Hyperplane
from separability._questions.asking import Progress, asking
from separability._questions.classes.table import ClassTable
from separability._questions.explain.findings import Findings
from separability._questions.explain.inquiry import Inquiry
from separability._questions.explain.page import as_card, as_page
from separability._questions.explain.text import as_text
from separability._questions.fewest_errors import FewestErrors
from separability._questions.fewest_features import FewestFeatures
from separability._questions.margin.answer import MaxMargin
from separability._questions.permutations import PermutationTest
from separability._questions.run import not_begun
from separability._questions.suspects.table import Suspects
from separability._solve.auto import Auto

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
class Explanation(Findings, Answer, Predicting):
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

    def __bool__(self) -> bool:
        if self.separable is None:
            raise UndecidedError(f"neither answer was proved. {self.stop.advice}")
        return self.separable

    def summary(self, lines: Any = None) -> str:
        """The report as text. With `lines`, a file's line number for each row, it cites those."""
        return as_text(self, lines)

    def to_html(self, lines: Any = None) -> str:
        """The report as one whole page, with its pictures. `lines` is as for `summary`."""
        return as_page(self, lines)

    def _repr_html_(self) -> str:
        return as_card(self)

    def verify(self, X: Any, y: Any) -> bool:
        """Check every proof in the report again. False if the verdict is undecided."""
        parts: list[Any] = [self.verdict, self.margin, self.shuffles, self.features]
        parts += [] if self.pairs is None else list(self.pairs["result"])
        claims = [part for part in parts if part is not None and part.separable is not None]
        if self.errors is not None and self.errors.question.labelled:
            claims.append(self.errors)
        return self.separable is not None and all(part.verify(X, y) for part in claims)

    def to_dict(self, lines: Any = None) -> Record:
        """The whole report as plain data. With `lines`, as for `summary`, it cites those too."""
        record = {"format": self.FORMAT, "version": 1, "separable": self.separable}
        for name in get_type_hints(Findings):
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

        return cls(**{name: part(name, hint) for name, hint in get_type_hints(Findings).items()})


def explain(
    X: Any,
    y: Any,
    *,
    time_limit: float | None = 30.0,
    intercept: bool = True,
    positive: Any = None,
    decimal: bool = False,
    robust: bool = False,
    one_hot: bool = False,
    missing: str = "error",
    seed: int = 0,
    progress: Progress = False,
) -> Explanation:
    """Give the verdict, and then what matters for it, in one report.

    If the classes separate: the widest margin, the chance of that by luck, the fewest features,
    and the accuracy on held-out rows. If not: bounds on the errors, the smallest conflicts, and
    the suspect labels. For more than two classes: the joint test, and the table of pairs.

    Parameters
    ----------
    X, y, intercept, positive, decimal, robust, one_hot, missing, seed, progress
        As for `check`.
    time_limit : seconds
        For the whole report, which names the parts that did not fit.

    Examples
    --------
    >>> import separability as sep
    >>> report = sep.explain([[5, 0], [3, 1], [4, 7], [6, 8]], ["low", "low", "high", "high"])
    >>> report.separable, report.features.columns, report.held_out.accuracy
    (True, [1], 1.0)
    >>> report.to_html().splitlines()[0]
    '<!DOCTYPE html>'
    """
    require_flags(robust=robust)
    with asking(time_limit, progress, seed) as call:
        data = call.read(
            read_labelled,
            X,
            y,
            intercept=intercept,
            decimal=decimal,
            robust=robust,
            one_hot=one_hot,
            missing=missing,
        )
        if data is None:
            verdict = not_begun(Auto(), "while reading the data")
            return Explanation(verdict, unfinished=("reading the data",), seconds=call.seconds)
        found = Inquiry(data, positive, call.budget, seed).findings()
        return Explanation(**vars(replace(found, seconds=call.seconds)))
