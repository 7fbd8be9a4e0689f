"""Pairs of pictures that share keypoints, found by sorting their codes in several bit orders.

Codes that differ in few bits often sort side by side, so each is compared only
with its next few neighbours, and the work does not grow with how alike the pictures are.
"""

from collections.abc import Iterator

import numpy as np

from cuefuse.datasets.near_copies.signature import N_KEYPOINTS

_ORDERS, _WINDOW, _MOST_BITS, _CANDIDATES = 24, 3, 15, 8
# Keypoints at a time, of whole pictures, which keeps temporary arrays small.
_BLOCK = 1024 * N_KEYPOINTS


def proposals(codes: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """Return (pairs, 2) indices of pictures with different owners, the likest first.

    `codes` has `N_KEYPOINTS` for each picture in turn.
    """
    distances, nearest = _nearest(codes, owners)
    votes = np.concatenate([_votes(distances, nearest, block) for block in _blocks(len(codes))])
    return votes[np.argsort(-votes[:, 2], kind="stable"), :2]


def _blocks(count: int, overlap: int = 0) -> Iterator[slice]:
    return (slice(first, first + _BLOCK + overlap) for first in range(0, count, _BLOCK))


def _nearest(codes: np.ndarray, owners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each code's least Hamming distance, and the picture at it, for each offset.

    With a single nearest match, exact duplicates would hide their other copies from each other.
    """
    distances = np.full((_WINDOW, len(codes)), _MOST_BITS + 1, np.uint8)
    nearest = np.zeros(distances.shape, np.int32)
    for order in _orders(codes):
        ranked, pictures = codes[order], order // N_KEYPOINTS
        owner = owners[pictures]
        for offset, (least, found) in enumerate(zip(distances, nearest, strict=True), 1):
            bits = np.bitwise_count(ranked[offset:] ^ ranked[:-offset])
            near = np.flatnonzero((bits <= _MOST_BITS) & (owner[offset:] != owner[:-offset]))
            for one, other in ((near, near + offset), (near + offset, near)):
                better = np.flatnonzero(bits[near] < least[order[one]])
                keypoints = order[one[better]]
                least[keypoints], found[keypoints] = bits[near[better]], pictures[other[better]]
    return distances, nearest


def _orders(codes: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the indices of keypoints in blocks, sorted by one random 32 bits after another."""
    random = np.random.default_rng(0)
    for _ in range(_ORDERS):
        # The bits go to the upper half of a key, and the index to the lower.
        keys = np.arange(len(codes), dtype=np.uint64)
        for column, places in enumerate(random.permutation(64).reshape(4, 16).tolist()):
            table = np.zeros(1, np.uint64)
            for place in places:
                table = np.append(table, table | np.uint64(1 << place if place >= 32 else 0))
            for block in _blocks(len(codes)):
                keys[block] |= table.take(codes[block].view("<u2")[column::4])
        keys.sort()
        for block in _blocks(len(codes), _WINDOW):
            order = (keys[block] & 0xFFFFFFFF).view(np.int64)
            yield order[codes[order] != 0]


def _votes(distances: np.ndarray, nearest: np.ndarray, block: slice) -> np.ndarray:
    """Return rows of a picture, one of its best candidates, and the weight of their matches."""
    offsets, keypoints = np.nonzero(distances[:, block] <= _MOST_BITS)
    keypoints += block.start
    count = distances.shape[1] // N_KEYPOINTS
    # A keypoint votes once for a picture.
    matches, once = np.unique(keypoints * count + nearest[offsets, keypoints], return_index=True)
    pairs = matches // count // N_KEYPOINTS * count + matches % count
    pairs, which = np.unique(pairs, return_inverse=True)
    votes = np.bincount(which, _MOST_BITS + 5 - distances[offsets, keypoints][once])
    order = np.lexsort((-votes, pairs // count))
    a, b = np.divmod(pairs[order], count)
    is_best = np.arange(len(a)) - np.searchsorted(a, a) < _CANDIDATES
    return np.column_stack([a, b, votes[order]])[is_best].astype(np.int32)
