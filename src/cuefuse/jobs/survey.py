"""Listing, opening and splitting a data set's images, before any job. Nothing is written here."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from cuefuse.config.schema import Settings
from cuefuse.config.sources import list_dataset
from cuefuse.datasets.corrections import correct
from cuefuse.datasets.label_rows import LabelRows, hash_of
from cuefuse.datasets.listing import TEST, TRAIN, UNUSED
from cuefuse.datasets.manifest import Manifest, build_manifest
from cuefuse.datasets.one_class import good_class
from cuefuse.datasets.splits import make_splits, overview, split_notes
from cuefuse.datasets.training_images import TrainingImages
from cuefuse.images.intensity import PixelRule
from cuefuse.jobs.frozen import LastRun
from cuefuse.jobs.lists import ImageTable, Split, content_hash
from cuefuse.jobs.record import CACHE, CORRECTED, GIVEN, Description
from cuefuse.storage.npz import read_arrays, write_arrays
from cuefuse.text import file_name

#: What writes each of planning's files, by its path in `results/`.
Writers = dict[str, Callable[[Path], None]]


@dataclass(frozen=True)
class LabelSet:
    """The images under one set of labels."""

    manifest: Manifest
    table: ImageTable
    splits: list[Split]


@dataclass(frozen=True)
class Survey:
    description: Description
    pixel_rule: PixelRule
    #: By name: `GIVEN`, and with corrections also `CORRECTED`. Every experiment is scored on each.
    label_sets: dict[str, LabelSet]
    #: For the records of the opened images and of the search for copies, if those have changed.
    writers: Writers

    @property
    def given(self) -> LabelSet:
        """Samples and shards come from these, so that a correction has no image described again."""
        return self.label_sets[GIVEN]

    @property
    def latest(self) -> LabelSet:
        """The labels that models are trained on."""
        return self.label_sets.get(CORRECTED, self.given)

    def files(self, images: list[str]) -> dict[str, str]:
        """Return an absolute path for each of some images' ids."""
        found, order = self.given.manifest.listing, self._by_content
        wanted = np.array(list(map(content_hash, images)), "S16")
        rows = order[
            np.searchsorted(self.given.manifest.facts["content"], wanted, "right", order) - 1
        ]
        paths = (os.path.join(found.root, found.paths[row]) for row in rows)  # noqa: PTH118
        return dict(zip(images, paths, strict=True))

    @cached_property
    def _by_content(self) -> np.ndarray:
        return np.argsort(self.given.manifest.facts["content"], kind="stable")

    def training_images(self) -> TrainingImages:
        """Describe the training images of the split that a model is saved of."""
        trained = self.latest.manifest.keeping(
            self.latest.table.saved_roles(self.latest.splits[-1].name) == TRAIN
        )
        hashes, signatures = trained.images.hashes, trained.images.signatures
        return TrainingImages(
            paths=dict(zip(hashes, map(os.path.abspath, trained.listing.files), strict=True)),
            labels=dict(zip(hashes, trained.listing.label_names, strict=True)),
            specimens=sorted({key for keys in trained.specimens for key in keys} - {""}),
            signatures=signatures,
            signed=hashes if signatures else [],
            rows=self._label_rows(),
        )

    def _label_rows(self) -> LabelRows | None:
        """Return the rows as they were given, but for the corrections."""
        found, corrected = self.given.manifest.listing, self.description.corrections
        if not found.rows:
            return None
        hashes = dict(zip(found.paths, self.given.manifest.images.hashes, strict=True))
        labels = dict(
            zip(
                self.latest.manifest.listing.paths,
                self.latest.manifest.listing.label_names,
                strict=True,
            )
        )
        paths = found.rows.files
        files = [os.path.abspath(os.path.join(found.root, path)) for path in paths]  # noqa: PTH100, PTH118
        rows = replace(
            found.rows,
            files=files,
            hashes=[
                hashes.get(path) or hash_of(file) for path, file in zip(paths, files, strict=True)
            ],
            labels=[
                labels.get(p, given) if p in corrected else given
                for p, given in zip(paths, found.rows.labels, strict=True)
            ],
        )
        return rows.keeping(row for row, path in enumerate(paths) if corrected.get(path) != "")


def survey(name: str, settings: Settings, results: Path, last: LastRun | None) -> Survey:
    manifest, writers = _opened(name, settings, results)
    roles = make_splits(manifest, settings.split, settings.splits, settings.seed)
    roles = last.frozen_roles(roles, manifest, settings) if last else roles
    good = good_class(manifest.listing, settings.one_class) if settings.one_class else None
    table, cells = ImageTable.of(manifest, roles, good), dict[str, str]()
    rule = manifest.pixel_rule(settings.pixels, table.roles[0] == TRAIN)
    rule = last.frozen_rule(rule) if last else rule
    label_sets = {GIVEN: LabelSet(manifest, table, _splits(table, settings))}
    if settings.corrections:
        file, separator = Path(settings.corrections), settings.table.separator
        manifest, selected, cells = correct(manifest, file, separator)
        table = ImageTable.of(manifest, roles[:, selected], good)
        label_sets[CORRECTED] = LabelSet(manifest, table, _splits(table, settings))
    found = manifest.listing
    notes = [overview(manifest, table.roles, rule)] if found.status == "own" else []
    notes += [*found.notes, *([] if good else split_notes(manifest, table.roles))]
    is_standard = settings.score_on == "test" and (found.given is not None or not settings.split)
    description = Description(
        root=str(found.root),
        status=found.status,
        standard_protocol=is_standard,
        notes=notes,
        skipped=manifest.skipped,
        duplicates=manifest.duplicates,
        corrections=cells,
    )
    return Survey(description, rule, label_sets, writers)


def _opened(name: str, settings: Settings, results: Path) -> tuple[Manifest, Writers]:
    """Open the images that are new or changed since the last run."""
    folder, writers = f"{CACHE}/{file_name(name)}", Writers()
    inspected, searched = f"{folder}/inspected.npz", f"{folder}/near_copies.npz"
    links = read_arrays(results / searched, "links") if (results / searched).exists() else {}
    before = set(links)
    found = list_dataset(name, settings, results / CACHE)
    manifest = build_manifest(
        found,
        results / inspected,
        skip_unreadable=settings.skip_unreadable,
        min_class_size=settings.min_class_size,
        pixels=settings.pixels,
        grouping=settings.grouping,
        one_class=bool(settings.one_class),
        links=links,
    )
    if manifest.opened and manifest.opened.n_opened:
        writers[inspected] = manifest.opened.write
    if set(links) != before:
        writers[searched] = partial(write_arrays, groups=[("links", links)])
    return manifest, writers


def _splits(images: ImageTable, settings: Settings) -> list[Split]:
    roles = {f"split{number}": row for number, row in enumerate(images.roles, 1)}
    if settings.score_on == "validation":
        roles = {name: np.where(row == TEST, UNUSED, row) for name, row in roles.items()}
    if settings.save_model == "all":
        roles["all"] = images.saved_roles("all")
    return [
        Split.of(
            name,
            images,
            row,
            mirror=settings.mirror,
            inner_folds=settings.inner_folds,
            seed=settings.seed,
        )
        for name, row in roles.items()
    ]
