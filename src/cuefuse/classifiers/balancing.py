"""Moving a classifier's scores so that small classes get their due.

Weighted costs do nothing where no cost binds, as when the training images can be separated. So
each class's score also gains a multiple of the logarithm of its rarity. At a multiple of 1 in the
logits that divides the probabilities by the classes' fractions (Menon et al. 2021).
"""

import numpy as np

from cuefuse.classifiers.calibration import smoothed_targets
from cuefuse.steps.labels import Labels

# Folds of equal classes differ by an image or a group, and nothing should move for that.
_LEAST_RATIO = 1.25
# In margins. Where the scores say nothing, any offset would decide every answer.
_LARGEST_MULTIPLE = 1.0


def is_unequal(labels: Labels, groups: np.ndarray) -> bool:
    if labels.multilabel or len(np.unique(groups)) < 2:
        return False
    counts = np.bincount(labels.indices, _image_weights(labels, groups))
    least = counts[counts > 0].min()
    return bool(counts.max() > max(_LEAST_RATIO * least, least + 1.001))


def balancing_offsets(held_out: np.ndarray, labels: Labels, groups: np.ndarray) -> np.ndarray:
    """Return what to add to each class's score, given the scores of the inner folds."""
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    weights = _image_weights(labels, groups)
    counts = weights @ labels.positive
    rarity = np.log(counts.max() / np.where(counts, counts, counts.max()))
    weights = weights / counts[labels.indices] * np.where(can_be_held_out(labels, groups), 1, 1e-9)
    targets = smoothed_targets(labels, weights)

    def loss(point: np.ndarray) -> float:
        logits = point[0] * held_out + point[1] * rarity
        return (point[1] - 1) ** 2 / 2 - (targets * log_softmax(logits, axis=1)).sum()

    slope, multiple = minimize(loss, [1.0, 1.0], bounds=[(1e-3, None), (0, None)]).x
    return min(multiple / slope, _LARGEST_MULTIPLE) * rarity


def can_be_held_out(labels: Labels, groups: np.ndarray) -> np.ndarray:
    """A class of one group is never held out and trained on at once, so its scores tell nothing."""
    if labels.multilabel:
        return np.full(len(labels), len(np.unique(groups)) > 1)
    n_groups = np.array([len(np.unique(groups[members])) for members in labels.positive.T])
    return (n_groups > 1)[labels.indices]


def _image_weights(labels: Labels, groups: np.ndarray) -> np.ndarray:
    """Weigh each image 1, but a burst as no more than twice its class's usual group."""
    weights = np.ones(len(labels))
    for members in labels.positive.T[labels.positive.any(axis=0)]:
        _, places, sizes = np.unique(groups[members], return_inverse=True, return_counts=True)
        weights[members] = np.minimum(1, 2 * np.median(sizes) / sizes)[places]
    return weights
