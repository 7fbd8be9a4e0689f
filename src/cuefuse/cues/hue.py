"""The hue histogram of van de Weijer and Schmid (2006)."""

import cv2
import numpy as np
from pydantic import Field, PositiveFloat

from cuefuse._native.simd import compiled
from cuefuse.cues.local import LocalCue
from cuefuse.cues.patch_samples import PATCH_SAMPLES, patch_axis
from cuefuse.steps.keypoints import Lattice, Points
from cuefuse.steps.roles import ImageContext

BINS = 36


class Hue(LocalCue):
    """Colour: 36 hues weighted by saturation, so a histogram's mass tells how colourful it is."""

    needs_colour = True

    patch: PositiveFloat = Field(6.0, description="Side of the square described, in sigmas.")
    root: bool = Field(True, description="Take square roots, which sets pale hues further apart.")

    @property
    def dimension(self) -> int:
        return BINS

    @property
    def typical_length(self) -> float:
        return 90.0 if self.root else 35.0

    def describe(self, image: ImageContext, part: Lattice | Points) -> np.ndarray:
        shared = image.picture.results
        if "hue" not in shared:
            shared["hue"] = pixel_hues(image.picture.rgb)
        histograms = pool_hues(*shared["hue"], part.frames, self.patch)
        # Mass is at most 0.45, and one bin holds at most 6/16 of it.
        scaled = 305 * np.sqrt(histograms) if self.root else 750 * histograms
        return np.rint(scaled).astype(np.uint8)


def pixel_hues(rgb: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each pixel's hue bin, saturation, and R + G + B."""
    red, green, blue = (plane.astype(np.float32) for plane in cv2.split(rgb))
    first, second = (red - green) / 2**0.5, (red + green - 2 * blue) / 6**0.5
    turns = np.arctan2(second, first) * np.float32(0.5 / np.pi) + np.float32(0.5)
    bins = (turns * BINS).astype(np.uint8)
    bins[bins == BINS] = 0
    return bins, cv2.magnitude(first, second), red + green + blue


@compiled
def pool_hues(
    bins: np.ndarray, saturation: np.ndarray, light: np.ndarray, frames: np.ndarray, patch: float
) -> np.ndarray:
    """Return (n, 36) float32. Unlike the original, grey casts no vote and black gives zeros."""
    histograms = np.zeros((len(frames), BINS), np.float32)
    xs, ys = np.empty(PATCH_SAMPLES, np.uint32), np.empty(PATCH_SAMPLES, np.uint32)
    across, down = np.empty(PATCH_SAMPLES, np.float32), np.empty(PATCH_SAMPLES, np.float32)
    # A row of votes for each column of the patch: neighbours share a hue, and would queue for it.
    votes, ring = np.zeros((4, BINS), np.float32), np.empty(BINS + 4, np.float32)
    for point in range(len(frames)):
        side = patch * frames[point, 2]
        count = patch_axis(frames[point, 0], side, bins.shape[1], xs, across)
        patch_axis(frames[point, 1], side, bins.shape[0], ys, down)
        total = np.float32(0)
        for j in range(count):
            for i in range(count):
                y, x, weight = ys[j], xs[i], across[i] * down[j]
                votes[i & 3, bins[y, x]] += weight * saturation[y, x]
                total += weight * (saturation[y, x] + light[y, x])
        for hue in range(BINS):
            ring[hue + 2] = votes[0, hue] + votes[1, hue] + votes[2, hue] + votes[3, hue]
        votes[:] = 0
        ring[0], ring[1], ring[-2], ring[-1] = ring[-4], ring[-3], ring[2], ring[3]
        gain = np.float32(1 / (16 * total) if total else 0)
        for hue in range(BINS):
            near, far = ring[hue + 1] + ring[hue + 3], ring[hue] + ring[hue + 4]
            histograms[point, hue] = gain * (6 * ring[hue + 2] + 4 * near + far)
    return histograms
