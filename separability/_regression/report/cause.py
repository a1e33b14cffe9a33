"""What the terms that separate a model do, in plain words."""

from typing import Any, NamedTuple

import numpy as np

from separability._budget import Budget
from separability._numeric.arrays import Array
from separability._regression.model.design import Design, Term
from separability._regression.model.separation import Separation
from separability._regression.report.outcomes import constant_levels, outcome_patterns
from separability._regression.report.patterns import Pattern, numbers_among, variables_of
from separability._regression.report.rankings import ranking_patterns
from separability._text import counted, listing, printable

_MOST_SENTENCES, _MANY_TERMS = 6, 30


class Cause(NamedTuple):
    sentences: list[str]  # they can be checked against the data, and cover the separated rows
    cells: list[dict[str, Any]]  # the levels that they speak of


def explain(design: Design, solution: Separation, terms: list[Term], budget: Budget) -> Cause:
    model, separated = solution.model, np.zeros(design.X.shape[0], bool)
    separated[solution.rows] = True
    variables = [variables_of(design, term) for term in terms] if len(terms) <= 100 else []
    if len(terms) > _MANY_TERMS:  # among so many, the end of one number is the tip of a combination
        variables = [some if len(numbers_among(some)) < len(some) else {} for some in variables]
    elif len(terms) > 1:  # dummies coded by hand meet in their reference level
        variables.append({name: values for some in variables for name, values in some.items()})
    scope = " in use" if len(separated) < len(design.in_use.index) else ""
    patterns: list[Pattern] = []
    for some in filter(None, variables) if terms or design.effects else [{}]:
        budget.check()
        if model.compares_rows:
            patterns += ranking_patterns(some, solution, scope, budget)
        else:
            patterns += outcome_patterns(some, separated, model.response, scope, budget)
    if len(terms) > 1:
        patterns = [pattern for pattern in patterns if not pattern.is_chance]
    patterns.sort(key=lambda pattern: (-len(pattern.rows), pattern.size))
    levels = [p for e in design.effects for p in constant_levels(e, separated, model.response)]

    chosen, unexplained = _cover(patterns + levels, separated)
    if unexplained.any() and len(terms) > 1:  # an end is then only the tip of a combination
        patterns = [pattern for pattern in patterns if not pattern.is_end]
        chosen, unexplained = _cover(patterns + levels, separated)
    # With several classes, a term can rule out a further class in rows that are covered already.
    unnamed = []
    for term, some in zip(terms, variables, strict=False):
        if not any(some.keys() & pattern.variables for pattern in chosen):
            own = [
                pattern for pattern in patterns if pattern.cell and pattern.variables == some.keys()
            ]
            chosen += own[:1]
            unnamed += [] if own else [term]
    lines = [pattern.sentence for pattern in chosen[:_MOST_SENTENCES]]
    if rest := chosen[_MOST_SENTENCES:]:
        names = listing(sorted(set().union(*(pattern.variables for pattern in rest))))
        lines.append(f"and the like for {counted(len(rest), 'more group')}, of {names}")
    if unexplained.any():
        rows = counted(int(unexplained.sum()), "other row" if chosen else "row")
        lines.append(_combination(design, solution, terms, rows))
    elif unnamed:
        names = listing([term.name for term in unnamed])
        lines.append(f"together with the other terms, {names} separates these rows further")
    return Cause(lines, [pattern.cell for pattern in chosen if pattern.cell])


def _cover(patterns: list[Pattern], separated: Array) -> tuple[list[Pattern], Array]:
    """The patterns that each add a row, and the rows in none of them."""
    unexplained, chosen = separated.copy(), []
    for pattern in patterns:
        if unexplained[pattern.rows].any():
            chosen.append(pattern)
            unexplained[pattern.rows] = False
    return chosen, unexplained


def _combination(design: Design, solution: Separation, terms: list[Term], rows: str) -> str:
    names, response = [term.name for term in terms], solution.model.response
    subject = f"a combination of {listing(names)}" if len(names) != 1 else printable(names[0])
    if design.effects:
        subject = f"a combination of {listing(names)}{' and ' * bool(names)}the fixed effects"
    name, where = printable(response.name), " of its stratum" if design.strata else ""
    if response.family == "cox":
        return f"{subject} puts no row{where} at risk above an event, and sets {rows} apart"
    if design.strata:
        return (
            f"{subject} puts no row{where} without an event above one with, and sets {rows} apart"
        )
    if response.family == "poisson":
        return f"{subject} sets apart {rows} with {name} = 0 from every positive count"
    if response.family == "binomial":
        return f"{subject} predicts {name} perfectly in {rows}"
    return f"{subject} rules out at least one class in {rows}"
