"""The peers at their best."""

import os
from pathlib import Path

import numpy as np

# faiss's wheel picks a slow kernel of its OpenBLAS on AMD's processors. NumPy's is loaded by now.
_has_avx512 = "avx512f" in Path("/proc/cpuinfo").read_text()
os.environ["OPENBLAS_CORETYPE"] = "SkylakeX" if _has_avx512 else "Haswell"
import faiss  # noqa: E402

del os.environ["OPENBLAS_CORETYPE"]

__all__ = ["faiss", "numpy_kernel"]

_ROWS = 8


def numpy_kernel(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The intersection kernel, in blocks that fit the cache. It is faster than VLFeat's."""
    gram = np.empty((len(left), len(right)), np.float32)
    for first in range(0, len(right), _ROWS):
        block = right[first : first + _ROWS]
        minima, ones = np.empty_like(block), np.ones(block.shape[1], np.float32)
        for index, row in enumerate(left):
            gram[index, first : first + _ROWS] = np.minimum(row, block, out=minima) @ ones
    return gram
