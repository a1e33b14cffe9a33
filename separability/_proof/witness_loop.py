"""Prove many small witnesses in one compiled loop. It imports numba, so import it late.

The arithmetic is IEEE's, in the order written, and no integer type holds a number of the data.
"""

import numpy as np

from separability._numeric.arrays import UNIT_ROUNDOFF, Array, Floats
from separability._numeric.compiling import compiled

_LARGEST_MULTIPLE = 256  # of the least weight, when whole weights are guessed


@compiled
def cancel_in_whole_numbers(
    P: Floats, signs: Array, rows: Array, weights: Floats, is_refuted: Array
) -> None:
    """Mark the labellings whose weights, scaled and rounded, cancel their rows of P exactly.

    P must be exact and whole. A sum of whole terms is then exact if their sizes sum below 2⁵³.
    """
    for j in range(len(signs)):
        least = np.inf
        for weight in weights[j]:
            if weight > 0:
                least = min(least, weight)
        for multiple in range(1, _LARGEST_MULTIPLE + 1 if least < np.inf else 0):
            cancels = True
            for c in range(P.shape[1]):
                total = reach = 0.0
                for k in range(weights.shape[1]):
                    if weights[j, k] > 0:
                        term = np.rint(weights[j, k] / least * multiple) * P[rows[j, k], c]
                        total += term * signs[j, rows[j, k]]
                        reach += abs(term)
                if not (total == 0 and reach < 2.0**52):
                    cancels = False
                    break
            if cancels:
                is_refuted[j] = True
                break


@compiled
def enclose_positive_weights(
    P: Floats, errors: Floats, signs: Array, rows: Array, weights: Floats, is_refuted: Array
) -> None:
    """Mark the labellings whose rows, one more than P's columns, have exact positive weights.

    P's entries are at most 1, and within their column's `errors` of the exact ones. The weights
    solve a square system C λ = e, whose last equation is Σλ = 1. For any R, and x = R e,
    λ − x = (I − R C) λ. So if the rows of |I − R C| sum to at most α < ½, then C is regular and
    |λ − x| ≤ 2 α max|x|.
    """
    order = P.shape[1] + 1
    C, both = np.ones((order, order)), np.empty((order, 2 * order))
    for j in range(len(signs)):
        if is_refuted[j] or not weights[j, order - 1] > 0:
            continue
        for c in range(order):
            for k in range(order):
                if c < order - 1:
                    C[c, k] = P[rows[j, k], c] * signs[j, rows[j, k]]
                both[c, k], both[c, order + k] = C[c, k], c == k
        for k in range(order):  # Gauss-Jordan elimination leaves R in the right half
            pivot = k
            for c in range(k, order):
                if abs(both[c, k]) > abs(both[pivot, k]):
                    pivot = c
            scale = 1 / both[pivot, k]
            for m in range(2 * order):
                both[pivot, m], both[k, m] = both[k, m], both[pivot, m] * scale
            for c in range(order):
                factor = both[c, k] * (c != k)
                for m in range(2 * order):
                    both[c, m] -= factor * both[k, m]
        alpha, low, high = 1e-300, np.inf, 0.0  # a sum over all rows, so that a NaN stays
        for k in range(order):
            for m in range(order):
                entry = 0.0
                for c in range(order):
                    entry += both[k, order + c] * C[c, m]
                # The product's rounding and the entries' errors; doubled, for this sum's own.
                blur = (order + 2) * UNIT_ROUNDOFF + (errors[m] if m < order - 1 else 0.0)
                alpha += 2 * (abs(entry - (k == m)) + order * abs(both[k, order + m]) * blur)
            low, high = min(low, both[k, -1]), max(high, both[k, -1])
        is_refuted[j] = alpha < 0.5 and low > 2 * alpha * high > 0
