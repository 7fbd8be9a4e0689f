import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import cross_decomposition, decomposition

from cuefuse.classifiers.kernels import Intersection, Linear
from cuefuse.classifiers.svm import Svm
from cuefuse.compression.estimators import PCA, PLS
from cuefuse.compression.steps import Pca, Pls
from tests.stand_ins import GivenVectors, batch, histograms, training

Y = np.arange(40) % 4
GIVEN = GivenVectors(name="x")


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (PCA(6), decomposition.PCA(6)),
        (PLS(6), cross_decomposition.PLSRegression(6, scale=False, tol=1e-20, max_iter=9999)),
    ],
)
def test_agrees_with_scikit_learn_up_to_sign(random, ours, theirs):
    X, new = histograms(random, Y, 90).astype(float), histograms(random, Y, 90)
    expected, found = theirs.fit(X, np.eye(4)[Y]).transform(new), ours.fit(X, Y).transform(new)
    assert_allclose(found * np.sign((found * expected).sum(axis=0)), expected, atol=1e-6)


@pytest.mark.parametrize("kind", [Pca, Pls])
def test_more_components_than_images_are_zeros(random, kind):
    fitted, step = training(Y, x=histograms(random, Y, 90)), kind(input=GIVEN, size=60)
    assert_allclose(np.square(fitted.output(step)).sum(axis=1).mean(), 1, rtol=1e-3)
    assert not fitted.output(step)[:, 40:].any()
    scores = batch(fitted, x=histograms(random, Y, 90)).output(Svm(channels=(step,)))
    assert (scores.argmax(axis=1) == Y).all()


def test_projections_get_a_kernel_for_signed_values():
    projected = Pca(input=GIVEN, size=5)
    assert Svm(channels=(projected,)).kernels == (Linear(input=projected),)
    with pytest.raises(ValueError, match="needs histograms"):
        Intersection(input=projected)
