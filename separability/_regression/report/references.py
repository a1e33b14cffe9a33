"""A separated reference level makes every other level's coefficient infinite. Find a better one."""

from collections.abc import Mapping, Sequence
from typing import Any

from separability._regression.model.design import Design


def better_references(
    design: Design, cells: Sequence[Mapping[str, Any]]
) -> dict[str, tuple[str, str]]:
    """For each factor whose reference is in one of these cells: it, and the level to use instead.

    That is the commonest level which is in none of them.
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
            if len(uncoded) == 1 and uncoded[0] in taken and others:
                found[name] = str(uncoded[0]), str(others[0])
    return found
