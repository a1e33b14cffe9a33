"""Everything that decides a sweep's table, checked before any trial runs."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, NamedTuple

from separability._budget import Budget, require_memory
from separability._errors import Argument, InputError, require_integer
from separability._programs.result import require_tol
from separability._solve.protocol import Method
from separability.experiments._fingerprint import built_in_family, describe, digest
from separability.experiments._instances import (
    DataOptions,
    Instances,
    as_list,
    instances_of,
    size_grid,
)
from separability.experiments._methods import labelled_methods
from separability.experiments._perturbation import Perturbation, require_sigma
from separability.experiments._program_trial import ShadowSize
from separability.experiments._shadow import shadow_size
from separability.methods._function import FunctionMethod
from separability.methods._table import capped, resolve

_BYTES_PER_ROW = 2000


class Key(NamedTuple):
    """A trial's place in the sweep."""

    size: int  # a position in the list of sizes
    sigma: float
    trial: int


@dataclass(frozen=True, eq=False)
class Plan:
    settings: dict[str, Any]  # as stored; two sweeps with equal settings give equal tables
    instances: list[Instances]
    methods: dict[str, Method]
    time_limit: float | None

    def seed_of(self, key: Key) -> int:
        """It depends on values, not positions, so a larger grid keeps a smaller one's trials."""
        arguments = self.settings["sizes"][key.size]["arguments"]
        place = [self.settings["seed"], arguments, key.sigma, key.trial]
        # 48 bits survive a spreadsheet's 15 digits.
        return int(digest(json.dumps(place, sort_keys=True))[:12], 16)


def keys_of(settings: dict[str, Any]) -> Iterator[Key]:
    """A round visits every size and σ, so a sweep that is cut short still covers its grid."""
    places = product(range(settings["trials"]), range(len(settings["sizes"])), settings["sigmas"])
    return (Key(size, sigma, trial) for trial, size, sigma in places)


def trial_count(settings: dict[str, Any]) -> int:
    return int(settings["trials"] * len(settings["sizes"]) * len(settings["sigmas"]))


def make_plan(
    source: Any,
    y: Any,
    *,
    sigmas: Any,
    trials: int,
    seed: int,
    methods: Any,
    sizes: Any,
    model: Perturbation,
    max_iterations: int | None,
    time_limit: float | None,
    tol: float,
    data_options: DataOptions,
) -> Plan:
    levels = _noise_levels(sigmas)
    require_integer("trials", trials, 1)
    require_integer("seed", seed)
    Budget(time_limit)
    require_tol(tol)
    labelled = _capped_methods(methods, max_iterations)
    grid = size_grid(sizes)
    rows = int(trials) * len(grid) * len(levels) * len(labelled)
    require_memory(_BYTES_PER_ROW * rows, f"a table of {rows:,} rows")
    instances = [instances_of(source, y, size, data_options, model, 0 in levels) for size in grid]
    programs = {made.first.program is not None for made in instances}
    if len(programs) > 1:
        raise InputError("the family must give a Program at every size, or at none")
    if any(isinstance(method, ShadowSize) for method in labelled.values()) and not all(
        made.first.program and made.first.program.plane is not None for made in instances
    ):
        raise InputError("a shadow needs a Program that has a plane")
    family = describe(source) if callable(source) else None
    # A built-in family is known by its name, arguments and seed, as its last bits vary with BLAS.
    is_built_in = built_in_family(family)[0] is not None
    settings = {
        "family": family,
        "positive": describe(data_options.positive) if is_built_in else None,
        "sizes": [
            {"arguments": size, "m": made.shape[0], "d": made.shape[1]}
            | {"digest": None if is_built_in else made.fingerprint}
            for size, made in zip(grid, instances, strict=True)
        ],
        "sigmas": levels,
        "trials": int(trials),
        "seed": int(seed),
        "model": {"scale": model.scale, "entries": model.entries, "law": describe(model.law)},
        "programs": any(programs),
        "tol": float(tol) if any(programs) else None,
        "decimal": data_options.decimal,
        "time_limit": describe(time_limit),
        "methods": [
            {"label": label, "name": method.name, "unit": method.unit, "settings": describe(method)}
            for label, method in labelled.items()
        ],
    }
    return Plan(settings, instances, labelled, time_limit)


def _capped_methods(methods: Any, cap: int | None) -> dict[str, Method]:
    if cap is not None:
        require_integer("max_iterations", cap, 1)
    labelled = labelled_methods(methods, lambda method: _capped_method(method, cap))
    if any(getattr(method, "sigma", None) for method in labelled.values()):
        raise InputError("a sweep adds the noise, the same for every method; leave out sigma=")
    return {label: capped(method, cap) for label, method in labelled.items()}


def _capped_method(given: Any, cap: int | None) -> Any:
    if given is shadow_size or (isinstance(given, str) and given == ShadowSize.name):
        return ShadowSize()
    method = resolve(given)
    if isinstance(method, FunctionMethod) and cap and "max_iterations" in method.wanted:
        return replace(method, max_iterations=int(cap))  # the parameter's default is only a default
    return method


def _noise_levels(sigmas: Any) -> list[float]:
    levels: list[float] = []
    for sigma in as_list(sigmas):
        require_sigma(sigma)
        if float(sigma) in levels:
            raise InputError(Argument("sigmas"), f" has {sigma} twice")
        levels.append(abs(float(sigma)))  # −0.0 would get seeds of its own
    if not levels:
        raise InputError(Argument("sigmas"), " must hold at least one value")
    return levels
