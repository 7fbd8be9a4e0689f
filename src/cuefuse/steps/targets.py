"""scikit-learn's `y` as labels, for the estimators."""

import numpy as np
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from cuefuse.steps.labels import Labels


def encode_targets(y: np.ndarray) -> tuple[np.ndarray, Labels]:
    """Return the classes and the labels of a class for each row, or of an indicator matrix.

    In a matrix that holds -1, a 0 counts neither way, as in VOC; otherwise it means "not".
    """
    if y.ndim == 2 and y.shape[1] > 1:
        matrix = np.sign(y) if y.min() < 0 else np.where(y > 0, 1, -1)
        return np.arange(y.shape[1]), Labels(matrix.astype(np.int8), multilabel=True)
    check_classification_targets(y)
    classes, indices = np.unique(column_or_1d(y, warn=True), return_inverse=True)
    return classes, Labels.of_classes(indices, len(classes))
