"""The images that must stay on one side of a split: a specimen's, and copies of one photo."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from cuefuse.datasets.inspection import Inspected
from cuefuse.datasets.listing import Listing
from cuefuse.datasets.near_copies import VERSION, near_copies
from cuefuse.datasets.specimens import FOLDERS_TO_FILL_FOLDS, source_photos, specimen_folders
from cuefuse.errors import listing
from cuefuse.hashing import array_digest, digest

#: Rows that belong together.
Sets = list[Any]
#: Pairs of near copies, by a hash of what was searched.
Links = dict[str, np.ndarray]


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


def specimen_sets(found: Listing, by_folders: bool | None) -> tuple[Sets, str]:
    """Return the images of each specimen that a column or a folder names, and a note."""
    sets = rows_sharing(found.groups or ())
    if by_folders is False or (by_folders is None and any(found.groups or ())):
        return sets, ""
    if folders := rows_sharing(specimen_folders(found, 2 if by_folders else FOLDERS_TO_FILL_FOLDS)):
        example = found.paths[folders[0][0]].rpartition("/")[0]
        return sets + folders, (
            f"Took {len(folders)} folders such as {example} for specimens, and kept each one's "
            "images together; group_folders=false takes them one by one."
        )
    if any(specimen_folders(found, 2)):
        return sets, (
            f"No class has {FOLDERS_TO_FILL_FOLDS} folders, so they are not taken for specimens; "
            "group_folders=true keeps each one's images together."
        )
    return sets, ""


def copy_sets(found: Listing, images: Inspected, specimens: Sets, known: Links) -> Sets:
    """Return each photo's copies, found by names and by pixels. `known` keeps the last search."""
    named = rows_sharing(source_photos(found))
    # In order of content, so that what is found does not depend on the files' names.
    ordered = images[order := np.argsort(images.facts["content"], kind="stable")]
    owners = connected(len(order), specimens + named)[order]
    contrasts = ordered.facts["high"] - ordered.facts["low"]
    # A signature follows from the bytes and from how they are read, which a few of them show.
    some = [ordered.signatures[row].hex() for row in range(0, len(order), len(order) // 9 + 1)]
    key = digest(VERSION, some, array_digest(ordered.facts["content"], contrasts, owners))
    if key not in known:
        known.clear()
        pairs = near_copies(ordered.signatures, contrasts, rows_sharing(owners))
        known[key] = np.array(pairs, int).reshape(-1, 2)
    return named + order[known[key]].tolist()


def copy_note(found: Listing, sets: Sets) -> str:
    if not sets:
        return ""
    mixed = [rows for rows in sets if np.ptp(found.labels.matrix[rows], axis=0).any()]
    examples = [" = ".join(found.paths[row] for row in rows[:3]) for rows in mixed]
    note = f"{sum(map(len, sets))} images are copies or near copies, of {len(sets)} photo"
    note += "s." if sets[1:] else "."
    return f"{note} These have different labels:{listing(examples, 5)}" if mixed else note
