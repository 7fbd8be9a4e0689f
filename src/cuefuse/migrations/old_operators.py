"""In format 4, a network's graph used operators that only ONNX Runtime has."""

from typing import Any

import numpy as np

from cuefuse.graphs.builder import Graph
from cuefuse.networks.graph import attention, gelu, int8_matmul, tanh_gelu
from cuefuse.steps.step import State


def standard_graph(state: State) -> State:
    """Write the same network, with the same weights, in standard operators."""
    import onnx

    old, graph = onnx.ModelProto.FromString(state["onnx"].data).graph, Graph()
    values: dict[str, Any] = {a.name: onnx.numpy_helper.to_array(a) for a in old.initializer}
    dims = [each.dim_value for each in old.input[0].type.tensor_type.shape.dim]
    values["pixels"] = graph.input("pixels", np.float32, dims)
    for node in old.node:
        settings = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
        inputs = [graph.constant(values[name]) for name in node.input if name]
        if node.domain:
            outputs = _FORMULAS[node.op_type](*inputs, *settings.values())
        else:
            outputs = graph.op(node.op_type, *inputs, n_outputs=len(node.output), **settings)
        values |= zip(node.output, outputs if node.output[1:] else [outputs], strict=True)
    serialised = graph.serialised({each.name: values[each.name] for each in old.output})
    return {"onnx": np.frombuffer(serialised, np.uint8)}


def _int8_affine(x: Any, weight: Any, steps: Any, bias: Any = None) -> Any:
    product = int8_matmul(x, weight, steps)
    return product if bias is None else product + bias


_FORMULAS: dict[str, Any] = {
    "DynamicQuantizeMatMul": _int8_affine,
    "MultiHeadAttention": attention,
    "Gelu": gelu,
    "FastGelu": tanh_gelu,
}
