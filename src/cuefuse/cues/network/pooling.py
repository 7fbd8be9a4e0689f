"""A vision transformer's tokens as one vector, and that vector's evidence back on its patches."""

import numpy as np

from cuefuse.keypoints.samplers import Tiling
from cuefuse.steps.keypoints import Keypoints
from cuefuse.steps.roles import ImageContext, Placed


def pooled(tokens: np.ndarray) -> np.ndarray:
    """Return the first token and the mean of the others, together of length 1."""
    halves = np.stack([tokens[0], tokens[1:].mean(axis=0)])
    return (halves / np.linalg.norm(halves, axis=1, keepdims=True)).ravel() * 0.5**0.5


def without_place(image: ImageContext, evidence: np.ndarray) -> Placed:
    return Placed(image.output(Tiling(divisions=(1,))), np.zeros(1), float(evidence.sum()))


def place_on_patches(tokens: np.ndarray, patches: Keypoints, evidence: np.ndarray) -> Placed:
    """The last tokens are the patches'. The class token, and any registers, have no place.

    The mean is only scaled, so a value's evidence vanishes with the sum that it is divided by.
    """
    others, of_mean = tokens[1:].astype(float), evidence[tokens.shape[1] :]
    sums = others.sum(axis=0)
    placed = others[-len(patches.weights) :] @ (of_mean / np.where(sums, sums, np.inf))
    return Placed(patches, placed, float(evidence.sum() - placed.sum()))
