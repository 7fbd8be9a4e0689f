"""Explicit kernel maps, for more images than a Gram matrix can hold."""

from collections.abc import Callable
from typing import Literal

import numpy as np
from pydantic import Field

from cuefuse.classifiers.kernels import ChiSquared, Kernel, Linear

# For each kernel, its spectrum, and the spacing at which three samples of it fit best.
_SPECTRA: dict[str, tuple[Callable[[float], float], float]] = {
    "intersection": (lambda frequency: 2 / np.pi / (1 + 4 * frequency**2), 0.9),
    "chi_squared": (lambda frequency: 1 / np.cosh(np.pi * frequency), 0.6),
}


class KernelMap(Linear):
    """An additive kernel as a dot product of three values a bin (Vedaldi and Zisserman 2012)."""

    needs_histograms = True

    kernel: Literal["intersection", "chi_squared"] = Field(
        "intersection", description="The kernel to approximate."
    )

    def embed(self, vectors: np.ndarray) -> np.ndarray:
        spectrum, spacing = _SPECTRA[self.kernel]
        shares = np.array([spectrum(0), 2 * spectrum(spacing)])
        constant, wave = np.sqrt(shares / shares.sum()).astype(np.float32)
        roots = np.sqrt(vectors)
        phases = np.log(np.maximum(vectors, np.float32(1e-20))) * np.float32(spacing)
        parts = [constant * roots, wave * roots * np.cos(phases), wave * roots * np.sin(phases)]
        return np.concatenate(parts, axis=-1)


def as_linear(kernel: Kernel) -> Linear:
    if isinstance(kernel, Linear):
        return kernel
    name = "chi_squared" if isinstance(kernel, ChiSquared) else "intersection"
    return KernelMap.model_validate({"input": kernel.input, "kernel": name})
