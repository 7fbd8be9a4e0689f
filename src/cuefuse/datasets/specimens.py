"""Images that their paths show to belong together: a specimen's views, or a photo's variants."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator

from cuefuse.datasets.listing import Listing
from cuefuse.datasets.names import gist, part_named

#: So many folders in a class fill the five folds of `train`.
FOLDERS_TO_FILL_FOLDS = 5

# As Roboflow and Augmentor name what they make of a source photo.
_EXPORTED = re.compile(r"(.+)\.rf\.[0-9a-z]+|(.+_original_.+)_[0-9a-f-]{36}", re.IGNORECASE)
_CHANGES = "aug|augmented|[hv]?flip|flipped|mirror|mirrored|rot|rotated?|crop|cropped|copy"
_CHANGED = re.compile(rf"(.+?)(?:[-_ ]+(?:{_CHANGES})[-_ ]*\d*)+", re.IGNORECASE)

Folder = tuple[str, ...]


def source_photos(found: Listing) -> list[Hashable]:
    """Return for each image the name of the photo that it was made from, or None.

    Names repeat between classes, and a photo's variants have its class. A name that only ends in a
    word such as `crop` counts if the source itself is there.
    """

    def images() -> Iterator[tuple[int, str]]:
        stems = (path.rpartition("/")[2].rsplit(".", 1)[0] for path in found.paths)
        return zip(found.labels.indices.tolist(), stems, strict=True)

    sources, variants = dict[Hashable, Hashable](), dict[Hashable, Hashable]()
    for label, stem in images():
        if exported := _EXPORTED.fullmatch(stem):
            sources[label, stem] = label, exported[1] or exported[2]
        elif changed := _CHANGED.fullmatch(stem):
            variants[label, stem] = label, changed[1]
    present = set(variants.values()).intersection(images())
    for variant, source in variants.items():
        if source in present:
            sources[variant] = sources[source] = source
    return [sources.get(image) for image in images()]


def specimen_folders(found: Listing, fewest: int = FOLDERS_TO_FILL_FOLDS) -> list[Hashable]:
    """Return the specimen that each image's folder names, or None.

    They lie at the first depth where a class has `fewest` folders that hold no other class. A class
    that lies in just one has no specimens.
    """
    folders = [tuple(path.split("/")[:-1]) for path in found.paths]
    members = set(zip(folders, found.labels.indices.tolist(), strict=True))
    for depth in range(1, max(map(len, folders)) + 1):
        names = _names_by_class(members, depth, found.classes)
        counts = [len(set(by_folder.values())) for by_folder in names]
        if max(counts, default=0) >= fewest:
            divided = (each for each, count in zip(names, counts, strict=True) if count > 1)
            specimens = {folder: name for each in divided for folder, name in each.items()}
            return [specimens.get(folder[:depth]) for folder in folders]
    return [None] * len(folders)


def _names_by_class(
    members: set[tuple[Folder, int]], depth: int, classes: list[str]
) -> list[dict[Folder, Folder]]:
    labels = defaultdict(set)
    for folder, label in members:
        if len(folder) >= depth:
            labels[folder[:depth]].add(label)
    by_class: dict[int, dict[Folder, Folder]] = defaultdict(dict)
    for folder, (label, *others) in labels.items():
        if not others and (name := _specimen(folder, classes[label])):
            by_class[label][folder] = name
    return list(by_class.values())


def _specimen(folder: Folder, label: str) -> Folder:
    """`patient_07` is one patient in any class or part of a split, but numbers start anew."""
    parts = [gist(part) for part in folder if gist(part) != gist(label) and not part_named(part)]
    return folder if parts and parts[-1].isdecimal() else tuple(parts)
