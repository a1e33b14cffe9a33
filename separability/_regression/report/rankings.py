"""In a Cox model or a conditional logit: levels and numbers that alone put the events first."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from separability._budget import Budget
from separability._numeric.arrays import Floats, Indices
from separability._regression.model.inequalities import Model, separated_rows, strict_under
from separability._regression.model.response import as_text
from separability._regression.model.separation import Separation
from separability._regression.report.patterns import (
    Pattern,
    cells,
    described,
    numbers_among,
)
from separability._text import printable

_MOST_ENTRIES = 10**8  # each cell costs a pass over the rows


def ranking_patterns(
    variables: Mapping[str, Any], solution: Separation, scope: str, budget: Budget
) -> Iterator[Pattern]:
    model, numbers = solution.model, numbers_among(variables)
    separated = np.isin(np.arange(model.X.shape[0]), solution.rows)

    def set_apart(scores: Floats) -> Iterator[tuple[int, Indices]]:
        for sign in (1, -1):
            budget.check()
            if (strict := strict_under(solution.system, sign * scores)) is not None:
                rows = separated_rows(model, solution.system, strict)
                if len(rows) and separated[rows].all():
                    yield sign, rows

    if len(numbers) == len(variables) == 1:
        ((name, values),) = numbers.items()
        for sign, rows in set_apart(pd.factorize(values, sort=True)[0].astype(np.float64)):
            yield Pattern(_of_number(model, name, sign), rows, frozenset([name]), {}, 0)
    categories = {name: values for name, values in variables.items() if name not in numbers}
    for cell, members in islice(cells(categories, separated), _MOST_ENTRIES // len(separated)):
        for sign, rows in set_apart(
            np.bincount(members, minlength=len(separated)).astype(np.float64)
        ):
            sentence = _of_cell(model, members, scope + described(cell), sign)
            yield Pattern(sentence, rows, frozenset(cell), cell, len(members))


def _event(model: Model) -> str:
    response = model.response
    if response.family == "cox":
        return "an event"
    return printable(f"an event ({response.name} = {as_text(response.classes[1])})")


def _of_number(model: Model, name: str, sign: int) -> str:
    value = f"a {'higher' if sign > 0 else 'lower'} {printable(name)}"
    if model.response.family == "cox":
        where = "" if model.strata is None else " in its stratum"
        return f"at every event, no row at risk{where} has {value}"
    return f"in every stratum, no row without {_event(model)} has {value} than a row with one"


def _of_cell(model: Model, members: Indices, where: str, sign: int) -> str:
    count, event, is_cox = len(members), _event(model), model.response.family == "cox"
    anywhere = "" if model.strata is None else ", in any stratum"
    if not model.response.codes[members].any():
        if count == 1:
            return f"the only row{where} has no event"
        return f"none of the {count:,} rows{where} has {event}{anywhere}"
    state = ("is at risk" if is_cox else "has none") + " in its stratum" * (
        model.strata is not None
    )
    if sign > 0:
        return f"while a row{where} {state}, no row outside that group has {event}"
    return f"no row{where} has {event} while a row outside that group {state}"
