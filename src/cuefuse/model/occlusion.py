"""Approximate evidence, for the classifiers whose score is no sum over places."""

from dataclasses import replace

import cv2
import numpy as np

from cuefuse.model.predictor import Encoded, Predictor
from cuefuse.steps.picture import Picture
from cuefuse.steps.roles import ImageContext, ImageStep, dictionaries, stored_form

_PLACES_A_SIDE = 8


def by_occlusion(
    model: Predictor, image: ImageContext, encoded: Encoded, step: ImageStep, index: int
) -> np.ndarray:
    """Hide one place after another from one cue, and see how far the class's score falls."""
    size, variants = (image.picture.width, image.picture.height), [encoded]
    for place in np.eye(_PLACES_A_SIDE**2, dtype=np.float32):
        # With its neighbours: an object's parts say the same, so hiding one alone loses little.
        around = cv2.dilate(place.reshape(_PLACES_A_SIDE, -1), np.ones((3, 3)))
        hidden = ImageContext(_hidden(image, step, cv2.resize(around, size)), model.states)
        variants.append(encoded | {step.key: stored_form(hidden.output(step))})
    whole, *scores = model.scores(variants)[:, index]
    losses = (whole - np.array(scores)).reshape(_PLACES_A_SIDE, -1)
    return cv2.resize(losses, size, interpolation=cv2.INTER_CUBIC)


def _hidden(image: ImageContext, step: ImageStep, mask: np.ndarray) -> Picture:
    """Take the weight from the keypoints under a mask; without keypoints, paint over it."""
    picture, samplers = image.picture, [dictionary.cue.sampler for dictionary in dictionaries(step)]
    if not samplers:
        plain = np.median(picture.rgb, axis=(0, 1))
        return Picture(np.rint(picture.rgb + mask[..., None] * (plain - picture.rgb)))
    hidden = Picture(picture.rgb)
    hidden.results |= picture.results
    for sampler in samplers:
        keypoints = image.output(sampler)
        weights = keypoints.weights * (1 - mask[keypoints.pixels])
        hidden.results[sampler.key] = replace(keypoints, weights=weights / (weights.sum() or 1))
    return hidden
