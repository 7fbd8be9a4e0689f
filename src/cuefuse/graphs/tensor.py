"""A value in an ONNX graph that acts as a NumPy array does. Computing with it adds nodes.

Only the part of NumPy that cuefuse's formulas use is here; anything else raises a `TypeError`.
Doubles become float32, since browsers and accelerators have no others.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, partialmethod
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

#: A NumPy array or number, or a `Tensor`.
Array = Any

_END = 2**31 - 1


@dataclass(frozen=True, eq=False)
class Tensor(NDArrayOperatorsMixin):
    graph: Any
    name: str
    dtype: np.dtype
    #: None for a length that is known only when the graph runs.
    dims: tuple[int | None, ...]

    @property
    def ndim(self) -> int:
        return len(self.dims)

    @property
    def shape(self) -> tuple[Array, ...]:
        lengths = self.op("Shape") if None in self.dims else None
        return tuple(lengths[axis] if n is None else n for axis, n in enumerate(self.dims))  # type: ignore[index]

    @property
    def T(self) -> Tensor:
        return self.op("Transpose")

    def __len__(self) -> int:
        if self.dims[0] is None:
            raise TypeError("the length is not known until the graph runs")
        return self.dims[0]

    def __iter__(self) -> Iterator[Tensor]:
        return (self[index] for index in range(len(self)))

    def __array__(self, *_: Any, **__: Any) -> Any:
        raise TypeError("the values are not known until the graph runs")

    __bool__ = __array__

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, out: Any = None) -> Any:
        """`out` is ignored, so `x += y` binds `x` to a new value."""
        if method != "__call__" or ufunc not in _UFUNCS:
            return NotImplemented
        formula = _UFUNCS[ufunc]
        if isinstance(formula, str):
            dtypes = ufunc.resolve_dtypes((*map(_weak_type, operands), None))
            return self.graph.op(formula, *map(partial(_cast, self.graph), operands, dtypes))
        return formula(*operands)

    def __array_function__(self, function: Any, _: Any, args: Any, kwargs: Any) -> Any:
        return _FUNCTIONS[function](*args, **kwargs) if function in _FUNCTIONS else NotImplemented

    def __getitem__(self, key: Any) -> Tensor:
        """Take whole numbers, slices without a step, new axes, and one array of indices."""
        items, result, axis = key if isinstance(key, tuple) else (key,), self, 0
        for place, item in enumerate(items):
            if item is Ellipsis:
                axis = result.ndim - sum(later is not None for later in items[place + 1 :])
            elif item is None:
                result, axis = result.op("Unsqueeze", [axis]), axis + 1
            elif isinstance(item, slice):
                result, axis = result._sliced(item, axis), axis + 1
            else:
                index = _cast(self.graph, item, np.int64)
                result, axis = result.op("Gather", index, axis=axis), axis + index.ndim
        return result

    def _sliced(self, span: slice, axis: int) -> Tensor:
        if span.step is not None:
            raise TypeError("a slice with a step cannot be traced")
        if span.start is None and span.stop is None:
            return self
        ends = 0 if span.start is None else span.start, _END if span.stop is None else span.stop
        return self.op("Slice", *(np.stack([end]) for end in ends), [axis])

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> Any:
        """Add a node whose first input is this."""
        return self.graph.op(kind, self, *inputs, **attributes)

    def astype(self, dtype: Any) -> Tensor:
        from onnx.helper import np_dtype_to_tensor_dtype

        dtype = _narrowed(dtype)
        return self if dtype == self.dtype else self.op("Cast", to=np_dtype_to_tensor_dtype(dtype))

    def reshape(self, *shape: Array) -> Tensor:
        result = self.op("Reshape", np.stack(shape))
        if not any(isinstance(n, Tensor) for n in shape):
            return result
        dims = (None if isinstance(n, Tensor) or n < 0 else int(n) for n in shape)
        return replace(result, dims=tuple(dims))

    def ravel(self) -> Tensor:
        return self.reshape(-1)

    def transpose(self, *axes: int) -> Tensor:
        return self.op("Transpose", perm=axes)

    def argmax(self, axis: int = 0) -> Tensor:
        values = self.astype(np.int32) if self.dtype == bool else self
        return values.op("ArgMax", axis=axis, keepdims=0)

    def _reduced(self, kind: str, axis: Any = None, keepdims: bool = False) -> Tensor:
        axes = (np.arange(self.ndim) if axis is None else np.ravel(axis) % self.ndim).tolist()
        values = self.astype(np.int64) if self.dtype == bool else self
        if kind == "ReduceSum":
            return values.op(kind, axes, keepdims=int(keepdims))
        return values.op(kind, axes=axes, keepdims=int(keepdims))

    sum = partialmethod(_reduced, "ReduceSum")
    mean = partialmethod(_reduced, "ReduceMean")
    max = partialmethod(_reduced, "ReduceMax")
    min = partialmethod(_reduced, "ReduceMin")


def arange(count: Array) -> Array:
    """`np.arange`, also of a count that is known only when the graph runs."""
    return count.graph.op("Range", 0, count, 1) if isinstance(count, Tensor) else np.arange(count)


def take(rows: np.ndarray, indices: Array) -> Array:
    """`rows[indices]`, which NumPy would not hand on to a tensor."""
    return (indices.graph.constant(rows) if isinstance(indices, Tensor) else rows)[indices]


def byte_matmul(rows: Array, weights: np.ndarray) -> Array:
    """Multiply uint8 by small int8 exactly. A graph does so in integers, which is faster."""
    if isinstance(rows, Tensor):
        return rows.op("MatMulInteger", weights).astype(np.float32)
    return rows.astype(np.float32) @ weights


def row_blocks(rows: Array, most: int) -> list[Array]:
    """Split an array to bound the memory of a formula. A graph's rows are those of one image."""
    return [rows] if isinstance(rows, Tensor) else np.array_split(rows, len(rows) // most + 1)


def _narrowed(dtype: Any) -> np.dtype:
    return np.dtype(np.float32 if np.dtype(dtype) == np.float64 else dtype)


def _weak_type(value: Any) -> Any:
    """As in NumPy, a Python number takes the precision of the arrays beside it."""
    if type(value) in (int, float):
        return type(value)
    return value.dtype if isinstance(value, Tensor) else np.asarray(value).dtype


def _cast(graph: Any, value: Any, dtype: Any) -> Tensor:
    if isinstance(value, Tensor):
        return value.astype(dtype)
    return graph.constant(np.asarray(value, dtype))


def _alike(values: Sequence[Any], graph: Any = None) -> list[Tensor]:
    graph = graph or next(each.graph for each in values if isinstance(each, Tensor))
    dtype = np.result_type(*(each.dtype if isinstance(each, Tensor) else each for each in values))
    return [_cast(graph, each, dtype) for each in values]


def _power(base: Tensor, exponent: float) -> Tensor:
    if exponent in (0.5, 2):
        return np.square(base) if exponent == 2 else np.sqrt(base)  # type: ignore[return-value]
    return base.astype(float).op("Pow", np.float32(exponent))


def _floor_divide(left: Array, right: Array) -> Tensor:
    """ONNX rounds towards 0, so both must be whole numbers from 0 up."""
    left, right = _alike([left, right])
    return left.op("Div", right)


def _where(condition: Array, chosen: Array, other: Array) -> Tensor:
    graph = next(each.graph for each in (condition, chosen, other) if isinstance(each, Tensor))
    chosen, other = _alike([chosen, other], graph)
    if chosen.dtype == bool:
        return (condition & chosen) | (~condition & other)
    return graph.op("Where", _cast(graph, condition, bool), chosen, other)


def _concatenate(parts: Sequence[Array], axis: int = 0) -> Tensor:
    first, *others = _alike(parts)
    return first.op("Concat", *others, axis=axis) if others else first


def _stack(parts: Sequence[Array], axis: int = 0) -> Tensor:
    return _concatenate([each.op("Unsqueeze", [axis]) for each in _alike(parts)], axis)


def _sort(values: Tensor, axis: int) -> Tensor:
    return values.op("TopK", np.stack([values.shape[axis]]), n_outputs=2, axis=axis, largest=0)[0]


def _zeros_like(values: Tensor, dtype: Any) -> Tensor:
    return replace(values.op("Shape").op("ConstantOfShape"), dims=values.dims).astype(dtype)


#: An operator's name, or a formula.
_UFUNCS: dict[np.ufunc, str | Callable[..., Any]] = {
    np.add: "Add",
    np.subtract: "Sub",
    np.multiply: "Mul",
    np.divide: "Div",
    np.remainder: "Mod",
    np.matmul: "MatMul",
    np.negative: "Neg",
    np.absolute: "Abs",
    np.sign: "Sign",
    np.sqrt: "Sqrt",
    np.exp: "Exp",
    np.log: "Log",
    np.tanh: "Tanh",
    np.rint: "Round",
    np.floor: "Floor",
    np.maximum: "Max",
    np.minimum: "Min",
    np.equal: "Equal",
    np.less: "Less",
    np.less_equal: "LessOrEqual",
    np.greater: "Greater",
    np.greater_equal: "GreaterOrEqual",
    np.bitwise_and: "And",
    np.bitwise_or: "Or",
    np.invert: "Not",
    np.square: lambda x: x * x,
    np.power: _power,
    np.floor_divide: _floor_divide,
}
_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.where: _where,
    np.concatenate: _concatenate,
    np.stack: _stack,
    np.sort: _sort,
    np.zeros_like: _zeros_like,
    np.clip: lambda x, low, high: np.minimum(np.maximum(x, low), high),
    np.linalg.norm: lambda x, **along: np.sqrt(np.square(x).sum(**along)),
}
