"""Where a sweep's matrices or programs come from: fixed data, or a family at one size."""

import inspect
from collections.abc import Callable, Iterable, Mapping, MappingView, Set
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from separability._budget import Budget
from separability._data.points import read_points
from separability._data.question import pose, pose_bare
from separability._data.system import System
from separability._errors import Argument, InputError
from separability._numeric.arrays import Floats
from separability._programs.program import Program
from separability._solve.driver import decide
from separability.experiments._fingerprint import describe, digest
from separability.experiments._perturbation import (
    Perturbation,
    noise_for,
    perturbed_program,
    scaled,
)

Size = dict[str, Any]


class DataOptions(NamedTuple):
    """The arguments of `check` that turn data into a system."""

    intercept: bool
    positive: Any
    decimal: bool


class Instance(NamedTuple):
    rows: Floats
    intercept: bool
    # Scaling rounds, which can open or close a gap of no width. So where no noise will be added,
    # this is the verdict on the caller's own numbers.
    feasible: bool | None
    program: Program | None = None  # if there is one, `rows` are its A


@dataclass(frozen=True, eq=False)
class Instances:
    """Perturbed copies of one instance, or of an instance that is built anew from each seed."""

    model: Perturbation
    shape: tuple[int, int]
    fingerprint: str
    base: Instance | Callable[..., System | Program]
    first: Instance  # for a seeded family, that of seed 0

    def draw(self, sigma: float, seed: int) -> Instance:
        # Methods start from default_rng(seed), and must not share a stream with the noise.
        rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(0,)))
        base, base_seed = self.base, int(rng.integers(2**32))
        if not isinstance(base, Instance):
            base = _instance(base(seed=base_seed), self.model, noiseless=sigma == 0)
        if base.rows.shape != self.shape:
            raise InputError(
                f"the family gave systems of shape {self.shape} and {base.rows.shape} at one size"
            )
        if sigma == 0:
            return base
        if base.program is not None:
            return _instance(
                perturbed_program(base.program, sigma, self.model, rng), self.model, False
            )
        rows = base.rows + noise_for(base.rows, sigma, self.model, base.intercept, rng)
        return Instance(rows, base.intercept, None)


def instances_of(
    source: Any,
    y: Any,
    size: Size,
    data_options: DataOptions,
    model: Perturbation,
    noiseless: bool = False,
) -> Instances:
    """Build one instance now, so that bad data or a bad size is refused before any trial."""
    if not isinstance(model, Perturbation):
        raise InputError(f"model must be a Perturbation(...), not {model!r}")
    if isinstance(source, str) or _is_pair(source):
        raise InputError("pass a matrix, or X and y as two arguments, or a family's own function")
    if not callable(source):
        if size:
            raise InputError(Argument("sizes"), " is for a family, and not for fixed data")
        fixed = _instance(_system(source, y, data_options), model, noiseless)
        return Instances(model, fixed.rows.shape, _fingerprint(fixed), fixed, fixed)
    if y is not None:
        raise InputError("a family makes its own labels, so y cannot be given with one")
    seed = {"seed": 0} if _takes_seed(source, size) else {}
    make = partial(_from_family, source, size, data_options)
    first = _instance(make(**seed), model, noiseless and not seed)
    if _fingerprint(first) != _fingerprint(_instance(make(**seed), model, False)):
        raise InputError(
            "the family gave two different instances for the same arguments, so no trial could be "
            "rebuilt; give it a parameter named seed, and take all its randomness from that"
        )
    return Instances(model, first.rows.shape, _fingerprint(first), make if seed else first, first)


def _fingerprint(instance: Instance) -> str:
    return digest(instance.rows if instance.program is None else str(describe(instance.program)))


def size_grid(sizes: Any) -> list[Size]:
    """Every combination of a mapping's values, or a list of mappings as it stands."""
    if sizes is None:
        return [{}]
    if isinstance(sizes, Mapping):
        choices = map(as_list, sizes.values())
        sizes = [dict(zip(sizes, values, strict=True)) for values in product(*choices)]
    grid = as_list(sizes)
    if not grid or not all(isinstance(size, Mapping) for size in grid):
        raise InputError(
            'sizes must give the family\'s arguments, as in {"d": [10, 20]} or '
            '[{"d": 10, "m": 20}, {"d": 20, "m": 40}], with at least one value for each'
        )
    grid = [{name: _plain(name, value) for name, value in size.items()} for size in grid]
    for position, size in enumerate(grid):
        if size.keys() != grid[0].keys():
            raise InputError(f"every size must name the same arguments, unlike {grid[0]}, {size}")
        if size in grid[:position]:
            raise InputError(Argument("sizes"), f" has {size} twice")
    return grid


def as_list(values: Any) -> list[Any]:
    """One value, or several."""
    if isinstance(values, np.ndarray):
        return np.atleast_1d(values).tolist()
    if isinstance(values, Set) and not isinstance(values, MappingView):
        return sorted(values, key=str)  # its own order changes from one process to the next
    return (
        list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    )


def _plain(name: str, value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if name == "seed":
        raise InputError(
            Argument("sizes"), " cannot hold seed: each trial's comes from ", Argument("seed")
        )
    if not isinstance(value, int | str) and not (isinstance(value, float) and np.isfinite(value)):
        raise InputError(
            Argument("sizes"),
            f": {name} must be a finite number or text, not {value!r}; "
            "fix other arguments with functools.partial",
        )
    return value


def _takes_seed(family: Callable[..., Any], size: Size) -> bool:
    signature = inspect.signature(family)
    seeded = "seed" in signature.parameters and "seed" not in getattr(family, "keywords", ())
    try:
        signature.bind(**size, **({"seed": 0} if seeded else {}))
    except TypeError as error:
        names = ", ".join(name for name in signature.parameters if name != "seed")
        raise InputError(
            Argument("sizes"), f" does not fit the family, which takes {names}: {error}"
        ) from None
    return seeded


def _from_family(
    family: Callable[..., Any], size: Size, data_options: DataOptions, **seed: int
) -> System | Program:
    made = family(**size, **seed)
    if not _is_pair(made):
        return _system(made, None, data_options)
    X, y = made
    if data_options.positive is None and _are_signs(y, np.shape(X)[0]):
        # Fair coins sometimes give one class. `pose` would refuse that draw, which is feasible.
        points = read_points(X, decimal=data_options.decimal).source
        return System(points, y.astype(np.int8), data_options.intercept)
    return _system(X, y, data_options)


def _is_pair(data: Any) -> bool:
    return isinstance(data, tuple) and len(data) == 2 and np.ndim(data[0]) == 2


def _are_signs(y: Any, count: int) -> bool:
    if not isinstance(y, np.ndarray) or y.shape != (count,) or y.dtype.kind not in "if":
        return False
    return bool((np.abs(y) == 1).all())


def _system(X: Any, y: Any, data_options: DataOptions) -> System | Program:
    if isinstance(X, Program):
        if y is not None or data_options.positive is not None:
            raise InputError(
                "a Program has no labels, so pass neither y nor ", Argument("positive")
            )
        return X
    if y is not None:
        return pose(X, y, **data_options._asdict())[0]
    if data_options.positive is not None:
        raise InputError(Argument("positive"), " names a class, but a bare matrix has no labels")
    return pose_bare(X, decimal=data_options.decimal)[0]


def _instance(system: System | Program, model: Perturbation, noiseless: bool) -> Instance:
    if isinstance(system, Program):
        return Instance(system.A, False, None, system)
    rows = scaled(system.dense(), model)
    feasible = decide(system, Budget()).hyperplane is not None if noiseless else None
    return Instance(rows, system.intercept, feasible)
