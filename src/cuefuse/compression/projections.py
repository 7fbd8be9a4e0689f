"""PCA and PLS from the images' Gram matrix, since pyramids have far more bins than images.

Each returns (images, size) coefficients A. With X the centred training vectors, a new vector x
projects to (x - mean) X' A. Directions that the data do not have are left as zeros.
"""

import numpy as np

_NEGLIGIBLE = 1e-6


def principal_axes(gram: np.ndarray) -> np.ndarray:
    """Return coefficients for every principal component, the largest first."""
    values, vectors = np.linalg.eigh(gram.astype(np.float64))
    real = values > _NEGLIGIBLE * values[-1]
    return (vectors * real / np.sqrt(np.where(real, values, 1)))[:, ::-1]


def partial_least_squares(gram: np.ndarray, positive: np.ndarray, size: int) -> np.ndarray:
    """PLS2 regression on the class indicators (Wold 1975), deflating both sides by each score."""
    gram, targets = gram.astype(np.float64), positive - positive.mean(axis=0)
    reach = gram @ targets
    first = np.trace(targets.T @ reach)
    coefficients, scores = np.zeros((2, size, len(gram)))
    for component in range(size):
        values, vectors = np.linalg.eigh(targets.T @ reach)
        if values[-1] <= _NEGLIGIBLE**2 * first:
            break
        mix = vectors[:, -1] / np.sqrt(values[-1])
        earlier = scores[:component]
        overlap = earlier @ (reach @ mix) / np.square(earlier).sum(axis=1)
        score = scores[component] = reach @ mix - overlap @ earlier
        coefficients[component] = targets @ mix - overlap @ coefficients[:component]
        loading = score @ targets / (score @ score)
        targets, reach = targets - np.outer(score, loading), reach - np.outer(gram @ score, loading)
    return coefficients.T


def first_columns(coefficients: np.ndarray, size: int) -> np.ndarray:
    return np.pad(coefficients[:, :size], ((0, 0), (0, max(0, size - coefficients.shape[1]))))
