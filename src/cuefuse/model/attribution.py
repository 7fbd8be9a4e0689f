"""Handing a class's score back, through every step, to the places that it came from."""

from dataclasses import replace
from typing import Any, NamedTuple

import cv2
import numpy as np

from cuefuse.model.predictor import Encoded, Predictor
from cuefuse.steps.attribution import AttributesToInputs, AttributesToKeypoints, Placed
from cuefuse.steps.picture import Picture
from cuefuse.steps.roles import (
    Classifier,
    Cue,
    ImageContext,
    ImageStep,
    SetStep,
    Words,
    dictionaries,
    stored_form,
    stored_steps,
)
from cuefuse.steps.step import Step
from cuefuse.steps.training import Batch

_PLACES_A_SIDE = 8


class CueAttribution(NamedTuple):
    step: ImageStep
    #: Either is None if a step on the way is not additive.
    total: float | None
    placed: Placed | None


def cue_attribution(
    model: Predictor, image: ImageContext, batch: Batch, index: int
) -> list[CueAttribution]:
    """Return each cue's attribution to a class. `batch` holds the one image."""
    classifier, pick = model.classifier, np.arange(len(model.classes)) == index
    if not (attributions := _attributions(classifier, batch, pick.astype(float))):
        return [CueAttribution(step, None, None) for step in stored_steps(classifier)]
    # Attention's colour words have no share: they only weigh the shape words.
    return [
        CueAttribution(
            step, float(attributions[step.key].sum()), _placed(step, image, attributions[step.key])
        )
        for step in stored_steps(classifier)
        if step.key in attributions
    ]


def _placed(step: ImageStep, image: ImageContext, attribution: np.ndarray) -> Placed | None:
    if isinstance(step, Cue):
        keypoints = image.output(step.sampler)
        spacing = (keypoints.width * keypoints.height / max(len(keypoints.weights), 1)) ** 0.5
        return Placed(keypoints, attribution[: len(keypoints.weights)], spacing=spacing)
    if isinstance(step, Words):
        by_keypoint = attribution.reshape(-1, step.words_a_keypoint).sum(axis=1)
        return Placed(image.output(step.sampler), by_keypoint)
    return (
        step.attribute_to_keypoints(image, attribution)
        if isinstance(step, AttributesToKeypoints)
        else None
    )


def _attributions(classifier: Classifier, batch: Batch, pick: np.ndarray) -> dict[str, Any]:
    """Hand a score back to keypoints or vectors. Empty if a step on the way is not additive."""
    attributions: dict[str, Any] = {}
    waiting: list[tuple[Step, Any]] = [(classifier, pick)]
    while waiting:
        step, attribution = waiting.pop()
        if not isinstance(step, SetStep):
            attributions[step.key] = attributions.get(step.key, 0) + attribution
            continue
        if not isinstance(step, AttributesToInputs):
            return {}
        if (parts := step.attribute_to_inputs(batch.state(step), batch, attribution)) is None:
            return {}
        waiting += parts
    return attributions


def by_occlusion(
    model: Predictor, image: ImageContext, encoded: Encoded, step: ImageStep, index: int
) -> np.ndarray:
    """Hide one place after another from one cue, and see how far the class's score falls."""
    size, variants = (image.picture.width, image.picture.height), [encoded]
    for place in np.eye(_PLACES_A_SIDE**2, dtype=np.float32):
        # With its neighbours: an object's parts say the same, so occluding one alone loses little.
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
