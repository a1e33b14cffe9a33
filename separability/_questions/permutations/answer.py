"""What `permutation_test` returns."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from scipy.special import betaincinv

from separability._account import Stop
from separability._answer import sentences
from separability._answer.answer import Answer
from separability._answer.chance import WORTH_A_CAUTION
from separability._answer.rendering import Aside, Citing
from separability._answer.storage import Record
from separability._questions.margin.answer import MaxMargin
from separability._text import counted

_TAIL = 0.025  # on either side of the interval


@dataclass(frozen=True, eq=False, repr=False)
class PermutationTest(Answer):
    """How often shuffled labels do as well as the real ones. Print it for an explanation.

    Attributes
    ----------
    observed : The `MaxMargin` of the real labels.
    p_separable, p_margin : (1 + shuffles at least as good) / (1 + `draws`), for separating at all
        and for the width of the margin. Both are 1 unless the real labels are proved to separate.
    share_separable, interval : The share of decided shuffles that separate, and a 95 % interval.
    draws, requested : The shuffles that were begun, and those that were asked for.
    separated, as_wide : The shuffles that separate, and those whose margin may be as wide.
    undecided : The shuffles that time cut short. They count as at least as good.
    shuffled : "rows", "rows within groups" or "whole groups".
    stop, seconds : Why the test ended, and the time that it took.
    """

    FORMAT = "separability-permutation-test"
    VERSION = 3
    DERIVED = ("p_separable", "p_margin", "interval")

    observed: MaxMargin
    requested: int
    draws: int = 0
    separated: int = 0
    as_wide: int = 0
    undecided: int = 0
    shuffled: str = "rows"
    seconds: float = 0.0

    @property
    def separable(self) -> bool | None:
        """The verdict on the real labels."""
        return self.observed.separable

    @property
    def p_separable(self) -> float:
        return self._p_value(self.separated)

    @property
    def p_margin(self) -> float:
        return self._p_value(self.as_wide)

    def _p_value(self, as_good: int) -> float:
        return (1 + as_good + self.undecided) / (1 + self.draws) if self.separable else 1.0

    @property
    def share_separable(self) -> float:
        decided = self.draws - self.undecided
        return self.separated / decided if decided else math.nan

    @property
    def interval(self) -> tuple[float, float]:
        """Clopper and Pearson's interval, widened to hold however the undecided draws fall."""
        least, most, draws = self.separated, self.separated + self.undecided, self.draws
        low = betaincinv(least, draws - least + 1, _TAIL) if least else 0
        high = betaincinv(most + 1, draws - most, 1 - _TAIL) if most < draws else 1
        return float(low), float(high)

    @property
    def stop(self) -> Stop:
        is_whole = self.draws - self.undecided == self.requested
        if is_whole and self.observed.stop is not Stop.TIME_LIMIT:
            return Stop.STOPPING_RULE
        return Stop.TIME_LIMIT

    def _outcome(self) -> bool | None:
        return None if self.stop is Stop.TIME_LIMIT or self.separable is None else True

    def _say(self, cite: Citing) -> Iterator[str]:
        real = next(self.observed._say(cite))
        if self.separable and self.draws:
            yield (
                f"Against shuffled labels (an estimate): p = {self.p_separable:.3g} for separating "
                f"at all, and p = {self.p_margin:.3g} for a margin this wide."
            )
        yield real
        if self.separable is False:
            yield "No shuffle can do worse than the real labels, so both p-values are 1."
        if self.draws:
            undecided = f", and {self.undecided:,} went undecided" if self.undecided else ""
            matched = f" ({self.as_wide:,} as widely)" if self.separable and self.separated else ""
            yield (
                f"Of {counted(self.draws, 'shuffle')} of the labels among {self.shuffled}, "
                f"{self.separated:,} separated{matched}{undecided}."
            )
            low, high = self.interval
            yield Aside(f"So {low:.1%} to {high:.1%} of all shuffles separate (95% interval).")
        if self.separable and self.share_separable >= WORTH_A_CAUTION:
            yield "Caution: shuffled labels separate too often for the verdict to say much."
        if self.stop is Stop.TIME_LIMIT:
            done = f"{self.draws - self.undecided:,} of {counted(self.requested, 'shuffle')}"
            yield f"Time ran short, with {done} decided. {sentences.allow_more_time()}"
        yield Aside(f"Took {self.seconds:.2g} s. verify does not repeat the shuffles.")

    def verify(self, X: Any, y: Any) -> bool:
        """Prove the verdict and the margin of the real labels again. The draws are not repeated."""
        counts_fit = 0 <= self.as_wide <= self.separated <= self.draws - self.undecided
        return counts_fit and self.undecided >= 0 and self.observed.verify(X, y)

    def to_dict(self, lines: Any = None) -> Record:
        share = None if math.isnan(self.share_separable) else self.share_separable
        return super().to_dict(lines) | {"share_separable": share}
