"""The roles that steps play: what each kind reads, learns and gives."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from pydantic import Field

from cuefuse.errors import InputError
from cuefuse.steps.costs import (
    BINS_A_SECOND,
    MULTIPLY_ADDS_A_SECOND,
    PIXELS_A_SECOND,
    Cost,
    Workload,
)
from cuefuse.steps.image_graph import ImageGraphs, TracedPicture
from cuefuse.steps.keypoints import Keypoints
from cuefuse.steps.picture import Picture
from cuefuse.steps.step import State, Step, distinct
from cuefuse.steps.training import Batch, Training
from cuefuse.steps.words import WordLists

_FEWEST_LEVELS = 8
# For a sampler that gives no estimate of its own.
_USUAL_KEYPOINTS = 1000


class ImageStep(Step):
    """A step that works on one image at a time and never sees a label."""

    job_stage = "encodings"
    #: Whether `apply` is traced into an ONNX graph, with its inputs', and so can be exported.
    is_traced: ClassVar[bool] = False

    @cached_property
    def graphs(self) -> ImageGraphs:
        return ImageGraphs()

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

    def check_result(self, result: Any, image: ImageContext) -> None:
        """Raise an InputError if `apply` gave what later steps cannot take."""
        if isinstance(self, Vectors):
            is_array = isinstance(result, np.ndarray) and result.dtype.kind in "biuf"
            if not is_array or result.shape != (self.length,):
                raise self._wrong(f"an array of {self.length} numbers", result)

    def _wrong(self, wanted: str, result: Any) -> InputError:
        found = type(result).__name__
        if isinstance(result, np.ndarray):
            found = f"{result.dtype} of shape {result.shape}"
        return InputError(f"The step {type(self).__name__} must return {wanted}. It gave {found}.")


class ImageContext:
    """One picture, and what steps have made of it so far."""

    def __init__(self, picture: Picture, states: Mapping[str, State], threads: int = 1) -> None:
        self.picture = picture
        self._states, self._threads = states, threads
        self._results: dict[str, Any] = {}

    def state(self, step: Step) -> State:
        return self._states[step.key]

    def output(self, step: ImageStep) -> Any:
        return self.outputs([step])[0]

    def outputs(self, steps: Sequence[ImageStep]) -> list[Any]:
        """Return the steps' results. Those that are traced come from one run of one graph."""
        picture = self.picture
        traced = [step for step in steps if step.is_traced and step.key not in picture.results]
        if traced and not isinstance(picture, TracedPicture):

            def trace(other: Picture) -> None:
                ImageContext(other, self._states).outputs(traced)

            picture.results |= traced[0].graphs.run(traced, picture, trace, self._threads)
        return list(map(self._applied, steps))

    def remember(self, key: str, compute: Callable[[], Any]) -> Any:
        """Share what several steps need of the picture. A graph gives it as a further output."""
        if key not in self.picture.results:
            self.picture.results[key] = compute()
        return self.picture.results[key]

    def _applied(self, step: ImageStep) -> Any:
        # Keypoints and descriptors stay with the picture, which several splits' images share.
        results = self._results if step.varies_by_split else self.picture.results
        if step.key not in results:
            result = step.apply(self)
            is_checked = isinstance(step, Cue) and not step.is_traced
            results[step.key] = _as_bytes(result, step) if is_checked else result  # type: ignore[arg-type]
        return results[step.key]


class Sampler(ImageStep):
    """Chooses where an image is described."""

    job_stage = ""
    gives = "keypoints"

    @abstractmethod
    def apply(self, image: ImageContext) -> Keypoints: ...

    def n_keypoints(self, workload: Workload) -> float:
        """Estimate the number of keypoints in an image."""
        return sum(each.n_keypoints(workload) for each in self._samplers) or _USUAL_KEYPOINTS

    def most_keypoints(self, width: int, height: int) -> float:
        """Return a number of keypoints that no image of this size exceeds."""
        return sum(each.most_keypoints(width, height) for each in self._samplers) or float("inf")

    def result_bytes(self, workload: Workload) -> float:
        return 12 * self.n_keypoints(workload)

    @property
    def _samplers(self) -> list[Sampler]:
        return [source for source in self.inputs if isinstance(source, Sampler)]

    def check_result(self, result: Any, image: ImageContext) -> None:
        if not isinstance(result, Keypoints):
            raise self._wrong("Keypoints", result)


class Cue(ImageStep):
    """Describes keypoints as rows of bytes.

    Word assignment is fastest when bytes are below 128 and a row's length is below 250.
    """

    job_stage = "descriptors"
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

    @property
    def meaning(self) -> str:
        return "the whole image"

    @abstractmethod
    def apply(self, image: ImageContext) -> np.ndarray:
        """Return (keypoints, dimension) uint8."""

    def result_bytes(self, workload: Workload) -> float:
        return self.sampler.n_keypoints(workload) * (self.dimension + 16)

    def image_seconds(self, workload: Workload) -> float:
        return workload.area / PIXELS_A_SECOND

    def check_result(self, result: Any, image: ImageContext) -> None:
        if len(result) != (count := len(image.output(self.sampler).weights)):
            raise self._wrong(f"one row for each of {count} keypoints", result)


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

    @property
    def n_compared(self) -> int:
        """How many words each descriptor is compared with."""
        return self.size

    def image_seconds(self, workload: Workload) -> float:
        values = workload.n_splits * self.cue.sampler.n_keypoints(workload) * self.cue.dimension
        return values * self.n_compared / MULTIPLY_ADDS_A_SECOND

    def learning_cost(self, n_splits: int) -> Cost:
        values = n_splits * self.samples * self.cue.dimension
        return Cost(
            memory=values,
            seconds=30 * values * self.size / MULTIPLY_ADDS_A_SECOND,
            disk=4 * n_splits * self.size * self.cue.dimension,
        )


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

    def result_bytes(self, workload: Workload) -> float:
        copies, codes = _n_results(self, workload), self.words_a_keypoint
        each = codes * (6 * copies + 2) if codes > 1 else 2 * copies + 6
        return self.sampler.n_keypoints(workload) * each


class Channel(Step):
    """Something that an SVM can take: vectors or a kernel."""

    gives = "vectors or a kernel"
    #: The least novelty at which an image is of another kind, where such a level is known. Where
    #: the training images are all alike, so is their novelty, and any small change would pass it.
    novelty_floor: ClassVar[float] = 0
    #: Whether its values are a score for each class, which `fusion` adds to its own.
    gives_class_scores: ClassVar[bool] = False

    @property
    def class_token_width(self) -> int:
        """If the vectors start with a network's class token, its length; else 0."""
        return 0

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

    def result_bytes(self, workload: Workload) -> float:
        return 2 * _n_results(self, workload) * self.length

    def image_seconds(self, workload: Workload) -> float:
        # Nothing is known of a vector that is made straight from the image.
        return 0 if self.inputs else 1


class SetStep(Step):
    """A step that works on many images at once, and may learn from their labels."""

    @cached_property
    def varies_by_fold(self) -> bool:
        return any(step.learns for step in self.walk())

    def fit(self, training: Training) -> State:
        """Learn from `training.output(input)` and `training.labels`."""
        return {}

    @abstractmethod
    def transform(self, state: State, batch: Batch) -> np.ndarray | WordLists:
        """Return a result for each image of the batch, from `batch.output(input)`."""

    def transform_training(self, state: State, training: Training) -> np.ndarray | WordLists:
        """Return the result for the very images that the step was fitted on."""
        return self.transform(state, training)

    def fit_seconds(self, n_train: int, n_test: int) -> float:
        return self.learns * n_train * (1000 + sum(vector_lengths(self))) / BINS_A_SECOND


class Compressor(SetStep):
    """Shortens its input to a `size`. One job fits all the sizes that a config asks for."""

    job_stage = "compressed"
    learns = True

    if TYPE_CHECKING:
        size: int

    @property
    def least_size(self) -> int:
        return 1

    def resized(self, size: int) -> Self:
        return self.replaced(size=size)

    @cached_property
    def smallest(self) -> Self:
        """The step that stands for all its sizes."""
        return self.resized(self.least_size)


class Classifier(SetStep):
    """Gives each image a score for each class; higher is likelier."""

    job_stage = "scores"
    gives = "class scores"
    learns = True
    #: Whether it learns from good images alone. Its classes are then those and "unknown".
    is_one_class: ClassVar[bool] = False
    #: The index of the only class whose score has a place in the image, if there is just one.
    attributed_class: ClassVar[int | None] = None
    #: The calibration of a classifier that has no held-out scores to fit one to.
    fixed_calibration: ClassVar[State | None] = None
    #: The settings of the run's `classifier` that hold even where an experiment names this type.
    inherited_settings: ClassVar[tuple[str, ...]] = ()
    #: Whether every split gets the first split's dictionaries and compressors, which leaks.
    reuses_first_split: ClassVar[bool] = False

    def length_for(self, n_classes: int) -> int:
        """Return the number of values that the classifier sees of one image."""
        return sum(step.length_for(n_classes) for step in self.inputs if isinstance(step, Channel))

    @abstractmethod
    def cross_validate(self, training: Training) -> np.ndarray:
        """Return each training image's scores from the fold that held it out."""

    def cross_validation_share(self, training: Training) -> float:
        """Return the share of the training images that those scores were learned from."""
        return 1 - 1 / len(training.folds)

    def threshold_scores(self, training: Training) -> np.ndarray:
        """Return held-out scores as like those of new images as can be had."""
        return self.cross_validate(training)

    def best_estimator(self, training: Training) -> Classifier:
        """Return the classifier that stands in for this one once its choices are made."""
        return self

    def anomaly_scores(self, scores: np.ndarray) -> np.ndarray:
        """Return each image's anomaly score from its class scores, or NaN if those hold none."""
        return np.full(len(scores), np.nan)

    def choice_state(self, training: Training) -> State:
        """Return its state, if that says which classifier stands in for it."""
        return {}

    def choices(self, training: Training) -> dict[str, Any]:
        """Return the settings that fitting chose."""
        return {}

    def diagnostics(self, training: Training) -> dict[str, State]:
        """Return further findings about the fit, for the report."""
        return {}

    def fit_seconds(self, n_train: int, n_test: int) -> float:
        n_pairs = min(n_train, 10_000) * (n_train + n_test)
        return n_pairs * (sum(vector_lengths(self)) + 1e5) / MULTIPLY_ADDS_A_SECOND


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


def _n_results(step: Step, workload: Workload) -> int:
    return workload.n_splits if dictionaries(step) else 1


def vector_lengths(step: Step) -> list[int]:
    return [source.length for source in distinct(step.walk()) if isinstance(source, Vectors)]


def in_stage(stage: str, steps: Iterable[Step]) -> list[Any]:
    return distinct(step for step in steps if step.job_stage == stage)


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
    steps = (step for step in classifier.walk() if step.learns)
    return {step.key: training.state(step) for step in steps}


def stored_form(result: Any) -> Any:
    """Put one image's vector in a row of half-precision floats. Other results stay as they are."""
    return result.astype(np.float16)[None] if getattr(result, "ndim", 0) == 1 else result


def check_same_keypoints(*steps: Words | Cue) -> None:
    if len({step.sampler.key for step in steps}) > 1:
        raise ValueError("its inputs must all describe the same keypoints.")
    if steps[1:] and any(isinstance(s, Words) and s.words_a_keypoint > 1 for s in steps):
        raise ValueError("sparse codes cannot be paired with other words.")
