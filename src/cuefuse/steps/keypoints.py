"""Sets of keypoints. A frame is x (column), y (row) and sigma, in pixels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

#: Positions are stored as one of this many cells a side. Every pyramid's divisions divide it.
CELLS = 240


@dataclass(frozen=True)
class Lattice:
    """One scale of a dense grid: descriptors of 4 x 4 bins, whose first bins lie at xs by ys."""

    bin_size: int
    xs: np.ndarray
    ys: np.ndarray

    @cached_property
    def frames(self) -> np.ndarray:
        frames = np.empty((len(self.ys), len(self.xs), 3), np.float32)
        frames[..., 0] = self.xs + 1.5 * self.bin_size
        frames[..., 1] = self.ys[:, None] + 1.5 * self.bin_size
        frames[..., 2] = self.bin_size / 3
        return frames.reshape(-1, 3)


@dataclass(frozen=True)
class Points:
    """Keypoints anywhere, as (n, 3) float32 frames."""

    frames: np.ndarray


@dataclass(frozen=True)
class Keypoints:
    """Parts that cues describe one after another, and each keypoint's share of a histogram."""

    parts: tuple[Lattice | Points, ...]
    weights: np.ndarray
    width: int
    height: int

    @classmethod
    def evenly(cls, parts: tuple[Lattice | Points, ...], width: int, height: int) -> "Keypoints":
        count = sum(len(part.frames) for part in parts)
        return cls(parts, np.full(count, 1 / max(count, 1), np.float32), width, height)

    @cached_property
    def frames(self) -> np.ndarray:
        return np.concatenate([part.frames for part in self.parts])

    @cached_property
    def cells(self) -> np.ndarray:
        """(n, 2) uint8: x and y, in 240ths of the width and height."""
        cells = np.empty((len(self.frames), 2), np.uint8)
        for axis, side in enumerate((self.width, self.height)):
            cells[:, axis] = np.clip(
                self.frames[:, axis].astype(float) * CELLS / side, 0, CELLS - 1
            )
        return cells

    @property
    def pixels(self) -> tuple[np.ndarray, np.ndarray]:
        """The row and the column of the pixel nearest to each."""
        x, y = np.clip(self.frames[:, :2].round(), 0, (self.width - 1, self.height - 1)).T
        return y.astype(int), x.astype(int)
