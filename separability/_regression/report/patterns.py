"""A statement about some rows that can be checked against the data, and its raw material."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from separability._numeric.arrays import Array, Indices, densified
from separability._regression.model.design import MOST_COEFFICIENTS, Design, Term
from separability._regression.model.response import as_text
from separability._text import printable


class Pattern(NamedTuple):
    sentence: str
    rows: Indices  # the separated rows that it accounts for
    variables: frozenset[str]
    cell: dict[str, Any]  # the levels that it holds fixed
    size: int  # of two that account for as many rows, the smaller is told
    is_end: bool = False  # of a number's range, and not a whole cell
    is_chance: bool = False  # an end that its own number cannot separate


def variables_of(design: Design, term: Term) -> Mapping[str, Any]:
    if term.variables is not None:
        return term.variables
    return {design.names[j]: pd.Series(densified(design.X[:, [j]])[:, 0]) for j in term.columns}


def numbers_among(variables: Mapping[str, Any]) -> dict[str, Array]:
    """The variables that are no factor and no dummy."""
    return {
        name: values.to_numpy()
        for name, values in variables.items()
        if values.dtype.kind in "iuf" and (_has_a_middle(values[:100]) or _has_a_middle(values))
    }


def _has_a_middle(column: pd.Series) -> bool:
    values = column.to_numpy()
    return bool(((values.min() < values) & (values < values.max())).any())


def cells(
    categories: Mapping[str, Any], separated: Array
) -> Iterator[tuple[dict[str, Any], Indices]]:
    """Each combination of levels that holds a separated row, with all its rows."""
    if not categories:
        yield {}, np.arange(len(separated))
        return
    first, *others = categories.values()
    cell_of = pd.factorize(first, use_na_sentinel=False)[0]
    for values in others:
        codes, distinct = pd.factorize(values)
        cell_of, found = pd.factorize(cell_of * (len(distinct) + 1) + codes)
        if len(found) > MOST_COEFFICIENTS:  # more than any term has; they only list the rows
            return
    order = np.argsort(cell_of.astype(np.min_scalar_type(cell_of.max())), kind="stable")
    edges = np.append(0, np.cumsum(np.bincount(cell_of)))
    chosen = np.flatnonzero(np.bincount(cell_of[separated]))
    levels = pd.DataFrame({n: v.iloc[order[edges[chosen]]].array for n, v in categories.items()})
    for cell, held in zip(chosen, levels.itertuples(index=False, name=None), strict=True):
        yield dict(zip(categories, held, strict=True)), order[edges[cell] : edges[cell + 1]]


def described(cell: Mapping[str, Any], *more: str) -> str:
    """Such as " with site = east and dose <= 2"."""
    conditions = [*(f"{name} = {as_text(level)}" for name, level in cell.items()), *more]
    return printable(" with " + " and ".join(conditions)) if conditions else ""
