"""The kernel perceptron: the perceptron in a lift that is never written out."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, Self, TypeAlias

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from separability._account import Stop
from separability._answer.about_data import AboutData
from separability._answer.new_rows import read_new_rows
from separability._answer.prediction import labels_of
from separability._answer.rendering import Aside, Citing
from separability._answer.sentences import allow_more_time, class_names, size_text
from separability._answer.storage import Record, jsonable, merged, restored
from separability._budget import Budget, OutOfTime, require_memory
from separability._data.question import Question, outline, pose
from separability._data.sources import Source
from separability._errors import (
    Argument,
    InputError,
    require_choice,
    require_integer,
    require_number,
)
from separability._numeric.arrays import Array, Block, Floats, Indices, densified, joined, row_norms
from separability._questions.asking import Progress, asking, data_options
from separability._text import counted

Kernel: TypeAlias = Callable[[Any, Any], Any]

_CACHED_ENTRIES = 2**23
_ENTRIES_AT_ONCE = 2**20
_REPORT_EVERY = 64  # updates
# What every stored fit holds, with its type.
_ALWAYS_STORED: dict[str, Any] = {
    "errors": int,
    "updates": int,
    "epochs": int,
    "support": Indices,
    "weights": Floats,
    "intercept": float,
}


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
class KernelFit(AboutData):
    """The function f(x) = Σ weightsᵢ K(x, pointsᵢ) + intercept, above zero on the positive class.

    It is computed in floating point, so it is a fit and not a proof.

    Attributes
    ----------
    support, points : The positions of the rows that caused updates, and those rows.
    weights : Each one's count of updates, negative in the negative class.
    errors : The training rows that f fails. If there are any, f is the best function seen.
    updates, epochs, seconds : The work done.
    stop : "stopping rule" once no row fails, or else the limit that was met.

    A stored fit keeps its rows and a built-in kernel, and so can still score. A callable kernel is
    not stored, and the `kernel` command stores neither: those fields then load as None.
    """

    FORMAT = "separability-kernel-fit"
    VERSION = 2
    ROWS = ("support",)

    support: Indices
    points: Block
    weights: Floats
    intercept: float
    errors: int
    updates: int
    epochs: int
    kernel: Kernel | None
    question: Question = field(default=Question((0, 0)))
    seconds: float = 0.0
    _timed_out: bool = False

    @property
    def stop(self) -> Stop:
        if not self.errors:
            return Stop.STOPPING_RULE
        return Stop.TIME_LIMIT if self._timed_out else Stop.ITERATION_LIMIT

    def _outcome(self) -> bool | None:
        return None if self.errors else True

    def decision_function(self, X: Any) -> Floats:
        """f at each row of X, which is read as by `Result.decision_function`."""
        if self.kernel is None:
            raise InputError("this fit was stored without its kernel, so it cannot score rows")
        source, is_scored = read_new_rows(X, self.question)
        scores, places = np.where(is_scored, self.intercept, np.nan), np.flatnonzero(is_scored)
        if source is not None and len(self.support):
            step = max(1, _ENTRIES_AT_ONCE // len(self.support))
            for start in range(0, len(places), step):
                rows = slice(start, start + step)
                values = _values(self.kernel, source.take(rows), self.points)
                scores[places[rows]] += values @ self.weights
        return scores

    def predict(self, X: Any) -> Array:
        """Each row's label: the positive one where f is above zero."""
        return labels_of(self.decision_function(X), self.question)

    def to_dict(self, lines: Any = None) -> Record:
        """The fit as plain data. With a file's `lines`, it cites its rows and holds no copy."""
        record = {
            "format": self.FORMAT,
            "version": 1,
            **{n: getattr(self, n) for n in _ALWAYS_STORED},
        }
        if lines is not None:
            record["support_lines"] = Citing(lines).numbers(self.support)
        if lines is not None or (not self.question.labelled and self.points is None):
            return merged(jsonable(record), vars(self).get("_additions", {}))
        if self.points is not None:
            rows = sparse.coo_array(self.points)
            record["points"] = {"rows": rows.row, "columns": rows.col, "values": rows.data}
            record["sparse"] = sparse.issparse(self.points)
        if isinstance(self.kernel, _Gaussian | _Polynomial):
            record["kernel"] = self.kernel
        record["version"] = 2 if self.question.coding else 1
        run = {"question": self.question, "seconds": self.seconds, "timed_out": self._timed_out}
        return jsonable(record | run)

    @classmethod
    def _from_record(cls, record: Record) -> Self:
        counts = {name: restored(hint, record[name]) for name, hint in _ALWAYS_STORED.items()}
        if counts["support"].shape != counts["weights"].shape:
            raise ValueError("support and weights differ in length")
        fit = cls(points=None, kernel=None, **counts)
        if "question" not in record:
            return fit
        question, points, kernel = restored(Question, record["question"]), None, None
        if stored := record.get("points"):
            places = restored(Indices, stored["rows"]), restored(Indices, stored["columns"])
            shape = len(fit.support), question.shape[1]
            points = sparse.csr_array((restored(Floats, stored["values"]), places), shape)
            points = points if record["sparse"] else points.toarray()
            if stored := record.get("kernel"):
                kernel = restored(_Gaussian if "sigma" in stored else _Polynomial, stored)
        fit = replace(fit, points=points, kernel=kernel, question=question)
        return replace(fit, seconds=float(record["seconds"]), _timed_out=bool(record["timed_out"]))

    def _say(self, cite: Citing) -> Iterator[str]:
        outcome = f"fails {counted(self.errors, 'row')} of" if self.errors else "splits"
        data = "the data"
        if self.question.labelled:
            positive, negative = class_names(self.question)
            link = "against" if self.errors else "from"
            data = f"{positive} {link} {negative} ({size_text(self.question)})"
        yield f"The kernel perceptron {outcome} {data}, in floating point."
        if self.stop is Stop.TIME_LIMIT:
            yield f"Time ran out. {allow_more_time()}"
        if self.errors:
            yield "That refutes nothing: more epochs or another kernel may separate them."
        work = f"{counted(self.updates, 'update')} in {counted(self.epochs, 'epoch')}"
        yield Aside(f"Took {self.seconds:.2g} s: {work}, on {cite.count(self.support)}.")

    def _claims_a_proof(self) -> bool:
        return False


def kernel_perceptron(
    X: Any,
    y: Any,
    *,
    kernel: str | Kernel = "gaussian",
    sigma: float | None = None,
    degree: int = 2,
    intercept: bool = True,
    positive: Any = None,
    one_hot: bool = False,
    missing: str = "error",
    keep_ids: bool = False,
    max_epochs: int = 100,
    time_limit: float | None = None,
    progress: Progress = False,
) -> KernelFit:
    """Visit the rows in turn. Whenever yᵢ f(xᵢ) <= 0, set f ← f + yᵢ (K(·, xᵢ) + 1).

    It keeps every row's score, so an update costs one column of the kernel matrix, and the matrix
    itself is never formed. Recent columns are kept, in at most 64 MiB.

    Parameters
    ----------
    X, y, positive, one_hot, missing, keep_ids, progress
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

    Examples
    --------
    >>> import separability as sep
    >>> fit = sep.kernel_perceptron([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])
    >>> fit.errors, (fit.decision_function([[0.1, 0.9]]) > 0).tolist()
    (0, [True])
    """
    options = data_options(locals())
    require_integer("max_epochs", max_epochs, least=1)
    require_integer("degree", degree, least=1)
    if sigma is not None:
        require_number("sigma", sigma)
    if not callable(kernel):
        require_choice("kernel (or give a callable)", kernel, ("gaussian", "polynomial"))
    function: Kernel = _Gaussian(float(sigma or 1))
    if kernel != "gaussian":
        function = kernel if callable(kernel) else _Polynomial(int(degree))
    with asking(time_limit, progress) as call:
        problem = call.read(_read, X, y, kernel == "gaussian" and not sigma, **options)
        if problem is None:
            question = outline(X, y, **options).split(positive)[1]
            count, width = question.shape
            nothing = np.zeros(0, np.intp), np.zeros((0, width)), np.zeros(0), 0.0
            return KernelFit(*nothing, count, 0, 0, function, question, call.seconds, True)
        rows, signs, question, spread = problem
        function = function if spread is None else _Gaussian(spread)

        @lru_cache(maxsize=_CACHED_ENTRIES // len(signs))
        def change(row: int) -> Floats:
            column = rows.kernel_column(function, row, call.budget)
            return (column + question.intercept) * (signs * signs[row])

        counts, errors, updates, epochs = _train(change, len(signs), max_epochs, call.budget)
        support = np.flatnonzero(counts)
        weights = (counts * signs)[support].astype(np.float64)
        offset = float(weights.sum()) if question.intercept else 0.0
        fitted = support, rows.take(support), weights, offset, errors, updates, epochs
        fit = KernelFit(*fitted, function, question, call.seconds, call.budget.expired)
        return fit._in_callers_rows()


class _RowBlocks:
    """The rows in memory, in blocks, so that the clock is read during every pass over them."""

    def __init__(self, source: Source, budget: Budget) -> None:
        require_memory(16 * source.shape[0] * source.entries_per_row, "the rows in memory")
        self.blocks: list[Block] = []
        for span in source.spans():
            budget.check()
            block = source.take(span)
            self.blocks.append(block if sparse.issparse(block) else np.ascontiguousarray(block))
        self.height = self.blocks[0].shape[0]

    def take(self, rows: Indices) -> Block:
        """Rows, given in rising order."""
        numbers, places = np.divmod(rows, self.height)
        parts = [self.blocks[k][places[numbers == k]] for k in np.unique(numbers)]
        return joined([self.blocks[0][:0], *parts], axis=0)

    def kernel_column(self, kernel: Kernel, row: int, budget: Budget) -> Floats:
        number, place = divmod(row, self.height)
        point, parts = self.blocks[number][place : place + 1], []
        for block in self.blocks:
            budget.check()
            parts.append(_values(kernel, block, point)[:, 0])
        return np.concatenate(parts)

    @np.errstate(all="ignore")
    def spread(self, budget: Budget) -> float:
        """The sigma for which 2 sigma² is the sum of the columns' variances."""
        count, mean, squares = 0, 0.0, 0.0
        for block in self.blocks:
            budget.check()
            size, own_mean = block.shape[0], block.mean(axis=0)
            if sparse.issparse(block):
                variance = np.mean(row_norms(block) ** 2) - np.sum(own_mean**2)
            else:
                variance = block.var(axis=0).sum()
            shift, share = own_mean - mean, size / (count + size)
            squares += size * variance + (count * share * np.sum(shift**2) if count else 0)
            count, mean = count + size, mean + share * shift
        return float(np.sqrt(squares / count / 2)) if squares > 0 else 1.0


def _read(
    X: Any, y: Any, wants_spread: bool, budget: Budget, **options: Any
) -> tuple[_RowBlocks, Array, Question, float | None]:
    system, question = pose(X, y, budget=budget, **options)
    rows = _RowBlocks(system.points, budget)
    return rows, system.signs, question, rows.spread(budget) if wants_spread else None


def _train(
    change: Callable[[int], Floats], count: int, max_epochs: int, budget: Budget
) -> tuple[Array, int, int, int]:
    """The best counts and their errors, then the updates and epochs. Scores are times the label."""
    scores, counts = np.zeros(count), np.zeros(count, np.int64)
    best, fewest = counts.copy(), count
    wrong, row, updates, epochs = np.ones(count, bool), 0, 0, 1
    with suppress(OutOfTime):
        while fewest and not budget.expired:
            if not wrong[row:].any():
                if epochs == max_epochs:
                    break
                row, epochs = 0, epochs + 1
            row += int(wrong[row:].argmax())
            scores += change(row)
            counts[row] += 1
            wrong, row, updates = ~(scores > 0), row + 1, updates + 1
            if (errors := int(np.count_nonzero(wrong))) <= fewest:
                best, fewest = counts.copy(), errors
            if updates % _REPORT_EVERY == 1:
                budget.report(f"epoch {epochs:,}; the best fit fails {counted(fewest, 'row')}")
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
        raise InputError("the kernel gave a value that is not finite; rescale ", Argument("X"))
    return values
