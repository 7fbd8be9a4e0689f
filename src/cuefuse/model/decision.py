"""From scores to answers. Everything that answers, or scores answers, calls `decide`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from cuefuse.classifiers import calibration
from cuefuse.errors import InputError, unknown
from cuefuse.model.neighbours import NO_INDEX, NeighbourIndex
from cuefuse.model.operating_point import HeldOutScores, OperatingPoint, operating_point
from cuefuse.steps.step import State

#: What `Decisions.predicted` has in place of a class's index.
UNKNOWN, UNSURE = -1, -2
UNSURE_LABEL = "unsure"


class Outputs(NamedTuple):
    """What a model computes of some images."""

    #: (images, classes)
    scores: np.ndarray
    #: NaN if the model cannot measure it.
    novelty: np.ndarray
    is_blank: np.ndarray


class Decisions(NamedTuple):
    #: Both are (images, classes). An image that is unknown or unsure is given no class.
    probabilities: np.ndarray
    given: np.ndarray
    is_unknown: np.ndarray
    is_unsure: np.ndarray

    @property
    def predicted(self) -> np.ndarray:
        """The index of each image's likeliest given class, or `UNKNOWN` or `UNSURE`."""
        indices = np.where(self.given, self.probabilities, -1).argmax(axis=1)
        return np.where(self.is_unknown, UNKNOWN, np.where(self.is_unsure, UNSURE, indices))


class Found(NamedTuple):
    """How many images are given the class that is sought: of its own, and of the others."""

    hits: int
    n_members: int
    false_alarms: int
    n_others: int


@dataclass(frozen=True)
class DecisionRule:
    """What a model decides by. `with_options` sets the last three fields."""

    classes: Sequence[str]
    multilabel: bool
    #: Then the classes are the good one and "unknown".
    is_one_class: bool
    calibration: State
    held_out: HeldOutScores | None = None
    neighbours: NeighbourIndex | None = None
    #: The share of ordinary images that may be unknown; None for the model's own threshold.
    unknown_rate: float | None = None
    point: OperatingPoint | None = None
    min_probability: float | None = None

    def with_options(
        self,
        unknown: float | None = None,
        find: str | None = None,
        false_alarms: float | None = None,
        recall: float | None = None,
        unsure: float | None = None,
    ) -> Self:
        """The arguments are those of `Model.classify`."""
        for name, value in (("unknown", unknown), ("unsure", unsure)):
            if value is not None and not 0 <= value <= 1:
                raise InputError(f"{name} must be a share from 0 to 1, not {value!r}.")
        if unsure and UNSURE_LABEL in self.classes:
            raise InputError("unsure would be ambiguous: the model has a class called 'unsure'.")
        if find is None and (false_alarms, recall) != (None, None):
            raise InputError("A rate of false alarms or a recall needs the class to find.")
        if unknown and not (self.neighbours or self.is_one_class):
            raise InputError(NO_INDEX)
        point = None
        if find is not None:
            point = self._operating_point(find, false_alarms, recall)
        elif self.is_one_class and unknown:
            point = self._operating_point(self.unknown_label, unknown, None)
        elif self.is_one_class and unknown == 0:
            point = OperatingPoint(index=1, threshold=np.inf)
        return replace(self, unknown_rate=unknown, point=point, min_probability=unsure)

    def decide(self, outputs: Outputs) -> Decisions:
        """A blank image is unknown. So is a novel one, unless it passes the threshold of `find`."""
        scores, novelty, is_blank = outputs
        probabilities = calibration.probabilities(self.calibration, scores, self.multilabel)
        least = 0.5 if self.min_probability is None else self.min_probability
        given = probabilities >= least if self.multilabel else _highest(scores)
        is_found = np.zeros(len(scores), bool)
        if point := self.point:
            is_found = self._log_odds(scores, point.index) > point.threshold
            is_found |= self._is_likely(scores, point.index) & point.keeps_default
            is_sought = np.arange(len(self.classes)) == point.index
            if self.multilabel:
                given = np.where(is_sought, is_found[:, None], given)
            else:
                others = _highest(np.where(is_sought, -np.inf, scores))
                given = np.where(is_found[:, None], is_sought, others)

        is_novel = novelty > (
            self.neighbours.threshold(self.unknown_rate) if self.neighbours else np.inf
        )
        is_unknown = (is_blank & (self.unknown_rate != 0)) | (is_novel & ~is_found)
        confidence = (probabilities * given).max(axis=1)
        is_unsure = (confidence < (self.min_probability or 0)) & ~is_found & ~is_unknown
        given &= ~(is_unknown | is_unsure)[:, None]
        return Decisions(probabilities, given, is_unknown, is_unsure)

    def count_found(self, outputs: Outputs, labels: np.ndarray) -> Found:
        """Count the answers of `find`. `labels` is as `Labels.matrix`."""
        assert self.point
        given, marks = self.decide(outputs).given[:, self.point.index], labels[:, self.point.index]
        members, others = given[marks > 0], given[marks < 0]
        return Found(int(members.sum()), len(members), int(others.sum()), len(others))

    def held_out_outputs(self) -> Outputs:
        """Return the outputs for training images, each from a model that had not seen it."""
        assert self.held_out
        scores = self.held_out.scores
        novelty = np.full(len(scores), np.nan)
        if self.neighbours:
            novelty[: len(self.neighbours.held_out)] = self.neighbours.held_out
        return Outputs(scores, novelty, np.zeros(len(scores), bool))

    @property
    def unknown_label(self) -> str:
        return self.classes[1] if self.is_one_class else unknown_label(self.classes)

    def class_index(self, label: str) -> int:
        if label not in self.classes:
            raise unknown("class", label, self.classes)
        return self.classes.index(label)

    def _operating_point(
        self, label: str, false_alarms: float | None, recall: float | None
    ) -> OperatingPoint:
        index = self.class_index(label)
        if self.held_out is None:
            raise InputError(
                "This model keeps no held-out scores to set a threshold by. Train it again."
            )
        scores, marks = self.held_out.scores, self.held_out.labels[:, index]
        odds = self._log_odds(scores, index)
        threshold = operating_point(odds, marks, self.held_out.groups, label, false_alarms, recall)
        # Without images of the class, as under one class, nothing shows that those are right.
        is_free = (odds[self._is_likely(scores, index) & (marks < 0)] > threshold).all()
        return OperatingPoint(index, threshold, keeps_default=bool(is_free and (marks > 0).any()))

    def _log_odds(self, scores: np.ndarray, index: int) -> np.ndarray:
        return calibration.log_odds(self.calibration, scores, index, self.multilabel)

    def _is_likely(self, scores: np.ndarray, index: int) -> np.ndarray:
        """Mark the images that are given a class under default options."""
        if self.multilabel:
            return self._log_odds(scores, index) >= 0
        return scores.argmax(axis=1) == index

    @property
    def sought_class(self) -> int | None:
        """The index of the class that a threshold finds, if there is one."""
        if self.point:
            return self.point.index
        return 1 if self.is_one_class else None

    @property
    def has_one_confidence(self) -> bool:
        """Whether an answer is the likeliest class, so that its probability says how sure it is."""
        return not (self.multilabel or self.is_one_class)


def unknown_label(classes: Sequence[str]) -> str:
    return "(unknown)" if "unknown" in classes else "unknown"


def _highest(scores: np.ndarray) -> np.ndarray:
    return np.arange(scores.shape[1]) == scores.argmax(axis=1)[:, None]
