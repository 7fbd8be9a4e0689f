"""Locality-constrained linear coding, LLC (Wang et al. 2010), in its approximated form."""

from typing import Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from cuefuse._native.simd import compiled
from cuefuse.dictionary.kmeans import KMeans
from cuefuse.steps.roles import ImageContext, ImageStep, Sampler, Words
from cuefuse.steps.words import WordLists

_ROWS = 256


class SparseCodes(ImageStep, Words):
    """Each descriptor as a weighted sum of its nearest words (LLC). Weights below 0 are dropped."""

    words: KMeans = Field(description="The dictionary.")
    neighbours: int = Field(5, ge=1, le=32, description="Words in a descriptor's code.")
    regularisation: PositiveFloat = Field(
        1e-4, description="Added to the local covariance, as a share of its trace."
    )

    @model_validator(mode="after")
    def _enough_words(self) -> Self:
        if self.neighbours > self.words.size:
            raise ValueError(f"{self.neighbours} neighbours among {self.words.size} words.")
        return self

    @property
    def n_words(self) -> int:
        return self.words.size

    @property
    def words_a_keypoint(self) -> int:
        return self.neighbours

    @property
    def sampler(self) -> Sampler:
        return self.words.sampler

    def apply(self, image: ImageContext) -> WordLists:
        descriptors, centroids = image.output(self.words.cue), image.state(self.words)["centroids"]
        words, codes = local_codes(descriptors, centroids, self.neighbours, self.regularisation)
        # Without the sampler's weights, under which max pooling would see only the heaviest.
        weights = np.maximum(codes, 0).ravel()
        cells = np.repeat(image.output(self.sampler).cells, self.neighbours, axis=0)
        counts = np.array([words.size])
        return WordLists(words.ravel(), cells, weights / (weights.sum() or 1), counts)


def local_codes(
    descriptors: np.ndarray, centroids: np.ndarray, neighbours: int, regularisation: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return (n, neighbours) nearest words, and their float32 codes.

    A code c sums to 1 and minimises |x - Bc|^2. So it is proportional to the solution of
    (C + regularisation x trace(C) x I) c = 1, where C holds the products of the words less x.
    """
    words = np.empty((len(descriptors), neighbours), np.uint16)
    codes, basis = np.empty(words.shape, np.float32), centroids.astype(np.float32)
    lengths = np.square(basis).sum(axis=1)
    for first in range(0, len(descriptors), _ROWS):
        rows = slice(first, first + _ROWS)
        points = descriptors[rows].astype(np.float32)
        _nearest(points @ basis.T, lengths, words[rows])
        _solve(points, basis, words[rows], regularisation, codes[rows])
    return words, codes


@compiled
def _nearest(products: np.ndarray, lengths: np.ndarray, words: np.ndarray) -> None:
    last = words.shape[1] - 1
    least = np.empty(last + 1, np.float32)
    for point in range(len(products)):
        least[:] = np.inf
        for word in range(len(lengths)):
            distance, place = lengths[word] - np.float32(2) * products[point, word], last
            if distance >= least[last]:
                continue
            while place and distance < least[place - 1]:
                least[place], words[point, place] = least[place - 1], words[point, place - 1]
                place -= 1
            least[place], words[point, place] = distance, word


@compiled
def _solve(
    points: np.ndarray,
    basis: np.ndarray,
    words: np.ndarray,
    regularisation: float,
    codes: np.ndarray,
) -> None:
    size = words.shape[1]
    system = np.empty((size, size + 1))
    for point in range(len(points)):
        x, trace = points[point], 0.0
        for i in range(size):
            for j in range(i + 1):
                a, b, product = basis[words[point, i]], basis[words[point, j]], np.float32(0)
                for value in range(len(x)):
                    product += (a[value] - x[value]) * (b[value] - x[value])
                system[i, j] = system[j, i] = product
            trace += system[i, i]
        for i in range(size):
            system[i, i] += regularisation * max(trace, 1.0)
            system[i, size] = 1
        # Gauss-Jordan elimination, which a positive definite matrix lets do without pivoting.
        for i in range(size):
            for other in range(size):
                factor = (other != i) * system[other, i] / system[i, i]
                for j in range(i, size + 1):
                    system[other, j] -= factor * system[i, j]
        total = 0.0
        for i in range(size):
            total += system[i, size] / system[i, i]
        for i in range(size):
            codes[point, i] = system[i, size] / system[i, i] / total
