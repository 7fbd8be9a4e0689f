"""The tables that planning writes: the manifest, the splits and the shards' lists."""

import gc
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from cuefuse.datasets.listing import TEST, TRAIN, UNUSED
from cuefuse.datasets.manifest import Manifest
from cuefuse.datasets.one_class import good_or_unknown
from cuefuse.hashing import array_digest, digest
from cuefuse.steps.labels import Labels
from cuefuse.storage.parquet import read_parquet, write_parquet

ROLES = ("unused", "train", "test")
#: Ends the id of a mirror image. Otherwise an image's id is the hash of its bytes.
MIRRORED = "m"
# Tables are written in parts, since as Python's objects they take ten times the room.
_ROWS_AT_ONCE = 10_000
# Starts the names of a label table's own columns. Only those with few values are stored.
_COLUMN, _MOST_VALUES, _IMAGES_A_VALUE = "column:", 30, 5


def content_hash(image: str) -> str:
    return image.removesuffix(MIRRORED)


def as_unicode(paths: Iterable[str]) -> list[str]:
    """Parquet holds only valid Unicode, and a file's name may be any bytes."""
    return [path.encode(errors="backslashreplace").decode() for path in paths]


def _parts(count: int) -> list[slice]:
    return [slice(first, first + _ROWS_AT_ONCE) for first in range(0, count, _ROWS_AT_ONCE)]


def _write(
    file: Path, paths: Sequence[str], columns: Callable[[slice], dict[str, Any]], **attrs: Any
) -> None:
    exact = {text: path for path in paths if (text := as_unicode([path])[0]) != path}
    parts = ({"path": as_unicode(paths[rows])} | columns(rows) for rows in _parts(len(paths)))
    write_parquet(file, parts, attrs | {"exact_paths": exact})


def _read(file: Path) -> tuple[list[str], dict[str, list[Any]], dict[str, Any]]:
    columns, attrs = read_parquet(file)
    return [attrs["exact_paths"].get(text, text) for text in columns.pop("path")], columns, attrs


def write_shard_list(file: Path, paths: dict[str, str]) -> None:
    _write(file, list(paths.values()), lambda rows: {"image": list(paths)[rows]})


def read_shard_lists(files: Iterable[Path]) -> dict[str, Path]:
    """Return each image's file by its id."""
    lists = (zip(table["image"], paths, strict=True) for paths, table, _ in map(_read, files))
    return {image: Path(path) for pairs in lists for image, path in pairs}


@dataclass(frozen=True)
class ImageTable:
    """A data set's manifest, with each image's role in every split."""

    paths: list[str]
    hashes: list[str]
    widths: np.ndarray
    heights: np.ndarray
    groups: np.ndarray
    classes: list[str]
    labels: Labels
    #: (splits, images) of TRAIN, TEST and UNUSED.
    roles: np.ndarray
    #: The label table's other columns, such as a site or a camera.
    attributes: dict[str, list[str]] = field(default_factory=dict)
    #: Whether the classes are the good one, which alone trains, and "unknown".
    one_class: bool = False

    @classmethod
    def of(cls, manifest: Manifest, roles: np.ndarray, good: str | None = None) -> "ImageTable":
        """`good` names the class to train on, under `one_class`."""
        found, facts = manifest.listing, manifest.facts
        if good:
            found = good_or_unknown(found, good)
            roles = np.where((roles == TRAIN) & found.labels.positive[:, 1], UNUSED, roles)
        most = min(_MOST_VALUES, len(facts) // _IMAGES_A_VALUE)
        attributes = {
            as_unicode([name])[0]: as_unicode(cells)
            for name, cells in found.columns.items()
            if 1 < len(set(cells)) <= most
        }
        return cls(
            paths=found.paths,
            hashes=manifest.images.hashes,
            widths=facts["width"],
            heights=facts["height"],
            groups=manifest.groups,
            classes=found.classes,
            labels=found.labels,
            roles=roles,
            attributes=attributes,
            one_class=bool(good),
        )

    @classmethod
    def read(cls, file: Path) -> "ImageTable":
        paths, table, attrs = _read(file)
        classes, multilabel = attrs["classes"], attrs["multilabel"]
        return cls(
            paths=paths,
            hashes=table["hash"],
            widths=np.array(table["width"]),
            heights=np.array(table["height"]),
            groups=np.array(table["group"]),
            classes=classes,
            labels=Labels.of_lists(table["labels"], table["neutral"], len(classes), multilabel),
            roles=np.array([list(map(ROLES.index, row)) for row in table["splits"]]).T,
            attributes={n.removeprefix(_COLUMN): table[n] for n in table if n.startswith(_COLUMN)},
            one_class=attrs.get("one_class", False),
        )

    @property
    def anomaly_class(self) -> int | None:
        """The index of the class that stands for all bad images, and never trains."""
        return 1 if self.one_class else None

    @property
    def has_only_good_images(self) -> bool:
        return self.one_class and not self.labels.positive[:, 1].any()

    def columns(self, rows: slice = slice(None)) -> dict[str, Any]:
        positive, neutral = Labels(self.labels.matrix[rows]).as_lists()
        return {
            "labels": positive,
            "neutral": neutral,
            "group": self.groups[rows].tolist(),
            "width": self.widths[rows].tolist(),
            "height": self.heights[rows].tolist(),
            "hash": self.hashes[rows],
            "splits": np.array(ROLES, object)[self.roles.T[rows]].tolist(),
        } | {_COLUMN + name: cells[rows] for name, cells in self.attributes.items()}

    @cached_property
    def key(self) -> str:
        parts = [digest(self.paths[rows], self.columns(rows)) for rows in _parts(len(self.paths))]
        return digest(parts, self._attrs())

    @property
    def content_key(self) -> str:
        """A hash of the images' bytes and labels alone."""
        order = np.argsort(hashes := np.array(self.hashes, "S16"), kind="stable")
        return digest(self.classes, array_digest(hashes[order], self.labels.matrix[order]))

    def write(self, file: Path) -> None:
        _write(file, self.paths, self.columns, **self._attrs())

    def _attrs(self) -> dict[str, Any]:
        kinds = {"multilabel": self.labels.multilabel, "one_class": self.one_class}
        return {"classes": self.classes} | kinds

    def saved_roles(self, split: str) -> np.ndarray:
        """Return the roles in a split that a model is saved of: `all`, or else the first."""
        if split != "all":
            return self.roles[0]
        return np.where(self.labels.positive[:, -1] & self.one_class, UNUSED, TRAIN)

    def training_rows(self, roles: np.ndarray) -> np.ndarray:
        """In order of content, so that no fitted value depends on a file's name."""
        order = np.argsort(np.array(self.hashes, "S16"), kind="stable")
        return order[roles[order] == TRAIN]

    def trained_classes(self, roles: np.ndarray) -> np.ndarray:
        return self.labels.positive[roles == TRAIN].any(axis=0) | self.one_class


@dataclass(frozen=True, eq=False)
class Split:
    """A split as jobs see it: images by their ids, and no test label."""

    name: str
    train: list[str]
    labels: Labels
    groups: np.ndarray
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
        rows = np.tile(rows, 1 + mirror)
        # Classes that only the test images have must leave no trace in what is fitted.
        trained = np.flatnonzero(images.trained_classes(roles))
        labels = Labels(images.labels.matrix[rows][:, trained], images.labels.multilabel)
        _, first, which = np.unique(images.groups[rows], return_index=True, return_inverse=True)
        groups = np.argsort(np.argsort(first)).astype(np.int32)[which]
        test = [images.hashes[row] for row in np.flatnonzero(roles == TEST)]
        classes = [images.classes[column] for column in trained]
        return cls(name, train, labels, groups, test, classes, inner_folds, seed)

    @classmethod
    def read(cls, file: Path) -> "Split":
        table, attrs = read_parquet(file)
        n_train = table["role"].count("train")
        train = {name: column[:n_train] for name, column in table.items()}
        n_classes, multilabel = len(attrs["classes"]), attrs.pop("multilabel")
        labels = Labels.of_lists(train["labels"], train["neutral"], n_classes, multilabel)
        test, groups = table["image"][n_train:], np.array(train["group"])
        return cls(train=train["image"], labels=labels, groups=groups, test=test, **attrs)

    @property
    def originals(self) -> list[str]:
        """The training images without their mirror images, which come last."""
        return [image for image in self.train if not image.endswith(MIRRORED)]

    @cached_property
    def key(self) -> str:
        return digest(list(map(digest, self._parts())), self._attrs())

    def write(self, file: Path) -> None:
        write_parquet(file, self._parts(), self._attrs())

    def _attrs(self) -> dict[str, Any]:
        attrs = {name: getattr(self, name) for name in ("name", "classes", "inner_folds", "seed")}
        return attrs | {"multilabel": self.labels.multilabel}

    def _parts(self) -> Iterator[dict[str, Any]]:
        for rows in _parts(len(self.train)):
            positive, neutral = Labels(self.labels.matrix[rows]).as_lists()
            known = {"labels": positive, "neutral": neutral, "group": self.groups[rows].tolist()}
            yield {"image": self.train[rows], "role": ["train"] * len(positive)} | known
        for images in (self.test[rows] for rows in _parts(len(self.test))):
            withheld = dict.fromkeys(("labels", "neutral", "group"), [None] * len(images))
            yield {"image": images, "role": ["test"] * len(images)} | withheld


def read_splits(files: Iterable[Path]) -> Iterator[Split]:
    for file in files:
        # A training set and its folds refer to each other, so the last split's arrays linger.
        gc.collect()
        yield Split.read(file)
