import numpy as np
import pytest
from numpy.testing import assert_allclose

from cuefuse.compression.steps import DitcBins
from cuefuse.encoding.pyramid import Pyramid
from cuefuse.location.detector import GRID, WindowDetector, on_grid
from cuefuse.location.overlap import overlaps
from tests.stand_ins import GivenWords, word_lists

PYRAMID = Pyramid(words=GivenWords(name="words", size=6), levels=1)


def scenes(random, count):
    """Words 4 and 5 lie mostly inside each image's one box."""
    starts = random.uniform(0, 0.5, (count, 2))
    boxes, images = np.hstack([starts, starts + random.uniform(0.3, 0.5, (count, 2))]), []
    for box in boxes:
        cells = random.integers(0, 240, (900, 2))
        inside = ((cells >= 240 * box[:2]) & (cells < 240 * box[2:])).all(axis=1)
        words = np.where(inside, random.integers(3, 6, 900), random.integers(0, 4, 900))
        images.append(np.column_stack([words, cells]))
    return word_lists(*images), on_grid(boxes)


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
