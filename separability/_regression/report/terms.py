"""The fewest terms that separate all that a whole model does."""

import math
from dataclasses import replace
from itertools import combinations

import numpy as np

from separability._budget import Budget
from separability._problem.arrays import Indices
from separability._regression.cone.reduced import sample
from separability._regression.cone.solution import Solution, solve
from separability._regression.model.design import Design, Term
from separability._regression.model.response import Response

_FIRST_SAMPLE = 500
_SEARCH_WORK = 1e7  # in matrix entries; a count, so that the answer is the same on any machine
_WORK_OF_ANY_SOLVE = 2e4


def explaining_terms(
    design: Design, response: Response, solution: Solution, budget: Budget
) -> list[Term]:
    """Among the terms that move; and among all, where an aliased one could stand for several."""
    moving = np.zeros(len(design.names), bool)
    moving[solution.kept[solution.system.columns[solution.cone.free_columns()]]] = True
    suspects = [term for term in design.terms if moving[term.columns].any()]
    every = np.arange(design.X.shape[0])
    whole = _Search(design, response, solution, every, budget)
    if len(np.unique(response.codes)) == 1 and whole.suffices([]):
        return []
    rivals = design.terms if len(solution.kept) < len(design.names) else suspects
    # Terms that fail on some of the rows fail on all, so search a sample and check the result.
    rng, size = np.random.default_rng(0), _FIRST_SAMPLE
    kinds = solution.rows, np.delete(every, solution.rows)
    while 2 * size < len(every):
        rows = np.sort(np.concatenate([sample(kind, size, rng) for kind in kinds]))
        found = _Search(design, response, solution, rows, budget).fewest(suspects, rivals)
        if len(found) == len(suspects) or whole.suffices(found):
            return found
        size *= 6
    return whole.fewest(suspects, rivals)


class _Search:
    """Models with fewer terms, on some of the rows."""

    def __init__(
        self, design: Design, response: Response, solution: Solution, rows: Indices, budget: Budget
    ) -> None:
        self.X = design.X if len(rows) == design.X.shape[0] else design.X[rows]
        self.spacings, self.budget = design.spacings, budget
        self.response = replace(response, codes=response.codes[rows])
        self.wanted = _strict_counts(solution, design.X.shape[0])[rows]
        self.in_no_term = np.ones(len(design.names), bool)
        for term in design.terms:
            self.in_no_term[term.columns] = False

    def suffices(self, terms: list[Term]) -> bool:
        if not len(columns := self._columns(terms)):
            return False
        part = solve(self.X[:, columns], self.spacings[columns], self.response, self.budget)
        return bool((_strict_counts(part, len(self.wanted)) >= self.wanted).all())

    def fewest(self, terms: list[Term], rivals: list[Term]) -> list[Term]:
        """Try every smaller set while the work allows; past that, drop terms while it does."""
        left = _SEARCH_WORK / 2
        for size in range(1, len(terms)):
            if math.comb(len(rivals), size) * _WORK_OF_ANY_SOLVE > left:
                rivals = terms
            if math.comb(len(rivals), size) * _WORK_OF_ANY_SOLVE > left:
                break
            subsets = list(map(list, combinations(rivals, size)))
            if (left := left - sum(map(self._work, subsets))) < 0:
                break
            if found := next(filter(self.suffices, subsets), None):
                return found
        else:
            return terms
        # Whole runs of terms go at once while that succeeds, so a few among hundreds are found.
        left, end, run = _SEARCH_WORK, len(terms), 1
        while end > 0:
            start = max(0, end - run)
            others = terms[:start] + terms[end:]
            if (left := left - self._work(others)) < 0:
                break
            if others and self.suffices(others):
                terms, end, run = others, start, 2 * run
            else:
                end, run = end - (run == 1), max(1, run // 2)
        return terms

    def _columns(self, terms: list[Term]) -> Indices:
        parts = [np.flatnonzero(self.in_no_term), *(term.columns for term in terms)]
        return np.sort(np.concatenate(parts))

    def _work(self, terms: list[Term]) -> float:
        width = self.response.coefficients(len(self._columns(terms)))
        per_row = width if isinstance(self.X, np.ndarray) else len(terms) + 1
        return _WORK_OF_ANY_SOLVE + self.response.inequalities() * per_row + width**3 / 100


def _strict_counts(solution: Solution, rows: int) -> Indices:
    return np.bincount(solution.system.owners[solution.cone.untied], minlength=rows)
