"""Each format's bytes, written by its usual library."""

import io
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest


def written(write, *arguments, **options):
    file = io.BytesIO()
    write(file, *arguments, **options)
    return file.getvalue()


def workbook(**sheets):
    book = pytest.importorskip("openpyxl").Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return written(book.save)


def table_file(kind, frame, value_labels=None):
    if kind in ("parquet", "feather"):
        return written(getattr(frame, f"to_{kind}"))
    with TemporaryDirectory() as folder:
        path = Path(folder, "table")
        if kind == "r":
            pytest.importorskip("rdata").write_rds(path, frame, compression=None)
        else:
            suffix = {"stata": "dta", "spss": "sav", "sas": "xport"}[kind]
            write = getattr(pytest.importorskip("pyreadstat"), f"write_{suffix}")
            write(frame, path, **({"variable_value_labels": value_labels} if value_labels else {}))
        return path.read_bytes()


def arrays(kind, **named):
    if kind == "npz":
        return written(np.savez_compressed, **named)
    if kind == "safetensors":
        named = {name: np.ascontiguousarray(array) for name, array in named.items()}
        return pytest.importorskip("safetensors.numpy").save(named)
    with pytest.importorskip("h5py").File(file := io.BytesIO(), "w") as stored:
        stored.update(named)
    return file.getvalue()
