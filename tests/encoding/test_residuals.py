import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from scipy.stats import norm

from cuefuse.cues.sift import Sift
from cuefuse.dictionary.kmeans import KMeans
from cuefuse.dictionary.mixture import Gmm
from cuefuse.encoding.residuals import Fisher, Vlad
from cuefuse.keypoints.samplers import Grid
from tests.stand_ins import apply

SIFT = Sift(keypoints=Grid(step=3, bin_sizes=(3, 5)))
GMM, WORDS = Gmm(cue=SIFT, size=5, components=6), KMeans(cue=SIFT, size=4)


@pytest.fixture
def states(rgb):
    other = rgb[::-1, ::-1]
    sample = np.hstack([apply(SIFT, other), apply(SIFT.keypoints, other).cells])
    return {step.key: step.learn(sample) for step in (GMM, WORDS)}


def normalised(block):
    rooted = np.sign(block) * np.sqrt(np.abs(block))
    return rooted.ravel() / np.linalg.norm(rooted)


def test_fisher_pyramid_matches_its_definition(rgb, states):
    points, mixture = apply(GMM, rgb, states), states[GMM.key]
    deviations, priors = mixture["variances"] ** 0.5, mixture["priors"]
    logs = np.log(priors) + norm.logpdf(points[:, None], mixture["means"], deviations).sum(axis=2)
    posteriors, z = (
        softmax(logs, axis=1)[..., None],
        (points[:, None] - mixture["means"]) / deviations,
    )
    each = (
        np.stack([posteriors * z, posteriors * (z**2 - 1) / 2**0.5], axis=1)
        / priors[:, None] ** 0.5
    )
    upper = apply(SIFT.keypoints, rgb).frames[:, 1] < 40
    literal = np.concatenate(
        [normalised(region.sum(axis=0)) for region in (each, each[upper], each[~upper])]
    )
    ours = apply(Fisher(mixture=GMM, layout=("1x1", "2x1")), rgb, states)
    assert_allclose(ours, literal / 3**0.5, atol=2e-3)


def test_fisher_agrees_with_vlfeat(vlfeat, rgb, states):
    mixture = [states[GMM.key][name] for name in ("means", "variances", "priors")]
    theirs = vlfeat.fisher(apply(GMM, rgb, states), *mixture)
    assert_allclose(apply(Fisher(mixture=GMM), rgb, states), theirs, atol=2e-3)


def test_vlad_matches_its_definition(rgb, states):
    descriptors, centroids = apply(SIFT, rgb).astype(float), states[WORDS.key]["centroids"]
    words = np.linalg.norm(descriptors[:, None] - centroids, axis=2).argmin(axis=1)
    literal = np.array([(descriptors[words == k] - c).sum(axis=0) for k, c in enumerate(centroids)])
    assert_allclose(apply(Vlad(words=WORDS), rgb, states), normalised(literal), atol=1e-4)


def test_vlad_agrees_with_vlfeat(vlfeat, rgb, states):
    words = apply(WORDS, rgb, states).words
    theirs = vlfeat.vlad(apply(SIFT, rgb), states[WORDS.key]["centroids"], words)
    assert_allclose(apply(Vlad(words=WORDS), rgb, states), theirs, atol=1e-4)


@pytest.mark.parametrize("step", [Fisher(mixture=GMM), Vlad(words=WORDS)])
def test_image_without_keypoints_gives_zeros(rgb, states, step):
    assert apply(step, rgb[:4], states).tolist() == [0] * step.length
