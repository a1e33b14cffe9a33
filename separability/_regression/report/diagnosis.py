"""What `diagnose` returns."""

import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd

from separability._account import Stop
from separability._answer import storage
from separability._answer.answer import Answer, saved
from separability._answer.rendering import Aside, Citing
from separability._answer.storage import Record
from separability._budget import Budget
from separability._errors import InputError, UndecidedError
from separability._numeric.arrays import Array, Indices
from separability._proof.separation.certificate import Unproved
from separability._regression.model.reading import Study, read_study
from separability._regression.model.separation import Separation
from separability._regression.report import text
from separability._regression.report.report import Report
from separability._regression.report.verification import proved_report

if TYPE_CHECKING:  # these import solvers, which a stored diagnosis does not need
    from separability._regression.fitting.table import LimitingFit
    from separability._regression.report.findings import Findings


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis(Answer):
    """Whether a model has a maximum-likelihood estimate and, if not, why. Print it.

    Attributes
    ----------
    kind
        "complete", "quasi-complete", "overlap", or None if undecided; `stop` says why.
    exact
        True if the answer is proved on the numbers as they stand. False if it is proved
        `up_to_rounding` or was found in floating point, or if there is none.
    family
        The family that was diagnosed.
    observations
        How many rows the model uses.
    dropped
        Positions of the rows left out for a missing value.
    effects, strata
        The names of the sets of fixed effects, and that of the strata.

    `coefficients`, `terms`, `cause` and `direction` are worked out on first use, each within the
    time limit. They raise `UndecidedError` past it. Where `kind` is None, so do `rows` and an `if`,
    which otherwise sees `separated`.
    """

    FORMAT: ClassVar[str] = "separability-diagnosis"
    VERSION: ClassVar[int] = 2
    CITES: ClassVar[Mapping[str, str]] = {"lines": "_rows", "dropped_lines": "dropped"}

    kind: str | None
    exact: bool
    family: str
    observations: int
    dropped: Indices
    effects: tuple[str, ...] = field(default=(), metadata={"since": 1})
    strata: str | None = field(default=None, metadata={"since": 1})
    seconds: float = field(default=0.0, metadata={"since": 1})
    _rows: Indices = field(default_factory=lambda: np.zeros(0, np.intp), kw_only=True)
    _parts: Any = field(default=Report(stop=Stop.TIME_LIMIT), kw_only=True)  # or live `Findings`

    @classmethod
    def _of(cls, study: Study, found: Separation | None, exact: bool, **more: Any) -> Self:
        design, in_use = study.design, study.design.in_use
        rows = in_use.positions[found.rows] if found else np.zeros(0, np.intp)
        rows.flags.writeable = in_use.dropped.flags.writeable = False
        return cls(
            found.kind if found else None,
            exact,
            study.family.name,
            len(in_use.positions),
            in_use.dropped,
            tuple(grouping.name for grouping in design.effects),
            design.strata.name if design.strata else None,
            _rows=rows,
            **more,
        )

    @property
    def stop(self) -> Stop:
        """`PROVED`; `STOPPING_RULE` for an answer in floating point; or why there is none."""
        parts = self._parts
        if not isinstance(parts, Report):
            return Stop(parts.solution.stop)
        older = Stop.PROVED if self.exact else Stop.STOPPING_RULE if self.kind else Stop.TIME_LIMIT
        return parts.stop or older

    @property
    def up_to_rounding(self) -> bool:
        """Whether it is proved with ties that hold only within the numbers' rounding."""
        return self.stop is Stop.PROVED and not self.exact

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
        is_stored = isinstance(self._parts, Report)
        return pd.Index(rows) if is_stored else self._parts.design.in_use.index[rows]

    @property
    def mask(self) -> Array:
        """True for each separated row: of a statsmodels model's own rows, or else of the data's."""
        design = self._live().design
        mask = np.isin(np.arange(len(design.in_use.index)), self._separated_rows())
        return mask if design.own_rows is None else mask[design.own_rows]

    @property
    def coefficients(self) -> Mapping[str, str]:
        """Each coefficient as "finite", "+inf", "-inf", "either" or "aliased"."""
        return self._part("coefficients")

    @property
    def dependencies(self) -> Mapping[str, tuple[str, ...]]:
        """Each aliased column, with the columns that fix it. None of them is identified alone."""
        return self._fact("dependencies")

    @property
    def terms(self) -> tuple[str, ...]:
        """The smallest set of terms found that separates the same rows."""
        return self._part("terms")

    @property
    def cause(self) -> tuple[str, ...]:
        """What those terms do, a sentence for each group of rows. `in` searches their text."""
        return text.Sentences(self._part("cause"))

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
        return str(self._parts.advice) if self.kind else text.undecided(self.stop)[1]

    @property
    def constant_groups(self) -> Mapping[str, tuple[str, ...]]:
        """For each random effect such as `(1 | g)`: the levels whose outcome never varies."""
        return {name: groups.constant for name, groups in self._fact("groups").items()}

    def fit(
        self,
        level: float = 0.95,
        *,
        method: str = "limit",
        cov_type: str | None = None,
        cov_kwds: Mapping[str, Any] | None = None,
        use_t: bool | None = None,
        scale: str | float | None = None,
        weights: Any = None,
        offset: Any = None,
        exposure: Any = None,
    ) -> "LimitingFit":
        """A table of coefficients, through statsmodels or firthmodels (the extra `fit`).

        Parameters
        ----------
        level : float
            The confidence level of the intervals.
        method : {"limit", "firth"}
            The limit of maximum likelihood, for a binomial or Poisson model. Or Firth's finite,
            bias-reduced estimates, for a logit or Cox model.
        cov_type, cov_kwds, use_t, scale
            As in statsmodels' `GLM.fit`; by default those of the model that was diagnosed.
            The groups are a column's name, or have an entry for each row of the data.
        weights, offset, exposure : array of shape (n,), or a column's name
            In place of the model's own. They must leave the same rows in use.

        Examples
        --------
        >>> import separability as sep
        >>> sep.diagnose([0, 0, 1, 1], [2, 4, 0, 0], family="poisson").fit().table.estimate.round(3)
        Intercept    1.099
        x0            -inf
        Name: estimate, dtype: float64
        """
        from separability._regression.fitting.request import Request, fitted

        findings = self._live()
        request = Request(
            level, method, cov_type, cov_kwds, use_t, scale, weights, offset, exposure
        )
        study = request.applied(findings.study)
        fates = findings.solution.fates(study.design, None if method == "firth" else findings.signs)
        with findings.timed() as budget:
            return fitted(study, findings.solution, request, fates, budget)

    def hinges_on(self) -> Indices:
        """Under overlap: the positions of the rows whose removal, alone, separates the rest.

        >>> import separability as sep
        >>> sep.diagnose([1, 2, 3, 4, 5, 6], [0, 0, 0, 1, 1, 0]).hinges_on().tolist()
        [5]
        """
        from separability._regression.report.hinges import hinges

        findings = self._live()
        if self.separated:
            raise InputError("the model is separated already; only overlap can hinge on a row")
        with findings.timed() as budget:
            return findings.design.in_use.positions[hinges(findings.solution, budget)]

    def verify(self, X: Any, y: Any = None, **model: Any) -> bool:
        """Check all that it says but the advice, on a model given as to `diagnose`.

        False for one that is not proved. The family, the dropping of rows and the reading of
        numbers need not be repeated.
        """
        if self.kind is None or self.stop is not Stop.PROVED:
            return False
        report, budget = self._report(whole=True), Budget()
        asked = report.question
        own: dict[str, Any] = {
            "family": "log-binomial" if report.link == "log" else self.family,
            "missing": "drop" if len(self.dropped) else "error",
            "robust": asked is not None and asked.robust,
            "decimal": asked is None or asked.decimal,
        }
        own |= {**model, "keep_ids": True}
        study = read_study(X, y, **own, budget=budget)
        if asked is None:
            from separability._regression.report.older import holds

            return holds(self, study)
        try:
            found = proved_report(study, report, budget)
        except Unproved:
            return False
        is_exact = not (report.certificate and report.certificate.up_to_rounding)
        return self._verdict() == self._of(study, found, is_exact)._verdict()

    def _outcome(self) -> bool | None:
        return self.separated

    def _say(self, cite: Citing) -> Iterator[str]:
        if self.kind is None:
            yield " ".join(text.undecided(self.stop))
            return
        yield from text.summary_lines(self, self._report(whole=False), cite)
        yield Aside(f"Diagnosed in {self.seconds:.2g} s.")

    def to_dict(self, lines: Any = None) -> Record:
        """Everything but the time taken, as plain data. What time did not allow is None."""
        report = self._report(whole=True)
        record = super().to_dict(lines) | self._verdict() | storage.jsonable(report)
        record.pop("seconds", None)
        record |= {"version": storage.version_for(report), "advice": self.advice}
        return storage.merged(record, vars(self).get("_additions", {}))

    def to_json(self, path: str | os.PathLike[str] | None = None) -> str:
        """`to_dict` as text, with the time taken. With a path, save it too."""
        timing = {"seconds": self.seconds} if self.seconds else {}
        return saved(json.dumps(self.to_dict() | timing, allow_nan=False), path)

    @classmethod
    def _from_record(cls, record: Record) -> Self:
        parts = storage.instance(Report, record)
        found = storage.instance(cls, record)
        found = replace(found, _rows=storage.restored(Indices, record["rows"]), _parts=parts)
        if found.kind not in (None, "overlap", "quasi-complete", "complete"):
            raise ValueError(f"{found.kind[:40]!r} is no kind of separation")
        return found

    def _verdict(self) -> Record:
        return storage.jsonable(replace(self, seconds=0.0)) | {"rows": self._rows.tolist()}

    def _report(self, whole: bool) -> Report:
        return self._parts if isinstance(self._parts, Report) else self._parts.report(whole)

    def _separated_rows(self) -> Indices:
        self._known()  # an empty list would say that no row is separated
        return self._rows

    def _known(self) -> Any:
        if self.kind is None:
            raise UndecidedError(" ".join(text.undecided(self.stop)))
        return self._parts

    def _part(self, name: str) -> Any:
        if (part := getattr(self._known(), name)) is None:
            raise UndecidedError(f"time ran out before this diagnosis had its {name}")
        return part

    def _fact(self, name: str) -> Any:
        parts = self._known()
        return (getattr(parts, name) if isinstance(parts, Report) else parts.facts[name]) or {}

    def _live(self) -> "Findings":
        if isinstance(findings := self._known(), Report):
            raise InputError("a stored diagnosis holds no data; diagnose the model again")
        return findings
