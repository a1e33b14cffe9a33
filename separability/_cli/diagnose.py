"""The command that diagnoses separation in a regression model."""

import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from separability._cli.options import (
    Columns,
    File,
    Ignore,
    Json,
    MergeCase,
    Missing,
    TimeLimit,
    at_terminal,
    finish,
)
from separability._cli.problems import column_list, load, typed_label
from separability._data.files import Reading
from separability._errors import InputError
from separability._text import listing

if TYPE_CHECKING:
    from separability._data.files.file import File as Table
    from separability._regression.report.diagnosis import Diagnosis


def diagnose(
    file: File,
    *,
    formula: Annotated[
        str | None, Option(metavar="TEXT", help='Such as "y ~ a * b". It runs as Python.')
    ] = None,
    target: Annotated[
        str | None, Option(metavar="COLUMN", help="The response, on all the other columns.")
    ] = None,
    family: Annotated[
        str | None,
        Option(
            metavar="NAME", help="binomial (the default), multinomial, ordinal, poisson or cox."
        ),
    ] = None,
    weights: Annotated[
        str | None, Option(metavar="COLUMN", help="A weight of zero leaves a row out.")
    ] = None,
    offset: Annotated[
        str | None, Option(metavar="COLUMN", help="Added to the linear predictor of --fit.")
    ] = None,
    positive: Annotated[
        str | None,
        Option(metavar="LABEL", help="The success or the event, against all other labels."),
    ] = None,
    order: Annotated[
        list[str] | None,
        Option(metavar="A,B", help="The classes, lowest or reference first. May be repeated."),
    ] = None,
    columns: Columns = None,
    ignore: Ignore = None,
    intercept: Annotated[bool, Option(help="Whether the model of --target has one.")] = True,
    missing: Missing = "error",
    merge_case: MergeCase = False,
    fit: Annotated[bool, Option("--fit", help="Add the limiting fit's table.")] = False,
    hinges: Annotated[
        bool, Option("--hinges", help="Under overlap, add the rows that it hinges on.")
    ] = False,
    direction: Annotated[
        bool, Option("--direction", help="Add a separating direction, and a multinomial's pairs.")
    ] = False,
    time_limit: TimeLimit = None,
    as_json: Json = False,
    reading: Reading,
) -> None:
    """Say why a regression will not converge. Exits 0 for overlap, 1 for separation.

    \b
    Examples:
      separability diagnose examples/breast_cancer.csv --target diagnosis
      separability diagnose trial.csv --formula "cured ~ dose + site * sex" --fit
      separability diagnose trade.csv --formula "flow ~ treaty | origin^year" --family poisson
      separability diagnose lung.csv --formula "Surv(time, died) ~ age + strata(site)"
    """
    import pandas as pd

    from separability._regression import api

    with load(file, reading) as table:
        target = table.default_target if formula is None and target is None else target
        if (formula is None) == (target is None):
            raise InputError("give the model with either --formula or --target")
        offset = None if offset is None else table.find(offset, "--offset")
        target = None if target is None else table.find(target, "--target")
        weights = None if weights is None else table.find(weights, "--weights")
        named, wants_the_rest = ([target], True) if formula is None else _named(formula, table)
        if not wants_the_rest and (columns or ignore):
            raise InputError("--columns and --ignore go with --target, or with a formula's '.'")
        chosen = column_list(columns, table), column_list(ignore, table)
        response = named[0] if named else None
        rest = table.features(response, *chosen) if wants_the_rest else []
        wanted = {*named, *rest, weights, offset}
        names = [name for name in table.names if name in wanted]
        frame = table.frame(names, target=response, merge_case=merge_case)
    frame.index = pd.Index(table.lines, name=table.unit)

    classes = frame[response].dropna().unique().tolist() if response else []
    model: dict[str, Any] = {"X": formula, "data": frame}
    if target is not None:  # no formula is built, so no column's name is ever parsed
        model = {"X": frame.drop(columns=target), "y": frame[target]}
    with warnings.catch_warnings():
        # The table has noted an identifier, with the flag to use, and the printout notes a cast.
        warnings.filterwarnings("ignore", "column .* only to number the rows|.* hinges on a cast")
        found = api.diagnose(
            **model,
            family=family,
            weights=weights,
            offset=offset,
            intercept=intercept,
            positive=None if positive is None else _label(positive, classes),
            order=_order(order, classes) if order else None,
            missing=missing,
            time_limit=time_limit,
            progress=at_terminal(),
        )
    verdict = None if found.kind is None else not found.separated
    extras = list(_extras(found, table, fit, hinges, direction))
    if not as_json:
        finish(verdict, "\n".join([str(found), *(text for text, _ in extras)]))
    record = found.to_dict()
    for key, rows in (("lines", record["rows"]), ("dropped_lines", record["dropped"])):
        record[key] = table.lines[rows].tolist()
    finish(verdict, record | {key: value for _, more in extras for key, value in more.items()})


def _extras(
    found: "Diagnosis", table: "Table", fit: bool, hinges: bool, direction: bool
) -> Iterator[tuple[str, dict[str, Any]]]:
    """What each flag adds to the text, and to the JSON."""
    from separability._answer.storage import jsonable

    if hinges and found.separated is False:
        rows = found.hinges_on()
        lines = table.lines[rows].tolist()
        which = f"{table.unit}{'s' * (len(lines) > 1)} {listing(lines, 50)}"
        text = (
            f"Leaving out one row separates the rest: {which}."
            if lines
            else "No single row's removal separates the rest."
        )
        yield text, {"hinges": rows.tolist(), "hinge_lines": lines}
    if direction and found.separated:
        moves = [f"{name} {size:+.6g}" for name, size in found.direction.items() if size]
        text = listing(moves, len(moves)) or "the fixed effects alone"
        yield f"A separating direction: {text}", {"direction": dict(found.direction)}
        if found.family == "multinomial":
            pairs = [f"{label} in {table.unit} {table.lines[row]}" for row, label in found.pairs]
            yield f"Ruled out: {listing(pairs, 50)}", {"pairs": jsonable(found.pairs)}
    if fit and found.kind:
        limit = found.fit()
        yield f"\n{limit}", {"fit": limit.to_dict()}


def _named(formula: str, table: "Table") -> tuple[list[Any], bool]:
    """The columns that a formula names, the labels' first, and whether it has a `.` too."""
    from separability._regression.model.syntax import columns_read, parse

    parts = parse(formula, [])
    labels = parts.response[-1:] if parts.is_survival else parts.response
    named = columns_read(labels, table.names) + columns_read(parts.factors(), table.names)
    return named, list(parse(formula, table.names).predictors) != list(parts.predictors)


def _label(typed: str, classes: list[Any]) -> Any:
    """One that the file lacks goes on as text: a formula can make labels, as `I(y > 2)` does."""
    label = typed_label(typed, classes)
    return typed.strip() if label is None else label


def _order(typed: list[str], classes: list[Any]) -> list[Any]:
    """Split at commas, except in a label that the response really has."""
    parts = [part for text in typed for part in ([text] if text in classes else text.split(","))]
    return [_label(part, classes) for part in parts]
