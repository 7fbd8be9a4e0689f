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
from cuefuse.datasets.overview import overview
from cuefuse.datasets.splits import make_splits, split_notes
from cuefuse.datasets.training_images import TrainingImages
from cuefuse.images.intensity import PixelRule
from cuefuse.pipeline.frozen import LastRun
from cuefuse.results.cache.lists import ImageTable, Split, content_hash
from cuefuse.results.record import CACHE, Description
from cuefuse.storage.npz import read_arrays, write_arrays
from cuefuse.text import file_name

#: What writes each of planning's files, by its path in `results/`.
Writers = dict[str, Callable[[Path], None]]


@dataclass(frozen=True)
class Survey:
    description: Description
    pixel_rule: PixelRule
    manifest: Manifest
    table: ImageTable
    splits: list[Split]
    #: The same before corrections. Samples and shards come from these, so none is described again.
    uncorrected: Manifest
    uncorrected_table: ImageTable
    uncorrected_splits: list[Split]
    #: For the records of the opened images and of the search for copies, if those have changed.
    writers: Writers

    def files(self, images: list[str]) -> dict[str, str]:
        """Return an absolute path for each of some images' ids."""
        found, order = self.uncorrected.listing, self._by_content
        wanted = np.array(list(map(content_hash, images)), "S16")
        rows = order[np.searchsorted(self.uncorrected.facts["content"], wanted, "right", order) - 1]
        paths = (os.path.join(found.root, found.paths[row]) for row in rows)  # noqa: PTH118
        return dict(zip(images, paths, strict=True))

    @cached_property
    def _by_content(self) -> np.ndarray:
        return np.argsort(self.uncorrected.facts["content"], kind="stable")

    def training_images(self) -> TrainingImages:
        """Describe the training images of the split that a model is saved of."""
        trained = self.manifest.keeping(self.table.saved_roles(self.splits[-1].name) == TRAIN)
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
        found, corrected = self.uncorrected.listing, self.description.corrections
        if not found.rows:
            return None
        hashes = dict(zip(found.paths, self.uncorrected.images.hashes, strict=True))
        labels = dict(
            zip(self.manifest.listing.paths, self.manifest.listing.label_names, strict=True)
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
    roles = last.kept_roles(roles, manifest, settings) if last else roles
    good = good_class(manifest.listing, settings.one_class) if settings.one_class else None
    table, cells = ImageTable.of(manifest, roles, good), dict[str, str]()
    rule = manifest.pixel_rule(settings.pixels, table.roles[0] == TRAIN)
    rule = last.kept_rule(rule) if last else rule
    splits = _splits(table, settings)
    uncorrected = manifest, table, splits
    if settings.corrections:
        file, separator = Path(settings.corrections), settings.table.separator
        manifest, kept, cells = correct(manifest, file, separator)
        table = ImageTable.of(manifest, roles[:, kept], good)
        splits = _splits(table, settings)
    found = manifest.listing
    notes = [overview(manifest, table.roles, rule)] if found.status == "own" else []
    notes += [*found.notes, *([] if good else split_notes(manifest, table.roles))]
    is_standard = settings.score_on == "test" and (found.given is not None or not settings.split)
    about = found.status, is_standard, notes, manifest.skipped, manifest.duplicates, cells
    description = Description(str(found.root), *about)
    return Survey(description, rule, manifest, table, splits, *uncorrected, writers)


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
    options = settings.mirror, settings.inner_folds, settings.seed
    return [Split.of(name, images, row, *options) for name, row in roles.items()]
