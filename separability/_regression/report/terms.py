"""The fewest terms that separate all that a whole model does."""

import math
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from separability._account import Stop
from separability._budget import Budget
from separability._numeric.arrays import Indices, densified
from separability._proof.separation.frames import Snapped
from separability._proof.separation.rows import sample
from separability._regression.cone.solution import Solution, solve
from separability._regression.model.design import Design, Term
from separability._regression.model.inequalities import Model
from separability._regression.model.separation import columns_with

_FIRST_SAMPLE, _MANY_TERMS = 500, 30
_SEARCH_WORK = 1e7  # in matrix entries; a count, so that the answer is the same on any machine
_WORK_OF_ANY_SOLVE, _WORK_OF_A_GRAPH = 2e4, 40  # the second is for each row


def explaining_terms(design: Design, solution: Solution, budget: Budget) -> list[Term]:
    """Among the terms that move; and among all, where an aliased one could stand for several."""
    moving = np.zeros(len(design.names), bool)
    moving[solution.columns_of(solution.basis)] = True
    suspects = [term for term in design.terms if moving[term.columns].any()]
    every = np.arange(design.X.shape[0])
    whole = _Search(design, solution, every, budget)
    model = solution.model
    may_need_none = design.effects or len(np.unique(model.response.codes)) == 1
    if not suspects or (may_need_none and whole.suffices([])):
        return []
    if leak := next(filter(whole.suffices, _thresholds(model, design.terms, solution.kind)), None):
        return leak
    rivals = design.terms if len(solution.kept) < len(design.names) else suspects
    samples = _samples(design, solution, whole)
    part = next(samples, None)
    if len(suspects) > _MANY_TERMS and 100 * whole.work(suspects) > _SEARCH_WORK:
        # Dropping terms would take many dear solves, and a long list explains nothing.
        rivals = _weightiest(suspects, solution, budget)
        if (part and not part.suffices(rivals)) or not whole.suffices(rivals):
            return suspects
        suspects = rivals
    while part:
        found = part.fewest(suspects, rivals)
        if found == suspects or whole.work(found) > 3 * _SEARCH_WORK:
            return suspects
        if whole.suffices(found):
            return found
        part = next(samples, None)
    return whole.fewest(suspects, rivals)


def _samples(design: Design, solution: Solution, whole: "_Search") -> Iterator["_Search"]:
    """Searches on more and more rows. Terms that fail on some of the rows fail on all."""
    if design.effects or solution.model.compares_rows:
        return  # what a row says then depends on the other rows
    rng, size, count = np.random.default_rng(0), _FIRST_SAMPLE, design.X.shape[0]
    kinds = solution.rows, np.delete(np.arange(count), solution.rows)
    while 2 * size < count:
        rows = np.sort(np.concatenate([sample(kind, size, rng) for kind in kinds]))
        part = _Search(design, solution, rows, whole.budget)
        part.failed = whole.failed
        yield part
        size *= 6


def _weightiest(terms: list[Term], solution: Solution, budget: Budget) -> list[Term]:
    """Those that move the scores most along one separating direction, in the model's order."""
    X = solution.model.X
    weights, direction = np.zeros(X.shape[1]), solution.direction(budget)
    np.maximum.at(weights, solution.kept[solution.system.columns], np.abs(direction))
    weights *= densified(X.max(axis=0) / 2 - X.min(axis=0) / 2).ravel()
    order = np.argsort([-weights[term.columns].max() for term in terms], kind="stable")
    return [terms[k] for k in np.sort(order[:_MANY_TERMS])]


def _thresholds(model: Model, terms: list[Term], kind: str) -> list[list[Term]]:
    """Single columns that split two classes completely. One pass finds such a leak among many."""
    X, codes = model.X, model.response.codes
    is_plain = model.response.family == "binomial" and isinstance(X, np.ndarray)
    if not (is_plain and kind == "complete" and len(terms) > _MANY_TERMS and np.ptp(codes)):
        return []
    splits = np.ones(X.shape[1], bool)
    for most in _FIRST_SAMPLE, None:  # the first rows of each class rule out most columns
        low, high = (X[np.ix_(np.flatnonzero(codes == code)[:most], splits)] for code in (0, 1))
        splits[splits] = (low.max(axis=0) < high.min(axis=0)) | (high.max(axis=0) < low.min(axis=0))
    return [[term] for term in terms if splits[term.columns].any()][:3]


class _Search:
    """Models with fewer terms, on some of the rows."""

    def __init__(self, design: Design, solution: Solution, rows: Indices, budget: Budget) -> None:
        self.model = solution.model if len(rows) == design.X.shape[0] else solution.model.take(rows)
        self.design, self.budget = design, budget
        self.failed: list[set[str]] = []  # no part of such a set of terms suffices either
        self.wanted, self.solution = solution.strict_counts[rows], solution

    def suffices(self, terms: list[Term]) -> bool:
        if not len(columns := columns_with(self.design, terms)) and not self.model.effects:
            return False
        names = {term.name for term in terms}
        if any(map(names.issubset, self.failed)):
            return False
        part = solve(self.model.with_columns(columns), self.budget)
        is_as_sure = part.stop in (Stop.PROVED, self.solution.stop)
        is_as_sure &= not (self.solution.is_exact and isinstance(part.frame, Snapped))
        if is_as_sure and (part.strict_counts >= self.wanted).all():
            return True
        self.failed.append(names)
        return False

    def fewest(self, terms: list[Term], rivals: list[Term]) -> list[Term]:
        """Try every smaller set while the work allows; past that, drop terms while it does."""
        left = _SEARCH_WORK / 2 if len(terms) <= _MANY_TERMS else 0
        for size in range(1, len(terms)):
            if math.comb(len(rivals), size) * _WORK_OF_ANY_SOLVE > left:
                rivals = terms
            if math.comb(len(rivals), size) * _WORK_OF_ANY_SOLVE > left:
                break
            subsets = list(map(list, combinations(rivals, size)))
            if (left := left - sum(map(self.work, subsets))) < 0:
                break
            if size == 2 and len(subsets) > 3 * len(rivals):  # a needed term rules out many sets
                for k in range(len(terms)):
                    self.suffices(terms[:k] + terms[k + 1 :])
            if found := next(filter(self.suffices, subsets), None):
                return found
        else:
            return terms
        # Whole runs of terms go at once while that succeeds, so a few among hundreds are found.
        left, end, run = _SEARCH_WORK, len(terms), 1
        while end > 0:
            start = max(0, end - run)
            others = terms[:start] + terms[end:]
            if (left := left - self.work(others)) < 0:
                break
            if others and self.suffices(others):
                terms, end, run = others, start, 2 * run
            else:
                end, run = end - (run == 1), max(1, run // 2)
        return terms

    def work(self, terms: list[Term]) -> float:
        width = self.model.response.coefficients(len(columns_with(self.design, terms)))
        per_row = (
            width * (1 + width / 100) if isinstance(self.model.X, np.ndarray) else len(terms) + 1
        )
        per_row += _WORK_OF_A_GRAPH * (bool(self.model.effects) or self.model.strata is not None)
        return _WORK_OF_ANY_SOLVE + self.model.response.inequalities() * per_row + width**3 / 100
