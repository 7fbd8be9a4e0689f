"""Compilation of hot loops, and short vectors that live in the processor's registers.

Numba vectorises simple loops by itself, but cannot keep a tile of sums in registers. Inside a
`compiled` function the vectors made here take `+`, `-`, `*` and `/` with vectors or numbers; LLVM
splits them to whatever width the processor has. Offsets count elements of a C-contiguous array
and are not checked.

A loop that calls NumPy's reductions, `iinfo` or `roll` makes each job that loads it import SciPy,
which is a fifth of a short job's time.
"""

import operator
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, codegen, types
from numba.extending import intrinsic, models, overload, register_model

from cuefuse._native.code_cache import CodeCache

# Numba can be told to compile for another processor than this one.
_TARGET = numba.config.CPU_FEATURES
_FEATURES = (codegen.get_host_cpu_features() if _TARGET is None else _TARGET).split(",")
HAS_AVX2, HAS_VNNI = "+avx2" in _FEATURES, "+avx512vnni" in _FEATURES
#: The int32 lanes that `add_byte_products` takes.
BYTE_LANES = 16 if "+avx512bw" in _FEATURES and HAS_AVX2 else 8

# Leaves out "nnan" and "ninf", so that infinities keep their meaning.
_FAST_MATH = {"nsz", "arcp", "contract", "afn", "reassoc"}
_OPTIONS = {"nogil": True, "fastmath": _FAST_MATH, "error_model": "numpy"}
_INT32 = ir.IntType(32)
_PAIRED_PRODUCTS = {8: "llvm.x86.avx2.pmadd.ub.sw", 16: "llvm.x86.avx512.pmaddubs.w.512"}
_PAIRED_HALVES = {8: "llvm.x86.avx2.pmadd.wd", 16: "llvm.x86.avx512.pmaddw.d.512"}


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use and keep the result on disk, if anywhere can be written."""
    dispatcher = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):
        dispatcher._cache = CodeCache(function)
    return dispatcher


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile into each caller, so that the vectors that it returns stay in registers."""
    return numba.njit(**_OPTIONS, forceinline=True)(function)


@compiled
def aligned(size: int) -> np.ndarray:
    """Return int32 zeros that start at a cache line, since a load that crosses one costs two."""
    spare = np.zeros(size + 16, np.int32)
    return spare[-np.int64(spare.ctypes.data) % 64 // 4 :][:size]


class Vector(types.Type):
    """Numba's type for `lanes` numbers of one `dtype`."""

    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def _address(context: Any, builder: Any, signature: Any, args: Any, vector: Vector) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    offset = context.cast(builder, args[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [offset]), context.get_value_type(vector).as_pointer())


def _broadcast(context: Any, builder: Any, value: Any, kind: Any, vector: Vector) -> Any:
    if isinstance(kind, Vector):
        return value
    empty = context.get_value_type(vector)(ir.Undefined)
    first = builder.insert_element(
        empty, context.cast(builder, value, kind, vector.dtype), _INT32(0)
    )
    return builder.shuffle_vector(first, empty, ir.VectorType(_INT32, vector.lanes)(None))


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, offset: Any, lanes: Any) -> Any:
    """Read `lanes` (a constant) elements from `offset` on."""
    vector = Vector(array.dtype, lanes.literal_value)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args, vector), align=1)

    return vector(array, offset, lanes), emit


@intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    """Write a vector of the array's type from `offset` on."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args, vector), align=1)

    return types.void(array, offset, vector), emit


@intrinsic(prefer_literal=True)
def splat(_: Any, value: Any, lanes: Any) -> Any:
    """Repeat a number in `lanes` (a constant) lanes."""
    vector = Vector(types.unliteral(value), lanes.literal_value)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _broadcast(context, builder, args[0], value, vector)

    return vector(value, lanes), emit


def _elementwise(on_floats: Callable[..., Any], on_integers: Callable[..., Any]) -> Any:
    @intrinsic
    def operation(_: Any, left: Any, right: Any) -> Any:
        vector = left if isinstance(left, Vector) else right
        build = on_floats if isinstance(vector.dtype, types.Float) else on_integers

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            first = _broadcast(context, builder, args[0], left, vector)
            return build(builder, first, _broadcast(context, builder, args[1], right, vector))

        return vector(left, right), emit

    return operation


def _selection(comparison: str) -> Any:
    return _elementwise(
        lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b),
        lambda builder, a, b: builder.select(builder.icmp_signed(comparison, a, b), a, b),
    )


def _define_operator(name: str, instruction: str) -> None:
    operation = _elementwise(
        lambda builder, a, b: getattr(builder, f"f{instruction}")(a, b, flags=["contract"]),
        lambda builder, a, b: getattr(builder, instruction)(a, b),
    )

    def choose(left, right):  # type: ignore[no-untyped-def]  # Numba compares the signatures.
        if isinstance(left, Vector) or isinstance(right, Vector):
            return lambda left, right: operation(left, right)
        return None

    overload(getattr(operator, name))(choose)
    overload(getattr(operator, f"i{name}"))(choose)


def _lower_bits(builder: Any, first: Any, second: Any) -> Any:
    integers = ir.VectorType(_INT32, first.type.count)
    a, b = builder.bitcast(first, integers), builder.bitcast(second, integers)
    return builder.bitcast(
        _call(builder, f"llvm.smin.v{integers.count}i32", integers, [a, b]), first.type
    )


minimum, maximum = _selection("<"), _selection(">")
#: For float32 that are not negative. They sort like integers, which more of a core's units compare.
minimum_of_positives = _elementwise(_lower_bits, _lower_bits)
for _names in (("add", "add"), ("sub", "sub"), ("mul", "mul"), ("truediv", "div")):
    _define_operator(*_names)


@intrinsic
def add_byte_products(_: Any, sums: Any, left: Any, right: Any) -> Any:
    """Multiply `BYTE_LANES` int32 lanes as four bytes each, and add the products to `sums`.

    Bytes must be below 128. VNNI adds all four products to the lane. Others add each pair to a
    16-bit half of it, and `whole_sums` adds the halves at the end.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if HAS_VNNI:
            return _call(builder, "llvm.x86.avx512.vpdpbusd.512", args[0].type, args)
        octets = ir.VectorType(ir.IntType(8), 4 * BYTE_LANES)
        int16s = ir.VectorType(ir.IntType(16), 2 * BYTE_LANES)
        factors = [builder.bitcast(part, octets) for part in args[1:]]
        products = _call(builder, _PAIRED_PRODUCTS[BYTE_LANES], int16s, factors)
        return builder.bitcast(
            builder.add(builder.bitcast(args[0], int16s), products), args[0].type
        )

    return sums(sums, left, right), emit


@intrinsic
def whole_sums(_: Any, sums: Any) -> Any:
    """Return what `add_byte_products` has gathered, as one int32 a lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if HAS_VNNI:
            return args[0]
        kind = args[0].type
        low = builder.and_(args[0], kind([0xFFFF] * sums.lanes))
        return builder.add(low, builder.lshr(args[0], kind([16] * sums.lanes)))

    return sums(sums), emit


@intrinsic
def pair_products(_: Any, left: Any, right: Any) -> Any:
    """Multiply `BYTE_LANES` int32 lanes as two int16 each, and add each lane's two products."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        int16s = ir.VectorType(ir.IntType(16), 2 * BYTE_LANES)
        factors = [builder.bitcast(part, int16s) for part in args]
        return _call(builder, _PAIRED_HALVES[BYTE_LANES], args[0].type, factors)

    return left(left, right), emit


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """Add up the lanes of int32 or float32."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind, lanes = args[0].type.element, vector.lanes
        if kind == _INT32:
            return _call(builder, f"llvm.vector.reduce.add.v{lanes}i32", kind, args)
        added = _call(builder, f"llvm.vector.reduce.fadd.v{lanes}f32", kind, [kind(0), *args])
        added.fastmath.add("reassoc")
        return added

    return vector.dtype(vector), emit


@intrinsic
def least(_: Any, vector: Any) -> Any:
    """Return the least of int32 lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _call(builder, f"llvm.vector.reduce.smin.v{vector.lanes}i32", _INT32, args)

    return vector.dtype(vector), emit


@intrinsic
def marks_up_to(_: Any, vector: Any, limit: Any) -> Any:
    """Return a uint64 with a bit set for each of 64 integer lanes that is at most `limit`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        limits = _broadcast(context, builder, args[1], limit, vector)
        return builder.bitcast(builder.icmp_signed("<=", args[0], limits), ir.IntType(64))

    return types.uint64(vector, limit), emit


def _call(builder: Any, name: str, result: Any, args: Any) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)
