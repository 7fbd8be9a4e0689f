import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from sklearn.linear_model import Ridge, RidgeCV

from cuefuse.classifiers.ridge import HeldOutRidge, WeightSearch, log_loss, squared_loss
from cuefuse.steps.labels import Labels


@given(st.integers(0, 99), st.integers(2, 30), st.sampled_from([0.01, 1, 100]))
def test_held_out_scores_are_those_of_refitting_without_each_group(seed, n_groups, ridge):
    random = np.random.default_rng(seed)
    x, targets = random.normal(3, size=(30, 8)), random.normal(size=(30, 3))
    groups, importance = random.permutation(30) % n_groups, random.uniform(0.2, 5, 30)
    fit = HeldOutRidge(x @ x.T + np.diag(ridge / importance), targets, groups)
    for held in groups == np.arange(n_groups)[:, None]:
        refitted = Ridge(ridge).fit(x[~held], targets[~held], importance[~held])
        assert_allclose(fit.scores[held], refitted.predict(x[held]), atol=1e-6)
    whole = Ridge(ridge).fit(x, targets, importance)
    assert_allclose(x @ x.T @ fit.coefficients + fit.bias, whole.predict(x), atol=1e-6)


def test_leaving_one_out_agrees_with_scikit_learn(random):
    x, targets = random.normal(size=(40, 60)), random.normal(size=(40, 2))
    fit = HeldOutRidge(x @ x.T + 2 * np.eye(40), targets, np.arange(40))
    theirs = RidgeCV([2], store_cv_results=True).fit(x, targets).cv_results_[..., 0]
    assert_allclose((fit.scores - targets) ** 2, theirs)


@pytest.mark.parametrize("multilabel", [False, True])
@pytest.mark.parametrize("by_fold", [False, True])
def test_the_gradient_is_that_of_the_loss(random, multilabel, by_fold):
    matrix = Labels.of_classes(np.arange(36) % 3, 3).matrix
    matrix[:4, 0] *= not multilabel
    labels, importance = Labels(matrix, multilabel), random.uniform(0.5, 2, 36)
    groups = random.integers(0, 15, 36)
    held = [np.where(groups % 3 == n, 0, -1) for n in range(3)] if by_fold else [groups]
    vectors = 0.4 * matrix + random.normal(size=(len(held), 2, 36, 3))
    search = WeightSearch(
        trials=[(x @ x.swapaxes(1, 2), each) for x, each in zip(vectors, held, strict=True)],
        ready=0.3 * (matrix + 2 * random.normal(size=(1, 36, 3))),
        targets=matrix.astype(float),
        importance=importance,
        loss=squared_loss(labels) if multilabel else log_loss(labels, importance),
    )
    point = random.normal(size=4) / 2
    literal = approx_fprime(point, lambda at: search.loss_and_gradient(at)[0], 1e-6)
    assert_allclose(search.loss_and_gradient(point)[1], literal, atol=1e-4)
