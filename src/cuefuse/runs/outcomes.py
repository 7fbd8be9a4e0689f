"""A data set's experiments and their scores. Each file is read when it is first needed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from cuefuse.core.labels import Labels
from cuefuse.core.roles import Classifier
from cuefuse.core.storage import Arrays, read_arrays
from cuefuse.datasets.listing import TEST
from cuefuse.runs.files import model_files, score_files
from cuefuse.runs.lists import ImageTable
from cuefuse.runs.plan import DatasetPlan, Description
from cuefuse.runs.scores import Fit, read_scores


@dataclass(frozen=True)
class Outcome:
    """One experiment on one split."""

    split: int
    #: The data set's rows that were scored, their labels, and their (rows, classes) scores.
    rows: np.ndarray
    labels: Labels
    scores: np.ndarray
    fit: Fit


@dataclass(frozen=True)
class Costs:
    model_mb: float
    #: Milliseconds an image.
    ms: float


@dataclass(frozen=True)
class Result:
    """One experiment on every split."""

    name: str
    dataset: "Dataset"

    @property
    def classifier(self) -> Classifier:
        return self.dataset.plan.experiments[self.name].classifier

    @property
    def step_names(self) -> dict[str, str]:
        return self.dataset.plan.experiments[self.name].step_names

    @cached_property
    def outcomes(self) -> list[Outcome]:
        files = (self.dataset.cache / f.path for f in score_files(self.dataset.plan, self.name))
        stored = (split for file in files for split in read_scores(file))
        return [self._outcome(index, *split) for index, split in enumerate(stored)]

    @property
    def n_scored(self) -> int:
        """How many different images were scored, over all splits."""
        return len(np.unique(np.concatenate([outcome.rows for outcome in self.outcomes])))

    def first_state(self) -> Arrays:
        """Read what the classifier learned in the first split."""
        file = self.dataset.cache / score_files(self.dataset.plan, self.name)[0].fitted_path
        return read_arrays(file, "split1/classifier")

    def insights(self, group: str) -> Arrays:
        """Read what was found out about the first split's model."""
        model = model_files(self.dataset.plan, self.name)["split1"]
        return read_arrays(self.dataset.cache / model.insights_path, group)

    @cached_property
    def costs(self) -> Costs | None:
        """None if there were no test images to time it on."""
        if not (timing := self.insights("time")):
            return None
        file = self.dataset.cache / model_files(self.dataset.plan, self.name)["split1"].path
        return Costs(file.stat().st_size / 1e6, float(timing["ms"]))

    def _outcome(self, index: int, stored: np.ndarray, fit: Fit) -> Outcome:
        images = self.dataset.images
        roles, is_tested = images.roles[index], self.dataset.plan.splits[index].n_test > 0
        rows = np.flatnonzero(roles == TEST) if is_tested else np.array(images.training_rows(roles))
        scores = np.full((len(rows), len(images.classes)), -np.inf)
        # Validation also scores the mirror images, which come last.
        scores[:, images.trained_classes(roles)] = stored[: len(rows)]
        return Outcome(index + 1, rows, images.labels[rows], scores, fit)


@dataclass(frozen=True)
class Dataset:
    name: str
    cache: Path
    read_plan: Callable[[], DatasetPlan]

    @cached_property
    def plan(self) -> DatasetPlan:
        return self.read_plan()

    @property
    def description(self) -> Description:
        return self.plan.description

    @cached_property
    def images(self) -> ImageTable:
        return ImageTable.read(self.cache / self.plan.manifest_path)

    @property
    def classes(self) -> list[str]:
        return self.images.classes

    @property
    def labels(self) -> Labels:
        return self.images.labels

    @cached_property
    def results(self) -> dict[str, Result]:
        return {name: Result(name, self) for name in self.plan.experiments}

    @property
    def main(self) -> Result:
        return self.results[self.plan.main]

    @property
    def first_classes(self) -> np.ndarray:
        """The indices of the classes that the first split has training images of."""
        return np.flatnonzero(self.images.trained_classes(self.images.roles[0]))
