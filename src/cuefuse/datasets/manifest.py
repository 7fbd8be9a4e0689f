"""A listing's images, all opened and checked before any job."""

import itertools
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from cuefuse.datasets.groups import (
    Copies,
    Links,
    connected,
    copy_note,
    copy_sets,
    rows_sharing,
    scene_note,
)
from cuefuse.datasets.inspection import Inspected, inspect_all
from cuefuse.datasets.listing import TEST, TRAIN, UNUSED, Listing
from cuefuse.datasets.near_copies.scenes import MOST_OF_A_CLASS, PART_OF_ONE_CLASS
from cuefuse.datasets.options import Grouping
from cuefuse.datasets.specimens import Specimens, specimens
from cuefuse.errors import InputError, listing
from cuefuse.images.intensity import PixelRule, common_range
from cuefuse.images.rasters import PixelSettings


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
    #: As `Specimens.keys`.
    specimens: list[list[str]] = field(default_factory=list)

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

    def grouped(self, named: Specimens, copies: Copies) -> "Manifest":
        """Join each specimen's images, each photo's copies, and the files of the same bytes."""
        found, count = self.listing, len(self.facts)
        sets = rows_sharing(connected(count, rows_sharing(self.facts["content"]) + copies.sets))
        together = [rows for keys in named.keys for rows in rows_sharing(keys)]
        return replace(
            self,
            listing=found.noting(named.note, scene_note(copies.scenes), copy_note(found, sets)),
            # Published protocols stay as published, copies and all.
            groups=connected(count, [] if found.protocol else together + sets),
            duplicates=[[found.paths[row] for row in rows] for rows in sets],
            specimens=named.keys,
        )

    def keeping(self, images: np.ndarray) -> "Manifest":
        groups = np.unique(self.groups[images], return_inverse=True)[1]
        return replace(
            self,
            listing=self.listing.keeping(images),
            images=self.images[images],
            groups=groups,
            specimens=[list(itertools.compress(keys, images)) for keys in self.specimens],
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
    # A wider range than theirs is for the high bit depth images that the model may be given.
    if choice.range and not ranges and choice.range[1] <= 255:
        ranges["8-bit"] = choice.range
    return PixelRule(choice=choice, ranges=ranges)


def build_manifest(
    found: Listing,
    known: Path | None = None,
    *,
    skip_unreadable: bool = False,
    min_class_size: int = 1,
    pixels: PixelSettings | None = None,
    grouping: Grouping = Grouping(),  # noqa: B008
    one_class: bool = False,
    links: Links | None = None,
) -> Manifest:
    """Check and group a listing's images. `known` is what an earlier `Manifest.opened` wrote.

    `links` holds the last search for near copies, and is brought up to date.
    """
    seeks_copies = grouping.near_copies and not found.protocol
    manifest = opened_images(
        found, pixels or PixelSettings(), seeks_copies, known, skip_unreadable, min_class_size
    )
    found, images = manifest.listing, manifest.images
    if len(found.classes) < (least := 1 if one_class else 2):
        raise InputError(
            f"{found.root} has {len(found.classes)} class with images ({', '.join(found.classes)}),"
            f" and at least {least} are needed. For good examples alone, set one_class=true."
        )
    named = Specimens([]) if found.protocol else specimens(found, images.facts, grouping)
    together = [rows for keys in named.keys for rows in rows_sharing(keys)]
    copies = Copies([], np.zeros(0, int))
    if seeks_copies:
        share = PART_OF_ONE_CLASS if one_class else MOST_OF_A_CLASS
        copies = copy_sets(found, images, together, {} if links is None else links, share)
    manifest = manifest.grouped(named, copies)
    return replace(manifest, listing=_without_leaks(manifest.listing, manifest.groups))


def opened_images(
    found: Listing,
    pixels: PixelSettings,
    has_signatures: bool,
    known: Path | None = None,
    skip_unreadable: bool = False,
    min_class_size: int = 1,
) -> Manifest:
    """Open every image, and keep those that can be used. Each is still a group of its own."""
    opened = inspect_all(found.files, pixels, has_signatures, known)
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
    if flat := [found.paths[row] for row in np.flatnonzero(facts["is_flat"])]:
        notes.append(
            f"{len(flat)} images are one flat colour. They are used, but predict answers "
            f"'unknown' for such pictures:{listing(flat, 5)}"
        )
    if clear := [found.paths[row] for row in np.flatnonzero(facts["is_translucent"])]:
        notes.append(
            f"{len(clear)} images have transparency, and are shown over white. If that band holds "
            f"data, choose three of the four with pixels.bands:{listing(clear, 3)}"
        )
    return Manifest(found.noting(*notes), images, np.arange(len(facts)), skipped, [], opened)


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
