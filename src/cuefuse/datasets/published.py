"""Published data sets, in their official layouts and protocols."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cuefuse.datasets.folders import read_folders
from cuefuse.datasets.listing import TEST, TRAIN, Listing
from cuefuse.datasets.options import SplitSettings
from cuefuse.errors import InputError, listing
from cuefuse.steps.labels import Labels

FLOWERS = [
    "daffodil", "snowdrop", "lily_valley", "bluebell", "crocus", "iris", "tigerlily", "tulip",
    "fritillary", "sunflower", "daisy", "coltsfoot", "dandelion", "cowslip", "buttercup",
    "windflower", "pansy",
]  # fmt: skip
VOC_CLASSES = [
    "aeroplane", "bicycle", "bird", "boat", "bottle", "bus", "car", "cat", "chair", "cow",
    "diningtable", "dog", "horse", "motorbike", "person", "pottedplant", "sheep", "sofa", "train",
    "tvmonitor",
]  # fmt: skip


@dataclass(frozen=True)
class Published:
    title: str
    n_images: int
    read: Callable[[Path, "Published"], Listing]
    #: What its folder holds.
    layout: str
    #: Whether it comes with its splits. Otherwise they are drawn, and are not a paper's own.
    has_splits: bool = False


def read_published(name: str, data: Path) -> Listing:
    folder, known = data / name, PUBLISHED[name]
    found = known.read(folder, known)
    if missing := [path for path in found.paths if not (found.root / path).is_file()]:
        raise InputError(
            f"The lists of {known.title} name {len(missing)} images that are not in {found.root}:"
            + listing(missing)
        )
    if len(found.paths) < known.n_images:
        note = f"A sample: {len(found.paths)} of the official {known.n_images} images."
        return replace(found, status="sample", notes=[*found.notes, note])
    return found


def _class_folders(train: int, test: int | None = None) -> Callable[[Path, Published], Listing]:
    def read(folder: Path, known: Published) -> Listing:
        found, protocol = read_folders(folder), SplitSettings(train=train, test=test)
        if len(found.paths) < known.n_images and found.labels.positive.sum(axis=0).min() <= train:
            # A sample too small for the official count trains on half.
            protocol = SplitSettings(train=0.5, test=test)
        return replace(found, protocol=protocol, status="comparable")

    return read


def _flowers(folder: Path, known: Published) -> Listing:
    from scipy.io import loadmat

    path = folder / "datasplits.mat"
    try:
        with path.open("rb") as file:
            lists = loadmat(file)
        parts = [
            [lists[f"{part}{split}"].ravel().astype(int) for part in ("trn", "val", "tst")]
            for split in (1, 2, 3)
        ]
    except Exception as error:
        raise InputError(f"Cannot read the splits of {known.title} from {path}: {error}") from error
    numbers = np.unique(np.concatenate([part for split in parts for part in split]))
    if numbers.min() < 1 or numbers.max() > known.n_images:
        raise InputError(f"{path} names images outside 1 to {known.n_images}.")
    given = [
        TRAIN * np.isin(numbers, [*train, *validation]) + TEST * np.isin(numbers, test)
        for train, validation, test in parts
    ]
    return Listing(
        folder,
        [f"jpg/image_{number:04}.jpg" for number in numbers],
        FLOWERS,
        Labels.of_classes((numbers - 1) // 80, len(FLOWERS)),
        given=np.array(given, np.int8),
        protocol=SplitSettings(),
        status="comparable",
    )


def _voc(year: int, train: str, test: str, status: str) -> Callable[[Path, Published], Listing]:
    def read(folder: Path, _: Published) -> Listing:
        root = folder / "VOCdevkit" / f"VOC{year}"
        sides = [
            [_voc_list(root / "ImageSets" / "Main" / f"{name}_{part}.txt") for name in VOC_CLASSES]
            for part in (train, test)
        ]
        images = [
            list(dict.fromkeys(image for class_list in side for image in class_list))
            for side in sides
        ]
        matrix = [
            [class_list.get(image, 0) for class_list in side]
            for side, names in zip(sides, images, strict=True)
            for image in names
        ]
        return Listing(
            root,
            [f"JPEGImages/{image}.jpg" for names in images for image in names],
            VOC_CLASSES,
            Labels(np.array(matrix, np.int8).reshape(-1, len(VOC_CLASSES)), multilabel=True),
            given=np.repeat([TRAIN, TEST], [len(names) for names in images])[None].astype(np.int8),
            protocol=SplitSettings(),
            status=status,
        )

    return read


def _voc_list(path: Path) -> dict[str, int]:
    """Read lines of an image and +1, -1, or 0 where it has only "difficult" instances."""
    labels = {}
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1):
        match line.split():
            case [image, "1" | "+1" | "0" | "-1" as label]:
                labels[image] = int(label)
            case [_, *_]:
                raise InputError(f"{path}, line {number}: expected an image and 1, 0 or -1.")
    return labels


def _solar_cells(folder: Path, _: Published) -> Listing:
    """Each line of the list has a path, the probability of a defect, and the cell's type."""
    path = folder / "labels.csv"
    try:
        rows = [line.split() for line in path.read_text("utf-8-sig").splitlines() if line.strip()]
        labels = [["defective" if float(row[1]) > 0.5 else "working"] for row in rows]
    except (ValueError, IndexError) as error:
        raise InputError(f"{path}: expected an image and a probability on each line.") from error
    found = Listing.of_names(folder, [row[0] for row in rows], labels)
    return replace(found, protocol=SplitSettings(train=0.75), status="comparable")


PUBLISHED = {
    "soccer": Published("Soccer", 280, _class_folders(25), "a folder for each team"),
    "flower17": Published("Flower-17", 1360, _flowers, "jpg/ and datasplits.mat", has_splits=True),
    "scene15": Published("15 Scenes", 4485, _class_folders(100), "a folder for each class"),
    "sports8": Published("Sports Events", 1579, _class_folders(70, 60), "event_img/"),
    "butterflies": Published("Butterflies", 619, _class_folders(26), "a folder for each class"),
    "voc2007": Published(
        "VOC 2007",
        9963,
        _voc(2007, "trainval", "test", "comparable"),
        "VOCdevkit/",
        has_splits=True,
    ),
    # The test labels of 2009 were never released.
    "voc2009": Published(
        "VOC 2009",
        7054,
        _voc(2009, "train", "val", "other protocol"),
        "VOCdevkit/",
        has_splits=True,
    ),
    # Not the papers': tiles, with no middle and no upright.
    "eurosat": Published("EuroSAT", 27000, _class_folders(40), "a folder for each class"),
    "kth_tips": Published("KTH-TIPS", 810, _class_folders(10), "a folder for each class"),
    "elpv": Published("ELPV", 2624, _solar_cells, "images/ and labels.csv"),
}


def title_of(dataset: str) -> str:
    return PUBLISHED[dataset].title if dataset in PUBLISHED else dataset


def drawn_splits_note(datasets: Iterable[str]) -> str:
    """Name the published sets whose splits cannot be the paper's, if there are any."""
    drawn = [PUBLISHED[n].title for n in datasets if n in PUBLISHED and not PUBLISHED[n].has_splits]
    return (
        f"Our splits are drawn, and differ from the paper's, on: {', '.join(drawn)}."
        if drawn
        else ""
    )
