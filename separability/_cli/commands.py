"""The commands that ask about two or more classes in a table."""

import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from separability._cli.options import (
    File,
    Intercept,
    OutputFlags,
    PlotFile,
    Positive,
    SelectionFlags,
    SolvingFlags,
    TimeLimit,
    check_outputs,
    finish,
)
from separability._cli.problems import load_problem
from separability._cli.reports import classes_text, comparison_text, json_report, records_of
from separability._data.files import Reading
from separability._errors import InputError
from separability._figures import axes_for_file, save
from separability._files import written_whole

Method = Annotated[str, Option(metavar="NAME", help="auto, perceptron, linprog, cvxpy, ...")]
Lift = Annotated[
    str | None, Option(metavar="SHAPE", help="A curved boundary: sphere, quadric or a degree.")
]
Signs = Annotated[
    str | None,
    Option(metavar="A=+,B=-", help="Fix the signs of these weights, or with + or - alone of all."),
]


def check(
    file: File,
    chosen: SelectionFlags,
    *,
    positive: Positive = None,
    method: Method = "auto",
    lift: Lift = None,
    signs: Signs = None,
    solving: SolvingFlags,
    output: OutputFlags,
    certificate: Annotated[
        Path | None, Option(metavar="FILE", help="Store the proof, for `separability verify`.")
    ] = None,
    plot: PlotFile = None,
    reading: Reading,
) -> None:
    """Decide, with proof, whether a plane separates two classes.

    \b
    Example:
      separability check examples/breast_cancer.csv --target diagnosis
    """
    from separability._cli.certificates import certificate_record
    from separability._questions import check as question

    check_outputs(file, reading, certificate, plot)
    ax = plot and axes_for_file(plot)
    data = load_problem(file, chosen, reading, solving, positive)
    options = {"lift": _lift(lift), "signs": _signs(signs), **data.for_pair()}
    result = question.check(data.X, data.y, method=method, **options)
    if certificate and result.separable is None:
        print("note: no certificate was written, as nothing was proved", file=sys.stderr)
    elif certificate:
        record = certificate_record(result, data, chosen, reading, solving)
        with written_whole(certificate) as draft:
            draft.write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
    if plot and ax:
        from separability.plot import points

        save(points(data.X, data.y, result, ax), plot)
    output.finish(result.separable, result, data.lines)


def verify(
    file: File,
    certificate: Annotated[Path, Argument(metavar="CERTIFICATE", help="From check --certificate.")],
    chosen: SelectionFlags,
    *,
    output: OutputFlags,
    reading: Reading,
) -> None:
    """Check a stored proof against a file. Exits 0 if it holds, 1 if not.

    The certificate remembers the flags that chose the columns.

    \b
    Example:
      separability verify examples/breast_cancer.csv proof.json
    """
    from separability._cli.certificates import objection

    result, fault = objection(certificate, file, chosen, reading)
    verdict = result.separable if fault is None else None
    if output.as_json:
        finish(
            not fault, json_report("verification", holds=not fault, separable=verdict, why=fault)
        )
    if fault:
        finish(False, f"Rejected: {fault}.")
    said = result.details() if output.verbose else result.summary().splitlines()[0]
    finish(True, f"Verified. {said}")


def compare(
    file: File,
    chosen: SelectionFlags,
    *,
    positive: Positive = None,
    methods: Annotated[
        list[str] | None,
        Option(
            "--methods",
            "--method",
            metavar="A,B",
            help="By default all. Also fisher, logistic, logistic-l1 and logistic-l2.",
        ),
    ] = None,
    repeats: Annotated[int, Option(help="Time each method this often.")] = 1,
    lift: Lift = None,
    solving: SolvingFlags,
    output: OutputFlags,
    plot: PlotFile = None,
    reading: Reading,
) -> None:
    """Run several methods, and show their verdicts, work and margins.

    The time limit is for each run, and is 10 seconds by default.

    \b
    Example:
      separability compare examples/breast_cancer.csv --target diagnosis --methods auto,linprog
    """
    from separability.experiments import _compare

    check_outputs(file, reading, plot)
    ax = plot and axes_for_file(plot)
    data = load_problem(file, chosen, reading, replace(solving, time_limit=None), positive)
    options = data.for_pair()
    if solving.time_limit is not None:
        options["time_limit"] = solving.time_limit
    names = methods and [name.strip() for text in methods for name in text.split(",")]
    table = _compare.compare(data.X, data.y, names, lift=_lift(lift), repeats=repeats, **options)
    if plot and ax:
        from separability.plot import comparison

        save(comparison(table, ax=ax), plot)
    verdict = next((v for v in table["separable"] if v is not None), None)
    if output.as_json:
        finish(verdict, json_report("comparison", separable=verdict, methods=records_of(table)))
    finish(verdict, comparison_text(table))


def classes(
    file: File,
    chosen: SelectionFlags,
    *,
    scheme: Annotated[
        Literal["pairwise", "one-vs-rest", "joint"],
        Option(help="A plane a pair, a plane a class, or a score a class."),
    ] = "pairwise",
    method: Method = "auto",
    lift: Lift = None,
    jobs: Annotated[int, Option(help="Workers; -1 for all cores.")] = 1,
    solving: SolvingFlags,
    output: OutputFlags,
    reading: Reading,
) -> None:
    """Test more than two classes. Exits 0 if every test is separable.

    \b
    Example:
      separability classes iris.csv --target species --scheme one-vs-rest
    """
    from separability._questions.classes.ask import check_classes

    data = load_problem(file, chosen, reading, solving)
    table = check_classes(
        data.X, data.y, scheme, method=method, lift=_lift(lift), n_jobs=jobs, **data.options
    )
    record = table.to_record(data.lines)
    said = classes_text(list(table["result"]), data.lines, output.verbose)
    finish(record["separable"], record if output.as_json else said)


def margin(
    file: File,
    chosen: SelectionFlags,
    *,
    positive: Positive = None,
    signs: Signs = None,
    tol: Annotated[float, Option(help="How close the proved bounds must be, as a share.")] = 1e-6,
    solving: SolvingFlags,
    output: OutputFlags,
    plot: PlotFile = None,
    reading: Reading,
) -> None:
    """Find the widest plane, with proved bounds on its margin.

    \b
    Example:
      separability margin examples/breast_cancer.csv --target diagnosis
    """
    from separability._questions.margin.ask import max_margin

    check_outputs(file, reading, plot)
    ax = plot and axes_for_file(plot)
    data = load_problem(file, chosen, reading, solving, positive)
    found = max_margin(data.X, data.y, signs=_signs(signs), tol=tol, **data.for_pair())
    if plot and ax:
        from separability.plot import points

        save(points(data.X, data.y, found, ax), plot)
    output.finish(found.separable, found, data.lines)


def fewest_errors(
    file: File,
    chosen: SelectionFlags,
    *,
    positive: Positive = None,
    solving: SolvingFlags,
    output: OutputFlags,
    reading: Reading,
) -> None:
    """Find the fewest rows whose removal makes the data separable.

    It gives the best set found within the time limit, and a lower bound.

    \b
    Example:
      separability fewest-errors iris.csv --target species --positive virginica
    """
    from separability._questions.fewest_errors import ask as analysis

    data = load_problem(file, chosen, reading, solving, positive)
    found = analysis.fewest_errors(data.X, data.y, **data.for_pair())
    output.finish(found.separable, found, data.lines)


def kernel(
    file: File,
    chosen: SelectionFlags,
    *,
    positive: Positive = None,
    kernel: Annotated[Literal["gaussian", "polynomial"], Option(help="Its kind.")] = "gaussian",
    sigma: Annotated[float | None, Option(help="The Gaussian's width.")] = None,
    degree: Annotated[int | None, Option(help="The polynomial's degree.", show_default="2")] = None,
    max_epochs: Annotated[int, Option(help="Passes over the rows.")] = 100,
    intercept: Intercept = True,
    time_limit: TimeLimit = None,
    output: OutputFlags,
    reading: Reading,
) -> None:
    """Fit the kernel perceptron. Exits 0 if it fails no row, 3 otherwise.

    This is a fit in floating point. For a proved curved boundary, see check --lift.

    \b
    Example:
      separability kernel rings.csv --target ring --sigma 0.5
    """
    from separability._questions.kernel_perceptron import kernel_perceptron

    if (degree if kernel == "gaussian" else sigma) is not None:
        raise InputError(
            "--sigma goes with --kernel gaussian, and --degree with --kernel polynomial"
        )
    data = load_problem(file, chosen, reading, SolvingFlags(time_limit=time_limit), positive)
    fit = kernel_perceptron(
        data.X,
        data.y,
        kernel=kernel,
        sigma=sigma,
        degree=2 if degree is None else degree,
        intercept=intercept,
        positive=data.for_pair()["positive"],
        max_epochs=max_epochs,
        time_limit=data.options.get("time_limit"),
    )
    output.finish(None if fit.errors else True, fit, data.lines)


def _signs(text: str | None) -> int | dict[str, int] | None:
    if text is None:
        return None
    values = {"+": 1, "+1": 1, "1": 1, "-": -1, "-1": -1, "0": 0}
    parts = [part.rpartition("=") for part in text.split(",")]
    signs = {name.strip(): values.get(sign.strip(), 2) for name, _, sign in parts}
    if 2 in signs.values() or len(signs) < len(parts) or ("" in signs and len(signs) > 1):
        raise InputError(f"--signs takes +, - or a list such as age=+,dose=-, not {text!r}")
    return signs.get("", signs)


def _lift(typed: str | None) -> str | int | None:
    return int(typed) if typed and typed.isdecimal() else typed
