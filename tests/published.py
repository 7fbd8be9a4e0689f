"""Generated images in the official layouts of the published data sets."""

import itertools

import numpy as np
from PIL import Image
from scipy.io import savemat

from cuefuse.datasets.demo import COLOURS, SHAPES, SIDE, draw_image
from cuefuse.datasets.published import VOC_CLASSES

KINDS = list(itertools.product(COLOURS, SHAPES))


def save(path, kind, seed):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(draw_image(*KINDS[kind % 9], seed)[0]).save(path)


def class_folders(folder, classes, each):
    for (kind, name), number in itertools.product(enumerate(classes), range(each)):
        save(folder / name / f"{name[:3]}{number:03}.jpg", kind, number)


def flowers(folder, each=4):
    numbers = np.arange(1, each + 1) + 80 * np.arange(17)[:, None]
    for number in numbers.ravel():
        save(folder / f"jpg/image_{number:04}.jpg", (number - 1) // 80, number)
    lists = {}
    for split in (1, 2, 3):
        turned = np.roll(numbers, split, axis=1)
        parts = {"tst": turned[:, 0], "val": turned[:, 1], "trn": turned[:, 2:].ravel()}
        lists |= {f"{part}{split}": numbers[None] for part, numbers in parts.items()}
    savemat(folder / "datasplits.mat", lists)


def voc(folder, year, parts, each=20):
    """Image n shows classes n and n + 1, and a difficult instance of class n + 2."""
    root = folder / f"VOCdevkit/VOC{year}"
    (root / "ImageSets/Main").mkdir(parents=True)
    (root / "Annotations").mkdir()
    for side, part in enumerate(parts):
        numbers = range(side * each, (side + 1) * each)
        for number in numbers:
            save(root / f"JPEGImages/{year}_{number:06}.jpg", number % 20, number)
            (root / f"Annotations/{year}_{number:06}.xml").write_text(annotation(number))
        for index, name in enumerate(VOC_CLASSES):
            marks = ({0: 1, 1: 1, 2: 0}.get((index - number) % 20, -1) for number in numbers)
            lines = (f"{year}_{n:06} {mark:2}\n" for n, mark in zip(numbers, marks, strict=True))
            (root / f"ImageSets/Main/{name}_{part}.txt").write_text("".join(lines))


def annotation(number):
    y, x = np.add(np.nonzero(draw_image(*KINDS[number % 20 % 9], number)[1]), 1)
    sides = {"xmin": x.min(), "ymin": y.min(), "xmax": x.max(), "ymax": y.max()}
    box = "".join(f"<{name}>{value}</{name}>" for name, value in sides.items())
    objects = "".join(
        f"<object><name>{VOC_CLASSES[(number + n) % 20]}</name><difficult>{n // 2}</difficult>"
        f"<bndbox>{box}</bndbox></object>"
        for n in range(3)
    )
    size = f"<size><width>{SIDE}</width><height>{SIDE}</height></size>"
    return f"<annotation>{size}{objects}</annotation>"
