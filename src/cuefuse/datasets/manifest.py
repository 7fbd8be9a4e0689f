"""A listing's images, all opened and checked before any job."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from cuefuse.datasets.groups import (
    Links,
    connected,
    copy_note,
    copy_sets,
    rows_sharing,
    specimen_sets,
)
from cuefuse.datasets.inspection import Inspected, inspect_all
from cuefuse.datasets.listing import TEST, TRAIN, UNUSED, Listing
from cuefuse.errors import InputError, listing
from cuefuse.images.intensity import PixelRule, common_range
from cuefuse.images.options import PixelSettings


@dataclass(frozen=True)
class Manifest:
    """A listing whose images are all readable."""

    listing: Listing
    images: Inspected
    #: Each image's group 0, 1, ..., in order of first appearance.
    groups: np.ndarray
    skipped: list[str]
    #: Paths that hold the same bytes, or near copies.
    duplicates: list[list[str]]
    #: Every listed image, also those that were dropped, for the next run to know.
    opened: Inspected | None = None

    @property
    def facts(self) -> np.ndarray:
        return self.images.facts

    @cached_property
    def shapes(self) -> tuple[list[tuple[int, int]], np.ndarray]:
        """Each width and height that occurs, and how many images have it."""
        shapes, counts = np.unique(
            self.facts[["width", "height"]].astype("i4, i4"), return_counts=True
        )
        return shapes.tolist(), counts

    def keeping(self, images: np.ndarray) -> "Manifest":
        groups = np.unique(self.groups[images], return_inverse=True)[1]
        return replace(
            self, listing=self.listing.keeping(images), images=self.images[images], groups=groups
        )

    def noting(self, *notes: str) -> "Manifest":
        return replace(self, listing=self.listing.noting(*notes))

    def pixel_rule(self, choice: PixelSettings, training: np.ndarray) -> PixelRule:
        """Find the intensity range from the images marked in `training`, unless it is given."""
        return pixel_rule(self.facts, choice, training)


def pixel_rule(
    facts: np.ndarray, choice: PixelSettings, training: np.ndarray | bool = True
) -> PixelRule:
    ranges = {}
    for kind in sorted(set(np.unique(facts["kind"]).astype(str).tolist()) - {"8-bit"}):
        ends = facts[training & (facts["kind"] == kind.encode())][["low", "high"]].tolist()
        if found := choice.range or (ends and common_range(ends, kind)):
            ranges[kind] = found
    # A wider range than theirs is for the deep images that the model may be given.
    if choice.range and not ranges and choice.range[1] <= 255:
        ranges["8-bit"] = choice.range
    return PixelRule(choice=choice, ranges=ranges)


def build_manifest(
    found: Listing,
    known: Path | None = None,
    skip_unreadable: bool = False,
    min_class_size: int = 1,
    pixels: PixelSettings | None = None,
    group_near_copies: bool = True,
    group_folders: bool | None = None,
    min_classes: int = 2,
    links: Links | None = None,
) -> Manifest:
    """Check a listing's images. `known` is the file that an earlier `Manifest.opened` wrote.

    `links` holds the last search for near copies, and is brought up to date.
    """
    seeks_copies = group_near_copies and not found.protocol
    opened = inspect_all(found.files, pixels or PixelSettings(), seeks_copies, known)
    facts, skipped = opened.facts, list(opened.faults.values())
    if skipped and not skip_unreadable:
        raise InputError(
            f"{len(skipped)} of {len(facts)} images cannot be read. Mend or remove them, or set "
            f"skip_unreadable=true:{listing(skipped, 1000)}"
        )

    keep, notes = _usable(found, facts["content"] != b"", min_class_size)
    if skipped:
        notes.append(f"Skipped {len(skipped)} unreadable images:{listing(skipped, 5)}")
    found, images = found.keeping(keep), opened if keep.all() else opened[keep]
    facts = images.facts
    if len(found.classes) < min_classes:
        raise InputError(
            f"{found.root} has {len(found.classes)} class with images ({', '.join(found.classes)}),"
            f" and at least {min_classes} are needed. For good examples alone, set one_class=true."
        )
    if flat := [found.paths[row] for row in np.flatnonzero(facts["is_flat"])]:
        notes.append(
            f"{len(flat)} images are one flat colour. They are kept, but predict answers "
            f"'unknown' for such pictures:{listing(flat, 5)}"
        )
    if clear := [found.paths[row] for row in np.flatnonzero(facts["is_translucent"])]:
        notes.append(
            f"{len(clear)} images have transparency, and are shown over white. If that band holds "
            f"data, choose three of the four with pixels.bands:{listing(clear, 3)}"
        )

    specimens, note = ([], "") if found.protocol else specimen_sets(found, group_folders)
    copies = rows_sharing(facts["content"])
    copies += (
        copy_sets(found, images, specimens, {} if links is None else links) if seeks_copies else []
    )
    copies = rows_sharing(connected(len(facts), copies))
    # Published protocols stay as published, copies and all.
    groups = connected(len(facts), [] if found.protocol else specimens + copies)
    duplicates = [[found.paths[row] for row in rows] for rows in copies]
    found = _without_leaks(found.noting(*notes, note, copy_note(found, copies)), groups)
    return Manifest(found, images, groups, skipped, duplicates, opened)


def _without_leaks(found: Listing, groups: np.ndarray) -> Listing:
    """Leave the test images of a given split unscored if their group also trains."""
    if found.given is None:
        return found
    is_trained = np.array([np.isin(groups, groups[split == TRAIN]) for split in found.given])
    leaks = is_trained & (found.given == TEST)
    if not leaks.any():
        return found
    paths = [found.paths[row] for row in np.flatnonzero(leaks.any(axis=0))]
    cause = "copy a training image or show the same specimen"
    if leaks.sum() == (found.given == TEST).sum():
        raise InputError(
            f"All {len(paths)} test images of {found.root} {cause}, so none can be scored. Set "
            f"split.redraw=true to draw a split that keeps groups whole:{listing(paths, 5)}"
        )
    note = f"{len(paths)} test images {cause}, and are not scored:{listing(paths, 5)}"
    return replace(found, given=np.where(leaks, UNUSED, found.given).astype(np.int8)).noting(note)


def _usable(
    found: Listing, readable: np.ndarray, min_class_size: int
) -> tuple[np.ndarray, list[str]]:
    positive = found.labels.positive
    small = positive[readable].sum(axis=0) < min_class_size
    if not small.any():
        return readable, []
    names = [name for name, dropped in zip(found.classes, small, strict=True) if dropped]
    note = f"Dropped the classes with fewer than {min_class_size} images:{listing(names)}"
    return readable & ~positive[:, small].any(axis=1), [note]
