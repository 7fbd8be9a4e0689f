"""A model's answer for one image, as users see it."""

from typing import Any, NamedTuple

import numpy as np

from cuefuse.model.decision import UNSURE_LABEL, DecisionRule, Outputs
from cuefuse.model.locate import Box


class Prediction(NamedTuple):
    #: A class, "unknown" or "unsure"; if the model is multi-label, a list of them.
    label: Any
    #: The label's probability. Without a class, that of the likeliest; of an empty list, 1 less.
    score: float
    #: In the order of the model's `classes`, calibrated on held-out training images.
    probabilities: np.ndarray
    #: How unlike the training images it is. NaN if the model cannot measure that.
    novelty: float
    box: Box | None = None


def predictions(rule: DecisionRule, outputs: Outputs) -> list[Prediction]:
    found = []
    for probabilities, given, is_unknown, is_unsure, novelty in zip(
        *rule.decide(outputs), outputs.novelty, strict=True
    ):
        order = np.argsort(-probabilities, kind="stable")
        labels = [rule.classes[index] for index in order[given[order]]]
        score = probabilities[given].max() if labels else 1 - probabilities.max()
        if is_unknown or is_unsure:
            labels = [rule.unknown_label if is_unknown else UNSURE_LABEL]
            score = probabilities.max()
        label = labels if rule.multilabel else labels[0]
        found.append(Prediction(label, float(score), probabilities, float(novelty)))
    return found
