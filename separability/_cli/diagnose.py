"""The command that diagnoses separation in a regression model."""

from contextlib import suppress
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
)
from separability._errors import InputError
from separability._text import listing

if TYPE_CHECKING:
    import pandas as pd

    from separability._cli.tables import Table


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
        rest = _predictors(table, columns, ignore) if wants_the_rest else []
        wanted = {*named, *rest, weights}
        names = [name for name in table.names if name in wanted]
        frame = table.frame(names, keep_missing=True, merge_case=merge_case)
    frame.index = pd.Index(table.lines, name=table.unit)

    response = frame[named[0]] if named else None
    model: dict[str, Any] = {"X": formula, "data": frame}
    if target is not None:  # no formula is built, so no column's name is ever parsed
        model = {"X": frame.drop(columns=target), "y": frame[target]}
    found = api.diagnose(
        **model,
        family=family,
        weights=weights,
        intercept=intercept,
        positive=None if positive is None else _label(positive, response),
        order=_order(order, response) if order else None,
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
    from separability._regression.formulas import columns_read, parse

    response, predictors = parse(formula, [])
    named = columns_read([response], table.names) + columns_read([predictors], table.names)
    return named, list(parse(formula, table.names)[1]) != list(predictors)


def _predictors(table: "Table", columns: list[str] | None, ignore: list[str] | None) -> list[str]:
    """As in the other commands, a saved index is left out unless it is named."""
    saved = getattr(table, "_saved", [])
    if saved and not columns:
        table.notes.append(f"left out {listing([table.names[j] for j in saved])}, a saved index")
    chosen = table._features(None, column_list(columns, table), column_list(ignore, table), saved)
    return [table.names[j] for j in chosen]


def _label(typed: str, response: "pd.Series | None") -> Any:
    """A label as the file holds it: in a column of numbers, 1 and 1.0 are the same."""
    if response is not None and response.dtype.kind in "iuf":
        with suppress(ValueError):
            return float(typed)
    return typed.strip()


def _order(typed: list[str], response: "pd.Series | None") -> list[Any]:
    """Split at commas, except in a label that the response really has."""
    known = set() if response is None else set(response.unique())
    parts = [part for text in typed for part in ([text] if text in known else text.split(","))]
    return [_label(part, response) for part in parts]
