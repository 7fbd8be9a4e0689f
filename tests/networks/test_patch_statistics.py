import numpy as np
import pytest
from numpy.testing import assert_allclose

from cuefuse.networks.patch_statistics import ColourCovariance, RandomWords, _directions
from cuefuse.networks.pixels import patch_edges, square_view
from cuefuse.networks.pooling import CentralTokens
from cuefuse.networks.tokens import Network
from cuefuse.steps.picture import Picture
from cuefuse.steps.roles import ImageContext
from tests.networks.tiny import save_tiny_network


@pytest.fixture
def seen(tmp_path, rgb):
    network = Network(model=save_tiny_network(tmp_path), side=56, foveated=True, floats=True)
    return network, ImageContext(Picture(rgb), {network.key: network.convert()})


def rooted(values):
    return np.sign(values) * np.sqrt(np.abs(values) / np.abs(values).sum())


def test_random_words_match_their_definition(seen):
    step = RandomWords(network=seen[0], size=40, threshold=1)
    tokens = step.patch_tokens(seen[1])
    sums = [sum(max(token @ w - 1, 0) for token in tokens) for w in _directions(32, 40).T]
    assert_allclose(seen[1].output(step), rooted(np.array(sums)), atol=1e-3)


def test_colour_covariance_matches_its_definition(seen):
    step, places = ColourCovariance(network=seen[0]), (np.indices((4, 4)).reshape(2, -1) + 0.5) / 4
    weights = np.exp(-np.square(places - 0.5).sum(axis=0) / (2 * 0.3**2))
    both = np.cov(step.patch_tokens(seen[1]).T, step._colours(seen[1]).T, aweights=weights)
    assert_allclose(seen[1].output(step), rooted(both[:32, 32:].ravel()), atol=2e-3)


def test_central_tokens_match_their_definition(seen):
    step, places = CentralTokens(network=seen[0]), (np.indices((4, 4)).reshape(2, -1) + 0.5) / 4
    weights = np.exp(-np.square(places - 0.5).sum(axis=0) / (2 * 0.17**2))
    mean = np.average(step.patch_tokens(seen[1]), axis=0, weights=weights)
    assert_allclose(seen[1].output(step), mean / np.linalg.norm(mean), atol=1e-6)


@pytest.mark.parametrize("kind", [RandomWords, ColourCovariance, CentralTokens])
def test_attribution_is_placed_without_loss(seen, random, kind):
    step = kind(network=seen[0])
    attribution = seen[1].output(step) * random.normal(size=step.length)
    assert step.attribute_to_keypoints(seen[1], attribution).attribution.sum() == pytest.approx(
        attribution.sum(), abs=1e-3
    )


@pytest.mark.parametrize("size", [(360, 240), (110, 100), (100, 100), (360, 2)])
def test_a_foveated_view_has_the_whole_picture_where_its_patches_say(size):
    ramp = np.broadcast_to(np.linspace(0, 255, size[0])[None, :, None], (*size[::-1], 3))
    view = square_view(ramp.round().astype(np.uint8), 224, "foveated")[100, :, 0]
    edges = patch_edges(size[0], size, 224, 14, "foveated")
    assert (edges[0], edges[-1]) == (0, size[0])
    assert_allclose(view[14::14], 255 * edges[1:-1] / size[0], atol=3)


def test_a_square_picture_is_not_distorted(random):
    tile = random.integers(0, 256, (224, 224, 3), np.uint8)
    assert np.array_equal(square_view(tile, 224, "foveated"), tile)
