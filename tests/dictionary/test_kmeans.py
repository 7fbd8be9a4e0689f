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

from cuefuse._native.simd import HAS_AVX2
from cuefuse.cues.colour_sift import ColourSift
from cuefuse.cues.sift import Sift
from cuefuse.dictionary import nearest
from cuefuse.dictionary.kmeans import KMeans as Words
from cuefuse.dictionary.kmeans import kmeans
from cuefuse.dictionary.nearest import nearest_centroid
from cuefuse.dictionary.shortlist import Shortlist
from cuefuse.dictionary.sketches import sketch, sketch_axes
from cuefuse.errors import InputError
from cuefuse.keypoints.samplers import Grid
from tests.stand_ins import apply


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


@pytest.mark.skipif(not HAS_AVX2, reason="the integer path needs AVX2")
def test_sift_takes_the_integer_path(rgb, monkeypatch):
    monkeypatch.delattr(nearest, "_search_in_floats")
    descriptors = apply(Sift(keypoints=Grid(step=3)), rgb)
    centroids = kmeans(descriptors, 50, 5, seed=0)
    assert_array_equal(
        nearest.nearest_centroid(descriptors, centroids), literal(descriptors, centroids)
    )


def histograms(random, count, dimension, noise):
    """Bytes of length 240 near a few directions, as real descriptors are; some are far out."""
    parts = np.random.default_rng(dimension).random((24, dimension)) ** 8
    rows = random.random((count, 24)) ** 12 @ parts + noise * random.random((count, dimension)) ** 8
    return np.minimum(240 * rows / np.linalg.norm(rows, axis=1)[:, None], 127).astype(np.uint8)


@pytest.mark.skipif(not HAS_AVX2, reason="sketches need AVX2")
@given(st.integers(0, 200), st.sampled_from([0, 0.1, 1, 30]), st.sampled_from([800, 833, 1024]))
def test_a_shortlist_holds_the_exact_nearest_word(n_rows, noise, n_words):
    random = np.random.default_rng(n_rows)
    rows, words = histograms(random, n_rows, 127, noise), histograms(random, n_words, 127, 0.05)
    # Ties: words that repeat, words a level apart, and rows that are words or flat.
    words[-100:] = words[:100]
    words[100:200] = words[:100] ^ (random.random((100, 127)) < 0.02)
    rows[::5], rows[1::9] = words[: len(rows[::5])], 0
    assert Shortlist.of(words)
    assert_array_equal(nearest.nearest_centroid(rows, words), literal(rows, words))


@pytest.mark.skipif(not HAS_AVX2, reason="sketches need AVX2")
@given(st.sampled_from([128, 384]), st.sampled_from([0, 0.1, 30]))
def test_sketches_are_nearly_as_far_apart_as_descriptors_and_no_further(dimension, noise):
    random = np.random.default_rng(0)
    rows, words = histograms(random, 64, dimension, noise), histograms(random, 800, dimension, 0.05)
    axes = sketch_axes(words, dimension)
    (x, x_errors), (c, c_errors) = (sketch(a, np.arange(len(a)), *axes) for a in (rows, words))
    short, whole = cdist(x, c), cdist(rows, words)
    assert (short <= whole + x_errors[:, None] + c_errors).all()
    assert noise > 1 or np.median(short / whole) > 0.9


def test_words_without_a_few_main_directions_get_no_shortlist(random):
    assert Shortlist.of(random.integers(0, 30, (900, 128), np.uint8)) is None


@pytest.mark.skipif(not HAS_AVX2, reason="sketches need AVX2")
def test_each_split_gets_its_own_dictionarys_words_for_colour_sift(rgb):
    cue = ColourSift(keypoints=Grid(step=2, bin_sizes=(4, 6)))
    step, descriptors = Words(cue=cue, size=800), apply(cue, rgb)
    first, second = (kmeans(descriptors, 800, 2, seed) for seed in (0, 1))
    assert Shortlist.of(first)
    for centroids in (first, second, first):
        found = apply(step, rgb, {step.key: {"centroids": centroids}}).words
        assert_array_equal(found, literal(descriptors, centroids))


@pytest.mark.skipif(not HAS_AVX2, reason="this processor cannot run all the targets")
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
    assert quick.key != exact.key


def test_flat_descriptors_among_others_get_the_shortest_word(random):
    descriptors, centroids = (random.integers(0, 20, (n, 128), np.uint8) for n in (200, 50))
    descriptors[random.random(200) < 0.4] = 0
    distances = np.square(descriptors[:, None] - centroids.astype(int)).sum(axis=2)
    assert (nearest_centroid(descriptors, centroids) == distances.argmin(axis=1)).all()
