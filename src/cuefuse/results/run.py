"""`load_run`: a run's results and intermediates, by the names in its config."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cuefuse.classifiers.kernels import as_kernel, vectors_of
from cuefuse.config.schema import Settings
from cuefuse.datasets.listing import TEST, TRAIN
from cuefuse.errors import InputError, unknown
from cuefuse.pipeline import files
from cuefuse.results.cache.features import Features
from cuefuse.results.cache.images import open_pictures
from cuefuse.results.cache.lists import Split
from cuefuse.results.cache.networks import read_networks
from cuefuse.results.outcomes import Dataset
from cuefuse.results.record import DatasetPlan, SplitPlan, file_name
from cuefuse.steps.roles import Channel, Cue, Dictionary, ImageContext, loaded_states
from cuefuse.steps.step import AnyStep, Step
from cuefuse.storage.files import read_json
from cuefuse.storage.npz import Arrays, read_arrays
from cuefuse.text import from_spreadsheet

if TYPE_CHECKING:
    import pandas as pd

CACHE = "_cache"


def plan_path(run: str, dataset: str | None = None) -> str:
    """Return where in the cache a run's latest plan is, or its plan for one data set."""
    return f"_runs/{run}/" + (f"datasets/{file_name(dataset)}.json" if dataset else "plan.json")


def read_plan(cache: Path, run: str, dataset: str) -> DatasetPlan:
    return DatasetPlan.from_json(read_json(cache / plan_path(run, dataset)))


def load_run(path: str | os.PathLike[str]) -> Run:
    """Open a finished run by its folder, such as `results/photos`.

    The workflow's own jobs give the run's plan in the cache instead, since it is not finished.
    """
    folder = Path(path)
    if folder.name == "plan.json":
        content, cache, name = read_json(folder), folder.parents[2], folder.parent.name
        readers = {n: partial(read_plan, cache, name, n) for n in content["datasets"]}
        folder = cache.parent / name
    elif (folder / "run.json").is_file():
        # The first release kept no plan here.
        content = read_json(folder / "run.json").get("plan", {"datasets": {}})
        cache = folder.resolve().parent / CACHE
        readers = {n: partial(DatasetPlan.from_json, p) for n, p in content["datasets"].items()}
    else:
        raise InputError(f"{folder} holds no finished run; give a folder such as results/demo.")
    return Run(
        folder, {name: Dataset(name, cache, read) for name, read in readers.items()}, content
    )


@dataclass(frozen=True)
class _Found:
    """A step of one data set, and the files of an experiment that uses it."""

    dataset: Dataset
    split: SplitPlan
    scores: files.Scores

    def paths(self, wanted: Iterable[files.File[Any]]) -> list[Path]:
        paths = [self.dataset.cache / file.path for file in wanted]
        if missing := [path for path in paths if not path.exists()]:
            raise InputError(f"{missing[0]} is gone. Run the workflow with that file as a target.")
        return paths


class Run:
    """A run's results and intermediates. Get one from `load_run`.

    Steps are named as in the config. `split` counts from 1, and `dataset` is needed if the run has
    several. `experiment` picks the step as one experiment amends it, such as `ditc@500`.

    Attributes
    ----------
    scores, predictions, manifest : DataFrame
        The files of those names in the run's folder.
    """

    def __init__(self, folder: Path, datasets: dict[str, Dataset], plan: dict[str, Any]) -> None:
        self.folder, self.datasets, self._plan = folder, datasets, plan

    @cached_property
    def settings(self) -> Settings:
        return Settings.model_validate(self._plan["settings"])

    @property
    def sizes(self) -> dict[str, dict[str, int]]:
        """Each experiment's vector length, by data set; also for those that were absent."""
        return self._plan["sizes"]

    @cached_property
    def scores(self) -> pd.DataFrame:
        import pandas as pd

        names = dict.fromkeys(("dataset", "experiment"), from_spreadsheet)
        return pd.read_csv(self.folder / "scores.csv", converters=names)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        return self._frame("predictions.parquet")

    @cached_property
    def manifest(self) -> pd.DataFrame:
        return self._frame("manifest.parquet")

    def features(
        self, step: str, split: int = 1, dataset: str | None = None, experiment: str | None = None
    ) -> np.ndarray:
        """Return a step's (images, values) vectors, in the order of the data set's manifest.

        The step is as fitted to the split's training images. An image that the run never described,
        such as a test image under `score_on: validation`, has a row of NaN.
        """
        channel, found = self._find(step, Channel, split, dataset, experiment)  # type: ignore[type-abstract]
        vectors, described = _vectors(vectors_of(channel), found)
        if described.all():
            return vectors
        whole = np.full((len(described), vectors.shape[1]), np.nan, vectors.dtype)
        whole[described] = vectors
        return whole

    def kernel(
        self, step: str, split: int = 1, dataset: str | None = None, experiment: str | None = None
    ) -> np.ndarray:
        """Return the (images, images) kernel that an SVM takes of a step, ordered as `features`."""
        channel, found = self._find(step, Channel, split, dataset, experiment)  # type: ignore[type-abstract]
        vectors, described = _vectors(vectors_of(channel), found)
        gram = np.full((len(described), len(described)), np.nan, np.float32)
        gram[np.ix_(described, described)] = as_kernel(channel).gram(vectors)
        return gram

    def dictionary(
        self, step: str, split: int = 1, dataset: str | None = None, experiment: str | None = None
    ) -> Arrays:
        """Return a dictionary's arrays by name, such as `centroids` for k-means."""
        words, found = self._find(step, Dictionary, split, dataset, experiment)  # type: ignore[type-abstract]
        (file,) = found.paths([files.Dictionaries(found.scores.plan, found.scores.size, words)])
        return read_arrays(file, found.split.name)

    def descriptors(
        self,
        step: str,
        path: str | os.PathLike[str],
        dataset: str | None = None,
        experiment: str | None = None,
    ) -> np.ndarray:
        """Return a cue's (keypoints, values) bytes for an image of the manifest.

        `path` is as the manifest has it, or leads to the file. Descriptors that were not kept are
        made again from the image.
        """
        cue, found = self._find(step, Cue, 1, dataset, experiment)  # type: ignore[type-abstract]
        plan, size = found.scores.plan, found.scores.size
        image, file = _image(found.dataset, path)
        # A sample of one image names just the files that hold it.
        sample = files.Samples(plan, size, cue, [image], 0, 0, 1)
        holders = [found.dataset.cache / descriptors.path for descriptors in sample.descriptors()]
        holders = [
            f for f in holders if f.exists() and image in read_arrays(f, "", ["images"])["images"]
        ]
        ((_, picture),) = open_pictures(
            cue, {image: file}, size, plan.pixel_rule, descriptors=holders
        )
        if cue.key in picture.results:
            return picture.results[cue.key]
        networks = read_networks(found.paths(files.networks_of(sample, cue.walk())))
        return ImageContext(picture, loaded_states([cue]) | networks).output(cue)

    def _frame(self, name: str) -> pd.DataFrame:
        import pandas as pd
        import pyarrow as pa

        # Not a Python file, which Arrow's threads may still hold when the program exits.
        with pa.OSFile(os.fsencode(self.folder / name)) as file:
            return pd.read_parquet(file)

    def _dataset(self, name: str | None) -> Dataset:
        if not self.datasets:
            raise InputError(
                f"{self.folder} is from an earlier cuefuse, whose intermediates cannot be loaded. "
                "Run the workflow again."
            )
        if name is None and len(self.datasets) > 1:
            raise InputError(f"The run has {', '.join(self.datasets)}; choose one with dataset=.")
        if name is not None and name not in self.datasets:
            raise unknown("data set", name, self.datasets)
        return self.datasets[name or next(iter(self.datasets))]

    def _find(
        self, name: str, role: type[AnyStep], split: int, dataset: str | None, only: str | None
    ) -> tuple[AnyStep, _Found]:
        chosen = self._dataset(dataset)
        plan = chosen.plan
        if split not in range(1, len(plan.splits) + 1):
            raise InputError(f"split is {split!r}, and the run has 1 to {len(plan.splits)}.")
        step, experiment = _named_step(plan, name, only)
        if not isinstance(step, role):
            raise InputError(f"'{name}' gives {step.gives}, not {role.gives}.")
        wanted = plan.splits[split - 1]
        scores = next(f for f in files.score_files(plan, experiment) if wanted in f.splits)
        return step, _Found(chosen, wanted, scores)


def _named_step(plan: DatasetPlan, name: str, only: str | None) -> tuple[Step, str]:
    """Return the step as the config writes it, or else the one form that experiments give it."""
    if only is not None and only not in plan.experiments:
        raise unknown("experiment", only, plan.experiments)
    experiments = {n: e for n, e in plan.experiments.items() if only in (None, n)}
    uses = [(step, n) for n, e in experiments.items() for step in e.classifier.walk()]
    forms = [(step, n) for step, n in uses if step.key == plan.step_keys.get(name)]
    forms = forms or [(s, n) for s, n in uses if experiments[n].step_names.get(s.key) == name]
    if not forms:
        keys = {step.key for step, _ in uses}
        names = {n for n, key in plan.step_keys.items() if key in keys}
        raise unknown(
            "step", name, names.union(*(e.step_names.values() for e in experiments.values()))
        )
    if len({(step.key, experiments[n].size) for step, n in forms}) > 1:
        users = ", ".join(dict.fromkeys(n for _, n in forms))
        raise InputError(f"'{name}' has several forms, in {users}; choose with experiment=.")
    return forms[0]


def _vectors(step: Step, found: _Found) -> tuple[np.ndarray, np.ndarray]:
    """Return the vectors of the images that were described, and mark those in the manifest."""
    plan, images, scores = found.dataset.plan, found.dataset.images, found.scores
    below = {source.key for source in step.walk()}
    below |= {files.smallest(s).key for s in step.walk() if isinstance(s, files.Compressor)}
    stages = (scores.encodings(), scores.pyramids(), scores.compressed())
    features = Features(*(found.paths(f for f in stage if f.step.key in below) for stage in stages))
    split = Split.read(found.dataset.cache / plan.split_path(found.split))
    used = np.isin(images.roles, [TRAIN, TEST] if split.test else [TRAIN]).any(axis=0)
    described = np.logical_or(used, bool(plan.final))
    ids = np.array(images.hashes)[described].tolist()
    return features.batch(split.name, ids, features.training(split)).output(step), described


def _image(dataset: Dataset, path: str | os.PathLike[str]) -> tuple[str, Path]:
    """Return the id and the file of one of a data set's images."""
    root, paths = Path(dataset.description.root), dataset.images.paths
    rows = {os.path.normpath(root / listed): row for row, listed in enumerate(paths)}
    for start in (root, Path.cwd()):
        if (row := rows.get(os.path.normpath(start / path))) is not None:
            return dataset.images.hashes[row], root / paths[row]
    raise InputError(f"{path} is not in the manifest of {dataset.name}.")
