import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import softmax
from scipy.stats import norm

from cuefuse.dictionary.mixture import posteriors
from cuefuse.encoding.attribution import Assignments, residual_attributions


@given(st.integers(0, 999), st.integers(1, 12), st.integers(1, 2))
def test_shares_match_their_formula_and_lose_nothing(seed, count, orders):
    random = np.random.default_rng(seed)
    points, centres = random.normal(size=(count, 3)), random.normal(size=(4, 3))
    deviations, weights = random.uniform(0.5, 2, (4, 3)), random.random((count, 4), "f")
    regions = np.array([np.zeros(count), random.integers(1, 3, count)], np.uint16)
    attribution, literal = np.zeros((3, orders, 4, 3)), np.zeros(count)
    for region, order, word, value in np.ndindex(attribution.shape):
        weight = weights[:, word] * (regions == region).any(axis=0)
        if weight.any():
            attribution[region, order, word, value] = amount = random.normal()
            z = (points[:, value] - centres[word, value]) / deviations[word, value]
            c = weight * (z * z - 1 if order else z)
            u, m = c.sum(), weight / weight.sum()
            literal += amount * (c * u + m * (c @ c)) / (u * u + c @ c)
    pairs = Assignments(*np.indices(weights.shape).reshape(2, -1), weights.ravel())
    found = residual_attributions(points, pairs, centres, deviations, regions, attribution)
    assert_allclose(found, literal, atol=1e-3)
    assert_allclose(found.sum(), attribution.sum(), atol=1e-4)


def test_parts_that_nearly_cancel_share_by_weight():
    pairs = Assignments(np.arange(2), np.zeros(2, int), np.ones(2, "f"))
    word = np.zeros((1, 1)), np.ones((1, 1)), np.zeros((1, 2), np.uint16), np.ones((1, 1, 1, 1))
    assert_allclose(residual_attributions(np.array([[1], [-0.9999]]), pairs, *word), 0.5, atol=1e-3)


def test_posteriors_are_those_of_the_densities(random):
    points, means = random.normal(size=(30, 2)).astype("f"), random.normal(size=(5, 2))
    priors, variances = softmax(random.normal(size=5)), random.uniform(0.1, 1, (5, 2))
    logs = norm.logpdf(points[:, None], means, variances**0.5).sum(axis=2) + np.log(priors)
    *pairs, shares = posteriors(points, {"means": means, "variances": variances, "priors": priors})
    found = np.zeros(logs.shape)
    found[*pairs] = shares
    assert_allclose(found, softmax(logs, axis=1), atol=3e-4)
