"""The commands that ask about two or more classes in a table."""

import json
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

import separability as sep
from separability._cli.labellings import first_target, many_options, select_labellings, targets_in
from separability._cli.options import (
    File,
    Intercept,
    OutputFlags,
    PlotFile,
    Positive,
    SelectionFlags,
    SolvingFlags,
    TargetsFlags,
    TimeLimit,
    check_outputs,
    finish,
)
from separability._cli.problems import load, load_problem, select_problem
from separability._cli.reports import comparison_text, json_report, records_of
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
    typed: TargetsFlags,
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

    Several targets, or a two-dimensional array of labels, give a table. It exits 0 if all separate.

    \b
    Example:
      separability check examples/breast_cancer.csv --target diagnosis
    """
    from separability._cli.certificates import certificate_record, table_certificate
    from separability._questions import check as question

    check_outputs(file, reading, certificate, plot)
    ax = plot and axes_for_file(plot)
    options: dict[str, Any] = {"method": method, "lift": _lift(lift), "signs": _signs(signs)}
    purpose: dict[str, Any] = {"target": first_target(typed.target), "as_written": solving.exact}
    with load(file, reading, solving.time_limit, **purpose) as read:
        chosen, targets = targets_in(read, typed)
        if targets:
            X, Y = select_labellings(read, targets, chosen)
            options |= many_options(read, Y, chosen, solving, positive)
        else:
            data = select_problem(read, chosen, solving, positive)
    if targets:
        table = sep.check_many(X, Y, **options)
        record = partial(table_certificate, table, read, targets, chosen, reading, solving.exact)
        _certify(certificate, table, record)
        if plot and ax:
            save(sep.plot.labellings(table, ax), plot)
        output.finish(table.all_separable, table, read.lines)
    result = question.check(data.X, data.y, **options, **data.for_pair())
    _certify(
        certificate, result, partial(certificate_record, result, data, chosen, reading, solving)
    )
    if plot and ax:
        save(sep.plot.points(data.X, data.y, result, ax), plot)
    output.finish(result.separable, result, data.lines)


def _certify(path: Path | None, answer: Any, record: Callable[[], dict[str, Any]]) -> None:
    if path and answer.stop is not sep.Stop.PROVED:
        reason = (
            "nothing was proved" if answer.separable is None else "not every verdict was proved"
        )
        print(f"note: no certificate was written, as {reason}", file=sys.stderr)
    elif path:
        with written_whole(path) as draft:
            draft.write_text(json.dumps(record(), indent=1) + "\n", encoding="utf-8")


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
    verdict = None if fault else getattr(result, "all_separable", result.separable)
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
    output.finish(table.all_separable, table, data.lines)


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
