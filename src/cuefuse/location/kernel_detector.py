"""The pyramid inside a window under the intersection kernel, which is Elfiky et al.'s classifier.

Counts are rounded down to a few levels, so that a table holds each bin's whole function. A step of
the search then costs by the bin, and so the grid is coarser than under a linear SVM.
"""

from typing import ClassVar, NamedTuple

import numpy as np

from cuefuse.classifiers.additive import additive_kernel
from cuefuse.classifiers.dual import fit_svms
from cuefuse.location.detector import Boxes, WindowDetector
from cuefuse.location.search import Bins, Window, best_kernel_window
from cuefuse.steps.labels import Labels
from cuefuse.steps.words import WordLists

_LEVELS, _MOST_IMAGES = 64, 250


class BinScores(NamedTuple):
    #: The bin of each (cell, word). The others are those of `Bins`.
    clusters: np.ndarray
    scales: np.ndarray
    tables: np.ndarray


class KernelDetector(WindowDetector):
    grid: ClassVar[int] = 16
    searches_every: ClassVar[int] = 10

    def search(self, lists: WordLists, row: int, weights: BinScores) -> Window:
        words, places, fractions = self._keypoints(lists, row)
        n_cells, n_words = weights.clusters.shape
        # Unmerged cells all count the same words, and so share one map.
        values = weights.clusters if self.compressor else weights.clusters[:1]
        offsets = np.arange(n_cells) * (0 if self.compressor else n_words)
        depth = len(weights.scales) if self.compressor else n_words
        maps = np.zeros((len(values), self.grid + 1, self.grid + 1, depth), np.float32)
        for one_map, bins in zip(maps, values, strict=True):
            np.add.at(one_map, (places[:, 1] + 1, places[:, 0] + 1, bins[words]), fractions)
        integrals = maps.cumsum(axis=1).cumsum(axis=2)
        bins = Bins(integrals, offsets, weights.scales, weights.tables)
        return best_kernel_window(bins, self.pyramid.divisions)

    def _fit_class(
        self, lists: WordLists, true: Boxes, wrong: Boxes, clusters: np.ndarray
    ) -> BinScores:
        rows = list(true)[:_MOST_IMAGES]
        inside, outside = (
            self._merged(lists, {row: boxes[row] for row in rows}, clusters)
            for boxes in (true, wrong)
        )
        counts = np.concatenate([inside, outside])
        tops = counts.max(axis=0, initial=0)
        scales = ((_LEVELS - 0.5) / np.where(tops, tops, np.inf)).astype(np.float32)
        steps = np.zeros((len(scales), _LEVELS))
        if len(inside) and len(outside):
            steps[:, 1:] = self._steps((counts * scales).astype(int), tops, len(inside))
        tables = np.maximum(np.stack([steps, -steps], axis=2), 0).cumsum(axis=1)
        return BinScores(clusters.reshape(len(self._cells), -1), scales, tables.astype(np.float32))

    def _steps(self, levels: np.ndarray, tops: np.ndarray, n_true: int) -> np.ndarray:
        """Return how much sum_i a_i min(x, x_i) changes from each level of x to the next."""
        # So that one C suits every length of vector.
        widths = tops / ((levels[:n_true] @ tops).mean() or 1)
        marks = np.where(np.arange(len(levels)) < n_true, 1, -1).astype(np.int8)
        costs = self.cost * np.where(marks > 0, 1, n_true / (len(levels) - n_true))
        gram = additive_kernel((levels * widths).astype(np.float32))
        duals = fit_svms(gram, Labels(marks[:, None]), costs)[0][:, 0]
        at_level = np.array([np.bincount(column, duals, _LEVELS) for column in levels.T])
        return widths[:, None] * at_level[:, :0:-1].cumsum(axis=1)[:, ::-1]


#: By the `method` of a table of `locations`.
DETECTORS = {"windows": WindowDetector, "kernel_windows": KernelDetector}
