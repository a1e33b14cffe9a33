"""What `diagnose` returns."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from separability._account import Stop
from separability._answer.answer import Answer, saved
from separability._answer.rendering import Aside, Citing
from separability._answer.storage import Record, jsonable, merged, restored
from separability._budget import Budget
from separability._errors import InputError, UndecidedError
from separability._numeric.arrays import Array, Indices
from separability._regression.cone.solution import Basis, Solution, solve
from separability._regression.fitting.request import Request, fitted
from separability._regression.fitting.table import LimitingFit
from separability._regression.model.reading import Study, read_study
from separability._regression.report import text
from separability._regression.report.findings import Findings
from separability._regression.report.hinges import hinges
from separability._regression.report.stored import StoredFindings

# What `verify` passes over where a record lacks it: time did not allow it, or an older release.
_MAY_BE_ABSENT = "coefficients", "terms", "cause", "on_decimals", "dependencies", "outcome", "link"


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
    time limit. They raise `UndecidedError` past it. Where `kind` is None, so do `rows` and an `if`,
    which otherwise sees `separated`.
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
        design = self._live().design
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

    @property
    def constant_groups(self) -> Mapping[str, tuple[str, ...]]:
        """For each random effect such as `(1 | g)`: the levels whose outcome never varies."""
        return {name: groups.constant for name, groups in self._known().groups.items()}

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
    ) -> LimitingFit:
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
        findings = self._live()
        request = Request(
            level, method, cov_type, cov_kwds, use_t, scale, weights, offset, exposure
        )
        study = request.applied(findings.study)
        fates = findings.unsigned if method == "firth" else findings.coefficients
        with findings.timed() as budget:
            return fitted(study, findings.solution, request, fates, budget)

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
        family = "log-binomial" if self._known().link == "log" else self.family
        model = {"family": family, "missing": "drop" if len(self.dropped) else "error"} | model
        model["keep_ids"], budget = True, Budget()
        study = read_study(X, y, **model, budget=budget)
        again = self._of(study, solve(study.model, budget), None, 0)
        ours, theirs = self._record(), again._record()
        claimed = {
            key for key in ours | theirs if ours.get(key) is not None or key not in _MAY_BE_ABSENT
        }
        claimed.remove("advice")  # whose words change from release to release
        cites_truly = self._known().cited in (None, again._known().cited)
        return cites_truly and all(ours.get(key) == theirs.get(key) for key in claimed)

    def _outcome(self) -> bool | None:
        return self.separated

    def _say(self, cite: Citing) -> Iterator[str]:
        if self.kind is None or (findings := self._findings) is None:
            yield f"Undecided: time ran out. {self.advice}"
            return
        cause: tuple[str, ...] = ()
        on_decimals = None
        with suppress(UndecidedError):
            cause = findings.cause
        with suppress(UndecidedError):
            on_decimals = findings.on_decimals
        both = self._rows, self.dropped
        listed = [f"{cite.noun}{'s' * (len(rows) > 1)} {cite.listed(rows, 8)}" for rows in both]
        cited = findings.cited if findings.cited and cite.lines is None else listed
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
            findings.link,
            findings.outcome,
            findings.groups,
        )
        yield from text.summary_lines(facts)
        yield Aside(f"Diagnosed in {self.seconds:.2g} s.")

    def to_dict(self, lines: Any = None) -> Record:
        """Everything but the time taken, as plain data. What time did not allow is None."""
        record, cite = self._record(), Citing(lines)
        if lines is not None:
            record |= {
                "lines": cite.numbers(self._rows),
                "dropped_lines": cite.numbers(self.dropped),
            }
        return merged(record, vars(self).get("_additions", {}))

    def _record(self) -> Record:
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
            parts = "dependencies", "link", "outcome", "groups"
            extras |= {name: getattr(findings, name) for name in parts}
            if findings.basis is not Basis.PROVED:
                extras |= {"basis": findings.basis.value, "cast": findings.cast}
                with suppress(UndecidedError):
                    extras["on_decimals"] = findings.on_decimals
        return record | {"advice": self.advice} | jsonable({k: v for k, v in extras.items() if v})

    def to_json(self, path: str | os.PathLike[str] | None = None) -> str:
        """`to_dict` as text, with the time taken and the rows' labels. With a path, save it too."""
        cited = self._findings.cited if self._findings else None
        more = {
            key: value for key, value in {"cited": cited, "seconds": self.seconds}.items() if value
        }
        return saved(json.dumps(self.to_dict() | more), path)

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

    def _separated_rows(self) -> Indices:
        self._known()  # an empty list would say that no row is separated
        return self._rows

    def _known(self) -> Findings | StoredFindings:
        if self._findings is None:
            raise UndecidedError("time ran out before the model was diagnosed; allow more")
        return self._findings

    def _live(self) -> Findings:
        if isinstance(findings := self._known(), StoredFindings):
            raise InputError("a stored diagnosis holds no data; diagnose the model again")
        return findings
