"""Which signs each coefficient takes on a settled cone.

That cone has an interior, so wⱼ > 0 somewhere exactly when the strict rows and the row eⱼ can all
be positive. Blocks of rows that share no column are asked apart.
"""

from dataclasses import replace
from fractions import Fraction

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from separability._budget import Budget
from separability._data.system import System
from separability._numeric.arrays import Indices, joined
from separability._proof.separation.certificate import Bar, Direction, Signs, Tie
from separability._proof.separation.cycles import Cycles
from separability._proof.separation.frames import Frame, is_witness
from separability._proof.separation.null_space import echelon
from separability._proof.separation.reduced import Reduced
from separability._proof.separation.rows import Rows, Vector
from separability._proof.separation.sway import Blurred, cancel_within_sway
from separability._proof.witness import Witness, exact_weights
from separability._regression.cone.exact import Settled, decided, fails, in_cycles, vector_of


def signs_of(frame: Frame, cone: Settled, interior: Vector, budget: Budget) -> Signs:
    basis, cycles = cone.inner.basis, cone.cycles
    asked = frame.moved_by(basis) + frame.hidden
    A = frame.rows_of(cycles) if isinstance(frame, Cycles) else cone.inner.reduced.A
    basis = [*echelon(basis, budget).values()] if A.is_computed_on(basis) else basis
    probes, directions, bars = None, [interior], []
    seen = {(j, entry > 0): 0 for j, entry in interior.items()}  # by the direction that has it
    for j, sign in ((j, sign) for j in asked.tolist() for sign in (1, -1)):
        while (j, sign > 0) not in seen:
            probes = probes or _Probes(A, basis, asked, budget)
            if isinstance(found := probes.ask(j, sign), Bar):
                rows = found.tie.rows
                tie = Tie(cone.strict[rows]) if cycles is None else in_cycles(Tie(rows), cycles)
                bars.append(replace(found, tie=tie))
                break
            if isinstance(frame, Cycles) and (broken := frame.test(found, budget)[0]) is not None:
                cycles = joined([cycles, broken], axis=0)
                A, probes = frame.rows_of(cycles), None
            else:
                seen = {(k, entry > 0): len(directions) for k, entry in found.items()} | seen
                directions.append(found)
    either = set(asked.tolist()) - {bar.column for bar in bars}
    needed = sorted({seen[j, is_positive] for j in either for is_positive in (True, False)})
    return Signs(tuple(Direction.of(directions[k]) for k in needed), tuple(bars))


class _Probes:
    """Strict rows, and after them the rows eⱼ and −eⱼ."""

    def __init__(self, A: Rows, basis: list[Vector], asked: Indices, budget: Budget) -> None:
        units = sparse.eye_array(A.shape[1], format="csr")[asked]
        self.rows = rows = Reduced(A.with_rows(joined([units, -units], axis=0)), basis, budget)
        self.asked, self.budget, self.count = asked, budget, rows.shape[0] - 2 * len(asked)
        self.blurred = Blurred(rows, A.meaning.tie_deltas)
        self.pattern = pattern = sparse.csr_array(rows.floats != 0).astype(np.float32)
        # Number the rows and the columns so that no entry joins two different numbers.
        own = pattern[: self.count]
        firsts = own.indices[own.indptr[:-1]]
        links = np.repeat(firsts, np.diff(own.indptr)), own.indices
        graph = sparse.csr_array((own.data, links), shape=(own.shape[1],) * 2)
        self.block_of = connected_components(graph, directed=False)[1]
        self.row_blocks = self.block_of[firsts]
        self.barred: dict[tuple[int, bool], Tie] = {}  # for probes that ask the sign of one column

    def ask(self, column: int, sign: int) -> Vector | Bar:
        """A direction with this sign that breaks no row, or what bars it."""
        probe = self.count + int(np.searchsorted(self.asked, column)) + len(self.asked) * (sign < 0)
        columns = self.pattern.indices[self.pattern.indptr[probe] : self.pattern.indptr[probe + 1]]
        key = int(columns[0]), bool(self.rows.floats[probe, columns[0]] > 0)
        if len(columns) == 1 and key in self.barred:
            return Bar(column, sign, self.barred[key])
        blocks = self.block_of[columns]
        chosen = np.append(np.flatnonzero(np.isin(self.row_blocks, blocks)), probe)
        exact = System.bare(self.rows.subset(chosen))
        for system in System.bare(self.blurred.subset(chosen)), exact:
            found = decided(system, self.budget)
            may_differ = system is not exact and self.blurred.has_zeros
            if (plane := found.hyperplane) and not (
                may_differ and fails(exact, plane, self.budget)
            ):
                return vector_of(self.rows, plane, np.isin(self.block_of, blocks))
            if (witness := found.witness) is None or (rows := chosen[witness.rows])[-1] != probe:
                continue
            bar = Bar(column, sign, Tie(self.rows.nonzero_rows[rows[:-1]]))
            if not (may_differ or witness.up_to_rounding) or self._cancel(rows):
                self.barred |= {key: bar.tie} if len(columns) == 1 else {}
                return bar
            if weights := self._cancel_nearly(system, witness, rows):
                return replace(bar, exact=weights)
        raise AssertionError("an exact question has a plane or a witness")

    def _cancel(self, rows: Indices) -> bool:
        return is_witness(
            Reduced(self.rows.A[rows], self.rows.basis, self.budget), self.budget, True
        )

    def _cancel_nearly(
        self, system: System, witness: Witness, rows: Indices
    ) -> tuple[Fraction, ...]:
        """The witness's weights, if they cancel the rows within the true sways."""
        whole = None if witness.exact else exact_weights(system, witness.rows, self.budget)
        weights = witness.exact if whole is None else tuple(map(Fraction, whole))
        holds = cancel_within_sway(self.rows.A[rows], weights, self.rows.basis, self.budget)
        return weights if holds else ()
