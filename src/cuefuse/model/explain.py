"""Where in an image each cue found its evidence."""

from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from cuefuse.core.picture import Picture
from cuefuse.core.roles import (
    Classifier,
    ImageContext,
    ImageStep,
    SetStep,
    SharesEvidence,
    Words,
    dictionaries,
    stored_form,
    stored_steps,
)
from cuefuse.core.step import Step
from cuefuse.core.training import Batch
from cuefuse.datasets.images import ImageLike
from cuefuse.model.explanation import Evidence, Explanation
from cuefuse.model.predictor import Encoded, Predictor
from cuefuse.settings.registry import type_name

_PLACES_A_SIDE = 8


def explain(model: Predictor, source: ImageLike, label: str | None) -> Explanation:
    image, classifier = model.open(source), model.classifier
    encoded = model.encode(image)
    batch = model.batch([encoded])
    scores = batch.output(classifier)
    probabilities = model.probabilities(scores)[0]
    index = int(probabilities.argmax()) if label is None else model.classes.index(label)

    shares, steps = (
        _shares(classifier, batch, np.eye(len(probabilities))[index]),
        stored_steps(classifier),
    )
    cues = []
    # Attention's colour words have no share: they only weigh the shape words.
    for step in (step for step in steps if step.key in shares or not shares):
        if shares and isinstance(step, Words):
            evidence = shares[step.key].reshape(-1, step.words_a_keypoint).sum(axis=1)
            heat = _spread(evidence, image.output(step.sampler).frames, image.picture)
        else:
            heat = _by_hiding(model, image, encoded, step, index)
        name = model.step_names.get(step.key, type_name(step))
        total = float(shares[step.key].sum()) if shares else None
        cues.append(Evidence(name, heat, bool(shares) and isinstance(step, Words), total))
    bias = float(batch.state(classifier)["bias"][index]) if shares else None
    facts = (model.classes[index], float(probabilities[index]), float(scores[0, index]), bias)
    return Explanation(image.picture.rgb, *facts, cues)


def _shares(classifier: Classifier, batch: Batch, pick: np.ndarray) -> dict[str, Any]:
    """Hand a score back to keypoints or vectors. Empty if a step on the way is not additive."""
    shares: dict[str, Any] = {}
    waiting: list[tuple[Step, Any]] = [(classifier, pick)]
    while waiting:
        step, evidence = waiting.pop()
        if not isinstance(step, SetStep):
            shares[step.key] = shares.get(step.key, 0) + evidence
            continue
        if not isinstance(step, SharesEvidence):
            return {}
        if (parts := step.share_evidence(batch.state(step), batch, evidence)) is None:
            return {}
        waiting += parts
    return shares


def _spread(evidence: np.ndarray, frames: np.ndarray, picture: Picture) -> np.ndarray:
    """Lay keypoints' evidence on the image and smooth it, losing none at the border."""
    heat = np.zeros((picture.height, picture.width))
    np.add.at(heat, _pixels(frames, picture), evidence)
    return cv2.GaussianBlur(heat, (0, 0), max(heat.shape) / 35, borderType=cv2.BORDER_REFLECT)


def _by_hiding(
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
        weights = keypoints.weights * (1 - mask[_pixels(keypoints.frames, picture)])
        hidden.results[sampler.key] = replace(keypoints, weights=weights / (weights.sum() or 1))
    return hidden


def _pixels(frames: np.ndarray, picture: Picture) -> tuple[np.ndarray, np.ndarray]:
    x, y = np.clip(frames[:, :2].round(), 0, (picture.width - 1, picture.height - 1)).astype(int).T
    return y, x
