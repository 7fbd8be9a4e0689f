"""A picture as a network takes it."""

import cv2
import numpy as np
from PIL import Image

from cuefuse.keypoints.samplers import CENTRAL_SHARE

#: ImageNet's.
MEAN, DEVIATION = np.array([(0.485, 0.456, 0.406), (0.229, 0.224, 0.225)])


def network_input(rgb: np.ndarray, side: int, centre: bool = False) -> np.ndarray:
    """Return (1, 3, side, side) float32: the whole picture squeezed, or its central square."""
    if centre:
        middle, half = np.array(rgb.shape[1::-1]) / 2, CENTRAL_SHARE * min(rgb.shape[:2]) / 2
        box = (*(middle - half), *(middle + half))
        square = Image.fromarray(rgb).resize((side, side), Image.Resampling.BICUBIC, box)
    else:
        square = cv2.resize(rgb, (side, side), interpolation=cv2.INTER_AREA)
    standardised = (np.asarray(square) / 255 - MEAN) / DEVIATION
    return standardised.transpose(2, 0, 1)[None].astype(np.float32, order="C")
