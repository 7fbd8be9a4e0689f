"""A listing's images, all opened and checked before any job."""

from dataclasses import dataclass, replace

import numpy as np

from cuefuse.datasets.groups import (
    Links,
    connected,
    copy_note,
    copy_sets,
    rows_sharing,
    specimen_sets,
)
from cuefuse.datasets.inspection import ImageInfo, inspect_all
from cuefuse.datasets.listing import TEST, TRAIN, UNUSED, Listing
from cuefuse.errors import InputError, listing
from cuefuse.images.intensity import PixelRule, common_range
from cuefuse.images.options import PixelSettings


@dataclass(frozen=True)
class Manifest:
    """A listing whose images are all readable."""

    listing: Listing
    facts: list[ImageInfo]
    #: Each image's group 0, 1, ..., in order of first appearance.
    groups: np.ndarray
    skipped: list[str]
    #: Paths that hold the same bytes, or near copies.
    duplicates: list[list[str]]

    @property
    def files(self) -> dict[str, str]:
        """An absolute path for each content hash."""
        return dict(zip((fact.content for fact in self.facts), self.listing.files, strict=True))

    def keeping(self, images: np.ndarray) -> "Manifest":
        facts = [self.facts[row] for row in np.flatnonzero(images)]
        groups = np.unique(self.groups[images], return_inverse=True)[1]
        return replace(self, listing=self.listing.keeping(images), facts=facts, groups=groups)

    def noting(self, *notes: str) -> "Manifest":
        return replace(self, listing=self.listing.noting(*notes))

    def pixel_rule(self, choice: PixelSettings, training: np.ndarray) -> PixelRule:
        """Find the intensity range from the images marked in `training`, unless it is given."""
        ranges = {}
        for kind in sorted({fact.kind for fact in self.facts} - {"8-bit"}):
            pairs = zip(self.facts, training, strict=True)
            ends = [(f.low, f.high) for f, trains in pairs if trains and f.kind == kind]
            if found := choice.range or (ends and common_range(ends, kind)):
                ranges[kind] = found
        # A wider range than theirs is for the deep images that the model may be given.
        if choice.range and not ranges and choice.range[1] <= 255:
            ranges["8-bit"] = choice.range
        return PixelRule(choice=choice, ranges=ranges)


def build_manifest(
    found: Listing,
    known: dict[str, ImageInfo],
    skip_unreadable: bool = False,
    min_class_size: int = 1,
    pixels: PixelSettings | None = None,
    group_near_copies: bool = True,
    group_folders: bool | None = None,
    min_classes: int = 2,
    links: Links | None = None,
) -> Manifest:
    """Check a listing's images. `known` holds facts by absolute path, and is brought up to date.

    So is `links`, which holds the last search for near copies.
    """
    files, choice = found.files, pixels or PixelSettings()
    seeks_copies = group_near_copies and not found.protocol
    facts = inspect_all(files, known, choice, seeks_copies)
    skipped = [fact.fault for fact in facts if fact.fault]
    if skipped and not skip_unreadable:
        raise InputError(
            f"{len(skipped)} of {len(facts)} images cannot be read. Mend or remove them, or set "
            f"skip_unreadable=true:{listing(skipped, 1000)}"
        )
    known.update({file: f for file, f in zip(files, facts, strict=True) if not f.fault})

    keep, notes = _usable(found, np.array([not fact.fault for fact in facts]), min_class_size)
    if skipped:
        notes.append(f"Skipped {len(skipped)} unreadable images:{listing(skipped, 5)}")
    found, facts = found.keeping(keep), [f for f, kept in zip(facts, keep, strict=True) if kept]
    if len(found.classes) < min_classes:
        raise InputError(
            f"{found.root} has {len(found.classes)} class with images ({', '.join(found.classes)}),"
            f" and at least {min_classes} are needed."
        )
    if flat := [path for path, fact in zip(found.paths, facts, strict=True) if fact.flat]:
        notes.append(
            f"{len(flat)} images are one flat colour. They are kept, but predict answers "
            f"'unknown' for such pictures:{listing(flat, 5)}"
        )
    if clear := [p for p, fact in zip(found.paths, facts, strict=True) if fact.is_translucent]:
        notes.append(
            f"{len(clear)} images have transparency, and are shown over white. If that band holds "
            f"data, choose three of the four with pixels.bands:{listing(clear, 3)}"
        )

    specimens, note = ([], "") if found.protocol else specimen_sets(found, group_folders)
    copies = rows_sharing(fact.content for fact in facts)
    copies += (
        copy_sets(found, facts, specimens, {} if links is None else links) if seeks_copies else []
    )
    copies = rows_sharing(connected(len(facts), copies) + 1)
    # Published protocols stay as published, copies and all.
    groups = connected(len(facts), [] if found.protocol else specimens + copies)
    duplicates = [[found.paths[row] for row in rows] for rows in copies]
    found = _without_leaks(found.noting(*notes, note, copy_note(found, copies)), groups)
    return Manifest(found, facts, groups, skipped, duplicates)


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
