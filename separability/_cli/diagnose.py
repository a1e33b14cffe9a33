"""The command that diagnoses separation in a regression model."""

import json
import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from separability._budget import Budget
from separability._cli.options import (
    Columns,
    Decimal,
    Exact,
    File,
    Ignore,
    KeepIds,
    MergeCase,
    Missing,
    OutputFlags,
    SolvingFlags,
    TimeLimit,
    at_terminal,
    check_outputs,
    finish,
)
from separability._cli.problems import column_list, load, typed_label
from separability._data.files import Reading
from separability._errors import InputError, MissingExtraError, UndecidedError
from separability._text import listing, printable

if TYPE_CHECKING:
    from separability._data.files.file import File as Opened
    from separability._regression.report.diagnosis import Diagnosis

_Extra = tuple[str, dict[str, Any]]  # what a flag adds to the text, and to the JSON


@dataclass(frozen=True)
class FitFlags:
    fit: Annotated[bool, Option("--fit", help="Add a table of coefficients.")] = False
    method: Annotated[
        str | None,
        Option(metavar="NAME", help="The fit: limit (the default), or firth for finite estimates."),
    ] = None
    ratios: Annotated[
        bool, Option("--ratios", help="Give the table as odds, risk, rate or hazard ratios.")
    ] = False
    level: Annotated[
        float | None, Option(metavar="SHARE", help="The confidence level; by default 0.95.")
    ] = None
    cov_type: Annotated[
        str | None, Option(metavar="NAME", help="Robust errors of statsmodels, such as HC0.")
    ] = None
    cluster: Annotated[
        str | None, Option(metavar="COLUMN", help="Cluster the errors by this column.")
    ] = None
    out: Annotated[Path | None, Option(metavar="FILE", help="Save the table as CSV.")] = None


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
            metavar="NAME",
            help="binomial (the default), log-binomial, multinomial, ordinal, poisson or cox.",
        ),
    ] = None,
    weights: Annotated[
        str | None, Option(metavar="COLUMN", help="A weight of zero leaves a row out.")
    ] = None,
    offset: Annotated[
        str | None, Option(metavar="COLUMN", help="Added to the linear predictor of --fit.")
    ] = None,
    exposure: Annotated[
        str | None, Option(metavar="COLUMN", help="Its logarithm is added likewise.")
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
    keep_ids: KeepIds = False,
    exact: Exact = False,
    decimal: Decimal = False,
    fitting: FitFlags,
    hinges: Annotated[
        bool, Option("--hinges", help="Under overlap, add the rows that it hinges on.")
    ] = False,
    direction: Annotated[
        bool, Option("--direction", help="Add a separating direction, and a multinomial's pairs.")
    ] = False,
    time_limit: TimeLimit = None,
    output: OutputFlags,
    reading: Reading,
) -> None:
    """Say why a regression will not converge. Exits 0 for overlap, 1 for separation.

    \b
    Examples:
      separability diagnose examples/breast_cancer.csv --target diagnosis
      separability diagnose trial.csv --formula "cured ~ dose + site" --method firth --ratios
      separability diagnose trade.csv --formula "flow ~ treaty | origin^year" --family poisson
      separability diagnose lung.csv --formula "Surv(time, died) ~ age + strata(site)"
    """
    from separability._data.table import as_table
    from separability._regression import api

    check_outputs(file, reading, fitting.out)
    budget = Budget(time_limit)
    with load(file, reading, time_limit, target=target, as_written=exact) as table:
        target = table.default_target if formula is None and target is None else target
        if (formula is None) == (target is None):
            raise InputError("give the model with either --formula or --target")
        flags = {"weights": weights, "offset": offset, "exposure": exposure}
        roles = {flag: table.find(name, f"--{flag}") for flag, name in flags.items() if name}
        cluster = fitting.cluster and table.find(fitting.cluster, "--cluster")
        named, wants_the_rest = (
            _named(formula, table) if formula else ([table.target(target)], True)
        )
        if not wants_the_rest and (columns or ignore):
            raise InputError("--columns and --ignore go with --target, or with a formula's '.'")
        response = named[0] if named else None
        chosen = column_list(columns, table), column_list(ignore, table)
        rest = table.features(response, *chosen, keep_ids) if wants_the_rest else []
        wanted = {*named, *(name for name in rest if name != cluster), *roles.values()}
        names = [name for name in table.names if name in wanted]
        frame = table.frame(names, target=response, merge_case=merge_case)
        groups = table.frame([cluster], merge_case=merge_case) if cluster else None

    classes = frame[response].dropna().unique().tolist() if response else []
    y = None if formula else frame.pop(response)  # so no column's name is ever parsed
    data = replace(as_table(frame, "data"), lines=table.lines, unit=table.unit)
    numbers = SolvingFlags(exact=exact, decimal=decimal).options(table.is_text)
    with warnings.catch_warnings(record=True) as doubts:
        found = api.diagnose(
            *((formula, data) if formula else (data, y)),
            family=family,
            **roles,
            intercept=intercept,
            positive=None if positive is None else _label(positive, classes),
            order=_order(order, classes) if order else None,
            missing=missing,
            keep_ids=keep_ids,
            robust=numbers.get("robust"),
            decimal=numbers["decimal"],
            time_limit=None if time_limit is None else budget.remaining,
            progress=at_terminal(),
        )
    for doubt in doubts:
        print(f"note: {printable(doubt.message)}", file=sys.stderr)
    extras = _extras(found, table, hinges, direction), _fit(found, fitting, groups, output.verbose)
    _finish(found, table, chain(*extras), output)


def _finish(
    found: "Diagnosis", table: "Opened", extras: Iterator[_Extra], output: OutputFlags
) -> None:
    """The diagnosis is printed even if an extra fails."""
    verdict = None if found.kind is None else not found.separated
    record = found.to_dict(table.lines) if output.as_json else {}
    say = found.details if output.verbose else found.summary
    said = [] if output.as_json else [say()]
    try:
        for text, more in extras:
            said, record = [*said, text], record | more
    except UndecidedError as error:
        print(f"undecided: {printable(error)}", file=sys.stderr)
        verdict = None
    except (InputError, MissingExtraError):
        print(json.dumps(record) if output.as_json else "\n".join(said))
        raise
    finish(verdict, record if output.as_json else "\n".join(said))


def _fit(found: "Diagnosis", flags: FitFlags, groups: Any, verbose: bool) -> Iterator[_Extra]:
    """Any of the flags asks for the table."""
    if flags == FitFlags() or found.kind is None:
        return
    from separability._answer.storage import jsonable

    fit = found.fit(
        0.95 if flags.level is None else flags.level,
        method=flags.method or "limit",
        cov_type=flags.cov_type or (None if groups is None else "cluster"),
        cov_kwds=None if groups is None else {"groups": groups.to_numpy()},
    )
    ratios = {"ratios": jsonable(fit.ratios.to_dict("index"))} if flags.ratios else {}
    yield f"\n{fit.describe(flags.ratios, verbose)}", {"fit": fit.to_dict(), **ratios}
    if flags.out is not None:
        fit.to_csv(flags.out, ratios=flags.ratios)


def _extras(found: "Diagnosis", table: "Opened", hinges: bool, direction: bool) -> Iterator[_Extra]:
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


def _named(formula: str, table: "Opened") -> tuple[list[Any], bool]:
    """The columns that a formula names, the labels' first, and whether it has a `.` too."""
    from separability._regression.model.formula.syntax import columns_read, parse

    parts = parse(formula, table.names)
    labels = parts.response[-1:] if parts.is_survival else parts.response
    named = [
        name for name in columns_read([*labels, *parts.variables()]) if name not in parts.unpicked
    ]
    return named, bool(parts.unpicked)


def _label(typed: str, classes: list[Any]) -> Any:
    """One that the file lacks goes on as text: a formula can make labels, as `I(y > 2)` does."""
    label = typed_label(typed, classes)
    return typed.strip() if label is None else label


def _order(typed: list[str], classes: list[Any]) -> list[Any]:
    """Split at commas, except in a label that the response really has."""
    parts = [part for text in typed for part in ([text] if text in classes else text.split(","))]
    return [_label(part, classes) for part in parts]
