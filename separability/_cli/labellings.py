"""`check` with several targets, or with labels in a two-dimensional array."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from separability._cli.options import SelectionFlags, SolvingFlags, TargetsFlags
from separability._cli.problems import column_list, options_for, typed_label
from separability._errors import InputError
from separability._text import listing

if TYPE_CHECKING:
    from separability._data.files.file import File
    from separability._data.table import Table


def first_target(typed: list[str] | None) -> str | None:
    """The name that helps to find the table in a file. One with a comma may be a list."""
    return typed[0] if typed and "," not in typed[0] else None


def targets_in(file: "File", chosen: TargetsFlags) -> tuple[SelectionFlags, list[str]]:
    """The flags for a single target, and the real names of all. Several columns make a list."""
    typed: list[Any] = column_list(chosen.target, file) or [None]
    targets = list(dict.fromkeys(map(file.target, typed)))
    single = SelectionFlags(**vars(chosen) | {"target": typed[0]})
    is_single = len(targets) == 1 and file.labels(targets[0]).shape[1] == 1
    return (single, []) if is_single else (replace(single, target=None), targets)


def select_labellings(
    file: "File", targets: list[str], chosen: SelectionFlags
) -> tuple["Table", "Table"]:
    """X and Y. Their gaps and categories are left to `check_many`, as labellings differ in gaps."""
    named, ignored = column_list(chosen.columns, file), column_list(chosen.ignore, file)
    X = file.select(file.features(targets, named, ignored, chosen.keep_ids), chosen.merge_case)
    parts = [file.labels(target, chosen.merge_case) for target in targets]
    places = [(part, j) for part in parts for j in range(part.shape[1])]
    names = tuple(
        target if part.shape[1] == 1 else part.name(j)
        for target, part in zip(targets, parts, strict=True)
        for j in range(part.shape[1])
    )
    shape = X.shape[0], len(places)
    return X, replace(
        parts[0], shape=shape, names=names, read=lambda j: places[j][0].column(places[j][1])
    )


def many_options(
    file: "File", Y: "Table", chosen: SelectionFlags, solving: SolvingFlags, positive: str | None
) -> dict[str, Any]:
    options = {name: getattr(chosen, name) for name in ("one_hot", "missing", "keep_ids")}
    if positive is not None:
        columns = (Y.column(j) for j in range(Y.shape[1]))
        cells = (cell for column in columns for cell in column.cells()[~column.missing].tolist())
        options["positive"] = typed_label(positive, labels := list(dict.fromkeys(cells)))
        if options["positive"] is None:
            raise InputError(f"--positive {positive!r} is not among the labels: {listing(labels)}")
    return options | options_for(file, solving)
