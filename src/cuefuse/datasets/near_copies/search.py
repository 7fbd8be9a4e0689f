"""Copies of a photo: saved again, mirrored, turned, cropped, padded, recoloured, or in a burst.

Shared keypoints propose pairs in about linear time. A pair counts only if one affine map aligns
its fine detail all over, which distinct photos of one kind of thing do not share.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from cuefuse.datasets.near_copies.proposal import WINDOW, proposals
from cuefuse.datasets.near_copies.signature import SIDE, SIGNATURE, thumbnail
from cuefuse.datasets.near_copies.verification import is_copy

__all__ = [
    "FINGERPRINT_BYTES",
    "SIDE",
    "VERSION",
    "known_copies",
    "near_copies",
    "thumbnail",
]

#: Raise this when a picture would give another signature, or signatures other pairs. Models keep
#: signatures, so another layout of them is also another stored format.
VERSION = 3
FINGERPRINT_BYTES = SIGNATURE.itemsize
_MOST_FAILURES = 2


def near_copies(
    thumbnails: Sequence[bytes],
    contrasts: Sequence[float] | np.ndarray,
    groups: Iterable[list[int]] = (),
) -> list[tuple[int, int]]:
    """Return enough pairs of indices to connect each set of near copies.

    `contrasts` are the pictures' spans of values, which thumbnails of deep ones do not keep. Pairs
    within one of the `groups` stay together anyway, and are not tried.
    """
    owners = np.arange(len(thumbnails), dtype=np.int32)
    for rows in groups:
        owners[rows] = rows[0]
    return _search(thumbnails, contrasts, owners)[0]


def known_copies(known: np.ndarray, thumbnails: Sequence[bytes]) -> np.ndarray:
    """Mark the new pictures that would be in one set of copies with any of the `known` ones."""
    if not len(known):
        return np.zeros(len(thumbnails), bool)
    both = [*map(bytes, known), *thumbnails]
    owners = np.arange(len(both), dtype=np.int32)
    owners[: len(known)] = 0
    sets = _search(both, [1] * len(both), owners)[1]
    return sets[len(known) :] == sets[0]


def _search(
    thumbnails: Sequence[bytes], contrasts: Sequence[float] | np.ndarray, owners: np.ndarray
) -> tuple[list[tuple[int, int]], np.ndarray]:
    """Return the verified pairs, and each picture's set when they and `owners` are joined."""
    if not thumbnails:
        return [], owners
    shading = float(np.median(np.fromiter((_read(t)["shading"] for t in thumbnails), np.uint8)))
    parents, failures, links = owners.tolist(), [0] * len(owners), []
    for a, b in _candidates(thumbnails, parents):
        # Less alike pairs are not tried after a few failures, which keeps the work linear.
        is_spent = min(failures[a], failures[b]) >= _MOST_FAILURES
        if is_spent or _root(parents, a) == _root(parents, b):
            continue
        low, high = sorted((contrasts[a], contrasts[b]))
        if high <= 2 * low and is_copy(_read(thumbnails[a]), _read(thumbnails[b]), shading):
            links.append((a, b))
            parents[_root(parents, b)] = _root(parents, a)
        else:
            failures[a] += 1
            failures[b] += 1
    return links, _roots(parents)


def _candidates(thumbnails: Sequence[bytes], parents: list[int]) -> Iterator[list[int]]:
    """Yield pairs to verify, while the caller joins the sets in `parents`.

    The members of a large set propose only each other, so such sets get a second round.
    """
    rows = np.arange(len(thumbnails))
    for _ in range(2):
        owners = _roots(parents)
        found = (_read(thumbnails[int(row)])["keypoints"] for row in rows)
        yield from (rows[pair].tolist() for pair in proposals(found, owners[rows]))
        sets = _roots(parents)
        has_grown = np.isin(sets, sets[sets != owners])
        rows = np.flatnonzero(has_grown & (np.bincount(sets)[sets] > WINDOW))
        if not len(rows):
            return


def _read(signature: bytes) -> np.void:
    return np.frombuffer(signature, SIGNATURE)[0]


def _root(parents: list[int], index: int) -> int:
    """Find a set in a union-find forest, and halve the path to it."""
    while parents[index] != index:
        parents[index] = parents[parents[index]]
        index = parents[index]
    return index


def _roots(parents: list[int]) -> np.ndarray:
    return np.array([_root(parents, index) for index in range(len(parents))])
