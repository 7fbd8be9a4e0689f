"""A cheap guess at where the object is: colours common in the middle, and rare at the border."""

from dataclasses import replace

import cv2
import numpy as np
from pydantic import Field, NonNegativeFloat

from cuefuse.steps.keypoints import CELLS, Keypoints
from cuefuse.steps.roles import ImageContext, Sampler

_SIDE, _BLUR = 96, 1.5
_LAB_BINS = (8, 32, 32)
# The background keeps a little weight, since the guess can be wrong.
_FLOOR = 0.02

_OFFSETS = (np.arange(_SIDE) + 0.5) / _SIDE - 0.5
_MIDDLE = np.exp((_OFFSETS[:, None] ** 2 + _OFFSETS**2) / (-2 * 0.2**2))
_BORDER = np.maximum(abs(_OFFSETS[:, None]), abs(_OFFSETS)) > 0.4


class Foreground(Sampler):
    """Favours the keypoints whose colour is commoner in the middle than at the border."""

    keypoints: Sampler = Field(
        description="The keypoints to weigh. A grey image's stay as they are."
    )
    power: NonNegativeFloat = Field(3.0, description="Strength of the preference; 0 ignores it.")

    def apply(self, image: ImageContext) -> Keypoints:
        keypoints = image.output(self.keypoints)
        if image.picture.is_grey:
            return keypoints
        x, y = (keypoints.cells.astype(int) * _SIDE // CELLS).T
        weights = keypoints.weights * (
            _FLOOR + _object_probability(image.picture.rgb)[y, x] ** self.power
        )
        return replace(keypoints, weights=(weights / weights.sum()).astype(np.float32))


def _object_probability(rgb: np.ndarray) -> np.ndarray:
    """Return (96, 96) p(middle | colour), a little blurred."""
    small = cv2.resize(rgb, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    lab = cv2.cvtColor(small, cv2.COLOR_RGB2Lab).astype(int) * _LAB_BINS // 256
    colours = np.ravel_multi_index(tuple(lab.transpose(2, 0, 1)), _LAB_BINS)
    middle, border = (_histogram(colours, region)[colours] for region in (_MIDDLE, _BORDER))
    return cv2.GaussianBlur(middle / (middle + border), (0, 0), _BLUR)


def _histogram(colours: np.ndarray, region: np.ndarray) -> np.ndarray:
    """Each bin shares a tenth with either neighbour, so that near colours count as alike."""
    counted = np.bincount(colours.ravel(), region.ravel() / region.sum(), np.prod(_LAB_BINS))
    fractions: np.ndarray = counted.reshape(_LAB_BINS)
    for size in _LAB_BINS:
        spread = 0.8 * np.eye(size) + 0.1 * (np.eye(size, k=1) + np.eye(size, k=-1))
        fractions = np.tensordot(fractions, spread, (0, 0))
    return fractions.ravel()
