"""The command that diagnoses separation in a regression model."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from separability._cli.options import (
    Columns,
    File,
    Ignore,
    Json,
    MergeCase,
    Missing,
    ReadingFlags,
    TimeLimit,
    column_list,
    finish,
    load,
    typed_label,
)
from separability._errors import InputError

if TYPE_CHECKING:
    from separability._tables import Table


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
        Literal["binomial", "multinomial", "ordinal", "poisson"],
        Option(help="Ordinal is the cumulative link model."),
    ] = "binomial",
    weights: Annotated[
        str | None, Option(metavar="COLUMN", help="A weight of zero leaves a row out.")
    ] = None,
    positive: Annotated[
        str | None, Option(metavar="LABEL", help="The success, against all other labels.")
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
    time_limit: TimeLimit = None,
    as_json: Json = False,
    reading: ReadingFlags,
) -> None:
    """Say why a regression will not converge. Exits 0 for overlap, 1 for separation.

    \b
    Examples:
      separability diagnose examples/breast_cancer.csv --target diagnosis
      separability diagnose trial.csv --formula "cured ~ dose + site * sex"
    """
    if (formula is None) == (target is None):
        raise InputError("give the model with either --formula or --target")

    import pandas as pd

    from separability._regression import api

    with load(file, reading) as table:
        target = None if target is None else table.find(target, "--target")
        weights = None if weights is None else table.find(weights, "--weights")
        named, wants_the_rest = ([target], True) if formula is None else _named(formula, table)
        if not wants_the_rest and (columns or ignore):
            raise InputError("--columns and --ignore go with --target, or with a formula's '.'")
        chosen = column_list(columns, table), column_list(ignore, table)
        response = named[0] if named else None
        rest = table.features(response, *chosen) if wants_the_rest else []
        wanted = {*named, *rest, weights}
        names = [name for name in table.names if name in wanted]
        frame = table.frame(names, target=response, keep_missing=True, merge_case=merge_case)
    frame.index = pd.Index(table.lines, name=table.unit)

    classes = frame[response].dropna().unique().tolist() if response else []
    model: dict[str, Any] = {"X": formula, "data": frame}
    if target is not None:  # no formula is built, so no column's name is ever parsed
        model = {"X": frame.drop(columns=target), "y": frame[target]}
    found = api.diagnose(
        **model,
        family=family,
        weights=weights,
        intercept=intercept,
        positive=None if positive is None else _label(positive, classes),
        order=_order(order, classes) if order else None,
        missing=missing,
        time_limit=time_limit,
    )
    verdict = None if found.kind is None else not found.separated
    if not as_json:
        finish(verdict, str(found))
    lines = {"lines": found.rows, "dropped_lines": found.dropped}
    finish(verdict, found.to_dict() | {key: table.lines[at].tolist() for key, at in lines.items()})


def _named(formula: str, table: "Table") -> tuple[list[Any], bool]:
    """The columns that a formula names, the response first, and whether it has a `.` too."""
    from separability._regression.model.formulas import columns_read, parse

    response, predictors = parse(formula, [])
    named = columns_read([response], table.names) + columns_read([predictors], table.names)
    return named, list(parse(formula, table.names)[1]) != list(predictors)


def _label(typed: str, classes: list[Any]) -> Any:
    """One that the file lacks goes on as text: a formula can make labels, as `I(y > 2)` does."""
    label = typed_label(typed, classes)
    return typed.strip() if label is None else label


def _order(typed: list[str], classes: list[Any]) -> list[Any]:
    """Split at commas, except in a label that the response really has."""
    parts = [part for text in typed for part in ([text] if text in classes else text.split(","))]
    return [_label(part, classes) for part in parts]
