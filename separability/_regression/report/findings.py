"""What a solved model means, each part worked out when it is first asked for."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

import numpy as np

from separability._budget import Budget, OutOfTime
from separability._errors import Argument, UndecidedError
from separability._questions.asking import asking
from separability._regression.cone.exact import FEW_SIGNS
from separability._regression.cone.solution import Basis, Solution, solve_exactly
from separability._regression.model.design import Term
from separability._regression.model.reading import Study
from separability._regression.report.cause import Cause, explain
from separability._regression.report.outcomes import constant_groups
from separability._regression.report.references import better_references
from separability._regression.report.terms import explaining_terms
from separability._regression.report.text import Groups, advice

_FATES = {(True, False): "+inf", (False, True): "-inf"}
_CHEAP_COEFFICIENTS = 40  # past this, rows that rounding alone separates can take minutes


class Findings:
    """Every part has the time limit afresh, and raises `UndecidedError` past it."""

    def __init__(self, study: Study, solution: Solution, time_limit: float | None) -> None:
        self.study, self.solution, self.time_limit = study, solution, time_limit
        self.design, self.response = study.design, study.model.response
        self.basis, self.cast = solution.basis, study.design.cast
        self.link, self.outcome = study.family.link, self.response.outcome

    @contextmanager
    def timed(self) -> Iterator[Budget]:
        try:
            with asking(self.time_limit, progress=False) as call:
                yield call.budget
        except OutOfTime:
            raise UndecidedError("time ran out; allow more with ", Argument("time_limit")) from None

    @cached_property
    def names(self) -> list[str]:
        """Of the coefficients that are not aliased, in the cone's order."""
        return self.response.names([self.design.names[j] for j in self.solution.kept])

    @cached_property
    def unsigned(self) -> dict[str, str]:
        """The coefficients, with "infinite" for each one that is not finite."""
        free = [self.names[j] for j in self.solution.posed.free_columns()]
        fates = dict.fromkeys(self.response.names(self.design.names), "aliased")
        return fates | dict.fromkeys(self.names, "finite") | dict.fromkeys(free, "infinite")

    @cached_property
    def coefficients(self) -> dict[str, str]:
        with self.timed() as budget:
            signs = zip(*self.solution.posed.signs(budget), strict=True)
        free = [name for name, fate in self.unsigned.items() if fate == "infinite"]
        return self.unsigned | {
            n: _FATES.get(s, "either") for n, s in zip(free, signs, strict=True)
        }

    @property
    def cheap_coefficients(self) -> dict[str, str]:
        """With signs, if they are few or known already."""
        is_cheap = len(self.solution.posed.free_columns()) <= FEW_SIGNS
        try:
            return self.coefficients if is_cheap or "coefficients" in vars(self) else self.unsigned
        except UndecidedError:
            return self.unsigned

    @cached_property
    def dependencies(self) -> dict[str, tuple[str, ...]]:
        names = np.array(self.design.names, object)
        return {names[j]: tuple(names[on]) for j, on in self.solution.dependencies.items()}

    @cached_property
    def direction(self) -> dict[str, float]:
        posed = self.solution.posed
        with self.timed() as budget:
            w = posed.cone.direction(posed.hidden, budget)
        return dict.fromkeys(self.unsigned, 0.0) | dict(zip(self.names, w.tolist(), strict=True))

    @cached_property
    def pairs(self) -> list[tuple[int, Any]]:
        classes, strict = self.response.classes, self.solution.posed.strict
        owners, others = np.nonzero(self.response.codes[:, None] != np.arange(len(classes)))
        rows = self.design.in_use.positions[owners[strict]].tolist()
        return [(row, classes[code]) for row, code in zip(rows, others[strict], strict=True)]

    @property
    def terms(self) -> tuple[str, ...]:
        return tuple(term.name for term in self._terms)

    @property
    def cause(self) -> tuple[str, ...]:
        return tuple(self._cause.sentences)

    @cached_property
    def advice(self) -> str:
        references = {}
        with suppress(UndecidedError):
            references = better_references(self.design, self._cause.cells)
        any_infinite = "infinite" in self.unsigned.values()
        return advice(
            self.study, len(self.solution.rows) > 0, any_infinite, references, self.groups
        )

    @cached_property
    def groups(self) -> dict[str, Groups]:
        return {
            group.name: Groups(int(group.codes.max()) + 1, constant_groups(group, self.response))
            for group in self.design.groups
        }

    @property
    def cited(self) -> tuple[str, str] | None:
        """The separated rows and the dropped ones by their labels, where the index has a name."""
        in_use = self.design.in_use
        rows = in_use.positions[self.solution.rows]
        return (in_use.cite(rows), in_use.cite(in_use.dropped)) if in_use.index.name else None

    @cached_property
    def on_decimals(self) -> tuple[str, int] | None:
        """Beside an answer up to rounding: the proved kind and its count of rows, if cheap."""
        width = self.response.coefficients(min(self.design.X.shape))
        if self.solution.basis is not Basis.ROUNDED or width > _CHEAP_COEFFICIENTS:
            return None
        with self.timed() as budget:
            proved = solve_exactly(self.study.model, budget)
        return (proved.kind, len(proved.rows)) if proved.basis.is_proved else None

    @cached_property
    def _terms(self) -> list[Term]:
        with self.timed() as budget:
            return (
                explaining_terms(self.design, self.solution, budget)
                if len(self.solution.rows)
                else []
            )

    @cached_property
    def _cause(self) -> Cause:
        if not len(self.solution.rows):
            return Cause([], [])
        terms = self._terms
        with self.timed() as budget:
            return explain(self.design, self.solution, terms, budget)
