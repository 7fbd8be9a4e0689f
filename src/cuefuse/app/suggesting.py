"""`suggest`: from a folder without labels to the images most worth labelling."""

import itertools
import os
from pathlib import Path

import numpy as np
import pandas as pd

from cuefuse._native.threads import without_blas_threads
from cuefuse.app.earlier_labels import earlier_rows
from cuefuse.app.pool import encoded_pool
from cuefuse.classifiers.svm import Svm
from cuefuse.config.experiments import build_experiments, named_steps
from cuefuse.config.merge import read_settings
from cuefuse.datasets.inspection import Inspected, inspect_all
from cuefuse.datasets.label_rows import LabelRows
from cuefuse.datasets.manifest import pixel_rule
from cuefuse.datasets.photos import PhotoSearch
from cuefuse.datasets.training_images import NO_WORK_FOLDER, TrainingImages
from cuefuse.errors import InputError
from cuefuse.home import usable_cores
from cuefuse.images.intensity import PixelRule
from cuefuse.images.loading import ORDINARY
from cuefuse.images.rasters import PixelSettings
from cuefuse.jobs.context import main_logger
from cuefuse.jobs.network_cache import networks_of
from cuefuse.jobs.networks import converted
from cuefuse.model import picks
from cuefuse.model.neighbours import embedded
from cuefuse.model.predictor import Predictor, hashes_as_numbers
from cuefuse.model.trained import Model, check_count
from cuefuse.reporting.labelling import Pick, page_path, write_page

PathLike = str | os.PathLike[str]

# Without labels, how much each cue counts towards the likeness of two images.
_LIKENESS = {"whole_image": 1, "middle_layers": 5, "patch_words": 0.8, "patch_colours": 0.5}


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
    if trained and trained.predictor.seen is not None and not trained.training_images:
        _warn(f"{NO_WORK_FOLDER}. Without it, copies of its training images may be picked.")
    files, opened, faults = _readable(root, trained.predictor.pixels.choice if trained else None)
    predictor = (
        trained.predictor if trained else untrained(pixel_rule(opened.facts, PixelSettings()))
    )
    known = (trained and trained.training_images) or TrainingImages()
    if not (pool := _distinct(files, opened, predictor, known)):
        raise InputError(f"The model was trained on every image in {root}, or on a copy of it.")
    if not trained and len(pool) > (most := max(picks.MOST_TO_COMPARE, n)):
        _warn(f"The picks are from a random {most} of the {len(pool)} distinct images.")
        pool = dict(itertools.islice(pool.items(), most))
    rows, labels = _picked(predictor, pool, n, cores)
    hashes = np.array(list(pool))[rows].tolist()
    if page:
        absolute = {image: os.path.abspath(file) for image, file in files.items()}  # noqa: PTH100
        earlier, notes = earlier_rows(trained, absolute) if trained else (LabelRows(), [])
        for note in notes:
            _warn(note)
        chosen = list(map(Pick, map(absolute.__getitem__, hashes), hashes, labels))
        write_page(page, root.resolve(), chosen, predictor, earlier, notes)
    paths, likeliest = [str(pool[image]) for image in hashes], [[*each, ""][0] for each in labels]
    frame = pd.DataFrame({"path": paths, "suggested": likeliest}, dtype=object)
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
    opened = inspect_all(paths, choice or PixelSettings(), has_fingerprint=True)
    faults = list(opened.faults.values())
    for note in (*search.notes(), *(f"cannot read {fault}" for fault in faults)):
        _warn(note)
    hashes, rows = np.unique(opened.facts["content"], return_index=True)
    if not len(rows := rows[hashes != b""]):
        raise InputError(f"There are no images that can be read in {root}.")
    files = {image: Path(paths[row]) for image, row in zip(opened[rows].hashes, rows, strict=True)}
    return files, opened[rows], faults


def _distinct(
    files: dict[str, Path], opened: Inspected, model: Predictor, known: TrainingImages
) -> dict[str, Path]:
    """Keep one of each photo's copies, and none of a training image's.

    Without labels a burst cannot be told from a fixed camera's frames, so both stay.
    """
    paths = list(map(str, files.values()))
    is_left_out, copies = known.copies(opened, paths, [None] * len(paths), scene_share=0)
    is_left_out |= np.isin(list(files), known.rows.hashes if known.rows else [])
    if model.seen is not None:
        is_left_out |= np.isin(hashes_as_numbers(list(files)), model.seen)
    areas = opened.facts["width"].astype(int) * opened.facts["height"]
    for rows in copies.sets:
        is_left_out[np.delete(rows, areas[rows].argmax())] = True
    return dict(itertools.compress(files.items(), ~is_left_out))


def untrained(pixels: PixelRule = ORDINARY) -> Predictor:
    """Return a model that describes images by the default preset's cues, but has no classes."""
    settings = read_settings([], [], first="auto")
    (experiment,), steps = build_experiments(settings, ""), named_steps(settings)
    classifier = Svm.model_validate({"channels": [steps[name] for name in _LIKENESS]})
    states = {network.key: converted(network) for network in networks_of(classifier)}
    states[classifier.key] = {"weights": np.array(list(_LIKENESS.values()))}
    return Predictor(classifier, states, {}, [], False, experiment.size, {}, pixels)


def _picked(
    model: Predictor, pool: dict[str, Path], count: int, cores: int
) -> tuple[np.ndarray, list[list[str]]]:
    """Return the picks' rows, and each one's likely classes, the likeliest first."""
    vectors, scores = [], []
    with without_blas_threads():
        for encoded in encoded_pool(model, pool, cores):
            batch = model.batch(encoded)
            vectors.append(embedded(model.classifier, batch))
            scores += [batch.output(model.classifier)] if model.classes else []
        if not scores:
            rows = picks.covering(np.concatenate(vectors), count)
            return rows, [[] for _ in rows]
        probabilities = model.probabilities(np.concatenate(scores))
        rows = picks.doubted(np.concatenate(vectors), probabilities, model.multilabel, count)
    ranked = np.argsort(-probabilities[rows], axis=1, kind="stable")
    counts = np.maximum((probabilities[rows] >= 0.5).sum(axis=1) * model.multilabel, 1)
    return rows, [
        [model.classes[i] for i in each[:n]] for each, n in zip(ranked, counts, strict=True)
    ]


def _warn(note: str) -> None:
    main_logger.warning("cuefuse: %s", note)
