"""The sample of descriptors that a dictionary learns from."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from cuefuse.steps.roles import Cue, Dictionary, ImageContext
from cuefuse.steps.step import State


def draw_descriptors(image: ImageContext, cue: Cue, count: int, seed: int) -> np.ndarray:
    """Draw descriptors by their keypoints' weights, in an order of which any start is a sample.

    Returns (at most count, dimension + 2) uint8, ending in each keypoint's x and y cell.
    """
    keypoints = image.output(cue.sampler)
    waits = np.random.default_rng(seed).exponential(size=len(keypoints.weights))
    drawn = np.argsort(waits / keypoints.weights)[:count]
    return np.hstack([image.output(cue)[drawn], keypoints.cells[drawn]])


def learn_from(step: Dictionary, samples: Mapping[str, np.ndarray], images: Sequence[str]) -> State:
    """Learn from an equal share of each image's sample."""
    each = math.ceil(step.samples / len(images))
    return step.learn(np.concatenate([samples[image][:each] for image in images])[: step.samples])
