"""Pairs of pictures that share keypoints, found by sorting their codes in several bit orders.

Codes that differ in few bits often sort side by side, so each is compared only
with its next few neighbours, and the work does not grow with how alike the pictures are.
"""

from collections.abc import Iterator

import numpy as np

from cuefuse.datasets.near_copies.signature import N_KEYPOINTS, places

_ORDERS, WINDOW, _CANDIDATES = 24, 3, 8
# A match is a Hamming distance in 4 bits, above a keypoint's index in 28 (4 million pictures).
_INDEX_BITS, _TOO_FAR = 28, 15
# Keypoints at a time, of whole pictures, which keeps temporary arrays small.
_BLOCK = 256 * N_KEYPOINTS


def proposals(keypoints: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """Return (pairs, 2) indices of pictures with different owners, the likest first.

    `keypoints` has `N_KEYPOINTS` for each picture in turn.
    """
    matches = _matches(keypoints["code"].copy(), owners)
    votes = np.concatenate([_votes(keypoints, matches, block) for block in _blocks(len(keypoints))])
    return votes[np.argsort(-votes[:, 2], kind="stable"), :2]


def _blocks(count: int, overlap: int = 0) -> Iterator[slice]:
    return (slice(first, first + _BLOCK + overlap) for first in range(0, count, _BLOCK))


def _matches(codes: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """Return each code's best match at each offset in the sorted orders.

    With a single best match, exact duplicates would hide their other copies from each other.
    """
    matches = np.full((len(codes), WINDOW), _TOO_FAR << _INDEX_BITS, np.uint32)
    for order in _orders(codes):
        ranked, owner = codes.take(order), owners.take(order // N_KEYPOINTS)
        # Absent keypoints share an owner, so that they do not match each other.
        owner[ranked == 0] = -1
        best, indices = matches.take(order, axis=0), order.astype(np.uint32)
        for offset, found in enumerate(best.T, 1):
            early, late = slice(-offset), slice(offset, None)
            bits = np.bitwise_count(ranked[early] ^ ranked[late]).astype(np.uint32)
            is_void = (bits > _TOO_FAR) | (owner[early] == owner[late])
            bits = np.where(is_void, _TOO_FAR, bits) << _INDEX_BITS
            found[early] = np.minimum(found[early], bits | indices[late])
            found[late] = np.minimum(found[late], bits | indices[early])
        matches.view(f"V{4 * WINDOW}").put(order, best.view(f"V{4 * WINDOW}"))
    return matches


def _orders(codes: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the indices of keypoints in blocks, sorted by one random 32 bits after another."""
    random = np.random.default_rng(0)
    for _ in range(_ORDERS):
        # The bits go to the upper half of a key, and the index to the lower.
        keys = np.arange(len(codes), dtype=np.uint64)
        for column, targets in enumerate(random.permutation(64).reshape(4, 16).tolist()):
            table = np.zeros(1, np.uint64)
            for target in targets:
                table = np.append(table, table | np.uint64(1 << target if target >= 32 else 0))
            for block in _blocks(len(codes)):
                keys[block] |= table.take(codes[block].view("<u2")[column::4])
        keys.sort()
        for block in _blocks(len(codes), WINDOW):
            yield (keys[block] & 0xFFFFFFFF).view(np.int64)


def _votes(keypoints: np.ndarray, matches: np.ndarray, block: slice) -> np.ndarray:
    """Return rows of a picture, one of its best candidates, and the weight of their matches."""
    bits, others = np.divmod(matches[block].astype(int), 1 << _INDEX_BITS)
    is_match, count = bits < _TOO_FAR, len(keypoints) // N_KEYPOINTS
    ones, others, bits = block.start + np.nonzero(is_match)[0], others[is_match], bits[is_match]
    weights = (20 - bits) * _plausibility(keypoints.take(ones), keypoints.take(others))
    # A keypoint votes once for a picture.
    once = np.unique(ones * count + others // N_KEYPOINTS, return_index=True)[1]
    pairs = ones // N_KEYPOINTS * count + others // N_KEYPOINTS
    pairs, which = np.unique(pairs[once], return_inverse=True)
    votes = np.bincount(which, weights[once])
    order = np.lexsort((-votes, pairs // count))
    a, b = np.divmod(pairs[order], count)
    is_best = np.arange(len(a)) - np.searchsorted(a, a) < _CANDIDATES
    return np.column_stack([a, b, votes[order]])[is_best].astype(np.int32)


def _plausibility(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Weigh matches by how little they would move the picture's centre, and change its scale."""
    centres = []
    for keypoints in (first, second):
        centre = places(keypoints) * np.exp(-1j * np.pi / 128 * keypoints["angle"])
        centres.append(np.where(keypoints["level"] % 2, centre.conj(), centre))
    steps = first["level"] // 2 - (second["level"] // 2).astype(int)
    return np.exp(-((np.abs(centres[0] - centres[1]) / 0.35) ** 2) - (steps / 2.5) ** 2)
