"""k-means on bytes."""

from functools import cached_property

import numpy as np
from pydantic import Field, PositiveInt

from cuefuse._native.simd import compiled
from cuefuse.dictionary.nearest import WordSearch, nearest_candidate, nearest_centroid
from cuefuse.errors import InputError
from cuefuse.steps.roles import Dictionary, ImageContext, Sampler, Words
from cuefuse.steps.step import ArraySpec, State
from cuefuse.steps.words import WordLists

_COARSE_CENTROIDS, _COARSE_ITERATIONS = 64, 10


class KMeans(Dictionary, Words):
    """A k-means dictionary, and the nearest word of each keypoint."""

    gives = "words"

    iterations: PositiveInt = Field(20, description="Most passes of Lloyd's algorithm.")
    candidates: PositiveInt | None = Field(
        None, description="Search only this many likely words for a descriptor: fast, but inexact."
    )

    @property
    def n_words(self) -> int:
        return self.size

    @property
    def sampler(self) -> Sampler:
        return self.cue.sampler

    def learn(self, sample: np.ndarray) -> State:
        descriptors = np.ascontiguousarray(sample[:, :-2])
        centroids = kmeans(descriptors, self.size, self.iterations, self.seed)
        if not self.candidates or self.candidates >= self.size:
            return {"centroids": centroids}
        n_coarse = min(_COARSE_CENTROIDS, self.size)
        coarse = kmeans(descriptors, n_coarse, _COARSE_ITERATIONS, self.seed)
        listed = candidate_words(descriptors, centroids, coarse, self.candidates)
        return {"centroids": centroids, "coarse": coarse, "candidates": listed}

    def likeliest_words(self, image: ImageContext) -> np.ndarray:
        descriptors, state = image.output(self.cue), image.state(self)
        if "candidates" not in state:
            return self._search(state["centroids"]).nearest(descriptors)
        lists = self._search(state["coarse"]).nearest(descriptors)
        return nearest_candidate(descriptors, state["centroids"], lists, state["candidates"])

    def apply(self, image: ImageContext) -> WordLists:
        return WordLists.of_image(self.likeliest_words(image), image.output(self.sampler))

    def _search(self, centroids: np.ndarray) -> WordSearch:
        """Keep one for each split's dictionary: setting it up takes longer than an image does."""
        for search in self._searches:
            if search.centroids is centroids:
                return search
        self._searches.append(search := WordSearch(centroids))
        return search

    @cached_property
    def _searches(self) -> list[WordSearch]:
        return []

    def state_specs(self, state: State, n_classes: int) -> dict[str, ArraySpec]:
        specs = {"centroids": ArraySpec((self.size, self.cue.dimension), np.uint8)}
        if "candidates" in state:
            n_coarse = len(state["candidates"])
            specs["coarse"] = ArraySpec((n_coarse, self.cue.dimension), np.uint8)
            specs["candidates"] = ArraySpec((n_coarse, self.candidates or 0), below=self.size)
        return specs

    @property
    def n_compared(self) -> int:
        return self.candidates or self.size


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


def candidate_words(
    descriptors: np.ndarray, centroids: np.ndarray, coarse: np.ndarray, count: int
) -> np.ndarray:
    """List words for each coarse centroid: those that its descriptors took, then the nearest."""
    taken = np.zeros((len(coarse), len(centroids)))
    np.add.at(taken, tuple(nearest_centroid(descriptors, c) for c in (coarse, centroids)), 1)
    words = centroids.astype(float)
    distances = np.square(words).sum(axis=1) - 2 * coarse.astype(float) @ words.T
    return np.sort(np.lexsort((distances, -taken))[:, :count]).astype(np.uint16)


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
