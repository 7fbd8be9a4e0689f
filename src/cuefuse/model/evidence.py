"""Handing a class's score back, through every step, to the places that it came from."""

from typing import Any, NamedTuple

import numpy as np

from cuefuse.model.predictor import Predictor
from cuefuse.steps.roles import (
    Classifier,
    ImageContext,
    ImageStep,
    Placed,
    PlacesEvidence,
    SetStep,
    SharesEvidence,
    Words,
    stored_steps,
)
from cuefuse.steps.step import Step
from cuefuse.steps.training import Batch


class CueEvidence(NamedTuple):
    step: ImageStep
    #: Either is None if a step on the way is not additive.
    total: float | None
    placed: Placed | None


def cue_evidence(
    model: Predictor, image: ImageContext, batch: Batch, index: int
) -> list[CueEvidence]:
    """Return each cue's evidence for a class. `batch` holds the one image."""
    classifier, pick = model.classifier, np.arange(len(model.classes)) == index
    if not (shares := _shares(classifier, batch, pick.astype(float))):
        return [CueEvidence(step, None, None) for step in stored_steps(classifier)]
    # Attention's colour words have no share: they only weigh the shape words.
    return [
        CueEvidence(step, float(shares[step.key].sum()), _placed(step, image, shares[step.key]))
        for step in stored_steps(classifier)
        if step.key in shares
    ]


def _placed(step: ImageStep, image: ImageContext, evidence: np.ndarray) -> Placed | None:
    if isinstance(step, Words):
        by_keypoint = evidence.reshape(-1, step.words_a_keypoint).sum(axis=1)
        return Placed(image.output(step.sampler), by_keypoint)
    return step.place_evidence(image, evidence) if isinstance(step, PlacesEvidence) else None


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
