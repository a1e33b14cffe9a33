"""The quick stages of `auto`, which settle most data: short cuts, and Newton's method."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from separability._numeric.arrays import Indices, matvec
from separability._numeric.normal_equations import LARGEST_FACTOR
from separability._numeric.squared_hinge import Iterate, newton_steps, pruned
from separability._solve import direct
from separability._solve.conflicts import crowded_subsets, heavy_windows, opposite_rows
from separability._solve.interior import (
    InteriorPoint,
    is_affordable,
    takes_all_rows,
    witnesses_among,
)
from separability._solve.protocol import Proposal
from separability._solve.search import MOST_ENTRIES, Outcome, Search, Stage

_WIDE = 300  # rows and columns, from which a factorisation costs more than the Python around it
_LOCAL_DENSITY = 0.1  # sparser rows are searched for local conflicts
_FIRST_LOOK, _LATER_LOOK = 600, 1500  # the largest order of a local problem
# Short steps. After a few, many more rows at once save solving this hard twice. The interior point
# takes over soon if it is cheap, and late if it is not.
_JAMMED, _SOON, _LATE = 5, 8, 30
_WIDENING = 8  # batches
_NEARLY = 1e-6  # an imbalance at which the residual is close to a witness
_HEAVY = 1e-4  # beside the largest residual
# Ridges: at which conflicts begin to stand out; at which the active rows are tried alone; and below
# which it is lost in the Gram matrix's rounding.
_LOOK_BELOW, _PRUNE_BELOW, _LEAST_USEFUL = 1e-3, 1e-5, 1e-9
_WORTH_PRUNING = 200  # columns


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
    for pair in opposite_rows(search.work.A):
        yield search.witness(search.rows[pair])
    return False


def local_conflicts(search: Search) -> Outcome:
    """Sparse rows that share their columns often conflict among themselves."""
    work, (count, width) = search.work, search.work.A.shape
    if work.density < _LOCAL_DENSITY and not work.is_banded:
        order = min(_FIRST_LOOK, width // 2)
        yield from _locally(search, crowded_subsets(work.A, np.arange(count), order, search.budget))
    return False


class SquaredHinge:
    """Newton's method, from the last round's plane. It retires once it meets a hard case."""

    def __init__(self) -> None:
        self.ridge: float | None = None  # where the last round ended
        self.has_widened = self.has_retired = False

    def __call__(self, search: Search) -> Outcome:
        if self.has_retired:
            return False
        work, (count, width) = search.work, search.work.A.shape
        is_wide = min(count, width) > _WIDE and not work.is_banded
        is_patient, can_hand_over = is_wide or not takes_all_rows(search), is_affordable(search)
        next_look = _LOOK_BELOW * is_wide
        for found in _with_pruning(search, self._start(search)):
            search.steps, self.ridge = search.steps + (found.steps > 0), found.ridge
            if found.residual is None:
                if (yield from search.offer(*work.plane(found.w))):
                    return True
                break
            if found.short_steps == _JAMMED and is_wide and self._widen(search, found):
                return True
            if found.ridge < next_look and found.residual.max() > 0.9:
                # A local conflict stands out long before the other residuals have died away.
                next_look, rows = found.ridge / 10, _heavy(found, np.sqrt(found.ridge))
                if work.density < _LOCAL_DENSITY or len(rows) < min(count, width) // 10:
                    order = min(count // 4, width // 4, _LATER_LOOK)
                    yield from _locally(search, crowded_subsets(work.A, rows, order, search.budget))
            if found.imbalance < _NEARLY:
                if not (work.hides_columns or work.is_banded):
                    rows, weights = _heavy(found), work.scaling.original_weights(found.residual)
                    yield from witnesses_among(search, work.rows[rows], weights[rows])
                break
            if can_hand_over and _is_stuck(found, is_patient):
                break
        # A band's conflicts are among neighbours. Together, many would make a large dense problem.
        if work.is_banded and found.residual is not None and found.residual.sum() > _WIDE:
            yield from _locally(search, heavy_windows(work.A, found.residual), InteriorPoint)
        search.plane = work.plane(found.w)[0]
        search.best = search.plane if search.best is None else search.best
        self.has_retired = not search.add_tier()
        return not self.has_retired

    @np.errstate(all="ignore")
    def _start(self, search: Search) -> Iterate:
        work, zero = search.work, Iterate(np.zeros(search.work.A.shape[1]))
        if search.plane is None:
            return zero
        v = work.coordinates(search.plane)
        if self.ridge is not None:
            return Iterate(v, self.ridge).resumed(v)
        # Scale a plane from elsewhere so that about as many rows as columns are inside the hinge.
        scores = np.sort(matvec(work.A, v))
        scores = scores[scores > 0]
        if len(scores) and np.isfinite(v := v / scores[min(len(v), len(scores) // 2)]).all():
            return Iterate(v, min(_LOOK_BELOW, float(1 / (v @ v)))).resumed(v)
        return zero

    def _widen(self, search: Search, found: Iterate) -> bool:
        """Once, take in the rows nearest to a rough plane."""
        system, work = search.system, search.work
        if self.has_widened or len(search.rows) == system.shape[0]:
            return False
        batches = MOST_ENTRIES / (work.density * system.shape[1] * search.batch)
        wanted = int(np.clip(batches, 2, _WIDENING) * search.batch)
        self.has_widened, search.plane = True, work.plane(found.w)[0]
        return search.add(system.scan(search.plane, search.budget, wanted, np.inf).rows)


def _is_stuck(found: Iterate, is_patient: bool) -> bool:
    if not is_patient:
        return found.short_steps >= _SOON or found.ridge < _LEAST_USEFUL
    # Rows to spare, and a ridge that still holds the plane back, mean ill conditioning.
    is_squeezed = found.ridge < _LEAST_USEFUL and len(_heavy(found)) > 1.2 * len(found.w)
    return found.short_steps >= _LATE or (is_squeezed and not found.short_steps)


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


def _heavy(found: Iterate, share: float = _HEAVY) -> Indices:
    assert found.residual is not None
    return np.flatnonzero(found.residual > share * found.residual.max())


def _locally(
    search: Search, subsets: Iterator[Indices], *more: Callable[[], Stage]
) -> Iterator[Proposal]:
    """Search small parts of the working set for a witness."""
    for subset in subsets:
        if len(chosen := search.rows[subset]) == search.system.shape[0]:
            return
        inner = Search(search.system.subset(chosen), search.budget, search.rng)
        inner.steps = search.steps
        for proposal in inner.run([least_squares, SquaredHinge(), *(make() for make in more)]):
            if proposal.rows is None:
                break
            yield replace(proposal, rows=chosen[proposal.rows])
        search.steps = inner.steps
