"""An ONNX graph under construction, in the standard operators of one opset."""

import hashlib
import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cuefuse.graphs.tensor import Array, Tensor

# The oldest with a layer norm, so that most runtimes know it.
OPSET = 17
PRODUCER = "cuefuse"
# Shape inference reads the values of axes, shapes and slices.
_MOST_INDICES = 8

Dims = Sequence[int | None]
Branch = Callable[[], Tensor]


class Graph:
    def __init__(self) -> None:
        import onnx

        self._model = onnx.ModelProto(ir_version=8, producer_name=PRODUCER)
        self._model.graph.name = PRODUCER
        self._model.opset_import.add(domain="", version=OPSET)
        #: The graph itself, and the bodies of any `loop` or `either` being traced.
        self._scopes = [self._model.graph]
        self._names = (f"v{number}" for number in itertools.count())
        self._constants: dict[Any, Tensor] = {}
        self._indices: dict[str, Any] = {}
        self._called: dict[str, tuple[Any, dict[str, str]]] = {}

    def input(self, name: str, dtype: Any, dims: Dims) -> Tensor:
        tensor = Tensor(self, name, np.dtype(dtype), tuple(dims))
        self._scopes[-1].input.append(_described(tensor))
        return tensor

    def constant(self, value: Array) -> Tensor:
        """Store an array, once however often it is given. A tensor is returned as it is."""
        from onnx import numpy_helper

        if isinstance(value, Tensor):
            return value
        if (array := np.asarray(value, order="C")).dtype == np.float64:
            finite = np.clip(array, np.finfo("f").min, np.finfo("f").max)
            array = np.where(np.isinf(array), array, finite).astype(np.float32)
        key = array.dtype, array.shape, hashlib.sha256(array.data).digest()
        if key not in self._constants:
            stored = numpy_helper.from_array(array, next(self._names))
            self._model.graph.initializer.append(stored)
            self._constants[key] = Tensor(self, stored.name, array.dtype, array.shape)
            if array.dtype == np.int64 and array.size <= _MOST_INDICES:
                self._indices[stored.name] = stored
        return self._constants[key]

    def op(self, kind: str, *inputs: Array, n_outputs: int = 1, **attributes: Any) -> Any:
        """Add a node, whose inputs are tensors or arrays. Return its output, or a list of them."""
        from onnx import defs, helper, shape_inference

        tensors = list(map(self.constant, inputs))
        node = self._node(kind, tensors, n_outputs, **attributes)
        types = shape_inference.infer_node_outputs(
            defs.get_schema(kind, OPSET),
            node,
            {each.name: _described(each).type for each in tensors},
            {name: self._indices[name] for name in node.input if name in self._indices},
        )
        outputs = []
        for name in node.output:
            found = types[name].tensor_type
            dims = (d.dim_value if d.HasField("dim_value") else None for d in found.shape.dim)
            dtype = helper.tensor_dtype_to_np_dtype(found.elem_type)
            outputs.append(Tensor(self, name, dtype, tuple(dims)))
        return outputs if n_outputs > 1 else outputs[0]

    def loop(self, count: Array, body: Callable[..., Tensor], start: Tensor | None = None) -> Any:
        """Return `body`'s results for the numbers up to `count`, stacked.

        With a `start`, `body` also takes its last result, and only the final one is returned.
        """

        def turn(number: Tensor, goes_on: Tensor, *last: Tensor) -> list[Tensor]:
            return [goes_on, body(number, *last)]

        inputs = [self.constant(count), self.constant(True), *([] if start is None else [start])]
        graph, (_, result) = self._subgraph(turn, *inputs)
        (name,) = self._node("Loop", inputs, body=graph).output
        return replace(
            result, name=name, dims=(None, *result.dims) if start is None else start.dims
        )

    def either(self, condition: Tensor, then: Branch, otherwise: Branch) -> Tensor:
        """Compute only the branch that the condition picks."""
        first, (result,) = self._subgraph(lambda: [then()])
        second, (other,) = self._subgraph(lambda: [otherwise()])
        (name,) = self._node("If", [condition], then_branch=first, else_branch=second).output
        dims = (a if a == b else None for a, b in zip(result.dims, other.dims, strict=True))
        return replace(result, name=name, dims=tuple(dims))

    def call(self, key: str, serialised: np.ndarray, given: Tensor, dims: Dims) -> list[Tensor]:
        """Add a stored graph of one input, whose outputs are floats of these `dims`.

        Calls under one `key` share its weights.
        """
        if key not in self._called:
            self._called[key] = self._with_weights(serialised)
        graph, weights = self._called[key]
        names = weights | {graph.input[0].name: given.name, "": ""}
        for stored in graph.node:
            (node := self._scopes[-1].node.add()).CopyFrom(stored)
            names |= {name: next(self._names) for name in stored.output if name}
            node.name = ""
            node.input[:] = [names[name] for name in stored.input]
            node.output[:] = [names[name] for name in stored.output]
        return [Tensor(self, names[o.name], np.dtype("f"), tuple(dims)) for o in graph.output]

    def serialised(self, outputs: Mapping[str, Array], metadata: Mapping[str, str] = {}) -> bytes:
        """Finish the graph, without what its outputs do not need."""
        from onnx import helper

        graph = self._model.graph
        for name, value in outputs.items():
            tensor = self.constant(value)
            graph.node.append(helper.make_node("Identity", [tensor.name], [name]))
            graph.output.append(_described(replace(tensor, name=name)))
        needed = _prune(graph)
        for values in (graph.initializer, graph.input):
            for index in reversed([n for n, v in enumerate(values) if v.name not in needed]):
                del values[index]
        helper.set_model_props(self._model, dict(metadata))
        content = self._model.SerializeToString()
        del self._model, self._scopes, self._called
        return content

    def _node(
        self, kind: str, inputs: Sequence[Tensor], n_outputs: int = 1, **settings: Any
    ) -> Any:
        from onnx import helper

        outputs = list(itertools.islice(self._names, n_outputs))
        node = helper.make_node(kind, [each.name for each in inputs], outputs, **settings)
        self._scopes[-1].node.append(node)
        return node

    def _subgraph(
        self, body: Callable[..., list[Tensor]], *like: Tensor
    ) -> tuple[Any, list[Tensor]]:
        import onnx

        self._scopes.append(graph := onnx.GraphProto(name=next(self._names)))
        inputs = [self.input(next(self._names), each.dtype, each.dims) for each in like]
        results = [each.op("Identity") for each in body(*inputs)]
        self._scopes.pop().output.extend(map(_described, results))
        return graph, results

    def _with_weights(self, serialised: np.ndarray) -> tuple[Any, dict[str, str]]:
        """Take over a stored graph's weights. Return it, and their new names."""
        import onnx

        model, names = onnx.ModelProto.FromString(serialised.data), {}
        for stored in model.graph.initializer:
            (weights := self._model.graph.initializer.add()).CopyFrom(stored)
            weights.name = names[stored.name] = next(self._names)
        known = {each.domain for each in self._model.opset_import}
        self._model.opset_import.extend(o for o in model.opset_import if o.domain not in known)
        return model.graph, names


def _described(tensor: Tensor) -> Any:
    from onnx import helper

    kind = helper.np_dtype_to_tensor_dtype(tensor.dtype)
    return helper.make_tensor_value_info(tensor.name, kind, tensor.dims)


def _prune(graph: Any) -> set[str]:
    """Remove the nodes that no output needs. Return the names that the others read."""
    needed = {output.name for output in graph.output}
    for index in reversed(range(len(graph.node))):
        if needed.isdisjoint((node := graph.node[index]).output):
            del graph.node[index]
            continue
        needed.update(node.input, *(_prune(a.g) for a in node.attribute if a.HasField("g")))
    return needed
