"""Groups of separated rows that share an outcome, or that all lack one."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from separability._budget import Budget
from separability._numeric.arrays import Array, Indices
from separability._regression.model.design import Grouping
from separability._regression.model.response import Response, as_text
from separability._regression.report.patterns import (
    Pattern,
    cells,
    described,
    numbers_among,
)
from separability._text import counted, listing, printable


def outcome_patterns(
    variables: Mapping[str, Any], separated: Array, response: Response, scope: str, budget: Budget
) -> Iterator[Pattern]:
    """Whole cells of the categories, and within a cell the two ends of a single number."""
    numbers = numbers_among(variables)
    categories = {name: values for name, values in variables.items() if name not in numbers}
    for cell, rows in cells(categories, separated):
        budget.check()
        if (cell or not numbers) and separated[rows].all() and _agree(rows, response):
            sentence = _sentence(rows, scope + described(cell), response)
            yield Pattern(sentence, rows, frozenset(cell), cell, len(cell))
        elif len(numbers) == 1:
            ((name, values),) = numbers.items()
            for condition, end in _ends(name, values, rows, separated, response):
                # One number ties rows only where it meets a threshold.
                ties = len(np.unique(values[rows[~separated[rows]]]))
                is_chance = ties > max(1, len(response.classes) - 1)
                sentence = _sentence(end, scope + described(cell, condition), response)
                yield Pattern(
                    sentence, end, frozenset(variables), {}, len(cell) + 1, True, is_chance
                )


def constant_levels(effects: Grouping, separated: Array, response: Response) -> Iterator[Pattern]:
    """For each outcome, the levels of a set of fixed effects that have no other."""
    for code in range(len(response.classes)):
        is_constant = np.bincount(effects.codes, ~separated | (response.codes != code)) == 0
        if len(rows := np.flatnonzero(is_constant[effects.codes])):
            where = f" in {counted(int(is_constant.sum()), 'level')} of {printable(effects.name)}"
            yield Pattern(_sentence(rows, where, response), rows, frozenset([effects.name]), {}, 0)


def constant_groups(groups: Grouping, response: Response) -> tuple[str, ...]:
    """The levels whose rows all have one outcome that an intercept of their own would separate."""
    codes, last = response.codes, len(response.classes) - 1
    outcomes = {"cox": [0], "ordinal": [0, last]}.get(response.family, range(last + 1))
    is_constant = np.any(
        [np.bincount(groups.codes, codes != code) == 0 for code in outcomes], axis=0
    )
    firsts = np.unique(groups.codes, return_index=True)[1][is_constant]
    levels = groups.columns.iloc[firsts].itertuples(index=False, name=None)
    return tuple(":".join(map(as_text, level)) for level in levels)


def _agree(rows: Indices, response: Response) -> bool:
    """Whether the rows have one outcome or, in a multinomial model, all lack one."""
    codes = response.codes[rows]
    if response.family == "multinomial":
        return len(np.unique(codes)) < max(2, len(response.classes))
    return bool((codes == codes[0]).all())


def _ends(
    name: str, numbers: Array, rows: Indices, separated: Array, response: Response
) -> Iterator[tuple[str, Indices]]:
    """The longest runs of lowest and of highest values that are separated, with one outcome."""
    values, codes, is_separated = numbers[rows], response.codes[rows], separated[rows]
    for relation, outermost, innermost, beyond in (
        ("<=", np.argmin, np.max, np.less),
        (">=", np.argmax, np.min, np.greater),
    ):
        alike = is_separated & (codes == codes[outermost(values)])
        in_run, is_true_end = alike, True
        if len(others := values[~alike]):
            stop = others[outermost(others)]
            in_run = beyond(values, stop)
            # In any data a few extreme rows agree by chance. A true end holds all of its outcome
            # that is separated, or stops where separation does.
            is_true_end = not (alike & ~in_run).any() or not is_separated[values == stop].any()
        if is_true_end and in_run.any():
            yield f"{name} {relation} {as_text(innermost(values[in_run]))}", rows[in_run]


def _sentence(rows: Indices, where: str, response: Response) -> str:
    count, codes, name = len(rows), np.unique(response.codes[rows]), printable(response.name)
    if len(codes) > 1:
        absent = [
            as_text(label) for code, label in enumerate(response.classes) if code not in codes
        ]
        outcome = f"= {listing(absent)}" if len(absent) == 1 else f"among {listing(absent)}"
        return f"none of the {count:,} rows{where} has {name} {outcome}"
    label = printable(as_text(response.classes[int(codes[0])]))
    outcome = f"only {label}" if response.counted else f"{name} = {label}"
    if count == 1:
        return f"the only row{where} has {outcome}"
    return f"{'both' if count == 2 else f'all {count:,}'} rows{where} have {outcome}"
