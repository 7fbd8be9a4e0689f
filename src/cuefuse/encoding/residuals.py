"""Encodings that keep how descriptors differ from their words: Fisher vectors and VLAD."""

from abc import abstractmethod
from functools import cached_property

import numpy as np
from pydantic import Field

from cuefuse._native.simd import compiled
from cuefuse.dictionary.kmeans import KMeans
from cuefuse.dictionary.mixture import Gmm, moments, posteriors
from cuefuse.encoding.attribution import Assignments, residual_attributions
from cuefuse.encoding.pyramid import Division, parse_division, region_table
from cuefuse.steps.attribution import Placed
from cuefuse.steps.keypoints import Keypoints
from cuefuse.steps.roles import ImageContext, ImageStep, Vectors
from cuefuse.steps.step import State


class Residuals(ImageStep, Vectors):
    """A block for each region, power-normalised. Blocks have equal length, and the whole has 1."""

    novelty_floor = 0.75
    signed = True

    layout: tuple[Division, ...] = Field(
        ("1x1",), min_length=1, description="Regions, as rows by columns: `[1x1, 3x1]`."
    )
    power: float = Field(0.5, gt=0, le=1, description="Each value's size is raised to this.")

    @cached_property
    def regions(self) -> np.ndarray:
        return region_table(map(parse_division, self.layout))

    @cached_property
    def n_regions(self) -> int:
        return int(self.regions.max()) + 1

    @abstractmethod
    def blocks(self, image: ImageContext) -> np.ndarray:
        """Return (regions, values) before any normalisation."""

    def regions_of(self, keypoints: Keypoints) -> np.ndarray:
        return self.regions[:, keypoints.cells[:, 1], keypoints.cells[:, 0]]

    def apply(self, image: ImageContext) -> np.ndarray:
        blocks = self.blocks(image).astype(np.float32)
        blocks = np.copysign(np.abs(blocks) ** self.power, blocks)
        lengths = np.linalg.norm(blocks, axis=1, keepdims=True) * self.n_regions**0.5
        return (blocks / np.maximum(lengths, 1e-12)).ravel()


class Fisher(Residuals):
    """The improved Fisher vector (Perronnin et al. 2010): the means' parts, then the variances'."""

    mixture: Gmm = Field(description="The Gaussian mixture.")

    @property
    def length(self) -> int:
        return self.n_regions * 2 * self.mixture.size * self.mixture.dimension

    def blocks(self, image: ImageContext) -> np.ndarray:
        keypoints, points = image.output(self.mixture.cue.sampler), image.output(self.mixture)
        mixture, regions = image.state(self.mixture), self.regions_of(keypoints)
        return fisher_blocks(
            mixture, *moments(points, keypoints.weights, mixture, regions, self.n_regions)
        )

    def attribute_to_keypoints(self, image: ImageContext, attribution: np.ndarray) -> Placed:
        keypoints, points = image.output(self.mixture.cue.sampler), image.output(self.mixture)
        mixture = image.state(self.mixture)
        rows, gaussians, weights = posteriors(points, mixture)
        pairs = Assignments(rows, gaussians, weights * keypoints.weights[rows].astype(np.float32))
        means, deviations = mixture["means"], np.sqrt(mixture["variances"])
        values, regions = attribution.reshape(-1, 2, *means.shape), self.regions_of(keypoints)
        return Placed(
            keypoints, residual_attributions(points, pairs, means, deviations, regions, values)
        )


def fisher_blocks(
    mixture: State, mass: np.ndarray, first: np.ndarray, second: np.ndarray
) -> np.ndarray:
    means, variances, mass = mixture["means"], mixture["variances"], mass[..., None]
    scale = 1 / np.sqrt(mixture["priors"])[:, None]
    shift = first - mass * means
    spread = (second - means * (first + shift)) / variances - mass
    parts = [shift * (scale / np.sqrt(variances)), spread * (scale * 0.5**0.5)]
    return np.stack(parts, axis=1).reshape(len(mass), -1)


class Vlad(Residuals):
    """VLAD (Jegou et al. 2010): for each word, the sum of its descriptors less its centroid."""

    words: KMeans = Field(description="A small k-means dictionary.")

    @property
    def length(self) -> int:
        return self.n_regions * self.words.size * self.words.cue.dimension

    def blocks(self, image: ImageContext) -> np.ndarray:
        keypoints, centroids = (
            image.output(self.words.sampler),
            image.state(self.words)["centroids"],
        )
        sums = np.zeros((self.n_regions, *centroids.shape), np.float32)
        words, descriptors = image.output(self.words).words, image.output(self.words.cue)
        for regions in self.regions_of(keypoints):
            _add_residuals(descriptors, centroids, words, keypoints.weights, regions.copy(), sums)
        return sums.reshape(self.n_regions, -1)

    def attribute_to_keypoints(self, image: ImageContext, attribution: np.ndarray) -> Placed:
        keypoints, points = image.output(self.words.sampler), image.output(self.words.cue)
        words, centres = image.output(self.words).words, image.state(self.words)["centroids"]
        pairs = Assignments(np.arange(len(words)), words.astype(int), keypoints.weights.astype("f"))
        values, regions = attribution.reshape(-1, 1, *centres.shape), self.regions_of(keypoints)
        parts = residual_attributions(
            points, pairs, centres, np.ones(centres.shape), regions, values
        )
        return Placed(keypoints, parts)


@compiled
def _add_residuals(
    descriptors: np.ndarray,
    centroids: np.ndarray,
    words: np.ndarray,
    weights: np.ndarray,
    regions: np.ndarray,
    sums: np.ndarray,
) -> None:
    for point in range(len(words)):
        total, centroid = sums[regions[point], words[point]], centroids[words[point]]
        for value in range(len(total)):
            residual = np.float32(descriptors[point, value]) - np.float32(centroid[value])
            total[value] += weights[point] * residual
