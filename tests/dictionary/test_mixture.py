import numpy as np
from numpy.testing import assert_allclose
from scipy.stats import norm
from sklearn.mixture import GaussianMixture

from cuefuse.cues.sift import Sift
from cuefuse.dictionary.mixture import Gmm, fit_mixture
from cuefuse.keypoints.samplers import Grid


def test_mixture_is_as_likely_as_scikit_learns(random):
    centres, spreads = random.normal(size=(5, 6)), random.uniform(0.3, 0.8, (5, 6))
    components = random.integers(5, size=4000)
    points = random.normal(centres[components], spreads[components]).astype(np.float32)
    fitted = fit_mixture(points, 10, 40, seed=0)
    densities = norm.pdf(points[:, None], fitted["means"], fitted["variances"] ** 0.5).prod(axis=2)
    theirs = GaussianMixture(10, covariance_type="diag", random_state=0).fit(points)
    assert np.log(densities @ fitted["priors"]).mean() > theirs.score(points) - 0.03


def test_projection_keeps_the_directions_of_most_variance(random):
    sample = random.integers(0, 3, (500, 130), np.uint8)
    sample[:, [5, 77]] = random.integers(0, 120, (500, 2))
    axes = Gmm(cue=Sift(keypoints=Grid()), size=2, components=2).learn(sample)["axes"]
    assert_allclose(np.square(axes[[5, 77]]).sum(), np.square(axes).sum(), rtol=1e-3)


def test_flat_images_give_a_finite_mixture():
    state = Gmm(cue=Sift(keypoints=Grid()), size=3).learn(np.zeros((50, 130), np.uint8))
    assert all(np.isfinite(values).all() for values in state.values())
