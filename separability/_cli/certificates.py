"""A stored result, tied to the table that it is about."""

import hashlib
import json
import re
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Literal, get_args, get_origin, get_type_hints

import numpy as np
from scipy import sparse

from separability._answer.result import Result
from separability._answer.storage import parse
from separability._cli.labellings import select_labellings
from separability._cli.options import SelectionFlags, SolvingFlags
from separability._cli.problems import Problem, load, select_problem
from separability._data.files import Reading
from separability._data.files.file import File
from separability._data.files.numerals import tidy
from separability._data.labels import read_labels
from separability._errors import InputError
from separability._text import listing

_LARGEST = 2**28  # bytes


def certificate_record(
    result: Result, data: Problem, chosen: SelectionFlags, reading: Reading, solving: SolvingFlags
) -> dict[str, Any]:
    table = {
        "selection": asdict(chosen),
        "reading": asdict(reading),
        "as_written": solving.exact,
        "sha256": _data_digest(data),
    }
    record = {**result.to_dict(data.lines), "table": table}
    return {**record, "sha256": _record_digest(record)}


def table_certificate(
    table: Any,
    file: File,
    targets: list[str],
    chosen: SelectionFlags,
    reading: Reading,
    exact: bool,
) -> dict[str, Any]:
    """For several labellings. Each result names its own rows and columns, so it needs no digest."""
    section = {"selection": asdict(chosen), "reading": asdict(reading), "targets": targets}
    record = {**table.to_record(file.lines), "table": section | {"as_written": exact}}
    return {**record, "sha256": _record_digest(record)}


def _table_objection(
    text: bytes, file: str, chosen: SelectionFlags, reading: Reading
) -> tuple[Any, str | None]:
    from separability._questions.many.table import LabellingTable

    table, record = LabellingTable.from_json(text), json.loads(text)
    if "table" not in record:
        raise InputError("this table was stored from Python; check it there, with table.verify")
    if record.pop("sha256", None) != _record_digest(record):
        return table, "the certificate was changed after it was written"
    try:
        section = record["table"]
        chosen, reading = (
            _merged(section["selection"], chosen),
            _merged(section["reading"], reading),
        )
        targets, as_written = (
            [str(name) for name in section["targets"]],
            section["as_written"] is True,
        )
        first, *_ = targets
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"the certificate's table section is damaged: {error}") from error
    with load(file, reading, target=first, as_written=as_written) as read:
        X, Y = select_labellings(read, [read.target(name) for name in targets], chosen)
    if table["separable"].isna().any():
        return table, "some labellings are undecided, and have no proof"
    return table, None if table.verify(X, Y) else "a proof does not hold on this data"


def objection(
    path: Path, file: str, chosen: SelectionFlags, reading: Reading
) -> tuple[Any, str | None]:
    """The stored result or table, and why it does not hold for the file; None if it does.

    Flags that were given override the stored ones. A result from `Result.to_json` has none stored.
    """
    text = _read(path)
    if (
        isinstance(record := parse(text), dict)
        and record.get("format") == "separability-labellings"
    ):
        return _table_objection(text, file, chosen, reading)
    result, digest = Result.from_json(text), None
    asked, as_certified = result.question, False
    as_written = asked.decimal or not asked.robust
    if "table" in record or "sha256" in record:
        if record.pop("sha256", None) != _record_digest(record):
            return result, "the certificate was changed after it was written"
        try:
            table = record["table"]
            chosen = _merged(table["selection"], chosen)
            typed_labels, reading = reading.labels, _merged(table["reading"], reading)
            digest, as_certified = table["sha256"], "as_written" not in table
            as_written = as_certified or table["as_written"] is True
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"the certificate's table section is damaged: {error}") from error
        if reading.labels and not (typed_labels or Path(reading.labels).is_file()):
            raise InputError(f"the labels were in {reading.labels!r}; pass --labels with that file")
    if result.separable is None:
        return result, "the stored result is undecided, so it holds no proof"
    # The flags code the file, so a result that Python coded is checked on what they give.
    result = result._uncoded()
    purpose: dict[str, Any] = {
        "target": chosen.target,
        "as_written": as_written,
        "as_certified": as_certified,
    }
    with load(file, reading, **purpose) as table:
        # An exact claim about a text is about its digits, whatever numbers it was made for.
        is_restated = as_written and table.is_text and not asked.decimal
        solving = SolvingFlags(decimal=asked.decimal or is_restated)
        data = select_problem(table, replace(chosen, keep_ids=True), solving, None)
    names = list(data.X.names or ())
    if digest is not None and digest != _data_digest(data):
        return result, "the certificate was made for other data"
    if _misnames(result.columns, names, is_same_data=digest is not None):
        return result, f"the proof is about other columns than {listing(names)}"
    restated = replace(result, question=replace(result.question, decimal=solving.decimal))
    if restated.verify(data.X.matrix, data.y):
        return result, None
    if is_restated:
        return result, (
            "the proof does not hold for the file's decimals; one from Python needs decimal=True"
        )
    return result, "the proof does not hold on this data"


def _misnames(claimed: tuple[str, ...] | None, names: list[str], is_same_data: bool) -> bool:
    """The same numbers may be saved under other names or none, but no name may change places."""
    if claimed is None or [*map(tidy, claimed)] == names:
        return False
    if is_same_data:
        places = {name: j for j, name in enumerate(names)}
        return any(places.get(name, j) != j for j, name in enumerate(claimed))
    return not all(re.fullmatch(r"x\d+", name) for name in names)


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as stream:
            text = stream.read(_LARGEST + 1)
    except OSError as error:
        raise InputError(f"cannot read {str(path)!r}: {error.strerror}") from error
    if len(text) > _LARGEST:
        raise InputError(f"{str(path)!r} is over {_LARGEST >> 20} MiB: too large for a certificate")
    return text


def _merged(stored: dict[str, Any], typed: Any) -> Any:
    """The stored flags, under those that were typed."""
    kind = type(typed)
    defaults = asdict(kind())
    for name, hint in get_type_hints(kind).items():
        if not _fits(dict(stored).get(name, defaults[name]), hint):
            raise TypeError(f"{name} has a value that its flag does not take")
    return kind(**{**stored, **{k: v for k, v in asdict(typed).items() if v != defaults[k]}})


def _fits(value: Any, hint: Any) -> bool:
    origin, parts = get_origin(hint), get_args(hint)
    if origin is list:
        return isinstance(value, list) and all(_fits(item, parts[0]) for item in value)
    if origin is Literal:
        return value in parts
    return any(_fits(value, part) for part in parts) if parts else type(value) is hint


def _record_digest(record: dict[str, Any]) -> str:
    """This shows that a file was edited. It is no signature: the proof is what cannot be forged."""
    return hashlib.sha256(json.dumps(record, sort_keys=True).encode()).hexdigest()


def _data_digest(data: Problem) -> str:
    """A digest of the numbers and classes, whichever way the table was saved.

    It covers each row's class number; and, for the nonzero entries in row order, their columns,
    their float64 values and how many each row has.
    """
    points = data.X.matrix
    codes = read_labels(data.y.cells(), points.shape[0]).codes  # by sorted label
    columns, values, counts = (hashlib.sha256() for _ in range(3))
    for rows in points.spans():
        block = sparse.csr_array(points.take(rows), copy=True)
        block.eliminate_zeros()
        columns.update(block.indices.astype("<i4").tobytes())
        values.update(block.data.astype("<f8").tobytes())
        counts.update(np.diff(block.indptr).astype("<i4").tobytes())
    parts = codes.astype("<i4").tobytes(), columns.digest(), values.digest(), counts.digest()
    return hashlib.sha256(b"".join(parts)).hexdigest()
