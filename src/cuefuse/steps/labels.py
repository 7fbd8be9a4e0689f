"""Class labels, and stratified folds that keep groups whole."""

import heapq
import itertools
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Labels:
    """(images, classes) int8: +1 in the class, -1 not in it, 0 counted neither way."""

    matrix: np.ndarray
    multilabel: bool = False

    @classmethod
    def of_classes(cls, indices: ArrayLike, n_classes: int) -> "Labels":
        belongs = np.asarray(indices)[:, None] == np.arange(n_classes)
        return cls(np.where(belongs, 1, -1).astype(np.int8))

    @classmethod
    def of_lists(
        cls, positive: list[list[int]], neutral: list[list[int]], n_classes: int, multilabel: bool
    ) -> "Labels":
        """Undo `as_lists`."""
        matrix = np.full((len(positive), n_classes), -1, np.int8)
        for value, lists in ((1, positive), (0, neutral)):
            rows = np.repeat(np.arange(len(lists)), list(map(len, lists)))
            matrix[rows, np.fromiter(itertools.chain.from_iterable(lists), int)] = value
        return cls(matrix, multilabel)

    def as_lists(self) -> tuple[list[list[int]], list[list[int]]]:
        """Return each image's classes at +1, and those at 0."""

        def columns(marked: np.ndarray) -> list[list[int]]:
            found, ends = np.nonzero(marked)[1].tolist(), marked.sum(axis=1).cumsum().tolist()
            return [found[start:end] for start, end in itertools.pairwise([0, *ends])]

        return columns(self.matrix > 0), columns(self.matrix == 0)

    @cached_property
    def positive(self) -> np.ndarray:
        return self.matrix > 0

    @cached_property
    def indices(self) -> np.ndarray:
        """Each image's class; of several, the rarest."""
        rarest_first = np.argsort(self.positive.sum(axis=0), kind="stable")
        found = rarest_first[self.positive[:, rarest_first].argmax(axis=1)]
        return np.where(self.positive.any(axis=1), found, 0)

    @property
    def combinations(self) -> np.ndarray:
        """A number for each image's class, or for its set of classes."""
        if not self.multilabel:
            return self.indices
        return np.unique(self.positive, axis=0, return_inverse=True)[1]

    @property
    def n_classes(self) -> int:
        return self.matrix.shape[1]

    def balancing_weights(self) -> np.ndarray:
        """Weights of mean 1 under which every class counts the same; all 1 if multi-label."""
        if self.multilabel:
            return np.ones(len(self))
        counts = self.positive.sum(axis=0)
        return len(self) / (np.count_nonzero(counts) * counts[self.indices])

    def evenly_by_class(self, count: int) -> np.ndarray:
        """Return up to `count` rows, taking each class's next in turn."""
        order = np.argsort(self.indices, kind="stable")
        turns = np.arange(len(order)) - np.searchsorted(self.indices[order], self.indices[order])
        return np.sort(order[np.argsort(turns, kind="stable")[:count]])

    def __len__(self) -> int:
        return len(self.matrix)

    def __getitem__(self, rows: np.ndarray) -> "Labels":
        return Labels(self.matrix[rows], self.multilabel)


def group_classes(labels: Labels, groups: np.ndarray) -> np.ndarray:
    """Return the class of each group 0, 1, ...: the rarest among its images."""
    commonest_first = np.argsort(-labels.positive.sum(axis=0)[labels.indices], kind="stable")
    classes = np.zeros(groups.max() + 1, int)
    classes[groups[commonest_first]] = labels.indices[commonest_first]
    return classes


def assign_folds(labels: Labels, groups: np.ndarray, order: np.ndarray, n_folds: int) -> np.ndarray:
    """Return each image's fold. In `order`, groups go to the fold with least of their class."""
    classes, sizes = group_classes(labels, groups), np.bincount(groups)
    folds, totals = np.zeros(len(sizes), int), [0] * n_folds
    for label in np.unique(classes):
        # By images of this class, then by all images.
        queue = sorted((0, total, fold) for fold, total in enumerate(totals))
        for group in order[classes[order] == label].tolist():
            (filled, total, fold), size = queue[0], int(sizes[group])
            folds[group], totals[fold] = fold, total + size
            heapq.heapreplace(queue, (filled + size, total + size, fold))
    return folds[groups]
