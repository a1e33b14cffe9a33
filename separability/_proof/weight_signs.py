"""A witness under fixed signs is an ordinary one among the rows of A and those that the signs add.

It is cited as rows of the data, with the columns whose signs it `needs`.
"""

from dataclasses import replace
from fractions import Fraction

import numpy as np

from separability._data.system import System
from separability._data.weight_signs import SignRows
from separability._proof.witness import Witness, witness_of


def cited_with_signs(own: System, added: SignRows, witness: Witness) -> Witness:
    """Its `exact` weights, if any, end with one for each sign, as if that row's entry were ±1."""
    is_data = witness.rows < own.shape[0]
    places, weights = witness.rows[~is_data] - own.shape[0], witness.weights[is_data]
    sizes = [1] * len(weights) + [Fraction(size) for size in added.sizes[places].tolist()]
    return replace(
        witness_of(own, witness.rows[is_data], weights / weights.sum()),
        needs=tuple(added.columns[places].tolist()),
        up_to_rounding=witness.up_to_rounding,
        irreducible=not witness.up_to_rounding,
        deltas=None if witness.deltas is None else witness.deltas[: own.points.shape[1]],
        exact=tuple(weight * size for weight, size in zip(witness.exact, sizes, strict=False)),
    )


def among_sign_rows(own: System, added: SignRows, cited: Witness) -> Witness | None:
    """The inverse, but for the floats that are shown. None if it needs a sign that is not fixed."""
    if not set(cited.needs) <= set(added.columns.tolist()) or cited.moved:
        return None
    places = np.searchsorted(added.columns, np.array(cited.needs, np.intp))
    sizes = [1] * len(cited.rows) + [Fraction(size) for size in added.sizes[places].tolist()]
    if len(cited.exact) not in (0, len(sizes)):
        return None
    return replace(
        cited,
        rows=np.append(cited.rows, own.shape[0] + places),
        deltas=None if cited.deltas is None else np.append(cited.deltas, [0.0] * own.intercept),
        exact=tuple(weight / size for weight, size in zip(cited.exact, sizes, strict=False)),
    )
