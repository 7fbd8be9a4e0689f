"""The images that must stay on one side of a split: a specimen's, and copies of one photo."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from hashlib import sha256

import numpy as np

from cuefuse.datasets.inspection import ImageInfo
from cuefuse.datasets.listing import Listing
from cuefuse.datasets.near_copies import VERSION, near_copies
from cuefuse.datasets.specimens import FOLDERS_TO_FILL_FOLDS, source_photos, specimen_folders
from cuefuse.errors import listing
from cuefuse.hashing import digest

Sets = list[list[int]]
#: Pairs of near copies, by a hash of what was searched.
Links = dict[str, np.ndarray]


def rows_sharing(values: Iterable[Hashable]) -> Sets:
    """Return the rows of each value that is repeated, other than an empty one."""
    rows = defaultdict(list)
    for row, value in enumerate(values):
        rows[value].append(row)
    return [same for value, same in rows.items() if value and len(same) > 1]


def connected(count: int, sets: Iterable[Sequence[int]]) -> np.ndarray:
    """Return each row's group 0, 1, ..., in order of first appearance, when `sets` are joined."""
    links = np.array([(rows[0], row) for rows in sets for row in rows[1:]]).reshape(-1, 2)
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


def copy_sets(found: Listing, facts: list[ImageInfo], specimens: Sets, known: Links) -> Sets:
    """Return each photo's copies, found by names and by pixels. `known` keeps the last search."""
    named = rows_sharing(source_photos(found))
    # In order of content, so that what is found does not depend on the files' names.
    order = np.argsort([fact.content for fact in facts], kind="stable")
    together = rows_sharing(connected(len(facts), specimens + named)[order] + 1)
    thumbnails = [facts[row].thumbnail for row in order]
    contrasts = [facts[row].high - facts[row].low for row in order]
    key = digest(VERSION, sha256(b"".join(thumbnails)).hexdigest(), contrasts, together)
    if key not in known:
        known.clear()
        known[key] = np.array(near_copies(thumbnails, contrasts, together), int).reshape(-1, 2)
    return named + order[known[key]].tolist()


def copy_note(found: Listing, sets: Sets) -> str:
    if not sets:
        return ""
    mixed = [rows for rows in sets if np.ptp(found.labels.matrix[rows], axis=0).any()]
    examples = [" = ".join(found.paths[row] for row in rows[:3]) for rows in mixed]
    note = f"{sum(map(len, sets))} images are copies or near copies, of {len(sets)} photo"
    note += "s." if sets[1:] else "."
    return f"{note} These have different labels:{listing(examples, 5)}" if mixed else note
