"""Measures of success, from 0 to 1, of (images, classes) scores."""

import numpy as np

from cuefuse.steps.labels import Labels


def average_precision(labels: np.ndarray, scores: np.ndarray) -> float:
    """Return the 11-point average precision of VOC 2007 and 2009 for labels +1, -1 and 0.

    Label 0 counts neither way, and equal scores keep their order.
    """
    ranked = labels[np.argsort(-scores, kind="stable")]
    hits = np.cumsum(ranked[ranked != 0] > 0)
    if not hits.any():
        raise ValueError("Average precision needs at least one positive image.")
    precision = hits / np.arange(1, len(hits) + 1)
    # In integers, because 0.1 * 3 is above 0.3 in floating point.
    return float(np.mean([precision[10 * hits >= tenth * hits[-1]].max() for tenth in range(11)]))


def class_scores(
    labels: Labels, scores: np.ndarray, predicted: np.ndarray | None = None
) -> np.ndarray:
    """Return each class's accuracy, or average precision if multi-label; NaN without images.

    `predicted` has each image's class, by default its best. An image with a negative one got no
    answer, which counts as wrong, or if multi-label ranks last.
    """
    values = np.full(labels.n_classes, np.nan)
    predicted = scores.argmax(axis=1) if predicted is None else predicted
    for index in np.flatnonzero(labels.positive.any(axis=0)):
        if labels.multilabel:
            answered = np.where(predicted < 0, -np.inf, scores[:, index])
            values[index] = average_precision(labels.matrix[:, index], answered)
        else:
            values[index] = np.mean(predicted[labels.positive[:, index]] == index)
    return values


def primary_metric(labels: Labels, scores: np.ndarray) -> float:
    """Return mean class accuracy, or mean average precision if multi-label."""
    return float(np.nanmean(class_scores(labels, scores)))
