"""The whole `check` command on a large CSV, against pandas merely loading it."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.harness import duration, print_row, timed

_LOAD = """
import sys, time, warnings, pandas
warnings.simplefilter("ignore")  # pandas 3.1 deprecates the option, and always rounds correctly
started = time.perf_counter()
frame = pandas.read_csv(sys.argv[1], float_precision="round_trip")
print(len(frame), time.perf_counter() - started)
"""

_CHECK = """
import sys, time, pandas, flint, scipy.optimize
import separability._cli.certificates, separability._questions.check
import separability._data.files.formats, separability._data.files.delimited
from separability._cli import app
started = time.perf_counter()
app(["check", sys.argv[1], "--target", "label"], standalone_mode=False)
print(time.perf_counter() - started)
"""


def write_csv(path: Path, rows: int, number_format: str) -> None:
    """Separable points. Formatting is slow, so the file is one block of rows, ten times."""
    rng = np.random.default_rng(0)
    X, w = rng.normal(size=(rows // 5, 20)), rng.normal(size=20)
    X = X[np.abs(X @ w) > 0.01][: rows // 10]  # still separable when cut to four decimals
    template = ",".join([number_format] * 20) + ",%s\n"
    labels = np.where(X @ w > 0, "yes", "no").tolist()
    body = "".join(template % (*x, y) for x, y in zip(X.tolist(), labels, strict=True))
    with path.open("w") as file:
        file.write(",".join(f"x{j}" for j in range(20)) + ",label\n")
        file.writelines([body] * 10)


def python(*arguments: object) -> str:
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def compare(path: Path, rows: int, repeats: int) -> list[object]:
    calls = []

    def load() -> None:
        count, seconds = python("-c", _LOAD, path).split()
        assert int(count) == rows
        calls.append(float(seconds))

    def check() -> None:
        output = python("-m", "separability", "check", path, "--target", "label")
        assert output.startswith("Separable (proved)") and f"{rows:,} rows" in output

    peer, ours = timed(load, repeats, patience=12), timed(check, repeats, patience=12)
    call = float(np.median(calls))
    work = np.median([float(python("-c", _CHECK, path).split()[-1]) for _ in range(len(calls))])
    whole = [ours, peer, f"{ours.seconds / peer.seconds:.2f}×"]
    return [*whole, duration(work), duration(call), f"{work / call:.2f}×"]


def run(quick: bool = False) -> None:
    rows = 1_000 if quick else 1_000_000
    formats = {"repr": "%r", "%.18e": "%.18e", "%.4f": "%.4f"}
    whole = ["`check`, whole process", "pandas", "Ours ÷ it"]
    after_imports = ["`check`, after imports", "`read_csv`", "Ours ÷ it"]
    print_row([f"{rows:,} × 20 CSV", "Size", *whole, *after_imports], header=True)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "points.csv"
        for name in list(formats)[: 1 if quick else None]:
            write_csv(path, rows, formats[name])
            size = f"{path.stat().st_size / 1e6:,.0f} MB"
            print_row([name, size, *compare(path, rows, repeats=0 if quick else 3)])
