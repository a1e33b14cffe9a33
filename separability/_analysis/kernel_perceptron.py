"""The kernel perceptron: the perceptron in a lift that is never written out."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
from scipy.spatial.distance import cdist

from separability._budget import Budget, require_memory
from separability._core.summary import class_names, size_text
from separability._errors import InputError, require_choice, require_integer, require_number
from separability._problem.arrays import Array, Block, Floats, Indices, densified, row_norms
from separability._problem.points import read_points
from separability._problem.question import Question, pose
from separability._text import counted

Kernel: TypeAlias = Callable[[Any, Any], Any]

_CACHED_ENTRIES = 2**23
_ENTRIES_AT_ONCE = 2**20


@dataclass(frozen=True)
class _Gaussian:
    sigma: float

    def __call__(self, A: Block, B: Block) -> Floats:
        if isinstance(A, np.ndarray) and isinstance(B, np.ndarray):
            squares = cdist(B, A, "sqeuclidean").T  # exact differences suit data far from 0
        else:
            squares = row_norms(A)[:, None] ** 2 + row_norms(B) ** 2 - 2 * densified(A @ B.T)
        return np.exp(np.maximum(squares, 0) / self.sigma / (-2 * self.sigma))


@dataclass(frozen=True)
class _Polynomial:
    degree: int

    def __call__(self, A: Block, B: Block) -> Floats:
        return (densified(A @ B.T) + 1) ** self.degree


@dataclass(frozen=True, eq=False, repr=False)
class KernelFit:
    """The function f(x) = Σ weightsᵢ K(x, pointsᵢ) + intercept, above zero on the positive class.

    It is computed in floating point, so it is a fit and not a proof.

    Attributes
    ----------
    support, points : The positions of the rows that caused updates, and those rows.
    weights : Each one's count of updates, negative in the negative class.
    errors : The training rows that f fails. If there are any, f is the best function seen.
    updates, epochs : The work done.
    """

    support: Indices
    points: Block
    weights: Floats
    intercept: float
    errors: int
    updates: int
    epochs: int
    kernel: Kernel
    question: Question = field(default=Question((0, 0)))

    def decision_function(self, X: Any) -> Floats:
        """f at each row of X."""
        source, columns = read_points(X)
        width, names = self.question.shape[1], self.question.columns
        if source.shape[1] != width:
            raise InputError(f"X has {counted(source.shape[1], 'column')}; the fit had {width:,}")
        if columns and names and columns != names:
            raise InputError("X must have the columns that were fitted, in the same order")
        scores = np.full(source.shape[0], self.intercept)
        if len(self.support):
            step = max(1, _ENTRIES_AT_ONCE // len(self.support))
            for start in range(0, len(scores), step):
                rows = slice(start, start + step)
                scores[rows] += _values(self.kernel, source.take(rows), self.points) @ self.weights
        return scores

    def __repr__(self) -> str:
        return self.summary()

    def summary(self) -> str:
        positive, negative = class_names(self.question)
        outcome = f"fails {counted(self.errors, 'row')} of" if self.errors else "splits"
        lines = [
            f"The kernel perceptron {outcome} {positive} {'against' if self.errors else 'from'} "
            f"{negative} ({size_text(self.question)}), in floating point.",
            f"  {counted(self.updates, 'update')} in {counted(self.epochs, 'epoch')}; "
            f"{counted(len(self.support), 'support row')}.",
        ]
        if self.errors:
            lines.append("  That refutes nothing: more epochs or another kernel may separate them.")
        return "\n".join(lines)


def kernel_perceptron(
    X: Any,
    y: Any,
    *,
    kernel: str | Kernel = "gaussian",
    sigma: float | None = None,
    degree: int = 2,
    intercept: bool = True,
    positive: Any = None,
    max_epochs: int = 100,
    time_limit: float | None = None,
) -> KernelFit:
    """Visit the rows in turn. Whenever yᵢ f(xᵢ) <= 0, set f ← f + yᵢ (K(·, xᵢ) + 1).

    It keeps every row's score, so an update costs one column of the kernel matrix, and the matrix
    itself is never formed. Recent columns are kept, in at most 64 MiB.

    Parameters
    ----------
    X, y, positive
        As for `check`.
    kernel : "gaussian", "polynomial" or a callable
        exp(−‖x − z‖² / 2 sigma²), or (x·z + 1)^degree. A callable takes two matrices of rows and
        returns the matrix of K between them.
    sigma : float
        By default 2 sigma² is the sum of the columns' variances.
    intercept : bool
        If False, the update leaves out the 1.
    max_epochs, time_limit
        After either, the result is the function with the fewest errors so far.
    """
    require_integer("max_epochs", max_epochs, least=1)
    require_integer("degree", degree, least=1)
    if sigma is not None:
        require_number("sigma", sigma)
    if not callable(kernel):
        require_choice("kernel (or give a callable)", kernel, ("gaussian", "polynomial"))
    budget = Budget(time_limit)
    system, question = pose(X, y, intercept=intercept, positive=positive)
    count, signs = system.shape[0], system.signs
    require_memory(16 * count * system.points.entries_per_row, "the rows in memory")
    points = system.points.take(slice(None))
    if isinstance(points, np.ndarray):
        points = np.ascontiguousarray(points)
    if callable(kernel):
        function = kernel
    elif kernel == "gaussian":
        function = _Gaussian(float(sigma or _spread(points)))
    else:
        function = _Polynomial(int(degree))

    @lru_cache(maxsize=_CACHED_ENTRIES // count)
    def change(row: int) -> Floats:
        column = _values(function, points, points[row : row + 1])[:, 0]
        return (column + system.intercept) * (signs * signs[row])

    counts, errors, updates, epochs = _train(change, count, max_epochs, budget)
    support = np.flatnonzero(counts)
    weights = (counts * signs)[support].astype(np.float64)
    offset = float(weights.sum()) if system.intercept else 0.0
    return KernelFit(
        support, points[support], weights, offset, errors, updates, epochs, function, question
    )


def _train(
    change: Callable[[int], Floats], count: int, max_epochs: int, budget: Budget
) -> tuple[Array, int, int, int]:
    """The best counts and their errors, then the updates and epochs. Scores are times the label."""
    scores, counts = np.zeros(count), np.zeros(count, np.int64)
    best, fewest = counts.copy(), count
    wrong, row, updates, epochs = np.ones(count, bool), 0, 0, 1
    while fewest and not budget.expired:
        if not wrong[row:].any():
            if epochs == max_epochs:
                break
            row, epochs = 0, epochs + 1
        row += int(wrong[row:].argmax())
        counts[row] += 1
        scores += change(row)
        wrong, row, updates = ~(scores > 0), row + 1, updates + 1
        if (errors := int(np.count_nonzero(wrong))) <= fewest:
            best, fewest = counts.copy(), errors
    return best, fewest, updates, epochs


def _values(kernel: Kernel, A: Block, B: Block) -> Floats:
    with np.errstate(all="ignore"):
        values = kernel(A, B)
    values = np.asarray(values.toarray() if hasattr(values, "toarray") else values, np.float64)
    if values.shape != (wanted := (A.shape[0], B.shape[0])):
        raise InputError(
            f"kernel must return a value for each pair of rows, of shape {wanted}, "
            f"not {values.shape}"
        )
    if not np.isfinite(values).all():
        raise InputError("the kernel gave a value that is not finite; rescale X")
    return values


@np.errstate(all="ignore")
def _spread(points: Block) -> float:
    if isinstance(points, np.ndarray):
        variance = points.var(axis=0).sum()
    else:
        variance = np.mean(row_norms(points) ** 2) - np.sum(points.mean(axis=0) ** 2)
    return float(np.sqrt(variance / 2)) if variance > 0 else 1.0
