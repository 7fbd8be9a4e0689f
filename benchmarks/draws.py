"""The presets against the probe, over ten new divisions of the images that `probe.yaml` uses.

Each difference is paired, and a ± is two standard errors over the draws. Those share their images.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.processes import CUEFUSE, measure
from benchmarks.runs import Figures
from cuefuse import load_run
from cuefuse.classifiers.metrics import primary_metric
from cuefuse.config.step_table import rebuilt
from cuefuse.datasets.listing import TRAIN, UNUSED
from cuefuse.jobs.features import Features
from cuefuse.jobs.headers import by_step
from cuefuse.jobs.lists import ImageTable
from cuefuse.results.outcomes import Dataset
from cuefuse.steps.training import Batch, Training

_DRAWS, _FEW = 10, 5
# The probe is far weaker there than anywhere else, and would flatter the sums.
_LEFT_OUT = "soccer"


def _divided(images: ImageTable, few: bool, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Train on as many images as the first split does, or on a few a class. Test on the others."""
    roles, classes = images.roles[0], images.labels.indices * (not images.labels.multilabel)
    pool = np.random.default_rng(seed).permutation(np.flatnonzero(roles != UNUSED))
    counts = np.bincount(classes[roles == TRAIN]).clip(max=_FEW if few else None)
    train = np.concatenate([pool[classes[pool] == c][:count] for c, count in enumerate(counts)])
    return np.random.default_rng(seed).permutation(train), pool[
        ~np.isin(images.groups[pool], images.groups[train])
    ]


def _errors(dataset: Dataset, few: bool) -> Iterator[dict[str, float]]:
    record, images = dataset.record, dataset.images
    files = [dataset.results_folder / a.path for a in record.artifacts if a.stage == "encodings"]
    features, ids = Features(by_step(dict.fromkeys(files))), np.array(images.hashes)
    for seed in range(_DRAWS):
        train, test = _divided(images, few, seed)
        source = features.source("split1", ids[train].tolist())
        training = Training(source, images.labels[train], images.groups[train])
        batch, errors = Batch(features.source("split1", ids[test].tolist()), training.state), {}
        for name, experiment in record.experiments.items():
            scores = batch.output(rebuilt(record.steps, experiment.key).best_estimator(training))
            errors[name] = 100 - 100 * primary_metric(images.labels[test], scores)
        yield errors


def _with_interval(values: pd.Series, sign: str = "") -> str:
    return f"{values.mean():{sign}.1f} ± {2 * values.sem():.1f}"


def compared(folder: Path) -> Figures:
    """`folder` holds a finished run of `probe.yaml`."""
    datasets = load_run(folder).datasets
    for few, images in ((False, "all images"), (True, f"{_FEW} images a class")):
        used = {n: d for n, d in datasets.items() if not (few and d.labels.multilabel)}
        errors = {name: pd.DataFrame(_errors(each, few)) for name, each in used.items()}
        for name, each in errors.items():
            leads = (
                f"{p} {_with_interval(each['probe'] - each[p], '+')}" for p in ("auto", "best")
            )
            yield f"{name}, {images}", f"probe {100 - each['probe'].mean():.1f}; {'; '.join(leads)}"
        summed = sum(each for name, each in errors.items() if name != _LEFT_OUT)
        for preset in ("auto", "best"):
            fewer = 100 * (summed["probe"] - summed[preset]) / summed["probe"].mean()
            yield f"Fewer errors, %: `{preset}`, {images}", _with_interval(fewer)


def draws(data: Path, work: Path) -> Figures:
    measure(
        [CUEFUSE, "run", "--cores", 2, "--configfile", "probe", "--config", f"data={data}"], work
    )
    yield from compared(work / "results/probe")


ALL = {"draws": draws}
