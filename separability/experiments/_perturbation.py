"""How noise is added to a system."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from separability._errors import Argument, InputError, require_choice, require_number
from separability._problem.arrays import Floats, largest, row_norms
from separability._text import listing

_LARGEST = 1e100  # of σ and of unscaled entries, so that sums of squares stay finite


@dataclass(frozen=True)
class Perturbation:
    """Scale the rows, then add independent N(0, σ²) noise. The default is Blum and Dunagan's.

    Attributes
    ----------
    scale : "rows" brings each row to norm 1, "matrix" divides all rows by the largest norm, and
        "none" leaves them, so that σ is in the data's own units.
    entries : "all" perturbs every entry, the intercept's 1 among them. "features" spares that
        column, and "nonzero" spares zeros. The bounds on margins and updates need "all".
    """

    scale: str = "rows"
    entries: str = "all"

    def __post_init__(self) -> None:
        require_choice("scale", self.scale, ("rows", "matrix", "none"))
        require_choice("entries", self.entries, ("all", "features", "nonzero"))


def require_sigma(sigma: float) -> None:
    require_number("sigma", sigma, allow_zero=True)
    if sigma > _LARGEST:
        raise InputError(Argument("sigma"), f" must be at most {_LARGEST:g}, not {sigma!r}")


def beyond_theorem(sigma: float, d: int) -> bool:
    """Whether σ² passes 1/(2d), by more than the rounding of a σ computed to lie on that edge."""
    return 2 * d * sigma**2 > 1 + 1e-12


def theorem_notes(settings: dict[str, Any]) -> list[str]:
    """A sentence if a sweep's noise is larger than Blum and Dunagan allow, or none."""
    widths = sorted({size["d"] for size in settings["sizes"]})
    places = [
        f"σ ≥ {min(large):g} at d = {d}"
        for d in widths
        if (large := [sigma for sigma in settings["sigmas"] if beyond_theorem(sigma, d)])
    ]
    if not places:
        return []
    return [f"σ² passes 1/(2d), the limit of Blum and Dunagan's theorem, for {listing(places, 4)}"]


def scaled(A: Floats, model: Perturbation) -> Floats:
    """The rows as they are before the noise. A zero row stays zero."""
    sizes = largest(A, axis=1)
    if model.scale == "none":
        if sizes.max() > _LARGEST:
            raise InputError(
                "with ",
                Argument("scale", "none"),
                f", entries must be at most {_LARGEST:g} in size",
            )
        return A
    if model.scale == "matrix":
        sizes = sizes.max(keepdims=True)
    A = np.ldexp(A, -np.frexp(sizes)[1][:, None])  # exact, and the squares cannot overflow
    norms = row_norms(A)
    if model.scale == "matrix":
        norms = norms.max(keepdims=True)
    return A / np.where(norms > 0, norms, 1)[:, None]


def with_noise(
    A: Floats, sigma: float, model: Perturbation, intercept: bool, rng: np.random.Generator
) -> Floats:
    noise = rng.normal(scale=sigma, size=A.shape)
    if model.entries == "nonzero":
        noise[A == 0] = 0
    elif model.entries == "features" and intercept:
        noise[:, -1] = 0
    noise += A
    return noise
