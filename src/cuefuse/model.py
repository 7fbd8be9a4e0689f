"""A trained classifier in one file, which replays the workflow's own steps on new images."""

import itertools
import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cuefuse.classifiers.calibration import probabilities
from cuefuse.datasets.images import WorkingSize, from_array, load_image
from cuefuse.encoding.words import WordLists
from cuefuse.errors import InputError
from cuefuse.keypoints.picture import Picture
from cuefuse.registry import as_settings, from_settings
from cuefuse.steps import Classifier, Image, ImageStep, State, Step, stored_form, stored_steps
from cuefuse.storage import DamagedFileError, read_arrays, write_arrays
from cuefuse.training import Batch

if TYPE_CHECKING:
    from cuefuse.explain import Explanation

#: A file's path, or pixels: (height, width) grey, or (height, width, 3 or 4) RGB(A).
ImageLike = str | os.PathLike[str] | np.ndarray
#: One image's words and vectors, by their step's key.
Encoded = dict[str, Any]

IMAGES_AT_ONCE = 64


class Model:
    """A classifier of images. Get one from `Model.load`.

    Attributes
    ----------
    classes : list of str
    multilabel : bool
        Whether an image may be in any number of classes.
    """

    def __init__(
        self,
        classifier: Classifier,
        states: Mapping[str, State],
        calibration: State,
        classes: Sequence[str],
        multilabel: bool,
        size: WorkingSize,
        step_names: Mapping[str, str],
    ) -> None:
        self.classes, self.multilabel = list(classes), multilabel
        self._classifier, self._states, self._calibration = classifier, states, calibration
        self._size, self._step_names = size, step_names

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
            classifier, states, calibration, about["classes"], about["multilabel"], size, names
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model; an existing file is replaced only once the new one is whole."""
        steps = list(_graph(self._classifier))
        about = {
            "classifier": as_settings(self._classifier),
            "steps": [{"state": s.key, "name": self._step_names.get(s.key)} for s in steps],
            "classes": self.classes,
            "multilabel": self.multilabel,
            "size": self._size,
        }
        groups = {"model": {"about": np.array(json.dumps(about))}, "calibration": self._calibration}
        groups |= {step.key: self._states.get(step.key, {}) for step in steps}
        write_arrays(Path(path), groups.items())

    def decision_function(self, images: ImageLike | Iterable[ImageLike]) -> np.ndarray:
        """Return (images, classes) scores, as in the workflow's `predictions.parquet`."""
        waiting = (self._encode(self._image(source)) for source in _several(images))
        scores = [np.empty((0, len(self.classes)))]
        while encoded := list(itertools.islice(waiting, IMAGES_AT_ONCE)):
            scores.append(self._batch(encoded).output(self._classifier))
        return np.concatenate(scores)

    def predict_proba(self, images: ImageLike | Iterable[ImageLike]) -> np.ndarray:
        """Return (images, classes) probabilities, calibrated on held-out training images."""
        return self._probabilities(self.decision_function(images))

    def predict(self, images: ImageLike | Iterable[ImageLike]) -> Any:
        """Return an array of class names; if multi-label, each image's list of likely ones."""
        chances, classes = self.predict_proba(images), np.array(self.classes, object)
        if self.multilabel:
            return [classes[row >= 0.5].tolist() for row in chances]
        return classes[chances.argmax(axis=1)]

    def explain(self, image: ImageLike, label: str | None = None) -> "Explanation":
        """Find where each cue saw evidence for a class; by default, for the likeliest."""
        from cuefuse.explain import explain

        return explain(self, image, label)

    def _probabilities(self, scores: np.ndarray) -> np.ndarray:
        return probabilities(self._calibration, scores, self.multilabel)

    def _image(self, source: ImageLike) -> Image:
        if isinstance(source, str | os.PathLike):
            return Image(Picture(load_image(Path(source), self._size)), self._states)
        return Image(Picture(self._size.scale(from_array(np.asarray(source)))), self._states)

    def _encode(self, image: Image) -> Encoded:
        return {
            step.key: stored_form(image.output(step)) for step in stored_steps(self._classifier)
        }

    def _batch(self, encoded: Sequence[Encoded]) -> Batch:
        def source(step: Step) -> Any:
            if not isinstance(step, ImageStep):
                return None
            parts = [own[step.key] for own in encoded]
            if isinstance(parts[0], WordLists):
                return WordLists.joined(parts)
            return np.concatenate(parts).astype(np.float32)

        return Batch(source, lambda step: self._states.get(step.key, {}))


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
