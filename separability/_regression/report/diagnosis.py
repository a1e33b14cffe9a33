"""What `diagnose` returns, and how it prints."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from separability._budget import Budget, OutOfTime
from separability._errors import UndecidedError
from separability._problem.arrays import Indices
from separability._regression.cone.solution import FEW_SIGNS, Solution
from separability._regression.model.design import Design, Term
from separability._regression.model.response import Response
from separability._regression.report.cause import sentences
from separability._regression.report.terms import explaining_terms
from separability._text import counted, listing, printable

_FATES = {(True, False): "+inf", (False, True): "-inf"}


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis:
    """Whether a model has a maximum-likelihood estimate and, if not, why. Print it.

    Attributes
    ----------
    kind
        "complete", "quasi-complete", "overlap", or None if time ran out.
    rows
        Positions of all the separated rows, among the rows as given.
    exact
        True if the answer is proved on the data's decimals. False if it holds up to rounding, or
        if there is none.
    family
        The family that was diagnosed.
    observations
        How many rows the model uses.
    dropped
        Positions of the rows left out for a missing value.

    `coefficients`, `terms` and `cause` are worked out on first use, each within the time limit.
    They raise `UndecidedError` past it, and where `kind` is None.
    """

    kind: str | None
    rows: Indices
    exact: bool
    family: str
    observations: int
    dropped: Indices
    _design: Design = field(kw_only=True)
    _response: Response = field(kw_only=True)
    _solution: Solution | None = field(kw_only=True)
    _time_limit: float | None = field(kw_only=True)

    @property
    def separated(self) -> bool | None:
        """Whether any row is separated, so that no finite estimate exists."""
        return None if self.kind is None else self.kind != "overlap"

    @property
    def labels(self) -> pd.Index:
        """The index labels of `rows`."""
        return self._design.in_use.index[self.rows]

    @cached_property
    def coefficients(self) -> Mapping[str, str]:
        """Each coefficient as "finite", "+inf", "-inf", "either" or "aliased"."""
        fates = dict(self._unsigned)
        if self.separated:
            with self._working() as (solution, budget):
                signs = zip(*solution.cone.signs(budget), strict=True)
            for name, (rises, falls) in zip(self._named("either"), signs, strict=True):
                fates[name] = _FATES.get((rises, falls), "either")
        return fates

    @property
    def terms(self) -> tuple[str, ...]:
        """The smallest set of terms found that separates the same rows."""
        return tuple(term.name for term in self._terms)

    @cached_property
    def cause(self) -> tuple[str, ...]:
        """What those terms do, a sentence for each group of rows."""
        with self._working() as (solution, _):
            rows = solution.rows
        return tuple(
            sentences(self._design, self._response, rows, self._terms) if len(rows) else ()
        )

    @property
    def advice(self) -> str:
        """What to do about it."""
        if self.kind is None:
            return "Allow more time."
        if not self.separated:
            return ""
        if self.family == "poisson":
            return (
                "These rows are fitted as exactly 0. Merge sparse levels, use a bias-reduced "
                "(Firth) fit, or fit the other rows and report only the finite coefficients."
            )
        return (
            "Use a bias-reduced (Firth) fit or a prior, or merge sparse levels. An ordinary "
            "fit's estimates and Wald tests of these coefficients mean nothing."
        )

    def to_dict(self) -> dict[str, Any]:
        """Everything, as plain data for JSON. What time did not allow is None."""
        record: dict[str, Any] = {
            "format": "separability-diagnosis",
            "version": 1,
            "family": self.family,
            "kind": self.kind,
            "exact": self.exact,
            "observations": self.observations,
            "rows": self.rows.tolist(),
            "dropped": self.dropped.tolist(),
        }
        for name, plain in (("coefficients", dict), ("terms", list), ("cause", list)):
            record[name] = None
            with suppress(UndecidedError):
                record[name] = plain(getattr(self, name))
        return record | {"advice": self.advice}

    def __bool__(self) -> bool:
        raise TypeError("a Diagnosis is neither true nor false; test .separated or .kind")

    def __repr__(self) -> str:
        return "\n".join(self._lines())

    @contextmanager
    def _working(self) -> Iterator[tuple[Solution, Budget]]:
        if self._solution is None:
            raise UndecidedError("time ran out before the model was diagnosed; allow more")
        try:
            yield self._solution, Budget(self._time_limit)
        except OutOfTime:
            raise UndecidedError("time ran out; allow more with time_limit") from None

    @cached_property
    def _unsigned(self) -> dict[str, str]:
        """The coefficients, with "either" for each one that is not finite."""
        with self._working() as (solution, _):
            kept = self._response.names([self._design.names[j] for j in solution.kept])
            moving = [kept[j] for j in solution.cone.free_columns()]
        fates = dict.fromkeys(self._response.names(self._design.names), "aliased")
        return fates | dict.fromkeys(kept, "finite") | dict.fromkeys(moving, "either")

    def _named(self, fate: str) -> list[str]:
        return [name for name, own in self._unsigned.items() if own == fate]

    @cached_property
    def _terms(self) -> list[Term]:
        with self._working() as (solution, budget):
            if not self.separated:
                return []
            return explaining_terms(self._design, self._response, solution, budget)

    def _lines(self) -> Iterator[str]:
        model, in_use = f"the {self.family} model", self._design.in_use
        if self.kind is None:
            yield f"Undecided: time ran out. {self.advice}"
        elif self.separated:
            yield f"{self.kind.capitalize()} separation: {model} has no finite estimate."
            with suppress(UndecidedError):
                yield from (
                    f"  {'Cause:' if i == 0 else '':11}{s}" for i, s in enumerate(self.cause)
                )
            share = f"{len(self.rows):,} of {counted(self.observations, 'row')}"
            which = "" if len(self.rows) == self.observations else f" ({in_use.cite(self.rows)})"
            yield f"  Separated: {share}{printable(which)}"
            yield f"  Infinite:  {self._infinite()}"
        else:
            yield f"Overlap: {model} has a finite maximum-likelihood estimate."
            yield f"  Separated: none of {counted(self.observations, 'row')}"
        if self.kind and (aliased := self._named("aliased")):
            yield f"  Aliased:   {listing(aliased)} (fixed by earlier columns, so left out)"
        if len(self.dropped):
            count = counted(len(self.dropped), "row")
            yield f"  Dropped:   {count} with missing values ({printable(in_use.cite(self.dropped))})"
        if self.separated:
            yield self.advice
        if self.exact:
            yield "Proved on the data's decimals."
        elif self.kind:
            yield (
                "Not exact: this holds up to rounding. Computed columns break ties in their last "
                "digits, and this is the answer with those ties restored."
                + " A fit diverges either way."
                * bool(self.separated)
            )

    def _infinite(self) -> str:
        names = self._named("either")
        if len(names) <= FEW_SIGNS or "coefficients" in vars(self):
            with suppress(UndecidedError):
                fates = {**self.coefficients}
                shown = [f"{n} ({fates[n].replace('either', 'either sign')})" for n in names]
                return listing(shown, FEW_SIGNS)
        return listing(names)
