"""Looking for the classes that test images hold, and the files of true and of found boxes."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cuefuse.datasets.objects import Object
from cuefuse.location.detector import WindowDetector, on_grid
from cuefuse.location.search import Window
from cuefuse.model.locate import evidence_grid, windows
from cuefuse.model.predictor import Predictor
from cuefuse.results.cache.features import Features
from cuefuse.results.cache.images import Pictures
from cuefuse.results.cache.lists import Split
from cuefuse.steps.roles import ImageContext
from cuefuse.storage.parquet import read_parquet, write_parquet

#: (n, 4) boxes by image and class.
TrueBoxes = dict[tuple[str, str], np.ndarray]


class Found(NamedTuple):
    """Places are shares of the image's sides, or NaN where there is none."""

    image: str
    label: str
    left: float
    top: float
    right: float
    bottom: float
    peak_x: float
    peak_y: float
    steps: int
    seconds: float


def write_records(file: Path, kind: type[Object | Found], records: Iterable[tuple]) -> None:
    rows = list(records)
    write_parquet(file, [{name: [r[i] for r in rows] for i, name in enumerate(kind._fields)}], {})


def read_found(file: Path) -> list[Found]:
    return list(map(Found, *read_parquet(file)[0].values()))


def read_true_boxes(file: Path, with_difficult: bool = False) -> TrueBoxes:
    boxes = defaultdict(list)
    for entry in map(Object, *read_parquet(file)[0].values()):
        if with_difficult or not entry.difficult:
            boxes[entry.image, entry.label].append(entry[2:6])
    return {case: np.array(some) for case, some in boxes.items()}


def searched_images(split: Split) -> set[str]:
    """Return the test images; under `score_on: validation`, a third of the training images."""
    return set(split.test or split.originals[::3])


def by_evidence(model: Predictor, pictures: Pictures, true: TrueBoxes) -> Iterator[Found]:
    """Find what `locate` does for each class that is present. The time leaves out the encoding."""
    for image, picture in pictures:
        context = ImageContext(picture, model.states)
        encoded = model.encode(context)
        for index, label in enumerate(model.classes):
            if (image, label) not in true:
                continue
            started = time.process_time()
            grid = evidence_grid(model, context, encoded, index)
            window, seconds = next(windows(grid, 1), None), time.process_time() - started
            y, x = np.add(np.unravel_index(grid.argmax(), grid.shape), 0.5) / grid.shape
            yield _found(image, label, window, grid.shape, (x, y), seconds)


def by_windows(
    detector: WindowDetector, split: Split, features: Features, true: TrueBoxes
) -> Iterator[Found]:
    """Train on the other images' boxes, then search for each class that is present."""
    searched, grid = sorted(searched_images(split)), detector.grid
    known = sorted(set(split.originals).difference(searched))
    searched = searched[:: detector.searches_every]
    classes = [
        {row: on_grid(true[i, label], grid) for row, i in enumerate(known) if (i, label) in true}
        for label in split.classes
    ]
    weights = detector.fit(features.source(split.name, known)(detector.pyramid.words), classes)
    lists = features.source(split.name, searched)(detector.pyramid.words)
    # Loading the compiled loops is no part of the time.
    detector.search(lists, 0, weights[0])
    for row, image in enumerate(searched):
        for label, class_weights in zip(split.classes, weights, strict=True):
            if (image, label) in true:
                started = time.process_time()
                window = detector.search(lists, row, class_weights)
                seconds = time.process_time() - started
                yield _found(image, label, window, (grid, grid), (np.nan, np.nan), seconds)


def _found(
    image: str,
    label: str,
    window: Window | None,
    shape: tuple[int, ...],
    peak: tuple[float, float],
    seconds: float,
) -> Found:
    left, top, right, bottom = np.divide(window[1:5] if window else np.nan, shape[::-1] * 2)
    steps = window.steps if window else 0
    return Found(image, label, left, top, right, bottom, *peak, steps, seconds)
