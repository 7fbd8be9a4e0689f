"""Linear SVMs by dual coordinate descent with shrinking (Hsieh et al. 2008), a block at a time.

Only one block's features exist at any moment, and all the SVMs share each pass over them. Yet each
one's result is what it would be alone, so they can be divided among jobs in any way.
"""

import numpy as np

from cuefuse._native.simd import compiled
from cuefuse.classifiers.kernels import Rows
from cuefuse.errors import warn_unconverged
from cuefuse.steps.labels import Labels

# Rows are shuffled in runs, which lie together on disk.
_BLOCK, _RUN = 64, 64
# Between passes over all rows come some over those that still move, or are `_NEAR` the margin.
_MAX_PASSES, _WHOLE_EVERY, _NEAR = 150, 5, 0.1
# An SVM is done once its duality gap, or its rise since the last whole pass, is below this share of
# its objective. Under a large C the gap lags far behind, long after predictions have settled.
_GAP, _RISE, _FEWEST_PASSES = 0.05, 0.03, 20
# Every image pulls on a least-squares solution, so it settles only under a smaller gap.
_SQUARED_GAP = 0.002


def fit_linear_svms(
    features: Rows, labels: Labels, costs: np.ndarray, squared: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Return (values, columns) weights and their biases. A label of 0 leaves an image out.

    `squared` gives the least-squares SVM, whose duals have no bounds and a ridge of 1 / C.
    """
    random, targets = np.random.default_rng(0), np.ascontiguousarray(labels.matrix)
    # Centring removes the one long direction that would slow the descent; the bias makes up for it.
    sample = features(np.sort(random.permutation(len(labels))[: 4 * _BLOCK]))
    centre = sample.mean(axis=0)
    constant = np.float32(np.square(sample - centre).sum(axis=1).mean() or 1)
    weights = np.zeros((labels.n_classes, len(centre)), np.float32)
    bias, duals = np.zeros(labels.n_classes), np.zeros(targets.shape, np.float32)
    is_open, bounds = np.ones(labels.n_classes, bool), costs.astype(np.float32)
    reached = np.zeros(labels.n_classes)
    for number in range(_MAX_PASSES):
        if is_whole := number % _WHOLE_EVERY == 0:
            active = (targets != 0) & is_open
        order, gaps = shuffled(len(labels), random), np.zeros(labels.n_classes)
        order = order[active.any(axis=1)[order]]
        for rows in (order[first : first + _BLOCK] for first in range(0, len(order), _BLOCK)):
            block = np.ascontiguousarray(features(rows))
            problem = targets, bounds, squared, centre, constant
            _descend(block, rows, *problem, weights, bias, duals, active, gaps)
        if is_whole:
            lengths = np.square(weights, dtype=float).sum(axis=1) + bias * bias / constant
            if squared:
                lengths += np.einsum("ij,ij,i->j", duals, duals, 1 / bounds)
            dual = duals.sum(axis=0, dtype=float) - lengths / 2
            is_rising = (dual - reached > _RISE * dual) | (number < _FEWEST_PASSES)
            is_open &= (gaps > (_SQUARED_GAP if squared else _GAP) * (dual + gaps)) & is_rising
            reached = dual
        # The short passes after an SVM's last whole one are cheap, and steady its bias.
        if not is_open.any() and (number + 1) % _WHOLE_EVERY == 0:
            break
    else:
        warn_unconverged("The streaming SVM", f"{_MAX_PASSES} passes", "Lower C.")
    return weights.T.copy(), bias - (weights * centre).sum(axis=1, dtype=float)


def shuffled(count: int, random: np.random.Generator) -> np.ndarray:
    runs = np.arange(-(-count // _RUN) * _RUN).reshape(-1, _RUN)
    order = random.permuted(random.permutation(runs), axis=1).ravel()
    return order[order < count]


@compiled
def _descend(
    block: np.ndarray,
    rows: np.ndarray,
    targets: np.ndarray,
    bounds: np.ndarray,
    squared: bool,
    centre: np.ndarray,
    constant: float,
    weights: np.ndarray,
    bias: np.ndarray,
    duals: np.ndarray,
    active: np.ndarray,
    gaps: np.ndarray,
) -> None:
    x = np.empty(len(centre), np.float32)
    for index in range(len(rows)):
        row, given, length = rows[index], block[index], constant
        for value in range(len(x)):
            x[value] = given[value] - centre[value]
            length += x[value] * x[value]
        for column in range(len(weights)):
            if not active[row, column]:
                continue
            plane, score = weights[column], np.float32(0)
            for value in range(len(x)):
                score += plane[value] * x[value]
            target, old = targets[row, column], duals[row, column]
            slack = 1 - target * (score + bias[column])
            if squared:
                slack -= old / bounds[row]
                gaps[column] += bounds[row] * slack * slack / 2
                new = np.float32(old + slack / (length + 1 / bounds[row]))
            else:
                gaps[column] += bounds[row] * max(slack, 0) - old * slack
                new = np.float32(min(max(old + slack / length, 0), bounds[row]))
                active[row, column] = 0 < new < bounds[row] or abs(slack) < _NEAR or new != old
            duals[row, column] = new
            if new != old:
                step = np.float32(target) * (new - old)
                bias[column] += constant * step
                for value in range(len(x)):
                    plane[value] += step * x[value]
