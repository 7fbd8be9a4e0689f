"""Ours, not Elfiky et al.'s: merging a histogram by the weights of a classifier.

An SVM under the intersection kernel scores each bin x by f(x) = sum_i a_i min(x, x_i). Cut x into
three pieces, each clipped to an interval and divided by the root of its width. Then f is nearly
linear in them, with the weights sum_i a_i piece(x_i). Pieces whose weights agree for some classes
can be added up without changing those classes' scores, so they are clustered by those weights.

Few pieces agree for many classes at once. So, as in product quantisation, each few classes get
their own codebook of clusters, and a piece is added to one cluster of each codebook.
"""

import math
import warnings
from typing import Any, Self

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from cuefuse._native.simd import compiled
from cuefuse.classifiers.dual import fit_svms
from cuefuse.classifiers.kernels import Intersection
from cuefuse.compression.steps import Compression
from cuefuse.steps.step import ArraySpec, State, Step
from cuefuse.steps.training import Batch, Training

#: The pieces' ends, in units of a bin's `scales`.
KNOTS = np.array([0, 0.6, 1.6, 4], np.float32)
_SMALLEST_CODEBOOK = 10
_BINS_AT_ONCE, _ITERATIONS = 256, 20


class Distilled(Compression):
    """Adds up the pieces of bins that an SVM weighs alike. The result suits a linear kernel."""

    version = 2
    signed = True

    C: PositiveFloat = Field(10.0, description="The cost of errors of that SVM.")
    classes_a_codebook: PositiveInt = Field(
        3, description="So many classes get their own part of the values, of at least 10."
    )

    @model_validator(mode="after")
    def _takes_histograms(self) -> Self:
        if self.input.signed:
            raise ValueError("distilling needs histograms, and the input is signed. Use 'pca'.")
        return self

    def fit(self, training: Training) -> State:
        scales, weights, variances = training.remember(
            self.input, f"pieces' weights at C = {self.C}", lambda: self._weigh(training)
        )
        clusters = self._quantise(weights, variances, training.seed)
        sizes = np.bincount(clusters[variances > 0].ravel(), minlength=self.size)
        return {
            "scales": scales,
            "clusters": clusters.reshape(len(scales), len(KNOTS) - 1, -1),
            "gains": (np.maximum(sizes, 1) ** -0.5).astype(np.float32),
        }

    def transform(self, state: State, batch: Batch) -> np.ndarray:
        histograms = np.asarray(batch.output(self.input))
        sums = _add_pieces(histograms, state["scales"], KNOTS, state["clusters"], self.size)
        return sums * state["gains"]

    def attribute_to_inputs(
        self, state: State, batch: Batch, attribution: Any
    ) -> list[tuple[Step, Any]]:
        (parts,) = pieces(batch.output(self.input), state["scales"])
        sums = batch.output(self)[0] / state["gains"]
        for_each = attribution / np.where(sums, sums, np.inf)
        return [(self.input, (parts * for_each[state["clusters"]].sum(axis=2)).sum(axis=1))]

    def _weigh(self, training: Training) -> tuple[np.ndarray, ...]:
        """Return each bin's scale, and each piece's weights and variance."""
        gram, labels = training.gram(Intersection(input=self.input)), training.labels
        duals = fit_svms(gram, labels, np.full(len(labels), self.C))[0].astype(np.float32)
        histograms, found = training.output(self.input), []
        for first in range(0, histograms.shape[1], _BINS_AT_ONCE):
            block = histograms[:, first : first + _BINS_AT_ONCE]
            scales = np.square(block).sum(axis=0) / np.maximum(2 * block.sum(axis=0), 1e-30)
            cut = pieces(block, scales).reshape(len(block), -1)
            found.append((scales, cut.T @ duals, cut.var(axis=0)))
        return tuple(map(np.concatenate, zip(*found, strict=True)))

    def _quantise(self, weights: np.ndarray, variances: np.ndarray, seed: int) -> np.ndarray:
        """Return each piece's cluster in each codebook, from its weights (pieces, classes)."""
        wanted = math.ceil(weights.shape[1] / self.classes_a_codebook)
        n_codebooks = max(1, min(wanted, self.size // _SMALLEST_CODEBOOK))
        codebooks = np.array_split(np.arange(self.size, dtype=np.int32), n_codebooks)
        blocks = np.array_split(weights, n_codebooks, axis=1)
        return np.column_stack(
            [
                codebook[_clustered(block, variances, len(codebook), seed)]
                for codebook, block in zip(codebooks, blocks, strict=True)
            ]
        )

    def state_specs(self, state: State, n_classes: int) -> dict[str, ArraySpec]:
        n_bins = self.input.length_for(n_classes)
        return {
            "scales": ArraySpec((n_bins,), np.float32),
            "gains": ArraySpec((self.size,), np.float32),
            "clusters": ArraySpec((n_bins, len(KNOTS) - 1, None), below=self.size),
        }


def pieces(histograms: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """Return (images, bins, pieces). Those of a bin with a scale of 0 are 0."""
    starts, widths = np.outer(scales, KNOTS[:-1]), np.outer(scales, np.diff(KNOTS))
    return np.clip(histograms[..., None] - starts, 0, widths) / np.sqrt(np.where(widths, widths, 1))


def _clustered(weights: np.ndarray, variances: np.ndarray, size: int, seed: int) -> np.ndarray:
    """k-means weighted by the variances minimises the scores' error, if pieces are uncorrelated."""
    from sklearn.cluster import KMeans

    if (count := min(size, int(np.count_nonzero(variances)))) < 2:
        return np.zeros(len(weights), np.int32)
    search = KMeans(count, init="random", n_init=1, max_iter=_ITERATIONS, random_state=seed)
    # It warns where there are fewer distinct weights than clusters, which then stay empty.
    with warnings.catch_warnings(action="ignore"):
        return search.fit_predict(weights.astype(float), sample_weight=variances / variances.max())


@compiled
def _add_pieces(
    histograms: np.ndarray, scales: np.ndarray, knots: np.ndarray, clusters: np.ndarray, size: int
) -> np.ndarray:
    sums = np.zeros((len(histograms), size), np.float32)
    for image in range(len(histograms)):
        for word in range(len(scales)):
            for piece in range(clusters.shape[1]):
                reach = histograms[image, word] - knots[piece] * scales[word]
                width = (knots[piece + 1] - knots[piece]) * scales[word]
                if reach <= 0 or width <= 0:
                    break
                value = min(reach, width) / np.sqrt(width)
                for codebook in range(clusters.shape[2]):
                    sums[image, clusters[word, piece, codebook]] += value
    return sums
