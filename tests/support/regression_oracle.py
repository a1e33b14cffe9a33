"""Separation in small integer models by plain linear programs, sharing no code with the package."""

import numpy as np
from scipy.optimize import linprog

FAMILIES = ("binomial", "multinomial", "ordinal", "poisson")


def integer_model(seed, family, most_columns=5):
    """Few distinct values and a planted rule, so that ties and every kind are common."""
    rng = np.random.default_rng(seed)
    d = int(rng.integers(1, most_columns + 1))
    n = int(rng.integers(4, 7 * d + 4))
    X = rng.integers(-2, 3, (n, d))
    dummies = rng.random(d) < 0.4
    X[:, dummies] = rng.random((n, dummies.sum())) < 0.25
    if d > 2 and seed % 5 == 0:
        X[:, -1] = X[:, 0] - 2 * X[:, 1]
    score = X @ rng.integers(-1, 2, d) + rng.integers(-1, 2)
    score = score + rng.normal(size=n) * rng.choice([0.1, 0.1, 2.0])
    if family == "poisson":
        return X, np.where(np.abs(score) < 0.5, rng.integers(0, 3, n), 0)
    y = np.digitize(score, [0] if family == "binomial" else [0, 1])
    if len(set(y)) == 1:
        y[0] = not y[0]
    return X, np.unique(y, return_inverse=True)[1]


def answer(X, y, family, signs=True):
    """The kind, the separated rows, and the fate of each coefficient that is not aliased."""
    X = np.column_stack([np.ones(len(X)), X])
    owners, rows = zip(*_inequalities(X[:, _independent(X)], y, family), strict=True)
    kind, strict, fates = _cone(np.array(rows), first=0 if signs else len(rows[0]))
    return kind, sorted(set(np.array(owners)[strict].tolist())), fates


def answer_with_effects(X, y, family, effects):
    """The same with a dummy for each level. The fates are those of all the slopes."""
    dummies = np.hstack([np.eye(codes.max() + 1)[codes] for codes in effects])
    every = np.hstack([dummies, X])
    kept = _independent(every)
    owners, rows = zip(*_inequalities(every[:, kept], y, family), strict=True)
    slopes = [j - dummies.shape[1] for j in kept if j >= dummies.shape[1]]
    kind, strict, fates = _cone(np.array(rows), first=len(kept) - len(slopes))
    return kind, sorted(set(np.array(owners)[strict].tolist())), _with_aliased(X, slopes, fates)


def answer_on_pairs(X, events, strata, times=None, starts=None):
    """A Cox model from the list of all its pairs; without times, a conditional logit."""
    pairs = [
        (i, j)
        for i in np.flatnonzero(events)
        for j in np.flatnonzero(strata == strata[i])
        if (not events[j] if times is None else j != i and times[j] >= times[i])
        and (starts is None or starts[j] < times[i])
    ]
    if not pairs:
        return None
    A = np.array([X[i] - X[j] for i, j in pairs])
    kept = _independent(A)
    kind, strict, fates = _cone(A[:, kept], first=0)
    return kind, np.unique(np.array(pairs)[strict]).tolist(), _with_aliased(X, kept, fates)


def _with_aliased(X, kept, fates):
    return [dict(zip(kept, fates, strict=True)).get(j, "aliased") for j in range(X.shape[1])]


def _independent(X):
    kept = []
    for j in range(X.shape[1]):
        if np.linalg.matrix_rank(X[:, [*kept, j]]) > len(kept):
            kept.append(j)
    return kept


def _cone(A, first):
    """The kind, the strict rows, and the fates of the columns from `first` on."""
    m, d = A.shape
    bounds = [(None, None)] * d + [(0, 1)] * m
    cost = np.append(np.zeros(d), -np.ones(m))
    strict = linprog(cost, np.hstack([-A, np.eye(m)]), np.zeros(m), bounds=bounds).x[d:] > 0.5
    kind = "complete" if strict.all() else "quasi-complete" if strict.any() else "overlap"
    fates = []
    for unit in np.eye(d)[first:]:
        up, down = (
            strict.any() and linprog(-s * unit, -A, np.zeros(m), bounds=(-1, 1)).fun < -1e-7
            for s in (1, -1)
        )
        fates.append("either" if up and down else "+inf" if up else "-inf" if down else "finite")
    return kind, strict, fates


def _inequalities(X, y, family):
    K = y.max() + 1
    for i, (x, label) in enumerate(zip(X, y, strict=True)):
        if family == "binomial":
            yield i, x if label else -x
        elif family == "poisson":
            yield from [(i, -x), (i, x)] if label else [(i, -x)]
        elif family == "multinomial":
            for other in set(range(K)) - {label}:
                yield i, np.kron((np.eye(K)[label] - np.eye(K)[other])[1:], x)
        else:
            if label < K - 1:
                yield i, np.append(np.eye(K - 1)[label], -x[1:])
            if label > 0:
                yield i, np.append(-np.eye(K - 1)[label - 1], x[1:])
