"""A trained classifier in one file, which replays the workflow's own steps on new images."""

import itertools
import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from cuefuse.core.errors import InputError, unknown
from cuefuse.core.step import Step
from cuefuse.core.storage import DamagedFileError, read_arrays, write_arrays
from cuefuse.datasets.images import WorkingSize
from cuefuse.model.explain import Explanation, explain
from cuefuse.model.predictor import ImageLike, Predictor
from cuefuse.settings.registry import as_settings, from_settings

IMAGES_AT_ONCE = 64


class Model:
    """A classifier of images. Get one from `Model.load`.

    Attributes
    ----------
    classes : list of str
    multilabel : bool
        Whether an image may be in any number of classes.
    """

    def __init__(self, predictor: Predictor) -> None:
        self.classes, self.multilabel = list(predictor.classes), predictor.multilabel
        self._predictor = predictor

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Model":
        """Read a model that `cuefuse train` or the workflow saved."""
        file = Path(path)
        try:
            about = json.loads(str(read_arrays(file, "model")["about"]))
            classifier = from_settings(about["classifier"])
            # By place in the graph, since a later release may give the same step another key.
            places = dict(
                zip((step.key for step in _graph(classifier)), about["steps"], strict=True)
            )
            states = {key: read_arrays(file, place["state"]) for key, place in places.items()}
            calibration = read_arrays(file, "calibration")
        except OSError as error:
            raise InputError(f"Cannot read the model {file}: {error.strerror}.") from error
        except (DamagedFileError, KeyError) as error:
            raise InputError(f"{file} is not a cuefuse model, or is damaged.") from error
        names = {key: place["name"] for key, place in places.items() if place["name"]}
        size = WorkingSize(*about["size"])
        return cls(
            Predictor(
                classifier, states, calibration, about["classes"], about["multilabel"], size, names
            )
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model; an existing file is replaced only once the new one is whole."""
        predictor = self._predictor
        steps = list(_graph(predictor.classifier))
        about = {
            "classifier": as_settings(predictor.classifier),
            "steps": [{"state": s.key, "name": predictor.step_names.get(s.key)} for s in steps],
            "classes": self.classes,
            "multilabel": self.multilabel,
            "size": predictor.size,
        }
        groups = {
            "model": {"about": np.array(json.dumps(about))},
            "calibration": predictor.calibration,
        }
        groups |= {step.key: predictor.states.get(step.key, {}) for step in steps}
        write_arrays(Path(path), groups.items())

    def decision_function(self, images: ImageLike | Iterable[ImageLike]) -> np.ndarray:
        """Return (images, classes) scores, as in the workflow's `predictions.parquet`."""
        predictor = self._predictor
        waiting = (predictor.encode(predictor.open(source)) for source in _several(images))
        scores = [np.empty((0, len(self.classes)))]
        while encoded := list(itertools.islice(waiting, IMAGES_AT_ONCE)):
            scores.append(predictor.scores(encoded))
        return np.concatenate(scores)

    def predict_proba(self, images: ImageLike | Iterable[ImageLike]) -> np.ndarray:
        """Return (images, classes) probabilities, calibrated on held-out training images."""
        return self._predictor.probabilities(self.decision_function(images))

    def predict(self, images: ImageLike | Iterable[ImageLike]) -> Any:
        """Return an array of class names; if multi-label, each image's list of likely ones."""
        probabilities, classes = self.predict_proba(images), np.array(self.classes, object)
        if self.multilabel:
            return [classes[row >= 0.5].tolist() for row in probabilities]
        return classes[probabilities.argmax(axis=1)]

    def explain(self, image: ImageLike, label: str | None = None) -> Explanation:
        """Find where each cue saw evidence for a class; by default, for the likeliest."""
        if label is not None and label not in self.classes:
            raise unknown("class", label, self.classes)
        return explain(self._predictor, image, label)


def _graph(step: Step) -> Iterator[Step]:
    yield step
    for source in step.inputs:
        yield from _graph(source)


def _several(images: Any) -> Iterable[ImageLike]:
    """A lone path or picture is one image. A stack of grey pictures is wider than 4 values."""
    if isinstance(images, np.ndarray) and images.dtype.kind in "biuf":
        is_one = images.ndim < 3 or (images.ndim == 3 and images.shape[2] <= 4)
        return [images] if is_one else images
    return images if isinstance(images, Iterable) and not isinstance(images, str) else [images]
