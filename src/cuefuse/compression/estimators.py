"""The compressors as scikit-learn transformers."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from cuefuse.compression.ditc import ditc
from cuefuse.compression.information import (
    joint_table,
    merge_columns,
    merge_rows,
    mutual_information,
)
from cuefuse.targets import encode_targets

_FLOATS = [np.float64, np.float32]


class _WordClustering(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    n_clusters: int

    def _cluster(self, table: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Cluster the columns of (images, words) histograms.

        `y` holds a class for each image, or is an (images, classes) matrix that is above 0 where
        an image is in a class.
        """
        X, y = validate_data(self, X, y, dtype=_FLOATS, multi_output=True)
        check_non_negative(X, type(self).__name__)
        table = joint_table(X, encode_targets(y)[1].positive)
        self.labels_ = self._cluster(table)
        self.input_information_ = mutual_information(table)
        self.information_ = mutual_information(merge_rows(table, self.labels_, self.n_clusters))
        self._n_features_out = self.n_clusters
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Add up each cluster's columns, giving (images, n_clusters)."""
        check_is_fitted(self)
        histograms = validate_data(self, X, dtype=_FLOATS, order="C", reset=False)
        return merge_columns(histograms, self.labels_, self._n_features_out)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class DITC(_WordClustering):
    """Divisive information-theoretic clustering of words (Dhillon et al. 2003).

    Merges the words that say alike things about the classes. As in Elfiky et al. 2012, an empty
    cluster takes the word farthest from its own, so there are always exactly `n_clusters`.

    Parameters
    ----------
    n_clusters : int
        At most the number of words that occur.
    max_iter : int
    tol : float
        Stop when an iteration lowers the information lost by less than this share of it.
    random_state : int, RandomState or None
        Seeds the first split of each class's words.

    Attributes
    ----------
    labels_ : int array of shape (words,)
        Each word's cluster. Words that never occur join the least telling cluster.
    input_information_, information_ : float
        Mutual information with the classes, in nats, before and after.
    objective_ : array of shape (n_iter_ + 1,)
        The information lost, at the start and after each iteration.
    n_iter_ : int
    """

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        max_iter: int = 100,
        tol: float = 1e-3,
        random_state: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def _cluster(self, table: np.ndarray) -> np.ndarray:
        seed = check_random_state(self.random_state).randint(2**31)
        labels, self.objective_ = ditc(table, self.n_clusters, seed, self.max_iter, self.tol)
        self.n_iter_ = len(self.objective_) - 1
        return labels
