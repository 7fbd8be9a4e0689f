"""A data set as its reader finds it, before any image is opened."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from cuefuse.core.labels import Labels
from cuefuse.datasets.options import SplitSettings

TRAIN, TEST, UNUSED = 1, 2, 0
PART_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}


@dataclass(frozen=True)
class Listing:
    root: Path
    #: Relative to `root`, as the user wrote them.
    paths: list[str]
    classes: list[str]
    labels: Labels
    #: A name for each image's group, or "" where it stands alone.
    groups: list[str] | None = None
    #: (splits, images) of TRAIN, TEST and UNUSED, if the data set brings its own splits.
    given: np.ndarray | None = None
    #: How a published data set is split, if it brings none.
    protocol: SplitSettings | None = None
    #: "own", "synthetic", or for a published set "comparable", "sample" or "other protocol".
    status: str = "own"
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of_names(
        cls, root: Path, paths: list[str], names: Sequence[Iterable[str]], multilabel: bool = False
    ) -> "Listing":
        """Make a listing from each image's class names."""
        classes = sorted({name for labels in names for name in labels}, key=natural_order)
        column = {name: index for index, name in enumerate(classes)}
        matrix = np.full((len(paths), len(classes)), -1, np.int8)
        for row, labels in enumerate(names):
            matrix[row, [column[name] for name in labels]] = 1
        return cls(root, paths, classes, Labels(matrix, multilabel))

    def keeping(self, images: np.ndarray) -> "Listing":
        """Drop the images not marked, and the classes that this leaves empty."""
        rows = np.flatnonzero(images)
        columns = np.flatnonzero(self.labels.positive[rows].any(axis=0))
        return replace(
            self,
            paths=[self.paths[row] for row in rows],
            classes=[self.classes[column] for column in columns],
            labels=Labels(self.labels.matrix[np.ix_(rows, columns)], self.labels.multilabel),
            groups=self.groups and [self.groups[row] for row in rows],
            given=None if self.given is None else self.given[:, rows],
        )


def given_split(parts: Sequence[str]) -> np.ndarray | None:
    """Turn each image's part into one split. `val` is tested only where there is no `test`."""
    tested = "test" if "test" in parts else "val"
    if tested not in parts:
        return None
    return np.array([[TEST if part == tested else TRAIN for part in parts]], np.int8)


def natural_order(name: str) -> tuple[list[str], str]:
    """Sort 2 before 10."""
    pieces = re.split(r"([0-9]+)", name.casefold())
    return [piece.zfill(20) if index % 2 else piece for index, piece in enumerate(pieces)], name
