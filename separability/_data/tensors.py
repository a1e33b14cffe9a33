"""Tensors as numpy or scipy arrays. They are known by their methods, so nothing is imported."""

from typing import Any

import numpy as np
from scipy import sparse

from separability._errors import InputError

# numpy lacks these types, and float32 holds every value of each.
_NARROW_FLOATS = ("bfloat16", "float8_", "float6_", "float4_")


def is_tensor(data: Any) -> bool:
    return hasattr(type(data), "detach") and hasattr(type(data), "cpu")


def untensored(data: Any, argument: str) -> Any:
    """The same numbers in main memory, in a type that numpy has. Other data is returned as is."""
    if is_tensor(data):
        try:
            return _from_torch(data.detach().cpu())
        except (RuntimeError, TypeError) as error:
            raise InputError(f"{argument} is a tensor that cannot be read: {error}") from error
    if hasattr(type(data), "__cuda_array_interface__") and hasattr(data, "get"):
        return data.get()
    return data


def in_numpy_type(values: Any) -> Any:
    """JAX and TensorFlow hand over their narrow floats in types of their own."""
    is_narrow = values.dtype.isbuiltin != 1 and values.dtype.name.startswith(_NARROW_FLOATS)
    return values.astype(np.float32) if is_narrow else values


def _from_torch(tensor: Any) -> Any:
    if tensor.is_quantized:
        tensor = tensor.dequantize()
    is_sparse = "sparse" in str(tensor.layout)
    kind = str(tensor.dtype).removeprefix("torch.")
    if kind.startswith(_NARROW_FLOATS) or (is_sparse and kind == "float16"):
        tensor = tensor.float()
    if not is_sparse:
        return tensor.numpy(force=True)
    if tensor.ndim != 2 or tensor.dense_dim():
        return tensor.to_dense().numpy()
    entries = tensor.to_sparse_coo().coalesce()
    places = tuple(entries.indices().numpy())
    return sparse.csr_array((entries.values().numpy(), places), tuple(tensor.shape))
