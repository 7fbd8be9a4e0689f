"""Kernels: how alike two images' vectors are."""

from abc import abstractmethod
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from cuefuse.steps.roles import Channel, Vectors
from cuefuse.steps.step import Step

# For each kernel, its spectrum, and the spacing at which three samples of it fit best.
_SPECTRA: dict[str, tuple[Callable[[float], float], float]] = {
    "intersection": (lambda frequency: 2 / np.pi / (1 + 4 * frequency**2), 0.9),
    "chi_squared": (lambda frequency: 1 / np.cosh(np.pi * frequency), 0.6),
}

#: Gives float32 rows by index.
Rows = Callable[[np.ndarray], np.ndarray]


class Kernel(Channel):
    """A sum over the vectors' values of one term each."""

    gives = "a kernel"
    needs_histograms: ClassVar[bool] = False

    input: Vectors = Field(description="The vectors to compare.")

    @model_validator(mode="after")
    def _suits_its_input(self) -> Self:
        if self.needs_histograms and self.input.signed:
            raise ValueError("this kernel needs histograms, and its input is signed. Use 'linear'.")
        return self

    @property
    def length(self) -> int:
        return self.input.length

    def length_for(self, n_classes: int) -> int:
        return self.input.length_for(n_classes)

    @abstractmethod
    def gram(self, left: np.ndarray, right: np.ndarray | None = None) -> np.ndarray:
        """Return (len(left), len(right)); `right` is `left` if left out."""

    @abstractmethod
    def terms(self, vector: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Return the terms whose sums along axis 1 are the kernel of `vector` with `others`."""


class Linear(Kernel):
    """The dot product. The default for signed vectors."""

    def embed(self, vectors: np.ndarray) -> np.ndarray:
        """Return the vectors whose dot products are this kernel."""
        return vectors

    def gram(self, left: np.ndarray, right: np.ndarray | None = None) -> np.ndarray:
        left = self.embed(left)
        return left @ (left if right is None else self.embed(right)).T

    def terms(self, vector: np.ndarray, others: np.ndarray) -> np.ndarray:
        return self.embed(vector) * self.embed(others)


class Intersection(Kernel):
    """The sum of min(x, y). The default for histograms."""

    needs_histograms = True

    def gram(self, left: np.ndarray, right: np.ndarray | None = None) -> np.ndarray:
        return _additive(left, right, chi_squared=False)

    def terms(self, vector: np.ndarray, others: np.ndarray) -> np.ndarray:
        return np.minimum(vector, others)


class ChiSquared(Kernel):
    """The sum of 2xy / (x + y)."""

    needs_histograms = True

    def gram(self, left: np.ndarray, right: np.ndarray | None = None) -> np.ndarray:
        return _additive(left, right, chi_squared=True)

    def terms(self, vector: np.ndarray, others: np.ndarray) -> np.ndarray:
        return 2 * vector * others / np.maximum(vector + others, np.float32(1e-30))


class Hellinger(Linear):
    """The sum of sqrt(xy)."""

    needs_histograms = True

    def embed(self, vectors: np.ndarray) -> np.ndarray:
        return np.sqrt(vectors)


class Cosine(Linear):
    """The dot product of the vectors scaled to length 1, as sparse codes usually are."""

    def embed(self, vectors: np.ndarray) -> np.ndarray:
        lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
        return vectors / np.maximum(lengths, np.float32(1e-30))


def _additive(left: np.ndarray, right: np.ndarray | None, chi_squared: bool) -> np.ndarray:
    # Imported here, as the solvers are in `svm`: a linear model predicts without loading Numba.
    from cuefuse.classifiers.additive import additive_kernel

    return additive_kernel(left, right, chi_squared=chi_squared)


def vectors_of(channel: Any) -> Channel:
    return channel.input if isinstance(channel, Kernel) else channel


def as_kernel(channel: Channel) -> Kernel:
    """Give vectors the kernel that suits them."""
    if isinstance(channel, Vectors):
        return Linear(input=channel) if channel.signed else Intersection(input=channel)
    assert isinstance(channel, Kernel)
    return channel


class KernelMap(Linear):
    """An additive kernel as a dot product of three values a bin (Vedaldi and Zisserman 2012)."""

    needs_histograms = True

    kernel: Literal["intersection", "chi_squared"] = Field(
        "intersection", description="The kernel to approximate."
    )

    def embed(self, vectors: np.ndarray) -> np.ndarray:
        spectrum, spacing = _SPECTRA[self.kernel]
        fractions = np.array([spectrum(0), 2 * spectrum(spacing)])
        constant, wave = np.sqrt(fractions / fractions.sum()).astype(np.float32)
        roots = np.sqrt(vectors)
        phases = np.log(np.maximum(vectors, np.float32(1e-20))) * np.float32(spacing)
        parts = [constant * roots, wave * roots * np.cos(phases), wave * roots * np.sin(phases)]
        return np.concatenate(parts, axis=-1)


def as_linear(kernel: Kernel) -> Linear:
    if isinstance(kernel, Linear):
        return kernel
    name = "chi_squared" if isinstance(kernel, ChiSquared) else "intersection"
    return KernelMap.model_validate({"input": kernel.input, "kernel": name})


def are_streamable(channels: Iterable[Step]) -> bool:
    """Whether some vectors' rows can be read from the cache, with no step to fit on the way."""
    return all(channel.job_stage in ("encodings", "pyramids") for channel in channels)
