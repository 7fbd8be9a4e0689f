"""A saved model's scores on labelled images, in the form that reports take of a run."""

from dataclasses import replace

import numpy as np

from cuefuse.datasets.listing import TEST, Listing
from cuefuse.datasets.manifest import Manifest
from cuefuse.datasets.names import gist
from cuefuse.datasets.near_copies import known_copies
from cuefuse.datasets.one_class import good_or_unknown
from cuefuse.errors import InputError, listing
from cuefuse.model.predictor import Predictor, hashes_as_numbers
from cuefuse.results.cache.lists import ImageTable
from cuefuse.results.cache.scores import Fit
from cuefuse.results.outcomes import Dataset, HeldOut, Outcome, Result
from cuefuse.results.record import Description
from cuefuse.steps.labels import Labels
from cuefuse.storage.npz import Arrays


def in_known_classes(found: Listing, model: Predictor) -> Listing:
    """Spell classes as the model does, and leave out those that it does not know."""
    if found.labels.multilabel and not model.multilabel:
        raise InputError("These images may have several labels, and the model gives each just one.")
    names = [_as_known(name, model) for name in found.classes]
    if model.is_one_class:
        if model.classes[0] not in names:
            raise InputError(
                f"The model's good class is '{model.classes[0]}', and none of these has that name: "
                f"{', '.join(names[:20])}. Give good images too, under that name."
            )
        return good_or_unknown(replace(found, classes=names), model.classes[0])
    is_known = np.array([name in model.classes for name in names])
    if not is_known.any():
        raise InputError(
            f"The model knows none of these classes: {', '.join(names[:20])}. It knows:"
            + listing(model.classes, 20)
        )
    counts = zip(names, found.labels.positive.sum(axis=0), is_known, strict=True)
    unknown_classes = [f"{name} ({count} images)" for name, count, known in counts if not known]
    note = (
        f"The model does not know these classes, so they are not scored:{listing(unknown_classes)}"
    )
    labels = Labels(found.labels.matrix[:, is_known], found.labels.multilabel)
    found = replace(found, classes=[n for n in names if n in model.classes], labels=labels)
    return found.keeping(np.logical_or(labels.positive.any(axis=1), labels.multilabel)).noting(
        note if unknown_classes else ""
    )


def _as_known(name: str, model: Predictor) -> str:
    alike = [known for known in model.classes if gist(known) == gist(name)]
    return alike[0] if len(alike) == 1 else name


def without_training_images(manifest: Manifest, model: Predictor) -> Manifest:
    """Leave out the model's training images, their copies, and the rest of those images' groups."""
    if model.seen is None:
        return manifest.noting(
            "The model does not record its training images, so some may be among these."
        )
    is_seen = np.isin(hashes_as_numbers(manifest.images.hashes), model.seen)
    thumbnails = manifest.images.signatures
    if model.fingerprints is None:
        manifest = manifest.noting(
            "This model knows its training images only by their exact bytes."
        )
    elif thumbnails:
        is_seen |= known_copies(model.fingerprints, thumbnails)
    is_seen = np.isin(manifest.groups, manifest.groups[is_seen])
    paths = [manifest.listing.paths[row] for row in np.flatnonzero(is_seen)]
    if is_seen.all():
        raise InputError(
            f"The model was trained on all {len(paths)} of these images, or on copies of them, so "
            "a score would say nothing. A saved model learns from every image, test ones too; "
            "`cuefuse info` gives its score on images that were held out."
        )
    note = f"The model was trained on {len(paths)} of these {len(is_seen)} images, or on copies of "
    note += f"them, so those are not scored:{listing(paths, 5)}"
    return manifest.keeping(~is_seen).noting(note if paths else "")


def absence_note(found: Listing, model: Predictor) -> str:
    absent = [name for name in model.classes if name not in found.classes]
    note = f"There are no images of these classes, so they have no score:{listing(absent, 10)}"
    return note if absent else ""


class _Evaluated(Result):
    def insights(self, group: str) -> Arrays:
        return {}


class Evaluation(Dataset):
    """One split, all of which is tested."""

    def __init__(self, name: str, manifest: Manifest, model: Predictor, scores: np.ndarray) -> None:
        found, classes, rows = manifest.listing, list(model.classes), np.arange(len(scores))
        positive = np.zeros(scores.shape, bool)
        for label, members in zip(found.classes, found.labels.positive.T, strict=True):
            positive[:, classes.index(label)] |= members
        labels = Labels(np.where(positive, 1, -1).astype(np.int8), model.multilabel)
        table = ImageTable.of(manifest, np.full((1, len(rows)), TEST))
        self.name, self.pixel_rule, self.uncorrected = name, model.pixels, self
        self.images = replace(table, classes=classes, labels=labels, one_class=model.is_one_class)
        files = manifest.skipped, manifest.duplicates
        self.description = Description(str(found.root), found.status, False, found.notes, *files)
        self.held_out = HeldOut(rows, labels, model.probabilities(scores))
        self.main = _Evaluated(model.origin.experiment if model.origin else "model", self)
        fit = Fit(classes, model.classifier.length_for(len(classes)), {}, [])
        self.main.outcomes = [Outcome(1, rows, labels, scores, fit)]
        self.results = {self.main.name: self.main}

    def audit(self, group: str) -> Arrays:
        return {}
