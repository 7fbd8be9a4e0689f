"""One step of a finished run, and its intermediates, found through the run's list of artifacts."""

import os
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from cuefuse import migrations
from cuefuse.config.step_table import rebuilt, walk
from cuefuse.datasets.listing import TEST, TRAIN
from cuefuse.errors import InputError, unknown
from cuefuse.hashing import file_digest
from cuefuse.images.loading import WorkingSize
from cuefuse.jobs.descriptors import open_pictures, stored_descriptors
from cuefuse.jobs.features import Features
from cuefuse.jobs.lists import Split
from cuefuse.jobs.record import Artifact, SplitRecord
from cuefuse.results.outcomes import Dataset
from cuefuse.steps import Channel, Cue, Dictionary, ImageContext, Step
from cuefuse.steps.roles import loaded_states
from cuefuse.steps.training import Batch
from cuefuse.storage.npz import Arrays, read_arrays


@dataclass(frozen=True)
class NamedStep:
    dataset: Dataset
    name: str
    key: str
    size: WorkingSize
    split: SplitRecord

    @classmethod
    def find(cls, dataset: Dataset, name: str, split: int, only: str | None) -> Self:
        """Take the step as the config writes it, or else the one form that experiments give it."""
        record = dataset.record
        scored = [each for each in record.splits if each.name != "all"]
        if split not in range(1, len(scored) + 1):
            raise InputError(f"split is {split!r}, and the run has 1 to {len(scored)}.")
        if only is not None and only not in record.experiments:
            raise unknown("experiment", only, record.experiments)
        users = {n: e for n, e in record.experiments.items() if only in (None, n)}
        uses = [(key, n) for n, e in users.items() for key in walk(record.steps, e.key)]
        forms = [(key, n) for key, n in uses if key == record.step_keys.get(name)]
        forms = forms or [(key, n) for key, n in uses if users[n].step_names.get(key) == name]
        if not forms:
            raise unknown("step", name, {n for e in users.values() for n in e.step_names.values()})
        if len({(key, users[n].size) for key, n in forms}) > 1:
            names = ", ".join(dict.fromkeys(n for _, n in forms))
            raise InputError(f"'{name}' has several forms, in {names}; choose with experiment=.")
        key, user = forms[0]
        return cls(dataset, name, key, users[user].size, scored[split - 1])

    @cached_property
    def channel(self) -> Channel:
        return self._built(Channel, over_stored=True)

    def vectors(self, step: Step) -> tuple[np.ndarray, np.ndarray]:
        """Return the vectors of the images that were described, and mark those in the manifest."""
        record, images = self.dataset.record, self.dataset.images
        below, files = set(walk(record.steps, self.key, to_stored=True)), defaultdict(list)
        # A compressor's file is listed under its smallest size, which differs in nothing else.
        unsized = {key: step["settings"] | {"size": 0} for key, step in record.steps.items()}
        families = {key for key in unsized if any(unsized[key] == unsized[k] for k in below)}
        prefixes = {}
        stages = {"encodings": below, "pyramids": below, "compressed": families}
        for artifact in (
            each for stage in stages for each in self._artifacts(stage, stages[stage])
        ):
            built = rebuilt(record.steps, artifact.key, over_stored=True)
            files[built.key].append(self._file(artifact))
            if artifact.stage == "encodings":
                prefixes[built.key] = migrations.member_prefix(self._file(artifact), artifact.key)
        features = Features(files, prefixes=prefixes)
        split = Split.read(self.dataset.results_folder / self.split.path)
        used = np.isin(images.roles, [TRAIN, TEST] if split.test else [TRAIN]).any(axis=0)
        described = np.logical_or(used, record.splits[-1].name == "all")
        ids = np.array(images.hashes)[described].tolist()
        batch = Batch(features.source(split.name, ids), features.training(split).state)
        return batch.output(step), described

    def dictionary(self) -> Arrays:
        if not (artifacts := self._artifacts("dictionaries", {self.key})):
            self._built(Dictionary)
            raise InputError(f"The file of '{self.name}' is gone. Run the workflow again.")
        return read_arrays(self._file(artifacts[0]), artifacts[0].splits[self.split.name])

    def descriptors(self, path: Path) -> np.ndarray:
        record, (image, file) = self.dataset.record, self._image(path)
        for artifact in self._artifacts("descriptors", {self.key}):
            holder = self.dataset.results_folder / artifact.path
            if holder.exists() and (found := stored_descriptors(holder, image)) is not None:
                return found
        cue, below = self._built(Cue), set(walk(record.steps, self.key))
        networks = {
            rebuilt(record.steps, artifact.key).key: read_arrays(self._file(artifact), "graph")
            for artifact in record.artifacts
            if artifact.stage == "networks" and artifact.key in below
        }
        ((_, picture),) = open_pictures(cue, {image: file}, (self.size, record.pixel_rule))
        return ImageContext(picture, loaded_states([cue]) | networks).output(cue)

    def _built(self, role: type[Step], over_stored: bool = False) -> Any:
        if not isinstance(step := rebuilt(self.dataset.record.steps, self.key, over_stored), role):
            raise InputError(f"'{self.name}' gives {step.gives}, not {role.gives}.")
        return step

    def _artifacts(self, stage: str, keys: set[str]) -> list[Artifact]:
        of_stage = (each for each in self.dataset.record.artifacts if each.stage == stage)
        of_steps = (a for a in of_stage if a.key in keys and WorkingSize(*a.size) == self.size)
        return [each for each in of_steps if not each.splits or self.split.name in each.splits]

    def _file(self, artifact: Artifact) -> Path:
        if not (file := self.dataset.results_folder / artifact.path).exists():
            raise InputError(f"{file} is gone. Run the workflow with that file as a target.")
        return file

    def _image(self, path: Path) -> tuple[str, Path]:
        """Return an image's id and file. One that has moved is known by its bytes."""
        root, images = Path(self.dataset.description.root), self.dataset.images
        rows = {os.path.normpath(root / listed): row for row, listed in enumerate(images.paths)}
        if (row := rows.get(os.path.normpath(root / path))) is not None:
            return images.hashes[row], root / path
        if path.is_file() and (image := file_digest(path)) in images.hashes:
            return image, path
        raise InputError(f"{path} is not in the manifest of {self.dataset.name}.")
