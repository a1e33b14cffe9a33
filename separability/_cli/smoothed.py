"""The command that runs a smoothed analysis, and writes its tables and figures."""

import json
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from separability._cli.options import (
    Intercept,
    Json,
    Positive,
    Seed,
    SelectionFlags,
    SolvingFlags,
    at_terminal,
    check_outputs,
)
from separability._cli.problems import column_list, load, load_problem
from separability._data.files import Reading
from separability._errors import InputError, MissingExtraError, require_choice
from separability._files import written_whole
from separability._text import printable

if TYPE_CHECKING:
    from separability.experiments import Sweep

_FAMILIES = (
    "bits",
    "doubled-bits",
    "yu",
    "planted-margin",
    "overlap",
    "random-labels",
    "logistic",
    "klee-minty",
    "goldfarb",
    "folded-polygon",
    "random-program",
)
_TABLES = ("trials", "feasibility", "quantiles", "exponents", "tail_slopes")
_FIGURES = {
    "sigma": "iterations_by_sigma",
    "d": "iterations_by_d",
    "m": "iterations_by_m",
    "condition": "iterations_by_condition",
    "survival": "survival",
    "margins": "margins",
    "feasibility": "feasibility",
    "gardner": "gardner",
}


def smoothed(
    file: Annotated[
        str | None,
        Argument(metavar="[FILE]", help="Labelled data, or with --matrix the rows of A."),
    ] = None,
    *,
    sigmas: Annotated[
        list[str], Option(metavar="A,B", help="The noise's standard deviations. May be repeated.")
    ],
    out: Annotated[Path, Option(metavar="FOLDER", help="Where the tables and figures go.")],
    family: Annotated[
        str | None, Option(metavar="NAME", help=f"In place of FILE: {', '.join(_FAMILIES)}.")
    ] = None,
    size: Annotated[
        list[str] | None,
        Option(metavar="NAME=A,B", help="An argument of the family. Repeat it for a grid."),
    ] = None,
    trials: Annotated[int, Option(metavar="N", help="Draws for each size and sigma.")] = 100,
    methods: Annotated[
        list[str] | None,
        Option(
            metavar="A,B",
            help="By name. A pivot rule follows a colon, as in simplex:bland.",
            show_default="perceptron",
        ),
    ] = None,
    max_iterations: Annotated[
        int | None, Option(metavar="N", help="The cap on one run.", show_default="10000000")
    ] = None,
    time_limit: Annotated[
        float | None, Option(metavar="SECONDS", help="The cap on one run's time.")
    ] = None,
    scale: Annotated[
        Literal["rows", "matrix", "none"], Option(help="What is brought to norm 1 first.")
    ] = "rows",
    entries: Annotated[
        Literal["all", "features", "nonzero"], Option(help="Which entries get noise.")
    ] = "all",
    law: Annotated[
        Literal["gaussian", "laplace", "uniform"], Option(help="The noise's law.")
    ] = "gaussian",
    tol: Annotated[float, Option(help="How near a program's optimum a run must come.")] = 1e-6,
    jobs: Annotated[int, Option(metavar="N", help="Workers; -1 for every core.")] = 1,
    seed: Seed = 0,
    figures: Annotated[
        Literal["png", "pdf", "svg", "none"], Option(help="The figures' format.")
    ] = "png",
    as_json: Json = False,
    verbose: Annotated[bool, Option("--verbose", help="Add the seed and the time.")] = False,
    matrix: Annotated[bool, Option("--matrix", help="FILE holds A, and has no labels.")] = False,
    positive: Positive = None,
    intercept: Intercept = True,
    chosen: SelectionFlags,
    reading: Reading,
) -> None:
    """Measure methods on many noisy copies of an instance.

    Each trial is stored in FOLDER/sweep.jsonl as it ends. Run the same command again to resume,
    or with more trials, sigmas, sizes or methods to add those.

    \b
    Example:
      separability smoothed --family bits --size d=20 --sigmas 0.001,0.01,0.1 \\
          --methods perceptron,smooth --out bits20
    """
    from separability import experiments
    from separability._figures import axes_for_file

    if (file is None) == (family is None):
        raise InputError("give either FILE or --family")
    noise = [_number(text, "--sigmas") for text in _split(sigmas)]
    sizes = _sizes(size) if size else None
    journal = out / "sweep.jsonl"
    tables = {name: out / f"{name}.csv" for name in _TABLES}
    pictures = {
        kind: out / f"{name}.{figures}" for kind, name in _FIGURES.items() if figures != "none"
    }
    with _folder(out):
        check_outputs(file or "-", reading, journal, *tables.values(), *pictures.values())
        if pictures:
            try:
                axes_for_file(pictures["sigma"])  # a missing matplotlib is met before the work
            except MissingExtraError as error:
                raise InputError(f"{error}, or pass --figures none") from error
        if file is None:
            if matrix or chosen != SelectionFlags() or reading != Reading():
                raise InputError("the flags that read and select from FILE do not fit --family")
            source, y, label = _family(family), None, positive
        else:
            source, y, label = _data(file, matrix, positive, chosen, reading)
        with _warnings_as_notes():
            sweep = experiments.smoothed(
                source,
                y,
                sigmas=noise,
                trials=trials,
                seed=seed,
                n_jobs=jobs,
                methods=[_method(name) for name in _split(methods or ["perceptron"])],
                sizes=sizes,
                model=experiments.Perturbation(scale, entries, law),
                max_iterations=max_iterations,
                time_limit=time_limit,
                tol=tol,
                intercept=intercept,
                positive=label,
                decimal=file is not None,
                out=journal,
                progress=at_terminal(),
            )
    frames = {name: sweep.trials if name == "trials" else getattr(sweep, name)() for name in tables}
    for name, frame in frames.items():
        with written_whole(tables[name]) as draft:
            frame.to_csv(draft, index=False)
    written = [journal, *tables.values(), *_draw(sweep, pictures)]
    if as_json:
        print(json.dumps(_record(sweep, frames, written), allow_nan=False))
    else:
        said = sweep.details() if verbose else sweep.summary()
        print(f"{said}\n\nIn {printable(out)}: {', '.join(path.name for path in written)}")


def _split(typed: list[str]) -> list[str]:
    return [part.strip() for text in typed for part in text.split(",")]


def _number(text: str, flag: str) -> int | float:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    raise InputError(f"{flag}: {text!r} is not a number")


def _sizes(typed: list[str]) -> dict[str, list[int | float]]:
    sizes: dict[str, list[int | float]] = {}
    for text in typed:
        name, equals, values = text.partition("=")
        if not equals:
            raise InputError(f"--size takes a name and values, such as d=10,20, not {text!r}")
        sizes.setdefault(name.strip(), []).extend(_number(v, "--size") for v in _split([values]))
    return sizes


def _method(typed: str) -> Any:
    from separability.methods import Simplex

    return Simplex(typed.removeprefix("simplex:")) if typed.startswith("simplex:") else typed


def _family(name: Any) -> Any:
    from functools import partial

    from separability import experiments

    name = name.replace("_", "-")
    require_choice("family", name, _FAMILIES)
    if name == "doubled-bits":
        return partial(experiments.bits, doubled=True)
    return getattr(experiments, name.replace("-", "_"))


def _data(
    file: str, matrix: bool, positive: str | None, chosen: SelectionFlags, reading: Reading
) -> tuple[Any, Any, Any]:
    from separability._data.points import read_points

    if not matrix:
        data = load_problem(file, chosen, reading, SolvingFlags(exact=True), positive)
        return data.X.matrix, data.y.cells(), data.for_pair()["positive"]
    if chosen != SelectionFlags(columns=chosen.columns, ignore=chosen.ignore):
        raise InputError("with --matrix, only --columns and --ignore select from FILE")
    with load(file, reading, as_written=True) as table:
        columns, ignore = (column_list(typed, table) for typed in (chosen.columns, chosen.ignore))
        A = table.select(table.features(None, columns, ignore), merge_case=True)
        return read_points(A, decimal=True).source, None, positive


@contextmanager
def _folder(path: Path) -> Iterator[None]:
    """Make the folder, and take it away again if the command is refused while it is empty."""
    is_new = not path.is_dir()
    try:
        path.mkdir(exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {str(path)!r}: {error.strerror}") from error
    try:
        yield
    finally:
        if is_new and not any(path.iterdir()):
            path.rmdir()


@contextmanager
def _warnings_as_notes() -> Iterator[None]:
    def show(message: Warning | str, *_: Any, **__: Any) -> None:
        print(f"note: {printable(message)}", file=sys.stderr)

    with warnings.catch_warnings():
        warnings.showwarning = show
        yield


def _draw(sweep: "Sweep", pictures: dict[str, Path]) -> Iterator[Path]:
    """Each figure that this sweep has something to show in."""
    from separability._figures import axes_for_file, save
    from separability.experiments._figures import kinds_for

    for kind in kinds_for(sweep) if pictures else ():
        save(sweep.plot(kind, ax=axes_for_file(pictures[kind])), pictures[kind])
        yield pictures[kind]


def _record(sweep: "Sweep", frames: dict[str, Any], written: list[Path]) -> dict[str, Any]:
    from separability._answer.storage import jsonable
    from separability.experiments._perturbation import theorem_notes

    statistics = {
        name: jsonable(frame.astype(object).where(frame.notna(), None).to_dict("records"))
        for name, frame in frames.items()
        if name != "trials"
    }
    return {
        "format": "separability-sweep-summary",
        "version": 1,
        "settings": sweep.settings,
        "versions": sweep.versions,
        "notes": theorem_notes(sweep.settings),
        **statistics,
        "files": [str(path) for path in written],
    }
