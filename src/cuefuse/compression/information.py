"""Tables of words against classes, and the information in them (in nats)."""

import numpy as np

from cuefuse._native.simd import compiled


def joint_table(histograms: np.ndarray, positive: np.ndarray) -> np.ndarray:
    """Return (words, classes) float64 sums. An image adds to every class that it belongs to."""
    table = np.zeros((positive.shape[1], histograms.shape[1]))
    for image, label in zip(*np.nonzero(positive), strict=True):
        table[label] += histograms[image]
    return np.ascontiguousarray(table.T)


def mutual_information(table: np.ndarray) -> float:
    """Return I(C; W), Eq. 1 of Elfiky et al., for counts or probabilities."""
    joint = table / (table.sum() or 1)
    independent = np.outer(joint.sum(axis=1), joint.sum(axis=0))
    seen = joint > 0
    return float(joint[seen] @ np.log(joint[seen] / independent[seen]))


@compiled
def merge_rows(table: np.ndarray, clusters: np.ndarray, size: int) -> np.ndarray:
    """Return the table of clusters against classes."""
    merged = np.zeros((size, table.shape[1]))
    for word in range(len(table)):
        for label in range(table.shape[1]):
            merged[clusters[word], label] += table[word, label]
    return merged


@compiled
def merge_columns(histograms: np.ndarray, clusters: np.ndarray, size: int) -> np.ndarray:
    """Add up the bins of each cluster, which keeps a histogram's mass."""
    merged = np.zeros((len(histograms), size), histograms.dtype)
    for image in range(len(histograms)):
        for word in range(len(clusters)):
            merged[image, clusters[word]] += histograms[image, word]
    return merged


def seen_words(table: np.ndarray, n_clusters: int) -> np.ndarray:
    """Mark the words that occur, refusing more clusters than there are of them."""
    seen = table.sum(axis=1) > 0
    if not 1 <= n_clusters <= seen.sum():
        raise ValueError(
            f"n_clusters={n_clusters} must be from 1 to the {seen.sum()} words that occur "
            f"(of n_features={len(table)})."
        )
    return seen


def with_unseen_words(table: np.ndarray, seen: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """Extend the clusters of seen words to all: the others join the one nearest to p(C)."""
    merged = merge_rows(table[seen], clusters, clusters.max() + 1)
    means = merged / merged.sum(axis=1, keepdims=True)
    everyone = np.full(len(table), np.argmax(np.log(np.maximum(means, 1e-300)) @ table.sum(axis=0)))
    everyone[seen] = clusters
    return everyone
