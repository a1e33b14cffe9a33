"""The commands that ask why: which columns, which labels, and whether it is only chance."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from separability._cli.options import (
    File,
    OutputFlags,
    Positive,
    SelectionFlags,
    SolvingFlags,
    check_outputs,
    finish,
)
from separability._cli.problems import load, load_problem, select_problem
from separability._data.files import Reading
from separability._errors import InputError
from separability._files import written_whole


def explain(
    file: File,
    chosen: SelectionFlags,
    *,
    positive: Positive = None,
    html: Annotated[
        Path | None, Option(metavar="FILE", help="Write the report as a page, with pictures.")
    ] = None,
    solving: SolvingFlags,
    output: OutputFlags,
    reading: Reading,
) -> None:
    """Give the verdict and what matters for it, in one report.

    It names what did not fit in the time limit, which is 30 seconds by default.

    \b
    Example:
      separability explain examples/breast_cancer.csv --target diagnosis --html report.html
    """
    from separability._questions.explain import ask as analysis

    check_outputs(file, reading, html)
    data = load_problem(file, chosen, reading, solving, positive)
    report = analysis.explain(data.X, data.y, positive=data.positive, **data.options)
    if html:
        with written_whole(html) as draft:
            draft.write_text(report.to_html(data.lines), encoding="utf-8")
    output.finish(report.separable, report, data.lines)


def fewest_features(
    file: File,
    chosen: SelectionFlags,
    *,
    positive: Positive = None,
    solving: SolvingFlags,
    output: OutputFlags,
    reading: Reading,
) -> None:
    """Find a few columns that separate the classes alone, such as a leak.

    It gives the smallest set found within the time limit, which is 60 seconds by default.

    \b
    Example:
      separability fewest-features examples/breast_cancer.csv --target diagnosis
    """
    from separability._questions.fewest_features import ask as analysis

    data = load_problem(file, chosen, reading, solving, positive)
    found = analysis.fewest_features(data.X, data.y, **data.for_pair())
    output.finish(found.separable, found, data.lines)


def permutation_test(
    file: File,
    chosen: SelectionFlags,
    *,
    positive: Positive = None,
    draws: Annotated[int, Option(help="How many shuffles to try.")] = 199,
    groups: Annotated[
        str | None, Option(metavar="COLUMN", help="Names rows that belong together.")
    ] = None,
    jobs: Annotated[int, Option(help="Workers; -1 for all cores.")] = 1,
    solving: SolvingFlags,
    output: OutputFlags,
    reading: Reading,
) -> None:
    """Test whether shuffled labels would separate as well.

    It exits with the verdict on the real labels.

    \b
    Example:
      separability permutation-test examples/breast_cancer.csv --target diagnosis --draws 99
    """
    from separability._data.labels import label_column
    from separability._questions.permutations import ask as permutations

    with load(
        file, reading, solving.time_limit, target=chosen.target, as_written=solving.exact
    ) as table:
        if groups is not None:
            groups = table.find(groups, "--groups")
            chosen = replace(chosen, ignore=[*(chosen.ignore or ()), groups])
        data = select_problem(table, chosen, solving, positive)
        members = None
        if groups is not None:
            kept = table.labels(groups, chosen.merge_case).take(
                table.lines.searchsorted(data.lines)
            )
            members = label_column(kept, len(data.lines), table.purpose.budget)
            if members.missing.any():
                place = kept.place(int(members.missing.argmax()), 0)
                raise InputError(f"{place}: the group is missing")
    options = data.for_pair()
    test = permutations.permutation_test(
        data.X, data.y, draws, groups=members, n_jobs=jobs, **options
    )
    output.finish(test.separable, test, data.lines)


def suspects(
    file: File,
    chosen: SelectionFlags,
    *,
    positive: Positive = None,
    top: Annotated[int, Option(min=1, help="How many to print. The JSON has all.")] = 20,
    solving: SolvingFlags,
    output: OutputFlags,
    reading: Reading,
) -> None:
    """Rank the rows by how likely their labels are to be wrong.

    This is a ranking, not a proof. Exits 0 when done, and 3 if time ran out first.

    \b
    Example:
      separability suspects examples/breast_cancer.csv --target diagnosis --top 5
    """
    from separability._account import Stop
    from separability._questions.suspects import ask as analysis

    data = load_problem(file, chosen, reading, solving, positive)
    if data.options.pop("robust", False):
        raise InputError("--robust is for a verdict, and this is a ranking")
    ranked = analysis.suspects(data.X, data.y, positive=data.positive, **data.options)
    finish(
        None if ranked.stop is Stop.TIME_LIMIT else True,
        ranked.to_record(data.lines) if output.as_json else ranked.summary(data.lines, top),
    )
