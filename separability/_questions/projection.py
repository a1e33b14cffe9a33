"""Rows of any dimension on a flat picture: which to show, and along which two directions."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from separability._budget import Budget
from separability._data.system import System
from separability._numeric.arrays import Array, Block, Floats, Indices
from separability._proof.hyperplane import Hyperplane, vector_of

_MOST_ENTRIES, _NEAREST, _POWER_STEPS = 2**23, 50, 20


class Projection(NamedTuple):
    origin: Floats
    view: Floats  # a column for each direction. The second is zero if the rows have no other.
    across: str  # what the first direction is

    @property
    def up(self) -> str:
        return "main direction across" if self.view[:, 1].any() else ""

    def of(self, rows: Block) -> Floats:
        if sparse.issparse(rows):
            return rows @ self.view - self.origin @ self.view
        return (rows - self.origin) @ self.view


def sampled(codes: Array, entries_per_row: float, most: int) -> Indices:
    """About `most` rows at random, and fewer if they are long. No class goes unseen."""
    size = min(most, max(100, int(_MOST_ENTRIES / max(1, entries_per_row))))
    if len(codes) <= size:
        return np.arange(len(codes))
    rng = np.random.default_rng(0)
    rows = rng.choice(len(codes), size, replace=False)
    sizes = np.bincount(codes)
    least = np.minimum(sizes, max(1, size // (10 * len(sizes))))
    is_rare = np.bincount(codes[rows], minlength=len(sizes)) < least
    rare = rng.permutation(np.flatnonzero(is_rare[codes]))
    rare = rare[np.argsort(codes[rare], kind="stable")]
    place_in_class = np.arange(len(rare)) - np.searchsorted(codes[rare], codes[rare])
    return np.union1d(rows, rare[place_in_class < least[codes[rare]]])


def nearest_rows(system: System, plane: Hyperplane, budget: Budget) -> Indices:
    """The rows that a sample must hold for the gap to look as narrow as it is."""
    return system.scan(vector_of(plane, system), budget, _NEAREST, below=np.inf).rows


def projection(cloud: Block, codes: Array, plane: Hyperplane | None = None) -> Projection:
    """Along the plane's normal or else between the class means, and the main direction left.

    With a plane, the origin lies on it, so that the first coordinate is the distance to it.
    """
    size = float(abs(cloud).max()) or 1.0
    cloud = cloud / size  # so that no square overflows
    centre = np.ravel(cloud.mean(axis=0))
    rest, mean = (cloud, centre) if sparse.issparse(cloud) else (cloud - centre, 0 * centre)
    origin = centre * size
    means = class_means(rest, codes)
    if plane is not None and plane.coef.any():
        first, name = _unit(plane.coef), "signed distance to the plane"
        origin = origin - first * (origin @ plane.coef + plane.intercept) / (first @ plane.coef)
    else:
        first, name = _main_direction(means, mean, 0 * mean), "between the class means"
        if not first.any():
            first, name = _main_direction(rest, mean, first), "main direction"
        first = -first if (means @ first)[0] > (means @ first)[-1] else first
    second = _main_direction(means, mean, first) if means.shape[0] > 2 else 0 * first
    second = second if second.any() else _main_direction(rest, mean, first)
    return Projection(origin, np.column_stack([first, second]), name)


def class_means(cloud: Block, codes: Array) -> Block:
    """A row for each class that is present."""
    codes = np.unique(codes, return_inverse=True)[1]
    return sparse.csr_array((1 / np.bincount(codes)[codes], (codes, np.arange(len(codes))))) @ cloud


def _main_direction(rows: Block, mean: Floats, without: Floats) -> Floats:
    """Of rows − mean, at right angles to `without`, by power iteration. Zero if there is none."""

    def across(vector: Floats) -> Floats:
        rest = vector - without * (without @ vector)
        is_rounding = np.abs(rest).max() <= 1e-14 * np.abs(vector).max()
        return 0 * rest if is_rounding else _unit(rest - without * (without @ rest))

    direction = across(np.random.default_rng(0).normal(size=len(mean)))
    for _ in range(_POWER_STEPS):
        along = rows @ direction - mean @ direction
        direction = across(along @ rows - along.sum() * mean)
    return direction


def _unit(vector: Floats) -> Floats:
    vector = vector / np.abs(vector).max()
    return vector / np.linalg.norm(vector)
