"""What to do about a diagnosis."""

from collections.abc import Mapping, Sequence
from typing import Any

from separability._regression.fitting.request import remedy
from separability._regression.model.design import Design
from separability._regression.model.reading import Study
from separability._regression.model.separation import Separation
from separability._regression.report.report import Groups
from separability._text import listing


def advice(
    study: Study,
    found: Separation,
    cells: Sequence[Mapping[str, Any]],
    groups: Mapping[str, Groups],
) -> str:
    """`cells` are the levels that the cause speaks of."""
    design, sentences = study.design, []
    (rows, columns), is_separated = design.X.shape, len(found.strict) > 0
    if is_separated and design.effects:
        sentences += ["Leave the separated rows out of the fit, which changes no finite slope."]
        sentences += ["Report no estimate for an infinite one."] * bool(len(found.free))
    elif columns > rows:
        sentences += [
            f"There are more columns ({columns:,}) than rows ({rows:,}), so the data cannot fix "
            "every coefficient. Use fewer predictors, or a penalty such as ridge or lasso."
        ]
    elif is_separated:
        sentences += [
            "An ordinary fit's estimates and tests of the infinite coefficients mean nothing. "
            f"Use {remedy(study)}."
        ]
    sentences += [
        f"The reference level of {name}, {old}, has separated rows, which makes other "
        f"coefficients infinite too; make {new} the reference."
        for name, (old, new) in _better_references(design, cells).items()
    ]
    if constant := [name for name, group in groups.items() if group.constant]:
        sentences += [
            f"Only the random effect keeps the constant levels of {listing(constant)} finite; "
            "where most are constant, its variance is poorly determined and may diverge."
        ]
    return " ".join(sentences)


def _better_references(
    design: Design, cells: Sequence[Mapping[str, Any]]
) -> dict[str, tuple[str, str]]:
    """For each factor of a cell that lies at the reference levels: that level, and a better one.

    A separated reference makes every other level's coefficient infinite. A better one is the
    commonest level in none of the cells. Without an intercept, a lone other level would only trade
    places with the reference, and change the sign of infinity.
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
