"""A picture as a network takes it, and where its patches then lie in the picture."""

import itertools
from typing import Literal

import cv2
import numpy as np
from PIL import Image

from cuefuse.keypoints.samplers import CENTRAL_SHARE

#: ImageNet's.
MEAN, DEVIATION = np.array([(0.485, 0.456, 0.406), (0.229, 0.224, 0.225)])
# Rounded once. An 8-bit network amplifies the last bits, so stored models depend on them.
_STANDARDISED = ((np.arange(256)[:, None] / 255 - MEAN) / DEVIATION).T.astype(np.float32)
# A foveated view keeps a central square of this share of the short side undistorted, and shrinks
# the margins so many times more. A squarer picture may be a tile, and keeps more: at last, all.
_FOVEA, _SHRINKING = 0.8, 3
#: How much larger the middle of a central or a foveated view is than in a squeezed square.
MOST_MAGNIFICATION = max(1 / CENTRAL_SHARE, _SHRINKING / (1 + (_SHRINKING - 1) * _FOVEA))

View = Literal["squeezed", "centre", "foveated"]


def network_input(rgb: np.ndarray, side: int, view: View = "squeezed") -> np.ndarray:
    """Return (1, 3, side, side) float32."""
    return standardised(square_view(rgb, side, view))


def standardised(square: np.ndarray) -> np.ndarray:
    return np.stack([table.take(square[..., n]) for n, table in enumerate(_STANDARDISED)])[None]


def square_view(rgb: np.ndarray, side: int, view: View) -> np.ndarray:
    if view == "squeezed":
        return cv2.resize(rgb, (side, side), interpolation=cv2.INTER_AREA)
    picture, square = Image.fromarray(rgb), Image.new("RGB", (side, side))
    across, down = (
        list(itertools.pairwise(_knots(length, picture.size, side, view)))
        for length in picture.size
    )
    for ((left, x0), (right, x1)), ((top, y0), (bottom, y1)) in itertools.product(across, down):
        piece = picture.resize(
            (right - left, bottom - top), Image.Resampling.BICUBIC, (x0, y0, x1, y1)
        )
        square.paste(piece, (left, top))
    return np.asarray(square)


def patch_edges(
    length: int, sides: tuple[int, int], side: int, patch: int, view: View
) -> np.ndarray:
    """Return where the borders of the patches lie along one of the picture's axes."""
    return np.interp(
        np.arange(0, side + 1, patch), *np.transpose(_knots(length, sides, side, view))
    )


def _knots(length: int, sides: tuple[int, int], side: int, view: View) -> list[tuple[int, float]]:
    """Return pairs of a place in the view and in the picture. The scale is even between them."""
    share = CENTRAL_SHARE if view == "centre" else max(_FOVEA, min(sides) / max(sides))
    middle = share * min(sides)
    margin = (length - middle) / 2
    if view == "centre":
        return [(0, margin), (side, length - margin)]
    band = min(round(side * margin / (_SHRINKING * middle + 2 * margin)), side // 2 - 1)
    if view == "squeezed" or band < 1:
        return [(0, 0), (side, length)]
    return [(0, 0), (band, margin), (side - band, length - margin), (side, length)]
