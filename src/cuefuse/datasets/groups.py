"""The images that must stay on one side of a split: a specimen's, and copies of one photo."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from hashlib import sha256

import numpy as np

from cuefuse.core.errors import listing
from cuefuse.core.storage import digest
from cuefuse.datasets.facts import Facts
from cuefuse.datasets.listing import Listing
from cuefuse.datasets.near_copies import VERSION, near_copies

Sets = list[list[int]]
#: Pairs of near copies, by a hash of what was searched.
Links = dict[str, np.ndarray]

_MOST_COPIES_OF_HALF_A_CLASS = 12


def rows_sharing(values: Iterable[object]) -> Sets:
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


def near_copy_sets(
    found: Listing, facts: list[Facts], known: Links | None = None
) -> tuple[Sets, list[str]]:
    """Return the sets of near copies to keep together, and notes on them."""
    known, given = {} if known is None else known, rows_sharing(found.groups or ())
    thumbnails, contrasts = [fact.thumbnail for fact in facts], [f.high - f.low for f in facts]
    key = digest(VERSION, sha256(b"".join(thumbnails)).hexdigest(), contrasts, given)
    if key not in known:
        known.clear()
        known[key] = np.array(near_copies(thumbnails, contrasts, given), int).reshape(-1, 2)
    sets = rows_sharing(connected(len(facts), known[key].tolist()) + 1)
    sets = [rows for rows in sets if len({facts[row].content for row in rows}) > 1]
    positive = found.labels.positive
    class_sizes = positive.sum(axis=0)

    def fills_a_class(rows: list[int]) -> bool:
        share = (positive[rows].sum(axis=0) / class_sizes).max()
        is_all = share == 1 and not found.labels.multilabel
        return bool(is_all or (share > 0.5 and len(rows) > _MOST_COPIES_OF_HALF_A_CLASS))

    # Photos from a fixed rig can all look alike, and as one group could not be split at all.
    loose = list(filter(fills_a_class, sets))
    sets = [rows for rows in sets if rows not in loose]
    notes = copy_notes(found, sets, "have near copies")
    if loose:
        notes.append(
            f"Most of a class looks alike in {len(loose)} sets of images, which are not kept "
            "together. If they are copies or a video's frames, the score is too high:"
            + listing([f"{found.paths[rows[0]]} and {len(rows) - 1} more" for rows in loose], 5)
        )
    return sets, notes


def copy_notes(found: Listing, sets: Sets, fact: str) -> list[str]:
    def is_divided(rows: list[int]) -> bool:
        return found.given is not None and bool(np.ptp(found.given[:, rows], axis=1).any())

    def describe(rows: list[int]) -> str:
        remarks = [" (under different labels)"] * bool(np.ptp(found.labels.matrix[rows], 0).any())
        remarks += [" (across the split)"] * is_divided(rows)
        return (
            " = ".join(found.paths[row] for row in rows[:4])
            + " ..." * bool(rows[4:])
            + "".join(remarks)
        )

    if not sets:
        return []
    worst_first = sorted(map(describe, sets), key=lambda text: not text.endswith(")"))
    if n_divided := sum(map(is_divided, sets)):
        fact = f"{fact}. {n_divided} lie across the given split, which flatters the score"
    if len(sets) == 1:
        fact = fact.replace("have", "has").replace("occur ", "occurs ")
    return [f"{len(sets)} image{'s' * (len(sets) > 1)} {fact}:{listing(worst_first, 5)}"]
