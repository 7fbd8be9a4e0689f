"""A split as jobs see it: images by the hash of their bytes, and no test label."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cuefuse.core.errors import InputError
from cuefuse.core.labels import Labels
from cuefuse.core.storage import digest
from cuefuse.datasets.listing import TEST, TRAIN
from cuefuse.datasets.manifest import Manifest
from cuefuse.settings.schema import Settings

#: Ends the id of a mirror image.
MIRRORED = "m"


@dataclass(frozen=True)
class Split:
    name: str
    train: list[str]
    #: The training images' labels, from `Labels.as_lists`.
    labels: dict[str, Any]
    groups: list[int]
    test: list[str]
    inner_folds: int
    seed: int
    validate: bool
    #: The images that dictionaries may learn from, in order of preference.
    pool: list[str]
    #: The names of the classes that it has training images of.
    classes: list[str]
    #: The manifest's rows that its scores belong to.
    scored: list[int]

    @cached_property
    def content(self) -> dict[str, Any]:
        names = self.__dataclass_fields__.keys() - {"name", "pool", "classes", "scored"}
        return {name: getattr(self, name) for name in sorted(names)}

    @cached_property
    def key(self) -> str:
        return digest(self.content)


def job_split(
    name: str,
    manifest: Manifest,
    roles: np.ndarray,
    settings: Settings,
    frozen_pool: list[str] | None,
) -> Split:
    found, ids = manifest.listing, [fact.content for fact in manifest.facts]
    # In order of content, so that no fitted value depends on a file's name.
    train = sorted(np.flatnonzero(roles == TRAIN).tolist(), key=ids.__getitem__)
    test = [] if settings.score_on == "validation" else np.flatnonzero(roles == TEST).tolist()
    rows = train * (1 + settings.mirror)
    # Classes that only the test images have must leave no trace in what is fitted.
    trained = np.flatnonzero(found.labels.positive[train].any(axis=0))
    numbers: dict[int, int] = {}
    return Split(
        name=name,
        train=[ids[row] + MIRRORED * (index >= len(train)) for index, row in enumerate(rows)],
        labels=Labels(found.labels.matrix[rows][:, trained], found.labels.multilabel).as_lists(),
        groups=[
            numbers.setdefault(group, len(numbers)) for group in manifest.groups[rows].tolist()
        ],
        test=[ids[row] for row in test],
        inner_folds=settings.inner_folds,
        seed=settings.seed,
        validate=not test,
        pool=frozen_pool or sorted({ids[row] for row in train}),
        classes=[found.classes[column] for column in trained],
        scored=test or train,
    )


def keep_in_training(roles: np.ndarray, manifest: Manifest, frozen_pool: list[str]) -> np.ndarray:
    """Keep the images that frozen dictionaries learned from, and their groups, out of the test."""
    ids = np.array([fact.content for fact in manifest.facts])
    seen = np.isin(ids, frozen_pool) & ~np.isin(ids, ids[roles == TRAIN])
    if manifest.listing.given is not None and (roles[seen] == TEST).any():
        raise InputError(
            "The frozen dictionaries learned from images that are now in the test set. Run once "
            "without freeze_dictionaries."
        )
    return np.where(np.isin(manifest.groups, manifest.groups[seen]), TRAIN, roles)
