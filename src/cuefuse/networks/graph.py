"""An ONNX graph under construction, whose matrix multiplications are in floats or in int8."""

from collections.abc import Mapping
from typing import Any

import numpy as np

#: A (outputs, inputs) weight and its bias.
Affine = tuple[np.ndarray, np.ndarray]

_MICROSOFT = {"DynamicQuantizeMatMul", "FastGelu", "Gelu", "MultiHeadAttention"}
# Without VNNI, two byte matmuls are summed in 16 bits. With weights from -64 to 64, that sum is at
# most 2 x 255 x 64 and cannot saturate, so all processors agree.
_LEVELS = 64


class Graph:
    """The multiplications that `peaks` names are in int8. It has the largest value of each input.

    With `watched`, those peaks are further outputs, in the order of `matmuls`. With `float16`,
    the others' weights are stored as float16.
    """

    def __init__(
        self,
        peaks: Mapping[str, np.ndarray] | None = None,
        watched: bool = False,
        float16: bool = False,
    ) -> None:
        import onnx

        self._peaks, self._is_watched, self._is_float16 = peaks or {}, watched, float16
        self.matmuls: dict[str, str] = {}
        self._model = onnx.ModelProto(ir_version=8)
        self._model.graph.name = "network"
        self._model.opset_import.add(domain="", version=17)
        self._model.opset_import.add(domain="com.microsoft", version=1)

    def op(self, kind: str, *inputs: Any, n_outputs: int = 1, **attributes: Any) -> Any:
        """Add a node, whose inputs are names or arrays. Return its output's name, or a list."""
        from onnx import helper

        nodes = self._model.graph.node
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        outputs = [f"{kind}{len(nodes)}_{index}" for index in range(n_outputs)]
        domain = "com.microsoft" if kind in _MICROSOFT else ""
        nodes.append(helper.make_node(kind, names, outputs, domain=domain, **attributes))
        return outputs if n_outputs > 1 else outputs[0]

    def normalised(self, x: str, scale: Affine, epsilon: float) -> str:
        return self.op("LayerNormalization", x, *scale, epsilon=epsilon)

    def normalised_matmul(
        self, name: str, x: str, scale: Affine, epsilon: float, affine: Affine
    ) -> str:
        """Multiply after a layer norm, whose scale takes in the smoothing at no cost."""
        factors = self._smoothing(name, affine[0])
        smoothed = self.normalised(x, (scale[0] / factors, scale[1] / factors), epsilon)
        return self._matmul(name, smoothed, affine[0] * factors, affine[1])

    def matmul(self, name: str, x: str, affine: Affine) -> str:
        """Multiply any values. A few tokens may be 50 times the rest, so each has its own scale."""
        if name not in self._peaks:
            return self._matmul(name, x, *affine)
        factors = self._smoothing(name, affine[0])
        x = self.op("Mul", x, 1 / factors)
        top = self.op("ReduceMax", self.op("Abs", x), axes=[2])
        top = self.op("Max", top, np.array([1e-6], np.float32))
        scaled = self._matmul(name, self.op("Div", x, top), affine[0] * factors, "")
        return self.op("Add", self.op("Mul", scaled, top), affine[1])

    def serialised(self, shape: list[int], outputs: list[str]) -> bytes:
        """Finish the graph, whose one input is `pixels`."""
        from onnx import TensorProto, helper

        graph = self._model.graph
        graph.input.append(helper.make_tensor_value_info("pixels", TensorProto.FLOAT, shape))
        for name in (*outputs, *self.matmuls.values()):
            graph.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, None))
        content = self._model.SerializeToString()
        del self._model
        return content

    def _smoothing(self, name: str, weight: np.ndarray) -> np.ndarray:
        """Share each input's range evenly with its weights (SmoothQuant; Xiao et al. 2023)."""
        if name not in self._peaks:
            return np.ones(weight.shape[1], np.float32)
        # So that an input which was quiet in the trial pictures is not blown up.
        peaks = np.maximum(self._peaks[name], np.median(self._peaks[name]) + 1e-6)
        largest = np.abs(weight / _row_peaks(weight)[:, None]).max(axis=0)
        return np.sqrt(peaks / np.maximum(largest, 1e-2))

    def _matmul(self, name: str, x: str, weight: np.ndarray, bias: Any) -> str:
        if self._is_watched:
            self.matmuls[name] = self.op("ReduceMax", self.op("Abs", x), axes=[0, 1], keepdims=0)
        if name not in self._peaks:
            return self.op("Add", self.op("MatMul", x, self._floats(weight.T)), bias)
        steps = _row_peaks(weight) / np.float32(_LEVELS)
        quantised = np.rint(weight.T / steps).astype(np.int8)
        return self.op("DynamicQuantizeMatMul", x, quantised, steps, "", bias)

    def _floats(self, weight: np.ndarray) -> Any:
        from onnx import TensorProto

        if not self._is_float16:
            return weight
        return self.op("Cast", weight.astype(np.float16), to=TensorProto.FLOAT)

    def _constant(self, value: np.ndarray) -> str:
        from onnx import numpy_helper

        constants = self._model.graph.initializer
        constants.append(numpy_helper.from_array(np.ascontiguousarray(value), f"c{len(constants)}"))
        return constants[-1].name


def _row_peaks(weight: np.ndarray) -> np.ndarray:
    return np.maximum(np.abs(weight).max(axis=1), np.float32(1e-12))
