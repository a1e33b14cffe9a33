"""The cone A w ≥ 0 on the data's own decimals, proved both ways.

Rows that positive weights balance score zero all over the cone, and so does every row in their
span. So restrict w to their exact null space and repeat, until one w makes all the rest strict.
"""

import math

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from separability._account import Stop
from separability._budget import Budget, OutOfMemory, OutOfTime
from separability._data.system import System
from separability._numeric.arrays import Array, Block, Floats, Indices, joined, matvec, used_columns
from separability._numeric.scaling import rescale
from separability._numeric.squared_hinge import Iterate, descend
from separability._proof.hyperplane import Hyperplane, exact_scores, inspect_plane, plane_from
from separability._regression.cone.null_space import certified_null_space, dependencies, null_space
from separability._regression.cone.reduced import Reduced
from separability._regression.cone.rows import Rows, Vector, as_floats, sample
from separability._regression.model.digits import INHERITED
from separability._solve.driver import Decision, decide

_MANY_COLUMNS = 200
FEW_SIGNS, _CHEAP_ROWS = 12, 1000  # each sign can cost a solve


class RoundingMatters(Exception):
    """The next step could turn on the last bits of a computed column."""


class ExactCone:
    """A subspace that holds the cone, and the rows, `untied`, that are not zero all over it.

    It raises `RoundingMatters` rather than let the last bits of a column with a spacing decide.
    """

    def __init__(
        self,
        A: Rows,
        budget: Budget,
        spacings: Floats | None = None,
        basis: list[Vector] | None = None,
    ) -> None:
        self.budget, self.width = budget, A.shape[1]
        spacings = np.zeros(self.width) if spacings is None else spacings
        self.computed = set(np.flatnonzero(spacings).tolist())
        self.rounding = 2 * max(INHERITED, float(spacings.max(initial=0)))
        self.rng = np.random.default_rng(0)
        basis = [{column: 1} for column in range(self.width)] if basis is None else basis
        self.reduced = Reduced(A, basis, budget)
        self.untied = self.reduced.nonzero_rows
        self.plane: Hyperplane | None = None  # once settled, it makes the untied rows strict

    @property
    def dimension(self) -> int:
        return len(self.reduced.basis)

    def tie(self, tied: Array) -> None:
        """Demand A w = 0 on the rows of this mask."""
        while len(rows := np.flatnonzero(tied[self.untied])):
            rows = sample(rows, self._batch(), self.rng)
            basis = self._certified(rows, None)
            self._restrict(self._null_space(rows) if basis is None else basis)

    def settle(self) -> None:
        """Shrink the subspace until the untied rows can all be strict at once."""
        growth = 1
        while len(self.untied):
            rows = sample(np.arange(len(self.untied)), growth * self._batch(), self.rng)
            held, weights = self._balance(rows)
            basis = self._certified(held, weights) if len(held) else None
            is_cheap = self.dimension < _MANY_COLUMNS or not self.reduced.A.is_dense
            if basis is None and len(rows) < len(self.untied) and growth == 1 and is_cheap:
                growth = 8  # where an outcome is rare, a small sample separates by chance
                continue
            if basis is None:
                # Only a clear plane can excuse computed columns. Signs can turn on last bits even
                # so, and a sum hides their size.
                if (
                    len(held)
                    or has_cheap_signs(len(self.untied), len(self.free_columns()))
                    or self.reduced.A.sums is not None
                ):
                    self._require_typed(self.reduced.basis)
                decision = _decided(System.bare(self.reduced), self.budget)
                if (witness := decision.witness) is None:
                    self.plane = decision.hyperplane
                    self._require_clear_plane()
                    return
                self._require_typed(self.reduced.basis)
                basis = certified_null_space(self.reduced, witness.rows, None, 0.0, self.budget)
                basis = self._null_space(witness.rows) if basis is None else basis
                growth = min(2 * growth, len(self.untied) + 1)
            self._restrict(basis)

    def spanning_rows(self, budget: Budget, equal: Array | None = None) -> Indices:
        """Few rows that alone leave the same subspace, where no row can be strict.

        Each witness takes a dimension away for every row but one, so there are at most two rows
        for each column. It uses up the cone.
        """
        chosen = [np.zeros(0, np.intp)]
        held = np.zeros(self.untied.max(initial=0) + 1, bool) if equal is None else equal
        while len(self.untied):
            if len(rows := np.flatnonzero(held[self.untied])):
                rows = sample(rows, self.dimension, self.rng)
            elif witness := _decided(System.bare(self.reduced), budget).witness:
                rows = witness.rows
            else:
                break
            chosen.append(self.untied[rows])
            basis = certified_null_space(self.reduced, rows, None, 0.0, budget)
            self._restrict(self._null_space(rows) if basis is None else basis)
        return np.concatenate(chosen)

    def dependencies(self, hidden: int = 0) -> dict[int, Indices]:
        """Once every row is tied: each column past `hidden` that earlier ones fix, with those."""
        return dependencies([_past(hidden, vector) for vector in self.reduced.basis], self.budget)

    def subspace(self) -> Floats:
        return as_floats(self.reduced.basis, self.width)

    def interior(self, budget: Budget) -> Vector:
        """A direction that makes every untied row strict, once the cone is settled."""
        return {} if self.plane is None else _short_vector(self.reduced, self.plane, budget)

    def direction(self, hidden: int, budget: Budget) -> Floats:
        return as_floats([_past(hidden, self.interior(budget))], self.width)[hidden:, 0]

    def strict_with(self, column: int, sign: int) -> Vector | None:
        """A direction with this sign in this column, on which the untied rows are strict."""
        probe = sign * sparse.eye_array(1, self.width, k=column, format="csr")
        rows = Reduced(self.reduced.A.with_rows(probe), self.reduced.basis, self.budget)
        plane = _decided(System.bare(rows), self.budget).hyperplane
        return None if plane is None else _short_vector(rows, plane, self.budget)

    def free_columns(self) -> Indices:
        """The coefficients that are not zero all over the subspace."""
        return np.array(sorted(set().union(*self.reduced.basis)), np.intp)

    def signs(self, asked: Indices, budget: Budget) -> tuple[Array, Array]:
        """Whether each of these free coefficients is positive somewhere on the cone, and negative.

        The settled cone has an interior, so wⱼ > 0 somewhere exactly when the untied rows and the
        row eⱼ can all be strict. Blocks of rows that share no column are asked apart.
        """
        count, units = len(self.untied), sparse.eye_array(self.width, format="csr")[asked]
        probed = self.reduced.A.with_rows(joined([units, -units], axis=0))
        rows = Reduced(probed, self.reduced.basis, budget)
        pattern = sparse.csr_array(rows.floats != 0).astype(np.float32)
        (row_blocks, block_of), probes = _blocks(pattern[:count]), pattern[count:]
        possible = np.zeros(2 * len(asked), bool)
        impossible: set[tuple[int, bool]] = set()  # for probes that ask the sign of one column
        for probe in range(len(possible)):
            columns = probes.indices[probes.indptr[probe] : probes.indptr[probe + 1]]
            key = int(columns[0]), bool(rows.floats[count + probe, columns[0]] > 0)
            if possible[probe] or (len(columns) == 1 and key in impossible):
                continue
            blocks = block_of[columns]
            chosen = np.append(np.flatnonzero(np.isin(row_blocks, blocks)), count + probe)
            plane = _decided(System.bare(rows.subset(chosen)), budget).hyperplane
            if plane is None:
                impossible.update([key] if len(columns) == 1 else [])
                continue
            # The same plane answers every other probe that lies within these blocks.
            within = np.flatnonzero((probes @ ~np.isin(block_of, blocks) == 0) & ~possible)
            possible[within] = exact_scores(System.bare(rows), count + within, plane.exact)[0] > 0
        return possible[: len(asked)], possible[len(asked) :]

    def _balance(self, rows: Indices) -> tuple[Indices, Floats]:
        """As many of these rows as one set of positive weights seems to balance, and those."""
        block = self.reduced.take(rows)
        block = block[:, used_columns(block)]
        norms = rescale(block, intercept=False).norms
        residual = descend(block, Iterate(np.zeros(block.shape[1])), self.budget).residual
        if residual is None or not (held := residual > 1e-5).any():
            return rows[:0], norms[:0]
        return rows[held], (residual / norms)[held]

    def _certified(self, rows: Indices, weights: Floats | None) -> list[Vector] | None:
        return certified_null_space(
            self.reduced, rows, weights, self._allowance(), self.budget, self.computed
        )

    def _batch(self) -> int:
        return (4 if self.reduced.A.is_dense else 40) * self.dimension + 300

    def _allowance(self) -> float:
        return self.rounding if self._uses_computed(self.reduced.basis) else 0.0

    def _null_space(self, rows: Indices) -> list[Vector]:
        self._require_typed(self.reduced.basis)
        return null_space(self.reduced.A[rows], self.reduced.basis, self.budget)

    def _restrict(self, basis: list[Vector]) -> None:
        self._require_typed([vector for vector in basis if len(vector) > 1])
        self.reduced = Reduced(self.reduced.A, basis, self.budget)
        self.untied = self.untied[self.reduced.nonzero_rows]

    def _require_clear_plane(self) -> None:
        """Every score must be well beyond what rounding in the computed columns could move."""
        if self.plane and self._uses_computed(self.reduced.basis):
            w, rows = self.plane.coef, self.reduced
            reach = math.sqrt(len(w)) * math.hypot(*(w * rows.sizes).tolist())
            if not matvec(rows.floats, w).min() > self.rounding * reach:
                raise RoundingMatters

    def _uses_computed(self, vectors: list[Vector]) -> bool:
        return not all(map(self.computed.isdisjoint, vectors))

    def _require_typed(self, vectors: list[Vector]) -> None:
        if self._uses_computed(vectors):
            raise RoundingMatters


def has_cheap_signs(strict_rows: int, free_columns: int) -> bool:
    return 0 < strict_rows <= _CHEAP_ROWS and free_columns <= FEW_SIGNS


def _past(hidden: int, vector: Vector) -> Vector:
    return {column: entry for column, entry in vector.items() if column >= hidden}


def _short_vector(rows: Reduced, plane: Hyperplane, budget: Budget) -> Vector:
    """A plane that makes these rows strict, in integers that are as short as will do."""
    reach = np.abs(plane.coef) * rows.sizes
    for bits in (1, 6, 20):
        # Rounding each column to its own grid keeps the rows' scores, whatever their units.
        with np.errstate(all="ignore"):
            grid = np.exp2(np.floor(np.log2(reach.max() / rows.sizes)) - bits)
            coarse = np.nan_to_num(np.rint(plane.coef / grid) * grid, posinf=0, neginf=0)
        if not len(
            inspect_plane(System.bare(rows), short := plane_from(coarse, False), budget).failing
        ):
            plane = short
            break
    common = math.lcm(*(entry.denominator for entry in plane.exact))
    return rows.combination(
        {q: int(entry * common) for q, entry in enumerate(plane.exact) if entry}
    )


def _blocks(pattern: Block) -> tuple[Array, Array]:
    """Number the rows and the columns so that no entry joins two different numbers."""
    firsts = pattern.indices[pattern.indptr[:-1]]
    links = np.repeat(firsts, np.diff(pattern.indptr)), pattern.indices
    graph = sparse.csr_array((pattern.data, links), shape=(pattern.shape[1],) * 2)
    blocks = connected_components(graph, directed=False)[1]
    return blocks[firsts], blocks


def _decided(system: System, budget: Budget) -> Decision:
    decision = decide(system, budget)
    if decision.stop is Stop.MEMORY_LIMIT:
        raise OutOfMemory("deciding this model needs more memory than is available")
    if decision.hyperplane is None and decision.witness is None:
        raise OutOfTime  # the default method stops for nothing else
    return decision
