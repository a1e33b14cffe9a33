"""How often separation happens by chance."""


def cover_probability(rows: int, columns: int) -> float:
    """The share of labellings of `rows` generic points that a plane through the origin separates.

    Cover (1965): 2^(1 − m) Σ_{k<d} C(m − 1, k). An intercept counts as one more column.
    """
    from scipy.special import bdtr

    return 1.0 if rows <= columns else float(bdtr(columns - 1, rows - 1, 0.5))
