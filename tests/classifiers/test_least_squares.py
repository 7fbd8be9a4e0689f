import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

from cuefuse.classifiers.dual import fit_least_squares
from cuefuse.steps.labels import Labels


@given(st.integers(0, 1000), st.integers(2, 30), st.integers(1, 40), st.floats(0.01, 1000))
def test_it_is_ridge_regression_with_a_free_intercept(seed, n_images, n_values, cost):
    random = np.random.default_rng(seed)
    vectors, weights = random.normal(size=(n_images, n_values)), random.uniform(0.2, 3, n_images)
    labels = Labels(random.integers(-1, 2, (n_images, 3), np.int8), multilabel=True)
    coefficients, biases = fit_least_squares(vectors @ vectors.T, labels, cost * weights)
    ridge = Ridge(1 / cost, solver="svd").fit(vectors, labels.matrix, weights)
    assert_allclose(coefficients.T @ vectors, ridge.coef_, atol=1e-5)
    assert_allclose(biases, ridge.intercept_, atol=1e-5)
