"""k-means on bytes."""

import numpy as np
from pydantic import Field, PositiveInt

from cuefuse.core.errors import InputError
from cuefuse.core.roles import Dictionary, ImageContext, Sampler, Words
from cuefuse.core.simd import compiled
from cuefuse.core.step import State
from cuefuse.core.words import WordLists
from cuefuse.dictionary.nearest import nearest_centroid


class KMeans(Dictionary, Words):
    """A k-means dictionary, and the nearest word of each keypoint."""

    gives = "words"

    iterations: PositiveInt = Field(20, description="Most passes of Lloyd's algorithm.")

    @property
    def n_words(self) -> int:
        return self.size

    @property
    def sampler(self) -> Sampler:
        return self.cue.sampler

    def learn(self, sample: np.ndarray) -> State:
        descriptors = np.ascontiguousarray(sample[:, :-2])
        return {"centroids": kmeans(descriptors, self.size, self.iterations, self.seed)}

    def likeliest_words(self, image: ImageContext) -> np.ndarray:
        return nearest_centroid(image.output(self.cue), image.state(self)["centroids"])

    def apply(self, image: ImageContext) -> WordLists:
        return WordLists.of_image(self.likeliest_words(image), image.output(self.sampler))


def kmeans(descriptors: np.ndarray, size: int, iterations: int, seed: int) -> np.ndarray:
    """Return (size, d) uint8 centroids by Lloyd's algorithm, started from random descriptors.

    k-means++ would cost more than all the iterations. An empty cluster starts again from a random
    descriptor, so with fewer distinct descriptors than words, some words repeat and go unused.
    """
    if len(descriptors) < size:
        raise InputError(
            f"A dictionary of {size} words needs as many descriptors, and the training images "
            f"gave {len(descriptors)}. Lower its size, or raise image_size."
        )
    random = np.random.default_rng(seed)
    centroids = descriptors[random.choice(len(descriptors), size, replace=False)]
    for _ in range(iterations):
        sums, counts = cluster_sums(descriptors, nearest_centroid(descriptors, centroids), size)
        means = np.rint(sums / np.maximum(counts, 1)[:, None]).astype(np.uint8)
        means[counts == 0] = descriptors[random.choice(len(descriptors), np.sum(counts == 0))]
        if np.array_equal(means, centroids):
            break
        centroids = means
    return centroids


@compiled
def cluster_sums(
    descriptors: np.ndarray, words: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray]:
    sums, counts = np.zeros((size, descriptors.shape[1]), np.int64), np.zeros(size, np.int64)
    for index in range(len(words)):
        total, row = sums[words[index]], descriptors[index]
        for value in range(len(row)):
            total[value] += row[value]
        counts[words[index]] += 1
    return sums, counts
