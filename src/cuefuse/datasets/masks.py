"""Files that annotate other images, such as `1_mask.png` beside `1.jpg`."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from cuefuse.datasets.listing import Listing
from cuefuse.errors import listing
from cuefuse.images.loading import UnreadableImageError, WorkingSize, load_image

_SURE_WORDS = "masks?|seg|segm|segmentations?|gt|ground_?truth|trimaps?"
_WORDS = f"{_SURE_WORDS}|labels?|annotations?|anno"
_MARK = re.compile(rf"[-_. ](?P<end>{_WORDS})[-_]?\d*$|^(?P<start>{_WORDS})[-_. ]")
# A mask has a few levels, but for its edges and the ringing of JPEG.
_LEVELS, _SHARE, _FILES_TO_OPEN = 6, 0.9, 9


def without_masks(found: Listing) -> Listing:
    """Leave out what is named as a mask. Where photos have such names too, the pixels decide."""
    kinds = defaultdict(list)
    for row, kind, is_sure in _suspects(found):
        kinds[kind, is_sure].append(row)
    is_mask = np.zeros(len(found.paths), bool)
    for (_, is_sure), rows in kinds.items():
        tried = [found.root / found.paths[row] for row in rows[:: len(rows) // _FILES_TO_OPEN + 1]]
        is_mask[rows] = is_sure or np.mean(list(map(_has_few_levels, tried))) > 0.5
    if not is_mask.any():
        return found
    paths = [found.paths[row] for row in np.flatnonzero(is_mask)]
    note = f"Left out {len(paths)} masks of other images:{listing(paths, 3)}"
    return found.keeping(~is_mask).noting(note)


def _suspects(found: Listing) -> Iterator[tuple[int, str, bool]]:
    """Yield each row that may be a mask, what makes it seem so, and whether that settles it."""
    labels, marked, pngs = found.labels.indices.tolist(), {}, {}
    for row, (folder, stem, is_png) in enumerate(map(_parts, found.paths)):
        if (mark := _mark(folder, stem))[1]:
            marked[row] = mark
        elif is_png:
            pngs[folder, stem] = row
    sources = {stem: set[int]() for stem, _ in marked.values()}
    for row, (folder, stem, is_png) in enumerate(map(_parts, found.paths)):
        if row not in marked and stem in sources:
            sources[stem].add(labels[row])
        if not is_png and (folder, stem) in pngs:
            yield pngs[folder, stem], "twin", False
    for row, (stem, word) in marked.items():
        if sources[stem]:
            # `mask/1.jpg` and `no_mask/1.jpg` are two classes.
            yield row, word, labels[row] in sources[stem] and bool(re.fullmatch(_SURE_WORDS, word))


def _parts(path: str) -> tuple[str, str, bool]:
    """Return the folder and the stem in lower case, and whether it is a PNG."""
    folder, _, name = path.lower().rpartition("/")
    return sys.intern(folder), name.rsplit(".", 1)[0], name.endswith(".png")


def _mark(folder: str, stem: str) -> tuple[str, str]:
    """Return the name of the image that a file would annotate, and the word that says so."""
    if mark := _MARK.search(stem):
        return _MARK.sub("", stem), mark["end"] or mark["start"]
    words = (part for part in folder.split("/")[::-1] if re.fullmatch(_WORDS, part))
    return stem, next(words, "")


def _has_few_levels(file: Path) -> bool:
    try:
        grey = load_image(file, WorkingSize(256, enlarge=False)).sum(axis=2, dtype=int) // 12
    except UnreadableImageError:
        return False
    return bool(np.sort(np.bincount(grey.ravel()))[-_LEVELS:].sum() >= _SHARE * grey.size)
