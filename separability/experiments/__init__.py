"""Instance families, and a laboratory for smoothed complexity."""

from separability.experiments._families import (
    bits,
    logistic,
    overlap,
    planted_margin,
    random_labels,
    yu,
)

__all__ = ["bits", "logistic", "overlap", "planted_margin", "random_labels", "yu"]
