"""SVMs for more images than a Gram matrix can hold: explicit kernel maps and a linear solver."""

from collections.abc import Callable
from functools import cached_property
from typing import Literal

import numpy as np
from pydantic import Field

from cuefuse.classifiers.kernels import ChiSquared, Kernel, Linear, as_kernel
from cuefuse.classifiers.linear import fit_linear_svms
from cuefuse.classifiers.svm import Setting, Svm
from cuefuse.core.roles import Classifier
from cuefuse.core.step import State
from cuefuse.core.training import Fold, Training

# For each kernel, its spectrum, and the spacing at which three samples of it fit best.
_SPECTRA: dict[str, tuple[Callable[[float], float], float]] = {
    "intersection": (lambda frequency: 2 / np.pi / (1 + 4 * frequency**2), 0.9),
    "chi_squared": (lambda frequency: 1 / np.cosh(np.pi * frequency), 0.6),
}
_IMAGES_TO_CHOOSE_ON = 2500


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


def _as_linear(kernel: Kernel) -> Linear:
    if isinstance(kernel, Linear):
        return kernel
    name = "chi_squared" if isinstance(kernel, ChiSquared) else "intersection"
    return KernelMap.model_validate({"input": kernel.input, "kernel": name})


class StreamingSvm(Svm):
    """What `svm` becomes above `max_exact` images. Memory and time grow linearly with them."""

    @cached_property
    def kernels(self) -> tuple[Linear, ...]:
        return tuple(_as_linear(as_kernel(channel)) for channel in self.channels)

    def best_estimator(self, training: Training) -> Classifier:
        return self

    def fit(self, training: Training) -> State:
        return self._fit(training, self._search(training))

    def _search(self, training: Training) -> Setting:
        """Choose with exact kernels on a sample, since each trial on all would be a whole fit."""
        exact = Svm(**{name: getattr(self, name) for name in Svm.model_fields})
        return training.remember(
            self, "setting", lambda: exact._search(training.sample(_IMAGES_TO_CHOOSE_ON))
        )

    def _fit(self, training: Training, setting: Setting) -> State:
        state = {"C": np.array(setting.cost), "weights": np.array(setting.weights)}
        scales = np.sqrt(self._gains(state)).tolist()
        vectors = [training.output(kernel.input) for kernel in self.kernels]

        def embedded(rows: np.ndarray) -> list[np.ndarray]:
            channels = zip(scales, self.kernels, vectors, strict=True)
            return [scale * kernel.embed(values[rows]) for scale, kernel, values in channels]

        costs = setting.cost * self._importance(training)
        weights, bias = fit_linear_svms(
            lambda rows: np.hstack(embedded(rows)), training.labels, costs
        )
        ends = np.cumsum([part.shape[1] for part in embedded(np.arange(1))])
        for index, (part, scale) in enumerate(
            zip(np.split(weights, ends[:-1]), scales, strict=True)
        ):
            state[f"planes{index}"] = part / (scale or 1)
        return state | {"bias": bias}

    def _held_out_scores(self, training: Training, setting: Setting) -> np.ndarray:
        def scores(fold: Fold) -> np.ndarray:
            return self.transform(self._fit(fold.training, setting), fold.batch)

        return training.remember(self, repr(setting), lambda: training.out_of_fold(scores))
