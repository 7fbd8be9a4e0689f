"""A data set's experiments and their scores. Each file is read when it is first needed."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import cast

import numpy as np

from cuefuse.classifiers.metrics import class_scores
from cuefuse.config.step_table import rebuilt
from cuefuse.datasets.listing import TEST
from cuefuse.images.intensity import PixelRule
from cuefuse.model.decision import DecisionRule, Decisions, Outputs
from cuefuse.model.file import read_rule
from cuefuse.results.cache.lists import ImageTable
from cuefuse.results.cache.scores import Fit, read_scores
from cuefuse.results.record import DatasetRecord, Description
from cuefuse.steps.labels import Labels
from cuefuse.steps.roles import Classifier
from cuefuse.storage.npz import Arrays, read_arrays


@dataclass(frozen=True)
class Outcome:
    """One experiment on one split."""

    split: int
    #: The data set's rows that were scored, their labels, and their (rows, classes) scores.
    rows: np.ndarray
    labels: Labels
    scores: np.ndarray
    fit: Fit
    #: What a saved model answered. A split's own model is not calibrated, and answers its best.
    decisions: Decisions | None = None

    @property
    def predicted(self) -> np.ndarray:
        """As `Decisions.predicted`."""
        return self.decisions.predicted if self.decisions else self.scores.argmax(axis=1)

    def class_scores(self) -> np.ndarray:
        return class_scores(self.labels, self.scores, self.predicted)

    def metrics(self) -> dict[str, float]:
        mean = float(np.nanmean(self.class_scores()))
        if self.labels.multilabel:
            return {"map": mean}
        accuracy = float(np.mean(self.predicted == self.labels.indices))
        return {"accuracy": accuracy, "mean_class_accuracy": mean}

    def __getitem__(self, kept: np.ndarray) -> "Outcome":
        decisions = self.decisions and Decisions(*(each[kept] for each in self.decisions))
        some = {name: getattr(self, name)[kept] for name in ("rows", "labels", "scores")}
        return replace(self, **some, decisions=decisions)


@dataclass(frozen=True)
class Trial:
    """A saved model's rule, and its outputs for labelled images that had no part in them."""

    rule: DecisionRule
    outputs: Outputs
    #: With a column for each of the rule's classes.
    labels: Labels


@dataclass(frozen=True)
class Costs:
    model_mb: float
    #: Milliseconds an image.
    ms: float


class Result:
    """One experiment on every split."""

    def __init__(self, name: str, dataset: "Dataset") -> None:
        self.name, self.dataset = name, dataset

    @cached_property
    def classifier(self) -> Classifier:
        record = self.dataset.record
        return cast(Classifier, rebuilt(record.steps, record.experiments[self.name].key))

    @property
    def leaks(self) -> bool:
        """Whether it reuses the first split's steps. This builds none, since one may be gone."""
        record = self.dataset.record
        return record.steps[record.experiments[self.name].key]["settings"]["type"] == "leaking_svm"

    @cached_property
    def step_names(self) -> dict[str, str]:
        return self.dataset.record.experiments[self.name].step_names

    def files(self, kind: str) -> list[Path]:
        """See `ExperimentRecord.files`."""
        paths = self.dataset.record.experiments[self.name].files.get(kind, ())
        return [self.dataset.results_folder / path for path in paths]

    @cached_property
    def outcomes(self) -> list[Outcome]:
        files = self.files(f"{self.dataset.prefix}scores")
        stored = (split for file in files for split in read_scores(file))
        return [self._outcome(index, *split) for index, split in enumerate(stored)]

    @property
    def n_scored(self) -> int:
        """How many different images were scored, over all splits."""
        return len(np.unique(np.concatenate([outcome.rows for outcome in self.outcomes])))

    def first_state(self) -> Arrays:
        """Read what the classifier learned in the first split."""
        return read_arrays(self.files("fitted")[0], "split1/classifier")

    def insights(self, group: str) -> Arrays:
        """Read what was found out about the first split's model."""
        return read_arrays(self.files("insights")[0], group)

    @cached_property
    def costs(self) -> Costs | None:
        """None if there were no test images to time it on."""
        if not (timing := self.insights("time")):
            return None
        return Costs(self.files("model")[0].stat().st_size / 1e6, float(timing["ms"]))

    def _outcome(self, index: int, stored: np.ndarray, fit: Fit) -> Outcome:
        images = self.dataset.images
        roles, is_tested = images.roles[index], self.dataset.record.splits[index].n_test > 0
        rows = np.flatnonzero(roles == TEST) if is_tested else images.training_rows(roles)
        scores = np.full((len(rows), len(images.classes)), -np.inf)
        # Validation also scores the mirror images, which come last.
        scores[:, images.trained_classes(roles)] = stored[: len(rows)]
        return Outcome(index + 1, rows, images.labels[rows], scores, fit)


@dataclass(frozen=True)
class HeldOut:
    """Some of the data set's rows, and their probabilities under models that never saw them."""

    rows: np.ndarray
    labels: Labels
    probabilities: np.ndarray
    #: Whether those are for classes that are equally common.
    is_balanced: bool = False


class Dataset:
    def __init__(
        self, name: str, results_folder: Path, read: Callable[[], DatasetRecord], prefix: str = ""
    ) -> None:
        self.name, self.results_folder, self._read = name, results_folder, read
        #: Starts the names of the manifest and the scores, in the record's `files`.
        self.prefix = prefix

    @cached_property
    def record(self) -> DatasetRecord:
        return self._read()

    def file(self, kind: str) -> Path:
        """See `DatasetRecord.files`."""
        return self.results_folder / self.record.files[kind]

    @cached_property
    def uncorrected(self) -> "Dataset":
        """The same with the labels as first given, in training too. Its scores lead.

        A model suggests corrections from the other images' labels, so even corrected training
        labels carry something of the test labels.
        """
        if self.prefix or "uncorrected_manifest" not in self.record.files:
            return self
        return Dataset(self.name, self.results_folder, lambda: self.record, "uncorrected_")

    @cached_property
    def description(self) -> Description:
        return self.record.description

    @cached_property
    def pixel_rule(self) -> PixelRule:
        return self.record.pixel_rule

    @cached_property
    def images(self) -> ImageTable:
        return ImageTable.read(self.file(f"{self.prefix}manifest"))

    @property
    def classes(self) -> list[str]:
        return self.images.classes

    @property
    def labels(self) -> Labels:
        return self.images.labels

    @cached_property
    def results(self) -> dict[str, Result]:
        return {name: Result(name, self) for name in self.record.experiments}

    @cached_property
    def main(self) -> Result:
        return self.results[self.record.main]

    def audit(self, group: str) -> Arrays:
        """Read what was found out about the saved model's training set; nothing, without one."""
        return read_arrays(self.file("insights"), group) if "model" in self.record.files else {}

    @cached_property
    def held_out(self) -> HeldOut | None:
        """The saved model's training images, each as its inner fold scored it."""
        if not (stored := self.audit("held_out")):
            return None
        roles = self.images.saved_roles(self.record.splits[-1].name)
        rows = self.images.training_rows(roles)
        probabilities = np.zeros((len(rows), len(self.classes)))
        probabilities[:, self.images.trained_classes(roles)] = stored["probabilities"][: len(rows)]
        is_balanced = bool(self.audit("priors").get("are_equal"))
        return HeldOut(rows, self.labels[rows], probabilities, is_balanced)

    @cached_property
    def trial(self) -> Trial | None:
        """The saved model's held-out scores, by which `predict` sets its thresholds."""
        if "model" not in self.record.files:
            return None
        rule = read_rule(self.file("model"))
        assert rule.held_out
        return Trial(rule, rule.held_out_outputs(), Labels(rule.held_out.labels, rule.multilabel))

    @property
    def first_classes(self) -> np.ndarray:
        """The indices of the classes that the first split has training images of."""
        return np.flatnonzero(self.images.trained_classes(self.images.roles[0]))
