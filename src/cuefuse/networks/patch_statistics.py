"""Vectors of a network's patches that need no dictionary, and so are the same in every split."""

import hashlib
from functools import cache

import numpy as np
from pydantic import Field

from cuefuse.graphs.runtime import in_graph
from cuefuse.graphs.tensor import Array, byte_matmul
from cuefuse.images.resampling import by_area
from cuefuse.networks.tokens import ZERO, OfOneView
from cuefuse.steps.attribution import Placed, per_unit
from cuefuse.steps.roles import ImageContext, Vectors

# In OpenCV's Lab, less 128: five greys, and eight hues at two lightnesses and two chromas.
_HUES = np.arange(8) * np.pi / 4 + 0.4
_GREYS = [(lightness, 0, 0) for lightness in (-110, -60, 0, 60, 110)]
_TINTS = [(L, c * np.cos(h), c * np.sin(h)) for L in (-60, 20) for c in (22, 55) for h in _HUES]
_SPREADS = np.array([35, 12, 12], np.float32)
_PALETTE = np.array(_GREYS + _TINTS, np.float32) / _SPREADS
_SPOTS_A_SIDE = 4
_TO_XYZ = np.array([[0.4125, 0.3576, 0.1804], [0.2127, 0.7152, 0.0722], [0.0193, 0.1192, 0.9502]])
_TO_LAB = np.array([[0, 116 * 2.55, 0], [500, -500, 0], [0, 200, -200]])


class RandomWords(OfOneView, Vectors):
    """For each of many fixed directions, the root of how far the patches' tokens pass a threshold.

    Few tokens pass any one, so a rare part of the image counts as it does in a bag of words.
    """

    signed = is_traced = True

    size: int = Field(2048, ge=1, le=65535, description="The number of directions.")
    threshold: float = Field(2.5, ge=0, description="In deviations of a token along a direction.")

    @property
    def meaning(self) -> str:
        return "which parts occur, wherever they are"

    @property
    def length(self) -> int:
        return self.size

    def apply(self, image: ImageContext) -> np.ndarray:
        return _rooted(self._excess(image).sum(axis=0))

    def attribute_to_keypoints(self, image: ImageContext, attribution: np.ndarray) -> Placed:
        excess = self._excess(image)
        return Placed(self.patches(image), excess @ per_unit(attribution, excess.sum(axis=0)))

    def _excess(self, image: ImageContext) -> np.ndarray:
        signs, length = _directions(self.network.dimension, self.size), self.network.typical_length
        at_threshold = (ZERO * signs.sum(axis=0) + self.threshold * length).astype(np.float32)
        return np.maximum(byte_matmul(self.token_rows(image)[1:], signs) - at_threshold, 0) / length


class ColourCovariance(OfOneView, Vectors):
    """How the patches' tokens vary with their colours: what has which colour. In signed roots."""

    signed = is_traced = True

    spread: float = Field(
        0.3, ge=0.1, description="Favour the middle by a Gaussian of this share of each side."
    )

    @property
    def meaning(self) -> str:
        return "which part has which colour"

    @property
    def length(self) -> int:
        return self.network.dimension * len(_PALETTE)

    def apply(self, image: ImageContext) -> np.ndarray:
        colours = self._colours(image)
        # In a picture of one colour the covariance is mere rounding, and must not be scaled up.
        has_contrast = (colours.max(axis=0) - colours.min(axis=0)).max() > 1e-6
        return _rooted((self._deviations(image).T @ colours).ravel()) * has_contrast

    def attribute_to_keypoints(self, image: ImageContext, attribution: np.ndarray) -> Placed:
        """A value's attribution goes to the patches that pull it the way that it went."""
        deviations, colours = self._deviations(image), self._colours(image)
        signs, placed = np.sign(deviations.T @ colours), np.zeros(len(colours))
        for sign in (1, -1):
            pulls = np.maximum(sign * deviations, 0).astype(float)
            won = np.where(signs == sign, attribution.reshape(signs.shape), 0)
            placed += ((pulls @ per_unit(won, pulls.T @ colours)) * colours).sum(axis=1)
        # In a flat picture a value may be mere rounding, which no patch pulls.
        return Placed(
            self.patches(image), placed + (attribution.sum() - placed.sum()) / len(placed)
        )

    def _deviations(self, image: ImageContext) -> np.ndarray:
        tokens, weights = self.patch_tokens(image), self.central_weights(self.spread)
        return (tokens - weights @ tokens / weights.sum()) * weights[:, None]

    def _colours(self, image: ImageContext) -> np.ndarray:
        return patch_colours(self.network.seen(image, self.view), self.network.patches_a_side)


@in_graph
def patch_colours(square: Array, count: int) -> Array:
    """Return (patches, colours) fractions of the palette's colours, in `count` patches a side."""
    side = _SPOTS_A_SIDE * count
    lab = _lab(by_area(square, side, side).reshape(side * side, 3)) / _SPREADS
    closeness = lab @ _PALETTE.T - np.square(_PALETTE).sum(axis=1) / 2
    # The floor keeps numbers clear of the denormal range, where products are slow.
    powers = np.exp(np.maximum(closeness - closeness.max(axis=1, keepdims=True), -30))
    fractions = powers / powers.sum(axis=1, keepdims=True)
    rows = fractions.reshape(count, _SPOTS_A_SIDE, side * len(_PALETTE)).mean(axis=1)
    return rows.reshape(count**2, _SPOTS_A_SIDE, len(_PALETTE)).mean(axis=1)


def _lab(rgb: Array) -> Array:
    """From rows of sRGB to CIELab, in the whole numbers of OpenCV's bytes less 128."""
    values = rgb / 255
    linear = np.where(values > 0.04045, ((values + 0.055) / 1.055) ** 2.4, values / 12.92)
    xyz = linear @ (_TO_XYZ.T / _TO_XYZ.sum(axis=1))
    roots = np.where(xyz > 0.008856, xyz ** (1 / 3), 7.787 * xyz + 16 / 116)
    return np.rint(roots @ _TO_LAB.T - np.array([16 * 2.55 + 128, 0, 0]))


@cache
def _directions(width: int, count: int) -> np.ndarray:
    """Return signs from a hash, which no release of NumPy changes."""
    bits = np.frombuffer(hashlib.shake_128(b"random words").digest(width * count), np.uint8) & 1
    return bits.reshape(width, count).astype(np.int8) * 2 - 1


def _rooted(values: np.ndarray) -> np.ndarray:
    roots = np.sign(values) * np.sqrt(np.abs(values))
    return roots / np.maximum(np.linalg.norm(roots), 1e-12)
