"""Tensors as X, as y and as new rows. A stand-in has torch's methods, and its refusals."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

import separability as sep
from separability._data.points import read_points

X, Y = [[0.5, 2], [1.5, 0], [3, 0], [4.5, 1]], [0, 0, 1, 1]


@dataclass
class Tensor:
    values: np.ndarray
    dtype: str = "torch.bfloat16"
    requires_grad: bool = True
    device: str = "cuda"
    layout = "torch.strided"
    is_quantized = False

    def detach(self):
        return replace(self, requires_grad=False)

    def cpu(self):
        return replace(self, device="cpu")

    def float(self):
        return replace(self, values=self.values.astype(np.float32), dtype="torch.float32")

    def numpy(self, force=False):
        assert self.dtype != "torch.bfloat16" and not self.requires_grad and self.device == "cpu"
        return self.values


def test_a_tensor_on_another_device_that_needs_gradients():
    points, labels = Tensor(np.array(X)), Tensor(np.array(Y), "torch.int64")
    for given in (points, [Tensor(np.array(row)) for row in X]):
        result = sep.check(given, labels)
        assert result.verify(X, Y) and result.predict(given).tolist() == Y


def test_a_wide_tensor_is_neither_rounded_nor_copied():
    values = np.array([[0.1], [1 / 3]])
    assert read_points(Tensor(values, "torch.float64")).source.values is values


def test_the_narrow_floats_of_jax():
    values = np.array(X, pytest.importorskip("ml_dtypes").bfloat16)
    for given in (values, list(values)):
        assert read_points(given).source.values.tolist() == X


def test_torch_s_own():
    torch = pytest.importorskip("torch")
    dense = torch.tensor(X)
    for tensor in (
        dense.bfloat16().requires_grad_(),
        dense.to(torch.float8_e4m3fn),
        torch.nn.Parameter(dense.double()),
        dense.half().to_sparse(),
        dense.bfloat16().to_sparse().requires_grad_(),
    ):
        result = sep.check(tensor, torch.tensor(Y).bool())
        assert result.verify(X, np.array(Y, bool)) and result.predict(tensor).tolist() == Y
    with pytest.raises(sep.InputError, match="meta"):
        sep.check(dense.to("meta"), Y)
