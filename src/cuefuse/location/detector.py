"""A linear SVM on a pyramid inside a window, trained on boxes, as Lampert et al. search it.

The window's counts are not normalised, since the search needs a score that adds up over keypoints.
Boxes here are whole numbers, on a square grid over the image.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from cuefuse._native.simd import compiled
from cuefuse.classifiers.kernels import vectors_of
from cuefuse.classifiers.linear import fit_linear_svms
from cuefuse.classifiers.svm import Svm
from cuefuse.compression.information import merge_columns
from cuefuse.compression.steps import MergedBins
from cuefuse.encoding.pyramid import Pyramid
from cuefuse.errors import InputError
from cuefuse.location.search import Window, best_window, cell_table, overlaps
from cuefuse.steps.keypoints import CELLS
from cuefuse.steps.labels import Labels
from cuefuse.steps.roles import Classifier, ImageStep
from cuefuse.steps.training import Training
from cuefuse.steps.words import WordLists

_WRONG_BOXES, _WRONG_OVERLAP = 10, 0.3

#: A class's (n, 4) boxes, by their image's row.
Boxes = dict[int, np.ndarray]


@dataclass(frozen=True)
class WindowDetector:
    pyramid: Pyramid
    compressor: MergedBins | None
    cost: float
    #: The grid's cells a side; and one in so many test images is searched.
    grid: ClassVar[int] = 60
    searches_every: ClassVar[int] = 1

    @classmethod
    def of(cls, classifier: Classifier) -> Self:
        """Take the pyramid, any compression and C from an experiment."""
        if isinstance(classifier, Svm) and len(classifier.channels) == len(classifier.C) == 1:
            channel = vectors_of(classifier.channels[0])
            compressor = channel if isinstance(channel, MergedBins) else None
            pyramid = compressor.input if compressor else channel
            is_counted = isinstance(pyramid, Pyramid) and pyramid.pooling == "sum"
            if is_counted and isinstance(pyramid.words, ImageStep):  # type: ignore[attr-defined]
                return cls(pyramid, compressor, classifier.C[0])  # type: ignore[arg-type]
        raise InputError(
            "locations: `windows` takes an svm with one C, on one pyramid of counted words or on "
            "that after ditc or aib."
        )

    def fit(self, lists: WordLists, classes: list[Boxes]) -> list[Any]:
        """Return what `search` takes for each class.

        A class's boxes stand against random ones of the same images that overlap them little.
        """
        random, grid = np.random.default_rng(0), self.grid
        wrong = [{row: _wrong(b, grid, random) for row, b in true.items()} for true in classes]
        clusters = self._clusters(lists, classes, wrong)
        return [
            self._fit_class(lists, *pair, clusters) for pair in zip(classes, wrong, strict=True)
        ]

    def _fit_class(self, lists: WordLists, true: Boxes, wrong: Boxes, clusters: np.ndarray) -> Any:
        """Return (cells, words) weights. Merged bins share theirs."""
        inside, outside = (self._merged(lists, boxes, clusters) for boxes in (true, wrong))
        return self._solve(inside, outside)[clusters].reshape(len(self._cells), -1)

    def search(self, lists: WordLists, row: int, weights: Any) -> Window:
        maps = np.zeros((len(weights), self.grid, self.grid))
        _lay_out(*self._keypoints(lists, row), weights, maps)
        return best_window(maps, self.pyramid.divisions)

    def counts(self, lists: WordLists, row: int, boxes: np.ndarray) -> np.ndarray:
        """Return the (boxes, cells x words) pyramids inside some of an image's boxes."""
        counts = np.zeros((len(boxes), len(self._cells), self.pyramid.words.n_words), np.float32)
        _count_inside(*self._keypoints(lists, row), boxes, self._cells, self.grid, counts)
        return counts.reshape(len(boxes), self.pyramid.length)

    @cached_property
    def _cells(self) -> np.ndarray:
        return cell_table(self.pyramid.divisions)

    def _keypoints(self, lists: WordLists, row: int) -> tuple[np.ndarray, ...]:
        span = slice(*lists.starts[row : row + 2])
        return lists.words[span], lists.cells[span] // (CELLS // self.grid), lists.weights[span]

    def _clusters(self, lists: WordLists, classes: list[Boxes], wrong: list[Boxes]) -> np.ndarray:
        """Fit the compressor to each class's summed boxes, and to the wrong ones as one more."""
        if not self.compressor:
            return np.arange(self.pyramid.length)
        sums = np.zeros((len(classes) + 1, self.pyramid.length))
        for label, boxes in [*enumerate(classes), *((-1, boxes) for boxes in wrong)]:
            for row, some in boxes.items():
                sums[label] += self.counts(lists, row, some).sum(axis=0)
        rows = np.arange(len(sums))
        training = Training(lambda _: sums, Labels.of_classes(rows, len(sums)), rows)
        return self.compressor.fit(training)["clusters"]

    def _merged(self, lists: WordLists, boxes: Boxes, clusters: np.ndarray) -> np.ndarray:
        size = (self.compressor or self.pyramid).length
        counted = (self.counts(lists, row, some) for row, some in boxes.items())
        parts = [merge_columns(counts, clusters, size) for counts in counted]
        return np.concatenate([np.empty((0, size), np.float32), *parts])

    def _solve(self, inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
        if not (len(inside) and len(outside)):
            return np.zeros(inside.shape[1])
        # So that one C suits every length of vector.
        scale = np.float32(1 / (np.linalg.norm(inside) / len(inside) ** 0.5 or 1))
        # The solver shuffles only runs of rows.
        places = np.random.default_rng(0).permutation(len(inside) + len(outside))
        vectors = np.empty((len(places), inside.shape[1]), np.float32)
        vectors[places[: len(inside)]], vectors[places[len(inside) :]] = inside, outside
        vectors *= scale
        marks = np.where(np.argsort(places) < len(inside), 1, -1).astype(np.int8)
        costs = self.cost * np.where(marks > 0, 1, len(inside) / len(outside))
        return scale * fit_linear_svms(vectors.__getitem__, Labels(marks[:, None]), costs)[0][:, 0]


def on_grid(boxes: np.ndarray, grid: int) -> np.ndarray:
    """Round boxes that are given in fractions of the image's sides, to at least one cell."""
    starts = np.clip(np.rint(boxes[:, :2] * grid), 0, grid - 1)
    ends = np.clip(np.rint(boxes[:, 2:] * grid), starts + 1, grid)
    return np.hstack([starts, ends]).astype(np.int64)


def _wrong(true: np.ndarray, grid: int, random: np.random.Generator) -> np.ndarray:
    corners = np.sort(random.uniform(-0.15, 1.15, (8 * _WRONG_BOXES, 2, 2)), axis=1)
    boxes = on_grid(corners.reshape(-1, 4), grid)
    return boxes[overlaps(boxes, true).max(axis=1) < _WRONG_OVERLAP][:_WRONG_BOXES]


@compiled
def _count_inside(
    words: np.ndarray,
    places: np.ndarray,
    weights: np.ndarray,
    boxes: np.ndarray,
    cells: np.ndarray,
    grid: int,
    counts: np.ndarray,
) -> None:
    owners = np.empty((grid, grid), np.int64)
    for box in range(len(boxes)):
        left, top, right, bottom = boxes[box]
        width, height = right - left, bottom - top
        for cell in range(len(cells)):
            row, n_rows, column, n_columns = cells[cell]
            if row == column == 0:
                owners[:] = -1
            y0, y1 = top + height * row // n_rows, top + height * (row + 1) // n_rows
            x0, x1 = left + width * column // n_columns, left + width * (column + 1) // n_columns
            owners[y0:y1, x0:x1] = cell
            if row + 1 < n_rows or column + 1 < n_columns:
                continue
            for point in range(len(words)):
                owner = owners[places[point, 1], places[point, 0]]
                if owner >= 0:
                    counts[box, owner, words[point]] += weights[point]


@compiled
def _lay_out(
    words: np.ndarray,
    places: np.ndarray,
    fractions: np.ndarray,
    weights: np.ndarray,
    out: np.ndarray,
) -> None:
    for cell in range(len(weights)):
        for point in range(len(words)):
            value = fractions[point] * weights[cell, words[point]]
            out[cell, places[point, 1], places[point, 0]] += value
