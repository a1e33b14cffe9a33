"""Open anything that the package or its commands have stored."""

import json
import os
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from separability._answer import storage
from separability._errors import InputError

# Each format's reader takes the text. They are named, so that only the one in use is imported.
_READERS = {
    "separability-result": "separability:Result.from_json",
    "separability-margin": "separability:MaxMargin.from_json",
    "separability-fewest-errors": "separability:FewestErrors.from_json",
    "separability-fewest-features": "separability:FewestFeatures.from_json",
    "separability-permutation-test": "separability:PermutationTest.from_json",
    "separability-suspects": "separability:Suspects.from_json",
    "separability-explanation": "separability:Explanation.from_json",
    "separability-kernel-fit": "separability:KernelFit.from_json",
    "separability-classes": "separability:ClassTable.from_json",
    "separability-labellings": "separability:LabellingTable.from_json",
    "separability-hull": "separability:HullTable.from_json",
    "separability-membership": "separability:Membership.from_json",
    "separability-integer-weights": "separability:IntegerWeights.from_json",
    "separability-count": "separability:SeparableCount.from_json",
    "separability-capacity": "separability._questions.capacity.answer:Capacity.from_json",
    "separability-diagnosis": "separability:Diagnosis.from_json",
    "separability-fit": "separability:LimitingFit.from_json",
    "separability-lp": "separability:LPResult.from_json",
    "separability-simplex": "separability._programs.result:SimplexRun.from_json",
    "separability-sweep": "separability.experiments:Sweep.from_json",
}
_REPORTS = ("separability-comparison", "separability-sweep-summary", "separability-verification")


def load(text: str | bytes | os.PathLike[str]) -> Any:
    """Open what `to_json` or a command wrote: the text itself, or a `pathlib.Path` to it.

    A result comes back in its own class, and is only a claim until its `verify` has passed. The
    JSON of the `compare` command comes back as a data frame, and the reports of `verify` and
    `smoothed` as dictionaries.

    Raises
    ------
    InputError
        If the text is damaged, is in no known format, or is from a later release.

    Examples
    --------
    >>> import separability as sep
    >>> X, y = [[0], [1], [3]], ["low", "low", "high"]
    >>> stored = sep.max_margin(X, y).to_json()
    >>> found = sep.load(stored)
    >>> round(found.margin, 6), found.verify(X, y)
    (1.0, True)
    """
    if isinstance(text, os.PathLike):
        text = Path(text).read_bytes()
    if not isinstance(text, str | bytes):
        raise InputError(f"load takes JSON text or a Path, not {type(text).__name__}")
    if isinstance(text, str) and text.endswith((".json", ".jsonl")):
        raise InputError(f"load takes JSON text; to open a file, pass pathlib.Path({text!r})")
    record = _first_record(text)
    name = str(record.get("format")) if isinstance(record, dict) else ""
    if name in _READERS:
        return resolve_name(_READERS[name])(text)
    if name not in _REPORTS:
        raise InputError('this is not a stored result: it has no "format" that this release knows')
    with storage.opening(record, name):
        if name != "separability-comparison":
            return record
        import pandas

        return pandas.DataFrame(record["methods"])


def _first_record(text: str | bytes) -> Any:
    """A sweep's file has a record on each line, of which the first names the format."""
    try:
        return json.loads(text.splitlines()[0])
    except (ValueError, IndexError, RecursionError):
        return storage.parse(text)
