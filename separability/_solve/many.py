"""Decide many labellings of the same points: together as far as that goes, and then one by one."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from time import perf_counter
from typing import NamedTuple, TypeAlias

import numpy as np

from separability._account import Seconds, Stop
from separability._budget import GRACE, Budget, OutOfMemory, OutOfTime
from separability._data.duplicates import row_hashes
from separability._data.moved import is_coarse
from separability._data.sources import Source
from separability._data.system import System
from separability._numeric.arrays import Array, Floats, Indices
from separability._proof.hyperplane import plane_from, proved_margins
from separability._proof.survival import prove_plane
from separability._proof.witness import Witness, prove_witness
from separability._solve.auto import Auto
from separability._solve.direct import MOST_WORK
from separability._solve.driver import Decision, decide
from separability._solve.near_witness import near_witness
from separability._solve.protocol import Method, Proposal
from separability._solve.shared import LARGEST_ORDER, Attempt, Kept, Shared, lone_cost, sharing_cost
from separability._solve.tiny import Tiny
from separability._solve.workers import run_jobs

SignsOf: TypeAlias = Callable[[Indices], Array]  # int8 ±1, with a column for each labelling

_BLOCK_ENTRIES, _LEAST_BLOCK, _MOST_ENTRIES = 2**16, 64, 2**25
# After so many lone solves in a block, compile if so many more are to come, and there is time.
_TRIAL, _WORTH_COMPILING, _SECONDS_TO_COMPILE = 100, 4_000, 10.0
_HASHING, _MOST_TWINS = 2_000, 2**14  # multiplications that an entry must be worth; pairs of rows
_MOST_KNOWN, _LONGEST_KNOWN = 512, 16  # witnesses that are tried on other labellings; their rows


@dataclass(frozen=True, eq=False)
class Verdicts:
    """Labellings that were settled alike. All of it is proved.

    A "yes" has `planes`, a "no" has a `witness` for all or else is proved to have an exact one
    among the rows `kept`, and a labelling that was solved alone has its `decision` instead.
    """

    labellings: Indices
    separable: bool | None
    steps: Array | None = None  # of the shared iteration
    planes: Floats | None = None  # a column for each, with its intercept (perhaps 0) last
    margins: Floats | None = None
    witness: Witness | None = None
    kept: Kept | None = None  # all rows, with planes that are not constant
    decision: Decision | None = None
    seconds: float = 0.0  # for each


def decide_many(
    points: Source,
    intercept: bool,
    signs_of: SignsOf,
    count: int,
    budget: Budget,
    method: Method | None = None,
    seed: int = 0,
    *,
    n_jobs: int | None = None,
    start_of: Callable[[int], Array | None] | None = None,
    with_witnesses: bool = False,
) -> Iterator[Verdicts]:
    """Verdicts as they come, the cheap ones first. A labelling that time ran out before has none.

    `signs_of` may be asked for a labelling more than once. One that has a start is solved alone.
    `with_witnesses` works out every witness now.
    """
    method = method or Auto()
    batch = _Batch(points, intercept, method, seed, count, with_witnesses, budget)
    size = _block_size(points)
    with suppress(OutOfTime):
        for first in range(0, count, size):
            budget.check()
            started, labellings = perf_counter(), np.arange(first, min(count, first + size))
            if start_of is not None:
                starts = {j: w for j in labellings.tolist() if (w := start_of(j)) is not None}
                batch.left |= starts
                labellings = np.setdiff1d(labellings, list(starts))
            found: list[Verdicts] = []
            with suppress(OutOfTime):
                found.extend(batch.together(_Open(labellings, signs_of(labellings))))
            alone = sum(v.seconds for v in found)
            share = max(0.0, perf_counter() - started - alone) / max(1, len(labellings))
            yield from (replace(v, seconds=v.seconds + share) for v in found)
    waiting = ((j, signs_of(np.array([j]))[:, 0], w) for j, w in sorted(batch.left.items()))
    yield from run_jobs(batch.solver.alone, waiting, n_jobs if len(batch.left) > 1 else 1, budget)


def _block_size(points: Source) -> int:
    size = max(_LEAST_BLOCK, _BLOCK_ENTRIES // points.shape[0])
    return max(1, min(size, _MOST_ENTRIES // points.shape[0]))


class _Solver(NamedTuple):
    """All that a worker needs."""

    points: Source
    intercept: bool
    method: Method
    seed: int

    def system(self, signs: Array) -> System:
        return System(self.points, np.ascontiguousarray(signs), self.intercept)

    def alone(self, job: tuple[int, Array, Array | None], budget: Budget) -> Verdicts:
        j, signs, start = job
        return _lone(j, decide(self.system(signs), budget, self.method, self.seed, start=start))


def _lone(j: int, found: Decision) -> Verdicts:
    separable = found.hyperplane is not None if found.stop is Stop.PROVED else None
    return Verdicts(np.array([j]), separable, decision=found, seconds=found.seconds.total)


@dataclass
class _Open:
    """The labellings of a block that have no verdict yet."""

    labellings: Indices
    signs: Array
    starts: Floats | None = None

    def __len__(self) -> int:
        return len(self.labellings)

    def pop(self, chosen: Array) -> Indices:
        popped, rest = self.labellings[chosen], np.flatnonzero(~chosen)
        self.labellings, self.signs = self.labellings[rest], self.signs.take(rest, axis=1)
        self.starts = None if self.starts is None else self.starts.take(rest, axis=1)
        return popped

    def refuted_by(self, witness: Witness, pattern: Array) -> Iterator[Verdicts]:
        """An exact witness serves all that label its rows as `pattern` does, or the other way."""
        agreement = (self.signs[witness.rows] * pattern[:, None]).sum(axis=0, dtype=np.int8)
        if (chosen := np.abs(agreement) == len(pattern)).any():
            yield Verdicts(self.pop(chosen), False, witness=witness)


@dataclass
class _Batch:
    """What one block of labellings hands on to the next."""

    points: Source
    intercept: bool
    method: Method
    seed: int
    count: int
    with_witnesses: bool
    budget: Budget
    left: dict[int, Array | None] = field(default_factory=dict)  # with a start for each
    known: list[tuple[Witness, Array]] = field(default_factory=list)
    shared: dict[int, Shared | None] = field(default_factory=dict)  # by the number of rows
    compiled: Tiny | None = None

    @cached_property
    def solver(self) -> _Solver:
        return _Solver(self.points, self.intercept, self.method, self.seed)

    @cached_property
    def lenient(self) -> Budget:
        """For proofs, so that what was found in time is not lost."""
        return Budget(self.budget.remaining + GRACE)

    def together(self, block: _Open) -> Iterator[Verdicts]:
        stages = [self._constants]
        if self.compiled is not None:
            stages += [self._in_loops]
        if isinstance(self.method, Auto):
            stages += [self._known_witnesses, self._equal_rows, self._on_a_sample, self._on_all]
            stages += [self._in_turn] * self._is_tiny
        for stage in stages:
            if len(block):
                yield from stage(block)
        for place, j in enumerate(block.labellings.tolist()):
            self.left[j] = None if block.starts is None else block.starts[:, place].copy()

    @property
    def _width(self) -> int:
        return self.points.shape[1] + self.intercept

    @property
    def _is_tiny(self) -> bool:
        """Whether a solve costs less than sending it to a worker."""
        return self.points.shape[0] * self._width**2 <= MOST_WORK

    @property
    def _may_compile(self) -> bool:
        has_time = self.budget.remaining > _SECONDS_TO_COMPILE
        is_plain = 1e-150 < self.points.magnitude < 1e150 and not self.with_witnesses
        return self.compiled is None and has_time and is_plain

    def _constants(self, block: _Open) -> Iterator[Verdicts]:
        """The intercept alone puts every row on one side, whatever the numbers are."""
        if self.intercept and (chosen := (block.signs == block.signs[0]).all(axis=0)).any():
            planes = np.zeros((self._width, np.count_nonzero(chosen)))
            planes[-1] = block.signs[0, chosen]
            margins = np.full(planes.shape[1], np.inf)
            yield Verdicts(block.pop(chosen), True, planes=planes, margins=margins)

    def _known_witnesses(self, block: _Open) -> Iterator[Verdicts]:
        for witness, pattern in self.known:
            yield from block.refuted_by(witness, pattern)

    def _learn(self, block: _Open, witness: Witness, signs: Array) -> Iterator[Verdicts]:
        if not witness.up_to_rounding and len(witness.rows) <= _LONGEST_KNOWN:
            pattern = signs[witness.rows]
            for verdicts in block.refuted_by(witness, pattern):
                if len(self.known) < _MOST_KNOWN:
                    self.known.append((witness, pattern))
                yield verdicts

    @cached_property
    def _twins(self) -> tuple[Indices, Indices]:
        """Rows that seem to repeat an earlier one, and that one."""
        points = self.points
        most = min(_MOST_ENTRIES, self.count * lone_cost(points) / _HASHING)
        spans = points.spans() if points.shape[0] * points.entries_per_row <= most else ()
        hashes = [row_hashes(points.take(rows)) for rows in spans] or [np.zeros(0, np.uint64)]
        _, firsts, kinds = np.unique(np.concatenate(hashes), return_index=True, return_inverse=True)
        later = np.flatnonzero(firsts[kinds] != np.arange(len(kinds)))[:_MOST_TWINS]
        return later, firsts[kinds[later]]

    def _equal_rows(self, block: _Open) -> Iterator[Verdicts]:
        later, earlier = self._twins
        differ = block.signs[later] != block.signs[earlier]
        while (counts := differ.sum(axis=1)).any():
            self.budget.check()
            pair = int(counts.argmax())
            signs = block.signs[:, differ[pair].argmax()]
            rows = np.array([earlier[pair], later[pair]])
            if not (witness := prove_witness(self.solver.system(signs), rows, self.lenient)):
                return
            yield from self._learn(block, witness, signs)
            differ = block.signs[later] != block.signs[earlier]

    def _on_a_sample(self, block: _Open) -> Iterator[Verdicts]:
        """In tall data a few rows for each column refute most labellings that can be refuted."""
        if self.points.shape[0] > 16 * self._width + 256 and not self.with_witnesses:
            yield from self._reflected(block, 5 * self._width + 32)

    def _on_all(self, block: _Open) -> Iterator[Verdicts]:
        """Past so many rows a lone solve's working set is quicker, and sooner if it is needed for
        each witness anyway."""
        if self.points.shape[0] <= (8 if self.with_witnesses else 40) * self._width + 256:
            yield from self._reflected(block, self.points.shape[0])

    def _share(self, size: int) -> Shared | None:
        points = self.points
        fits = size * points.entries_per_row <= _MOST_ENTRIES and 1e-150 < points.magnitude < 1e150
        pays = 2 * sharing_cost(points, size) < self.count * lone_cost(points)
        if fits and pays and min(size, self._width) <= LARGEST_ORDER:
            rows = np.sort(np.random.default_rng(self.seed).choice(points.shape[0], size, False))
            with suppress(OutOfMemory):
                return Shared(points, rows, self.intercept, not self.with_witnesses, self.budget)
        return None

    def _reflected(self, block: _Open, size: int) -> Iterator[Verdicts]:
        if size not in self.shared:
            self.shared[size] = self._share(size)
        if (shared := self.shared[size]) is not None:
            yield from self._proved(block, shared.attempt(block.signs, self.budget), shared.kept)

    def _in_loops(self, block: _Open) -> Iterator[Verdicts]:
        tiny = self.compiled = self.compiled or Tiny(self.points, self.intercept, self.budget)
        yield from self._proved(block, tiny.attempt(block.signs, self.budget), tiny.kept)

    def _proved(self, block: _Open, found: Attempt, kept: Kept) -> Iterator[Verdicts]:
        is_whole = len(kept.rows) == len(block.signs)
        is_done, labellings, signs = found.is_refuted.copy(), block.labellings, block.signs
        if is_done.any():
            yield Verdicts(labellings[is_done], False, found.steps[is_done], kept=kept)
        if is_whole and len(places := np.flatnonzero(found.separates)):
            planes = np.zeros((self.points.shape[1] + 1, len(places)))
            planes[: self._width] = found.planes[:, places]
            margins = proved_margins(kept.points, signs[:, places], planes, self.lenient)
            if (holds := ~np.isnan(margins)).any():
                places, parts = places[holds], (planes[:, holds], margins[holds])
                is_done[places] = True
                yield Verdicts(labellings[places], True, found.steps[places], *parts, kept=kept)
        for place in np.flatnonzero(found.is_frail & ~is_done) if is_whole else ():
            system, steps = self.solver.system(signs[:, place]), int(found.steps[place])
            if decision := _too_coarse(system, found.planes[:, place], steps, self.lenient):
                is_done[place] = True
                yield _lone(labellings[place], decision)
        for place in np.flatnonzero(found.nearly):
            system, weights = self.solver.system(signs[:, place]), found.weights[:, place]
            if decision := _up_to_rounding(system, kept.rows, weights, self.budget):
                is_done[place] = True
                yield _lone(labellings[place], decision)
        block.starts = np.where(np.isfinite(found.planes).all(axis=0), found.planes, 0)
        block.pop(is_done)

    def _in_turn(self, block: _Open) -> Iterator[Verdicts]:
        """Among few rows, one labelling's witness refutes many others."""
        block.starts, at_first, solves = None, len(block), 0
        blocks_left = (self.count - block.labellings[0]) / _block_size(self.points)
        while len(block):
            self.budget.check()
            if (solves := solves + 1) == _TRIAL and self._may_compile:
                rate = solves / (at_first - len(block))
                if rate * max(len(block), at_first * blocks_left) > _WORTH_COMPILING:
                    yield from self._in_loops(block)
                    continue
            signs = block.signs[:, 0]
            (j,) = block.pop(np.arange(len(block)) == 0)
            yield (verdicts := self.solver.alone((j, signs, None), self.budget))
            if verdicts.decision and (witness := verdicts.decision.witness):
                yield from self._learn(block, witness, signs)


def _too_coarse(system: System, w: Floats, steps: int, budget: Budget) -> Decision | None:
    """Given a plane that seems to separate only the stored numbers, and that no other does more."""
    found = Decision(Proposal(steps, "no plane survives rounding"), Stop.TOO_COARSE)
    if is_coarse(system) and np.isfinite(w).all():
        found.accept(prove_plane(system, plane_from(w, system.intercept), budget))
    return found if found.frail else None


def _up_to_rounding(
    system: System, rows: Indices, weights: Array, budget: Budget
) -> Decision | None:
    """For columns that depend on each other but for rounding, which no exact witness can use."""
    started = perf_counter()
    with suppress(OutOfMemory):
        if witness := near_witness(system, rows, weights.astype(np.float64), budget):
            seconds = Seconds(0.0, perf_counter() - started)
            return Decision(Proposal(0, "not separable"), Stop.PROVED, seconds, witness=witness)
    return None
