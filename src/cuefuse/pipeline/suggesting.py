"""`suggest`: from a folder without labels to the images most worth labelling."""

import itertools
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
from cuefuse.datasets.inspection import Inspected, inspect_all
from cuefuse.datasets.manifest import pixel_rule
from cuefuse.datasets.photos import PhotoSearch
from cuefuse.datasets.training_images import NO_WORK_FOLDER, TrainingImages
from cuefuse.errors import InputError
from cuefuse.home import usable_cores
from cuefuse.images.intensity import PixelRule
from cuefuse.images.loading import ORDINARY
from cuefuse.images.options import PixelSettings
from cuefuse.model import picks
from cuefuse.model.neighbours import embedded
from cuefuse.model.predictor import Predictor, hashes_as_numbers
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
    known = trained.training_images if trained else None
    if trained and not known:
        main_logger.warning(
            "cuefuse: %s. Without it, copies of its training images may be picked, and the table "
            "of label.html lacks their labels.",
            NO_WORK_FOLDER,
        )
    files, opened, faults = _readable(root, trained.predictor.pixels.choice if trained else None)
    predictor = (
        trained.predictor if trained else untrained(pixel_rule(opened.facts, PixelSettings()))
    )
    earlier = _earlier_labels(predictor, known, files)
    if not (pool := _distinct(files, opened, predictor, known or TrainingImages())):
        raise InputError(f"The model was trained on every image in {root}, or on a copy of it.")
    rows, labels = _picked(predictor, pool, n, cores)
    paths = [str(path) for path in np.array(list(pool.values()), object)[rows]]
    if page:
        chosen = dict(zip(map(os.path.abspath, paths), labels, strict=True))
        write_page(page, root.resolve(), chosen, predictor.pixels, predictor.classes, earlier)
    frame = pd.DataFrame({"path": paths, "suggested": labels}, dtype=object)
    frame.attrs["unreadable"] = faults
    return frame


def _readable(
    root: Path, choice: PixelSettings | None
) -> tuple[dict[str, Path], Inspected, list[str]]:
    """Return one file for each image's id and its facts, in order of id, and the others' faults."""
    if not root.is_dir():
        raise InputError(f"{root} is no folder. Give the folder of the images to pick from.")
    search = PhotoSearch()
    paths = [str(Path(root, *parts)) for parts in search.photos(root)]
    opened = inspect_all(paths, choice or PixelSettings(), has_thumbnail=True)
    faults = list(opened.faults.values())
    for note in (*search.notes(), *(f"cannot read {fault}" for fault in faults)):
        main_logger.warning("cuefuse: %s", note)
    hashes, rows = np.unique(opened.facts["content"], return_index=True)
    if not len(rows := rows[hashes != b""]):
        raise InputError(f"There are no images that can be read in {root}.")
    files = {image: Path(paths[row]) for image, row in zip(opened[rows].hashes, rows, strict=True)}
    return files, opened[rows], faults


def _distinct(
    files: dict[str, Path], opened: Inspected, model: Predictor, known: TrainingImages
) -> dict[str, Path]:
    """Keep one of each photo's copies, and none of a training image's.

    Without labels a burst cannot be told from a fixed camera's frames, so both are kept.
    """
    paths = list(map(str, files.values()))
    is_left_out, copies = known.copies(opened, paths, [None] * len(paths), scene_share=0)
    if model.seen is not None:
        is_left_out |= np.isin(hashes_as_numbers(list(files)), model.seen)
    areas = opened.facts["width"].astype(int) * opened.facts["height"]
    for rows in copies.sets:
        is_left_out[np.delete(rows, areas[rows].argmax())] = True
    return dict(itertools.compress(files.items(), ~is_left_out))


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


def _earlier_labels(
    model: Predictor, known: TrainingImages | None, files: dict[str, Path]
) -> dict[str, str]:
    """Return the labels that the model was trained on, by path, for a new table to keep."""
    paths = {i: str(files.get(i) or known.file(i)) for i in known.labels} if known else {}
    return {
        os.path.abspath(path): label_cell(known.labels[image], model.multilabel, ";")  # noqa: PTH100
        for image, path in paths.items()
        if known and path
    }
