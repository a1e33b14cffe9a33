"""Whole numbers past 2⁵³, which a float64 matrix only comes near."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from separability._errors import InputError
from separability._numeric.arrays import Floats, densified
from separability._regression.model.design import Design
from separability._regression.model.inequalities import Model

_LIMB = 10**15  # a number of 15 digits, times any power of ten, is the shortest decimal of a float


def with_wholes(model: Model, design: Design) -> Model:
    """The model on the exact numbers: moved to start at 0 if it cannot tell, and else in limbs."""
    if not design.wholes:
        return model
    X, spacings, rests = densified(model.X).copy(), model.spacings.copy(), {}
    for name, numbers in design.wholes.items():
        j = design.names.index(name)
        numbers = numbers - numbers.min() if model.effects or model.compares_rows else numbers
        X[:, j], spacings[j] = numbers, 0
        if np.abs(numbers).max() <= 2**53:
            continue
        if model.levels:
            raise InputError(
                f"{name!r} spans more than 2⁵³, which float64 would round; that is too wide "
                "beside fixed effects, a conditional logit's strata or late entry"
            )
        rests[j] = numbers
    limbs: list[Floats] = []
    unit = 1
    while any(rest.any() for rest in rests.values()):
        limbs.append(np.zeros_like(X) if limbs else X.copy())
        for j, rest in rests.items():
            signs, sizes = np.sign(rest), np.abs(rest)
            limbs[-1][:, j], rests[j] = signs * (sizes % _LIMB) * unit, signs * (sizes // _LIMB)
        unit *= _LIMB
    stored = np.asarray if isinstance(model.X, np.ndarray) else sparse.csr_array
    return replace(model, X=stored(X), spacings=spacings, limbs=tuple(map(stored, limbs)))
