"""A column of results, each of which is built when it is first read."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray, ExtensionDtype, take

from separability._answer.result import Result
from separability._numeric.arrays import Array, Indices


class ResultType(ExtensionDtype):
    name, type, na_value = "result", Result, None

    @classmethod
    def construct_array_type(cls) -> Any:
        return ResultColumn


class ResultColumn(ExtensionArray):
    """Entry i is `makers[i](keys[i])`, or None without a maker. A maker keeps what it has made."""

    dtype = ResultType()

    def __init__(self, makers: Array, keys: Indices) -> None:
        self._makers, self._keys = makers, keys

    @classmethod
    def made_by(cls, maker: Callable[[int], Result], count: int) -> Self:
        return cls(np.full(count, maker, object), np.arange(count))

    @classmethod
    def _from_sequence(cls, scalars: Any, *, dtype: Any = None, copy: bool = False) -> Self:
        if isinstance(scalars, cls):
            return scalars.copy()
        results = list(scalars)
        if not all(result is None or isinstance(result, Result) for result in results):
            raise TypeError("this column holds only results")
        column = cls.made_by(results.__getitem__, len(results))
        column._makers[[result is None for result in results]] = None
        return column

    @classmethod
    def _concat_same_type(cls, to_concat: Sequence[Self]) -> Self:
        parts = zip(*((column._makers, column._keys) for column in to_concat), strict=True)
        return cls(*map(np.concatenate, parts))

    def __len__(self) -> int:
        return len(self._keys)

    def __getitem__(self, item: Any) -> Any:
        if pd.api.types.is_integer(item):
            return (maker := self._makers[item]) and maker(int(self._keys[item]))
        item = pd.api.indexers.check_array_indexer(self, item)
        return type(self)(self._makers[item], self._keys[item])

    def __setitem__(self, item: Any, value: Any) -> None:
        is_many = pd.api.types.is_list_like(value)
        new, which = self._from_sequence(value if is_many else [value]), ... if is_many else 0
        item = pd.api.indexers.check_array_indexer(self, item)
        self._makers[item], self._keys[item] = new._makers[which], new._keys[which]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.fromiter(self, object, len(self)).astype(dtype or object, copy=False)

    def __eq__(self, other: Any) -> Any:
        return np.asarray(self) == np.asarray(other, object)

    def __reduce__(self) -> Any:
        """The makers hold a copy of the data, which a stored table must not."""
        return self._from_sequence, (list(self),)

    @property
    def nbytes(self) -> int:
        return self._makers.nbytes + self._keys.nbytes

    def isna(self) -> Array:
        return np.equal(self._makers, np.array(None))

    def take(self, indices: Any, *, allow_fill: bool = False, fill_value: Any = None) -> Self:
        places = take(np.arange(len(self)), indices, allow_fill=allow_fill, fill_value=-1)
        return type(self)(np.append(self._makers, [None])[places], np.append(self._keys, 0)[places])

    def copy(self) -> Self:
        return type(self)(self._makers.copy(), self._keys.copy())
