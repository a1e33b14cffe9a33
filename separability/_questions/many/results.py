"""From the verdicts on many labellings to a table's columns, and to a `Result` when one is read."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

import numpy as np

from separability._account import Seconds, Stop
from separability._answer.chance import Luck, distinct_if_telling, lucks_of
from separability._answer.result import Result
from separability._answer.result_column import ResultColumn
from separability._answer.result_table import verdict_column
from separability._budget import Budget
from separability._data.moved import by_last_bits, reread
from separability._data.question import Question
from separability._data.sources import Source
from separability._data.system import System
from separability._numeric.arrays import Array, Indices
from separability._proof.hyperplane import plane_from, proved_margins
from separability._proof.survival import FEWEST_DIGITS, prove_plane
from separability._proof.witness import PendingWitness, Witness
from separability._questions.run import not_begun, result_of
from separability._solve.driver import Decision
from separability._solve.many import Verdicts, decide_many
from separability._solve.many_signed import decide_many_signed
from separability._solve.protocol import Method, Proposal
from separability._solve.shared import Kept


@dataclass
class Tests:
    """Labellings of the same points, numbered from 0."""

    points: Source
    asked: Question  # without its classes
    method: Method
    seed: int
    signs_of: Callable[[Indices], Array]
    question_of: Callable[[int], Question]
    lucks: list[Luck] = field(default_factory=list)
    luck_codes: Indices = field(default_factory=lambda: np.zeros(0, np.intp))

    def weigh_luck(
        self, positives_among: Callable[[Indices | None], Indices], budget: Budget
    ) -> None:
        """It depends on a labelling only through how many of the distinct rows are positive."""
        system = System(self.points, np.ones(self.points.shape[0], np.int8), self.asked.intercept)
        rows = distinct_if_telling(system, np.unique(positives_among(None)).tolist(), budget)
        sizes, self.luck_codes = np.unique(positives_among(rows), return_inverse=True)
        system = system if rows is None else system.subset(rows)
        self.lucks = lucks_of(system, rows is not None, sizes.tolist(), budget)

    def decide(
        self,
        budget: Budget,
        n_jobs: int | None,
        start_of: Callable[[int], Array | None] | None,
        with_witnesses: bool = False,
    ) -> Iterator[Verdicts]:
        """Call `weigh_luck` first."""
        fixed = self.asked.weight_signs
        decide: Any = decide_many if fixed is None else partial(decide_many_signed, fixed)
        return decide(
            self.points,
            self.asked.intercept,
            self.signs_of,
            len(self.luck_codes),
            budget,
            self.method,
            self.seed,
            n_jobs=n_jobs,
            start_of=start_of,
            with_witnesses=with_witnesses,
        )

    def result(self, verdicts: Verdicts, place: int) -> Result:
        """Only a lone decision's result reads the caller's own X, so that must be built at once."""
        j, kept = int(verdicts.labellings[place]), verdicts.kept
        signs, question = self.signs_of(np.array([j]))[:, 0], self.question_of(j)
        system = kept.system(signs) if kept else System(self.points, signs, question.intercept)
        found = verdicts.decision or self._decision(verdicts, place, system, signs)
        found.seconds = Seconds(
            max(0.0, verdicts.seconds - found.seconds.proof), found.seconds.proof
        )
        result = result_of(system, question, self.method, found, self.lucks[self.luck_codes[j]])
        if verdicts.decision is None:
            result = replace(result, unit="shared steps")
        return result if result.witness and result.witness.is_pending else result._in_callers_rows()

    def _decision(self, verdicts: Verdicts, place: int, system: System, signs: Array) -> Decision:
        steps = 0 if verdicts.steps is None else int(verdicts.steps[place])
        claim = "separable" if verdicts.separable else "not separable"
        found = Decision(Proposal(steps, claim), Stop.PROVED, witness=verdicts.witness)
        if verdicts.planes is not None and verdicts.margins is not None:
            plane = plane_from(verdicts.planes[:, place], intercept=True)
            if verdicts.kept is None:  # the intercept alone, which no number can sway
                found.hyperplane, found.room = replace(plane, digits=FEWEST_DIGITS), np.inf
            else:
                found.accept(prove_plane(system, plane, Budget()))
            found.margin = float(verdicts.margins[place])
        elif verdicts.kept is not None:
            found.witness = PendingWitness(partial(self._witness, verdicts.kept, signs))
        return found

    def _witness(self, kept: Kept, signs: Array) -> Witness:
        witness, coding = kept.witness(signs, self.seed), self.asked.coding
        rows = coding.callers_rows(kept.rows[witness.rows]) if coding else kept.rows[witness.rows]
        rows.flags.writeable = False
        return replace(witness, rows=rows)

    def maybe_fragile(self, verdicts: Verdicts) -> Indices:
        """The places of planes that were not asked to survive rounding, and may not."""
        if self.asked.robust or verdicts.planes is None or verdicts.kept is None:
            return np.zeros(0, np.intp)
        signs = self.signs_of(verdicts.labellings)
        moving = reread(verdicts.kept.system(signs[:, 0]), by_last_bits).points
        return np.flatnonzero(np.isnan(proved_margins(moving, signs, verdicts.planes, Budget())))

    def late(self, j: int) -> Result:
        return replace(not_begun(self.method, "before it began"), question=self.question_of(j))


class Columns:
    """A table's columns, filled in as the verdicts come."""

    def __init__(self, count: int, unread: Result) -> None:
        self.done = 0
        self._separable, self._fragile = np.full(count, None), np.full(count, False, object)
        self._margin, self._chance = np.full((2, count), np.nan)
        self._seconds, self._keys = np.zeros(count), np.zeros(count, np.intp)
        self._makers = np.full(count, [unread].__getitem__, object)

    def begin(self, tests: Tests, rows: Indices) -> None:
        """These tests are to fill these rows of the table."""
        self._tests, self._rows = tests, rows
        self._makers[rows], self._keys[rows] = cache(tests.late), np.arange(len(rows))
        self._chances = np.array([luck.shuffled_chance(tests.asked) for luck in tests.lucks])

    def add(self, verdicts: Verdicts) -> None:
        tests, rows = self._tests, self._rows[verdicts.labellings]
        self._makers[rows] = maker = cache(partial(tests.result, verdicts))
        self._keys[rows], self._seconds[rows] = np.arange(len(rows)), verdicts.seconds
        self._separable[rows], self.done = verdicts.separable, self.done + len(rows)
        if verdicts.separable is not None:
            self._chance[rows] = self._chances[tests.luck_codes[verdicts.labellings]]
        if verdicts.margins is not None:
            self._margin[rows] = verdicts.margins
        for place in [0] if verdicts.decision else tests.maybe_fragile(verdicts).tolist():
            result = maker(place)
            self._margin[rows[place]], self._fragile[rows[place]] = result.margin, result.fragile

    def finished(self) -> dict[str, Any]:
        return {
            "separable": verdict_column(self._separable),
            "margin": self._margin,
            "fragile": verdict_column(self._fragile),
            "shuffled_chance": self._chance,
            "seconds": self._seconds,
            "result": ResultColumn(self._makers, self._keys),
        }
