"""The floating-point search of `auto`: solve a working set, then grow it or change its frame."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from separability._budget import Budget, OutOfMemory
from separability._data.system import System
from separability._numeric.arrays import Array, Block, Floats, Indices, dot, matvec
from separability._numeric.normal_equations import LARGEST_FACTOR
from separability._numeric.span import THIN
from separability._numeric.squared_hinge import CLEAR, Iterate, newton_steps, pruned
from separability._numeric.support import NEGLIGIBLE, irreducible_support
from separability._proof.hyperplane import inspect_plane, plane_from
from separability._solve import direct
from separability._solve.conflicts import crowded_subsets, opposite_rows
from separability._solve.dependence import Dependence
from separability._solve.interior_point import interior_steps
from separability._solve.protocol import Proposal
from separability._solve.working_set import Frame, Position, WorkingSet

_LOCAL_DENSITY = 0.1  # sparser rows are searched for local conflicts
_FIRST_LOOK = 600  # the largest order of a local problem, before anything hints at a conflict
_MOST_ENTRIES = 8e6  # of a working set that is larger than it must be
_JAMMED = 5  # short steps, after which many more rows at once save solving this hard twice
_NEARLY = 1e-6  # an imbalance at which the residual is close to a witness
_PRUNE_BELOW = 1e-5  # a ridge
_HEAVY = 1e-4  # beside the largest residual
_LEAST_USEFUL_RIDGE = 1e-9  # a smaller one is soon lost in the Gram matrix's rounding
_MOST_STRETCHES = 12
_PATIENCE = 30  # short steps, which cost a fair part of what the interior-point method does
_CHEAP_ORDER = 200
_WIDE = 300  # columns; with fewer, many short steps and small rounds cost next to nothing

_Step = Generator[Proposal, None, bool]  # which returns whether the search goes on


class Search:
    """At most d + 2 rows settle the answer, and this looks for them."""

    def __init__(
        self,
        system: System,
        budget: Budget,
        rng: np.random.Generator,
        start: Floats | None = None,
        rounding_suffices: bool = False,
        is_local: bool = False,
    ) -> None:
        self.system, self.budget, self.rng = system, budget, rng
        self.start, self.rounding_suffices = start, rounding_suffices
        count, width = system.shape
        self.batch = 3 * width // 2 + 200
        self.rows = np.arange(count) if is_local else _sample(system, self.batch, rng)
        self.is_local, self.rows_looked_at = is_local, 0
        self.frame, self.stretches = Frame(tiers=width if is_local else 1), 0
        self.position, self.found = Position(np.zeros(width)), Iterate(np.zeros(0))
        self.likely_active: Array | None = None  # rows, from before the last stretch
        self.core: Indices | None = None  # the last rows that were taken for a witness
        self.steps = 0
        self.best: Floats | None = None
        self.fewest_errors = count + 1
        self.widenings = 0
        self.may_polish = count <= 64 * self.batch

    def in_floating_point(self) -> Iterator[Proposal]:
        """Ends, unless a proposal is proved first, when floating point can do no more."""
        work = self._first_working_set()
        while (yield from self._round(work)):
            del work  # before the next one takes its memory
            work = WorkingSet(self.system, self.rows, self.frame, self.budget)

    def _first_working_set(self) -> WorkingSet:
        """A sample; all the rows if they are very sparse; or those nearest a given plane."""
        system, (count, width) = self.system, self.system.shape
        if self.start is not None and len(self.rows) < count:
            nearest = system.scan(self.start, self.budget, self.batch, below=np.inf).rows
            self.rows = np.union1d(nearest, [system.signs.argmin(), system.signs.argmax()])
        work = WorkingSet(system, self.rows, self.frame, self.budget)
        entries = work.density * work.A.shape[1] * count
        is_cheap = entries < min(_MOST_ENTRIES, width**3 / 200)  # beside one factorisation
        if len(self.rows) < count and work.density < _LOCAL_DENSITY / 2 and is_cheap:
            self.rows = np.arange(count)
            work = WorkingSet(system, self.rows, self.frame, self.budget)
        if self.start is not None:
            self._begin_near(work, self.start)
        return work

    @np.errstate(all="ignore")
    def _begin_near(self, work: WorkingSet, start: Floats) -> None:
        """Scale a plane so that about as many rows as columns are inside the hinge."""
        v = work.coordinates(Position(start))
        scores = np.sort(matvec(work.A, v))
        scores = scores[scores > 0]
        if len(scores) and np.isfinite(v := v / scores[min(len(v), len(scores) // 2)]).all():
            self.position, self.found = work.position(v), Iterate(v, min(1e-3, float(1 / (v @ v))))

    def _round(self, work: WorkingSet) -> _Step:
        count, width = work.A.shape
        if isinstance(work.A, np.ndarray) and 0 < count * width**2 <= direct.MOST_WORK:
            self.budget.check()
            self.steps += 1
            plane, rows = direct.solved_directly(work.A, room=0)
            if plane is not None:
                return (yield from self._check_plane(work, plane))
            if rows is not None and not work.hides_columns:
                yield self._witness(work, rows)
        if not work.hides_columns and (pair := opposite_rows(work.A)) is not None:
            yield self._witness(work, pair)
        if work.density < _LOCAL_DENSITY and count > self.rows_looked_at:
            self.rows_looked_at = count
            yield from self._locally(work, np.arange(count), min(_FIRST_LOOK, width // 2))
            if min(count, width) > LARGEST_FACTOR and not self.is_local:
                yield Proposal(self.steps, "no small witness", long_search=True)

        start = self.found.resumed(work.coordinates(self.position))._replace(steps=0)
        return (yield from self._descend(work, start))

    def _descend(
        self, work: WorkingSet, start: Iterate, whitening: Dependence | None = None
    ) -> _Step:
        """Follow the iterates, and act on what their residual shows on the way."""
        A, (count, width) = work.A if whitening is None else whitening.whitened(), work.A.shape
        next_look = 1e-3 if min(count, width) > 100 and whitening is None else 0.0
        nearly, least_ridge = _NEARLY, _LEAST_USEFUL_RIDGE
        for found in self._iterates(A, start):
            self.found = found._replace(w=whitening.unwhitened(found.w)) if whitening else found
            self.steps += found.steps > 0
            if found.residual is None:
                return (yield from self._check_plane(work, self.found.w))
            if found.short_steps == _JAMMED and self._widen(work):
                return True
            if found.ridge < next_look and found.residual.max() > 0.9:
                # A local conflict stands out long before the other residuals have died away.
                next_look, rows = found.ridge / 10, self._heavy(np.sqrt(found.ridge))
                if work.density < _LOCAL_DENSITY or len(rows) < min(count, width) // 10:
                    yield from self._locally(work, rows, min(count, width, 6000) // 4)
            # Rows to spare, and a ridge that still holds the plane back, mean ill conditioning.
            squeezed = found.ridge < least_ridge and len(self._heavy(_HEAVY)) > 1.2 * width
            squeezed &= not found.short_steps or self.stretches > 0
            if not (found.imbalance < nearly or squeezed):
                continue
            if work.hides_columns:
                break
            nearly, least_ridge = min(nearly, found.imbalance / 100), 0.0
            dependence = yield from self._examine(work)
            if dependence is not None and dependence.is_thin:
                return (yield from self._stretch(dependence))
            if dependence is not None and squeezed and found.imbalance > _NEARLY and not whitening:
                self.likely_active = found.residual > 0
                return (yield from self._descend(work, Iterate(0 * found.w, 1e-3), dependence))
        return (yield from self._check_residual(work))

    def _iterates(self, A: Block, start: Iterate) -> Iterator[Iterate]:
        """Newton's method until it jams, and then the interior-point method."""
        count, width = A.shape
        likely_active, self.likely_active = self.likely_active, None
        may_prune = _CHEAP_ORDER <= width <= LARGEST_FACTOR and self.stretches < 2
        for start in newton_steps(A, start, self.budget, likely_active):  # noqa: B020
            spare = start.residual is not None and np.count_nonzero(start.residual) > 1.5 * width
            if spare and may_prune and (start.short_steps > 1 or start.ridge < _PRUNE_BELOW):
                may_prune = False
                if (found := pruned(A, start, self.budget)) is not None:
                    self.steps += found.steps - start.steps - 1
                    yield found
            yield start
            is_nearly_done = start.residual is not None and dot(start.residual, start.residual) < 20
            if start.short_steps >= _PATIENCE * (1 + is_nearly_done / 2) and width <= min(
                count, LARGEST_FACTOR
            ):
                break
        else:
            return
        yield from interior_steps(A, matvec(A, start.w), self.budget)

    def _examine(self, work: WorkingSet) -> Generator[Proposal, None, Dependence | None]:
        """Propose a witness among the heavy rows, unless their columns are too thin for one.

        Rows at the hinge's very edge keep Newton's method busy, and a projection needs none.
        """
        rows, weights = self._heavy(_HEAVY), self.found.residual
        assert weights is not None
        dependence = self._dependence(work, rows)
        for _ in range(3):
            if dependence is None or dependence.is_thin:
                break
            cancelling = dependence.cancelling(weights)
            positive = cancelling > NEGLIGIBLE * weights.max()
            if positive.any() and cancelling.min() >= -NEGLIGIBLE * weights.max():
                yield self._witness(work, dependence.support(cancelling))
                break
            if positive.mean() < 0.8:
                break
            dependence = self._dependence(work, dependence.among[positive])
        return dependence

    def _check_plane(self, work: WorkingSet, v: Floats) -> _Step:
        """Add the rows that the working set's plane fails, or else propose it."""
        if self.is_local:
            return False
        self.position = work.position(v)
        w = work.plane(self.position)
        more = self._failed_rows(work, w) if len(self.rows) < self.system.shape[0] else ()
        if len(more):
            self.rows = np.union1d(self.rows, more)
            return True
        yield Proposal(self.steps, "separable", plane=w)
        return self._lift_floor(work)

    def _failed_rows(self, work: WorkingSet, w: Floats | Sequence[Fraction]) -> Indices:
        system, none = self.system, np.zeros(0, np.intp)
        if not isinstance(w, np.ndarray):  # float scores would be noise
            plane = plane_from(w, system.intercept)
            failing = inspect_plane(system, plane, self.budget, self.batch).failing
            self.budget.report(f"{len(self.rows):,} rows solved, {len(failing):,} more failed")
            return np.setdiff1d(failing[: 2 * self.batch], self.rows)
        if not np.isfinite(w).all():
            return none
        hinge = self.position.factor * float(work.scaling.norms.mean())
        enough = 2 * self.batch  # a poor plane shows these in a small part of the data
        scan = system.scan(w, self.budget, self.batch, hinge, enough)
        self.budget.report(f"{len(self.rows):,} rows solved, {scan.errors:,} more failed")
        if min(scan.errors, enough) <= self.fewest_errors:
            self.best, self.fewest_errors = w, min(scan.errors, enough)
        if not len(scan.rows) or scan.rows[0] in self.rows:
            return none
        if not scan.errors:  # one more round is cheap, and keeps the plane off an unseen row
            if not (self.may_polish and scan.scores[0] < CLEAR * hinge / 2):
                return none
            self.may_polish = False
        return scan.rows

    def _widen(self, work: WorkingSet) -> bool:
        """Take in the rows nearest to a rough plane, and later those nearest a better one."""
        count, width = self.system.shape
        if self.widenings == 2 or width < _WIDE or len(self.rows) == count:
            return False
        wanted = int(_MOST_ENTRIES * (3 if self.widenings else 1) / (work.density * width))
        wanted = max(2 * self.batch, wanted if self.widenings else min(wanted, 8 * self.batch))
        self.position = work.position(self.found.w)
        if not isinstance(w := work.plane(self.position), np.ndarray):
            return False
        self.widenings += 1
        self.rows = np.union1d(self.rows, self.system.scan(w, self.budget, wanted, np.inf).rows)
        return True

    def _check_residual(self, work: WorkingSet) -> _Step:
        """Newton's method has ended with no plane. Propose its witness, or mend what stopped it."""
        self.position = work.position(self.found.w)
        if self.best is None and isinstance(w := work.plane(self.position), np.ndarray):
            self.best = w
        if self._lift_floor(work):
            return True
        assert self.found.residual is not None
        heavy = self._heavy(NEGLIGIBLE)
        if not len(heavy):
            return False
        suspects = [heavy]
        if self.found.imbalance < 1e-9 or min(len(heavy), work.A.shape[1]) <= _CHEAP_ORDER:
            suspects.append(irreducible_support(work.A, self.found.residual, self.budget))
            yield self._witness(work, suspects[-1])
        for rows in suspects:
            dependence = self._dependence(work, rows)
            if dependence is not None and dependence.is_thin:
                return (yield from self._stretch(dependence))
        return False

    def _lift_floor(self, work: WorkingSet) -> bool:
        """Let planes use the next tier of tiny columns, if there is one."""
        if work.hides_columns:
            self.frame = self.frame._replace(tiers=self.frame.tiers + 1)
            self.found = Iterate(self.found.w)
        return work.hides_columns

    def _dependence(self, work: WorkingSet, rows: Indices) -> Dependence | None:
        """None where a stretch could not follow."""
        if self.stretches == _MOST_STRETCHES or np.abs(work.scaling.powers).max() > 400:
            return None
        # Rounding in the directions leaves some dependence, which more stretches would only chase.
        thin = THIN if self.stretches < 3 else THIN / 30
        try:
            return Dependence(work, rows, self.rng, thin) if min(work.A.shape) else None
        except OutOfMemory:
            return None

    def _stretch(self, dependence: Dependence) -> _Step:
        """These rows cancel up to rounding. Say so, then magnify what is left of them."""
        work, span, residual = dependence.work, dependence.span, self.found.residual
        assert residual is not None
        if not self.stretches and (self.rounding_suffices or len(span.basis) <= _CHEAP_ORDER):
            weights = dependence.cancelling(residual)
            if weights.max() > 0:
                yield replace(self._witness(work, dependence.support(weights)), nearly=True)
        self.budget.report(f"stretching columns that depend on others, on {len(self.rows):,} rows")
        try:
            self.frame = dependence.stretched()
        except OutOfMemory:
            return False
        self.stretches += 1
        self.position, self.found = Position(np.zeros_like(self.position.w)), Iterate(np.zeros(0))
        if 10 * len(span.others) < len(span.basis):  # so little changes that the rows stay
            self.likely_active, self.found = residual > 0, Iterate(np.zeros(0), ridge=1e-6)
            if len(dependence.among) > 2 * work.A.shape[1] and self.stretches == 1:
                # Enough to hold a witness. The others could be huge in the new columns.
                self.rows, self.likely_active = work.rows[dependence.among], None
        return True

    def _locally(self, work: WorkingSet, rows: Indices, largest_order: int) -> Iterator[Proposal]:
        """Search small parts of these rows for a witness."""
        if self.is_local:
            return
        for subset in crowded_subsets(work.A, rows, largest_order, self.budget):
            chosen = work.rows[subset]
            part = self.system.subset(chosen)
            inner = Search(part, self.budget, self.rng, None, self.rounding_suffices, is_local=True)
            inner.steps = self.steps
            for proposal in inner.in_floating_point():
                yield replace(proposal, rows=chosen[proposal.rows])
            self.steps = inner.steps

    def _heavy(self, share: float) -> Indices:
        assert self.found.residual is not None
        return np.flatnonzero(self.found.residual > share * self.found.residual.max())

    def _witness(self, work: WorkingSet, support: Indices) -> Proposal:
        self.core = np.sort(work.rows[support])
        return Proposal(self.steps, "not separable", rows=self.core)


def _sample(system: System, size: int, rng: np.random.Generator) -> Indices:
    count = system.shape[0]
    if count <= 2 * size:
        return np.arange(count)
    one_of_each_class = [system.signs.argmin(), system.signs.argmax()]
    return np.union1d(rng.choice(count, size, replace=False, shuffle=False), one_of_each_class)
