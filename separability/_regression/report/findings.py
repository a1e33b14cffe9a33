"""What a solved model means, each part worked out when it is first asked for."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

import numpy as np

from separability._account import Stop
from separability._budget import Budget, OutOfTime
from separability._errors import Argument, UndecidedError
from separability._proof.separation.certificate import Certificate, Signs
from separability._questions.asking import asking
from separability._regression.cone.solution import Solution, solve
from separability._regression.model.design import Term
from separability._regression.model.reading import Study
from separability._regression.model.separation import columns_with
from separability._regression.report.advice import advice
from separability._regression.report.cause import Cause, explain
from separability._regression.report.report import Report, plain_facts
from separability._regression.report.terms import explaining_terms
from separability._regression.report.text import FEW_SIGNS


class Findings:
    """Every part has the time limit afresh, and raises `UndecidedError` past it."""

    def __init__(self, study: Study, solution: Solution, time_limit: float | None) -> None:
        self.study, self.solution, self.time_limit = study, solution, time_limit
        self.design = study.design

    @contextmanager
    def timed(self) -> Iterator[Budget]:
        try:
            with asking(self.time_limit, progress=False) as call:
                yield call.budget
        except OutOfTime:
            raise UndecidedError("time ran out; allow more with ", Argument("time_limit")) from None

    def report(self, whole: bool) -> Report:
        """Unless `whole`, it has no certificates, and signs only if they are few or known."""
        names = ["cause", "advice"] + ["terms", "certificate"] * whole
        if whole or len(self.solution.free) <= FEW_SIGNS or "signs" in vars(self):
            names += ["signs"]
        parts: dict[str, Any] = {}
        for name in names:
            with suppress(UndecidedError):
                parts[name] = getattr(self, name)
        if "signs" in parts or not whole:
            parts["coefficients"] = self.solution.fates(self.design, parts.get("signs"))
        if parts.get("certificate") and parts.get("terms") is not None:
            try:
                parts["explanation"] = self._explanation
            except UndecidedError:
                parts |= {"terms": None, "cause": None}
        if self.solution.stop is not Stop.PROVED:
            parts["signs"] = None
        return Report(**parts, **self.facts, stop=self.solution.stop, question=self.study.question)

    @cached_property
    def facts(self) -> dict[str, Any]:
        return plain_facts(self.study, self.solution)

    @cached_property
    def certificate(self) -> Certificate | None:
        return self.solution.certificate(Budget())  # with no search left, it takes a few passes

    @cached_property
    def signs(self) -> Signs:
        with self.timed() as budget:
            return self.solution.signs(budget)

    @cached_property
    def coefficients(self) -> dict[str, str]:
        return self.solution.fates(self.design, self.signs)

    @cached_property
    def direction(self) -> dict[str, float]:
        with self.timed() as budget:
            w = self.solution.direction(budget).tolist()
        every = dict.fromkeys(self.solution.fates(self.design, None), 0.0)
        return every | dict(zip(self.solution.names(self.design), w, strict=True))

    @cached_property
    def pairs(self) -> list[tuple[int, Any]]:
        response, strict = self.study.model.response, self.solution.strict
        owners, others = np.nonzero(response.codes[:, None] != np.arange(len(response.classes)))
        rows = self.design.in_use.positions[owners[strict]].tolist()
        return [(row, response.classes[k]) for row, k in zip(rows, others[strict], strict=True)]

    @property
    def terms(self) -> tuple[str, ...]:
        return tuple(term.name for term in self._terms)

    @property
    def cause(self) -> tuple[str, ...]:
        return tuple(self._cause.sentences)

    @cached_property
    def advice(self) -> str:
        cells = []
        with suppress(UndecidedError):
            cells = self._cause.cells
        return advice(self.study, self.solution, cells, self.facts["groups"] or {})

    @cached_property
    def _terms(self) -> list[Term]:
        if not len(self.solution.rows):
            return []
        with self.timed() as budget:
            return explaining_terms(self.design, self.solution, budget)

    @cached_property
    def _explanation(self) -> Certificate | None:
        columns = columns_with(self.design, self._terms)
        with self.timed() as budget:
            if np.isin(self.solution.columns_of([self.solution.interior(budget)]), columns).all():
                return None
            return solve(self.study.model.with_columns(columns), budget).certificate(budget)

    @cached_property
    def _cause(self) -> Cause:
        if not len(self.solution.rows):
            return Cause([], [])
        terms = self._terms
        with self.timed() as budget:
            return explain(self.design, self.solution, terms, budget)
