"""An image at its working size, with the derived bands that samplers and cues share."""

from functools import cached_property
from typing import Any

import cv2
import numpy as np

# Jobs, not libraries, divide the processors.
cv2.setNumThreads(1)

BASE_SIGMA = 1.2
LEVELS_PER_OCTAVE = 3
_CAMERA_SIGMA = 0.5
_SMALLEST_OCTAVE = 12
# In grey levels. Satellite tiles of open water, which are no blanks, vary by 7.
_FLAT_LEVELS, _NOISE_LEVELS = 4, 16


def blur(bands: np.ndarray, sigma: float) -> np.ndarray:
    """Blur by a Gaussian cut at three deviations, replicating the border."""
    side = 2 * int(np.ceil(3 * sigma)) + 1
    return cv2.GaussianBlur(bands, (side, side), sigma, borderType=cv2.BORDER_REPLICATE)


def level_sigma(level: Any) -> Any:
    """The blur of a level, in the pixels of its own octave."""
    return BASE_SIGMA * 2 ** (level / LEVELS_PER_OCTAVE)


class ScaleSpace:
    """Ever more blurred copies of an image, made on demand. Octave o keeps every 2**o-th pixel."""

    def __init__(self, bands: np.ndarray) -> None:
        self.bands = bands
        self.n_octaves = max(1, int(np.log2(min(bands.shape[:2]) / _SMALLEST_OCTAVE)) + 1)
        self._levels: dict[tuple[int, int], np.ndarray] = {}
        self._blurred: dict[float, np.ndarray] = {}

    def level(self, octave: int, level: int) -> np.ndarray:
        if (octave, level) not in self._levels:
            self._levels[octave, level] = self._compute(octave, level)
        return self._levels[octave, level]

    def blurred(self, sigma: float) -> np.ndarray:
        """The image at full size, blurred by a further `sigma`."""
        if sigma not in self._blurred:
            self._blurred[sigma] = blur(self.bands, sigma) if sigma else self.bands
        return self._blurred[sigma]

    def _compute(self, octave: int, level: int) -> np.ndarray:
        if level:
            extra = np.sqrt(level_sigma(level) ** 2 - level_sigma(level - 1) ** 2)
            return blur(self.level(octave, level - 1), extra)
        if octave:
            return np.ascontiguousarray(self.level(octave - 1, LEVELS_PER_OCTAVE)[::2, ::2])
        return blur(self.bands, np.sqrt(BASE_SIGMA**2 - _CAMERA_SIGMA**2))


class Picture:
    """Pixels as (height, width, 3) uint8 sRGB."""

    def __init__(self, rgb: np.ndarray) -> None:
        self.rgb = np.require(rgb, np.uint8, ["C", "W"])
        #: Results that no split changes, by their step's key.
        self.results: dict[str, Any] = {}

    @property
    def height(self) -> int:
        return self.rgb.shape[0]

    @property
    def width(self) -> int:
        return self.rgb.shape[1]

    @cached_property
    def is_grey(self) -> bool:
        red, green, blue = cv2.split(self.rgb)
        return np.array_equal(red, green) and np.array_equal(red, blue)

    @property
    def is_blank(self) -> Any:
        """Whether it is one colour, or black or white but for the noise of a sensor."""
        # Row by row first, which is many times faster.
        lows = self.rgb.min(axis=0).min(axis=0).astype(np.int32)
        highs = self.rgb.max(axis=0).max(axis=0).astype(np.int32)
        is_flat = (highs - lows).max() <= _FLAT_LEVELS
        return is_flat | (highs.max() <= _NOISE_LEVELS) | (lows.min() >= 255 - _NOISE_LEVELS)

    @cached_property
    def colour(self) -> ScaleSpace:
        """RGB from 0 to 1."""
        return ScaleSpace(np.multiply(self.rgb, np.float32(1 / 255), dtype=np.float32))

    @cached_property
    def grey(self) -> ScaleSpace:
        """Luma from 0 to 1."""
        return ScaleSpace(cv2.cvtColor(self.colour.bands, cv2.COLOR_RGB2GRAY))
