"""Looking for the classes that test images hold, and the files of true and of found boxes."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np

from cuefuse.datasets.objects import Object
from cuefuse.jobs import costs
from cuefuse.jobs.descriptors import Pictures, image_inputs
from cuefuse.jobs.dictionaries import learned
from cuefuse.jobs.division import job_step, shards
from cuefuse.jobs.encodings import encode_images
from cuefuse.jobs.features import Features
from cuefuse.jobs.lists import Split
from cuefuse.jobs.plan import Job, Plan, paths
from cuefuse.location.detector import WindowDetector, on_grid
from cuefuse.location.search import Window
from cuefuse.model.locate import attribution_grid, windows
from cuefuse.model.predictor import Predictor
from cuefuse.steps.roles import Classifier, ImageContext, stored_steps
from cuefuse.storage.parquet import read_parquet, write_parquet

#: (n, 4) boxes by image and class.
TrueBoxes = dict[tuple[str, str], np.ndarray]


def locate_evidence(plan: Plan, step: Classifier, model: str, objects: str) -> list[Job]:
    stem, jobs = plan.stem("locate_evidence", step, model, objects), []
    for shard in max((shards(plan, job_step(plan, each)) for each in stored_steps(step)), key=len):
        inputs, describing = image_inputs(plan, step, shard.images, 0)
        inputs |= {"images": [shard.path], "export_model": [model], "objects": [objects]}
        inputs |= {"splits": [plan.split_path(plan.splits[0])]}
        cost = costs.of_boxes(plan, step, len(shard.images), 0)
        cost = cost._replace(memory=cost.memory + describing.memory)
        output = f"boxes/{stem}/{PurePosixPath(shard.path).name}"
        jobs.append(plan.add("locate_evidence", step, [output], inputs, cost))
    return jobs


def search_windows(plan: Plan, step: Classifier, objects: str, method: str) -> Job:
    split = plan.splits[0]
    stem = plan.stem(
        f"search_{method}", step, split.key, learned(plan, step, [split.name]), objects
    )
    encodings = paths(job for s in stored_steps(step) for job in encode_images(plan, s).values())
    inputs = {"splits": [plan.split_path(split)], "objects": [objects], "encode_images": encodings}
    cost = costs.of_boxes(plan, step, len(plan.images), len(plan.images))
    return plan.add(
        "search_windows", step, [f"windows/{stem}.parquet"], inputs, cost, method=method
    )


class Found(NamedTuple):
    """Places are fractions of the image's sides, or NaN where there is none."""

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


def by_attribution(model: Predictor, pictures: Pictures, true: TrueBoxes) -> Iterator[Found]:
    """Find what `locate` does for each class that is present. The time leaves out the encoding."""
    for image, picture in pictures:
        context = ImageContext(picture, model.states)
        encoded = model.encode(context)
        for index, label in enumerate(model.classes):
            if (image, label) not in true:
                continue
            started = time.process_time()
            grid = attribution_grid(model, context, encoded, index)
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
