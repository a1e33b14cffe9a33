"""The stages of `auto`, cheapest first. Each gets its turn if those before it settled nothing."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Protocol

import numpy as np

from separability._account import Stop
from separability._budget import OutOfMemory
from separability._data.moved import is_coarse
from separability._data.numbers import DOUBLE, SINGLE
from separability._numeric.arrays import Floats, Indices, matvec
from separability._numeric.normal_equations import LARGEST_FACTOR
from separability._numeric.squared_hinge import Iterate, newton_steps, pruned
from separability._solve import direct
from separability._solve.conflicts import crowded_subsets, opposite_rows
from separability._solve.exact import decide_exactly
from separability._solve.interior_point import Balance, Path, Plane, projected
from separability._solve.protocol import Proposal
from separability._solve.search import MOST_ENTRIES, Outcome, Search

_LOCAL_DENSITY = 0.1  # sparser rows are searched for local conflicts
_FIRST_LOOK, _LATER_LOOK = 600, 1500  # the largest order of a local problem
_JAMMED = 5  # short steps, after which many more rows at once save solving this hard twice
_WIDE = 300  # columns; with fewer, small rounds cost next to nothing
_PATIENCE, _WIDE_PATIENCE = 8, 30  # short steps
_NEARLY = 1e-6  # an imbalance at which the residual is close to a witness
_HEAVY = 1e-4  # beside the largest residual
_PRUNE_BELOW, _LEAST_USEFUL_RIDGE = 1e-5, 1e-9
_WORTH_PRUNING = 200  # columns
_ALL_AT_ONCE = 4  # times the working set
_NOT_LOCALLY = "local conflicts", "interior point", "exact arithmetic"


class Stage(Protocol):
    def __call__(self, search: Search, /) -> Outcome: ...


def least_squares(search: Search) -> Outcome:
    """A tiny working set takes one call of non-negative least squares."""
    work = search.work
    count, width = work.A.shape
    if not (isinstance(work.A, np.ndarray) and 0 < count * width**2 <= direct.MOST_WORK):
        return False
    search.steps += 1
    v, rows = direct.solved_directly(work.A, room=0)
    if v is not None:
        return (yield from search.offer(*work.plane(v)))
    if rows is not None and not work.hides_columns:
        yield search.witness(work.rows[rows])
    return False


def equal_rows(search: Search) -> Outcome:
    """One point with both labels is a witness."""
    if not search.work.hides_columns and (pair := opposite_rows(search.work.A)) is not None:
        yield search.witness(search.rows[pair])
    return False


def local_conflicts(search: Search) -> Outcome:
    """Sparse rows that share their columns often conflict among themselves."""
    count, width = search.work.A.shape
    if search.work.density < _LOCAL_DENSITY and not search.work.is_banded:
        yield from _locally(search, np.arange(count), min(_FIRST_LOOK, width // 2))
    return False


class SquaredHinge:
    """Newton's method, which is quickest on most data. It retires once it meets a hard case."""

    def __init__(self) -> None:
        self.ridge: float | None = None  # where the last round ended
        self.widenings, self.has_retired = 0, False

    def __call__(self, search: Search) -> Outcome:
        if self.has_retired:
            return False
        work, (count, width) = search.work, search.work.A.shape
        is_dear = min(count, width) > _WIDE and not work.is_banded
        next_look, patience = (1e-3, _WIDE_PATIENCE) if is_dear else (0.0, _PATIENCE)
        for found in _with_pruning(search, self._start(search)):
            search.steps += found.steps > 0
            self.ridge = found.ridge
            if found.residual is None:
                if (yield from search.offer(*work.plane(found.w))):
                    return True
                break
            if found.short_steps == _JAMMED and self._widen(search, found):
                return True
            if found.ridge < next_look and found.residual.max() > 0.9:
                # A local conflict stands out long before the other residuals have died away.
                next_look, rows = found.ridge / 10, _heavy(found, np.sqrt(found.ridge))
                if work.density < _LOCAL_DENSITY or len(rows) < min(count, width) // 10:
                    yield from _locally(search, rows, min(count // 4, width // 4, _LATER_LOOK))
            if found.imbalance < _NEARLY:
                if not work.hides_columns:
                    rows = _heavy(found, _HEAVY)
                    weights = work.scaling.original_weights(found.residual)[rows]
                    yield from _among(search, work.rows[rows], weights)
                if min(count, width) <= LARGEST_FACTOR:
                    break
            is_stuck = found.short_steps >= patience or found.ridge < _LEAST_USEFUL_RIDGE
            if is_stuck and min(count, width) <= LARGEST_FACTOR:
                break
        search.plane = work.plane(found.w)[0]
        search.best = search.plane if search.best is None else search.best
        self.has_retired = not search.add_tier()
        return not self.has_retired

    @np.errstate(all="ignore")
    def _start(self, search: Search) -> Iterate:
        work = search.work
        if search.plane is None:
            return Iterate(np.zeros(work.A.shape[1]))
        v = work.coordinates(search.plane)
        if self.ridge is not None:
            return Iterate(v, self.ridge).resumed(v)
        # Scale a caller's plane so that about as many rows as columns are inside the hinge.
        scores = np.sort(matvec(work.A, v))
        scores = scores[scores > 0]
        if len(scores) and np.isfinite(v := v / scores[min(len(v), len(scores) // 2)]).all():
            return Iterate(v, min(1e-3, float(1 / (v @ v)))).resumed(v)
        return Iterate(np.zeros(len(v)))

    def _widen(self, search: Search, found: Iterate) -> bool:
        """Take in the rows nearest to a rough plane, and later those nearest a better one."""
        (count, width), work, batch = search.system.shape, search.work, search.batch
        if self.widenings == 2 or width < _WIDE or len(search.rows) == count:
            return False
        wanted = int(MOST_ENTRIES * (3 if self.widenings else 1) / (work.density * width))
        wanted = max(2 * batch, wanted if self.widenings else min(wanted, 8 * batch))
        self.widenings += 1
        search.plane = work.plane(found.w)[0]
        return search.add(search.system.scan(search.plane, search.budget, wanted, np.inf).rows)


class InteriorPoint:
    """For thin margins and thin columns, where Newton's active set changes too slowly.

    It asks first what a witness may assume, then what a plane must survive, which is more in half
    precision, and last about the exact numbers.
    """

    def __init__(self) -> None:
        self.asked = 0

    def __call__(self, search: Search) -> Outcome:
        system, budget = search.system, search.budget
        if min(search.work.A.shape) > LARGEST_FACTOR or not search.work.A.shape[1]:
            return False
        if system.shape[0] <= _ALL_AT_ONCE * len(search.rows):
            search.add(np.arange(system.shape[0]))
        fine, deltas = _deltas(search)
        readings = [fine] * (fine is not deltas) + [deltas] + [0 * deltas] * bool(deltas.any())
        with suppress(OutOfMemory):
            for self.asked in range(self.asked, len(readings)):  # noqa: B020
                reading, steps = readings[self.asked], search.steps
                path = Path(system, search.rows, _first_weights(search), reading, budget)
                for found in _quietly(path.follow()):
                    search.steps = steps + path.steps
                    if isinstance(found, Plane):
                        if (yield from search.offer(found.w)):
                            return True
                        if reading is not deltas:
                            break
                    elif reading is deltas and fine is not deltas:
                        yield Proposal(search.steps, "no plane survives rounding", Stop.TOO_COARSE)
                        break
                    else:
                        yield from _witnesses(search, found)
        return False


def exact_arithmetic(search: Search) -> Outcome:
    """The last resort, which always ends."""
    yield Proposal(search.steps, "floating point cannot decide", last_resort=True)
    rows = search.rows if search.core is None else search.core
    try:
        yield from decide_exactly(search.system, rows, search.steps, search.budget)
    except (OutOfMemory, MemoryError) as error:
        claim = str(error) or "exact arithmetic ran out of memory"
        yield Proposal(search.steps, claim, Stop.MEMORY_LIMIT, plane=search.best)
    return False


def stages() -> dict[str, Stage]:
    return {
        "least squares": least_squares,
        "equal rows": equal_rows,
        "local conflicts": local_conflicts,
        "squared hinge": SquaredHinge(),
        "interior point": InteriorPoint(),
        "exact arithmetic": exact_arithmetic,
    }


def run(search: Search, without: tuple[str, ...] = ()) -> Iterator[Proposal]:
    """Go through the stages, and begin again whenever one changes the working set."""
    chosen = [stage for name, stage in stages().items() if name not in without]
    while True:
        for stage in chosen:
            search.budget.check()
            if (yield from stage(search)):
                break
        else:
            return


def _with_pruning(search: Search, start: Iterate) -> Iterator[Iterate]:
    """Newton's iterates, and once, if they have rows to spare, a short cut to their end."""
    A, width = search.work.A, search.work.A.shape[1]
    may_prune = _WORTH_PRUNING <= width <= LARGEST_FACTOR
    for found in newton_steps(A, start, search.budget):
        spare = found.residual is not None and np.count_nonzero(found.residual) > 1.5 * width
        if spare and may_prune and (found.short_steps > 1 or found.ridge < _PRUNE_BELOW):
            may_prune = False
            if (end := pruned(A, found, search.budget)) is not None:
                search.steps += end.steps - found.steps - 1
                yield end
        yield found


def _heavy(found: Iterate, share: float) -> Indices:
    assert found.residual is not None
    return np.flatnonzero(found.residual > share * found.residual.max())


def _locally(search: Search, rows: Indices, largest_order: int) -> Iterator[Proposal]:
    """Search small parts of these rows of the working set for a witness."""
    for subset in crowded_subsets(search.work.A, rows, largest_order, search.budget):
        if len(chosen := search.rows[subset]) == search.system.shape[0]:
            return
        inner = Search(search.system.subset(chosen), search.budget, search.rng)
        inner.steps = search.steps
        for proposal in run(inner, without=_NOT_LOCALLY):
            if proposal.rows is None:
                break
            yield replace(proposal, rows=chosen[proposal.rows])
        search.steps = inner.steps


def _among(search: Search, rows: Indices, weights: Floats) -> Iterator[Proposal]:
    """Witnesses among rows that these weights nearly cancel."""
    deltas = _deltas(search)[0]
    with suppress(OutOfMemory):
        for balance in _quietly(projected(search.system, rows, weights, deltas, search.budget)):
            yield from _witnesses(search, balance)


def _witnesses(search: Search, balance: Balance) -> Iterator[Proposal]:
    """The exact kind if it may be that; up to rounding, few rows first and then all."""
    rows, (kept, weights) = balance.path.rows, balance.on_few_rows()
    yield search.witness(rows[kept], None if balance.is_exact else weights)
    if balance.path.deltas.any():
        yield search.witness(rows, balance.precisely())


def _deltas(search: Search) -> tuple[Floats, Floats]:
    """For each column of A, the δ that a witness may use, and that which a plane must survive."""
    system = search.system
    deltas = np.append(system.points.accuracy(search.budget).deltas, [0.0] * system.intercept)
    return np.where(deltas > SINGLE, DOUBLE, deltas) if is_coarse(system) else deltas, deltas


@np.errstate(all="ignore")
def _first_weights(search: Search) -> Floats:
    """Rows that the last plane cleared easily begin light."""
    work = search.work
    weights = np.ones(len(search.rows))
    if search.plane is not None and WARM:
        scores = matvec(work.A, work.coordinates(search.plane))
        floor = np.sort(np.abs(scores))[min(len(scores) // 2, int(WARM * work.A.shape[1]))]
        weights = np.nan_to_num(1 / np.maximum(scores / floor, 1), nan=1.0).clip(1e-6)
    return work.scaling.original_weights(weights)


WARM = 1


def _quietly(steps: Iterator) -> Iterator:
    """Without numpy's warnings of overflow, which must not stay off while a caller runs."""
    while True:
        with np.errstate(all="ignore"):
            found = next(steps, None)
        if found is None:
            return
        yield found
