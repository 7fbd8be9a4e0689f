"""A trained classifier in one file, which replays the workflow's own steps on new images."""

import itertools
import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from PIL.Image import Image

from cuefuse._native.threads import Result, in_batches, without_blas_threads
from cuefuse.datasets.training_images import NO_WORK_FOLDER, TrainingImages
from cuefuse.errors import InputError
from cuefuse.home import usable_cores
from cuefuse.images.loading import ImageLike, detached
from cuefuse.model.explain import explain
from cuefuse.model.explanation import Explanation
from cuefuse.model.export import write_export
from cuefuse.model.file import read_model, write_model
from cuefuse.model.locate import Box, find_boxes
from cuefuse.model.neighbours import LENGTH, NO_INDEX
from cuefuse.model.prediction import Prediction, predictions
from cuefuse.model.predictor import Encoded, Predictor


class Neighbour(NamedTuple):
    """A training image, where it was then. `label` is a list if the model is multi-label."""

    path: str
    label: str | list[str]
    #: 1 less the dot product of the two images' `embed`.
    distance: float


Labelled = TypeVar("Labelled", Prediction, Box)


class Model:
    """A classifier of images. Get one from `train` or `Model.load`.

    Attributes
    ----------
    classes : list
        Texts; or numbers, if `train` was given those.
    multilabel : bool
        Whether an image may be in any number of classes.
    cores : int
        How many cores are used; at first, all. A lone image shares them. No answer depends on it.
    """

    def __init__(
        self, predictor: Predictor, file: Path | None = None, workdir: Path | None = None
    ) -> None:
        self._file, self._workdir = file, workdir
        self.classes: list[Any] = list(predictor.class_values or predictor.classes)
        self.multilabel = predictor.multilabel
        self._predictor, self.cores = predictor, usable_cores()

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], workdir: str | os.PathLike[str] | None = None
    ) -> "Model":
        """Read a model that `cuefuse train` or the workflow saved.

        `workdir` is the work folder that trained it, if that does not lie beside it. Only `similar`
        and `suggest` need one.
        """
        folder = Path(workdir).expanduser().absolute() if workdir else None
        return cls(read_model(Path(path)), Path(path).absolute(), folder)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model; an existing file is replaced only once the new one is whole."""
        write_model(Path(path), self.predictor)

    def export(
        self,
        path: str | os.PathLike[str],
        unknown: float | None = None,
        *,
        find: Any = None,
        false_alarms: float | None = None,
        recall: float | None = None,
        unsure: float | None = None,
    ) -> None:
        """Write one ONNX file that answers as `classify` does under these options.

        It serves the presets `auto`, `best` and `detail`, and models of one class.
        """
        predictor = self.predictor
        rule = predictor.rule.with_options(unknown, _name(find), false_alarms, recall, unsure)
        write_export(Path(path), predictor, rule)

    def decision_function(self, images: ImageLike | Iterable[ImageLike]) -> np.ndarray:
        """Return (images, classes) scores, as in the workflow's `predictions.parquet`."""
        scores = self._by_batch(self._predictor.scores, images)
        return np.concatenate([np.empty((0, len(self.classes))), *scores])

    def classify(
        self,
        images: ImageLike | Iterable[ImageLike],
        unknown: float | None = None,
        *,
        find: Any = None,
        false_alarms: float | None = None,
        recall: float | None = None,
        unsure: float | None = None,
        locate: bool = False,
    ) -> list[Prediction]:
        """Return each image's `label`, `score`, `probabilities`, `novelty` and `box`.

        Parameters
        ----------
        images : image, or sequence of images
        unknown : float, optional
            A blank image, or one of another kind than the training images, is "unknown". This sets
            the share of ordinary images that may be answered so too, and 0 turns that answer off.
        find : str, optional
            Answer this class wherever its score passes a threshold, and nowhere else.
        false_alarms, recall : float, optional
            One of them sets that threshold, from the training images' held-out scores: the share
            of the other classes' images that may pass, or the share of its own that should.
        unsure : float, optional
            Answer "unsure" where the answer's probability is below this.
        locate : bool
            Also find the best box for the answer. The image is still described only once.
        """
        predictor = self.predictor
        rule = predictor.rule.with_options(unknown, _name(find), false_alarms, recall, unsure)
        if not locate:
            batches = self._by_batch(predictor.outputs, images)
            return [self._as_given(each) for some in batches for each in predictions(rule, some)]

        def with_box(predictor: Predictor, source: ImageLike) -> Prediction:
            outputs, boxes = find_boxes(predictor, rule, source, None, 1)
            box = self._as_given(boxes[0]) if boxes else None
            return self._as_given(predictions(rule, outputs)[0])._replace(box=box)

        with without_blas_threads():
            return [each for some in self._on_all_cores(with_box, images) for each in some]

    def predict(
        self,
        images: ImageLike | Iterable[ImageLike],
        unknown: float | None = None,
        *,
        find: Any = None,
        false_alarms: float | None = None,
        recall: float | None = None,
        unsure: float | None = None,
    ) -> Any:
        """Return `classify`'s labels: an array, or if multi-label a list of lists."""
        found = self.classify(
            images, unknown, find=find, false_alarms=false_alarms, recall=recall, unsure=unsure
        )
        labels = [prediction.label for prediction in found]
        if self.multilabel:
            return labels
        has_text = not labels or any(isinstance(label, str) for label in labels)
        return np.array(labels, object if has_text else None)

    def predict_proba(self, images: ImageLike | Iterable[ImageLike]) -> np.ndarray:
        """Return `classify`'s (images, classes) probabilities, even of images that are unknown."""
        rows = [prediction.probabilities for prediction in self.classify(images)]
        return np.reshape(rows, (-1, len(self.classes)))

    def explain(self, image: ImageLike, label: Any = None) -> Explanation:
        """Map where each cue's part of a class's score comes from. The default is the likeliest."""
        with without_blas_threads():
            why = explain(self.predictor.sharing_cores(1, self.cores), image, _name(label))
        return replace(why, label=self.classes[self.predictor.classes.index(why.label)])

    def locate(self, image: ImageLike, label: Any = None, top: int = 1) -> list[Box]:
        """Return up to `top` boxes for a class, best first; by default, for each predicted class.

        A box has a `label`, a `score`, and `left`, `top`, `right` and `bottom` in the pixels of the
        upright image. A flat or tiny image, or one in which nothing speaks for the class, has none.
        """
        check_count("top", top)
        predictor = self.predictor.sharing_cores(1, self.cores)
        if label is not None:
            predictor.rule.class_index(str(label))
        with without_blas_threads():
            _, boxes = find_boxes(predictor, predictor.rule, image, _name(label), top)
        return list(map(self._as_given, boxes))

    def embed(self, images: ImageLike | Iterable[ImageLike]) -> np.ndarray:
        """Return (images, at most 2048) float32 unit vectors, whose dot products are likeness."""
        predictor, n_classes = self._predictor, len(self.classes)
        vectors = self._by_batch(lambda some: predictor.embedded(predictor.batch(some)), images)
        length = (
            predictor.neighbours.vectors.shape[1]
            if predictor.neighbours
            else min(LENGTH, predictor.classifier.length_for(n_classes))
        )
        return np.concatenate(vectors) if vectors else np.empty((0, length), np.float32)

    def similar(self, image: ImageLike, k: int = 5) -> list[Neighbour]:
        """Return the `k` most alike of the training images that the model keeps, nearest first."""
        check_count("k", k)
        if (neighbours := self._predictor.neighbours) is None:
            raise InputError(NO_INDEX)
        if not (known := self.training_images):
            warnings.warn(f"{NO_WORK_FOLDER}, so the neighbours have no paths.", stacklevel=2)
        (distances,) = neighbours.distances(self.embed(iter([image])))

        def neighbour(row: int) -> Neighbour:
            labels = [self.classes[index] for index in np.flatnonzero(neighbours.labels[row])]
            path = known.paths.get(neighbours.images[row], "") if known else ""
            return Neighbour(path, labels if self.multilabel else labels[0], float(distances[row]))

        return list(map(neighbour, np.argsort(distances, kind="stable")[:k]))

    @cached_property
    def training_images(self) -> TrainingImages | None:
        """For cuefuse's own use: what the work folder knows, if it can be found."""
        seen = self._predictor.seen
        if self._predictor.training_images or seen is None or self._file is None:
            return self._predictor.training_images
        hashes = {f"{number:016x}" for number in seen.tolist()}
        found = TrainingImages.find(self._file, hashes, self._workdir)
        if self._workdir and not found:
            raise InputError(f"{self._workdir} has no record of this model's training images.")
        return found

    @property
    def predictor(self) -> Predictor:
        """For cuefuse's own use."""
        names = list(map(str, self.classes))
        values = None if names == self.classes else self.classes
        return replace(self._predictor, classes=names, class_values=values)

    def _as_given(self, found: Labelled) -> Labelled:
        """Give a result's label the type that the classes were given in."""
        values, label = {str(value): value for value in self.classes}, found.label
        if isinstance(label, list):
            return found._replace(label=[values.get(name, name) for name in label])
        return found._replace(label=values.get(label, label))

    def _by_batch(
        self, finish: Callable[[list[Encoded]], Result], images: ImageLike | Iterable[ImageLike]
    ) -> list[Result]:
        def encode(predictor: Predictor, source: ImageLike) -> Encoded:
            return predictor.encode(predictor.open(source))

        with without_blas_threads():
            return list(map(finish, self._on_all_cores(encode, images)))

    def _on_all_cores(
        self, work: Callable[[Predictor, ImageLike], Result], images: Any
    ) -> Iterator[list[Result]]:
        sources = map(detached, several(images))
        first = list(itertools.islice(sources, self.cores))
        shared = partial(work, self.predictor.sharing_cores(len(first), self.cores))
        return in_batches(shared, itertools.chain(first, sources), self.cores)


def _name(label: Any) -> str | None:
    return None if label is None else str(label)


def check_count(name: str, count: object) -> None:
    if not isinstance(count, int | np.integer) or count < 1:
        raise InputError(f"{name} must be a whole number from 1 up, not {count!r}.")


def several(images: Any) -> Iterable[ImageLike]:
    """A lone path or picture is one image. A stack of grey pictures is wider than 4 values."""
    if isinstance(images, str | bytes | bytearray | memoryview | Image) or hasattr(images, "read"):
        return [images]
    if not hasattr(images, "__array__") or np.asarray(images).dtype.kind not in "biuf":
        is_nested = isinstance(images, list) and bool(images) and _is_row_of_pixels(images[0])
        return images if isinstance(images, Iterable) and not is_nested else [images]
    array = np.asarray(images)
    if array.ndim < 3 or (array.ndim == 3 and array.shape[2] <= 4):
        return [array]
    if array.ndim == 3 and (len(array) == 3 or (len(array) == 4 and not np.ptp(array[3]))):
        raise InputError(
            f"An array of shape {array.shape} may be one colour image or several grey ones. Give "
            "`array.transpose(1, 2, 0)` for the first, or `list(array)` for the second."
        )
    return array


def _is_row_of_pixels(item: Any) -> bool:
    return isinstance(item, list) and (np.ndim(item) == 1 or np.shape(item)[1:] in ((3,), (4,)))
