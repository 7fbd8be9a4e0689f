"""From scores to probabilities, fitted on scores of held-out images."""

import numpy as np

from cuefuse.steps.labels import Labels
from cuefuse.storage.npz import Arrays

# So that one wrong label cannot outweigh all the others.
_LEAST_PROBABILITY = 1e-3
# Ample for two numbers a class.
_MOST_IMAGES = 50_000


def probabilities(calibration: Arrays, scores: np.ndarray, multilabel: bool) -> np.ndarray:
    logits = scores * calibration["slope"] + calibration["offset"]
    if multilabel:
        return 0.5 + 0.5 * np.tanh(logits / 2)
    powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


def log_odds(calibration: Arrays, scores: np.ndarray, index: int, multilabel: bool) -> np.ndarray:
    """Return a class's. They order images as its probabilities do, and never round to a tie."""
    logits = scores.astype(float) * calibration["slope"] + calibration["offset"]
    if multilabel:
        return logits[:, index]
    others = logits[:, np.delete(np.arange(logits.shape[1]), index)]
    top = others.max(axis=1)
    return logits[:, index] - top - np.log(np.exp(others - top[:, None]).sum(axis=1))


def calibrate(scores: np.ndarray, labels: Labels, balanced: bool = False) -> Arrays:
    """Fit one temperature, or for multi-label scores a sigmoid for each class.

    If `balanced`, the probabilities are those for classes that are equally common.
    """
    if len(labels) > _MOST_IMAGES:
        rows = np.linspace(0, len(labels) - 1, _MOST_IMAGES).astype(int)
        scores, labels = scores[rows], labels[rows]
    if not labels.multilabel:
        weights = labels.balancing_weights() if balanced else np.ones(len(labels))
        targets = smoothed_targets(labels, weights)
        return {"slope": np.array(_fit(scores, targets, False)[0]), "offset": np.array(0.0)}
    fits = []
    for column, marks in zip(scores.T, labels.matrix.T, strict=True):
        n_in, n_out = np.sum(marks > 0), np.sum(marks < 0)
        targets = np.where(marks > 0, (n_in + 1) / (n_in + 2), 1 / (n_out + 2))
        fits.append(_fit(column[marks != 0, None], targets[marks != 0, None], True))
    return dict(zip(("slope", "offset"), np.transpose(fits), strict=True))


def smoothed_targets(labels: Labels, weights: np.ndarray) -> np.ndarray:
    """Return (images, classes) targets, with rows that sum to the images' effective weights.

    As in Platt's method they stop short of 0 and 1, so few images promise no certainty.
    """
    weights = weights * weights.sum() / np.square(weights).sum()
    size = weights.sum()
    return weights[:, None] * (labels.positive * size + 1 / labels.n_classes) / (size + 1)


def _fit(scores: np.ndarray, targets: np.ndarray, multilabel: bool) -> np.ndarray:
    from scipy.optimize import minimize

    spread = scores.std() or 1.0
    weights = 1 if multilabel else targets.sum(axis=1, keepdims=True)

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        logits = point[0] * scores / spread + point[1]
        totals = (
            np.logaddexp(0, logits) if multilabel else np.logaddexp.reduce(logits, 1, keepdims=True)
        )
        errors = weights * np.exp(logits - totals) - targets
        gradient = np.array([(errors * scores).sum() / spread, errors.sum()])
        return (weights * totals).sum() - (targets * logits).sum(), gradient

    fitted = minimize(loss, [1.0, 0.0], jac=True, bounds=[(1e-3, None), (None, None)])
    return fitted.x / [spread, 1]


def log_losses(scores: np.ndarray, labels: Labels) -> np.ndarray:
    """Return how surprising each image's labels are, once the scores are calibrated on them."""
    found = probabilities(calibrate(scores, labels, balanced=True), scores, labels.multilabel)
    of_truth = np.where(labels.positive, found, 1 - found)
    counted = labels.matrix != 0 if labels.multilabel else labels.positive
    return -(np.log(np.maximum(of_truth, _LEAST_PROBABILITY)) * counted).sum(axis=1)
