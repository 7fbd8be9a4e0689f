"""The labels of earlier rounds, each with the file that now holds its image."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from cuefuse.datasets.label_rows import Finder, LabelRows
from cuefuse.errors import listing
from cuefuse.model import Model


def earlier_rows(model: Model, files: Mapping[str, str]) -> tuple[LabelRows, list[str]]:
    """Return the rows whose images are still found, and notes on what is lost.

    `files` has the paths of the images that are being picked from, by their hash.
    """
    rows, notes = model.training_images and model.training_images.rows, []
    if not rows:
        rows = _known_to_the_model(model)
        notes.append(
            "The other columns of the table that trained this model, such as a patient or a split, "
            "are not on record. If it had any, add the new labels to that table."
            if rows.files
            else "This model keeps no record of its training images' labels, so the saved table "
            "will hold only the new ones. Add those to the earlier labels."
        )
    finder = Finder(files)
    found = [
        finder.find(file, image) if image else None
        for file, image in zip(rows.files, rows.hashes, strict=True)
    ]
    if lost := [row for row, file in enumerate(found) if not file]:
        names = [f"{rows.files[n] or rows.hashes[n]}: {', '.join(rows.labels[n])}" for n in lost]
        notes.append(
            f"The images of {len(lost)} of the {len(found)} earlier labels are gone or have been "
            "replaced, so the saved table will lack those. To keep them, put the images back, or "
            f"anywhere in the folder to pick from, and run suggest again:{listing(names, 5)}"
        )
    rows = replace(rows, files=[file or "" for file in found])
    return rows.keeping(row for row, file in enumerate(found) if file), notes


def _known_to_the_model(model: Model) -> LabelRows:
    """Without its table, a model still has its images' hashes, and most of their labels."""
    predictor, known = model.predictor, model.training_images
    hashes = [] if predictor.seen is None else [f"{n:016x}" for n in predictor.seen.tolist()]
    labels = dict(known.labels if known else {})
    for image, marks in zip(
        hashes, predictor.held_out.labels if predictor.held_out else (), strict=False
    ):
        labels[image] = [predictor.classes[index] for index in np.flatnonzero(marks > 0).tolist()]
    return LabelRows(
        files=[known.paths.get(image, "") if known else "" for image in hashes],
        labels=[labels.get(image, []) for image in hashes],
        uncertain=[[] for _ in hashes],
        hashes=[image if image in labels else "" for image in hashes],
    )
