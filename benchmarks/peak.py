"""This processor's peak rates: the inner loops' own instructions, with nothing read from memory."""

import time
import timeit

import numpy as np

from cuefuse._native.simd import (
    BYTE_LANES,
    add_byte_products,
    compiled,
    load,
    minimum_of_positives,
    store,
)

_TURNS = 20_000_000
# As many sums and minima as AVX2's registers hold.
_WIDE, _NARROW = 4 * BYTE_LANES, 2 * BYTE_LANES


@compiled
def _byte_products(values: np.ndarray, turns: int) -> None:
    a, b = load(values, 0, BYTE_LANES), load(values, 16, BYTE_LANES)
    c, d = load(values, 32, BYTE_LANES), load(values, 48, BYTE_LANES)
    e, f = load(values, 64, BYTE_LANES), load(values, 80, BYTE_LANES)
    g, h = load(values, 96, BYTE_LANES), load(values, 112, BYTE_LANES)
    x = load(values, 128, BYTE_LANES)
    # Each sum is also a factor, so that the compiler cannot lift the products out of the loop.
    for _ in range(turns):
        a, b = add_byte_products(a, a, x), add_byte_products(b, b, x)
        c, d = add_byte_products(c, c, x), add_byte_products(d, d, x)
        e, f = add_byte_products(e, e, x), add_byte_products(f, f, x)
        g, h = add_byte_products(g, g, x), add_byte_products(h, h, x)
    store(values, 0, a + b + c + d + e + f + g + h)


@compiled
def _sums_of_minima(values: np.ndarray, turns: int) -> None:
    total, least = load(values, 0, _WIDE), load(values, 64, _WIDE)
    more, lower = load(values, 128, _NARROW), load(values, 160, _NARROW)
    for turn in range(turns):
        least = minimum_of_positives(least, values[turn & 63])
        lower = minimum_of_positives(lower, values[turn & 63])
        total, more = total + least, more + lower
    store(values, 0, total)
    store(values, 64, more)


def _seconds(loop: object, values: np.ndarray) -> float:
    return min(timeit.repeat(lambda: loop(values, _TURNS), timer=time.process_time, number=1))


def byte_products_a_second() -> float:
    return _TURNS * 8 * 4 * BYTE_LANES / _seconds(_byte_products, np.ones(144, np.int32))


def minima_a_second() -> float:
    return _TURNS * (_WIDE + _NARROW) / _seconds(_sums_of_minima, np.ones(192, np.float32))
