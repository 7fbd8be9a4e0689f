import itertools
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.svm import SVC

from cuefuse.compression.information import merge_columns
from cuefuse.compression.steps import DitcBins
from cuefuse.encoding.pyramid import Pyramid
from cuefuse.location.detector import WindowDetector, on_grid
from cuefuse.location.kernel_detector import KernelDetector
from cuefuse.location.search import overlaps
from tests.stand_ins import GivenWords, word_lists

GRID = WindowDetector.grid
PYRAMID = Pyramid(words=GivenWords(name="words", size=6), levels=1)


def scenes(random, count, grid=GRID):
    """Words 4 and 5 lie mostly inside each image's one box."""
    starts = random.uniform(0, 0.5, (count, 2))
    boxes, images = np.hstack([starts, starts + random.uniform(0.3, 0.5, (count, 2))]), []
    for box in boxes:
        cells = random.integers(0, 240, (900, 2))
        inside = ((cells >= 240 * box[:2]) & (cells < 240 * box[2:])).all(axis=1)
        words = np.where(inside, random.integers(3, 6, 900), random.integers(0, 4, 900))
        images.append(np.column_stack([words, cells]))
    return word_lists(*images), on_grid(boxes, grid)


def test_overlap_of_known_boxes():
    others = np.array([[0, 0, 2, 2], [1, 0, 3, 2], [2, 2, 3, 3], [5, 5, 6, 6]])
    assert_allclose(overlaps(others[:1], others), [[1, 1 / 3, 0, 0]])


def test_pyramid_in_the_whole_window_is_the_images_own(random):
    lists, _ = scenes(random, 1)
    counts = WindowDetector(PYRAMID, None, 1).counts(lists, 0, np.array([[0, 0, GRID, GRID]]))
    assert_allclose(counts / 2, PYRAMID.count(lists), atol=1e-6)


@pytest.mark.parametrize("compressor", [None, DitcBins(input=PYRAMID, size=5)])
def test_detector_finds_new_boxes_with_the_score_of_their_pyramids(compressor, random):
    detector, (lists, boxes) = WindowDetector(PYRAMID, compressor, 1), scenes(random, 40)
    (weights,) = detector.fit(lists, [{row: boxes[[row]] for row in range(30)}])
    assert len(np.unique(weights)) == (5 if compressor else PYRAMID.length)
    for row in range(30, 40):
        window = detector.search(lists, row, weights)
        found = np.array([window[1:5]])
        assert overlaps(found, boxes[[row]]) > 0.5
        assert_allclose(detector.counts(lists, row, found) @ weights.ravel(), window.score, 1e-4)


@pytest.mark.parametrize("compressor", [None, DitcBins(input=PYRAMID, size=5)])
def test_kernel_search_finds_the_best_of_all_windows(compressor, random):
    detector, (lists, boxes) = KernelDetector(PYRAMID, compressor, 1), scenes(random, 36, 16)
    # Whole counts, whose sums do not round.
    lists = replace(lists, weights=np.ones_like(lists.weights))
    (scores,) = detector.fit(lists, [{row: boxes[[row]] for row in range(30)}])
    spans = list(itertools.combinations(range(17), 2))
    every = np.array([(x0, y0, x1, y1) for x0, x1 in spans for y0, y1 in spans])
    function = scores.tables[..., 0] - scores.tables[..., 1]
    for row in range(30, 36):
        counts = detector.counts(lists, row, every)
        merged = merge_columns(counts, scores.clusters.ravel(), len(function))
        levels = np.minimum(merged * scores.scales, 63).astype(int)
        best = np.take_along_axis(function, levels.T, axis=1).sum(axis=0).max()
        window = detector.search(lists, row, scores)
        assert window.score == pytest.approx(best, abs=1e-4)
        assert overlaps(np.array([window[1:5]]), boxes[[row]]) > 0.5


def test_kernel_tables_hold_the_intersection_svms_scores(random):
    levels, tops = random.integers(0, 64, (30, 8)), np.ones(8)
    steps = KernelDetector(PYRAMID, None, 3)._steps(levels, tops, 15)
    by_table = (steps * (levels[..., None] > np.arange(63))).sum(axis=(1, 2))
    gram = np.minimum(levels[:, None], levels).sum(axis=2) / levels[:15].sum(axis=1).mean()
    oracle = SVC(C=3, kernel="precomputed").fit(gram, np.arange(30) < 15)
    assert_allclose(by_table, oracle.decision_function(gram) - oracle.intercept_, atol=0.01)
