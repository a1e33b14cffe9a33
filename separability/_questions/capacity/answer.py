"""What `experiments.capacity` returns."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from separability._account import Stop
from separability._answer import sentences
from separability._answer.answer import Answer
from separability._answer.chance import cover_probability
from separability._answer.rendering import Aside, Citing, aligned
from separability._data.labels import read_labels, require_aligned
from separability._data.question import Question
from separability._data.system import System
from separability._figures import add_legend, axes_for, curve_name
from separability._numeric.arrays import Array, Floats, Indices
from separability._proof.claims import plane_holds, witness_holds
from separability._proof.hyperplane import Hyperplane
from separability._proof.witness import Witness
from separability._questions.count.answer import restated
from separability._text import counted

if TYPE_CHECKING:
    from matplotlib.axes import Axes

CONFIDENCE = 0.99
_BY_CHANCE = 1.3  # how far the variance of 20 draws often exceeds its true value


def read_groups(X: Any, groups: Any, count: int) -> Indices:
    """Each row's group, numbered in order of appearance. Without groups each row is its own."""
    if groups is None:
        return np.arange(count)
    require_aligned(X, groups=groups)
    return pd.factorize(read_labels(groups, count, least=1).codes)[0]


def first_rows(codes: Indices, order: Indices, size: int) -> tuple[Indices, Indices]:
    """The rows of the first groups in an order, and the place in it of each row's group."""
    places = np.full(codes.max() + 1, size)
    places[order[:size]] = np.arange(size)
    rows = np.flatnonzero(places[codes] < size)
    return rows, places[codes[rows]]


@dataclass(frozen=True, eq=False)
class Trial:
    """A random labelling, with proofs at the last size that separates and at the next."""

    labels: str  # + or - for each group, in its draw's order
    reached: int = 0  # how many of the sizes separate
    plane: Hyperplane | None = None
    witness: Witness | None = None  # among the rows of that size

    @property
    def signs(self) -> Array:
        return np.where(np.array(list(self.labels)) == "+", 1, -1).astype(np.int8)


@dataclass(frozen=True, eq=False)
class Draw:
    """Some of the groups in a random order, and the labellings that were tried on them."""

    order: Indices
    trials: tuple[Trial, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Capacity(Answer):
    """The share of random labellings that separate, as more rows are used. It has a `plot()`.

    The load is the number of rows, or groups, for each column. An intercept carries two of them,
    which are not counted. So in general position the capacity is 2, and 1 with all signs fixed.

    Attributes
    ----------
    capacity, interval : An estimate of the load at which the share is one half, and its 99 %
        interval. They are None if the share does not cross one half.
    size : The same estimate as a number of rows or groups.
    table : For each `size`: its `load`, the `share` that separate, and Cover's share as `cover`.
    sizes, draws : The sizes that were tried; and each labelling, with its proofs.
    grouped, available : Whether groups are counted, and how many rows or groups X has.
    stop, seconds : Why the run ended, and the time that it took.
    """

    FORMAT = "separability-capacity"
    VERSION = 3
    DERIVED = ("capacity", "interval")

    sizes: tuple[int, ...] = ()
    draws: tuple[Draw, ...] = ()
    grouped: bool = False
    available: int = 0
    stop: Stop = Stop.TIME_LIMIT
    seconds: float = 0.0
    question: Question = field(default=Question((0, 0)))

    @property
    def table(self) -> pd.DataFrame:
        sizes = np.array(self.sizes if self.draws else (), int)
        shares = self._shares.mean(axis=0) if self.draws else []
        covers = [self._cover(size) for size in sizes.tolist()]
        columns = {"size": sizes, "load": self._load(sizes), "share": shares, "cover": covers}
        return pd.DataFrame(columns)

    @property
    def size(self) -> float | None:
        return self._crossing(self._shares.mean(axis=0)) if self.draws else None

    @property
    def capacity(self) -> float | None:
        return None if (size := self.size) is None else float(self._load(size))

    @property
    def interval(self) -> tuple[float, float] | None:
        """The loads at which the share is not clearly above or below one half."""
        if self.size is None or len(self.draws) < 2:
            return None
        shares, errors = self._shares.mean(axis=0), self._errors
        low, high = self._crossing(shares - errors), self._crossing(shares + errors)
        return float(self._load(low or 0)), math.inf if high is None else float(self._load(high))

    @property
    def _shares(self) -> Floats:
        """A row for each draw, and a column for each size."""
        reached = [np.array([trial.reached for trial in draw.trials]) for draw in self.draws]
        return np.array([(r[:, None] > np.arange(len(self.sizes))).mean(axis=0) for r in reached])

    @property
    def _errors(self) -> Floats:
        """Labellings vary, and so do draws. Where draws of m of the n rows differ, X as a whole
        differs from other samples too, by up to m/n of that variance (Hoeffding 1948)."""
        shares, count, sizes = self._shares, len(self.draws), np.array(self.sizes)
        if count < 2:
            return np.ones(len(sizes))
        mean, spread = shares.mean(axis=0), shares.var(axis=0, ddof=1)
        by_labels = mean * (1 - mean) / len(self.draws[0].trials)
        by_rows = np.maximum(spread - _BY_CHANCE * by_labels, 0)
        by_sample = by_rows * sizes / np.maximum(self.available - sizes, sizes / 2)
        variance = np.maximum(spread, by_labels) / count + by_sample
        return stdtrit(count - 1, (1 + CONFIDENCE) / 2) * np.sqrt(variance)

    def _crossing(self, shares: Floats) -> float | None:
        """Where a curve first falls to one half. With no rows, every labelling separates."""
        sizes, shares = np.append(0, self.sizes), np.append(1, shares)
        if not (k := int(np.argmax(shares <= 0.5))):
            return None
        return float(np.interp(0.5, shares[[k, k - 1]], sizes[[k, k - 1]]))

    def _load(self, size: Any) -> Any:
        return np.maximum(size - 2 * self.question.intercept, 0) / self.question.shape[1]

    def _cover(self, size: int) -> float:
        asked = self.question
        return cover_probability(size + asked.fixed, asked.shape[1] + asked.intercept)

    def _outcome(self) -> bool | None:
        return None if self.capacity is None else super()._outcome()

    def _say(self, cite: Citing) -> Iterator[str]:
        asked, noun = self.question, "groups" if self.grouped else "rows"
        if not self.draws:
            yield from sentences.undecided(self.stop)
            return
        table, plane = self.table, sentences.boundary_text(asked)
        if self.size is None:
            yield (
                f"Capacity is above {table['load'].iloc[-1]:.3g} (an estimate): a {plane} "
                f"separates {table['share'].iloc[-1]:.0%} of random labellings of "
                f"{self.sizes[-1]:,} {noun}."
            )
            yield f"It takes more {noun}, or fewer columns, to find where that falls to one half."
        else:
            low, high = self.interval or (0, math.inf)
            carried = "; the intercept carries two" * asked.intercept
            yield (
                f"Capacity is about {self.capacity:.3g} {noun} a column (an estimate; "
                f"{CONFIDENCE:.0%} interval {low:.3g} to {high:.3g})."
            )
            yield (
                f"A {plane} separates half of the random labellings of {self.size:.1f} {noun} "
                f"in {counted(asked.shape[1], 'column')}{carried}."
            )
        yield f"For single rows in general position it is {2 - asked.fixed / asked.shape[1]:.3g}."
        if self.stop is not Stop.PROVED:
            yield f"Only {counted(len(self.draws), 'draw')} ended ({self.stop}). {self.stop.advice}"
        rows = (
            [f"{size:,}", *(f"{v:.3f}" for v in rest)] for size, *rest in table.itertuples(False)
        )
        yield from map(Aside, aligned([[noun, "load", "share", "Cover"], *rows]))
        trials = counted(sum(len(draw.trials) for draw in self.draws), "labelling")
        yield Aside(f"Each verdict on the {trials} is proved. Took {self.seconds:.2g} s.")

    def plot(self, ax: "Axes | None" = None, *, label: str | None = None) -> "Axes":
        """The shares with their 99 % intervals, the capacity, and Cover's curve as a line."""
        ax, table = axes_for(ax), self.table
        if self.draws:
            shares, errors = table["share"].to_numpy(), self._errors
            reach = np.minimum(errors, [shares, 1 - shares])
            name = curve_name(label, "measured")
            dots = ax.errorbar(table["load"], shares, reach, fmt="o", ms=4, label=name)
            colour, first = dots[0].get_color(), max(self.sizes[0], 2 * self.question.intercept)
            last = max(self.sizes[-1], 5 * (self.question.shape[1] + 1) // 2 - self.question.fixed)
            sizes = np.unique(np.linspace(first, last, 200).astype(int))
            covers = [self._cover(size) for size in sizes.tolist()]
            name = curve_name(label, "Cover's curve", alone=False)
            ax.plot(self._load(sizes), covers, color=colour, linewidth=1, label=name)
            if self.interval is not None:
                low, high = self.interval
                ax.axvspan(low, min(high, self._load(last)), color=colour, alpha=0.15, linewidth=0)
        ax.axhline(0.5, color="0.7", linewidth=0.8, zorder=0)
        ax.set_xlabel(f"load: {'groups' if self.grouped else 'rows'} for each column")
        ax.set_ylabel("share of labellings that separate")
        add_legend(ax)
        return ax

    def verify(self, X: Any, groups: Any = None) -> bool:
        """Check every labelling's verdict at every size, with no solver.

        The shares and the estimate follow from those. That the labels were random is not checked.
        """
        asked, sizes = self.question, np.array(self.sizes)
        if not self.draws or self.grouped != (groups is not None):
            return False
        if (system := restated(asked, X)) is None or (np.diff(sizes, prepend=0) <= 0).any():
            return False
        if asked.signs and (len(asked.signs) != asked.shape[1] or {*asked.signs} - {-1, 0, 1}):
            return False
        codes = read_groups(X, groups, system.shape[0])
        is_whole = self.available == codes.max() + 1
        return bool(is_whole) and all(self._draw_holds(draw, system, codes) for draw in self.draws)

    def _draw_holds(self, draw: Draw, system: System, codes: Indices) -> bool:
        def part(trial: Trial, step: int) -> System:
            rows, places = first_rows(codes, draw.order, self.sizes[step])
            points, fixed = system.points.subset(rows), self.question.weight_signs
            return System(points, trial.signs[places], system.intercept, fixed)

        def holds(trial: Trial) -> bool:
            k, plane, witness = trial.reached, trial.plane, trial.witness
            if not 0 <= k <= len(self.sizes) or len(trial.labels) != len(draw.order):
                return False
            return (not k or (plane is not None and plane_holds(part(trial, k - 1), plane))) and (
                k == len(self.sizes)
                or (witness is not None and witness_holds(part(trial, k), witness))
            )

        distinct = np.intersect1d(draw.order, codes)
        is_order = bool(self.sizes) and len(distinct) == len(draw.order) == self.sizes[-1]
        return is_order and bool(draw.trials) and all(map(holds, draw.trials))
