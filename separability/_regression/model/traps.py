"""Rows and columns that came with a frame and are no data: a total, and ids."""

import math
from typing import Any

import numpy as np
import pandas as pd

from separability._budget import Budget
from separability._data.identifiers import refuse_categorical_identifier, refuse_identifiers
from separability._data.sources import Stored
from separability._data.totals import is_total
from separability._errors import InputError
from separability._numeric.arrays import densified, take_columns
from separability._regression.model.design import Design
from separability._regression.model.response import Response


def refuse_total(*frames: pd.DataFrame) -> None:
    """The frames have the columns that the model reads, side by side."""
    columns = [
        column.to_numpy()
        for frame in frames
        for _, column in frame.items()
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf"
    ]
    above: Any = [column[:-1] for column in columns]
    if is_total(np.array([column[-1] for column in columns], float), above):
        raise InputError("the last row of the data is the total of the others; leave it out")


def refuse_ids(design: Design, response: Response, budget: Budget) -> None:
    """Among the columns that nobody chose. One that a formula names was meant as a predictor."""
    unpicked = set(design.unpicked)
    classes = np.asarray(response.amounts if response.family == "cox" else response.codes)
    if not unpicked or not np.ptp(classes):
        return
    numbers = {}
    for term in (term for term in design.terms if term.name in unpicked):
        values = (term.variables or {}).get(term.name)
        if values is not None and values.dtype.kind == "O":
            refuse_categorical_identifier(term.name, pd.factorize(values)[0], classes)
        elif response.family != "poisson":  # where a number would have to tie the positive counts
            numbers[term.name] = term.columns[0]
    if not isinstance(X := design.X, np.ndarray):  # an id is seldom zero
        filled = np.bincount(X.indices, minlength=X.shape[1])
        numbers = {name: j for name, j in numbers.items() if 2 * filled[j] > X.shape[0]}
    if numbers:
        points = Stored(densified(take_columns(X, np.array([*numbers.values()]))), math.inf, False)
        refuse_identifiers(points, list(numbers), classes, budget)
