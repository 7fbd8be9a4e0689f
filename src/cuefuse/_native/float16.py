"""float16 to float32, several times as fast as NumPy."""

import numpy as np

from cuefuse._native.simd import compiled


def as_float32(values: np.ndarray) -> np.ndarray:
    floats = np.empty(values.shape, np.float32)
    _convert(values.view(np.uint16).ravel(), floats.ravel())
    return floats


@compiled
def _convert(bits: np.ndarray, floats: np.ndarray) -> None:
    for index in range(len(bits)):
        size = np.int32(bits[index] & 0x7FFF)
        # Moves the exponent's bias from 15 to 127. Values below the least exponent count 2^-24ths.
        # The highest exponent, of infinity and NaN, stays the highest.
        normal = np.int32((size << 13) + ((224 if size >= 31 << 10 else 112) << 23)).view(
            np.float32
        )
        value = normal if size >= 1 << 10 else np.float32(size) * np.float32(2.0**-24)
        floats[index] = -value if bits[index] >> 15 else value
