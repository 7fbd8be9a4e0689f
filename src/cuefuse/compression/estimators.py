"""The compressors as scikit-learn transformers."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from cuefuse.compression.aib import cut_tree, merge_tree
from cuefuse.compression.ditc import ditc
from cuefuse.compression.information import (
    joint_table,
    merge_columns,
    merge_rows,
    mutual_information,
    seen_words,
)
from cuefuse.compression.projections import partial_least_squares, principal_axes
from cuefuse.steps.targets import encode_targets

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
        vectors, targets = validate_data(self, X, y, dtype=_FLOATS, multi_output=True)
        check_non_negative(vectors, type(self).__name__)
        table = joint_table(vectors, encode_targets(targets)[1].positive)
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
        Each word's cluster. Words that never occur join the least informative cluster.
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


class AIB(_WordClustering):
    """The agglomerative information bottleneck (Slonim and Tishby 1999).

    Merges, again and again, the two words whose merging loses least information about the classes.

    Parameters
    ----------
    n_clusters : int
        At most the number of words that occur.

    Attributes
    ----------
    labels_ : int array of shape (words,)
        Each word's cluster. Words that never occur join the least informative cluster.
    input_information_, information_ : float
        Mutual information with the classes, in nats, before and after.
    children_ : int array of shape (n - 1, 2)
        The whole merge tree over the n words that occur; merge i makes node n + i.
    losses_ : array of shape (n - 1,)
        The nats that each merge loses.
    """

    def __init__(self, n_clusters: int = 2) -> None:
        self.n_clusters = n_clusters

    def _cluster(self, table: np.ndarray) -> np.ndarray:
        seen_words(table, self.n_clusters)
        self._table = table
        self.children_, self.losses_ = merge_tree(table)
        return cut_tree(table, self.children_, self.n_clusters)

    def cut(self, n_clusters: int) -> np.ndarray:
        """Return what `labels_` would be for another size, without fitting again."""
        check_is_fitted(self)
        return cut_tree(self._table, self.children_, n_clusters)


class _Projection(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    def __init__(self, n_components: int = 2) -> None:
        self.n_components = n_components

    def _centred(self, X: np.ndarray) -> np.ndarray:
        if not 1 <= self.n_components <= min(X.shape):
            raise ValueError(
                f"n_components={self.n_components} must be from 1 to the smaller of "
                f"n_samples={X.shape[0]} and n_features={X.shape[1]}."
            )
        self.mean_, self._n_features_out = X.mean(axis=0), self.n_components
        return X - self.mean_

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Return (images, n_components) signed values, which suit a linear kernel."""
        check_is_fitted(self)
        return (validate_data(self, X, reset=False) - self.mean_) @ self.components_.T


class PCA(_Projection):
    """Principal components, for vectors with more values than there are images."""

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        centred = self._centred(validate_data(self, X, dtype=np.float64))
        self.components_ = principal_axes(centred @ centred.T)[:, : self.n_components].T @ centred
        return self


class PLS(_Projection):
    """Partial least squares against the classes; `y` as for `DITC`."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        vectors, targets = validate_data(self, X, y, dtype=np.float64, multi_output=True)
        centred, positive = self._centred(vectors), encode_targets(targets)[1].positive
        coefficients = partial_least_squares(centred @ centred.T, positive, self.n_components)
        self.components_ = coefficients.T @ centred
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
