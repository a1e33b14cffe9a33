"""The commands that ask about two or more classes in a table."""

import json
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from separability._cli.options import (
    File,
    Intercept,
    Json,
    PlotFile,
    Positive,
    ReadingFlags,
    Seed,
    SelectionFlags,
    TimeLimit,
    at_terminal,
    check_outputs,
    finish,
    load_problem,
)
from separability._errors import InputError
from separability._files import written_whole

if TYPE_CHECKING:
    from separability._cli.tables import Selection

Method = Annotated[str, Option(metavar="NAME", help="auto, perceptron, linprog, cvxpy, ...")]
Lift = Annotated[
    str | None, Option(metavar="SHAPE", help="A curved boundary: sphere, quadric or a degree.")
]


def check(
    file: File,
    chosen: SelectionFlags,
    *,
    positive: Positive = None,
    method: Method = "auto",
    lift: Lift = None,
    intercept: Intercept = True,
    time_limit: TimeLimit = None,
    seed: Seed = 0,
    as_json: Json = False,
    certificate: Annotated[
        Path | None, Option(metavar="FILE", help="Store the proof, for `separability verify`.")
    ] = None,
    plot: PlotFile = None,
    reading: ReadingFlags,
) -> None:
    """Decide, with proof, whether a plane separates two classes.

    \b
    Example:
      separability check examples/breast_cancer.csv --target diagnosis
    """
    import separability as sep
    from separability._cli.certificates import certificate_record

    check_outputs(file, certificate, plot)
    data = load_problem(file, chosen, reading)
    result = sep.check(
        data.X,
        data.y,
        method=method,
        intercept=intercept,
        positive=_positive_label(data, positive),
        lift=int(lift) if lift and lift.isdecimal() else lift,
        decimal=True,
        time_limit=time_limit,
        seed=seed,
        progress=at_terminal(),
    )
    result = replace(result, question=replace(result.question, columns=tuple(data.names)))
    record = certificate_record(result, data, chosen, reading) if as_json or certificate else {}
    if certificate and result.separable is not None:
        with written_whole(certificate) as draft:
            draft.write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
    finish(result.separable, record if as_json else result.summary(data.lines))


def _positive_label(data: "Selection", typed: str | None) -> Any:
    """The label that --positive names: as typed, as a number, or in another letter case."""
    from separability._problem.labels import read_labels
    from separability._text import listing

    classes = read_labels(data.y, len(data.lines)).classes
    if typed is None:
        if len(classes) > 2:
            raise InputError(
                f"the target has {len(classes):,} classes ({listing(classes)}); name one with "
                "--positive to test it against the rest, or use `separability classes`"
            )
        return None
    for spelling in (str, lambda label: str(label).strip().casefold(), _number_or_text):
        matches = [label for label in classes if spelling(label) == spelling(typed)]
        if len(matches) == 1:
            return matches[0]
    raise InputError(f"--positive {typed!r} is not among the labels: {listing(classes)}")


def _number_or_text(label: Any) -> float | str:
    try:
        return float(label)
    except (TypeError, ValueError):
        return str(label)
