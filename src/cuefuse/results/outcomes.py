"""A data set's experiments and their scores. Each file is read when it is first needed."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import cast

import numpy as np

from cuefuse.classifiers.metrics import class_scores
from cuefuse.config.registry import step_class
from cuefuse.config.step_table import rebuilt
from cuefuse.datasets.listing import TEST
from cuefuse.images.intensity import PixelRule
from cuefuse.jobs.classifiers import Fit, read_scores
from cuefuse.jobs.lists import ImageTable
from cuefuse.jobs.record import CORRECTED, GIVEN, DatasetRecord, Description, file_kind
from cuefuse.model.decision import DecisionRule, Decisions, Outputs
from cuefuse.model.file import read_rule
from cuefuse.steps.labels import Labels
from cuefuse.steps.names import STEP_TYPES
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

    def __getitem__(self, selected: np.ndarray) -> "Outcome":
        decisions = self.decisions and Decisions(*(each[selected] for each in self.decisions))
        some = {name: getattr(self, name)[selected] for name in ("rows", "labels", "scores")}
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
        kind = record.steps[record.experiments[self.name].key]["settings"]["type"]
        return kind in STEP_TYPES and cast(Classifier, step_class(kind)).reuses_first_split

    @cached_property
    def step_names(self) -> dict[str, str]:
        return self.dataset.record.experiments[self.name].step_names

    def files(self, kind: str) -> list[Path]:
        """See `ExperimentRecord.files`."""
        paths = self.dataset.record.experiments[self.name].files.get(kind, ())
        return [self.dataset.results_folder / path for path in paths]

    @cached_property
    def outcomes(self) -> list[Outcome]:
        files = self.files(self.dataset.kind("scores"))
        stored = (split for file in files for split in read_scores(file))
        return [self._outcome(index, *split) for index, split in enumerate(stored)]

    @property
    def n_scored(self) -> int:
        """How many different images were scored, over all splits."""
        return len(np.unique(np.concatenate([outcome.rows for outcome in self.outcomes])))

    def first_state(self) -> Arrays:
        """Read what the classifier learned in the first split."""
        return read_arrays(self.files(self.dataset.kind("fitted"))[0], "split1/classifier")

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
        self,
        name: str,
        results_folder: Path,
        read: Callable[[], DatasetRecord],
        label_set: str | None = None,
    ) -> None:
        """By default it has the labels that its model was trained on."""
        self.name, self.results_folder, self._read = name, results_folder, read
        self._label_set = label_set

    @cached_property
    def record(self) -> DatasetRecord:
        return self._read()

    def file(self, kind: str) -> Path:
        """See `DatasetRecord.files`."""
        return self.results_folder / self.record.files[kind]

    @property
    def label_set(self) -> str:
        has_corrections = file_kind("manifest", CORRECTED) in self.record.files
        return self._label_set or (CORRECTED if has_corrections else GIVEN)

    def kind(self, kind: str) -> str:
        return file_kind(kind, self.label_set)

    @cached_property
    def given(self) -> "Dataset":
        """The same with the labels as first given, in training too. Its scores lead.

        A model suggests corrections from the other images' labels, so even corrected training
        labels carry something of the test labels.
        """
        if self.label_set == GIVEN:
            return self
        return Dataset(self.name, self.results_folder, lambda: self.record, GIVEN)

    @cached_property
    def description(self) -> Description:
        return self.record.description

    @cached_property
    def pixel_rule(self) -> PixelRule:
        return self.record.pixel_rule

    @cached_property
    def images(self) -> ImageTable:
        return ImageTable.read(self.file(self.kind("manifest")))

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
