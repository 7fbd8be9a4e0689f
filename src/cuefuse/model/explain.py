"""Where in an image each cue found its evidence."""

import cv2
import numpy as np

from cuefuse.images.loading import ImageLike
from cuefuse.model.evidence import cue_evidence
from cuefuse.model.explanation import Evidence, Explanation
from cuefuse.model.occlusion import by_occlusion
from cuefuse.model.predictor import Predictor
from cuefuse.steps.names import type_name
from cuefuse.steps.roles import Placed


def explain(model: Predictor, source: ImageLike, label: str | None) -> Explanation:
    image, classifier = model.open(source), model.classifier
    encoded = model.encode(image)
    batch, outputs = model.batch([encoded]), model.outputs([encoded])
    scores, decisions = outputs.scores, model.rule.decide(outputs)
    (probabilities,) = decisions.probabilities
    # Of one class, the question is always where the image is unusual.
    likeliest = 1 if model.is_one_class else int(probabilities.argmax())
    index = likeliest if label is None else model.rule.class_index(label)

    cues, tokens = [], []
    for step, total, placed in cue_evidence(model, image, batch, index):
        name = model.step_names.get(step.key, type_name(step))
        if placed is None:
            cues.append(
                Evidence(name, by_occlusion(model, image, encoded, step, index), False, total)
            )
            continue
        heat = _spread(placed)
        if has_place := placed.placeless is None or len(placed.evidence) > 1 or heat.any():
            cues.append(Evidence(name, heat, True, float(placed.evidence.sum())))
        if placed.placeless is not None:
            name = f"{name}'s class token" if has_place else name
            tokens.append(Evidence(name, np.zeros_like(heat), False, placed.placeless, False))
    bias = (
        None if (cues + tokens)[0].total is None else float(batch.state(classifier)["bias"][index])
    )
    facts = (model.classes[index], float(probabilities[index]), float(scores[0, index]), bias)
    is_unknown = bool(decisions.is_unknown[0])
    answer = model.classes[decisions.given[0].argmax()] if model.is_one_class else None
    return Explanation(image.picture.rgb, *facts, cues + tokens, is_unknown, answer)


def _spread(placed: Placed) -> np.ndarray:
    """Lay keypoints' evidence on the image and smooth it, losing none at the border."""
    heat = np.zeros((placed.keypoints.height, placed.keypoints.width))
    np.add.at(heat, placed.keypoints.pixels, placed.evidence)
    return cv2.GaussianBlur(heat, (0, 0), max(heat.shape) / 35, borderType=cv2.BORDER_REFLECT)
