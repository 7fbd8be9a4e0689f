import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize

from cuefuse.config.registry import StepBuilder
from cuefuse.encoding.pyramid import Pyramid
from cuefuse.encoding.sparse_codes import local_codes
from cuefuse.errors import InputError
from cuefuse.steps.words import WordLists
from tests.stand_ins import GivenWords


class GivenCodes(GivenWords):
    @property
    def words_a_keypoint(self):
        return 3


@given(st.integers(0, 999), st.integers(1, 6), st.sampled_from([2, 128]))
def test_codes_match_their_formula(seed, neighbours, levels):
    """With two levels, words repeat and equal the descriptor."""
    random = np.random.default_rng(seed)
    descriptors, centroids = (random.integers(0, levels, (n, 4), np.uint8) for n in (20, 9))
    found = local_codes(descriptors, centroids, neighbours, 1e-3)
    for x, words, code in zip(descriptors.astype(float), *found, strict=True):
        nearest = np.argsort(np.square(centroids - x).sum(axis=1), kind="stable")[:neighbours]
        covariance = (centroids[nearest] - x) @ (centroids[nearest] - x).T
        covariance += 1e-3 * max(np.trace(covariance), 1) * np.eye(neighbours)
        solved = np.linalg.solve(covariance, np.ones(neighbours))
        assert_array_equal(words, nearest)
        assert_allclose(code, solved / solved.sum(), atol=1e-5)


def test_code_is_what_a_general_optimiser_finds(random):
    x, basis = (random.integers(0, 100, (n, 16), np.uint8) for n in (1, 30))
    (words,), (code,) = local_codes(x, basis, 5, 1e-9)
    best = minimize(
        lambda c: np.square((x - c @ basis[words]) / 100).sum(),
        np.full(5, 0.2),
        constraints={"type": "eq", "fun": lambda c: c.sum() - 1},
        tol=1e-12,
    )
    assert_allclose(code, best.x, atol=1e-4)


@given(st.integers(0, 999), st.integers(1, 30))
def test_max_pooling_matches_its_definition(seed, count):
    random = np.random.default_rng(seed)
    words, codes = random.integers(0, 6, (count, 3), np.uint16), random.random((count, 3), "f")
    cells = random.integers(0, 240, (count, 2), np.uint8)
    lists = WordLists(words.ravel(), cells.repeat(3, 0), codes.ravel(), np.array([3 * count]))
    dense = np.array([np.bincount(*pair, 6) for pair in zip(words, codes, strict=True)])
    quarters = 2 * (cells[:, 1] // 120) + cells[:, 0] // 120
    literal = [dense.max(axis=0), *(dense[quarters == q].max(axis=0, initial=0) for q in range(4))]
    pyramid = Pyramid(words=GivenCodes(name="codes", size=6), levels=1, pooling="max")
    assert_allclose(pyramid.count(lists)[0], np.ravel(literal) / np.sum(literal), atol=1e-6)


def test_codes_are_not_paired_with_other_words():
    words = {"type": "kmeans", "cue": {"type": "sift", "keypoints": {"type": "grid"}}, "size": 9}
    codes = {"type": "sparse_codes", "words": words}
    with pytest.raises(InputError, match="cannot be paired"):
        StepBuilder().build({"type": "attention", "words": codes, "attend": [words]})
