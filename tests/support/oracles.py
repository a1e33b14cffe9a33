"""Slow, plain checks in rational arithmetic that share no code with the package."""

from fractions import Fraction
from math import gcd

import numpy as np


def signed_rows(X, y, intercept=True, read=Fraction):
    positive = max(np.asarray(y).tolist())
    return [
        [(1 if label == positive else -1) * read(v) for v in [*row, 1][: len(row) + intercept]]
        for row, label in zip(np.asarray(X).tolist(), np.asarray(y).tolist(), strict=True)
    ]


def strictly_feasible(rows):
    """Fourier-Motzkin elimination on A w > 0, for small integer rows."""
    rows = {tuple(int(v) for v in row) for row in rows}
    while rows and all(rows):
        up, down = [r for r in rows if r[0] > 0], [r for r in rows if r[0] < 0]
        mixed = [
            [-b[0] * p + a[0] * q for p, q in zip(a, b, strict=True)] for a in up for b in down
        ]
        kept = [r[1:] for r in [*mixed, *(r for r in rows if r[0] == 0)]]
        rows = {tuple(v // (gcd(*r) or 1) for v in r) for r in kept}
    return not rows


def is_feasible(rows):
    """Whether A w > 0 has a solution: Bland's simplex looks for weights that cancel the rows."""
    table = [[*column, Fraction(0)] for column in zip(*rows, strict=True)]
    table = np.array([[*map(Fraction, row)] for row in [*table, [1] * (len(rows) + 1)]], object)
    cost, basis = table.sum(axis=0), list(range(len(rows), len(rows) + len(table)))
    while cost[-1] and (cost[:-1] > 0).any():
        j = int((cost > 0).argmax())
        i = min(
            np.flatnonzero(table[:, j] > 0), key=lambda i: (table[i, -1] / table[i, j], basis[i])
        )
        pivot = table[i] / table[i, j]
        table, cost = table - np.outer(table[:, j], pivot), cost - cost[j] * pivot
        table[i], basis[i] = pivot, j
    return bool(cost[-1])


def plane_separates(plane, X, y, read=Fraction):
    rows = signed_rows(X, y, read=read)
    return all(sum(a * w for a, w in zip(row, plane.exact, strict=True)) > 0 for row in rows)


def is_irreducible_witness(rows):
    """The rows have exactly one dependency, and all its weights are positive."""
    table, pivots = [list(column) for column in zip(*rows, strict=True)], []
    for j in range(len(rows)):
        k = len(pivots)
        i = next((i for i in range(k, len(table)) if table[i][j]), None)
        if i is None:
            return j == len(rows) - 1 and all(table[r][j] < 0 for r in range(k))
        table[i], table[k] = table[k], [v / table[i][j] for v in table[i]]
        table = [
            row if r == k else [v - row[j] * p for v, p in zip(row, table[k], strict=True)]
            for r, row in enumerate(table)
        ]
        pivots.append(j)
    return False


def assert_certified(result, X, y, read=Fraction):
    if result.separable:
        assert plane_separates(result.hyperplane, X, y, read)
    else:
        rows = signed_rows(X, y, result.question.intercept, read)
        assert is_irreducible_witness([rows[i] for i in result.witness.rows])


def planted(n, d, seed=0, flips=0):
    """Gaussian points labelled by a plane, with the first few labels flipped."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d))
    y = X @ rng.normal(size=d) + 0.3 > 0
    y[:flips] ^= True
    return X, y
