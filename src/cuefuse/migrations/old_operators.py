"""Up to format 4, a network's graph used opset 20, or operators that only ONNX Runtime has."""

from typing import Any

import numpy as np

from cuefuse.graphs.builder import OPSET, Graph
from cuefuse.networks.graph import attention, gelu, int8_matmul, tanh_gelu
from cuefuse.steps.step import State


def upgraded_graph(state: State, must_be_standard: bool) -> State:
    """Write the same network, with the same weights, in the standard operators of our opset.

    Attention then rounds differently. So a graph of our opset stays, unless it can be exported.
    """
    import onnx

    model = onnx.ModelProto.FromString(state["onnx"].data)
    if model.opset_import[0].version == OPSET and not must_be_standard:
        return state
    old, graph = model.graph, Graph()
    values: dict[str, Any] = {a.name: onnx.numpy_helper.to_array(a) for a in old.initializer}
    dims = [each.dim_value for each in old.input[0].type.tensor_type.shape.dim]
    values["pixels"] = graph.input("pixels", np.float32, dims)
    for node in old.node:
        settings = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
        given = [values[name] for name in node.input if name]
        settings.pop("num_outputs", None)
        if node.op_type.startswith("Reduce") and node.op_type != "ReduceSum":
            settings.pop("noop_with_empty_axes", None)
            settings |= {"axes": given.pop().tolist()} if given[1:] else {}
        inputs = list(map(graph.constant, given))
        if node.op_type in _FORMULAS:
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
    "Gelu": lambda x, approximate=b"none": gelu(x) if approximate == b"none" else tanh_gelu(x),
    "FastGelu": tanh_gelu,
}
