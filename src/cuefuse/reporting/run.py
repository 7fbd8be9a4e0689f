"""A finished run, read back from the cache."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from cuefuse.core.labels import Labels
from cuefuse.core.roles import Classifier
from cuefuse.core.storage import Arrays, read_arrays, read_json
from cuefuse.datasets.listing import TRAIN
from cuefuse.settings.registry import from_settings
from cuefuse.settings.schema import Settings


@dataclass(frozen=True)
class Outcome:
    """One experiment on one split."""

    split: int
    #: The data set's rows that were scored, their labels, and their (rows, classes) scores.
    rows: np.ndarray
    labels: Labels
    scores: np.ndarray
    size: int
    choices: dict[str, Any]
    #: The key of the classifier that made the scores, and the time taken to fit each step.
    classifier: str
    fit_seconds: dict[str, float]
    fitted_file: Path

    def state(self, key: str, *names: str) -> Arrays:
        return read_arrays(self.fitted_file, key, names)


@dataclass(frozen=True)
class Result:
    """One experiment on every split."""

    name: str
    classifier: Classifier
    step_names: dict[str, str]
    outcomes: list[Outcome]
    #: The file of each model that was saved, by its split's name.
    models: dict[str, Path]

    def insights(self, group: str) -> Arrays:
        """Read what was found out about the first split's model."""
        file = self.models.get("split1")
        return read_arrays(file.parents[1] / "insights" / file.name, group) if file else {}

    @cached_property
    def costs(self) -> dict[str, float]:
        if not (timing := self.insights("time")):
            return {}
        return {"model_mb": self.models["split1"].stat().st_size / 1e6, "ms": float(timing["ms"])}


@dataclass(frozen=True)
class Dataset:
    name: str
    record: dict[str, Any]
    files: dict[str, Path]

    @property
    def classes(self) -> list[str]:
        return self.record["classes"]

    @cached_property
    def labels(self) -> Labels:
        return Labels.of_lists(**self.record["labels"])

    @cached_property
    def results(self) -> dict[str, Result]:
        return {
            name: Result(
                name,
                from_settings(own["classifier"]),
                own["step_names"],
                [self._outcome(index, task) for index, task in enumerate(own["scores"])],
                {split: self.files[task] for split, task in own["models"].items()},
            )
            for name, own in self.record["experiments"].items()
        }

    @property
    def main(self) -> Result:
        return self.results[self.record["main"]]

    def trained_classes(self, index: int) -> np.ndarray:
        """Mark the classes that a split has training images of."""
        return self.labels.positive[np.array(self.record["roles"][index]) == TRAIN].any(axis=0)

    def _outcome(self, index: int, task: str) -> Outcome:
        file, rows = self.files[task], np.array(self.record["scored"][index])
        stored = read_arrays(file, task)
        scores = np.full((len(rows), len(self.classes)), -np.inf)
        # Validation also scores the mirror images, which come last.
        scores[:, self.trained_classes(index)] = stored["scores"][: len(rows)]
        facts = json.loads(str(stored["facts"]))
        fitted = file.parents[1] / "fitted" / file.name
        return Outcome(index + 1, rows, self.labels[rows], scores, fitted_file=fitted, **facts)


@dataclass(frozen=True)
class Run:
    key: str
    cache: Path
    settings: Settings
    datasets: dict[str, Dataset]
    sizes: dict[str, dict[str, int]]

    @classmethod
    def read(cls, path: Path) -> "Run":
        content, cache = read_json(path), path.parents[1]
        files = {task: cache / file for task, file in content["files"].items()}
        datasets = {name: Dataset(name, own, files) for name, own in content["datasets"].items()}
        settings = Settings.model_validate(content["settings"])
        return cls(path.stem, cache, settings, datasets, content["sizes"])
