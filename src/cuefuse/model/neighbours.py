"""A nearest-neighbour index of training images, to find similar and out-of-distribution ones."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from cuefuse.classifiers.kernels import vectors_of
from cuefuse.errors import InputError
from cuefuse.steps.roles import Channel, Classifier
from cuefuse.steps.step import State
from cuefuse.steps.training import Batch, Training

#: At a byte a value, an index takes at most 4 MB.
LENGTH, MOST_IMAGES = 2048, 2000
_NEAREST, _ROWS = 3, 256
# In standard errors of the mean novelty.
_MARGIN = 6
NO_INDEX = (
    "This model keeps no record of its training images, so it cannot compare new ones with them. "
    "Train it again."
)


def compared_channels(classifier: Classifier) -> list[Channel]:
    return [vectors_of(step) for step in classifier.inputs if isinstance(step, Channel)]


def embedded(
    classifier: Classifier, batch: Batch, channels: np.ndarray | None = None
) -> np.ndarray:
    """Return float32 unit vectors: the channels, or some, as the classifier weighs them."""
    if not (steps := compared_channels(classifier)):
        raise InputError("The model's classifier reads no vectors, so images cannot be compared.")
    weights = batch.state(classifier).get("weights", ())
    weights = weights if np.shape(weights) == (len(steps),) else np.ones(len(steps))
    parts = []
    for index in range(len(steps)) if channels is None else channels:
        vectors, is_signed = batch.output(steps[index]), steps[index].signed  # type: ignore[attr-defined]
        # Under roots, histograms are compared by the Hellinger distance.
        parts.append(
            weights[index] ** 0.5 * _unit(vectors if is_signed else np.sqrt(np.abs(vectors)))
        )
    return _unit(projected(np.concatenate(parts, axis=1).astype(np.float32)))


def projected(vectors: np.ndarray) -> np.ndarray:
    """Fold long vectors to `LENGTH` values under random signs, as a count sketch does.

    Dot products keep their mean, and gain a deviation of about 1 / sqrt(LENGTH). The signs come
    from a hash, which no release of NumPy changes.
    """
    if (length := vectors.shape[1]) <= LENGTH:
        return vectors
    bits = np.frombuffer(hashlib.shake_128(b"cuefuse").digest(length), np.uint8) & 1
    padding = np.zeros((len(vectors), -length % LENGTH), vectors.dtype)
    signed = np.concatenate([np.where(bits, vectors, -vectors), padding], axis=1)
    return signed.reshape(len(vectors), -1, LENGTH).sum(axis=1)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)


@dataclass(frozen=True)
class NeighbourIndex:
    #: (images, values) int8, each image's id, and its (images, classes) labels.
    vectors: np.ndarray
    images: np.ndarray
    labels: np.ndarray
    #: The novelty of the first training images, each with its own group held out of the index.
    held_out: np.ndarray
    #: The novelty that hardly any image like the training ones exceeds, if it is known.
    default_threshold: np.ndarray | None = None
    #: The indices of the channels that are compared, unless all are.
    channels: np.ndarray | None = None
    #: If novelty compares a network's class tokens: their width. They start the vectors.
    token_width: np.ndarray | None = None
    #: The least novelty that is unknown by default.
    floor: np.ndarray | None = None

    @classmethod
    def fit(
        cls, classifier: Classifier, training: Training, images: Sequence[str]
    ) -> "NeighbourIndex":
        """`images` are the ids of the first rows of `training`, whose order is a random one."""
        # A network's class token detects other kinds of image far better than handmade cues do.
        steps = compared_channels(classifier)
        pooled = [index for index, step in enumerate(steps) if step.class_token_width][:1]
        channels = np.array(pooled) if pooled else None
        width = np.array(steps[pooled[0]].class_token_width) if pooled else None
        compared = [steps[index] for index in pooled] or steps

        def vectors(rows: np.ndarray) -> np.ndarray:
            blocks = np.array_split(rows, math.ceil(len(rows) / _ROWS))
            batches = (Batch(training.shared(block), training.state) for block in blocks)
            return np.concatenate([embedded(classifier, batch, channels) for batch in batches])

        originals = training.labels[np.arange(len(images))]
        selected = originals.evenly_by_class(MOST_IMAGES)
        stored = vectors(selected)
        quantised = np.rint(127 * stored / np.abs(stored).max(axis=1, keepdims=True, initial=1e-9))
        quantised = quantised.astype(np.int8, order="C")
        tried = np.arange(min(len(images), MOST_IMAGES))
        queries = stored if np.array_equal(selected, tried) else vectors(tried)
        distances = 1 - _unit(queries[:, :width]) @ _unit(quantised[:, :width].astype(np.float32)).T
        distances[training.groups[tried, None] == training.groups[selected]] = np.inf
        held_out = _mean_of_nearest(distances)
        threshold = _cautious_threshold(held_out, len(np.unique(training.groups[tried])))
        return cls(
            vectors=quantised,
            images=np.array(images)[selected],
            labels=training.labels.positive[selected],
            held_out=held_out,
            default_threshold=np.array(threshold),
            channels=channels,
            token_width=width,
            floor=np.array(float(min(step.novelty_floor for step in compared))),
        )

    @property
    def state(self) -> State:
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: array for name, array in arrays.items() if array is not None}

    @cached_property
    def _directions(self) -> np.ndarray:
        return _unit(self.vectors[:, : self.token_width].astype(np.float32))

    def distances(self, vectors: np.ndarray) -> np.ndarray:
        """Return 1 less the cosine of each of `embedded`'s vectors with each stored one."""
        return np.maximum(1 - vectors @ _unit(self.vectors.astype(np.float32)).T, 0)

    def novelty(self, vectors: np.ndarray) -> np.ndarray:
        cosines = _unit(vectors[:, : self.token_width]) @ self._directions.T
        return _mean_of_nearest(np.maximum(1 - cosines, 0))

    @property
    def usual_limit(self) -> float:
        return np.inf if self.default_threshold is None else float(self.default_threshold)

    def threshold(self, rate: float | None) -> float:
        """Return the novelty that about `rate` of the known classes' new images exceed.

        Without a rate, return the novelty from which an image is of another kind.
        """
        if rate is None:
            return max(self.usual_limit, 0 if self.floor is None else float(self.floor))
        n_images = len(self.held_out)
        # A new image is equally likely to fall into each of the gaps that the others leave.
        exceeded = 1 - np.arange(1, n_images + 1) / (n_images + 1)
        return float(np.interp(-rate, -exceeded, np.sort(self.held_out))) if rate else np.inf


def _cautious_threshold(held_out: np.ndarray, n_groups: int) -> float:
    """Add to the 99th percentile a margin for how little of the tail so few groups show."""
    return float(np.quantile(held_out, 0.99) + _MARGIN * held_out.std() / np.sqrt(n_groups))


def _mean_of_nearest(distances: np.ndarray) -> np.ndarray:
    """An infinite distance does not count. If all are, the mean is 1."""
    nearest = np.sort(distances, axis=1)[:, :_NEAREST]
    counts, sums = (
        (nearest < np.inf).sum(axis=1),
        np.where(nearest < np.inf, nearest, 0).sum(axis=1),
    )
    return np.where(counts > 0, sums / np.maximum(counts, 1), 1)
