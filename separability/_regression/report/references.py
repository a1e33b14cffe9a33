"""A separated reference level makes every other level's coefficient infinite. Find a better one."""

from collections.abc import Mapping, Sequence
from typing import Any

from separability._regression.model.design import Design


def better_references(
    design: Design, cells: Sequence[Mapping[str, Any]]
) -> dict[str, tuple[str, str]]:
    """For each factor of a cell that lies at the reference levels: that level, and a better one.

    That is the commonest level which is in none of the cells. Without an intercept, a lone other
    level would only trade places with the reference, and change the sign of infinity.
    """
    found = {}
    for term in design.terms:
        columns = [design.names[j] for j in term.columns]
        for name, values in (term.variables or {}).items():
            if name in found or not (taken := {cell[name] for cell in cells if name in cell}):
                continue
            levels = values.value_counts().loc[lambda counts: counts > 0].index
            coded = {part.partition("[T.")[2] for c in columns for part in c.split("]")}
            uncoded = [level for level in levels if str(level) not in coded]
            others = [level for level in levels if level not in taken]
            if len(uncoded) == 1 and len(others) + design.starts_with_intercept() > 1:
                found[name] = uncoded[0], others[:1]
    # A cell away from another factor's reference moves only interactions.
    at_fault = {
        name
        for cell in cells
        if all(name not in found or found[name][0] == level for name, level in cell.items())
        for name in cell
    }
    return {
        name: (str(old), str(new[0]))
        for name, (old, new) in found.items()
        if name in at_fault and new
    }
