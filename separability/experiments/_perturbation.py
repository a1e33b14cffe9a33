"""How noise is added to a system."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from separability._errors import Argument, InputError, require_choice, require_number
from separability._numeric.arrays import Floats, largest, row_norms
from separability._programs.program import Program
from separability._text import listing

Law: TypeAlias = Callable[[np.random.Generator, tuple[int, ...]], Any]

_LARGEST = 1e100  # of σ and of unscaled entries, so that sums of squares stay finite


# Each has mean 0 and variance 1.
_LAWS: dict[str, Law] = {
    "gaussian": lambda rng, shape: rng.standard_normal(shape),
    "laplace": lambda rng, shape: rng.laplace(scale=0.5**0.5, size=shape),
    "uniform": lambda rng, shape: rng.uniform(-(3**0.5), 3**0.5, shape),
}


@dataclass(frozen=True)
class Perturbation:
    """Scale the rows, then add independent noise of size σ. The default is Blum and Dunagan's.

    A program's rows are (aᵢ, bᵢ). They keep their units, and the noise is scaled to them instead.

    Attributes
    ----------
    scale : "rows" brings each row to norm 1, "matrix" divides all rows by the largest norm, and
        "none" leaves them, so that σ is in the data's own units.
    entries : "all" perturbs every entry, the intercept's 1 among them. "features" spares that
        column, or a program's b. "nonzero" spares zeros.
    law : "gaussian", "laplace" or "uniform", each with the standard deviation σ. Or a function of
        `(rng, shape)`, whose array is multiplied by σ. The bounds on margins and updates need
        Gaussian noise on all entries.

    >>> heavy = Perturbation(law=lambda rng, shape: rng.standard_t(3, shape))
    >>> heavy.scale, heavy.entries
    ('rows', 'all')
    """

    scale: str = "rows"
    entries: str = "all"
    law: str | Law = "gaussian"

    def __post_init__(self) -> None:
        require_choice("scale", self.scale, ("rows", "matrix", "none"))
        require_choice("entries", self.entries, ("all", "features", "nonzero"))
        if not callable(self.law):
            require_choice("law (or give a function)", self.law, _LAWS)


def require_sigma(sigma: float) -> None:
    require_number("sigma", sigma, allow_zero=True)
    if sigma > _LARGEST:
        raise InputError(Argument("sigma"), f" must be at most {_LARGEST:g}, not {sigma!r}")


def beyond_theorem(sigma: float, d: int) -> bool:
    """Whether σ² passes 1/(2d), by more than the rounding of a σ computed to lie on that edge."""
    return 2 * d * sigma**2 > 1 + 1e-12


def theorem_speaks(settings: dict[str, Any]) -> bool:
    """Whether a sweep is of the kind that Blum and Dunagan analyse: Gaussian noise on a cone."""
    return not settings["programs"] and settings["model"]["law"] == "gaussian"


def theorem_notes(settings: dict[str, Any]) -> list[str]:
    """A sentence if a sweep's noise is larger than Blum and Dunagan allow, or none."""
    widths = sorted({size["d"] for size in settings["sizes"]})
    places = [
        f"σ ≥ {min(large):g} at d = {d}"
        for d in widths
        if (large := [sigma for sigma in settings["sigmas"] if beyond_theorem(sigma, d)])
    ]
    if not places or not theorem_speaks(settings):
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


def noise_for(
    A: Floats, sigma: float, model: Perturbation, intercept: bool, rng: np.random.Generator
) -> Floats:
    drawn = np.asarray((model.law if callable(model.law) else _LAWS[model.law])(rng, A.shape))
    if drawn.shape != A.shape or drawn.dtype.kind not in "iuf" or not (abs(drawn) < 1e50).all():
        raise InputError(f"law must return finite numbers in the shape that it is given, {A.shape}")
    noise = sigma * drawn.astype(np.float64)
    if model.entries == "nonzero":
        noise[A == 0] = 0
    elif model.entries == "features" and intercept:
        noise[:, -1] = 0
    return noise


def perturbed_program(
    program: Program, sigma: float, model: Perturbation, rng: np.random.Generator
) -> Program:
    """Scaling a row would change the path of Dantzig's rule, so the noise is scaled instead."""
    rows = np.column_stack([program.A, program.b])
    norms = np.hypot.reduce(program.A if model.entries == "features" else rows, axis=1, initial=0)
    units = {"rows": norms[:, None], "matrix": norms.max(initial=0), "none": 1.0}[model.scale]
    rows += units * noise_for(rows, sigma, model, True, rng)
    return replace(program, A=rows[:, :-1], b=rows[:, -1])
