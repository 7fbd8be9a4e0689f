"""Attribution maps: where in an image each cue's part of a score comes from."""

import cv2
import numpy as np

from cuefuse.images.loading import ImageLike
from cuefuse.model.attribution import by_occlusion, cue_attribution
from cuefuse.model.explanation import Attribution, Explanation
from cuefuse.model.predictor import Predictor
from cuefuse.steps.attribution import Placed
from cuefuse.steps.names import type_name

_WIDEST_BLUR = 12


def explain(model: Predictor, source: ImageLike, label: str | None) -> Explanation:
    image, classifier = model.open(source), model.classifier
    encoded = model.encode(image)
    batch, outputs = model.batch([encoded]), model.outputs([encoded])
    scores, decisions = outputs.scores, model.rule.decide(outputs)
    (probabilities,) = decisions.probabilities
    only = classifier.attributed_class
    likeliest = int(probabilities.argmax()) if only is None else only
    index = likeliest if label is None else model.rule.class_index(label)

    cues, tokens = [], []
    for step, total, placed in cue_attribution(model, image, batch, index):
        name = model.step_names.get(step.key, type_name(step))
        if placed is None:
            cues.append(
                Attribution(name, by_occlusion(model, image, encoded, step, index), False, total)
            )
            continue
        heat = _spread(placed)
        if has_place := placed.placeless is None or len(placed.attribution) > 1 or heat.any():
            cues.append(Attribution(name, heat, True, float(placed.attribution.sum())))
        if placed.placeless is not None:
            name = f"{name}'s class token" if has_place else name
            tokens.append(Attribution(name, np.zeros_like(heat), False, placed.placeless, False))
    bias = (
        None if (cues + tokens)[0].total is None else float(batch.state(classifier)["bias"][index])
    )
    return Explanation(
        rgb=image.picture.rgb,
        label=model.classes[index],
        probability=float(probabilities[index]),
        score=float(scores[0, index]),
        bias=bias,
        cues=cues + tokens,
        is_unknown=bool(decisions.is_unknown[0]),
        answer=None if only is None else model.classes[decisions.given[0].argmax()],
    )


def _spread(placed: Placed) -> np.ndarray:
    """Lay keypoints' attribution on the image and smooth it, losing none at the border."""
    shape = np.array([placed.keypoints.height, placed.keypoints.width])
    blur = min(shape.max() / 35, placed.spacing / 2)
    # A wide blur of a large image is slow, and a coarser grid gives the same picture.
    coarse = np.ceil(shape / max(blur / _WIDEST_BLUR, 1)).astype(int)
    heat, (rows, columns) = np.zeros(coarse), placed.keypoints.pixels
    cells = rows * coarse[0] // shape[0], columns * coarse[1] // shape[1]
    np.add.at(heat, cells, placed.attribution)
    heat = cv2.GaussianBlur(heat, (0, 0), min(blur, _WIDEST_BLUR), borderType=cv2.BORDER_REFLECT)
    if (coarse == shape).all():
        return heat
    heat = cv2.resize(heat, shape[::-1].tolist()) * (coarse.prod() / shape.prod())
    return heat + (placed.attribution.sum() - heat.sum()) / heat.size
