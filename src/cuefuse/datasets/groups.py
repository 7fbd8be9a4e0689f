"""The images that must stay on one side of a split: a specimen's, and copies of one photo."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from cuefuse.datasets.inspection import Inspected
from cuefuse.datasets.listing import Listing
from cuefuse.datasets.near_copies import VERSION
from cuefuse.datasets.near_copies.scenes import Pictures, copies_within, fixed_scenes
from cuefuse.datasets.near_copies.search import near_copies
from cuefuse.datasets.specimens import source_photos
from cuefuse.errors import listing
from cuefuse.hashing import array_digest, digest

#: Rows that belong together.
Sets = list[Any]
#: Pairs of near copies, by a hash of what was searched.
Links = dict[str, np.ndarray]


class Copies(NamedTuple):
    sets: Sets
    #: The number of each image's fixed scene, or -1.
    scenes: np.ndarray


def rows_sharing(values: Iterable[Hashable] | np.ndarray) -> Sets:
    """Return the rows of each value that is repeated. Outside an array, an empty one is none."""
    if not isinstance(values, np.ndarray):
        numbers: dict[Hashable, int] = {}
        codes = (numbers.setdefault(v, len(numbers)) if v else ~n for n, v in enumerate(values))
        values = np.fromiter(codes, int)
    _, first, which, counts = np.unique(values, True, True, True)
    rows = np.flatnonzero(counts[which] > 1)
    rows = rows[np.argsort(first[which[rows]], kind="stable")]
    return np.split(rows, np.flatnonzero(np.diff(which[rows])) + 1) if len(rows) else []


def connected(count: int, sets: Iterable[Sequence[int]]) -> np.ndarray:
    """Return each row's group 0, 1, ..., in order of first appearance, when `sets` are joined."""
    pairs = ((rows[0], row) for rows in sets for row in rows[1:])
    links = np.fromiter(pairs, np.dtype((int, 2)))
    if not len(links):
        return np.arange(count)
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(links)), tuple(links.T)), (count, count))
    return connected_components(graph, directed=False)[1]


def copy_sets(
    found: Listing, images: Inspected, specimens: Sets, known: Links, scene_share: float
) -> Copies:
    """Return each photo's copies, found by names and by pixels. `known` keeps the last search."""
    named = rows_sharing(source_photos(found))
    # In order of content, so that what is found does not depend on the files' names.
    ordered = images[order := np.argsort(images.facts["content"], kind="stable")]
    owners, labels = (
        connected(len(order), specimens + named)[order],
        found.labels.combinations[order],
    )
    # A signature follows from the bytes and from how they are read, which a few of them show.
    some = [ordered.signatures[row].hex() for row in range(0, len(order), len(order) // 9 + 1)]
    arrays = array_digest(ordered.facts["content"], ordered.contrasts, owners, labels)
    key = digest(VERSION, some, arrays, scene_share)
    if key not in known:
        files = np.array(found.files, object)[order]
        pictures = Pictures(ordered.signatures, ordered.contrasts, labels, files.__getitem__)
        pairs, scenes = copies_among(pictures, scene_share, owners)
        known.clear()
        known[key], known[f"{key}-scenes"] = np.array(pairs, int).reshape(-1, 2), scenes
    return Copies(named + order[known[key]].tolist(), known[f"{key}-scenes"][np.argsort(order)])


def copies_among(
    pictures: Pictures, scene_share: float, owners: np.ndarray | None = None
) -> Copies:
    """Search by pixels. Images with the same number in `owners` are not compared."""
    pairs, same_view = near_copies(pictures.signatures, pictures.contrasts, owners)
    scenes = np.full(len(pictures.labels), -1)
    look_alikes = rows_sharing(connected(len(scenes), pairs + same_view))
    within: Sets = []
    is_matched = np.isin(np.arange(len(scenes)), pairs)
    for number, scene in enumerate(fixed_scenes(look_alikes, pictures, scene_share)):
        scenes[scene.rows] = number
        within += copies_within(scene, pictures, is_matched)
    return Copies([pair for pair in pairs if scenes[pair[0]] < 0] + within, scenes)


def scene_note(scenes: np.ndarray) -> str:
    if not (count := int(np.sum(scenes >= 0))):
        return ""
    return (
        f"{count} images look alike as the frames of a fixed camera do. They are taken for fixed "
        "scenes, in which each frame counts as a photo of its own."
    )


def copy_note(found: Listing, sets: Sets) -> str:
    if not sets:
        return ""
    mixed = [rows for rows in sets if np.ptp(found.labels.matrix[rows], axis=0).any()]
    examples = [" = ".join(found.paths[row] for row in rows[:3]) for rows in mixed]
    note = f"{sum(map(len, sets))} images are copies or near copies, of {len(sets)} photo"
    note += "s." if sets[1:] else "."
    return f"{note} These have different labels:{listing(examples, 5)}" if mixed else note
