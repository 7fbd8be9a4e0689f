import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.metrics.pairwise import additive_chi2_kernel
from sklearn.svm import SVC

from cuefuse import intersection_kernel
from cuefuse.classifiers import additive
from cuefuse.classifiers.kernels import ChiSquared, Hellinger, Intersection, KernelMap
from tests.stand_ins import GivenVectors, histograms

GIVEN = GivenVectors(name="x")
TERMS = {
    Intersection: np.minimum,
    ChiSquared: lambda x, y: 2 * x * y / (x + y + 1e-30),
    Hellinger: lambda x, y: np.sqrt(x * y),
}


@pytest.mark.parametrize("kind", TERMS)
@given(st.integers(1, 140), st.integers(1, 140), st.integers(1, 260), st.floats(0, 1))
def test_matches_its_definition(kind, n, m, bins, zeros):
    random, kernel = np.random.default_rng(n), kind(input=GIVEN)
    x, y = (np.maximum(random.random((rows, bins), np.float32) - zeros, 0) for rows in (n, m))
    assert_allclose(kernel.gram(x, y), TERMS[kind](x[:, None], y).sum(axis=2), rtol=1e-4, atol=1e-6)
    assert_allclose(kernel.gram(x), TERMS[kind](x[:, None], x).sum(axis=2), rtol=1e-4, atol=1e-6)
    assert_allclose(kernel.terms(x[0], y), TERMS[kind](x[0], y), rtol=1e-4, atol=1e-6)


@given(st.integers(1, 140), st.integers(1, 140))
def test_vectors_without_zeros_take_their_own_path_to_the_same_sums(n, m):
    x, y = (np.random.default_rng(rows).random((rows, 70)) + 0.1 for rows in (n, m))
    x[1::3, ::2] = 0
    assert_allclose(intersection_kernel(x, y), np.minimum(x[:, None], y).sum(axis=2), rtol=1e-5)
    assert_allclose(intersection_kernel(x), np.minimum(x[:, None], x).sum(axis=2), rtol=1e-5)


def test_symmetry_holds_across_blocks_of_rows(random, monkeypatch):
    monkeypatch.setattr(additive, "_ROWS", 70)
    x = random.random((200, 9))
    assert_allclose(intersection_kernel(x), np.minimum(x[:, None], x).sum(axis=2), rtol=1e-5)


def test_intersection_agrees_with_vlfeat(vlfeat, random):
    x, y = random.random((70, 3000)), random.random((30, 3000))
    assert_allclose(intersection_kernel(x, y), vlfeat.intersection_kernel(x, y), rtol=1e-4)


def test_chi_squared_agrees_with_scikit_learn(random):
    x = histograms(random, np.arange(20) % 2)
    assert_allclose(ChiSquared(input=GIVEN).gram(x), 1 + additive_chi2_kernel(x) / 2, atol=1e-5)


def test_late_fusion_of_histograms_is_a_sum_of_kernels(random):
    first, second = random.random((2, 10, 30))
    expected = 0.3 * intersection_kernel(first) + 0.7 * intersection_kernel(second)
    assert_allclose(
        intersection_kernel(np.hstack([0.3 * first, 0.7 * second])), expected, rtol=1e-5
    )


def test_serves_as_a_kernel_of_svc(random):
    y = np.arange(60) % 3
    assert (
        SVC(kernel=intersection_kernel)
        .fit(histograms(random, y), y)
        .score(histograms(random, y), y)
        == 1
    )


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        ([[-1, 2]], None, "not negative"),
        ([[np.nan]], None, "finite"),
        ([[1, 2]], [[1]], "2 bins"),
        ([1], None, "shape"),
    ],
)
def test_refuses_what_is_no_histogram(x, y, message):
    with pytest.raises(ValueError, match=message):
        intersection_kernel(x, y)


@pytest.mark.parametrize(
    ("name", "kind"), [("intersection", Intersection), ("chi_squared", ChiSquared)]
)
def test_explicit_map_follows_its_kernel(random, name, kind):
    x = histograms(random, np.arange(20) % 4)
    mapped, exact = KernelMap(input=GIVEN, kernel=name).gram(x), kind(input=GIVEN).gram(x)
    assert_allclose(np.diag(mapped), 1, rtol=1e-5)
    # Three values a bin come closer than the one of the Hellinger kernel.
    assert (
        np.abs(mapped - exact).mean() < 0.8 * np.abs(Hellinger(input=GIVEN).gram(x) - exact).mean()
    )
