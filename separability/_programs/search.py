"""The searches that a linear program comes down to. Each step is a proved halfspace question."""

from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from separability._account import Stop
from separability._budget import Budget, OutOfTime
from separability._data.question import pose_bare
from separability._data.system import System
from separability._numeric.arrays import Array, Floats, Indices
from separability._programs.approach import improvements, inner_point
from separability._programs.regions import Face, Probe, Region, fractions, whole
from separability._solve.driver import Decision, decide
from separability._solve.protocol import Method, may_refute
from separability.methods._table import capped

ROUNDING = 2.0**-44  # a share of a sum's terms that rounding in the data could explain

_FIRST_DROP = 2**10  # the first level lies this many typical distances below the first point
_MOST_CAPPED = 14  # levels on which a method may use all its steps
_NEGLIGIBLE = 2**10  # times ROUNDING: what a relaxed ray's zeros may come out as


class Finding(NamedTuple):
    """A point inside the face, or rows of its region that are proved to conflict, or neither."""

    face: Face
    point: Array | None = None
    conflict: Indices | None = None


class OutOfSteps(Exception):
    """The method has used its allowance for the whole program."""


class Oracle:
    """Puts questions to one method, and counts the work."""

    def __init__(
        self, method: Method, budget: Budget, seed: int, allowance: int | None = None
    ) -> None:
        self.method, self.budget, self.seed, self.allowance = method, budget, seed, allowance
        self.refutes = may_refute(method)
        self.questions = self.iterations = self.capped = 0

    def _decide(self, system: System, method: Method) -> Decision:
        self.budget.check()
        if self.allowance is not None:
            if self.iterations >= self.allowance:
                raise OutOfSteps
            method = capped(method, self.allowance - self.iterations)
        decision = decide(system, Budget(self.budget.remaining), method, self.seed)
        self.questions += 1
        self.iterations += max(0, int(decision.last.iterations))
        self.budget.report(f"{self.questions:,} halfspace questions")
        if decision.stop is Stop.TIME_LIMIT:
            raise OutOfTime
        return decision

    def find(self, rows: Floats, steps: int) -> tuple[Floats | None, bool]:
        """A w with rows·w > 0 within so many steps, and whether a higher cap might find one."""
        decision = self._decide(pose_bare(rows)[0], capped(self.method, steps))
        self.capped = int(decision.stop is Stop.ITERATION_LIMIT)  # only the last one ends a search
        w = decision.hyperplane.coef if decision.hyperplane else None
        return w, bool(self.capped) and decision.last.iterations >= steps

    def ask(self, probe: Probe) -> tuple[Array | None, dict[int, int]]:
        """A proved solution, or the weights of a proved witness, or neither."""
        decision = self._decide(probe.system, self.method)
        self.capped += decision.stop is Stop.ITERATION_LIMIT
        if decision.hyperplane:
            return probe.point(decision.hyperplane.exact), {}
        return None, probe.weights(decision.witness.rows, self.budget) if decision.witness else {}

    def explore(self, region: Region, tight: Indices) -> Finding:
        """Find a point of the region at which the `tight` rows are equalities.

        A witness adds rows up to 0 >= λ t, where λ is the weight of the row t > 0. With that row,
        it is Farkas's proof that there is no point. Without it, its rows are equalities wherever
        they all hold, so they are solved, and the question is asked again in fewer variables.
        """
        face = Face(region, tight, self.budget)
        while True:
            self.budget.check()
            origin = fractions([0] * (len(face.free) - 1) + [1])
            if len(face.broken):
                return Finding(face, conflict=np.union1d(face.tight, face.broken[:1]))
            if not len(face.rows):
                return Finding(face, face.point(origin))
            if self.refutes:
                point, weights = self.ask(Probe(face.rows, origin, region.scale))
            else:
                point, weights = inner_point(self.find, region, face.rows), {}
            if not weights:
                return Finding(face, None if point is None else face.point(point))
            tight = np.union1d(face.tight, face.rows_in(weights))
            if len(face.rows) in weights:
                return Finding(face, conflict=tight)
            # A row with next to no weight is tight only through the rounding of the others.
            shares = abs(region.integers[face.rows_in(weights), :-1]).max(axis=1)
            shares *= np.array(list(weights.values()), dtype=object)
            smaller = Face(region, tight, self.budget)
            if len(smaller.pinned) <= len(face.pinned) or shares.min() / shares.max() < ROUNDING:
                return Finding(face)
            face = smaller


class Descent:
    """Closes the bracket on min c·x over a face, by asking for points with c·x below a level."""

    def __init__(
        self,
        oracle: Oracle,
        face: Face,
        c: Floats,
        start: Array,
        tol: float,
        listener: Callable[["Descent"], None],
    ) -> None:
        self.oracle, self.face, self.tol = oracle, face, Fraction(tol)
        self.cost = face.form(c)
        self.slope = max(map(abs, self.cost[:-1]), default=Fraction(0))
        self.x, self.upper = start, self.value(start)
        self.lower: Fraction | None = None if self.slope else self.upper  # proved
        self.floor = self.lower  # the highest level at which no point was found
        self.drop = self.slope * face.region.scale
        self.unit = min(Fraction(1), self.drop)  # below this, the tolerance is absolute
        self.support = face.tight  # rows of the region that prove `lower`
        self.listener = listener
        listener(self)

    def value(self, x: Array) -> Fraction:
        return (self.cost * x[self.face.free]).sum()

    def near(self, level: Fraction | None, share: Fraction = Fraction(1)) -> bool:
        allowed = share * self.tol * max(self.unit, abs(self.upper))
        return level is not None and self.upper - level <= allowed

    @property
    def closed(self) -> bool:
        return self.near(self.lower)

    def look_far(self) -> None:
        """Try a level so low that most bounded programs refute it."""
        if self.lower is None:
            self.drop *= _FIRST_DROP
            self._try(self.upper - self.drop)

    def close(self) -> None:
        allowance = self.oracle.capped + _MOST_CAPPED
        while not self.closed and self.oracle.capped < allowance:
            if self.floor is None:
                if abs(self.upper) > 2**1024:
                    return
                self.drop = _FIRST_DROP * max(self.drop, abs(self.upper))
                self._try(self.upper - self.drop)
            elif self.near(self.floor, Fraction(1, 4)):
                # A level just under the optimum is the hardest to refute, so step back from it.
                self._try(self.upper - self.tol * max(self.unit, abs(self.upper)) * 7 / 8)
                return
            elif self.floor == self.lower:
                self._try((self.floor + self.upper) / 2)
            else:  # an undecided level costs a whole run, and a point found costs little
                self._try(self.upper - (self.upper - self.floor) / 8)

    def approach(self, enough: Callable[[], bool]) -> None:
        """Improve the point in small steps, with no witness, until `enough` or no step is found."""
        if self.closed or enough():
            return
        face = self.face

        def least(z: Array) -> Fraction:
            return self.tol * max(self.unit, abs((self.cost * z).sum())) / 4

        start = self.x[face.free]
        for z in improvements(self.oracle.find, face.region, face.rows, self.cost, start, least):
            self._accept(face.point(z))
            self.listener(self)
            if enough():
                return

    def _try(self, level: Fraction) -> None:
        face = self.face
        below = -self.cost
        below[-1] += level
        row, multiple = whole(below)
        probe = Probe(
            np.vstack([face.rows, row]), self.x[face.free], (self.upper - level) / self.slope
        )
        point, weights = self.oracle.ask(probe)
        if point is not None:
            self._accept(face.point(point))
        elif not weights:
            self.floor = level
        else:
            # The witness says: (level − c·x) × its weight + the weight of t > 0 <= 0 on the face.
            count = len(face.rows)
            excess = Fraction(weights.get(count + 1, 0), weights[count] * multiple)
            self.floor = self.lower = level + excess
            self.support = np.union1d(face.tight, face.rows_in(weights))
            # Its weights solve the dual. If they are optimal, their rows are tight at the optimum.
            tight = np.union1d(face.pinned, face.rows_in(weights))
            self._accept(self.oracle.explore(face.region, tight).point)
        self.listener(self)

    def _accept(self, x: Array | None) -> None:
        if x is not None and self.value(x) < self.upper:
            self.x, self.upper = x, self.value(x)
            if self.floor is not None and self.upper <= self.floor:
                self.floor = self.lower


class Ray(NamedTuple):
    direction: Array  # fractions; the largest is ±1
    exact: bool  # if not, it is a ray once the entries of A change in their last digits
    steep: bool  # the objective falls along it by more than rounding could explain


def find_ray(oracle: Oracle, A: Floats, c: Floats, relaxed: bool = False) -> Ray | None:
    """A direction d with A d <= 0 and c·d < 0. An answer that is `relaxed` anyway gains nothing
    from an exact ray, and a steep one says more."""
    cone = Region(np.vstack([A, c]), np.append(np.zeros(len(A)), -np.abs(c).max()))
    found = oracle.explore(cone, cone.opposed())
    exact = _ray_at(found, cone, c, exact=True)
    if exact is not None and (exact.steep or not relaxed):
        return exact
    room = ROUNDING * cone.sizes
    room[found.face.pinned] = 0
    found = oracle.explore(Region(cone.A, cone.b + room), found.face.pinned)
    return _ray_at(found, cone, c, exact=False) or exact


def _ray_at(found: Finding, cone: Region, c: Floats, exact: bool) -> Ray | None:
    if found.point is None:
        return None
    d = fractions([*found.point[:-1], 0]) / abs(found.point[:-1]).max()
    if not exact:
        d[abs(d) < _NEGLIGIBLE * ROUNDING] = Fraction(0)
    steep = bool(d[:-1][c != 0].any()) and cone.clears(d, ROUNDING, slice(-1, None))
    if exact or (steep and cone.clears(d, -_NEGLIGIBLE * ROUNDING)):
        return Ray(d[:-1], exact, steep)
    return None
