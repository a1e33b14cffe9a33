"""A margin is the least distance to a row, also where floats put the rows in another order."""

import math
from fractions import Fraction

import numpy as np
import pytest

from separability._budget import Budget
from separability._data.question import pose
from separability._proof.hyperplane import inspect_plane, plane_from


@pytest.mark.parametrize("count", [30, 3000])
@pytest.mark.parametrize("seed", range(5))
def test_rows_as_near_as_rounding_to_each_other(seed, count):
    rng = np.random.default_rng(seed)
    w, X, y = rng.normal(size=7), rng.normal(size=(count, 6)), np.arange(count) % 2 == 1
    X[:, 0] -= (X @ w[:-1] + w[-1] - np.where(y, 1e-12, -1e-12)) / w[0]
    exact = [*map(Fraction, w)]
    scores = (sum(map(Fraction.__mul__, map(Fraction, [*x, 1]), exact)) for x in X)
    least = float(min(map(abs, scores))) / math.hypot(*w[:-1])
    found = inspect_plane(pose(X, y)[0], plane_from(w, True), Budget())
    assert not len(found.failing) and found.margin == pytest.approx(least, rel=1e-6, abs=0)
