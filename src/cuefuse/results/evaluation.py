"""A saved model's scores on labelled images, in the form that reports take of a run."""

from dataclasses import replace

import numpy as np

from cuefuse.datasets.groups import Copies, rows_sharing
from cuefuse.datasets.listing import TEST, Listing
from cuefuse.datasets.manifest import Manifest
from cuefuse.datasets.names import normalised_label
from cuefuse.datasets.near_copies.scenes import MOST_OF_A_CLASS, PART_OF_ONE_CLASS
from cuefuse.datasets.one_class import good_or_unknown
from cuefuse.datasets.options import Grouping
from cuefuse.datasets.specimens import shows_any, source_photos, specimens
from cuefuse.datasets.training_images import NO_WORK_FOLDER, TrainingImages
from cuefuse.errors import InputError, listing
from cuefuse.jobs.classifiers import Fit
from cuefuse.jobs.lists import ImageTable
from cuefuse.jobs.record import Description
from cuefuse.model import Model
from cuefuse.model.decision import DecisionRule, Outputs
from cuefuse.model.predictor import Predictor, hashes_as_numbers
from cuefuse.results.outcomes import Dataset, Outcome, Result, Trial
from cuefuse.steps.labels import Labels
from cuefuse.storage.npz import Arrays


def in_known_classes(found: Listing, model: Predictor) -> Listing:
    """Spell classes as the model does, and leave out those that it does not know."""
    if found.labels.multilabel and not model.multilabel:
        raise InputError("These images may have several labels, and the model gives each just one.")
    names = [_as_known(name, model) for name in found.classes]
    if model.is_one_class:
        if names != [model.classes[0]] and found.classes == [found.root.resolve().name]:
            names = [model.classes[0]]
            found = found.noting(
                f"{found.root} has no classes, so all its images are taken for good."
            )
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
    alike = [known for known in model.classes if normalised_label(known) == normalised_label(name)]
    return alike[0] if len(alike) == 1 else name


def without_training_images(manifest: Manifest, model: Model, grouping: Grouping) -> Manifest:
    """Group the images. Leave out the model's training images, their copies and their specimens."""
    found, images, predictor = manifest.listing, manifest.images, model.predictor
    known = model.training_images or TrainingImages()
    is_copy, copies = np.zeros(len(found.paths), bool), Copies([], np.zeros(0, int))
    if grouping.near_copies:
        share = PART_OF_ONE_CLASS if predictor.is_one_class else MOST_OF_A_CLASS
        is_copy, copies = known.copies(images, found.files, found.label_names, share)
        copies.sets.extend(rows_sharing(source_photos(found)))
    manifest = manifest.grouped(specimens(found, images.facts, grouping), copies)
    if predictor.seen is None:
        return manifest.noting(
            "The model does not record its training images, so some may be among these."
        )
    if not model.training_images:
        manifest = manifest.noting(
            f"{NO_WORK_FOLDER}. Without it, copies of its training images and other photos of its "
            "patients cannot be told from new ones, and would make this score too high."
        )
    elif grouping.near_copies and not known.signed:
        manifest = manifest.noting(
            "This model knows its training images only by their exact bytes."
        )

    is_copy |= np.isin(hashes_as_numbers(images.hashes), predictor.seen)
    is_related = shows_any(found, images.facts, grouping, set(known.specimens))
    is_seen = np.isin(manifest.groups, manifest.groups[is_copy | is_related])
    paths = [found.paths[row] for row in np.flatnonzero(is_seen)]
    others = "copies of them"
    if n_related := int((is_seen & ~is_copy).sum()):
        others += f", or on other photos of the same patients or specimens ({n_related} images)"
    if is_seen.all():
        remedy = (
            " If folders of one name are different specimens, add --config group_folders=false."
        )
        raise InputError(
            f"The model was trained on all {len(paths)} of these images, or on {others}, so a "
            "score would say nothing. A saved model learns from every image, test ones too; "
            "`cuefuse info` gives its score on images that were held out."
            + (remedy if n_related else "")
        )
    note = f"The model was trained on {len(paths)} of these {len(is_seen)} images, or on {others}, "
    note += f"so those are not scored:{listing(paths, 5)}"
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

    def __init__(
        self, name: str, manifest: Manifest, model: Predictor, rule: DecisionRule, outputs: Outputs
    ) -> None:
        scores, decisions = outputs.scores, rule.decide(outputs)
        if model.is_one_class:
            # Here "unknown" is a class, and the right answer for a bad image.
            decisions.given[decisions.is_unknown, 1] = True
            decisions.is_unknown[:] = False
        found, classes, rows = manifest.listing, list(model.classes), np.arange(len(scores))
        positive = np.zeros(scores.shape, bool)
        for label, members in zip(found.classes, found.labels.positive.T, strict=True):
            positive[:, classes.index(label)] |= members
        labels = Labels(np.where(positive, 1, -1).astype(np.int8), model.multilabel)
        table = ImageTable.of(manifest, np.full((1, len(rows)), TEST))
        self.name, self.pixel_rule, self.given = name, model.pixels, self
        self.images = replace(table, classes=classes, labels=labels, one_class=model.is_one_class)
        self.description = Description(
            root=str(found.root),
            status=found.status,
            standard_protocol=False,
            notes=found.notes,
            skipped=manifest.skipped,
            duplicates=manifest.duplicates,
        )
        self.held_out, self.trial = None, Trial(rule, outputs, labels)
        self.main = _Evaluated(model.origin.experiment if model.origin else "model", self)
        fit = Fit(classes, model.classifier.length_for(len(classes)), {}, [])
        self.main.outcomes = [Outcome(1, rows, labels, scores, fit, decisions)]
        self.results = {self.main.name: self.main}

    def audit(self, group: str) -> Arrays:
        return {}
