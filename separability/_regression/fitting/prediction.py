"""The limit of the fitted mean at new rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg, optimize

from separability._errors import Argument, InputError
from separability._numeric.arrays import Floats, densified, largest, row_norms
from separability._regression.cone.solution import Solution
from separability._regression.model.design import Design


@dataclass(frozen=True, eq=False)
class Predictor:
    design: Design
    solution: Solution
    coefficients: Floats  # of the columns that are not aliased; they fit the rows left
    inverse_link: Callable[[Floats], Floats]
    is_limit: bool = True  # or else the coefficients are finite, and all there is

    def on_own_rows(self) -> Floats:
        design, rows = self.design, self.solution.rows[: None if self.is_limit else 0]
        scores = design.X[:, self.solution.kept] @ self.coefficients + design.in_use.offset
        scores[rows] = np.where(self.solution.model.response.codes[rows] == 0, -np.inf, np.inf)
        means = np.full(len(design.in_use.index), np.nan)
        means[design.in_use.positions] = self._means(scores)
        return means if design.own_rows is None else means[design.own_rows]

    def on(self, new: Any, offset: Any) -> Floats:
        design = self.design
        if offset is None and design.offset_apart:
            raise InputError(
                "the model has an offset; give that of the new rows as ", Argument("offset")
            )
        assert design.encode is not None
        X, own_offset = design.encode(new)
        if X.shape[1] != len(design.names):
            raise InputError(
                f"the new data gives {X.shape[1]} columns, and the model has {len(design.names)}"
            )
        try:
            own_offset = own_offset * design.offset_within + np.broadcast_to(
                np.asarray(0 if offset is None else offset, float), len(X)
            )
        except (TypeError, ValueError) as error:
            raise InputError(Argument("offset"), " must hold a number for each new row") from error
        scores, known = np.full(len(X), np.nan), np.flatnonzero(np.isfinite(X).all(axis=1))
        known = known[self._obeys_dependencies(X[known])]
        X = X[np.ix_(known, self.solution.kept)]
        drift = self._drift(X) if self.is_limit else 0
        with np.errstate(invalid="ignore"):
            scores[known] = X @ self.coefficients + drift + own_offset[known]
        return self._means(scores)

    @np.errstate(all="ignore")
    def _means(self, scores: Floats) -> Floats:
        return self.inverse_link(scores)

    @property
    def _tolerance(self) -> float:
        rounding = float(self.solution.model.meaning.tie_deltas.max())
        return 1e-10 if self.solution.is_exact else max(1e-9, 16 * rounding)

    def _obeys_dependencies(self, X: Floats) -> Any:
        """The data says nothing about a row whose aliased columns differ from what fixes them."""
        obeys = np.ones(len(X), bool)
        for column, others in self.solution.dependencies.items():
            old = densified(self.design.X[:, [column, *others]])
            sizes = np.maximum(largest(old, axis=0), 1e-300)
            shares = (
                linalg.lstsq(old[:, 1:] / sizes[1:], old[:, 0])[0] / sizes[1:]
                if len(others)
                else sizes[1:]
            )
            reach = np.abs(X[:, others]) @ np.abs(shares) + sizes[0]
            obeys &= np.abs(X[:, column] - X[:, others] @ shares) <= self._tolerance * reach
        return obeys

    def _drift(self, X: Floats) -> Floats:
        """0 for a row that no separating direction moves, ±∞ if all move it one way, else NaN."""
        system, N = self.solution.system, self.solution.subspace()
        drift, new = np.zeros(len(X)), X @ N
        new[np.abs(new) <= self._tolerance * (np.abs(X) @ np.abs(N))] = 0
        if not len(moving := np.flatnonzero(new.any(axis=1))):
            return drift
        strict = np.asarray(system.A[self.solution.strict] @ N)
        # Whitened and of unit length, so that a residual means the same in any units.
        sizes = largest(strict, axis=0)
        whiten = linalg.inv(linalg.qr(strict / sizes, mode="r")[0][: len(sizes)]) / sizes[:, None]
        strict, new = (
            rows / row_norms(rows)[:, None] for rows in (strict @ whiten, new[moving] @ whiten)
        )
        generators = np.unique(strict.round(14), axis=0)
        rises, falls = (_in_cone(sign * new, generators, 100 * self._tolerance) for sign in (1, -1))
        drift[moving] = np.where(rises, np.inf, np.where(falls, -np.inf, np.nan))
        return drift


def _in_cone(points: Floats, generators: Floats, tolerance: float) -> Any:
    """Whether each point is a non-negative combination of the generators.

    By Farkas's lemma, those are the rows that no separating direction lowers. Each solve leaves
    a few generators or a direction that settles many other points too.
    """
    inside, left = np.zeros(len(points), bool), np.arange(len(points))
    while len(left):
        weights, distance = optimize.nnls(
            generators.T, points[left[0]], maxiter=30 * len(generators)
        )
        support, rest = generators[weights > 0], points[left]
        if distance > tolerance:
            settled = rest @ (rest[0] - weights @ generators) > tolerance * distance
        else:
            shares = linalg.lstsq(support.T, rest.T)[0].T
            settled = row_norms(np.maximum(shares, 0) @ support - rest) <= tolerance
        settled[0] = True
        inside[left[settled]] = distance <= tolerance
        left = left[~settled]
    return inside
