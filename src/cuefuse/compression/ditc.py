"""Divisive information-theoretic clustering (Dhillon et al. 2003), as Elfiky et al. amend it."""

import numpy as np

from cuefuse._native.simd import compiled, load, maximum, splat, store
from cuefuse.compression.information import merge_rows, seen_words, with_unseen_words
from cuefuse.errors import warn_unconverged

_LANES = 64
# Stands for log 0: finite, so that a class that the word lacks too contributes 0, not NaN.
_IMPOSSIBLE = -1e30


def ditc(
    table: np.ndarray, n_clusters: int, seed: int = 0, max_iter: int = 100, tol: float = 1e-3
) -> tuple[np.ndarray, np.ndarray]:
    """Cluster the rows of a (words, classes) table into exactly `n_clusters` non-empty clusters.

    Minimises Q = sum_t p(t) KL(p(C | t) || p(C | cluster of t)), Eq. 4, which is the information
    lost. Stops when an iteration lowers Q by less than `tol` of it.

    Returns each word's cluster, and Q in nats at the start and after each iteration.
    """
    seen = seen_words(table, n_clusters)
    joint = table[seen] / table.sum()
    prior = joint.sum(axis=1)
    given = joint / prior[:, None]
    negentropy = (given * np.log(np.where(given > 0, given, 1))).sum(axis=1)

    clusters = _start(joint, n_clusters, np.random.default_rng(seed))
    logs = _log_means(joint, clusters, n_clusters)
    fits = _fits(given, logs, clusters)
    objective: list[float] = []
    while True:
        _repair(clusters, negentropy - fits, n_clusters)
        logs = _log_means(joint, clusters, n_clusters)
        fits = _fits(given, logs, clusters)
        objective.append(max(float(prior @ (negentropy - fits)), 0.0))
        stalled = len(objective) > 1 and objective[-2] - objective[-1] <= tol * objective[-1]
        if stalled or len(objective) > max_iter:
            if not stalled:
                warn_unconverged("DITC", f"{max_iter} iterations", "Raise max_iter or tol.")
            return with_unseen_words(table, seen, clusters), np.array(objective)
        # Single precision proposes and double precision accepts, so that Q cannot rise.
        proposed = _best_clusters(given.astype(np.float32), _tiles(logs))
        new_fits = _fits(given, logs, proposed)
        clusters = np.where(new_fits > fits + 1e-12, proposed, clusters)
        fits = np.maximum(fits, new_fits)


def _start(joint: np.ndarray, n_clusters: int, random: np.random.Generator) -> np.ndarray:
    """Group words by the class that uses them most for its size, and cut the groups evenly.

    The paper takes each word's likeliest class, and gives every class equally many clusters. With
    unequal classes, nearly all words then start in the largest one's few clusters, and stay there.
    """
    favourite = (joint / np.maximum(joint.sum(axis=0), 1e-300)).argmax(axis=1)
    order = np.lexsort((random.random(len(joint)), favourite))
    return np.argsort(order) * n_clusters // len(joint)


def _log_means(joint: np.ndarray, clusters: np.ndarray, n_clusters: int) -> np.ndarray:
    """Return log p(C | cluster), Eq. 6."""
    merged = merge_rows(joint, clusters, n_clusters)
    means = merged / np.maximum(merged.sum(axis=1, keepdims=True), 1e-300)
    return np.log(means, out=np.full_like(means, _IMPOSSIBLE), where=means > 0)


def _fits(given: np.ndarray, logs: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    return np.einsum("wc,wc->w", given, logs[clusters])


def _repair(clusters: np.ndarray, divergence: np.ndarray, n_clusters: int) -> None:
    """Move the farthest words into the empty clusters, but never a cluster's last word."""
    sizes = np.bincount(clusters, minlength=n_clusters)
    empty = list(np.flatnonzero(sizes == 0))
    for word in np.argsort(-divergence, kind="stable") if empty else ():
        if sizes[clusters[word]] > 1:
            sizes[clusters[word]] -= 1
            clusters[word] = empty.pop()
            if not empty:
                return


def _tiles(logs: np.ndarray) -> np.ndarray:
    padded = np.pad(logs, ((0, -len(logs) % _LANES), (0, 0)), constant_values=2 * _IMPOSSIBLE)
    return padded.reshape(-1, _LANES, logs.shape[1]).swapaxes(1, 2).astype(np.float32, order="C")


@compiled
def _best_clusters(given: np.ndarray, tiles: np.ndarray) -> np.ndarray:
    """Return each word's argmax over clusters of sum_c p(c | word) log p(c | cluster), Eq. 7."""
    n_tiles, n_classes, _ = tiles.shape
    best = np.empty(len(given), np.int64)
    fits, tops = np.empty((n_tiles, _LANES), np.float32), np.empty(_LANES, np.float32)
    for word in range(len(given)):
        store(tops, 0, splat(np.float32(-np.inf), _LANES))
        for tile in range(n_tiles):
            total = splat(np.float32(0), _LANES)
            for label in range(n_classes):
                offset = (tile * n_classes + label) * _LANES
                total += load(tiles, offset, _LANES) * given[word, label]
            store(fits, tile * _LANES, total)
            store(tops, 0, maximum(load(tops, 0, _LANES), total))
        lane = _first_largest(tops)
        best[word] = _first_largest(fits[:, lane]) * _LANES + lane
    return best


@compiled
def _first_largest(values: np.ndarray) -> int:
    best, largest = 0, values[0]
    for index in range(1, len(values)):
        if values[index] > largest:
            best, largest = index, values[index]
    return best
