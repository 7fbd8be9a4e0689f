import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from cuefuse.core.errors import InputError
from cuefuse.cues.sift import Sift
from cuefuse.dictionary import nearest
from cuefuse.dictionary.kmeans import KMeans as Words
from cuefuse.dictionary.kmeans import kmeans
from cuefuse.dictionary.nearest import nearest_centroid
from cuefuse.keypoints.samplers import Grid
from tests.steps import apply


def literal(descriptors, centroids):
    return cdist(descriptors, centroids, "sqeuclidean").argmin(axis=1)


@given(
    st.integers(0, 110),
    st.integers(1, 70),
    st.sampled_from([1, 3, 11, 30, 36, 128, 139, 384, 600]),
    st.sampled_from([2, 20, 40, 128, 256]),
)
def test_nearest_word_is_exact_for_any_bytes(n_rows, n_words, dimension, top):
    random = np.random.default_rng(n_rows)
    rows, words = (random.integers(0, top, (n, dimension), np.uint8) for n in (n_rows, n_words))
    assert_array_equal(nearest.nearest_centroid(rows, words), literal(rows, words))
    assert_array_equal(nearest._search_in_floats(rows, words), literal(rows, words))


@pytest.mark.parametrize("value", [60, 62, 63, 64, 65, 127, 128])
def test_sums_at_the_edge_of_sixteen_bits_are_exact(random, value):
    # Each half has 16 values, and 16 * 64 * 64 is the first sum that would overflow.
    rows, words = ((value - random.integers(0, 2, (n, 32))).astype(np.uint8) for n in (50, 40))
    rows[0] = words[-1] = value
    assert_array_equal(nearest.nearest_centroid(rows, words), literal(rows, words))


@pytest.mark.skipif(not nearest.HAS_AVX2, reason="the integer path needs AVX2")
def test_sift_takes_the_integer_path(rgb, monkeypatch):
    monkeypatch.delattr(nearest, "_search_in_floats")
    descriptors = apply(Sift(keypoints=Grid(step=3)), rgb)
    centroids = kmeans(descriptors, 50, 5, seed=0)
    assert_array_equal(
        nearest.nearest_centroid(descriptors, centroids), literal(descriptors, centroids)
    )


@pytest.mark.skipif(not nearest.HAS_AVX2, reason="this processor cannot run all the targets")
@pytest.mark.parametrize(("name", "features"), [("haswell", "+avx2"), ("generic", "")])
def test_words_are_the_same_on_older_processors(name, features):
    target = {"NUMBA_CPU_NAME": name, "NUMBA_CPU_FEATURES": features}
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", __file__, "-k", "exact"]
    run = subprocess.run(command, env=os.environ | target, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout


def test_kmeans_is_as_tight_as_scikit_learns(random):
    points = random.integers(0, 60, (3000, 16), np.uint8)
    inertia = cdist(points, kmeans(points, 40, 20, seed=0), "sqeuclidean").min(axis=1).sum()
    theirs = KMeans(40, init="random", n_init=1, max_iter=20, random_state=0).fit(points)
    assert inertia < 1.01 * theirs.inertia_


def test_identical_descriptors_are_no_fault():
    assert (kmeans(np.full((20, 4), 7, np.uint8), 5, 5, seed=0) == 7).all()


def test_too_few_descriptors_name_both_counts():
    with pytest.raises(InputError, match=r"50 words.* gave 20"):
        kmeans(np.zeros((20, 4), np.uint8), 50, 5, seed=0)


@given(st.integers(0, 110), st.sampled_from([3, 36, 139]), st.sampled_from([20, 256]))
def test_nearest_candidate_is_exact_among_its_list(n_rows, dimension, top):
    random = np.random.default_rng(n_rows)
    rows, words = (random.integers(0, top, (n, dimension), np.uint8) for n in (n_rows, 70))
    candidates = np.sort([random.choice(70, 35, replace=False) for _ in range(4)])
    lists = random.integers(0, 4, n_rows)
    expected = [
        c[literal([row], words[c])[0]] for row, c in zip(rows, candidates[lists], strict=True)
    ]
    assert_array_equal(nearest.nearest_candidate(rows, words, lists, candidates), expected)


def test_a_few_candidates_mostly_hold_the_nearest_word(rgb):
    cue = Sift(keypoints=Grid(step=2, bin_sizes=(3, 4, 6)))
    exact, quick = Words(cue=cue, size=400), Words(cue=cue, size=400, candidates=40)
    sample = np.pad(apply(cue, rgb), ((0, 0), (0, 2)))
    other = np.roll(rgb, 1, axis=1)
    first, second = (apply(s, other, {s.key: s.learn(sample)}).words for s in (exact, quick))
    assert 0.85 < np.mean(first == second) < 1
    assert "candidates" not in exact.identity() and quick.key != exact.key


def test_flat_descriptors_among_others_get_the_shortest_word(random):
    descriptors, centroids = (random.integers(0, 20, (n, 128), np.uint8) for n in (200, 50))
    descriptors[random.random(200) < 0.4] = 0
    distances = np.square(descriptors[:, None] - centroids.astype(int)).sum(axis=2)
    assert (nearest_centroid(descriptors, centroids) == distances.argmin(axis=1)).all()
