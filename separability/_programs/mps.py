"""Linear programs from MPS files, read by HiGHS."""

import codecs
import gzip
import os
import zlib
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from scipy import sparse

from separability._budget import require_memory
from separability._errors import InputError
from separability._programs.program import Names
from separability._text import listing

# HiGHS would leave out or refuse entries of unusual size. These settings are its most lenient.
_OPTIONS = {
    "log_to_console": False,
    "small_matrix_value": 1e-12,
    "large_matrix_value": np.inf,
    "infinite_cost": np.inf,
}
_LARGEST_FILE = 2**28
_DATA_LOST = ("ignored", "duplicate")


def read_mps(path: str | os.PathLike[str], *, names: bool = False) -> dict[str, Any]:
    """The program in an MPS file, as keyword arguments for `solve_lp`.

    Fixed and free MPS are read, gzipped too. The keys are `linprog`'s: `c`, `A_ub`, `b_ub`, `A_eq`,
    `b_eq` and `bounds`. A G row is negated, and a row with a range gives two. `maximize` and
    `constant` are added only where the file has them, and `names` if asked for.

    >>> import pathlib, tempfile
    >>> text = "NAME\\nROWS\\n N C\\n G LOW\\nCOLUMNS\\n X C 2 LOW 1\\nRHS\\n B LOW 3\\nENDATA\\n"
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = pathlib.Path(folder, "tiny.mps").write_text(text)
    ...     read_mps(pathlib.Path(folder, "tiny.mps"))["b_ub"].tolist()
    [-3.0]

    Raises
    ------
    InputError
        If the file cannot be read whole, or has integer variables or a quadratic objective.
    """
    import highspy

    if not isinstance(path, str | os.PathLike):
        raise InputError(f"path must be a file's path, not {type(path).__name__}")
    shown, model = repr(str(path)), _model_in(Path(path))
    lp = model.lp_
    kinds = zip(lp.col_names_, lp.integrality_, strict=False)
    if whole := [name for name, kind in kinds if kind != highspy.HighsVarType.kContinuous]:
        raise InputError(
            f"{shown} has integer or semi-continuous variables ({listing(whole, 4)}); "
            "only linear programs are solved"
        )
    if model.hessian_.dim_:
        raise InputError(f"{shown} has a quadratic objective; only linear programs are solved")
    if not lp.num_col_:
        raise InputError(f"{shown} holds no variables; is it an MPS file?")
    shape, entries = (lp.num_row_, lp.num_col_), lp.a_matrix_
    require_memory(32 * shape[0] * shape[1], f"{shown}, {shape[0]:,} by {shape[1]:,},")
    A = sparse.csc_array((entries.value_, entries.index_, entries.start_), shape).toarray()
    low, high = np.array(lp.row_lower_), np.array(lp.row_upper_)
    equal = np.flatnonzero(low == high)
    rows, sides = np.nonzero(np.isfinite([high, low]).T & (low != high)[:, None])
    signs = 1.0 - 2 * sides
    limits = zip(lp.col_lower_, lp.col_upper_, strict=True)
    arguments: dict[str, Any] = {
        "c": np.array(lp.col_cost_),
        "A_ub": signs[:, None] * A[rows] + 0.0,
        "b_ub": np.where(sides, -low[rows], high[rows]) + 0.0,
        "A_eq": A[equal],
        "b_eq": high[equal],
        "bounds": [tuple(float(v) if np.isfinite(v) else None for v in pair) for pair in limits],
    }
    if lp.sense_ == highspy.ObjSense.kMaximize:
        arguments["maximize"] = True
    if lp.offset_:
        arguments["constant"] = float(lp.offset_)
    if names:
        called = np.array(lp.row_names_ or [f"row {i}" for i in range(len(A))], object)
        arguments["names"] = Names(lp.col_names_, list(called[rows]), list(called[equal]))
    return arguments


def _model_in(path: Path) -> Any:
    import highspy

    solver = highspy.Highs()
    with TemporaryDirectory() as folder:
        # HiGHS picks its reader by the suffix, and Netlib's files have none.
        copy, log = Path(folder, "copy.mps"), Path(folder, "log")
        try:
            with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
                content = file.read(_LARGEST_FILE + 1)
        except (OSError, EOFError, zlib.error) as error:
            reason = getattr(error, "strerror", None) or error
            raise InputError(f"cannot read {str(path)!r}: {reason}") from error
        if len(content) > _LARGEST_FILE:
            raise InputError(f"{str(path)!r} holds over 256 MiB, far more than solve_lp can solve")
        copy.write_bytes(content.removeprefix(codecs.BOM_UTF8))
        for name, value in (_OPTIONS | {"log_file": str(log)}).items():
            solver.setOptionValue(name, value)
        failed = solver.readModel(str(copy)) == highspy.HighsStatus.kError
        solver.setOptionValue("log_file", "")
        lines = log.read_text(errors="replace").replace(str(copy), path.name).splitlines()
    complaints = [
        " ".join(line.split()[1:]) for line in lines if line.startswith(("ERROR", "WARNING"))
    ]
    lost = [line for line in complaints if any(word in line.lower() for word in _DATA_LOST)]
    if failed or lost:
        reason = (lost or complaints or ["HiGHS gives no reason"])[0]
        raise InputError(f"{str(path)!r} cannot be read whole as an MPS file: {reason}")
    return solver.getModel()
