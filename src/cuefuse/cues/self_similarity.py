"""Local self-similarity (Shechtman and Irani 2007), with the settings used for classification."""

from functools import cache

import numpy as np
from pydantic import Field, PositiveFloat

from cuefuse._native.simd import compiled, load, minimum, splat, store
from cuefuse.cues.local import LocalCue
from cuefuse.steps.keypoints import Lattice, Points
from cuefuse.steps.roles import ImageContext

_PATCH, _LANES = 5, 32


class SelfSimilarity(LocalCue):
    """Texture and layout: where around a 5 x 5 patch the image repeats it. Ignores sigma."""

    radius: int = Field(40, ge=2, le=100, description="How far to look, in pixels.")
    rings: int = Field(3, ge=1, le=8, description="Rings, whose radii grow geometrically.")
    sectors: int = Field(10, ge=1, le=32, description="Sectors of each ring.")
    noise: PositiveFloat = Field(
        900.0, description="Summed squared difference a channel, on 0 to 255, that is mere noise."
    )
    colour: bool = Field(False, description="Compare R, G and B, which takes three times as long.")

    @property
    def dimension(self) -> int:
        return self.rings * self.sectors

    @property
    def typical_length(self) -> float:
        return 35 * self.dimension**0.5

    def describe(self, image: ImageContext, part: Lattice | Points) -> np.ndarray:
        picture = image.picture
        bands = picture.rgb.transpose(2, 0, 1) if self.colour else 255 * picture.grey.bands[None]
        return np.rint(63 * self.similarities(bands, part.frames[:, :2])).astype(np.uint8)

    def similarities(self, bands: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Return (n, rings * sectors) from 0 to 1, for (channels, height, width) bands."""
        margin = self.radius + _PATCH // 2
        borders = ((0, 0), (margin, margin), (margin, margin + _LANES))
        padded = np.ascontiguousarray(np.pad(bands, borders, "reflect"), np.float32)
        centres = np.clip(points + 0.5, 0, np.array(bands.shape[:0:-1]) - 1).astype(np.int64, "C")
        bins = _bin_chunks(self.radius, self.rings, self.sectors)
        least, auto_variance = _least_differences(padded, centres, self.radius, *bins)
        # Dividing by the largest value, done in the exponent so that nothing underflows.
        least -= least.min(axis=1, keepdims=True)
        return np.exp(-least / np.maximum(self.noise * len(bands), auto_variance)[:, None])


def log_polar_bins(radius: int, rings: int, sectors: int) -> np.ndarray:
    """Return the bin of each offset (dy, dx) from -radius to radius, or -1."""
    dy, dx = np.mgrid[-radius : radius + 1, -radius : radius + 1]
    distance = np.hypot(dx, dy)
    ends = (1 + radius) ** (np.arange(1, rings + 1) / rings) - 1
    ring = np.searchsorted(ends + 1e-9, distance)
    sector = np.floor(np.arctan2(dx, dy) / (2 * np.pi) * sectors + 1e-9).astype(int) % sectors
    return np.where((distance > 0) & (ring < rings), ring * sectors + sector, -1)


@cache
def _bin_chunks(radius: int, rings: int, sectors: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Cover each bin by runs of 8 offsets, with infinity to add where a run leaves the bin."""
    bins = np.pad(log_polar_bins(radius, rings, sectors), ((0, 0), (0, _LANES)), constant_values=-1)
    starts, offsets, penalties = [0], [], []
    for index in range(rings * sectors):
        reached = -1
        for offset in np.flatnonzero(bins == index).tolist():
            if offset > reached:
                offsets.append(offset)
                penalties.append(np.where(bins.ravel()[offset : offset + 8] == index, 0, np.inf))
                reached = offset + 7
        starts.append(len(penalties))
    return np.array(starts), np.array(offsets), np.array(penalties, np.float32)


@compiled
def _least_differences(
    padded: np.ndarray,
    centres: np.ndarray,
    radius: int,
    starts: np.ndarray,
    offsets: np.ndarray,
    penalties: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each bin's least summed squared difference, and the largest at a distance of 1."""
    least = np.empty((len(centres), len(starts) - 1), np.float32)
    auto_variance, lanes = np.empty(len(centres), np.float32), np.empty(8, np.float32)
    surface = np.zeros((2 * radius + 1, 2 * radius + 1 + _LANES), np.float32)
    for point in range(len(centres)):
        _difference_surface(padded, centres[point, 0], centres[point, 1], radius, surface)
        across = max(surface[radius, radius - 1], surface[radius, radius + 1])
        auto_variance[point] = max(across, surface[radius - 1, radius], surface[radius + 1, radius])
        for index in range(len(starts) - 1):
            best = splat(np.float32(np.inf), 8)
            for run in range(starts[index], starts[index + 1]):
                best = minimum(best, load(surface, offsets[run], 8) + load(penalties, 8 * run, 8))
            store(lanes, 0, best)
            least[point, index] = lanes.min()
    return least, auto_variance


@compiled
def _difference_surface(
    padded: np.ndarray, x: int, y: int, radius: int, surface: np.ndarray
) -> None:
    (n_bands, height, width), pixels = padded.shape, padded.ravel()
    for row in range(2 * radius + 1):
        reach = int(np.sqrt(radius**2 - (row - radius) ** 2 + 0.5))
        for column in range(radius - reach, radius + reach + 1, _LANES):
            total = splat(np.float32(0), _LANES)
            for band in range(n_bands):
                corner = (band * height + y) * width + x
                centre, shifted = corner + radius * width + radius, corner + row * width + column
                for j in range(_PATCH):
                    for i in range(_PATCH):
                        pixel = pixels[np.uint64(centre + j * width + i)]
                        difference = load(padded, shifted + j * width + i, _LANES) - pixel
                        total += difference * difference
            store(surface, row * surface.shape[1] + column, total)
