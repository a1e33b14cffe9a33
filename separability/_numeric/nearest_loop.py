"""Lawson and Hanson's least distance programming, for many labellings in one compiled loop.

It minimises ‖Aᵀλ‖² + (1 − Σλ)² over λ ≥ 0. At zero the weights are a witness, and otherwise Aᵀλ is
a plane. Each step brings in the row that this plane serves worst, and drops rows whose weight runs
out. It proposes, and proves nothing. It imports numba, so import it late.
"""

import numpy as np

from separability._numeric.arrays import Array, Floats
from separability._numeric.compiling import compiled

_ZERO = 1e-12  # a squared distance, for entries of size at most 1
_STEPS_PER_COLUMN = 20


@compiled
def nearest_points(P: Floats, signs: Array, planes: Floats, rows: Array, weights: Floats) -> None:
    """For each row of `signs`, fill in that row of `planes`, or those of `rows` and `weights`.

    They begin as zeros, and stay so where it fails. Weights that are not in use stay zero.
    """
    count, width = P.shape
    L = np.empty((width + 1, width + 1))  # the Cholesky factor of A Aᵀ + 1, on the rows in use
    target, held, v = np.empty(width + 1), np.empty(width + 1), np.empty(width)
    for j in range(len(signs)):
        s, used, size, factored = signs[j], rows[j], 0, 0
        for _ in range(_STEPS_PER_COLUMN * (width + 1)):
            gap, worst, least = 1.0, 0, np.inf  # the gap ends as the squared distance
            for c in range(width):
                v[c] = 0.0
            for k in range(size):
                gap -= held[k]
                for c in range(width):
                    v[c] += held[k] * s[used[k]] * P[used[k], c]
            if gap < _ZERO or size > width:
                for k in range(size):
                    weights[j, k] = held[k]
                break
            for i in range(count):
                score = 0.0
                for c in range(width):
                    score += P[i, c] * v[c]
                if score * s[i] < least:
                    worst, least = i, score * s[i]
            if least > gap / 2:
                for c in range(width):
                    planes[j, c] = v[c] / least
                break
            used[size], held[size], size = worst, 0.0, size + 1
            while size:
                for k in range(factored, size):
                    for m in range(k + 1):
                        entry = 0.0
                        for c in range(width):
                            entry += P[used[k], c] * P[used[m], c]
                        entry = 1 + entry * s[used[k]] * s[used[m]]
                        for c in range(m):
                            entry -= L[k, c] * L[m, c]
                        L[k, m] = entry / L[m, m] if m < k else np.sqrt(max(entry, _ZERO**2))
                for k in range(size):
                    entry = 1.0
                    for c in range(k):
                        entry -= L[k, c] * target[c]
                    target[k] = entry / L[k, k]
                for k in range(size - 1, -1, -1):
                    for c in range(k + 1, size):
                        target[k] -= L[c, k] * target[c]
                    target[k] /= L[k, k]
                share, factored = 1.0, size  # of the way to the target; the row that stops it
                for k in range(size):
                    if target[k] < _ZERO and held[k] <= share * (held[k] - target[k]) + _ZERO:
                        share, factored = min(1.0, held[k] / max(held[k] - target[k], _ZERO)), k
                for k in range(size):
                    held[k] += share * (target[k] - held[k])
                if factored == size:
                    break
                size -= 1
                for k in range(factored, size):
                    used[k], held[k] = used[k + 1], held[k + 1]
