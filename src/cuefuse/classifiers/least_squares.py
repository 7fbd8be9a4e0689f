"""The least-squares SVM (Suykens and Vandewalle 1999): one linear system serves all classes."""

import numpy as np

from cuefuse.steps.labels import Labels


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
