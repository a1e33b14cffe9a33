"""How often separation happens by chance."""

import numpy as np


def cover_probability(rows: int, columns: int) -> float:
    """The share of labellings of `rows` generic points that a plane through the origin separates.

    Cover (1965): 2^(1 − m) Σ_{k<d} C(m − 1, k). An intercept counts as one more column.
    """
    if rows <= columns:
        return 1.0
    k = np.arange(1, columns)
    logs = np.cumsum(np.append(0, np.log((rows - k) / k))) - (rows - 1) * np.log(2)
    return min(1.0, float(np.exp(logs).sum()))
