"""A picture as a network takes it, and where its patches then lie in the picture."""

from typing import Literal

import numpy as np

from cuefuse.graphs.runtime import in_graph
from cuefuse.graphs.tensor import Array
from cuefuse.images.resampling import by_area, warped
from cuefuse.keypoints.samplers import CENTRAL_SHARE

#: ImageNet's.
MEAN, DEVIATION = np.array([(0.485, 0.456, 0.406), (0.229, 0.224, 0.225)])
# Rounded once. An int8 network amplifies the last bits, so stored models depend on them.
_STANDARDISED = ((np.arange(256)[:, None] / 255 - MEAN) / DEVIATION).T.astype(np.float32)
# A foveated view keeps a central square of this share of the short side undistorted, and shrinks
# the margins so many times more. A squarer picture may be a tile, and keeps more: at last, all.
_FOVEA, _SHRINKING = 0.8, 3
#: How much larger the middle of a central or a foveated view is than in a squeezed square.
MOST_MAGNIFICATION = max(1 / CENTRAL_SHARE, _SHRINKING / (1 + (_SHRINKING - 1) * _FOVEA))

View = Literal["squeezed", "centre", "foveated"]


@in_graph
def standardised(square: Array) -> Array:
    """Return (1, 3, side, side) float32."""
    levels = square.transpose(2, 0, 1).astype(np.int32).reshape(3, -1)
    values = square.graph.op("GatherElements", _STANDARDISED, levels, axis=1)
    return values.reshape(1, 3, *square.shape[:2])


@in_graph
def square_view(rgb: Array, side: int, view: View) -> Array:
    """Return (side, side, 3) uint8."""
    if view == "squeezed":
        return by_area(rgb, side, side).reshape(side, side, 3)
    borders = places_in_picture(np.arange(side + 1), rgb.shape[1::-1], side, view)
    return warped(rgb, borders[0], borders[1])


def network_input(rgb: np.ndarray, side: int, view: View = "squeezed") -> np.ndarray:
    return standardised(square_view(rgb, side, view))


def places_in_picture(places: np.ndarray, size: tuple[Array, ...], side: int, view: View) -> Array:
    """Return (2, places): where places along a view's sides lie across and down the picture.

    A margin of the picture is cut off by the central view, and fills a band of the foveated one.
    """
    lengths = np.stack(size)[:, None]
    short, long = lengths.min(), lengths.max()
    middle = short * (CENTRAL_SHARE if view == "centre" else np.maximum(_FOVEA, short / long))
    margin = (lengths - middle) / 2
    band = np.minimum(np.rint(side * margin / (_SHRINKING * middle + 2 * margin)), side // 2 - 1)
    band = band * (view == "foveated")
    margin = margin if view == "centre" else np.where(band < 1, 0, margin)
    inner = np.minimum(np.maximum(places, band), side - band)
    in_middle = (inner - band) * (lengths - 2 * margin) / (side - 2 * band)
    return margin + in_middle + (places - inner) * margin / np.maximum(band, 1)
