"""Instance families, and a laboratory for smoothed complexity."""

from importlib import import_module
from typing import TYPE_CHECKING

from separability._programs.program import Program
from separability._programs.result import SimplexRun
from separability.experiments._families import (
    bits,
    logistic,
    overlap,
    planted_margin,
    random_labels,
    yu,
)
from separability.experiments._perturbation import Perturbation
from separability.experiments._programs import folded_polygon, goldfarb, klee_minty, random_program
from separability.experiments._shadow import shadow_size
from separability.experiments._simplex import simplex
from separability.experiments._theory import (
    candes_sur_boundary,
    cover_probability,
    gardner_capacity,
    small_margin_bound,
    update_bound,
)

if TYPE_CHECKING:
    from separability._questions.capacity.answer import Capacity
    from separability.experiments._capacity import capacity
    from separability.experiments._smoothed import read_sweep, rebuild, smoothed
    from separability.experiments._sweep import Sweep

# These bring pandas, which neither a family nor a sweep's worker should wait for.
_LATE = {
    "Capacity": "_capacity",
    "Sweep": "_sweep",
    "capacity": "_capacity",
    "read_sweep": "_smoothed",
    "rebuild": "_smoothed",
    "smoothed": "_smoothed",
}

__all__ = [
    "Capacity",
    "Perturbation",
    "Program",
    "SimplexRun",
    "Sweep",
    "bits",
    "candes_sur_boundary",
    "capacity",
    "cover_probability",
    "folded_polygon",
    "gardner_capacity",
    "goldfarb",
    "klee_minty",
    "logistic",
    "overlap",
    "planted_margin",
    "random_labels",
    "random_program",
    "read_sweep",
    "rebuild",
    "shadow_size",
    "simplex",
    "small_margin_bound",
    "smoothed",
    "update_bound",
    "yu",
]


def __getattr__(name: str) -> object:
    if name not in _LATE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LATE[name]}"), name)


def __dir__() -> list[str]:
    return __all__
