"""SIFT (Lowe 2004) on grids and at interest points, with VLFeat's conventions."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from cuefuse._native.simd import compiled
from cuefuse.cues.gradients import polar_gradient, pool_lattice, pool_points
from cuefuse.cues.local import LocalCue
from cuefuse.cues.orientation import dominant_angles, pool_turned
from cuefuse.keypoints.samplers import lattices
from cuefuse.steps.keypoints import Lattice, Points
from cuefuse.steps.picture import BASE_SIGMA, LEVELS_PER_OCTAVE, ScaleSpace
from cuefuse.steps.roles import ImageContext

WINDOW = 1.5
MIN_CONTRAST = 0.005
#: The length of a cue's uint8 descriptor. See `cuefuse.dictionary.nearest` for why.
LENGTH = 240.0

#: Turns a blurred image into the polar gradients of the channels to describe.
Gradients = Callable[[np.ndarray], list[np.ndarray]]


def dense_sift(
    grey: ArrayLike,
    step: int = 6,
    bin_sizes: Sequence[int] = (4, 6, 8, 10),
    *,
    smooth: bool = True,
    window: float = WINDOW,
    min_contrast: float = MIN_CONTRAST,
    root: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """Describe a grey image on a multi-scale grid, as VLFeat's PHOW does in its fast mode.

    Parameters
    ----------
    grey : array of shape (height, width)
        Floats from 0 to 1, or unsigned integers over their type's whole range.
    step : int
        Pixels between descriptors.
    bin_sizes : sequence of int
        For each scale, the side in pixels of one of a descriptor's 4 x 4 bins.
    smooth : bool
        Whether each scale is first blurred by a sixth of its bin size.
    window : float
        Deviation of the Gaussian window, in bins.
    min_contrast : float
        Descriptors with a lower mean gradient become zeros, and stay.
    root : bool
        Whether to return RootSIFT.

    Returns
    -------
    frames : float32 array of shape (n, 3)
        Centre x (column), y (row) and sigma, a third of the bin size; by scale, then row.
    descriptors : uint8 array of shape (n, 128)
        Unit vectors times 512, rounded and capped at 255.
    """
    pixels = np.asarray(grey)
    if pixels.ndim != 2 or not pixels.size or not np.isfinite(pixels).all():
        raise ValueError(f"grey must be a finite (height, width) array; got shape {pixels.shape}.")
    if step < 1 or min(bin_sizes, default=0) < 1:
        raise ValueError(f"step and bin_sizes must be positive; got {step} and {bin_sizes}.")
    white = np.iinfo(pixels.dtype).max if pixels.dtype.kind == "u" else 1
    space = ScaleSpace(np.divide(pixels, white, dtype=np.float32, order="C"))
    parts = lattices(pixels.shape[1], pixels.shape[0], step, tuple(bin_sizes))
    descriptors = [np.empty((0, 128), np.uint8)]
    for part in (part for part in parts if len(part.frames)):
        polar = polar_gradient(space.blurred(part.bin_size / 6 * smooth), 0.0)
        pooled = pool_lattice(polar, part, window)
        area = np.full(len(pooled), (3 * part.bin_size + 1) ** 2, np.float32)
        descriptors.append(normalise(pooled, min_contrast * area, root, 512.0, 255.0))
    return np.concatenate([part.frames for part in parts]), np.concatenate(descriptors)


class Sift(LocalCue):
    """Shape: gradient orientations in 4 x 4 bins over a square of 12 sigma."""

    root: bool = Field(False, description="Take square roots (RootSIFT).")
    min_contrast: float = Field(
        MIN_CONTRAST, ge=0, description="Regions with a lower mean gradient become zeros."
    )
    upright: bool = Field(
        True, description="If not, interest points turn to their main gradient. Grids never do."
    )

    @property
    def dimension(self) -> int:
        return 128

    def places(self) -> np.ndarray:
        return np.arange(self.dimension).reshape(-1, 4, 4, 8)

    def describe(self, image: ImageContext, part: Lattice | Points) -> np.ndarray:
        (pooled,), area = pool(image.picture.grey, part, grey_gradient, self.upright)
        return normalise(pooled, self.min_contrast * area, self.root, LENGTH, 127.0)


def grey_gradient(grey: np.ndarray) -> list[np.ndarray]:
    return [polar_gradient(grey, 0.0)]


def pool(
    space: ScaleSpace, part: Lattice | Points, gradients: Gradients, upright: bool = True
) -> tuple[list[np.ndarray], np.ndarray]:
    """Return each channel's raw histograms, and each region's area, by which contrast divides."""
    if isinstance(part, Lattice):
        channels = gradients(space.blurred(part.bin_size / 6))
        area = np.full(len(part.frames), (3 * part.bin_size + 1) ** 2, np.float32)
        return [pool_lattice(polar, part, WINDOW) for polar in channels], area

    # Each point reads the last level that is no more blurred than its sigma.
    levels = np.floor(LEVELS_PER_OCTAVE * np.log2(part.frames[:, 2] / BASE_SIGMA) + 1e-4)
    levels = np.clip(levels, 0, LEVELS_PER_OCTAVE * space.n_octaves - 1).astype(int)
    frames = part.frames / np.exp2(levels // LEVELS_PER_OCTAVE, dtype=np.float32)[:, None]
    by_level = [
        _pool_level(
            gradients(space.level(*divmod(level, LEVELS_PER_OCTAVE))),
            frames[levels == level],
            upright,
        )
        for level in np.unique(levels)
    ]
    order = np.argsort(np.argsort(levels, kind="stable"))
    pooled = [np.concatenate(channel)[order] for channel in zip(*by_level, strict=True)]
    return pooled, (9 * frames[:, 2] + 1) ** 2


def _pool_level(channels: list[np.ndarray], frames: np.ndarray, upright: bool) -> list[np.ndarray]:
    if upright:
        return [pool_points(polar, frames) for polar in channels]
    # The last channel is the intensity.
    angles = dominant_angles(channels[-1], frames)
    return [pool_turned(polar, frames, angles) for polar in channels]


@compiled
def normalise(
    pooled: np.ndarray, least_mass: np.ndarray, root: bool, length: float, top: float
) -> np.ndarray:
    """Scale rows to unit length, cap values at 0.2, and scale to `length` as bytes up to `top`.

    Rows that sum to less than their `least_mass` become zeros. `pooled` is overwritten.
    """
    descriptors = np.zeros(pooled.shape, np.uint8)
    for index in range(len(pooled)):
        row, out = pooled[index], descriptors[index]
        mass = energy = np.float32(0)
        for value in range(len(row)):
            mass += row[value]
            energy += row[value] * row[value]
        if mass < least_mass[index] or energy < 1e-12:
            continue
        cap = np.float32(0.2) * np.sqrt(energy)
        energy = np.float32(0)
        for value in range(len(row)):
            capped = min(row[value], cap)
            row[value] = np.sqrt(capped) if root else capped
            energy += row[value] * row[value]
        gain = np.float32(length) / np.sqrt(energy)
        for value in range(len(row)):
            out[value] = np.int32(min(row[value] * gain + np.float32(0.5), np.float32(top)))
    return descriptors
