"""What cross-validation tells of a saved model's training set: each image, and their number."""

from contextlib import suppress
from functools import partial

import numpy as np

from cuefuse.classifiers.calibration import log_losses
from cuefuse.classifiers.metrics import primary_metric
from cuefuse.errors import InputError
from cuefuse.model.predictor import Predictor, is_balanced
from cuefuse.steps.roles import Classifier
from cuefuse.steps.training import CURVE_DIVISORS, Batch, Fold, Training, held_out_topic
from cuefuse.storage.npz import Arrays

_FEWEST_A_CLASS = 2


def audit(asked: Classifier, predictor: Predictor, training: Training) -> dict[str, Arrays]:
    """`asked` is the experiment's classifier, and the predictor holds what that settled on."""
    held_out = predictor.classifier.cross_validate(training)
    reason = asked.choices(training).get("reason", "")
    found = {
        "choice": {"reason": np.array(reason)},
        "held_out": {"probabilities": predictor.probabilities(held_out).astype(np.float32)},
        "priors": {"are_equal": np.array(is_balanced(predictor.classifier))},
    }
    if training.labels.positive.any(axis=0).sum() > 1:
        found["curve"] = learning_curve(predictor.classifier, training, held_out)
    return found


def learning_curve(classifier: Classifier, training: Training, held_out: np.ndarray) -> Arrays:
    """Score every inner fold after training on an eighth, a quarter and half of the rest.

    The curve ends in the classifier's own held-out scores.
    """
    labels, scores = training.labels, {}
    n_trained = min(len(fold.trained) for fold in training.folds)
    for divisor in CURVE_DIVISORS:
        if n_trained < divisor * _FEWEST_A_CLASS * labels.n_classes:
            continue
        # Some steps, such as PCA, cannot be fitted to so few.
        with suppress(InputError):
            compute = partial(_from_a_part, classifier, training, divisor)
            scores[divisor] = training.remember(classifier, held_out_topic(divisor), compute)
    scores[1] = held_out
    before, after = (log_losses(scores.get(divisor, held_out), labels) for divisor in (2, 1))
    gains = np.bincount(training.groups, before - after)
    parts = [(1 - 1 / len(training.folds)) / divisor for divisor in scores if divisor > 1]
    return {
        "shares": np.array([*parts, classifier.cross_validation_share(training)]),
        "points": 100 * np.array([primary_metric(labels, each) for each in scores.values()]),
        "is_rising": np.array(gains.mean() > 2 * gains.std(ddof=1) / np.sqrt(len(gains))),
    }


def _from_a_part(classifier: Classifier, training: Training, divisor: int) -> np.ndarray:
    def scores(fold: Fold) -> np.ndarray:
        part = fold.training.sample(round(len(fold.trained) / divisor))
        return Batch(training.shared(fold.held), part.state).output(classifier)

    return training.out_of_fold(scores)
