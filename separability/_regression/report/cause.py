"""What the terms that separate a model do, in plain words."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from separability._problem.arrays import Array, Indices, densified
from separability._regression.model.design import Design, Term
from separability._regression.model.response import Response
from separability._text import counted, listing, printable

_MOST_SENTENCES = 6


class _Group(NamedTuple):
    """All the rows that meet some conditions. Every one of them is separated."""

    conditions: list[str]
    rows: Indices
    is_end: bool = False  # of a number's range, and not a whole cell
    is_chance: bool = False  # an end that its own number cannot separate


def sentences(design: Design, response: Response, rows: Indices, terms: list[Term]) -> list[str]:
    """Statements that can be checked against the data, and that cover the separated `rows`."""
    separated = np.zeros(design.X.shape[0], bool)
    separated[rows] = True
    scope = " in use" if len(separated) < len(design.in_use.index) else ""
    if not terms:
        return [_sentence(_Group([], rows), response, scope)]
    variables = [_variables(design, term) for term in terms]
    if 1 < len(terms) <= 30:  # dummies coded by hand meet in their reference level
        variables.append({name: values for some in variables for name, values in some.items()})
    groups = [group for some in variables for group in _groups(some, separated, response)]
    if len(terms) > 1:
        groups = [group for group in groups if not group.is_chance]
    groups.sort(key=lambda group: (-len(group.rows), len(group.conditions)))

    chosen, unexplained = _cover(groups, separated)
    if unexplained.any() and len(terms) > 1:  # an end is then only the tip of a combination
        chosen, unexplained = _cover([group for group in groups if not group.is_end], separated)
    lines = [_sentence(group, response, scope) for group in chosen[:_MOST_SENTENCES]]
    if len(chosen) > _MOST_SENTENCES:
        lines.append(f"and the like for {counted(len(chosen) - _MOST_SENTENCES, 'more group')}")
    if unexplained.any():
        lines.append(_combination(terms, response, int(unexplained.sum()), bool(chosen)))
    return lines


def _cover(groups: list[_Group], separated: Array) -> tuple[list[_Group], Array]:
    """The groups that each add a row, and the rows in none of them."""
    unexplained, chosen = separated.copy(), []
    for group in groups:
        if unexplained[group.rows].any():
            chosen.append(group)
            unexplained[group.rows] = False
    return chosen, unexplained


def _variables(design: Design, term: Term) -> Mapping[str, Any]:
    if term.variables is not None:
        return term.variables
    return {design.names[j]: pd.Series(densified(design.X[:, [j]])[:, 0]) for j in term.columns}


def _groups(variables: Mapping[str, Any], separated: Array, response: Response) -> Iterator[_Group]:
    """Whole cells of the categories, and within a cell the two ends of a single number."""
    numbers = {
        name: values.to_numpy()
        for name, values in variables.items()
        if values.dtype.kind in "iuf" and values.nunique() > 2
    }
    categories = {name: values for name, values in variables.items() if name not in numbers}
    cell_of = np.zeros(len(separated), np.intp)
    for values in categories.values():
        codes, levels = pd.factorize(values)
        cell_of = pd.factorize(cell_of * (len(levels) + 1) + codes)[0]
    order = np.argsort(cell_of, kind="stable")
    edges = np.append(0, np.cumsum(np.bincount(cell_of)))
    for cell in np.unique(cell_of[separated]):
        rows = order[edges[cell] : edges[cell + 1]]
        conditions = [f"{name} = {_text(v.iloc[rows[0]])}" for name, v in categories.items()]
        classes = len(np.unique(response.codes[rows]))
        lacks_a_class = response.family == "multinomial" and classes < len(response.classes)
        if conditions and separated[rows].all() and (classes == 1 or lacks_a_class):
            yield _Group(conditions, rows)
        elif len(numbers) == 1:
            ((name, values),) = numbers.items()
            # One number ties rows only where it meets a threshold.
            ties = len(np.unique(values[rows[~separated[rows]]]))
            is_chance = ties > max(1, len(response.classes) - 1)
            for condition, end in _ends(name, values, rows, separated, response):
                yield _Group([*conditions, condition], end, True, is_chance)


def _ends(
    name: str, numbers: Array, rows: Indices, separated: Array, response: Response
) -> Iterator[tuple[str, Indices]]:
    """The longest runs of lowest and of highest values that are separated, with one outcome."""
    rising = rows[np.argsort(numbers[rows])]
    for relation, order in (("<=", rising), (">=", rising[::-1])):
        differs = ~separated[order] | (response.codes[order] != response.codes[order[0]])
        run = order[: np.argmax(differs)] if differs.any() else order
        run = run[numbers[run] != numbers[order[len(run)]]] if differs.any() else run
        if not len(run):
            continue
        # In any data a few extreme rows agree by chance. A true end holds all of its outcome
        # that is separated, or stops where separation does.
        rest = order[len(run) :]
        alike = separated[rest] & (response.codes[rest] == response.codes[run[0]])
        if not alike.any() or not separated[rest[numbers[rest] == numbers[rest[0]]]].any():
            yield f"{name} {relation} {_text(numbers[run[-1]])}", run


def _sentence(group: _Group, response: Response, scope: str) -> str:
    count, codes = len(group.rows), np.unique(response.codes[group.rows])
    where = printable(" with " + " and ".join(group.conditions)) if group.conditions else ""
    where, name = scope + where, printable(response.name)
    if len(codes) > 1:
        absent = [_text(label) for code, label in enumerate(response.classes) if code not in codes]
        outcome = f"= {listing(absent)}" if len(absent) == 1 else f"among {listing(absent)}"
        return f"none of the {count:,} rows{where} has {name} {outcome}"
    label = printable(_text(response.classes[int(codes[0])]))
    outcome = f"only {label}" if response.counted else f"{name} = {label}"
    if count == 1:
        return f"the only row{where} has {outcome}"
    return f"{'both' if count == 2 else f'all {count:,}'} rows{where} have {outcome}"


def _combination(terms: list[Term], response: Response, count: int, others: bool) -> str:
    names = [term.name for term in terms]
    subject = printable(names[0]) if len(names) == 1 else f"a combination of {listing(names)}"
    rows, name = counted(count, "other row" if others else "row"), printable(response.name)
    if response.family == "poisson":
        return f"{subject} sets apart {rows} with {name} = 0 from every positive count"
    if response.family == "binomial":
        return f"{subject} predicts {name} perfectly in {rows}"
    return f"{subject} rules out at least one class in {rows}"


def _text(value: Any) -> str:
    return repr(float(value)).removesuffix(".0") if isinstance(value, float) else str(value)
