"""The tables that planning writes: the manifest, the splits and the shards' lists."""

import gc
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from cuefuse.datasets.inspection import ImageInfo
from cuefuse.datasets.listing import TEST, TRAIN
from cuefuse.datasets.manifest import Manifest
from cuefuse.hashing import digest
from cuefuse.steps.labels import Labels
from cuefuse.storage.parquet import read_parquet, write_parquet

ROLES = ("unused", "train", "test")
#: Ends the id of a mirror image. Otherwise an image's id is the hash of its bytes.
MIRRORED = "m"


def content_hash(image: str) -> str:
    return image.removesuffix(MIRRORED)


def as_unicode(paths: Iterable[str]) -> list[str]:
    """Parquet holds only valid Unicode, and a file's name may be any bytes."""
    return [path.encode(errors="backslashreplace").decode() for path in paths]


def _write(file: Path, paths: Sequence[str], columns: dict[str, Any], **attrs: Any) -> None:
    shown = as_unicode(paths)
    exact = {text: path for text, path in zip(shown, paths, strict=True) if text != path}
    write_parquet(file, {"path": shown} | columns, attrs | {"exact_paths": exact})


def _read(file: Path) -> tuple[list[str], dict[str, list[Any]], dict[str, Any]]:
    columns, attrs = read_parquet(file)
    return [attrs["exact_paths"].get(text, text) for text in columns.pop("path")], columns, attrs


def write_shard_list(file: Path, paths: dict[str, str]) -> None:
    _write(file, list(paths.values()), {"image": list(paths)})


def read_shard_lists(files: Iterable[Path]) -> dict[str, Path]:
    """Return each image's file by its id."""
    lists = (zip(table["image"], paths, strict=True) for paths, table, _ in map(_read, files))
    return {image: Path(path) for pairs in lists for image, path in pairs}


def write_inspected(file: Path, known: dict[str, ImageInfo]) -> None:
    columns = {
        name: [getattr(facts, name) for facts in known.values()] for name in ImageInfo._fields
    }
    _write(file, list(known), columns)


def read_inspected(file: Path) -> dict[str, ImageInfo]:
    paths, columns, _ = _read(file)
    return dict(zip(paths, map(ImageInfo, *columns.values()), strict=True))


@dataclass(frozen=True)
class ImageTable:
    """A data set's manifest, with each image's role in every split."""

    paths: list[str]
    hashes: list[str]
    widths: list[int]
    heights: list[int]
    groups: np.ndarray
    classes: list[str]
    labels: Labels
    #: (splits, images) of TRAIN, TEST and UNUSED.
    roles: np.ndarray

    @classmethod
    def of(cls, manifest: Manifest, roles: np.ndarray) -> "ImageTable":
        found, facts = manifest.listing, manifest.facts
        sizes = [fact.width for fact in facts], [fact.height for fact in facts]
        hashes = [fact.content for fact in facts]
        return cls(found.paths, hashes, *sizes, manifest.groups, found.classes, found.labels, roles)

    @classmethod
    def read(cls, file: Path) -> "ImageTable":
        paths, table, attrs = _read(file)
        shape = len(attrs["classes"]), attrs["multilabel"]
        labels = Labels.of_lists(table["labels"], table["neutral"], *shape)
        roles = np.array([list(map(ROLES.index, row)) for row in table["splits"]]).T
        facts = table["hash"], table["width"], table["height"], np.array(table["group"])
        return cls(paths, *facts, attrs["classes"], labels, roles)

    def columns(self) -> dict[str, Any]:
        positive, neutral = self.labels.as_lists()
        return {
            "labels": positive,
            "neutral": neutral,
            "group": self.groups.tolist(),
            "width": self.widths,
            "height": self.heights,
            "hash": self.hashes,
            "splits": np.array(ROLES)[self.roles.T].tolist(),
        }

    @property
    def key(self) -> str:
        return digest(self.paths, self.columns(), self.classes, self.labels.multilabel)

    def write(self, file: Path) -> None:
        attrs = {"classes": self.classes, "multilabel": self.labels.multilabel}
        _write(file, self.paths, self.columns(), **attrs)

    def training_rows(self, roles: np.ndarray) -> list[int]:
        """In order of content, so that no fitted value depends on a file's name."""
        return sorted(np.flatnonzero(roles == TRAIN).tolist(), key=self.hashes.__getitem__)

    def trained_classes(self, roles: np.ndarray) -> np.ndarray:
        return self.labels.positive[roles == TRAIN].any(axis=0)


@dataclass(frozen=True, eq=False)
class Split:
    """A split as jobs see it: images by their ids, and no test label."""

    name: str
    train: list[str]
    labels: Labels
    groups: list[int]
    #: Empty if the training images' inner folds are scored instead.
    test: list[str]
    classes: list[str]
    inner_folds: int
    seed: int

    @classmethod
    def of(
        cls,
        name: str,
        images: ImageTable,
        roles: np.ndarray,
        mirror: bool,
        inner_folds: int,
        seed: int,
    ) -> "Split":
        rows = images.training_rows(roles)
        train = [images.hashes[row] + end for end in ("", MIRRORED)[: 1 + mirror] for row in rows]
        rows *= 1 + mirror
        # Classes that only the test images have must leave no trace in what is fitted.
        trained = np.flatnonzero(images.trained_classes(roles))
        labels = Labels(images.labels.matrix[rows][:, trained], images.labels.multilabel)
        numbers: dict[int, int] = {}
        groups = [numbers.setdefault(group, len(numbers)) for group in images.groups[rows].tolist()]
        test = [images.hashes[row] for row in np.flatnonzero(roles == TEST)]
        classes = [images.classes[column] for column in trained]
        return cls(name, train, labels, groups, test, classes, inner_folds, seed)

    @classmethod
    def read(cls, file: Path) -> "Split":
        table, attrs = read_parquet(file)
        n_train = table["role"].count("train")
        train = {name: column[:n_train] for name, column in table.items()}
        shape = len(attrs["classes"]), attrs.pop("multilabel")
        labels = Labels.of_lists(train["labels"], train["neutral"], *shape)
        test = table["image"][n_train:]
        return cls(train=train["image"], labels=labels, groups=train["group"], test=test, **attrs)

    @property
    def originals(self) -> list[str]:
        """The training images without their mirror images, which come last."""
        return [image for image in self.train if not image.endswith(MIRRORED)]

    @cached_property
    def key(self) -> str:
        return digest(*self._content())

    def write(self, file: Path) -> None:
        write_parquet(file, *self._content())

    def _content(self) -> tuple[dict[str, Any], dict[str, Any]]:
        positive, neutral = self.labels.as_lists()
        withheld = [None] * len(self.test)
        columns = {
            "image": self.train + self.test,
            "role": ["train"] * len(self.train) + ["test"] * len(self.test),
            "labels": positive + withheld,
            "neutral": neutral + withheld,
            "group": self.groups + withheld,
        }
        attrs = {name: getattr(self, name) for name in ("name", "classes", "inner_folds", "seed")}
        return columns, attrs | {"multilabel": self.labels.multilabel}


def read_splits(files: Iterable[Path]) -> Iterator[Split]:
    for file in files:
        # A training set and its folds refer to each other, so the last split's arrays linger.
        gc.collect()
        yield Split.read(file)
