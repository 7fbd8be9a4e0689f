"""From scores to answers, for the command line and for Python alike."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cuefuse.errors import InputError
from cuefuse.model.operating_point import OperatingPoint
from cuefuse.model.predictor import Encoded, Predictor

UNSURE = "unsure"


class Answer(NamedTuple):
    """Labels with their probabilities. `given` is empty if a multi-label model sees no class."""

    given: list[tuple[str, float]]
    #: Every class, the likeliest first.
    ranked: list[tuple[str, float]]
    #: Whether `given` is "unknown" or "unsure" in place of a class.
    is_withheld: bool
    #: Only where a rate of "unknown" was asked for, and the model can measure it.
    novelty: float | None


class Answerer:
    """The arguments are those of `Model.predict`, and `unsure` is the least probability."""

    def __init__(
        self,
        model: Predictor,
        unknown: float | None = None,
        find: str | None = None,
        false_alarms: float | None = None,
        recall: float | None = None,
        unsure: float | None = None,
    ) -> None:
        if unknown is not None and not 0 <= unknown <= 1:
            raise InputError(f"unknown must be a share from 0 to 1, not {unknown!r}.")
        if find is None and (false_alarms, recall) != (None, None):
            raise InputError("A rate of false alarms or a recall needs the class to find.")
        self.point: OperatingPoint | None = None
        if find is not None:
            self.point = model.operating_point(find, false_alarms, recall)
        elif model.is_one_class and unknown is not None:
            never = OperatingPoint(1, np.inf, (0, 0), (0, 0))
            self.point = model.operating_point(model.unknown_label, unknown) if unknown else never
        if model.is_one_class:
            unknown = unknown if unknown == 0 else None
        elif unknown:
            model.required_store()
        self.measures_novelty = unknown is not None and model.store is not None
        self._model, self._unknown, self._unsure = model, unknown, unsure

    def answers(self, images: Sequence[Encoded]) -> list[Answer]:
        model, batch = self._model, self._model.batch(images)
        scores = batch.output(model.classifier)
        probabilities = model.probabilities(scores)
        if model.multilabel:
            chosen = probabilities >= (0.5 if self._unsure is None else self._unsure)
        else:
            chosen = np.arange(len(model.classes)) == probabilities.argmax(axis=1)[:, None]
        if self.point:
            chosen = self._at_the_threshold(self.point, scores, chosen)
        are_unknown = model.are_unknown(images, batch, self._unknown)
        novelties = model.novelty(batch) if self.measures_novelty else [None] * len(images)
        return list(map(self._answer, probabilities, chosen, are_unknown, novelties))

    def _at_the_threshold(
        self, point: OperatingPoint, scores: np.ndarray, chosen: np.ndarray
    ) -> np.ndarray:
        is_sought = np.arange(scores.shape[1]) == point.index
        passes = self._model.log_odds(scores, point.index)[:, None] > point.threshold
        if self._model.multilabel:
            return np.where(is_sought, passes, chosen)
        others = np.where(is_sought, -np.inf, scores).argmax(axis=1)
        return np.where(passes, is_sought, np.arange(scores.shape[1]) == others[:, None])

    def _answer(
        self, probabilities: np.ndarray, chosen: np.ndarray, is_unknown: bool, novelty: float | None
    ) -> Answer:
        order = np.argsort(-probabilities, kind="stable")
        ranked = [(self._model.classes[index], float(probabilities[index])) for index in order]
        given = [pair for pair, is_chosen in zip(ranked, chosen[order], strict=True) if is_chosen]
        is_unsure = self._unsure is not None and ranked[0][1] < self._unsure
        if is_unknown or is_unsure:
            given = [(self._model.unknown_label if is_unknown else UNSURE, ranked[0][1])]
        return Answer(given, ranked, bool(is_unknown or is_unsure), novelty)
