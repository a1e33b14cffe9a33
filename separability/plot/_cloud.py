"""Labelled points as a scatter plot, for the pictures that draw over one."""

from typing import TYPE_CHECKING, Any

import numpy as np

from separability._data.labels import read_labels
from separability._data.points import read_points
from separability._data.question import Question
from separability._data.sources import Source
from separability._errors import InputError
from separability._figures import plain_text
from separability._numeric.arrays import Array, Floats, Indices

if TYPE_CHECKING:
    from matplotlib.axes import Axes


MOST_POINTS, _MOST_ENTRIES = 5_000, 2**24
SIDES = ((-1, "tab:blue", "o"), (1, "tab:orange", "^"))


def labelled_rows(X: Any, y: Any, asked: Question) -> tuple[Source, Array, Indices]:
    """The points, each row's side, and the rows that the result is about."""
    if asked.coding and (coded := asked.coding.again(X, y, asked.decimal)):
        X, y = coded.points.source, coded.y
    source = read_points(X).source
    labels = read_labels(y, source.shape[0])
    positive = labels.find(asked.positive)
    members = np.arange(source.shape[0])
    if asked.pair_only:
        members = labels.rows_in_pair(positive, labels.find(asked.negative))
    if positive is None or (len(members), source.shape[1]) != asked.shape:
        raise InputError("the result is not about two classes of this X and y")
    return source, labels.signs(positive), members


def sample_rows(rows: Indices, width: int) -> Indices:
    size = min(len(rows), MOST_POINTS, max(100, _MOST_ENTRIES // width))
    return np.sort(np.random.default_rng(0).choice(rows, size, replace=False))


def scatter_classes(ax: "Axes", places: Floats, signs: Array, asked: Question) -> None:
    names = {1: asked.positive, -1: "the rest" if asked.negative is None else asked.negative}
    size = 36 if len(places) < 100 else 12
    for sign, colour, marker in SIDES:
        style: Any = {"color": colour, "marker": marker, "linewidths": 0, "alpha": 0.8}
        across, up = places[signs == sign].T
        ax.scatter(across, up, s=size, label=plain_text(names[sign]), **style)


def name_axes(ax: "Axes", asked: Question) -> None:
    across, up = map(plain_text, asked.columns or ("x0", "x1"))
    ax.set(xlabel=across, ylabel=up)
