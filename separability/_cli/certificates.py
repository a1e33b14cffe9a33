"""A stored result, tied to the table that it is about."""

import hashlib
import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from separability._cli.options import ReadingFlags, SelectionFlags
from separability._cli.tables import Selection
from separability._core.result import Result
from separability._core.storage import loads, to_record
from separability._errors import InputError
from separability._problem.question import pose

_LARGEST = 2**28  # bytes


class Certificate(NamedTuple):
    result: Result
    chosen: SelectionFlags
    reading: ReadingFlags
    data_digest: str | None  # None for a result that was stored from Python
    edited: bool


def certificate_record(
    result: Result, data: Selection, chosen: SelectionFlags, reading: ReadingFlags
) -> dict[str, Any]:
    record = to_record(result)
    if result.witness is not None:
        record["witness"]["lines"] = data.lines[result.witness.rows].tolist()
    record["table"] = {
        "selection": asdict(chosen),
        "reading": asdict(reading),
        "sha256": data_digest(data, result.question.positive),
    }
    return {**record, "sha256": _record_digest(record)}


def read_certificate(path: Path, chosen: SelectionFlags, reading: ReadingFlags) -> Certificate:
    """Load a certificate. Flags that were given override the ones that it was made with."""
    try:
        with path.open("rb") as stream:
            text = stream.read(_LARGEST + 1)
    except OSError as error:
        raise InputError(f"cannot read {str(path)!r}: {error.strerror}") from error
    if len(text) > _LARGEST:
        raise InputError(f"{str(path)!r} is over {_LARGEST >> 20} MiB: too large for a certificate")
    result, record = loads(text), json.loads(text)
    if "table" not in record and "sha256" not in record:
        return Certificate(result, chosen, reading, None, edited=False)
    if record.pop("sha256", None) != _record_digest(record):
        return Certificate(result, chosen, reading, None, edited=True)
    try:
        table = record["table"]
        chosen = replace(SelectionFlags(**table["selection"]), **_given(chosen))
        reading = replace(ReadingFlags(**table["reading"]), **_given(reading))
        return Certificate(result, chosen, reading, str(table["sha256"]), edited=False)
    except (KeyError, TypeError) as error:
        raise InputError(f"the certificate's table section is damaged: {error}") from error


def _given(flags: Any) -> dict[str, Any]:
    defaults = asdict(type(flags)())
    return {name: value for name, value in asdict(flags).items() if value != defaults[name]}


def _record_digest(record: dict[str, Any]) -> str:
    """This shows that a file was edited. It is no signature: the proof is what cannot be forged."""
    return hashlib.sha256(json.dumps(record, sort_keys=True).encode()).hexdigest()


def data_digest(data: Selection, positive: Any) -> str:
    """A digest of the numbers and sides, whichever way the table was saved.

    It covers the signs, then the column numbers and float64 values of all nonzero entries, row by
    row, and the count of those in each row.
    """
    from scipy import sparse

    system, _ = pose(data.X, data.y, positive=positive, decimal=True)
    columns, values, counts = (hashlib.sha256() for _ in range(3))
    for rows in system.points.spans():
        block = sparse.csr_array(system.points.take(rows), copy=True)
        block.eliminate_zeros()
        columns.update(block.indices.astype("<i8").tobytes())
        values.update(block.data.astype("<f8").tobytes())
        counts.update(np.diff(block.indptr).astype("<i8").tobytes())
    parts = system.signs.tobytes(), columns.digest(), values.digest(), counts.digest()
    return hashlib.sha256(b"".join(parts)).hexdigest()
