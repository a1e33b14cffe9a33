"""`experiments.capacity`."""

from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure

import separability as sep
from separability.experiments import capacity

X = np.random.default_rng(0).normal(size=(120, 12))


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(("signs", "known"), [(None, 2), (1, 1)])
def test_gaussian_points(signs, known, intercept):
    found = capacity(X, signs=signs, intercept=intercept, trials=100)
    low, high = found.interval
    assert low < known < high < low + 0.9 and "estimate" in str(found)
    assert (found.table.share - found.table.cover).abs().max() < 0.2
    assert sep.load(found.to_json()).verify(X)


def test_groups_share_a_label():
    groups, copies = np.repeat([f"g{k}" for k in range(40)], 3), np.repeat(X[:40, :6], 3, axis=0)
    tight, loose = (capacity(copies + noise * X[:, 6:], groups, trials=60) for noise in (0, 1))
    assert loose.interval[1] < tight.interval[0] < 2 < tight.interval[1]
    assert tight.verify(copies, groups) and not tight.verify(copies)
    assert not tight.verify(copies, np.roll(groups, 1))
    assert "groups" in loose.plot(Figure().add_subplot()).get_xlabel()


def test_too_few_rows_give_only_a_bound():
    found = capacity(X[:14], trials=20)
    assert found.capacity is found.interval is None and "above 1" in str(found)
    with pytest.raises(sep.UndecidedError):
        bool(found)


def test_forgeries_are_rejected():
    found = capacity(X[:, :4], signs=1, trials=20)
    draw = found.draws[0]
    for step in -1, 1:
        trials = (replace(draw.trials[0], reached=draw.trials[0].reached + step),)
        assert not replace(found, draws=(replace(draw, trials=trials),)).verify(X[:, :4])
    assert not replace(found, question=replace(found.question, signs=None)).verify(X[:, :4])
