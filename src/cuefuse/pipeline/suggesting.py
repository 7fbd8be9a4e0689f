"""`suggest`: from a folder without labels to the images most worth labelling."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

from cuefuse._native.threads import without_blas_threads
from cuefuse.classifiers.choice import Choice
from cuefuse.classifiers.svm import Svm
from cuefuse.config.experiments import build_experiments
from cuefuse.config.merge import read_settings
from cuefuse.datasets.corrections import label_cell
from cuefuse.datasets.inspection import inspect_all
from cuefuse.datasets.manifest import pixel_rule
from cuefuse.datasets.photos import PhotoSearch
from cuefuse.errors import InputError
from cuefuse.home import usable_cores
from cuefuse.images.intensity import PixelRule
from cuefuse.images.loading import ORDINARY
from cuefuse.images.options import PixelSettings
from cuefuse.model import picks
from cuefuse.model.neighbours import embedded
from cuefuse.model.predictor import Predictor
from cuefuse.model.trained import Model, check_count
from cuefuse.pipeline.job import main_logger
from cuefuse.pipeline.pool import encoded_pool
from cuefuse.reporting.labelling import page_path, write_page
from cuefuse.results.cache.earlier import networks_of
from cuefuse.results.cache.networks import converted

PathLike = str | os.PathLike[str]


def suggest(
    images: PathLike,
    n: int = 50,
    *,
    model: Model | PathLike | None = None,
    out: PathLike | None = None,
    cores: int | None = None,
) -> pd.DataFrame:
    """Pick the images most worth labelling, as `cuefuse suggest` does.

    Parameters
    ----------
    images : path
        A folder, which is searched at any depth.
    n : int
        How many to pick.
    model : Model or path, optional
        Without one, the picks cover the folder. With one, they are those that it doubts, and none
        of its own training images.
    out : path, optional
        A folder for `label.html`, on which to label them.
    cores : int, optional
        By default all.

    Returns
    -------
    DataFrame
        `path`, and the model's likeliest class as `suggested`. Its `attrs["unreadable"]` names the
        files that could not be read.
    """
    check_count("n", n)
    check_count("cores", cores := cores or usable_cores())
    root, page = Path(images).expanduser(), page_path(Path(out).expanduser()) if out else None
    trained = Model.load(model) if isinstance(model, str | os.PathLike) else model
    files, predictor, faults = _readable(root, trained.predictor if trained else None)
    earlier = _earlier_labels(predictor, files)
    seen = set() if predictor.seen is None else set(predictor.seen.tolist())
    if not (pool := {image: files[image] for image in sorted(files) if int(image, 16) not in seen}):
        raise InputError(f"The model was trained on every image in {root}.")
    rows, labels = _picked(predictor, pool, n, cores)
    paths = [str(path) for path in np.array(list(pool.values()), object)[rows]]
    if page:
        chosen = dict(zip(map(os.path.abspath, paths), labels, strict=True))
        write_page(page, root.resolve(), chosen, predictor.pixels, predictor.classes, earlier)
    frame = pd.DataFrame({"path": paths, "suggested": labels}, dtype=object)
    frame.attrs["unreadable"] = faults
    return frame


def _readable(root: Path, model: Predictor | None) -> tuple[dict[str, Path], Predictor, list[str]]:
    """Return one file for each image's id, what describes them, and the other files' faults."""
    if not root.is_dir():
        raise InputError(f"{root} is no folder. Give the folder of the images to pick from.")
    search, choice = PhotoSearch(), (model and model.pixels.choice) or PixelSettings()
    paths = [str(Path(root, *parts)) for parts in search.photos(root)]
    opened = inspect_all(paths, choice, has_thumbnail=False)
    faults = list(opened.faults.values())
    for note in (*search.notes(), *(f"cannot read {fault}" for fault in faults)):
        main_logger.warning("cuefuse: %s", note)
    pairs = list(zip(opened.hashes, paths, strict=True))
    if not (files := {image: Path(path) for image, path in pairs[::-1] if image}):
        raise InputError(f"There are no images that can be read in {root}.")
    facts = opened.facts[opened.facts["content"] != b""]
    return files, model or untrained(pixel_rule(facts, choice)), faults


def untrained(pixels: PixelRule = ORDINARY) -> Predictor:
    """Return the default preset's first candidate, which can describe images but has no classes."""
    (experiment,) = build_experiments(read_settings([], [], first="auto"), "")
    assert isinstance(experiment.classifier, Choice)
    classifier = experiment.classifier.options[0]
    assert isinstance(classifier, Svm)
    states = {network.key: converted(network) for network in networks_of(classifier)}
    states[classifier.key] = {"weights": np.array(classifier.weights)}
    return Predictor(classifier, states, {}, [], False, experiment.size, {}, pixels)


def _picked(
    model: Predictor, pool: dict[str, Path], count: int, cores: int
) -> tuple[np.ndarray, list[str]]:
    vectors, scores = [], []
    with without_blas_threads():
        for encoded in encoded_pool(model, pool, cores):
            batch = model.batch(encoded)
            vectors.append(embedded(model.classifier, batch))
            scores += [batch.output(model.classifier)] if model.classes else []
        if not scores:
            rows = picks.covering(np.concatenate(vectors), count)
            return rows, [""] * len(rows)
        probabilities = model.probabilities(np.concatenate(scores))
        rows = picks.doubted(np.concatenate(vectors), probabilities, model.multilabel, count)
    return rows, [model.classes[index] for index in probabilities[rows].argmax(axis=1)]


def _earlier_labels(model: Predictor, files: dict[str, Path]) -> dict[str, str]:
    """Return the labels that the model was trained on, by path, for a new table to keep."""
    if model.seen is None or model.held_out is None:
        return {}
    known = (model.origin.paths if model.origin else {}) | {i: str(f) for i, f in files.items()}
    labels = {}
    for number, marks in zip(model.seen.tolist(), model.held_out.labels, strict=False):
        if (path := known.get(f"{number:016x}")) and Path(path).is_file():
            names = [model.classes[index] for index in np.flatnonzero(marks > 0).tolist()]
            labels[os.path.abspath(path)] = label_cell(names, model.multilabel, ";")  # noqa: PTH100
    return labels
