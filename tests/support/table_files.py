"""Small files for the reader's tests, read as the commands read them."""

from types import SimpleNamespace

import numpy as np
import pytest

from separability import InputError
from separability._budget import Budget, OutOfTime
from separability._data.coding import read_coded
from separability._data.files.formats import read_file
from separability._data.files.reading import Purpose, Reading
from separability._data.labels import label_column
from separability._data.points import read_points
from separability._errors import spelled_as
from separability._numeric.arrays import densified

FLAGS = {name: "--" + name.replace("_", "-") for name in ("ignore", "one_hot", "missing")}


class CountedBudget(Budget):
    """A clock that runs out after so many looks."""

    def __init__(self, most=np.inf):
        super().__init__()
        self.looks, self.most = 0, most

    def check(self):
        self.looks += 1
        if self.looks > self.most:
            raise OutOfTime


class Opened:
    """A file, with the numbers and labels that choices of its columns give."""

    def __init__(self, path, as_written=False, target=None, **flags):
        self.as_written = as_written
        self.file = read_file(str(path), Reading(**flags), Purpose(target, as_written))

    def __getattr__(self, name):
        return getattr(self.file, name)

    def problem(
        self, target, columns=(), ignore=(), one_hot=False, drop_missing=False, merge_case=False
    ):
        file, budget = self.file, Budget()
        target = file.target(target)
        X = file.select(file.features(target, columns, ignore), merge_case)
        y = file.labels(target, merge_case)
        with spelled_as(FLAGS):
            points, kept, coding = read_coded(X, y, one_hot, drop_missing, self.as_written, budget)
            labels = label_column(kept, points.source.shape[0], budget)
            if labels.missing.any():
                raise y.bad_value(None, labels.missing.argmax(), 0)
        lines = np.delete(file.lines, list(coding.dropped if coding else ()))
        return _found(points, y=labels.cells(), lines=lines)

    def matrix(self, columns=(), ignore=()):
        X = self.file.select(self.file.features(None, columns, ignore))
        return _found(read_points(X), lines=self.file.lines)


def _found(points, **rest):
    X = densified(points.source.take(slice(None)))
    return SimpleNamespace(X=X, points=points.source, names=list(points.columns), **rest)


@pytest.fixture(name="read")
def reader(tmp_path):
    def read(content, name="table.csv", **flags):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return Opened(path, **flags)

    return read


def refusal(action, *arguments, **options):
    with pytest.raises(InputError) as caught, spelled_as(FLAGS):
        try:
            action(*arguments, **options)
        except InputError as error:
            raise InputError(str(error)) from error
    return str(caught.value)


def mentions(message, *parts):
    return all(part in message for part in parts)
