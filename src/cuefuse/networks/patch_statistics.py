"""Vectors of a network's patches that need no dictionary, and so are the same in every split."""

import hashlib
from functools import cache

import cv2
import numpy as np
from pydantic import Field

from cuefuse.networks.tokens import OfOneView
from cuefuse.steps.attribution import Placed, per_unit
from cuefuse.steps.roles import ImageContext, Vectors

# In OpenCV's Lab, less 128: five greys, and eight hues at two lightnesses and two chromas.
_HUES = np.arange(8) * np.pi / 4 + 0.4
_GREYS = [(lightness, 0, 0) for lightness in (-110, -60, 0, 60, 110)]
_TINTS = [(L, c * np.cos(h), c * np.sin(h)) for L in (-60, 20) for c in (22, 55) for h in _HUES]
_SPREADS = np.array([35, 12, 12], np.float32)
_PALETTE = np.array(_GREYS + _TINTS, np.float32) / _SPREADS
_SPOTS_A_SIDE = 4


class RandomWords(OfOneView, Vectors):
    """For each of many fixed directions, the root of how far the patches' tokens pass a threshold.

    Few tokens pass any one, so a rare part of the image counts as it does in a bag of words.
    """

    signed = True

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
        reach = self.patch_tokens(image) @ _directions(self.network.dimension, self.size)
        return np.maximum(reach - np.float32(self.threshold), 0)


class ColourCovariance(OfOneView, Vectors):
    """How the patches' tokens vary with their colours: what has which colour. In signed roots."""

    signed = True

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
        return _rooted((self._deviations(image).T @ self._colours(image)).ravel())

    def attribute_to_keypoints(self, image: ImageContext, attribution: np.ndarray) -> Placed:
        """A value's attribution goes to the patches that pull it the way that it went."""
        deviations, colours = self._deviations(image), self._colours(image)
        signs, placed = np.sign(deviations.T @ colours), np.zeros(len(colours))
        for sign in (1, -1):
            pulls = np.maximum(sign * deviations, 0).astype(float)
            won = np.where(signs == sign, attribution.reshape(signs.shape), 0)
            placed += ((pulls @ per_unit(won, pulls.T @ colours)) * colours).sum(axis=1)
        return Placed(self.patches(image), placed)

    def _deviations(self, image: ImageContext) -> np.ndarray:
        tokens, weights = self.patch_tokens(image), self.central_weights(self.spread)
        return (tokens - weights @ tokens / weights.sum()) * weights[:, None]

    def _colours(self, image: ImageContext) -> np.ndarray:
        """Return (patches, colours) fractions of the palette's colours."""
        count = self.network.patches_a_side
        size = (_SPOTS_A_SIDE * count,) * 2
        spots = cv2.resize(self.network.seen(image, self.view), size, interpolation=cv2.INTER_AREA)
        lab = (cv2.cvtColor(spots, cv2.COLOR_RGB2Lab).reshape(-1, 3) - np.float32(128)) / _SPREADS
        closeness = _PALETTE @ lab.T - np.square(_PALETTE).sum(axis=1, keepdims=True) / 2
        # The floor keeps numbers clear of the denormal range, where products are slow.
        fractions = np.exp(np.maximum(closeness - closeness.max(axis=0), -30))
        fractions = (fractions / fractions.sum(axis=0)).T.reshape(
            count, _SPOTS_A_SIDE, count, _SPOTS_A_SIDE, -1
        )
        return fractions.mean(axis=(1, 3)).reshape(count**2, -1)


@cache
def _directions(width: int, count: int) -> np.ndarray:
    """Return signs from a hash, which no release of NumPy changes."""
    bits = np.frombuffer(hashlib.shake_128(b"random words").digest(width * count), np.uint8) & 1
    return bits.reshape(width, count) * np.float32(2) - 1


def _rooted(values: np.ndarray) -> np.ndarray:
    roots = np.copysign(np.sqrt(np.abs(values)), values)
    return roots / max(float(np.linalg.norm(roots)), 1e-12)
