"""A transformer's layers in standard operators, with matrix multiplications in floats or int8."""

import math
from collections.abc import Mapping

import numpy as np

from cuefuse.graphs.builder import Graph
from cuefuse.graphs.tensor import Array, Tensor

#: A (outputs, inputs) weight and its bias.
Affine = tuple[np.ndarray, np.ndarray]

# Without VNNI, two adjacent products of bytes are summed in 16 bits. If their weights of one sign
# sum to at most 128, that is at most 255 x 128 and cannot saturate, so all processors agree.
# Rounding the two can add 1.
_LARGEST_PAIR = 127
# How much of an input's range is moved into its weights (SmoothQuant; Xiao et al. 2023).
_SMOOTHING = 0.55


class NetworkGraph(Graph):
    """The multiplications that `peaks` names are in int8. It has the largest value of each input.

    With `watched`, `matmuls` holds those peaks, to be further outputs. With `float16`, the others'
    weights are stored as float16.
    """

    def __init__(
        self,
        peaks: Mapping[str, np.ndarray] | None = None,
        watched: bool = False,
        float16: bool = False,
    ) -> None:
        super().__init__()
        self._peaks, self._is_watched, self._is_float16 = peaks or {}, watched, float16
        self.matmuls: dict[str, Tensor] = {}

    def _smoothing(self, name: str, weight: np.ndarray) -> np.ndarray:
        """Return the factors by which a multiplication's inputs are to be divided."""
        if name not in self._peaks:
            return np.ones(weight.shape[1], np.float32)
        # So that an input which was quiet in the trial pictures is not blown up.
        peaks = np.maximum(self._peaks[name], np.median(self._peaks[name]) + 1e-6)
        rows = np.maximum(np.abs(weight).max(axis=1, keepdims=True), 1e-12)
        largest = np.maximum(np.abs(weight / rows).max(axis=0), 1e-2)
        return peaks**_SMOOTHING / largest ** (1 - _SMOOTHING)

    def normalised_matmul(
        self, name: str, x: Tensor, norm: Affine, epsilon: float, affine: Affine
    ) -> Tensor:
        """Multiply after a layer norm, whose scale takes in the smoothing at no cost."""
        factors = self._smoothing(name, affine[0])
        smoothed = layer_norm(x, (norm[0] / factors, norm[1] / factors), epsilon)
        return self._matmul(name, smoothed, affine[0] * factors, affine[1])

    def matmul(self, name: str, x: Tensor, affine: Affine) -> Tensor:
        """Multiply any values. A few tokens may be 50 times the rest, so each has its own scale."""
        if name not in self._peaks:
            return self._matmul(name, x, *affine)
        factors = self._smoothing(name, affine[0])
        x = x * (1 / factors)
        top = np.maximum(x.max(axis=2, keepdims=True), -x.min(axis=2, keepdims=True)) + 1e-6
        return self._matmul(name, x / top, affine[0] * factors, None) * top + affine[1]

    def _matmul(self, name: str, x: Tensor, weight: np.ndarray, bias: np.ndarray | None) -> Tensor:
        if self._is_watched:
            self.matmuls[name] = np.abs(x).max(axis=(0, 1))
        if name in self._peaks:
            product = int8_matmul(x, *quantised(weight))
        elif self._is_float16:
            product = x @ self.constant(weight.T.astype(np.float16)).astype(np.float32)
        else:
            product = x @ weight.T
        return product if bias is None else product + bias


def quantised(weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return (inputs, outputs) int8 weights, and each output's step between their levels."""
    pairs = np.pad(weight, ((0, 0), (0, weight.shape[1] % 2))).reshape(len(weight), -1, 2)
    largest = np.maximum(np.abs(pairs).max(axis=2), np.abs(pairs.sum(axis=2))).max(axis=1)
    steps = np.maximum(largest, np.float32(1e-12)) / np.float32(_LARGEST_PAIR)
    return np.rint(weight.T / steps).astype(np.int8), steps


def int8_matmul(x: Tensor, weight: Array, steps: Array) -> Tensor:
    """ONNX Runtime fuses these nodes, and a bias after them, into one."""
    levels, step, zero = x.op("DynamicQuantizeLinear", n_outputs=3)
    return levels.op("MatMulInteger", weight, zero).astype(np.float32) * (step * steps)


def layer_norm(x: Tensor, norm: Affine, epsilon: float) -> Tensor:
    return x.op("LayerNormalization", *norm, epsilon=epsilon)


def attention(queries: Tensor, keys: Tensor, values: Tensor, n_heads: int) -> Tensor:
    """All are (1, tokens, width)."""
    width = values.shape[2]

    def by_head(x: Tensor, *axes: int) -> Tensor:
        """In three dimensions, ONNX Runtime multiplies the heads where they lie, without a copy."""
        return x.reshape(-1, n_heads, width // n_heads).transpose(*axes)

    scores = by_head(queries, 1, 0, 2) @ by_head(keys, 1, 2, 0) * (n_heads / width) ** 0.5
    mixed = scores.op("Softmax") @ by_head(values, 1, 0, 2)
    return mixed.transpose(1, 0, 2).reshape(1, -1, width)


def gelu(x: Tensor) -> Tensor:
    """In the order that runtimes know, and fuse into one operator."""
    return x * ((x / math.sqrt(2)).op("Erf") + 1) * 0.5


def tanh_gelu(x: Tensor) -> Tensor:
    """SigLIP's approximation, likewise."""
    inner = (x + x.op("Pow", np.float32(3)) * 0.044715) * math.sqrt(2 / math.pi)
    return x * 0.5 * (np.tanh(inner) + 1)
