"""Local colour statistics (Clinchant et al. 2007), in CIELab."""

import cv2
import numpy as np
from pydantic import Field, PositiveFloat

from cuefuse._native.simd import compiled
from cuefuse.cues.local import LocalCue
from cuefuse.steps.keypoints import Lattice, Points
from cuefuse.steps.roles import ImageContext


class ColourStatistics(LocalCue):
    """Colour with its layout: the mean and deviation of L, a and b in each of 4 x 4 cells."""

    needs_colour = True

    patch: PositiveFloat = Field(12.0, description="Side of the square described, in sigmas.")

    @property
    def dimension(self) -> int:
        return 96

    @property
    def typical_length(self) -> float:
        """About the mean, since the values' common offset tells nothing."""
        return 300.0

    def places(self) -> np.ndarray:
        return np.arange(96).reshape(2, 4, 4, 3).transpose(0, 3, 1, 2).reshape(6, 4, 4, 1)

    def describe(self, image: ImageContext, part: Lattice | Points) -> np.ndarray:
        def sums() -> np.ndarray:
            # As uint8: L from 0 to 255, and a and b about 128.
            return _running_sums(cv2.cvtColor(image.picture.rgb, cv2.COLOR_RGB2Lab))

        return _cell_statistics(image.remember("lab_sums", sums), part.frames, self.patch)


@compiled
def _running_sums(lab: np.ndarray) -> np.ndarray:
    """Return (height + 1, width + 1, 6) sums of the values and their squares above and left."""
    height, width, _ = lab.shape
    sums, row = np.zeros((height + 1, width + 1, 6), np.int64), np.zeros(6, np.int64)
    for y in range(height):
        row[:] = 0
        for x in range(width):
            for channel in range(3):
                value = np.int64(lab[y, x, channel])
                row[channel] += value
                row[channel + 3] += value * value
            for index in range(6):
                sums[y + 1, x + 1, index] = sums[y, x + 1, index] + row[index]
    return sums


@compiled
def _cell_edges(centre: float, side: float, limit: int, edges: np.ndarray) -> None:
    """Fill each cell's first pixel and the one after its last. A cell keeps at least one."""
    for cell in range(4):
        start = int(np.floor(centre + 0.5 + (cell - 2) * side / 4 + 0.25))
        stop = int(np.floor(centre + 0.5 + (cell - 1) * side / 4 + 0.25))
        start = min(max(start, 0), limit - 1)
        edges[cell, 0], edges[cell, 1] = start, min(max(stop, start + 1), limit)


@compiled
def _cell_statistics(sums: np.ndarray, frames: np.ndarray, patch: float) -> np.ndarray:
    descriptors = np.empty((len(frames), 96), np.uint8)
    xs, ys = np.empty((4, 2), np.uint32), np.empty((4, 2), np.uint32)
    moments = np.empty((2, 48), np.float32)
    for point in range(len(frames)):
        _cell_edges(frames[point, 0], patch * frames[point, 2], sums.shape[1] - 1, xs)
        _cell_edges(frames[point, 1], patch * frames[point, 2], sums.shape[0] - 1, ys)
        for j in range(4):
            top, bottom = ys[j, 0], ys[j, 1]
            for i in range(4):
                left, right = xs[i, 0], xs[i, 1]
                share = np.float32(1) / np.float32((bottom - top) * (right - left))
                for k in range(6):
                    total = sums[bottom, right, k] - sums[bottom, left, k]
                    total -= sums[top, right, k] - sums[top, left, k]
                    moments[k // 3, 12 * j + 3 * i + k % 3] = np.float32(total) * share
        means, squares, out = moments[0], moments[1], descriptors[point]
        for k in range(len(means)):
            deviation = np.sqrt(max(squares[k] - means[k] * means[k], np.float32(0)))
            out[k] = np.int32(means[k] + np.float32(0.5))
            # Deviations are at most 127.5, so doubled they fill a byte too.
            out[48 + k] = np.int32(np.float32(2) * deviation + np.float32(0.5))
    return descriptors
