"""The parametric colour-naming model of Benavente, Vanrell and Baldrich (2008)."""

import cv2
import numpy as np

NAMES = (
    *("black", "blue", "brown", "grey", "green", "orange"),
    *("pink", "purple", "red", "white", "yellow"),
)

_LIGHTNESS_LIMITS = (31, 42, 51, 66, 76)
# For each band of lightness, the achromatic ellipse: centre a, b; semi-axes; degrees; slope.
_ELLIPSES = (
    (0.42, 0.25, 5.89, 7.47, 2.32, 9.84),
    (0.23, 0.66, 6.46, 7.87, 17.59, 6.03),
    (-0.12, 0.52, 5.38, 6.98, 19.58, 6.81),
    (-0.44, 1.08, 6.06, 7.50, 24.55, 7.32),
    (-0.57, 1.16, 5.37, 6.90, 24.75, 100),
    (-1.26, 1.81, 6.04, 7.39, -1.19, 100),
)
# For each band, the hue sectors in order: the degrees at which a name starts, and the slope there.
# fmt: off
_SECTORS = (
    {"red": (-2.24, 0.90), "brown": (33.45, 1.72), "green": (104.56, 0.84),
     "blue": (224.59, 1.95), "purple": (302.85, 1.01)},
    {"pink": (-15.72, 1.10), "red": (2.21, 0.52), "brown": (41.19, 5.00), "green": (96.87, 0.69),
     "blue": (210.46, 0.96), "purple": (301.52, 0.92)},
    {"red": (13.57, 1.00), "orange": (44.45, 0.57), "brown": (61.24, 0.52), "green": (96.65, 0.84),
     "blue": (199.38, 0.60), "purple": (301.76, 0.80), "pink": (337.37, 0.62)},
    {"red": (26.52, 0.94), "orange": (32.99, 0.75), "yellow": (80.12, 0.48), "green": (95.67, 0.73),
     "blue": (198.32, 0.64), "purple": (301.23, 0.76), "pink": (326.08, 5.00)},
    {"orange": (25.75, 2.00), "yellow": (74.15, 0.84), "green": (102.27, 0.86),
     "blue": (188.57, 0.74), "purple": (299.17, 0.47), "pink": (327.45, 1.74)},
    {"orange": (25.74, 1.03), "yellow": (72.44, 0.79), "green": (106.24, 0.96),
     "blue": (190.05, 0.90), "purple": (300.57, 0.60), "pink": (327.63, 1.93)},
)
# fmt: on


def memberships(rgb: np.ndarray) -> np.ndarray:
    """Return (n, 11) fractions of `NAMES` for (n, 3) sRGB colours from 0 to 255."""
    lab = cv2.cvtColor((rgb[None] / 255).astype(np.float32), cv2.COLOR_RGB2Lab)[0].astype(float)
    fractions = np.zeros((len(lab), len(NAMES)))
    bands = np.searchsorted(_LIGHTNESS_LIMITS, lab[:, 0])
    for band in range(len(_ELLIPSES)):
        fractions[bands == band] = _chromatic(band, lab[bands == band, 1], lab[bands == band, 2])
    rest = np.maximum(0, 1 - fractions.sum(axis=1))
    lit, bright = _sigmoid(0.714 * (lab[:, 0] - 28.28)), _sigmoid(0.307 * (lab[:, 0] - 79.65))
    for name, share in (("black", 1 - lit), ("grey", lit * (1 - bright)), ("white", bright)):
        fractions[:, NAMES.index(name)] = rest * share
    return fractions / fractions.sum(axis=1, keepdims=True)


def _chromatic(band: int, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    centre_a, centre_b, first_axis, second_axis, tilt, slope = _ELLIPSES[band]

    def beyond(degrees: float) -> np.ndarray:
        angle = np.radians(degrees)
        return (b - centre_b) * np.cos(angle) - (a - centre_a) * np.sin(angle)

    radius = (beyond(tilt - 90) / first_axis) ** 2 + (beyond(tilt) / second_axis) ** 2
    coloured = _sigmoid(slope * (radius - 1))
    fractions = np.zeros((len(a), len(NAMES)))
    edges = [_sigmoid(steep * beyond(start)) for start, steep in _SECTORS[band].values()]
    for name, start, end in zip(_SECTORS[band], edges, edges[1:] + edges[:1], strict=True):
        fractions[:, NAMES.index(name)] = coloured * start * (1 - end)
    return fractions


def _sigmoid(value: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(value / 2)
