"""Under overlap: the rows whose removal, alone, separates the rest."""

from dataclasses import replace

import numpy as np

from separability._budget import Budget
from separability._numeric.arrays import Block, Indices
from separability._proof.separation.cycles import Cycles
from separability._regression.cone.exact import ExactCone, Settled
from separability._regression.cone.solution import Solution, solve
from separability._regression.model.inequalities import Model


def hinges(solution: Solution, budget: Budget) -> Indices:
    """Rows that overlap at full rank keep any larger set overlapping, so every hinge is one."""
    model, suspects = solution.model.with_columns(solution.kept), _spanning_rows(solution, budget)
    every = np.arange(model.X.shape[0])

    def spans(rows: Indices) -> bool:
        part = solve(model.take(rows), budget)
        return part.kind == "overlap" and not part.dependencies

    if not model.effects and 0 < len(suspects) < len(every):
        if spans(np.delete(every, suspects)):
            return every[:0]
        if model.meaning.deltas.any() and not spans(suspects):  # they span by last digits only
            suspects = every
    found = []
    for done, row in enumerate(suspects):
        budget.report(f"{done:,} of {len(suspects):,} rows left out in turn")
        if _is_separated(model.take(np.delete(every, row)), budget):
            found.append(row)
    return np.array(found, np.intp)


def _spanning_rows(solution: Solution, budget: Budget) -> Indices:
    system, frame, cone = solution.system, solution.frame, solution.cone
    if isinstance(frame, Cycles) and isinstance(cone, Settled) and frame.kept is None:
        cycles: Block = cone.cycles
        rows = np.unique(cycles[ExactCone(frame.rows_of(cycles), budget).spanning_rows()].indices)
        trees = frame.graph.tree_rows() if solution.model.effects else rows
        return system.owners[np.union1d(rows, trees)]
    if system.effects:
        return system.owners
    rows = ExactCone(system.rows, budget).spanning_rows(system.equal)
    return np.unique(
        system.owners[rows]
        if system.sums is None
        else system.sums[rows].indices % len(solution.model.response.codes)
    )


def _is_separated(model: Model, budget: Budget) -> bool:
    response = model.response
    if not len(response.codes):
        return False
    if response.family in ("multinomial", "ordinal"):  # a class leaves with its last row
        present, codes = np.unique(response.codes, return_inverse=True)
        if len(present) == 1:
            return True
        classes = [response.classes[code] for code in present]
        model = replace(model, response=replace(response, classes=classes, codes=codes))
    return solve(model, budget).kind != "overlap"
