"""What `diagnose` returns."""

import json
import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from separability._account import Stop
from separability._answer.answer import Answer
from separability._answer.storage import Record, jsonable, restored
from separability._budget import Budget
from separability._errors import Argument, InputError, UndecidedError, require_number
from separability._numeric.arrays import Array, Indices
from separability._regression.cone.solution import Basis, Solution, solve
from separability._regression.fitting.limit import LimitingFit, limiting_fit, require_fittable
from separability._regression.model.reading import Study, read_study
from separability._regression.report import text
from separability._regression.report.findings import Findings
from separability._regression.report.hinges import hinges
from separability._regression.report.stored import StoredFindings, cite


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis(Answer):
    """Whether a model has a maximum-likelihood estimate and, if not, why. Print it.

    Attributes
    ----------
    kind
        "complete", "quasi-complete", "overlap", or None if time ran out.
    exact
        True if the answer is proved on the data's decimals. False if it holds up to rounding or
        was found in floating point, or if there is none.
    family
        The family that was diagnosed.
    observations
        How many rows the model uses.
    dropped
        Positions of the rows left out for a missing value.
    effects, strata
        The names of the sets of fixed effects, and that of the strata.

    `coefficients`, `terms`, `cause` and `direction` are worked out on first use, each within the
    time limit. They raise `UndecidedError` past it, and where `kind` is None.
    """

    FORMAT: ClassVar[str] = "separability-diagnosis"

    kind: str | None
    _rows: Indices
    exact: bool
    family: str
    observations: int
    dropped: Indices
    effects: tuple[str, ...] = ()
    strata: str | None = None
    seconds: float = 0.0
    _findings: Findings | StoredFindings | None = field(default=None, kw_only=True)
    _study: Study | None = field(default=None, kw_only=True)

    @classmethod
    def _of(
        cls, study: Study, solution: Solution | None, time_limit: float | None, seconds: float
    ) -> Self:
        design, in_use = study.design, study.design.in_use
        rows = in_use.positions[solution.rows] if solution else np.zeros(0, np.intp)
        rows.flags.writeable = in_use.dropped.flags.writeable = False
        return cls(
            solution.kind if solution else None,
            rows,
            solution is not None and solution.basis.is_proved,
            study.family.name,
            len(in_use.positions),
            in_use.dropped,
            tuple(grouping.name for grouping in design.effects),
            design.strata.name if design.strata else None,
            seconds,
            _findings=Findings(study, solution, time_limit) if solution else None,
            _study=study,
        )

    @property
    def stop(self) -> Stop:
        if self.kind is None:
            return Stop.TIME_LIMIT
        return Stop.PROVED if self.exact else Stop.STOPPING_RULE

    @property
    def separated(self) -> bool | None:
        """Whether any row is separated, so that no finite estimate exists."""
        return None if self.kind is None else self.kind != "overlap"

    @property
    def rows(self) -> Indices:
        """Positions of all the separated rows, among the rows as given."""
        return self._separated_rows()

    @property
    def labels(self) -> pd.Index:
        """The index labels of `rows`. A stored diagnosis has only their positions."""
        rows = self._separated_rows()
        return self._study.design.in_use.index[rows] if self._study else pd.Index(rows)

    @property
    def mask(self) -> Array:
        """True for each separated row: of a statsmodels model's own rows, or else of the data's."""
        design = (self._study or self._live().study).design
        mask = np.isin(np.arange(len(design.in_use.index)), self._separated_rows())
        return mask if design.own_rows is None else mask[design.own_rows]

    @property
    def coefficients(self) -> Mapping[str, str]:
        """Each coefficient as "finite", "+inf", "-inf", "either" or "aliased"."""
        return self._known().coefficients

    @property
    def dependencies(self) -> Mapping[str, tuple[str, ...]]:
        """Each aliased column, with the columns that fix it. None of them is identified alone."""
        return self._known().dependencies

    @property
    def terms(self) -> tuple[str, ...]:
        """The smallest set of terms found that separates the same rows."""
        return self._known().terms

    @property
    def cause(self) -> tuple[str, ...]:
        """What those terms do, a sentence for each group of rows. `in` searches their text."""
        return text.Sentences(self._known().cause)

    @property
    def direction(self) -> Mapping[str, float]:
        """By coefficient, a direction that separates all of `rows`, rounded to floats."""
        return self._live().direction

    @property
    def pairs(self) -> list[tuple[int, Any]]:
        """In a multinomial model: each (row, class) whose probability goes to 0."""
        if self.family != "multinomial":
            raise InputError("pairs of a row and a class are for the multinomial family; see rows")
        return self._live().pairs

    @property
    def advice(self) -> str:
        """What to do about it."""
        return text.out_of_time() if self._findings is None else self._findings.advice

    def fit(self, level: float = 0.95) -> LimitingFit:
        """The limit of maximum likelihood, for a logit or Poisson model without fixed effects.

        >>> import separability as sep
        >>> sep.diagnose([0, 0, 1, 1], [2, 4, 0, 0], family="poisson").fit().table.estimate.round(3)
        Intercept    1.099
        x0            -inf
        Name: estimate, dtype: float64
        """
        require_number("level", level)
        if level >= 1:
            raise InputError(Argument("level"), f" must be below 1, such as 0.95, not {level!r}")
        findings = self._live()
        require_fittable(findings.study)
        fates = findings.coefficients
        with findings.timed() as budget:
            return limiting_fit(findings.study, findings.solution, fates, float(level), budget)

    def hinges_on(self) -> Indices:
        """Under overlap: the positions of the rows whose removal, alone, separates the rest.

        >>> import separability as sep
        >>> sep.diagnose([1, 2, 3, 4, 5, 6], [0, 0, 0, 1, 1, 0]).hinges_on().tolist()
        [5]
        """
        findings = self._live()
        if self.separated:
            raise InputError("the model is separated already; only overlap can hinge on a row")
        with findings.timed() as budget:
            return findings.design.in_use.positions[hinges(findings.solution, budget)]

    def verify(self, X: Any, y: Any = None, **model: Any) -> bool:
        """Prove the diagnosis again, on a model given as to `diagnose`, and compare all it says.

        False for one that is not `exact`. The family and the dropping of rows need not be repeated.
        """
        if not self.exact:
            return False
        model = {"family": self.family, "missing": "drop" if len(self.dropped) else "error"} | model
        budget = Budget()
        study = read_study(X, y, **model, budget=budget)
        ours, theirs = (
            self.to_dict(),
            self._of(study, solve(study.model, budget), None, 0).to_dict(),
        )
        del ours["advice"]  # whose words change from release to release
        return all(value is None or value == theirs.get(key) for key, value in ours.items())

    def summary(self) -> str:
        if self.kind is None or (findings := self._findings) is None:
            return f"Undecided: time ran out. {self.advice}"
        cause: tuple[str, ...] = ()
        on_decimals = None
        with suppress(UndecidedError):
            cause = findings.cause
        with suppress(UndecidedError):
            on_decimals = findings.on_decimals
        cited = findings.cited or (cite(self._rows), cite(self.dropped))
        facts = text.Facts(
            self.kind,
            self.family,
            self.observations,
            len(self._rows),
            len(self.dropped),
            cited[0],
            cited[1],
            self.effects,
            self.strata,
            findings.cheap_coefficients,
            findings.dependencies,
            cause,
            self.advice,
            findings.basis,
            on_decimals,
            findings.cast,
        )
        return "\n".join(text.summary_lines(facts))

    def to_dict(self) -> Record:
        """Everything but the time taken, as plain data. What time did not allow is None."""
        record: Record = {
            "format": self.FORMAT,
            "version": 1,
            "family": self.family,
            "kind": self.kind,
            "exact": self.exact,
            "observations": self.observations,
            "rows": self._rows.tolist(),
            "dropped": self.dropped.tolist(),
        }
        for name in ("coefficients", "terms", "cause"):
            record[name] = None
            with suppress(UndecidedError):
                record[name] = jsonable(getattr(self, name))
        extras: Record = {"effects": self.effects, "strata": self.strata}
        if findings := self._findings:
            extras["dependencies"] = findings.dependencies
            if findings.basis is not Basis.PROVED:
                extras |= {"basis": findings.basis.value, "cast": findings.cast}
                with suppress(UndecidedError):
                    extras["on_decimals"] = findings.on_decimals
        return record | {"advice": self.advice} | jsonable({k: v for k, v in extras.items() if v})

    def to_json(self) -> str:
        if "_loaded" in vars(self):
            return super().to_json()
        cited = {"cited": self._findings.cited} if self._findings and self._findings.cited else {}
        return json.dumps(self.to_dict() | cited | {"seconds": self.seconds})

    @classmethod
    def _from_record(cls, record: Record) -> Self:
        kind = restored(str | None, record["kind"])
        if kind not in (None, "overlap", "quasi-complete", "complete"):
            raise ValueError(f"{kind[:40]!r} is no kind of separation")
        exact = restored(bool, record["exact"])
        return cls(
            kind,
            restored(Indices, record["rows"]),
            exact,
            restored(str, record["family"]),
            restored(int, record["observations"]),
            restored(Indices, record["dropped"]),
            restored(tuple[str, ...], record.get("effects", [])),
            restored(str | None, record.get("strata")),
            restored(float, record.get("seconds", 0)),
            _findings=StoredFindings(record) if kind else None,
        )

    def __bool__(self) -> bool:
        raise TypeError("a Diagnosis is neither true nor false; test .separated or .kind")

    def _separated_rows(self) -> Indices:
        if self.kind is None:
            message = "the diagnosis is undecided, so no row is listed though some may be separated"
            warnings.warn(f"{message}; test .kind first", stacklevel=3)
        return self._rows

    def _known(self) -> Findings | StoredFindings:
        if self._findings is None:
            raise UndecidedError("time ran out before the model was diagnosed; allow more")
        return self._findings

    def _live(self) -> Findings:
        if isinstance(findings := self._known(), StoredFindings):
            raise InputError("a stored diagnosis holds no data; diagnose the model again")
        return findings
