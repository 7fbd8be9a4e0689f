import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from cuefuse import intersection_kernel
from cuefuse.encoding.pyramid import Pyramid
from cuefuse.steps.keypoints import Keypoints, Points
from tests.stand_ins import GivenWords, word_lists

WORDS = GivenWords(name="words", size=5)
POINTS = st.lists(
    st.tuples(st.integers(0, 4), st.integers(0, 332), st.integers(0, 198)), min_size=1
)


@given(POINTS, st.sampled_from([0, 1, 2, 3, "stripes"]))
def test_matches_its_definition(points, levels):
    if levels == "stripes":
        pyramid = Pyramid(words=WORDS, layout=("1x1", "2x2", "3x1"))
        divisions = [(1, 1, 1 / 3), (2, 2, 1 / 3), (3, 1, 1 / 3)]
    else:
        pyramid = Pyramid(words=WORDS, levels=levels)
        divisions = [
            (2**n, 2**n, 0.5 ** (levels - n + 1 if n else levels)) for n in range(levels + 1)
        ]
    literal = []
    for rows, columns, weight in divisions:
        counts = np.zeros((rows, columns, 5))
        for word, x, y in points:
            counts[y * rows // 199, x * columns // 333, word] += weight / len(points)
        literal += counts.ravel().tolist()
    frames = np.array([(x, y, 1) for _, x, y in points], np.float32)
    cells = Keypoints.evenly((Points(frames),), 333, 199).cells
    vector = pyramid.count(
        word_lists([(p[0], *cell) for p, cell in zip(points, cells, strict=True)])
    )
    assert_allclose(vector[0], literal, atol=1e-6)
    assert_allclose(intersection_kernel(vector), 1, rtol=1e-5)


@pytest.mark.parametrize(("x", "kernel"), [(20, 1), (100, 0.5), (200, 0.25)])
def test_one_feature_images_match_by_their_finest_common_cell(x, kernel):
    vectors = Pyramid(words=WORDS, levels=2).count(word_lists([(3, 10, 10)], [(3, x, 10)]))
    assert intersection_kernel(vectors)[0, 1] == kernel


def test_lengths_are_the_papers():
    sizes = [(1000, 2), (300, 3), (4000, 2)]
    lengths = [Pyramid(words=GivenWords(name="", size=s), levels=n).length for s, n in sizes]
    assert lengths == [21000, 25500, 84000]


def test_other_weightings():
    assert_allclose(
        7 * Pyramid(words=WORDS, levels=2, weighting="halving").level_weights, [1, 2, 4], rtol=1e-6
    )
    assert_allclose(
        3 * Pyramid(words=WORDS, levels=2, weighting="uniform").level_weights, 1, rtol=1e-6
    )


def test_image_without_keypoints_keeps_its_row():
    assert Pyramid(words=WORDS, levels=1).count(word_lists([], [2])).sum(axis=1).tolist() == [0, 1]
