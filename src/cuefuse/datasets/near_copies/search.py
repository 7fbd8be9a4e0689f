"""The search for pairs of copies."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cuefuse.datasets.near_copies.proposal import WINDOW, proposals
from cuefuse.datasets.near_copies.signature import unpacked
from cuefuse.datasets.near_copies.verification import Likeness, compare

_MOST_FAILURES = 2

Pairs = list[tuple[int, int]]


class Matches(NamedTuple):
    #: Enough pairs of indices to connect each set of near copies.
    copies: Pairs
    #: Some pairs that show one view, but differ too much to be copies.
    same_view: Pairs


def near_copies(
    fingerprints: Sequence[bytes],
    contrasts: Sequence[float] | np.ndarray,
    owners: np.ndarray | None = None,
) -> Matches:
    """`contrasts` are the pictures' spans of values, which fingerprints lose above 8 bits.

    Pictures with the same number in `owners` stay together anyway, and are not compared.
    """
    found = Matches([], [])
    if not fingerprints:
        return found
    owners = np.arange(len(fingerprints)) if owners is None else owners
    _, first, which = np.unique(owners, return_index=True, return_inverse=True)
    shading = float(
        np.median(np.fromiter((unpacked(t)["shading"] for t in fingerprints), np.uint8))
    )
    parents, failures = first[which].tolist(), [0] * len(owners)
    for a, b in _candidates(fingerprints, parents):
        # Less alike pairs are not tried after a few failures, which keeps the work linear.
        is_spent = min(failures[a], failures[b]) >= _MOST_FAILURES
        if is_spent or _root(parents, a) == _root(parents, b):
            continue
        low, high = sorted((contrasts[a], contrasts[b]))
        pair = unpacked(fingerprints[a]), unpacked(fingerprints[b])
        likeness = compare(*pair, shading) if high <= 2 * low else Likeness.DISTINCT
        if likeness is Likeness.COPY:
            found.copies.append((a, b))
            parents[_root(parents, b)] = _root(parents, a)
        elif likeness is Likeness.SAME_VIEW:
            found.same_view.append((a, b))
        else:
            failures[a] += 1
            failures[b] += 1
    return found


def _candidates(fingerprints: Sequence[bytes], parents: list[int]) -> Iterator[list[int]]:
    """Yield pairs to verify, while the caller joins the sets in `parents`.

    The members of a large set propose only each other, so such sets get a second round.
    """
    rows = np.arange(len(fingerprints))
    for _ in range(2):
        owners = _roots(parents)
        found = (unpacked(fingerprints[int(row)])["keypoints"] for row in rows)
        yield from (rows[pair].tolist() for pair in proposals(found, owners[rows]))
        sets = _roots(parents)
        has_grown = np.isin(sets, sets[sets != owners])
        rows = np.flatnonzero(has_grown & (np.bincount(sets)[sets] > WINDOW))
        if not len(rows):
            return


def _root(parents: list[int], index: int) -> int:
    """Find a set in a union-find forest, and halve the path to it."""
    while parents[index] != index:
        parents[index] = parents[parents[index]]
        index = parents[index]
    return index


def _roots(parents: list[int]) -> np.ndarray:
    return np.array([_root(parents, index) for index in range(len(parents))])
