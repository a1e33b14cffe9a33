"""What the model matrix's numbers stand for, by the rule that `check` follows."""

import numpy as np
from scipy import sparse

from separability._budget import Budget
from separability._data.cells import widened_by_digits
from separability._data.numbers import Meanings, as_typed
from separability._data.points import read_points
from separability._numeric.arrays import Block, densified, largest
from separability._proof.separation.rows import Meaning
from separability._regression.model.design import Design, meanings_of


def read_numbers(
    design: Design, may_move: bool, by_rule: bool, decimal: bool, budget: Budget
) -> tuple[Block, Meaning]:
    """The matrix and its meaning. If the model cannot tell, huge whole numbers `may_move` to 0."""
    X, names = design.X, design.names
    deltas, typed, narrow = Meanings(np.zeros(len(names)), *np.zeros((2, len(names)), bool))
    widened = np.isin(names, list(design.narrow)) & decimal
    if by_rule and names:
        deltas, typed, narrow = meanings_of(X, budget)
        widened &= ~typed  # as in `check`, the rule says what a typed column's decimals are
        # A term is no more precise than the columns that it was computed from.
        inherited = [design.inherited.get(name, 0) for name in names]
        deltas = np.where(deltas > 0, np.maximum(deltas, inherited), 0)
        typed = typed | (deltas == 0) & (largest(X, axis=0) <= 2**53)
    typed, narrow = typed | decimal, narrow | widened
    if narrow.any() or design.originals:
        X = X.copy(order="F") if isinstance(X, np.ndarray) else X.tocsc()
    for j in np.flatnonzero(narrow).tolist():
        budget.check()
        values = X[:, j] if isinstance(X, np.ndarray) else X.data[X.indptr[j] : X.indptr[j + 1]]
        own = design.narrow.get(names[j])
        values[:] = (
            widened_by_digits(values.astype(own), budget) if widened[j] else as_typed(values)
        )
    originals, every = {}, np.arange(X.shape[0])
    for name, numbers in design.originals.items():
        source, j = read_points(numbers[:, None], decimal=decimal).source, names.index(name)
        source = source.under_rule() if by_rule else source
        tops, (bottom,) = source.exact(every, every[:1])
        deltas[j], originals[j] = source.deltas[0], (tops[:, 0], bottom)
        if may_move and bottom == 1 and not deltas[j]:
            X, moved = densified(X), tops[:, 0] - tops.min()
            X[:, j], originals[j] = moved, (moved, 1)
            if moved.max() <= 2**53:
                del originals[j]
    X = X if isinstance(design.X, np.ndarray) else sparse.csr_array(X)
    return X, Meaning(typed, deltas, originals)
