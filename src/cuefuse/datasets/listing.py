"""A data set as its reader finds it, before any image is opened."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from cuefuse.datasets.label_rows import LabelRows
from cuefuse.datasets.names import natural_order
from cuefuse.datasets.options import SplitSettings
from cuefuse.errors import InputError, listing
from cuefuse.steps.labels import Labels

TRAIN, TEST, UNUSED = 1, 2, 0


@dataclass(frozen=True)
class Listing:
    root: Path
    #: Relative to `root`, as the user wrote them.
    paths: list[str]
    classes: list[str]
    labels: Labels
    #: A name for each image's group, or "" where it stands alone.
    groups: list[str] | None = None
    #: The cells of a table's other columns, by heading.
    columns: dict[str, list[str]] = field(default_factory=dict)
    #: (splits, images) of TRAIN, TEST and UNUSED, if the data set brings its own splits.
    given: np.ndarray | None = None
    #: How a published data set is split, if it brings none.
    protocol: SplitSettings | None = None
    #: "own", "synthetic", or for a published set "comparable", "sample" or "other protocol".
    status: str = "own"
    #: How the user's files were understood, in a few words.
    layout: str = ""
    notes: list[str] = field(default_factory=list)
    #: A user's rows as they were given, of which `keeping` drops none.
    rows: LabelRows | None = None

    @classmethod
    def of_names(
        cls,
        root: Path,
        paths: list[str],
        names: Sequence[Iterable[str]],
        multilabel: bool = False,
        uncertain: Sequence[Iterable[str]] = (),
    ) -> "Listing":
        """Make a listing from each image's class names."""
        classes = sorted({name for labels in names for name in labels}, key=natural_order)
        column = {name: index for index, name in enumerate(classes)}
        matrix = np.full((len(paths), len(classes)), -1, np.int8)
        for row, labels in enumerate(uncertain):
            for name in column.keys() & set(labels):
                matrix[row, column[name]] = 0
        for row, labels in enumerate(names):
            matrix[row, [column[name] for name in labels]] = 1
        return cls(root, paths, classes, Labels(matrix, multilabel))

    @property
    def files(self) -> list[str]:
        return [os.path.join(self.root, path) for path in self.paths]  # noqa: PTH118

    @property
    def label_names(self) -> list[list[str]]:
        return [[self.classes[index] for index in row] for row in self.labels.as_lists()[0]]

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
            columns={name: [cells[row] for row in rows] for name, cells in self.columns.items()},
            given=None if self.given is None else self.given[:, rows],
        )

    def noting(self, *notes: str) -> "Listing":
        return replace(self, notes=[*self.notes, *filter(None, notes)])

    def split_into(self, parts: Sequence[str], keeps_untrained: bool = False) -> "Listing":
        """Take each image's part as the split. `val` is tested only where there is no `test`.

        A class that is tested but never trains, such as `unknown`, is left out, unless
        `keeps_untrained`.
        """
        found, named = self, np.array(parts, str)
        for tested in ("test", "val"):
            is_tested, positive = named == tested, found.labels.positive
            if not is_tested.any():
                continue
            if is_tested.all():
                raise InputError(f"All the images of {self.root} are marked {tested}; none trains.")
            untrained = ~positive[~is_tested].any(axis=0) & (not keeps_untrained)
            selected = np.asarray(~positive[:, untrained].any(axis=1) | found.labels.multilabel)
            if untrained.any():
                names = [name for name, out in zip(found.classes, untrained, strict=True) if out]
                cause = f"only {tested} images (split.redraw=true ignores the split):"
                if (~untrained).sum() < 2:
                    raise InputError(
                        f"{self.root} has one class to train on (set one_class=true to do so), and "
                        f"these have {cause}" + listing(names)
                    )
                note = f"Left out these classes, which have {cause}{listing(names)}"
                labels = Labels(found.labels.matrix[:, ~untrained], found.labels.multilabel)
                classes = [name for name in found.classes if name not in names]
                found = (
                    replace(found, classes=classes, labels=labels).keeping(selected).noting(note)
                )
            if (named := named[selected]).tolist().count(tested):
                return replace(
                    found, given=np.where(named == tested, TEST, TRAIN)[None].astype(np.int8)
                )
        return found
