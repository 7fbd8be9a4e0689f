"""SIFT on three colour channels, which binds shape to colour at the pixel."""

from typing import Literal

import cv2
import numpy as np
from pydantic import Field

from cuefuse.cues.gradients import polar_gradient
from cuefuse.cues.sift import LENGTH, Sift, grey_gradient, normalise, pool
from cuefuse.steps.keypoints import Lattice, Points
from cuefuse.steps.roles import ImageContext

_OPPONENT_AXES = np.array([[1, -1, 0], [1, 1, -2], [1, 1, 1]]) / np.sqrt([[2], [6], [3]])
_DARKEST = 0.02
# Far below one grey level, and far above rounding noise, which must not be scaled up to length 1.
_NOISE = 1e-5


class ColourSift(Sift):
    """OpponentSIFT, C-SIFT or HSV-SIFT (van de Sande et al. 2010): a block for each channel."""

    needs_colour = True

    space: Literal["opponent", "c", "hsv"] = Field(
        "opponent", description="O1, O2, O3; or O1/O3, O2/O3, O3; or H, S, V."
    )
    normalise: Literal["blocks", "whole"] = Field(
        "blocks",
        description="`whole` keeps how strong each channel's edges are beside the others'.",
    )
    wrap_hue: bool = Field(
        True, description="Treat hue as an angle, so that red has no false edge."
    )

    @property
    def dimension(self) -> int:
        return 384

    def describe(self, image: ImageContext, part: Lattice | Points) -> np.ndarray:
        # O3 is sqrt(3) times the mean intensity.
        gain = 1.0 if self.space == "hsv" else 3**0.5
        if image.picture.is_grey:
            # The same result for a third of the work.
            (plain,), area = pool(image.picture.grey, part, grey_gradient, self.upright)
            blocks = [np.zeros_like(plain), np.zeros_like(plain), gain * plain]
        else:
            blocks, area = pool(image.picture.colour, part, self._gradients, self.upright)
        visible = blocks[2] @ np.ones(128, np.float32) >= gain * self.min_contrast * area
        floor = np.where(visible, _NOISE * area, np.float32(np.inf))
        if self.normalise == "whole":
            return normalise(np.hstack(blocks), floor, self.root, LENGTH, 127.0)
        return np.hstack([normalise(b, floor, self.root, LENGTH / 3**0.5, 127.0) for b in blocks])

    def _gradients(self, rgb: np.ndarray) -> list[np.ndarray]:
        if self.space == "hsv":
            hue, *rest = cv2.split(cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV))
            hue_gradient = polar_gradient(hue / np.float32(360), float(self.wrap_hue))
            return [hue_gradient, *(polar_gradient(plane, 0.0) for plane in rest)]
        first, second, intensity = cv2.split(cv2.transform(rgb, _OPPONENT_AXES))
        if self.space == "c":
            light = np.maximum(intensity, np.float32(_DARKEST))
            first, second = first / light, second / light
        return [polar_gradient(plane, 0.0) for plane in (first, second, intensity)]
