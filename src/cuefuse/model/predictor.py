"""Fitted steps, replayed on new images."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from cuefuse.classifiers.calibration import calibrate, probabilities
from cuefuse.datasets.training_images import TrainingImages
from cuefuse.images.intensity import PixelRule
from cuefuse.images.loading import ORDINARY, ImageLike, WorkingSize, load_image
from cuefuse.model.decision import DecisionRule, Outputs
from cuefuse.model.neighbours import NeighbourIndex, compared_channels, embedded
from cuefuse.model.operating_point import HeldOutScores
from cuefuse.model.training_record import TrainingRecord
from cuefuse.steps.descriptors import DescriptorLists
from cuefuse.steps.picture import Picture
from cuefuse.steps.roles import (
    Classifier,
    Cue,
    ImageContext,
    ImageStep,
    learned_states,
    loaded_states,
    stored_form,
    stored_steps,
)
from cuefuse.steps.step import State, Step
from cuefuse.steps.training import Batch, Training
from cuefuse.steps.words import WordLists

#: One image's words and vectors, by their step's key, and whether it is blank.
Encoded = dict[str, Any]
_IS_BLANK = "is blank"
# An operator on 257 tokens is too short for more.
_MOST_THREADS = 8


@dataclass(frozen=True)
class Predictor:
    """All that a model holds. States and names are by their step's key."""

    classifier: Classifier
    states: Mapping[str, State]
    calibration: State
    classes: Sequence[str]
    multilabel: bool
    size: WorkingSize
    step_names: Mapping[str, str]
    pixels: PixelRule = field(default_factory=PixelRule)
    #: Only a saved model has these. `seen` holds the training images' hashes, as uint64.
    neighbours: NeighbourIndex | None = None
    seen: np.ndarray | None = None
    origin: TrainingRecord | None = None
    #: In the order of `seen`.
    held_out: HeldOutScores | None = None
    #: What Python calls the classes, if they were given as numbers.
    class_values: Sequence[bool | int | float | str] | None = None
    #: Never written to the file. An older model's file has it, and a newer one's work folder.
    training_images: TrainingImages | None = None
    #: How many threads the graph of one image runs on.
    threads: int = 1

    @classmethod
    def fit(
        cls,
        classifier: Classifier,
        training: Training,
        stored: Mapping[str, State],
        classes: Sequence[str],
        size: WorkingSize,
        step_names: Mapping[str, str],
        pixels: PixelRule = ORDINARY,
    ) -> "Predictor":
        """Fit a classifier, and calibrate it on the scores of its inner folds.

        `stored` has what earlier jobs made: the dictionaries and the converted networks.
        """
        best, labels = classifier.best_estimator(training), training.labels
        states = {**loaded_states([best]), **learned_states(best, training), **stored}
        calibration = best.fixed_calibration or calibrate(
            best.cross_validate(training), labels, is_balanced(best)
        )
        return cls(best, states, calibration, classes, labels.multilabel, size, step_names, pixels)

    def remembering(self, training: Training, images: Sequence[str]) -> "Predictor":
        """Add the model's record of its training images. `images` leaves out mirror images."""
        is_comparable = compared_channels(self.classifier) and not self.is_one_class
        neighbours = (
            NeighbourIndex.fit(self.classifier, training, images) if is_comparable else None
        )
        found = self.classifier.threshold_scores(training), training.labels.matrix, training.groups
        held_out = HeldOutScores.of(*(each[: len(images)] for each in found))
        return replace(
            self, neighbours=neighbours, seen=hashes_as_numbers(images), held_out=held_out
        )

    @property
    def is_one_class(self) -> bool:
        """Then the classes are the good one and "unknown"."""
        return self.classifier.is_one_class

    @property
    def rule(self) -> DecisionRule:
        """How the model decides under default options."""
        return DecisionRule(
            classes=self.classes,
            multilabel=self.multilabel,
            is_one_class=self.is_one_class,
            calibration=self.calibration,
            held_out=self.held_out,
            neighbours=self.neighbours,
        )

    def sharing_cores(self, n_images: int, cores: int) -> "Predictor":
        """Images side by side are faster, unless they would leave half of the cores idle."""
        return replace(self, threads=min(cores, _MOST_THREADS) if 2 * n_images <= cores else 1)

    def open(self, source: ImageLike, is_new: bool = True) -> ImageContext:
        rgb = load_image(source, self.size, self.pixels, is_new)
        return ImageContext(Picture(rgb), self.states, self.threads)

    def encode(self, image: ImageContext) -> Encoded:
        steps = stored_steps(self.classifier)
        outputs = {s.key: stored_form(x) for s, x in zip(steps, image.outputs(steps), strict=True)}
        return outputs | {_IS_BLANK: image.picture.is_blank}

    def batch(self, images: Sequence[Encoded]) -> Batch:
        def source(step: Step) -> Any:
            if not isinstance(step, ImageStep):
                return None
            parts = [encoded[step.key] for encoded in images]
            if isinstance(step, Cue):
                return DescriptorLists.of(parts)
            if isinstance(parts[0], WordLists):
                return WordLists.joined(parts)
            return np.concatenate(parts).astype(np.float32)

        return Batch(source, lambda step: self.states.get(step.key, {}))

    def scores(self, images: Sequence[Encoded]) -> np.ndarray:
        return self.batch(images).output(self.classifier)

    def embedded(self, batch: Batch) -> np.ndarray:
        return embedded(
            self.classifier, batch, self.neighbours.channels if self.neighbours else None
        )

    def outputs(self, images: Sequence[Encoded]) -> Outputs:
        batch = self.batch(images)
        scores = batch.output(self.classifier)
        if self.neighbours:
            novelty = self.neighbours.novelty(self.embedded(batch))
        else:
            novelty = self.classifier.anomaly_scores(scores)
        return Outputs(scores, novelty, np.stack([encoded[_IS_BLANK] for encoded in images]))

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return probabilities(self.calibration, scores, self.multilabel)


def is_balanced(classifier: Classifier) -> bool:
    return getattr(classifier, "balanced", False)


def hashes_as_numbers(images: Sequence[str]) -> np.ndarray:
    return np.array([int(image, 16) for image in images], np.uint64)
