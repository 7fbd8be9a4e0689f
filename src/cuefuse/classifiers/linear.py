"""One-against-rest linear SVMs by dual coordinate descent (Hsieh et al. 2008), a block at a time.

Only one block's features exist at any moment, and all classes share each pass over them.
"""

from collections.abc import Callable

import numpy as np

from cuefuse.core.errors import warn_unconverged
from cuefuse.core.labels import Labels
from cuefuse.core.simd import compiled

_BLOCK, _MAX_PASSES = 32, 30
# Stop once the duality gap is below this share of the objective.
_GAP = 0.05


def fit_linear_svms(
    features: Callable[[np.ndarray], np.ndarray], labels: Labels, costs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return (values, classes) weights and their biases. `features` gives float32 rows by index."""
    random, targets = np.random.default_rng(0), labels.matrix.astype(np.float32)
    # Centring removes the one long direction that would slow the descent; the bias makes up for it.
    sample = features(random.permutation(len(labels))[: 8 * _BLOCK])
    centre = sample.mean(axis=0)
    constant = float(np.square(sample - centre).sum(axis=1).mean()) or 1.0
    weights = np.zeros((labels.n_classes, len(centre)), np.float32)
    bias, duals = np.zeros(labels.n_classes), np.zeros(targets.shape, np.float32)
    for _ in range(_MAX_PASSES):
        gap = 0.0
        for rows in np.array_split(random.permutation(len(labels)), -(-len(labels) // _BLOCK)):
            block, block_duals = features(rows) - centre, duals[rows]
            scores = (block @ weights.T + bias).astype(np.float32)
            slack = np.abs(targets[rows]) - targets[rows] * scores
            gap += np.sum(costs[rows, None] * np.maximum(slack, 0) - np.abs(block_duals) * slack)
            _descend(block @ block.T + constant, scores, targets[rows], costs[rows], block_duals)
            change, duals[rows] = block_duals - duals[rows], block_duals
            moved = change.any(axis=1)
            weights += change[moved].T @ block[moved]
            bias += constant * change.sum(axis=0)
        dual = np.abs(duals).sum() - (np.square(weights).sum() + bias @ bias / constant) / 2
        if gap <= _GAP * (dual + gap):
            break
    else:
        warn_unconverged("The streaming SVM", f"{_MAX_PASSES} passes", "Lower C.")
    return weights.T.copy(), bias - weights @ centre


@compiled
def _descend(
    gram: np.ndarray, scores: np.ndarray, targets: np.ndarray, costs: np.ndarray, duals: np.ndarray
) -> None:
    for label in range(targets.shape[1]):
        for _ in range(3):
            for image in range(len(gram)):
                target, old = targets[image, label], duals[image, label]
                free = target * (old + (target - scores[image, label]) / gram[image, image])
                duals[image, label] = target * min(max(free, 0), costs[image])
                if duals[image, label] != old:
                    for other in range(len(gram)):
                        scores[other, label] += (duals[image, label] - old) * gram[image, other]
