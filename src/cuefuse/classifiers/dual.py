"""One-against-rest SVMs on a Gram matrix.

This solves the same problem as LIBSVM by the same method, sequential minimal optimisation with
second-order pair selection (Fan, Chen and Lin 2005). Cross-validation needs thousands of small
fits, which here read the matrix in place instead of copying it for each class.
"""

import numpy as np

from cuefuse._native.simd import compiled
from cuefuse.errors import warn_unconverged
from cuefuse.steps.labels import Labels

_TOLERANCE = 1e-3
_MAX_STEPS_AN_IMAGE = 500
_INT64_MIN = np.iinfo(np.int64).min


def fit_svms(gram: np.ndarray, labels: Labels, costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return (images, classes) coefficients and (classes,) biases.

    `costs` has each image's C, or a row of them for each class. A class's scores are
    `kernel @ coefficients + bias`. Label 0 leaves an image out.
    """
    gram = np.ascontiguousarray(gram, np.float32)
    coefficients, biases = np.zeros(labels.matrix.shape), np.zeros(labels.n_classes)
    costs = np.broadcast_to(costs, labels.matrix.T.shape)
    for index, targets in enumerate(labels.matrix.T.astype(np.float64)):
        if targets.max() > 0 > targets.min():
            bounds = np.ascontiguousarray(costs[index] * targets)
            steps = _MAX_STEPS_AN_IMAGE * len(gram)
            coefficients[:, index], biases[index], converged = _solve(gram, bounds, steps)
            if not converged:
                warn_unconverged("The SVM", f"{_MAX_STEPS_AN_IMAGE} steps an image", "Lower C.")
        else:
            biases[index] = 1 if targets.max() > 0 else -1
    return coefficients, biases


@compiled
def _solve(gram: np.ndarray, bounds: np.ndarray, max_steps: int) -> tuple[np.ndarray, float, bool]:
    """Maximise y.a - a'Ka / 2 where sum(a) = 0 and each a lies between 0 and its bound."""
    n = len(bounds)
    low, high, diagonal = np.minimum(bounds, 0), np.maximum(bounds, 0), np.diag(gram).copy()
    a, gradient = np.zeros(n), np.sign(bounds)
    merit = np.empty(n, np.float32)
    top, bottom = 1.0, -1.0
    for _ in range(max_steps):
        for t in range(n):
            merit[t] = gradient[t] if a[t] < high[t] else -np.inf
        i = _argmax(merit)
        top, row = gradient[i], gram[i]
        for t in range(n):
            merit[t] = -gradient[t] if a[t] > low[t] else -np.inf
        bottom = gradient[_argmax(merit)]
        if top - bottom < _TOLERANCE:
            break
        for t in range(n):
            gap = max(np.float32(top) + merit[t], np.float32(0))
            curvature = max(row[i] + diagonal[t] - np.float32(2) * row[t], np.float32(1e-12))
            merit[t] = gap * gap / curvature
        j = _argmax(merit)
        step = (top - gradient[j]) / max(np.float64(row[i]) + diagonal[j] - 2.0 * row[j], 1e-12)
        room_i, room_j = high[i] - a[i], a[j] - low[j]
        step = min(step, room_i, room_j)
        a[i] = high[i] if step == room_i else a[i] + step
        a[j] = low[j] if step == room_j else a[j] - step
        other = gram[j]
        for t in range(n):
            gradient[t] -= step * (np.float64(row[t]) - other[t])
    return a, (top + bottom) / 2, top - bottom < _TOLERANCE


@compiled
def _argmax(values: np.ndarray) -> int:
    """Find the first largest float32 as an integer maximum, which the compiler can vectorise."""
    bits, best = values.view(np.int32), _INT64_MIN
    for index in range(len(bits)):
        ordered = np.int64(bits[index] ^ ((bits[index] >> 31) & 0x7FFFFFFF))
        best = max(best, int((ordered << 32) - index))
    return -best & 0xFFFFFFFF


def fit_least_squares(
    gram: np.ndarray, labels: Labels, costs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Minimise |w|^2 + sum C (y - w.x - b)^2, and return what `fit_svms` does.

    The optimum has (K + diag(1 / C)) a + b = y and sum(a) = 0. A label of 0 is a target like the
    others, halfway between them, since leaving its image out would take a system for each class.
    """
    from scipy.linalg import solve

    system = gram.astype(float)
    system[np.diag_indices(len(gram))] += 1 / costs
    targets = np.column_stack([labels.matrix, np.ones(len(gram))])
    # Not by Cholesky: under a large C, rounding leaves the system short of positive definite.
    solved = solve(system.T, targets, overwrite_a=True, check_finite=False, assume_a="gen")
    biases = solved[:, :-1].sum(axis=0) / solved[:, -1].sum()
    return solved[:, :-1] - solved[:, -1:] * biases, biases
