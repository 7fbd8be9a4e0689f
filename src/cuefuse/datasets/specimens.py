"""Images that their names show to belong together: a specimen's views, or a photo's variants."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from cuefuse.datasets.listing import Listing
from cuefuse.datasets.names import letters, normalised_label, part_named, specimen_key
from cuefuse.datasets.options import Grouping

_MANY_FOLDERS = 5
_SPECIMEN = re.compile(r"patient|subject|participant|donor|specimen|case\d|(p|pt|pat|sub|id)\d")
_CAMERA = re.compile(r"(cam|camera|webcam|line|station)(\d+|[a-z])")
_BATCH = re.compile(
    r".*(batch|part|shard|chunk|fold|folder|images|imgs?|set|data|upload|export)\d*"
)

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


class Specimens(NamedTuple):
    #: For each source of names, each image's `specimen_key`, or "".
    keys: list[list[str]]
    note: str = ""


def specimens(found: Listing, facts: np.ndarray, options: Grouping) -> Specimens:
    """Name each image's specimen by a table's column and DICOM's ids; without those, by folder."""
    column = list(map(specimen_key, found.groups or [""] * len(facts)))
    ids, notes = _dicom_keys(facts) if options.dicom else [""] * len(facts), []
    keys = [[given or other for given, other in zip(column, ids, strict=True)], ids]
    if any(ids):
        notes.append(
            f"Kept the images of each of {len(set(ids) - {''})} DICOM patients or studies "
            "together; group_dicom=false takes them one by one."
        )
    if options.folders or (options.folders is None and not all(keys[0])):
        folders = specimen_folders(found, is_asked=bool(options.folders))
        if not options.folders:
            folders = ["" if given else key for given, key in zip(keys[0], folders, strict=True)]
        keys = [[given or key for given, key in zip(keys[0], folders, strict=True)], ids, folders]
        counts = Counter(filter(None, folders))
        if shared := [key for key, count in counts.items() if count > 1]:
            example = found.paths[folders.index(shared[0])].rpartition("/")[0]
            notes.append(
                f"Took {len(shared)} folders such as {example} for specimens, and kept each one's "
                "images together; group_folders=false takes them one by one."
            )
    return Specimens(keys, " ".join(notes))


def shows_any(found: Listing, facts: np.ndarray, options: Grouping, known: set[str]) -> np.ndarray:
    """Mark the images that name a known specimen anywhere. A new set may have just one."""
    names = [[specimen_key(group)] for group in found.groups or [""] * len(facts)]
    if options.dicom:
        for each, ids in zip(names, facts[["patient", "study"]].tolist(), strict=True):
            each += map(bytes.decode, ids)
    if options.folders is not False:
        classes, by_folder = frozenset(map(normalised_label, found.classes)), cache(_folder_keys)
        for each, path in zip(names, found.paths, strict=True):
            each += by_folder(tuple(path.split("/")[:-1]), classes)
    return np.array([not known.isdisjoint(each) for each in names])


def _dicom_keys(facts: np.ndarray) -> list[str]:
    """An id that all the files share was put there to hide the true ones."""
    patients, studies = (
        ids if len(np.unique(ids[ids != b""])) > 1 else np.zeros_like(ids)
        for ids in (facts["patient"], facts["study"])
    )
    return np.where(patients != b"", patients, studies).astype(str).tolist()


def specimen_folders(found: Listing, is_asked: bool = False) -> list[str]:
    """Return the key of the specimen that each image's folder names, or "".

    They lie at the first depth where a class has two folders with names such as `patient_7`; or
    else five folders; or else two that hold no other class. Unless `is_asked`, cameras are no
    specimens, and neither are batches that hold several classes.
    """
    folders = [tuple(path.split("/")[:-1]) for path in found.paths]
    members = list(zip(folders, found.labels.combinations.tolist(), strict=True))
    classes, best = (
        frozenset(map(normalised_label, found.classes)),
        (0, dict[tuple[Folder, int], str]()),
    )
    for depth in range(1, max(map(len, folders)) + 1):
        best = max(best, _at_depth(set(members), depth, classes, is_asked), key=lambda at: at[0])
    return [best[1].get(member, "") for member in members]


def _at_depth(
    members: set[tuple[Folder, int]], depth: int, classes: frozenset[str], is_asked: bool
) -> tuple[int, dict[tuple[Folder, int], str]]:
    """Return how surely these folders are specimens, from 0 to 3, and each member's key."""
    labels = defaultdict(set)
    for folder, label in members:
        labels[folder[:depth]].add(label)
    keys, names, unnumbered = {}, {}, {}
    for folder in (folder for folder in labels if len(folder) == depth):
        named = [
            pair for pair in zip(folder, _folder_keys(folder, classes), strict=True) if pair[1]
        ]
        name, key = named[-1] if named else ("", "")
        is_above_class = name != folder[-1]
        is_batch = (len(labels[folder]) > 1 or is_above_class) and _BATCH.fullmatch(letters(name))
        if is_above_class and not re.search(r"\d", name):
            unnumbered[folder] = key
        if key and (is_asked or not (is_batch or _CAMERA.fullmatch(letters(name)))):
            keys[folder], names[folder] = key, letters(name)

    # As `photos/oak` and `more/oak`.
    if len(set(unnumbered.values())) < _MANY_FOLDERS and not is_asked:
        keys = {folder: key for folder, key in keys.items() if folder not in unnumbered}

    def by_label(some: Iterable[Folder]) -> dict[int, set[str]]:
        found = defaultdict(set)
        for folder in some:
            for label in labels[folder]:
                found[label].add(keys[folder])
        return found

    def most(some: Iterable[Folder]) -> int:
        return max(map(len, by_label(some).values()), default=0)

    ranks = [
        True,
        most(folder for folder in keys if is_asked or len(labels[folder]) == 1) >= 2,
        most(keys) >= _MANY_FOLDERS,
        most(folder for folder in keys if _SPECIMEN.match(names[folder])) >= 2,
    ]
    # A class that lies in one folder could not be split.
    divided = {label for label, some in by_label(keys).items() if len(some) > 1}
    found = {(f, label): keys.get(f[:depth], "") for f, label in members if label in divided}
    return int(np.flatnonzero(ranks)[-1]), found


def _folder_keys(folder: Folder, classes: frozenset[str]) -> list[str]:
    """Return a key for each part of a path; "" for the class's folder and for a split's.

    `patient_07` is one patient in any class or part of a split. Small numbers below a class start
    anew in each.
    """
    is_class = [
        normalised_label(p) in classes
        or classes.issuperset(re.split("[-_ +]", normalised_label(p)))
        for p in folder
    ]
    # A patient's number may also be a class's.
    place = max((index for index, marked in enumerate(is_class) if marked), default=len(folder))
    keys = []
    for index, part in enumerate(folder):
        if index > place and re.fullmatch(r"\d{1,3}", part):
            part = "/".join(folder[: index + 1])
        elif index == place or part_named(part):
            part = ""
        keys.append(specimen_key(part))
    return keys
