"""Large image sets, made from the real ones by seeded crops and flips."""

import csv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from cuefuse.datasets.listing import TRAIN
from cuefuse.datasets.published import read_published


def _save_variant(source: Path, target: Path, seed: int, long_side: int) -> None:
    random = np.random.default_rng(seed)
    with Image.open(source) as image:
        size = np.array(image.size)
        first, last = size * random.uniform(0, 0.12, 2), size * random.uniform(0.88, 1, 2)
        size = size * long_side // size.max()
        variant = image.resize(tuple(size), Image.Resampling.BILINEAR, (*first, *last))
    target.parent.mkdir(parents=True, exist_ok=True)
    (ImageOps.mirror(variant) if random.random() < 0.5 else variant).save(target, quality=85)


def _save_strips(source: Path, targets: dict[int, Path]) -> None:
    """Cut strips of 256 by 128 pixels from anywhere, over 70 to 100% of the photo's width."""
    with Image.open(source) as image:
        for seed, target in targets.items():
            random = np.random.default_rng(seed)
            width = min(image.width, 2 * image.height) * random.uniform(0.7, 1)
            corner = random.uniform(0, np.subtract(image.size, (width, width / 2)))
            box = (*corner, *(corner + np.array([width, width / 2])))
            strip = image.resize((256, 128), Image.Resampling.BILINEAR, box)
            (ImageOps.mirror(strip) if random.random() < 0.5 else strip).save(target, quality=85)


def scenes(data: Path, folder: Path, count: int) -> Path:
    """Return a label table of `count` crops of scenes, in which a photo's crops are one group."""
    sources, rows = sorted((data / "scene15").glob("*/*.jpg")), [("path", "label", "group")]
    with ThreadPoolExecutor() as pool:
        saved = []
        for group, source in enumerate(sources):
            names = {n: f"images/{group}/{n}.jpg" for n in range(group, count, len(sources))}
            (folder / f"images/{group}").mkdir(parents=True, exist_ok=True)
            saved.append(pool.submit(_save_strips, source, {n: folder / names[n] for n in names}))
            rows += [(name, source.parent.name, group) for name in names.values()]
    for each in saved:
        each.result()
    with (folder / "scenes.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return folder / "scenes.csv"


def voc(data: Path, folder: Path, n_train: int, n_test: int) -> None:
    """Fill a data folder with a VOC 2007 of 500-pixel images; each side draws on its own."""
    found, root = read_published("voc2007", data), folder / "voc2007/VOCdevkit/VOC2007"
    (root / "ImageSets/Main").mkdir(parents=True)
    trains = found.given[0] == TRAIN
    sides = {
        "trainval": (trains, range(n_train)),
        "test": (~trains, range(n_train, n_train + n_test)),
    }
    for side, (members, numbers) in sides.items():
        rows = np.resize(np.flatnonzero(members), len(numbers))
        for number, row in zip(numbers, rows, strict=True):
            target = root / f"JPEGImages/{number:06}.jpg"
            _save_variant(found.root / found.paths[row], target, number, 500)
        for name, marks in zip(found.classes, found.labels.matrix[rows].T, strict=True):
            lines = (f"{number:06} {mark}\n" for number, mark in zip(numbers, marks, strict=True))
            (root / f"ImageSets/Main/{name}_{side}.txt").write_text("".join(lines))


def pasted(
    photos: Path, backgrounds: Path, folder: Path, part: int
) -> dict[Path, tuple[int, int, int, int]]:
    """Paste every third photo at half the height into a background. Return where each lies."""
    random, boxes = np.random.default_rng(part), {}
    choices = sorted(backgrounds.rglob("*.jpg"))[part::3]
    for photo in sorted(photos.glob("*/*.jpg"))[part::3]:
        with Image.open(random.choice(choices)) as behind, Image.open(photo) as front:
            canvas = ImageOps.fit(behind.convert("RGB"), (480, 360))
            small = ImageOps.contain(front.convert("RGB"), (240, 180))
        corner = random.integers(0, np.subtract(canvas.size, small.size), endpoint=True)
        canvas.paste(small, tuple(corner))
        target = folder / photo.parent.name / photo.name
        target.parent.mkdir(parents=True, exist_ok=True)
        canvas.save(target, quality=90)
        boxes[target] = (*corner, *(corner + small.size))
    return boxes
