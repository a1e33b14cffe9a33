"""What a model's cone says of its rows and columns, whether it was found or proved again."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from separability._budget import Budget
from separability._numeric.arrays import Indices
from separability._proof.separation.certificate import Signs
from separability._proof.separation.frames import Frame
from separability._proof.separation.null_space import echelon
from separability._proof.separation.rows import Vector
from separability._regression.model.design import Design, Term
from separability._regression.model.inequalities import Constraints, Model, all_tied, separated_rows

Dependencies: TypeAlias = dict[int, Indices]  # each aliased column, with the columns that fix it

_FATES = {1: "+inf", -1: "-inf", 0: "either"}


@dataclass(frozen=True, eq=False)
class Separation:
    model: Model
    dependencies: Dependencies
    system: Constraints  # built on the other columns
    frame: Frame
    strict: Indices  # rows of the system
    basis: list[Vector]  # of the cone's span, in the frame's columns

    @cached_property
    def kept(self) -> Indices:
        return without(self.model, self.dependencies)

    @cached_property
    def rows(self) -> Indices:
        return separated_rows(self.model, self.system, self.strict)

    @cached_property
    def free(self) -> Indices:
        """The coefficients that are not zero all over the cone, as columns of the system."""
        return self.frame.moved_by(self.basis)

    @property
    def kind(self) -> str:
        if not len(self.strict):
            return "overlap"
        return "complete" if len(self.strict) == len(self.system.owners) else "quasi-complete"

    @property
    def strict_counts(self) -> Indices:
        """For each row of X."""
        return np.bincount(self.system.owners[self.strict], minlength=self.model.X.shape[0])

    def columns_of(self, vectors: list[Vector]) -> Indices:
        """The columns of X that these vectors use."""
        return np.unique(self.kept[self.system.columns[self.frame.moved_by(vectors)]])

    def names(self, design: Design) -> list[str]:
        """Of the system's columns."""
        return self.model.response.names([design.names[j] for j in self.kept])

    def fates(self, design: Design, signs: Signs | None) -> dict[str, str]:
        """Of every coefficient. Without `signs`, each that is not finite is "infinite"."""
        names, aliased = self.names(design), self.model.response.names(design.names)
        fates = dict.fromkeys(aliased, "aliased") | dict.fromkeys(names, "finite")
        if signs is None:
            return fates | {names[j]: "infinite" for j in self.free}
        found = self.frame.claimed_signs(signs, self.basis)
        return fates | {names[j]: _FATES[sign] for j, sign in found.items()}

    def named_dependencies(self, design: Design) -> dict[str, tuple[str, ...]]:
        names = np.array(design.names, object)
        return {names[j]: tuple(names[on]) for j, on in self.dependencies.items()}


def without(model: Model, dependencies: Dependencies) -> Indices:
    return np.delete(np.arange(model.X.shape[1]), list(dependencies))


def columns_with(design: Design, terms: list[Term]) -> Indices:
    """Those of a model with only these terms."""
    is_used = np.ones(len(design.names), bool)
    for some, is_in in (design.terms, False), (terms, True):
        for term in some:
            is_used[term.columns] = is_in
    return np.flatnonzero(is_used)


def fixed_by(relations: Mapping[int, Vector], hidden: int) -> Dependencies:
    """From vectors on which all rows are zero, by their last columns. The first are effects."""
    return {
        last - hidden: np.array([j - hidden for j in sorted(vector)[:-1] if j >= hidden], np.intp)
        for last, vector in relations.items()
        if last >= hidden
    }


def exact_dependencies(frame: Frame, budget: Budget, watchful: bool = False) -> Dependencies:
    """Of a frame in which every row is held to zero."""
    lines = frame.lines(budget, watchful)
    slopes = [{j: x for j, x in line.items() if j >= frame.hidden} for line in lines]
    return fixed_by(echelon(slopes, budget), frame.hidden)


def aliased(
    model: Model, known: Dependencies, find: Callable[[Constraints], Dependencies]
) -> Dependencies:
    """The `known` columns, and among the others those that earlier ones fix."""
    others = without(model, known)
    found, looked_at = among_the_first(model.with_columns(others), find)
    kept = np.delete(np.arange(looked_at), list(found))
    found |= dict.fromkeys(range(looked_at, len(others)), kept)
    return dict(sorted((known | {int(others[j]): others[on] for j, on in found.items()}).items()))


def among_the_first(
    model: Model, find: Callable[[Constraints], Dependencies]
) -> tuple[Dependencies, int]:
    """What `find` says of the first columns, and their number. As many of them as there are rows
    are independent, so the rest need no look.
    """
    count, width = model.X.shape
    if not width:
        return {}, 0
    if model.effects or model.compares_rows:
        count = width
    elif width > count and isinstance(model.X, np.ndarray) and not model.meaning.originals:
        firsts = {row.tobytes(): i for i, row in reversed(list(enumerate(model.X)))}
        model = model.take(np.sort([*firsts.values()]))
        count = model.X.shape[0]
    spare = 0
    while True:
        columns = np.arange(min(width, count + spare))
        found = find(all_tied(model.with_columns(columns)))
        if len(columns) == width or (kept := len(columns) - len(found)) == count:
            return found, len(columns)
        spare = 2 * spare + count - kept if 2 * kept > count else width
