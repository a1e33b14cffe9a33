"""A statement about some rows that can be checked against the data, and its raw material."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from separability._problem.arrays import Array, Indices, densified
from separability._regression.model.design import Design, Term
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
        if values.dtype.kind in "iuf" and (values[:100].nunique() > 2 or values.nunique() > 2)
    }


def cells(
    categories: Mapping[str, Any], separated: Array
) -> Iterator[tuple[dict[str, Any], Indices]]:
    """Each combination of levels that holds a separated row, with all its rows."""
    cell_of = np.zeros(len(separated), np.intp)
    for values in categories.values():
        codes, levels = pd.factorize(values)
        cell_of = pd.factorize(cell_of * (len(levels) + 1) + codes)[0]
    order = np.argsort(cell_of, kind="stable")
    edges = np.append(0, np.cumsum(np.bincount(cell_of)))
    for cell in np.unique(cell_of[separated]):
        rows = order[edges[cell] : edges[cell + 1]]
        yield {name: values.iloc[rows[0]] for name, values in categories.items()}, rows


def described(cell: Mapping[str, Any], *more: str) -> str:
    """Such as " with site = east and dose <= 2"."""
    conditions = [*(f"{name} = {as_text(level)}" for name, level in cell.items()), *more]
    return printable(" with " + " and ".join(conditions)) if conditions else ""


def as_text(value: Any) -> str:
    return repr(float(value)).removesuffix(".0") if isinstance(value, float) else str(value)
