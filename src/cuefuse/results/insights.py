"""What the report shows of a fitted model: telling patches, each channel's part, and its speed."""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from cuefuse.classifiers.kernels import vectors_of
from cuefuse.model.predictor import Predictor
from cuefuse.results.cache.features import Features
from cuefuse.results.cache.images import open_pictures
from cuefuse.results.cache.lists import Split
from cuefuse.results.telling_words import telling_patches
from cuefuse.steps.roles import ImageContext, SumsChannels, dictionaries
from cuefuse.steps.training import Batch
from cuefuse.storage.npz import Arrays

_IMAGES_TO_TIME, _IMAGES_TO_SHOW, _IMAGES_TO_DIVIDE = 20, 80, 1500


def examine(
    predictor: Predictor,
    split: Split,
    features: Features,
    paths: Mapping[str, Path],
    kept: list[Path],
) -> dict[str, Arrays]:
    """`kept` are the files of the networks' descriptors."""
    if not split.test:
        return {}
    examples, steps = _examples(predictor, split, paths, kept), dictionaries(predictor.classifier)
    return {
        "patches": telling_patches(examples, steps, len(split.classes)) if steps else {},
        "channels": _channel_scores(predictor, split, features),
    }


def _examples(
    predictor: Predictor, split: Split, paths: Mapping[str, Path], kept: list[Path]
) -> Iterator[tuple[int, ImageContext]]:
    each, labels = max(2, _IMAGES_TO_SHOW // len(split.classes)), defaultdict(list)
    for label, members in enumerate(split.labels.positive[: len(split.originals)].T):
        for row in np.flatnonzero(members)[:each]:
            labels[split.train[row]].append(label)
    shown, reading = {image: paths[image] for image in labels}, (predictor.size, predictor.pixels)
    for image, picture in open_pictures(predictor.classifier, shown, reading, descriptors=kept):
        yield from ((label, ImageContext(picture, predictor.states)) for label in labels[image])


def _spaced(images: list[str], most: int) -> tuple[np.ndarray, list[str]]:
    rows = np.unique(np.linspace(0, len(images) - 1, most).astype(int))
    return rows, [images[row] for row in rows]


def _channel_scores(predictor: Predictor, split: Split, features: Features) -> Arrays:
    classifier, states = predictor.classifier, predictor.states
    if not isinstance(classifier, SumsChannels):
        return {}
    rows, images = _spaced(split.test, _IMAGES_TO_DIVIDE)
    batch = Batch(features.source(split.name, images), lambda step: states.get(step.key, {}))
    if (scores := classifier.channel_scores(states[classifier.key], batch)) is None:
        return {}
    keys = [vectors_of(channel).key for channel in classifier.inputs]
    return {"rows": rows, "scores": scores, "steps": np.array(keys)}


def timing(predictor: Predictor, split: Split, files: Mapping[str, Path]) -> Arrays:
    """Time whole predictions, from the file on, once everything is loaded."""

    def predict(some: list[Path]) -> None:
        predictor.scores([predictor.encode(predictor.open(path, is_new=False)) for path in some])

    if not split.test:
        return {}
    paths = [files[image] for image in _spaced(split.test, _IMAGES_TO_TIME)[1]]
    predict(paths[:1])
    started = time.process_time()
    predict(paths)
    return {"ms": np.array(1000 * (time.process_time() - started) / len(paths))}
