"""Linear programs from MPS and CPLEX LP files, read by HiGHS."""

import codecs
import gzip
import os
import re
import zlib
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from scipy import sparse

from separability._budget import require_memory
from separability._errors import InputError
from separability._programs.mps import Mps, Unreadable, not_continuous
from separability._programs.program import FileBounds, Names

# HiGHS would leave out or refuse entries of unusual size. These settings are its most lenient.
_OPTIONS = {
    "log_to_console": False,
    "small_matrix_value": 1e-12,
    "large_matrix_value": np.inf,
    "infinite_cost": np.inf,
}
_LARGEST_FILE = 2**28
# Any other warning may mean that something was dropped. A repeated term is added up.
_HARMLESS = ("appears more than once in this constraint", "inconsistent bounds")
_LP_NAME = re.compile(r"[^\s\d.+\-*<>=:][^\s+\-*<>=:]*")


def read_mps(path: str | os.PathLike[str], *, names: bool = False) -> dict[str, Any]:
    """The program in an MPS file, or a CPLEX `.lp` file, as keyword arguments for `solve_lp`.

    Either may be gzipped. The keys are `linprog`'s: `c`, `A_ub`, `b_ub`, `A_eq`, `b_eq` and
    `bounds`. A G row is negated, and a row with a range gives two. `maximize` and `constant` are
    added only where the file has them, and `names` if asked for.

    >>> import pathlib, tempfile
    >>> text = "NAME\\nROWS\\n N C\\n G LOW\\nCOLUMNS\\n X C 2 LOW 1\\nRHS\\n B LOW 3\\nENDATA\\n"
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = pathlib.Path(folder, "tiny.mps").write_text(text)
    ...     read_mps(pathlib.Path(folder, "tiny.mps"))["b_ub"].tolist()
    [-3.0]

    Raises
    ------
    InputError
        If any part of the file is not understood, or is not part of a linear program.
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"path must be a file's path, not {type(path).__name__}")
    content, shown = _content(Path(path)), repr(str(path))
    is_lp = Path(path).name.lower().endswith((".lp", ".lp.gz"))
    try:
        lp, columns, rows = _from_lp(content) if is_lp else _from_mps(content)
        arguments = _arguments(lp, columns, rows)
    except Unreadable as error:
        reason, *line = error.args
        kind, place = "a CPLEX LP" if is_lp else "an MPS", f" (line {line[0]})" if line else ""
        raise InputError(f"{shown} cannot be read whole as {kind} file: {reason}{place}") from None
    return arguments | ({"names": arguments["bounds"].names} if names else {})


def _content(path: Path) -> bytes:
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            content = file.read(_LARGEST_FILE + 1)
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read {str(path)!r}: {reason}") from error
    if len(content) > _LARGEST_FILE:
        raise InputError(f"{str(path)!r} holds over 256 MiB, far more than solve_lp can solve")
    return content.removeprefix(codecs.BOM_UTF8)


def _from_mps(content: bytes) -> tuple[Any, list[str], list[str]]:
    mps = Mps.of(content.decode(errors="backslashreplace"))
    return _parsed(mps.spelled().encode(), ".mps"), [*mps.columns], mps.rows


def _from_lp(content: bytes) -> tuple[Any, list[str], list[str]]:
    import highspy

    lp = _parsed(content, ".lp")
    try:
        columns, rows = lp.col_names_, lp.row_names_
    except UnicodeDecodeError:
        raise Unreadable("its names are not in UTF-8") from None
    kinds = zip(columns, lp.integrality_, strict=False)
    if whole := [name for name, kind in kinds if kind != highspy.HighsVarType.kContinuous]:
        raise Unreadable(not_continuous(whole))
    text = re.sub(r"\\.*", "", content.decode(errors="replace"))
    mentioned = {*_LP_NAME.findall(re.split(r"(?im)^[ \t]*bounds?(?![ \t]*:)\s", text)[0])}
    used = (np.diff(lp.a_matrix_.start_) > 0) | (np.array(lp.col_cost_) != 0)
    for name, is_used, low, high in zip(columns, used, lp.col_lower_, lp.col_upper_, strict=True):
        if not is_used and name not in mentioned:
            raise Unreadable(f"there is a bound on {name!r}, which appears nowhere else")
        if high < low == 0:  # some readers drop the lower bound, and others find no point
            raise Unreadable(
                f"the upper bound of {name!r} is below its lower bound, 0; "
                f"for none, write -inf <= {name} <= {high:g}"
            )
    return lp, columns, [re.sub(r"^HiGHS_R(?=\d+$)", "row ", name) for name in rows]


def _parsed(content: bytes, suffix: str) -> Any:
    import highspy

    solver = highspy.Highs()
    with TemporaryDirectory() as folder:
        copy, log = Path(folder, f"program{suffix}"), Path(folder, "log")
        copy.write_bytes(content)
        for name, value in (_OPTIONS | {"log_file": str(log)}).items():
            solver.setOptionValue(name, value)
        failed = solver.readModel(str(copy)) == highspy.HighsStatus.kError
        solver.setOptionValue("log_file", "")
        lines = log.read_text(errors="replace").replace(str(copy), "it").splitlines()
    for line in lines:
        if line.startswith(("ERROR", "WARNING")) and not any(part in line for part in _HARMLESS):
            raise Unreadable(" ".join(["HiGHS says:", *line.split()[1:]]))
    if failed:
        raise Unreadable("HiGHS gives no reason")
    if solver.getModel().hessian_.dim_:
        raise Unreadable("it has a quadratic objective")
    return solver.getLp()


def _arguments(lp: Any, columns: list[str], row_names: list[str]) -> dict[str, Any]:
    import highspy

    if not columns:
        raise Unreadable("it holds no variables")
    shape, entries = (lp.num_row_, lp.num_col_), lp.a_matrix_
    require_memory(32 * shape[0] * shape[1], f"a program of {shape[0]:,} by {shape[1]:,}")
    A = sparse.csc_array((entries.value_, entries.index_, entries.start_), shape).toarray()
    low, high = np.array(lp.row_lower_), np.array(lp.row_upper_)
    equal = np.flatnonzero(low == high)
    rows, sides = np.nonzero(np.isfinite([high, low]).T & (low != high)[:, None])
    limits = zip(lp.col_lower_, lp.col_upper_, strict=True)
    bounds = FileBounds(tuple(v if np.isfinite(v) else None for v in pair) for pair in limits)
    called = np.array(row_names, object)
    bounds.names = Names(tuple(columns), tuple(called[rows]), tuple(called[equal]))
    arguments: dict[str, Any] = {
        "c": np.array(lp.col_cost_),
        "A_ub": (1.0 - 2 * sides)[:, None] * A[rows] + 0.0,
        "b_ub": np.where(sides, -low[rows], high[rows]) + 0.0,
        "A_eq": A[equal],
        "b_eq": high[equal],
        "bounds": bounds,
    }
    if lp.sense_ == highspy.ObjSense.kMaximize:
        arguments["maximize"] = True
    if lp.offset_:
        arguments["constant"] = float(lp.offset_)
    return arguments
