"""Pairs of pictures that share keypoints, found by sorting their codes in several bit orders."""

import numpy as np

from cuefuse.datasets.near_copies.signature import N_KEYPOINTS

_TABLES, _WINDOW, _MOST_BITS, _NEIGHBOURS = 16, 3, 15, 8


def proposals(keypoints: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """Return (pairs, 2) indices of pictures with different owners, the likest first."""
    count = len(keypoints)
    distances, nearest = _nearest(keypoints["code"].ravel(), owners.repeat(N_KEYPOINTS))
    blocks = [np.empty((0, 3), int)]
    for first in range(0, count, 1024):
        rows = slice(first * N_KEYPOINTS, (first + 1024) * N_KEYPOINTS)
        blocks.append(_votes(distances[:, rows], nearest[:, rows], first, count))
    votes = np.concatenate(blocks)
    return votes[np.argsort(-votes[:, 2], kind="stable"), :2]


def _nearest(codes: np.ndarray, owners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return, for each offset in sorted order, each code's least distance and the code at it."""
    distances = np.full((_WINDOW, len(codes)), _MOST_BITS + 1, np.uint8)
    nearest = np.zeros(distances.shape, np.int32)
    random, present = np.random.default_rng(0), np.flatnonzero(codes).astype(np.int32)
    for _ in range(_TABLES):
        order = _sorted(codes, present, random)
        ranked, owner = codes[order], owners[order]
        for slot, offset in enumerate(range(1, _WINDOW + 1)):
            bits = np.bitwise_count(ranked[offset:] ^ ranked[:-offset])
            near = np.flatnonzero((bits <= _MOST_BITS) & (owner[offset:] != owner[:-offset]))
            a, b, bits = order[near], order[near + offset], bits[near]
            for one, other in ((a, b), (b, a)):
                better = np.flatnonzero(bits < distances[slot][one])
                distances[slot][one[better]] = bits[better]
                nearest[slot][one[better]] = other[better]
    return distances, nearest


def _sorted(codes: np.ndarray, present: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Sort the indices in `present` by 32 of their codes' bits, chosen at random."""
    keys, words = present.astype(np.uint64), codes[present].view(np.uint16).reshape(-1, 4)
    for column, places in enumerate(random.permutation(64).reshape(4, 16).tolist()):
        table = np.zeros(1, np.uint64)
        for place in places:
            table = np.append(table, table | np.uint64(1 << place if place >= 32 else 0))
        keys |= table[words[:, column]]
    keys.sort()
    return keys.astype(np.int32)


def _votes(distances: np.ndarray, nearest: np.ndarray, first: int, count: int) -> np.ndarray:
    slot, keypoint = np.nonzero(distances <= _MOST_BITS)
    pairs = (first + keypoint // N_KEYPOINTS) * count + nearest[slot, keypoint] // N_KEYPOINTS
    matches, once = np.unique(pairs * N_KEYPOINTS + keypoint % N_KEYPOINTS, return_index=True)
    pairs, which = np.unique(matches // N_KEYPOINTS, return_inverse=True)
    votes = np.bincount(which, 20 - distances[slot, keypoint][once]).astype(int)
    order = np.lexsort((-votes, pairs // count))
    a, b = np.divmod(pairs[order], count)
    is_best = np.arange(len(a)) - np.searchsorted(a, a) < _NEIGHBOURS
    return np.column_stack([a, b, votes[order]])[is_best]
