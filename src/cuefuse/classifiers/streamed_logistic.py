"""Elastic-net logistic regression by proximal dual coordinate ascent (Shalev-Shwartz and Zhang).

As in `linear`, one block's features exist at a time, all columns share each pass, and each one's
result is what it would be alone.
"""

from collections.abc import Iterator

import numpy as np

from cuefuse._native.simd import compiled
from cuefuse.classifiers.kernels import Rows
from cuefuse.classifiers.linear import shuffled
from cuefuse.errors import warn_unconverged

_BLOCK, _MAX_PASSES = 64, 200
# A regression is done once its duality gap is below this share of its loss.
_GAP = 3e-4


def fit_streamed_logistic(
    features: Rows, targets: np.ndarray, importance: np.ndarray, strength: float, l1_ratio: float
) -> tuple[np.ndarray, np.ndarray]:
    """Solve `logistic_path`'s problem at one strength, for an `l1_ratio` below 1.

    `targets` and `importance` are (images, columns), the first of +1 and -1. Returns (values,
    columns) weights and their biases.
    """
    targets, importance = np.ascontiguousarray(targets), np.ascontiguousarray(importance, "f")
    everything, random = np.arange(len(targets)), np.random.default_rng(0)
    fractions = (importance * (targets > 0)).sum(axis=0) / np.maximum(importance.sum(axis=0), 1e-9)
    centre = np.zeros(features(everything[:1]).shape[1])
    gradient, square = np.zeros((targets.shape[1], len(centre))), 0.0
    for rows in _blocks(everything):
        block = features(rows).astype(float)
        gradient += (importance[rows] * ((targets[rows] > 0) - fractions)).T @ block
        centre, square = centre + block.sum(axis=0), square + np.square(block).sum()
    centre = np.asarray(centre / len(targets), np.float32)
    l1 = strength * np.maximum(np.abs(gradient).max(axis=1), 1e-9)
    # The bias is the weight of one more value, so large that the penalty hardly touches it.
    constant = max(square / len(targets) - float(centre @ centre), 1e-9)
    sums, weights = np.zeros((2, len(l1), len(centre)), np.float32)
    bias, duals, is_open = np.zeros(len(l1)), np.zeros(targets.shape), np.ones(len(l1), bool)
    for _ in range(_MAX_PASSES):
        gaps, losses = np.zeros((2, len(l1)))
        for rows in _blocks(shuffled(len(targets), random)):
            problem = targets, importance, l1, l1 * (1 / l1_ratio - 1), constant, is_open
            _ascend(
                features(rows) - centre, rows, *problem, sums, weights, bias, duals, gaps, losses
            )
        if not (is_open := is_open & (gaps > _GAP * losses)).any():
            break
    else:
        warn_unconverged("A streamed regression", f"{_MAX_PASSES} passes", "Raise its strengths.")
    scores = np.concatenate([features(rows) @ weights.T for rows in _blocks(everything)])
    return weights.T.copy(), _settled(bias - weights @ centre, scores, targets, importance)


def _settled(
    bias: np.ndarray, scores: np.ndarray, targets: np.ndarray, importance: np.ndarray
) -> np.ndarray:
    """Take Newton's steps in the bias alone, which the last few images have left swinging."""
    for _ in range(5):
        chances = 0.5 + 0.5 * np.tanh((scores + bias) / 2)
        slope = (importance * ((targets > 0) - chances)).sum(axis=0)
        bias = bias + np.clip(
            slope / ((importance * chances * (1 - chances)).sum(axis=0) + 1e-9), -1, 1
        )
    return bias


def _blocks(rows: np.ndarray) -> Iterator[np.ndarray]:
    return (rows[first : first + _BLOCK] for first in range(0, len(rows), _BLOCK))


@compiled
def _ascend(
    block: np.ndarray,
    rows: np.ndarray,
    targets: np.ndarray,
    importance: np.ndarray,
    l1: np.ndarray,
    l2: np.ndarray,
    constant: float,
    is_open: np.ndarray,
    sums: np.ndarray,
    weights: np.ndarray,
    bias: np.ndarray,
    duals: np.ndarray,
    gaps: np.ndarray,
    losses: np.ndarray,
) -> None:
    for index in range(len(rows)):
        row, x = rows[index], block[index]
        length = constant + (x * x).sum()
        for column in range(len(weights)):
            share, target, old = importance[row, column], targets[row, column], duals[row, column]
            if not (share and is_open[column]):
                continue
            plane, total, score = weights[column], sums[column], np.float32(0)
            for value in range(len(x)):
                score += plane[value] * x[value]
            margin = target * (score + bias[column])
            loss = max(-margin, 0) + np.log1p(np.exp(-abs(margin)))
            entropy = old * np.log(max(old, 1e-300)) + (1 - old) * np.log(max(1 - old, 1e-300))
            losses[column] += share * loss
            gaps[column] += share * (loss + old * margin + entropy)
            change = _best_dual(margin, share * length / l2[column], old) - old
            duals[row, column] += change
            step, cut = np.float32(share * target * change), np.float32(l1[column])
            scale = np.float32(1 / l2[column])
            bias[column] += constant * step * scale
            for value in range(len(x)):
                total[value] += step * x[value]
                plane[value] = scale * (total[value] - min(max(total[value], -cut), cut))


@compiled
def _best_dual(margin: float, stiffness: float, old: float) -> float:
    """Solve logit(a) + margin + stiffness (a - old) = 0 by bisection of the logit."""
    low, high = max(-margin - stiffness * (1 - old), -40.0), min(-margin + stiffness * old, 40.0)
    for _ in range(20):
        middle = (low + high) / 2
        if middle + margin + stiffness * (1 / (1 + np.exp(-middle)) - old) > 0:
            high = middle
        else:
            low = middle
    return 1 / (1 + np.exp(-min(max((low + high) / 2, -40.0), 40.0)))
