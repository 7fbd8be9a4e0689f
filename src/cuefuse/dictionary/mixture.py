"""Gaussian mixtures with diagonal covariance, over principal components of descriptors."""

from typing import Self

import numpy as np
from pydantic import Field, PositiveInt, model_validator

from cuefuse._native.simd import compiled, load, maximum, splat, store
from cuefuse.errors import InputError
from cuefuse.steps.costs import Cost
from cuefuse.steps.keypoints import CELLS
from cuefuse.steps.roles import Dictionary, ImageContext
from cuefuse.steps.step import ArraySpec, State

_ROWS = 512
# Posteriors below a ten-thousandth of a point's largest are left out, which leaves a few a point.
_LOG_CUTOFF = np.float32(np.log(1e-4))
# Of a dimension's overall variance. It keeps flat regions from collapsing a Gaussian.
_VARIANCE_FLOOR = 0.01


class Gmm(Dictionary):
    """PCA and a Gaussian mixture, for Fisher vectors. Gives the projected descriptors."""

    gives = "a Gaussian mixture"

    components: PositiveInt = Field(62, description="Principal components to keep.")
    coordinates: bool = Field(True, description="Append x and y, from -0.5 to 0.5.")
    iterations: PositiveInt = Field(20, description="Passes of expectation and maximisation.")

    @model_validator(mode="after")
    def _enough_values(self) -> Self:
        if self.components > self.cue.dimension:
            raise ValueError(
                f"components is {self.components}, but the cue has {self.cue.dimension} values."
            )
        return self

    @property
    def dimension(self) -> int:
        return self.components + 2 * self.coordinates

    def learn(self, sample: np.ndarray) -> State:
        if len(sample) < max(self.size, 2):
            raise InputError(
                f"A mixture of {self.size} Gaussians needs as many descriptors, and the training "
                f"images gave {len(sample)}. Lower its size, or raise image_size."
            )
        descriptors = sample[:, :-2].astype(np.float32)
        centre = descriptors.mean(axis=0, dtype=np.float64).astype(np.float32)
        descriptors -= centre
        spreads, axes = np.linalg.eigh((descriptors.T @ descriptors / len(sample)).astype(float))
        # To a total variance of 1, beside which the coordinates count a little at the start.
        axes = axes[:, ::-1][:, : self.components] / np.sqrt(max(spreads.sum(), 1))
        state = {"centre": centre, "axes": axes.astype(np.float32, order="C")}
        points = self._project(state, sample[:, :-2], sample[:, -2:])
        return state | fit_mixture(points, self.size, self.iterations, self.seed)

    def apply(self, image: ImageContext) -> np.ndarray:
        cells = image.output(self.cue.sampler).cells
        return self._project(image.state(self), image.output(self.cue), cells)

    def likeliest_words(self, image: ImageContext) -> np.ndarray:
        coefficients, offsets = _log_densities(image.state(self))
        return (_with_squares(image.output(self)) @ coefficients + offsets).argmax(axis=1)

    def _project(self, state: State, descriptors: np.ndarray, cells: np.ndarray) -> np.ndarray:
        points = np.empty((len(descriptors), self.dimension), np.float32)
        for first in range(0, len(points), _ROWS):
            rows = slice(first, first + _ROWS)
            centred = np.subtract(descriptors[rows], state["centre"], dtype=np.float32)
            np.matmul(centred, state["axes"], out=points[rows, : self.components])
        if self.coordinates:
            points[:, -2:] = (cells + np.float32(0.5)) / CELLS - 0.5
        return points

    def state_specs(self, state: State, n_classes: int) -> dict[str, ArraySpec]:
        return {
            "centre": ArraySpec((self.cue.dimension,)),
            "axes": ArraySpec((self.cue.dimension, self.components)),
            "means": ArraySpec((self.size, self.dimension)),
            "variances": ArraySpec((self.size, self.dimension), is_positive=True),
            "priors": ArraySpec((self.size,), is_positive=True),
        }

    def learning_cost(self, n_splits: int) -> Cost:
        """It also holds a split's sample as floats."""
        cost = super().learning_cost(n_splits)
        return cost._replace(memory=cost.memory + 7 * self.samples * self.cue.dimension)


def fit_mixture(points: np.ndarray, size: int, iterations: int, seed: int) -> State:
    """Return `priors`, `means` and `variances`. The first passes are nearly those of k-means."""
    random, spread = np.random.default_rng(seed), points.var(axis=0, dtype=np.float64)
    # The constant is about the noise of rounding to bytes, in dimensions that hold nothing else.
    floor = _VARIANCE_FLOOR * spread + 1e-5
    means = points[random.choice(len(points), size, replace=False)].astype(float)
    narrow = np.full(means.shape, spread.mean() / 100 + 1e-5)
    mixture = {"priors": np.full(size, 1 / size), "means": means, "variances": narrow}
    for iteration in range(iterations):
        mass, first, second = (
            by_region[0] for by_region in moments(points, np.ones(len(points), np.float32), mixture)
        )
        empty = mass < 1
        mass = np.maximum(mass, 1)[:, None]
        means = first / mass
        variances = np.maximum(second / mass - means**2, floor)
        means[empty], variances[empty] = (
            points[random.choice(len(points), empty.sum())],
            spread + floor,
        )
        mixture["means"] = means
        if iteration >= iterations // 4:
            mixture |= {"priors": mass[:, 0] / mass.sum(), "variances": variances}
    return mixture


def moments(
    points: np.ndarray,
    weights: np.ndarray,
    mixture: State,
    regions: np.ndarray | None = None,
    n_regions: int = 1,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the sums of weight x posterior times 1, x and x^2, by region and Gaussian.

    `regions` is (divisions, points); each point adds to one region of every division.
    """
    size, dimension = mixture["means"].shape
    coefficients, offsets = _log_densities(mixture)
    if regions is None:
        regions = np.zeros((1, len(points)), np.uint16)
    mass, sums = np.zeros((n_regions, size)), np.zeros((n_regions, size, 2 * dimension), np.float32)
    for first in range(0, len(points), _ROWS):
        rows = slice(first, first + _ROWS)
        powers = _with_squares(points[rows])
        block_regions = np.ascontiguousarray(regions[:, rows])
        _accumulate(
            powers, powers @ coefficients, offsets, weights[rows], block_regions, mass, sums
        )
    return mass, sums[..., :dimension], sums[..., dimension:]


def posteriors(points: np.ndarray, mixture: State) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the points, Gaussians and posteriors of the pairs that `moments` counts."""
    coefficients, offsets = _log_densities(mixture)
    logs = _with_squares(points) @ coefficients
    logs += offsets
    logs -= logs.max(axis=1, keepdims=True)
    likely = np.flatnonzero(logs >= _LOG_CUTOFF)
    rows, gaussians = np.divmod(likely, len(offsets))
    densities = np.exp(logs.ravel()[likely])
    return rows, gaussians, (densities / np.bincount(rows, densities)[rows]).astype(np.float32)


def _log_densities(mixture: State) -> tuple[np.ndarray, np.ndarray]:
    """Return the coefficients and offsets that make log(prior x density) linear in x and x^2."""
    size = len(mixture["priors"])
    precision = 1 / mixture["variances"]
    coefficients = np.vstack([(mixture["means"] * precision).T, -0.5 * precision.T]).astype(
        np.float32
    )
    offsets = np.log(mixture["priors"]) + 0.5 * (
        np.log(precision) - mixture["means"] ** 2 * precision
    ).sum(axis=1)
    # Padded to whole vectors with Gaussians that no point can belong to.
    coefficients = np.ascontiguousarray(np.pad(coefficients, ((0, 0), (0, -size % 8))))
    offsets = np.pad(offsets, (0, -size % 8), constant_values=-np.inf).astype(np.float32)
    return coefficients, offsets


@compiled
def _with_squares(points: np.ndarray) -> np.ndarray:
    dimension = points.shape[1]
    powers = np.empty((len(points), 2 * dimension), np.float32)
    for point in range(len(points)):
        row, values, squares = points[point], powers[point], powers[point, dimension:]
        for index in range(dimension):
            values[index], squares[index] = row[index], row[index] * row[index]
    return powers


@compiled
def _accumulate(
    powers: np.ndarray,
    logs: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    regions: np.ndarray,
    mass: np.ndarray,
    sums: np.ndarray,
) -> None:
    size = len(offsets)
    densities, lanes = np.empty(size, np.float32), np.empty(8, np.float32)
    likely, posteriors = np.empty(size + 1, np.uint32), np.empty(size, np.float32)
    for point in range(len(powers)):
        tops = splat(np.float32(-np.inf), 8)
        for first in range(0, size, 8):
            values = load(logs, point * size + first, 8) + load(offsets, first, 8)
            store(densities, first, values)
            tops = maximum(tops, values)
        store(lanes, 0, tops)
        top, count, total = lanes[0], np.uint64(0), np.float32(0)
        for lane in range(1, 8):
            top = max(top, lanes[lane])
        for gaussian in range(size):
            likely[count] = gaussian
            count += np.uint64(densities[gaussian] >= top + _LOG_CUTOFF)
        for index in range(count):
            posteriors[index] = np.exp(densities[likely[index]] - top)
            total += posteriors[index]
        for index in range(count):
            share, gaussian = weights[point] * posteriors[index] / total, likely[index]
            for division in range(len(regions)):
                region = regions[division, point]
                mass[region, gaussian] += share
                for value in range(powers.shape[1]):
                    sums[region, gaussian, value] += share * powers[point, value]
