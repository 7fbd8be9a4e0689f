"""The roles that steps play: what each kind reads, learns and gives."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Protocol, runtime_checkable

import numpy as np
from pydantic import Field

from cuefuse.errors import InputError
from cuefuse.steps.keypoints import Keypoints
from cuefuse.steps.picture import Picture
from cuefuse.steps.step import State, Step, distinct
from cuefuse.steps.training import Batch, Training
from cuefuse.steps.words import WordLists

_FEWEST_LEVELS = 8


class ImageStep(Step):
    """A step that works on one image at a time and never sees a label."""

    @cached_property
    def varies_by_split(self) -> bool:
        return bool(dictionaries(self))

    def check(self) -> None:
        """Raise an InputError, before any job, if something that `load` needs is missing."""

    def load(self) -> State:
        """Read what the step needs from outside. A saved model carries it."""
        return {}

    @abstractmethod
    def apply(self, image: ImageContext) -> Any:
        """Return the result for one image."""


class ImageContext:
    """One picture, and what steps have made of it so far."""

    def __init__(self, picture: Picture, states: Mapping[str, State]) -> None:
        self.picture = picture
        self._states = states
        self._results: dict[str, Any] = {}

    def state(self, step: Step) -> State:
        return self._states[step.key]

    def output(self, step: ImageStep) -> Any:
        # Keypoints and descriptors stay with the picture, which several splits' images share.
        results = self._results if step.varies_by_split else self.picture.results
        if step.key not in results:
            result = step.apply(self)
            results[step.key] = _as_bytes(result, step) if isinstance(step, Cue) else result
        return results[step.key]


class Sampler(ImageStep):
    """Chooses where an image is described."""

    gives = "keypoints"

    @abstractmethod
    def apply(self, image: ImageContext) -> Keypoints: ...


class Cue(ImageStep):
    """Describes keypoints as rows of bytes.

    Word assignment is fastest when bytes are below 128 and a row's length is below 250.
    """

    gives = "descriptors"
    #: Whether to warn that grey images tell this cue little.
    needs_colour: ClassVar[bool] = False

    @property
    @abstractmethod
    def sampler(self) -> Sampler:
        """The keypoints that the rows belong to."""

    @property
    @abstractmethod
    def dimension(self) -> int:
        """The number of bytes in a descriptor."""

    @property
    def typical_length(self) -> float:
        """The usual Euclidean length of a descriptor, by which early fusion balances cues."""
        return 240.0

    @abstractmethod
    def apply(self, image: ImageContext) -> np.ndarray:
        """Return (keypoints, dimension) uint8."""


class Dictionary(ImageStep):
    """Learns from a sample of the training images' descriptors, without their labels."""

    gives = "a dictionary"

    cue: Cue = Field(description="The descriptors to learn from.")
    size: int = Field(ge=1, le=65535, description="Number of words or Gaussians.")
    samples: int = Field(100_000, ge=1, description="Most descriptors to learn from.")
    images: int = Field(300, ge=1, description="Most training images to draw them from.")
    seed: int = Field(0, ge=0, description="Seeds the starting point.")

    @abstractmethod
    def learn(self, sample: np.ndarray) -> State:
        """Learn from (n, dimension + 2) uint8: descriptors, then their x and y cells."""

    @abstractmethod
    def likeliest_words(self, image: ImageContext) -> np.ndarray:
        """Return the word or Gaussian of each keypoint."""


class Words(Step):
    """Gives each keypoint of each image a word, as `WordLists`."""

    gives = "words"

    @property
    @abstractmethod
    def n_words(self) -> int: ...

    @property
    def words_a_keypoint(self) -> int:
        """If more than one, a keypoint's entries follow one another, each with its own weight."""
        return 1

    @property
    @abstractmethod
    def sampler(self) -> Sampler: ...


class Channel(Step):
    """Something that an SVM can take: vectors or a kernel."""

    gives = "vectors or a kernel"

    @property
    @abstractmethod
    def length(self) -> int:
        """The number of values that stand for one image."""

    def length_for(self, n_classes: int) -> int:
        """The same, for the steps whose length depends on the number of classes."""
        return self.length


class Vectors(Channel):
    """Gives each image a float32 vector."""

    gives = "vectors"

    #: Histograms are not signed, and suit the intersection kernel.
    signed: ClassVar[bool] = False


class SetStep(Step):
    """A step that works on many images at once, and may learn from their labels."""

    #: Cross-validation refits a step that learns, and all after it, in every fold.
    learns: ClassVar[bool] = False

    @cached_property
    def varies_by_fold(self) -> bool:
        return any(isinstance(step, SetStep) and step.learns for step in self.walk())

    def fit(self, training: Training) -> State:
        """Learn from `training.output(input)` and `training.labels`."""
        return {}

    @abstractmethod
    def transform(self, state: State, batch: Batch) -> np.ndarray | WordLists:
        """Return a result for each image of the batch, from `batch.output(input)`."""

    def transform_training(self, state: State, training: Training) -> np.ndarray | WordLists:
        """Return the result for the very images that the step was fitted on."""
        return self.transform(state, training)


class Classifier(SetStep):
    """Gives each image a score for each class; higher is likelier."""

    gives = "class scores"
    learns = True

    def length_for(self, n_classes: int) -> int:
        """Return the number of values that the classifier sees of one image."""
        return sum(step.length_for(n_classes) for step in self.inputs if isinstance(step, Channel))

    @abstractmethod
    def cross_validate(self, training: Training) -> np.ndarray:
        """Return each training image's scores from the fold that held it out."""

    def threshold_scores(self, training: Training) -> np.ndarray:
        """Return held-out scores as like those of new images as can be had."""
        return self.cross_validate(training)

    def best_estimator(self, training: Training) -> Classifier:
        """Return the classifier that stands in for this one once its choices are made."""
        return self

    def choices(self, training: Training) -> dict[str, Any]:
        """Return the settings that fitting chose."""
        return {}


@runtime_checkable
class SharesEvidence(Protocol):
    """A `SetStep` whose result is a sum of parts that belong to its inputs' values."""

    def share_evidence(
        self, state: State, batch: Batch, evidence: Any
    ) -> list[tuple[Step, Any]] | None:
        """Divide the evidence in one image's result among the values of the step's inputs.

        The parts must sum to the whole. None means that under these settings there is no such sum.
        """


class Placed(NamedTuple):
    """Evidence by keypoint, and what belongs to none, as a class token's does."""

    keypoints: Keypoints
    evidence: np.ndarray
    placeless: float | None = None


@runtime_checkable
class PlacesEvidence(Protocol):
    """An `ImageStep` whose vector is made of parts that belong to keypoints."""

    def place_evidence(self, image: ImageContext, evidence: np.ndarray) -> Placed | None:
        """Divide the evidence in the vector's values without loss, or return None."""


@runtime_checkable
class SumsChannels(Protocol):
    """A `Classifier` that adds up a score from each input."""

    def channel_scores(self, state: State, batch: Batch) -> np.ndarray | None:
        """Return (inputs, images, classes) parts, or None if under these settings it does not."""


def _as_bytes(result: Any, cue: Cue) -> np.ndarray:
    """Hold a user's cue to its contract. Small fractions would all become the same bytes."""
    rows = np.asarray(result)
    if rows.shape[1:] == (cue.dimension,) and rows.dtype == np.uint8:
        return rows
    low, high = rows.min(initial=0), rows.max(initial=0)
    is_coarse = high < _FEWEST_LEVELS and (rows % 1).any()
    if rows.shape[1:] != (cue.dimension,) or is_coarse or not 0 <= low <= high <= 255:
        raise InputError(
            f"The cue {type(cue).__name__} must return {cue.dimension} whole numbers from 0 to 255 "
            f"for each keypoint, as uint8. It gave {rows.dtype} of shape {rows.shape}, from "
            f"{low:.3g} to {high:.3g}. Scale and round them: `np.rint(127 * x).astype(np.uint8)`."
        )
    return rows.astype(np.uint8)


def stored_steps(step: Step) -> list[ImageStep]:
    """Return the last steps that work image by image; the workflow stores their results."""
    if isinstance(step, ImageStep):
        return [step]
    return distinct(stored for source in step.inputs for stored in stored_steps(source))


def dictionaries(step: Step) -> list[Dictionary]:
    return distinct(source for source in step.walk() if isinstance(source, Dictionary))


def loaded_states(roots: Iterable[Step]) -> dict[str, State]:
    steps = {s.key: s for root in roots for s in root.walk() if isinstance(s, ImageStep)}
    return {key: step.load() for key, step in steps.items()}


def learned_states(classifier: Classifier, training: Training) -> dict[str, State]:
    steps = (step for step in classifier.walk() if isinstance(step, SetStep) and step.learns)
    return {step.key: training.state(step) for step in steps}


def stored_form(result: Any) -> Any:
    """Put one image's vector in a row of half-precision floats; words stay as they are."""
    return result.astype(np.float16)[None] if isinstance(result, np.ndarray) else result


def check_same_keypoints(*steps: Words | Cue) -> None:
    if len({step.sampler.key for step in steps}) > 1:
        raise ValueError("its inputs must all describe the same keypoints.")
    if steps[1:] and any(isinstance(s, Words) and s.words_a_keypoint > 1 for s in steps):
        raise ValueError("sparse codes cannot be paired with other words.")
