"""`load_run`: a run's results and intermediates, by the names in its config."""

from __future__ import annotations

import json
import os
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cuefuse import migrations
from cuefuse.classifiers.kernels import as_kernel, vectors_of
from cuefuse.config.schema import Settings
from cuefuse.errors import InputError, unknown
from cuefuse.jobs.record import DatasetRecord, plan_path
from cuefuse.results.named_step import NamedStep
from cuefuse.results.outcomes import Dataset
from cuefuse.storage.files import read_json
from cuefuse.storage.npz import Arrays
from cuefuse.text import from_spreadsheet

if TYPE_CHECKING:
    import pandas as pd


def load_run(path: str | os.PathLike[str]) -> Run:
    """Open a finished run by its folder, such as `results/photos`."""
    folder = Path(path)
    if not (folder / "run.json").is_file():
        raise InputError(f"{folder} holds no finished run; give a folder such as results/demo.")
    record, results = migrations.read_run_record(folder / "run.json"), folder.resolve().parent
    datasets = {
        name: Dataset(name, results, partial(DatasetRecord.from_json, content))
        for name, content in record["plan"]["datasets"].items()
    }
    return Run(folder, datasets, record)


def load_finished_or_stored(folder: Path) -> Run:
    """Open a finished run, or a stored one, which has only its scores and its provenance."""
    if not is_stored(folder):
        return load_run(folder)
    import pandas as pd

    names = dict.fromkeys(("dataset", "experiment"), from_spreadsheet)
    summary = pd.read_csv(folder / "tables/summary.csv", converters=names).to_dict("records")
    provenance = json.loads((folder / "provenance.json").read_bytes())
    return Run(folder, {}, {"summary": summary, "provenance": provenance})


def is_stored(folder: Path) -> bool:
    return (folder / "provenance.json").is_file() and not (folder / "run.json").exists()


def load_planned_run(plan: Path) -> Run:
    """Open a run for the jobs that write its results, by the `plan_path` of its record."""
    content, results, run = read_json(plan), plan.parents[3], plan.parent.name

    def read(dataset: str) -> DatasetRecord:
        return DatasetRecord.from_json(read_json(results / plan_path(run, dataset)))

    datasets = {name: Dataset(name, results, partial(read, name)) for name in content["datasets"]}
    return Run(results / run, datasets, {"plan": content})


class Run:
    """A run's results and intermediates. Get one from `load_run`.

    Steps are named as in the config. `split` counts from 1, and `dataset` is needed if the run has
    several. `experiment` picks the step as one experiment amends it, such as `ditc@500`.

    Attributes
    ----------
    scores, predictions, manifest : DataFrame
        The files of those names in the run's folder.
    provenance : dict
        The code, machine, command and data that made the run.
    """

    def __init__(self, folder: Path, datasets: dict[str, Dataset], record: dict[str, Any]) -> None:
        self.folder, self.datasets, self.record = folder, datasets, record

    @cached_property
    def settings(self) -> Settings:
        return Settings.model_validate(self.record["plan"]["settings"])

    @property
    def sizes(self) -> dict[str, dict[str, int]]:
        """Each experiment's vector length, by data set; also for those that were absent."""
        return self.record["plan"]["sizes"]

    @property
    def provenance(self) -> dict[str, Any]:
        return self.record["provenance"]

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

    def compare(self, other: Run) -> tuple[pd.DataFrame, dict[str, tuple[Any, Any]]]:
        """Return both runs' leading scores side by side, and what differs in their making."""
        from cuefuse.results.comparison import compared_scores, differing_origins

        return compared_scores(self, other), differing_origins(self, other)

    def features(
        self, step: str, split: int = 1, dataset: str | None = None, experiment: str | None = None
    ) -> np.ndarray:
        """Return a step's (images, values) vectors, in the order of the data set's manifest.

        The step is as fitted to the split's training images. An image that the run never described,
        such as a test image under `score_on: validation`, has a row of NaN.
        """
        named = NamedStep.find(self._dataset(dataset), step, split, experiment)
        vectors, described = named.vectors(vectors_of(named.channel))
        if described.all():
            return vectors
        whole = np.full((len(described), vectors.shape[1]), np.nan, vectors.dtype)
        whole[described] = vectors
        return whole

    def kernel(
        self, step: str, split: int = 1, dataset: str | None = None, experiment: str | None = None
    ) -> np.ndarray:
        """Return the (images, images) kernel that an SVM takes of a step, ordered as `features`."""
        named = NamedStep.find(self._dataset(dataset), step, split, experiment)
        vectors, described = named.vectors(vectors_of(named.channel))
        gram = np.full((len(described), len(described)), np.nan, np.float32)
        gram[np.ix_(described, described)] = as_kernel(named.channel).gram(vectors)
        return gram

    def dictionary(
        self, step: str, split: int = 1, dataset: str | None = None, experiment: str | None = None
    ) -> Arrays:
        """Return a dictionary's arrays by name, such as `centroids` for k-means."""
        return NamedStep.find(self._dataset(dataset), step, split, experiment).dictionary()

    def descriptors(
        self,
        step: str,
        path: str | os.PathLike[str],
        dataset: str | None = None,
        experiment: str | None = None,
    ) -> np.ndarray:
        """Return a cue's (keypoints, values) bytes for an image of the manifest.

        `path` is as the manifest has it, or leads to the file. Descriptors that were not cached are
        made again from the image, unless the cue's code has changed.
        """
        return NamedStep.find(self._dataset(dataset), step, 1, experiment).descriptors(Path(path))

    def _frame(self, name: str) -> pd.DataFrame:
        import pandas as pd
        import pyarrow as pa

        # Not a Python file, which Arrow's threads may still hold when the program exits.
        with pa.OSFile(os.fsencode(self.folder / name)) as file:
            return pd.read_parquet(file)

    def _dataset(self, name: str | None) -> Dataset:
        if not any(dataset.record.experiments for dataset in self.datasets.values()):
            raise InputError(
                f"{self.folder} lists no intermediates to load. Run the workflow again."
            )
        if name is None and len(self.datasets) > 1:
            raise InputError(f"The run has {', '.join(self.datasets)}; choose one with dataset=.")
        if name is not None and name not in self.datasets:
            raise unknown("data set", name, self.datasets)
        return self.datasets[name or next(iter(self.datasets))]
