"""Turn the caller's y into classes and signs."""

from typing import Any, NamedTuple

import numpy as np

from separability._errors import InputError
from separability._problem.arrays import Array, Indices
from separability._text import listing


class Labels(NamedTuple):
    classes: list[Any]  # sorted; at least two
    codes: Array  # each row's position in `classes`

    def find(self, label: Any) -> int | None:
        """A class's code, by its value or, as a stored result may give it, by its text."""
        for spelling in (lambda known: known, str):
            for code, known in enumerate(self.classes):
                if np.isscalar(same := spelling(known) == label) and same:
                    return code
        return None

    def signs(self, positive: int) -> Array:
        return (self.codes == positive).view(np.int8) * np.int8(2) - np.int8(1)

    def rows_in_pair(self, first: int | None, second: int | None) -> Indices:
        return np.flatnonzero((self.codes == first) | (self.codes == second))

    def split(self, positive: Any = None) -> tuple[int, Array]:
        """The positive class's code, and +1 or -1 for each row."""
        if positive is None and len(self.classes) > 2:
            raise InputError(
                f"y has {len(self.classes):,} classes ({listing(self.classes)}); name one with "
                "positive= to test it against the rest, or use check_classes"
            )
        code = 1 if positive is None else self.find(positive)
        if code is None:
            known = listing(self.classes)
            raise InputError(f"positive={positive!r} is not among the labels: {known}")
        return code, self.signs(code)


def read_labels(y: Any, rows: int) -> Labels:
    values = _label_array(y)
    if len(values) != rows:
        raise InputError(f"X has {rows:,} rows but y has {len(values):,} labels")
    labels = _code_objects(values) if values.dtype == object else _code_array(values)
    if len(labels.classes) < 2:
        raise InputError(f"y has only one class ({labels.classes[0]!r}); two are needed")
    return labels


def require_aligned(X: Any, **others: Any) -> None:
    """Rows are paired by position, and in pandas by index. Refuse where those differ."""
    for name, other in others.items():
        if not (hasattr(X, "iloc") and hasattr(other, "iloc")) or hasattr(X, "__dask_graph__"):
            continue
        ours, theirs = X.index, other.index
        if len(ours) == len(theirs) and not ours.equals(theirs) and theirs.isin(ours).all():
            raise InputError(
                f"{name} has the data's index in another order; pass {name}.loc[X.index] to pair "
                f"the rows by index, or {name}.to_numpy() to pair them by position"
            )


def _label_array(y: Any) -> Array:
    if np.ma.is_masked(y):
        raise _missing(int(np.argmax(y.mask)))
    try:
        values = np.asarray(y)
    except ValueError as error:
        raise InputError("y must hold one label for each row") from error
    if isinstance(y, list | tuple) and values.dtype.kind not in "biu":
        values = np.asarray(y, dtype=object)  # or numpy would merge 1 with "1"
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        raise InputError(f"y must hold one label for each row, but its shape is {values.shape}")
    return values


def _missing(row: int) -> InputError:
    return InputError(f"y, row {row}: the label is missing (NaN or None) or infinite")


def _code_array(values: Array) -> Labels:
    if values.dtype.kind in "fcmM" and not np.isfinite(values).all():
        raise _missing(int(np.argmin(np.isfinite(values))))
    if values.dtype.kind in "biuf":
        low, high = values.min(), values.max()
        is_high = values == high
        if low != high and (is_high | (values == low)).all():  # two classes need no sort
            return Labels([low.item(), high.item()], is_high.view(np.int8))
    classes, codes = np.unique(values, return_inverse=True)
    return Labels(list(classes) if values.dtype.kind in "mM" else classes.tolist(), codes)


def _code_objects(values: Array) -> Labels:
    items = values.tolist()
    try:
        distinct = set(items)
    except TypeError as error:
        raise InputError(f"y must hold one label for each row: {error}") from error
    if any(map(_is_missing, distinct)):
        raise _missing(next(row for row, item in enumerate(items) if _is_missing(item)))
    plain = [_plain(label) for label in distinct]
    try:
        classes = sorted(plain)
    except TypeError:
        classes = sorted(plain, key=lambda label: (str(label), type(label).__name__))
    code_of = {label: code for code, label in enumerate(classes)}
    return Labels(classes, np.fromiter(map(code_of.__getitem__, items), np.intp, len(items)))


def _plain(label: Any) -> Any:
    """A numpy scalar as Python's own. A time stays, as it may turn into a bare count."""
    return label.item() if isinstance(label, np.generic) and label.dtype.kind not in "mM" else label


def _is_missing(label: Any) -> bool:
    try:
        return label is None or bool(label != label) or label in (np.inf, -np.inf)
    except TypeError:  # pandas.NA has no truth value
        return True
