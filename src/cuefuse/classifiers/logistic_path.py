"""Penalised logistic regression along a path of falling penalties (Friedman et al. 2010).

Newton steps, each solved by coordinate descent over the weights in play. Each penalty starts from
the one before, so a whole path costs little more than its last fit.
"""

import numpy as np

from cuefuse._native.simd import compiled
from cuefuse.errors import warn_unconverged

_TOLERANCE = 1e-5
_MAX_NEWTON_STEPS, _MAX_SWEEPS = 50, 200


def logistic_path(
    columns: np.ndarray,
    targets: np.ndarray,
    importance: np.ndarray,
    strengths: tuple[float, ...],
    l1_ratio: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Minimise the weighted log loss + lambda (r |w|_1 + (1 - r) |w|^2 / 2), with a free bias.

    `columns` is (features, images) float32, `targets` is 0 or 1, and each lambda is one of
    `strengths` times the smallest that leaves every weight at 0. Returns (strengths, features)
    weights and (strengths,) biases.
    """
    weights, biases = np.zeros((len(strengths), len(columns))), np.zeros(len(strengths))
    share = np.clip(importance @ targets / (importance.sum() or 1), 1e-6, 1 - 1e-6)
    current, bias = np.zeros(len(columns)), float(np.log(share / (1 - share)))
    largest = np.abs(columns @ (importance * (targets - share)).astype(np.float32)).max()
    for index, strength in enumerate(strengths):
        if largest and 1e-6 < share < 1 - 1e-6:
            l1 = strength * float(largest)
            bias = _fit(columns, targets, importance, l1, l1 * (1 / l1_ratio - 1), current, bias)
        weights[index], biases[index] = current, bias
    return weights, biases


def _fit(
    columns: np.ndarray,
    targets: np.ndarray,
    importance: np.ndarray,
    l1: float,
    l2: float,
    weights: np.ndarray,
    bias: float,
) -> float:
    def objective(scores: np.ndarray, w: np.ndarray) -> float:
        loss = importance @ (np.logaddexp(0, scores) - targets * scores)
        return float(loss + l1 * np.abs(w).sum() + l2 / 2 * (w @ w))

    scores = weights.astype(np.float32) @ columns + np.float64(bias)
    value = objective(scores, weights)
    for _ in range(_MAX_NEWTON_STEPS):
        probability = 0.5 + 0.5 * np.tanh(scores / 2)
        residual = (importance * (targets - probability)).astype(np.float32)
        curvature = (importance * np.maximum(probability * (1 - probability), 1e-6)).astype(
            np.float32
        )
        in_play = np.flatnonzero((weights != 0) | (np.abs(columns @ residual) > l1))
        proposal = weights.copy()
        shift = _descend(
            columns, in_play, residual, curvature, l1, l2, proposal, _TOLERANCE * value
        )
        change = (proposal - weights).astype(np.float32) @ columns + np.float64(shift)
        for step in 0.5 ** np.arange(20):
            reached = objective(scores + step * change, weights + step * (proposal - weights))
            if reached <= value:
                break
        weights[:] = proposal if step == 1 else weights + step * (proposal - weights)
        scores, bias = scores + step * change, bias + step * shift
        gain, value = value - reached, reached
        if gain <= 10 * _TOLERANCE * value:
            break
    else:
        cap = f"{_MAX_NEWTON_STEPS} Newton steps"
        warn_unconverged("A logistic regression", cap, "Leave out the smallest of its strengths.")
    return float(bias)


@compiled
def _descend(
    columns: np.ndarray,
    in_play: np.ndarray,
    residual: np.ndarray,
    curvature: np.ndarray,
    l1: float,
    l2: float,
    weights: np.ndarray,
    enough: float,
) -> float:
    """Minimise the quadratic model in place, and return the change of the bias.

    The bias moves with each weight so as to stay optimal; else the two would zigzag.
    """
    total = curvature.sum()
    shift = residual.sum() / total
    residual -= np.float32(shift) * curvature
    means, spreads = np.empty(len(in_play), np.float32), np.empty(len(in_play), np.float32)
    for slot, feature in enumerate(in_play):
        column, mean, spread = columns[feature], np.float32(0), np.float32(0)
        for image in range(len(column)):
            mean += curvature[image] * column[image]
        mean /= total
        for image in range(len(column)):
            spread += curvature[image] * (column[image] - mean) * (column[image] - mean)
        means[slot], spreads[slot] = mean, spread
    for sweep in range(_MAX_SWEEPS):
        gain = 0.0
        for slot, feature in enumerate(in_play):
            if not spreads[slot] or (sweep % 5 and not weights[feature]):
                continue
            column, gradient = columns[feature], np.float32(0)
            for image in range(len(column)):
                gradient += column[image] * residual[image]
            pull = gradient + spreads[slot] * weights[feature]
            new = np.sign(pull) * max(abs(pull) - l1, 0.0) / (spreads[slot] + l2)
            change = np.float32(new - weights[feature])
            if change != 0:
                mean = means[slot]
                for image in range(len(column)):
                    residual[image] -= change * curvature[image] * (column[image] - mean)
                weights[feature], shift = new, shift - change * mean
                gain += (spreads[slot] + l2) * change * change
        if gain < enough and sweep % 5 == 0:
            break
    return shift
