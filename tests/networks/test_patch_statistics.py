import itertools

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from cuefuse.networks.patch_statistics import (
    _PALETTE,
    _SPREADS,
    ColourCovariance,
    RandomWords,
    _directions,
    patch_colours,
)
from cuefuse.networks.pixels import places_in_picture, square_view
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


@pytest.mark.parametrize("colour", [(0, 0, 0), (255, 255, 255), (200, 30, 90)])
def test_nothing_varies_with_colour_in_a_picture_of_one_colour(seen, colour):
    network, picture = seen[0], Picture(np.full((70, 90, 3), colour, np.uint8))
    image = ImageContext(picture, {network.key: network.convert()})
    assert not image.output(ColourCovariance(network=network)).any()


def test_central_tokens_match_their_definition(seen):
    step, places = CentralTokens(network=seen[0]), (np.indices((4, 4)).reshape(2, -1) + 0.5) / 4
    weights = np.exp(-np.square(places - 0.5).sum(axis=0) / (2 * 0.17**2))
    mean = np.average(step.patch_tokens(seen[1]), axis=0, weights=weights)
    assert_allclose(seen[1].output(step), mean / np.linalg.norm(mean), atol=1e-6)


@pytest.mark.parametrize("kind", [RandomWords, ColourCovariance, CentralTokens])
def test_attribution_is_placed_without_loss(seen, random, kind):
    step = kind(network=seen[0])
    attribution = seen[1].output(step) * random.normal(size=step.length)
    placed = step.attribute_to_keypoints(seen[1], attribution).attribution
    assert placed.sum() == pytest.approx(attribution.sum(), abs=1e-3) and placed.std() > 1e-3


@pytest.mark.parametrize("size", [(360, 240), (110, 100), (100, 100), (360, 2)])
def test_a_foveated_view_has_the_whole_picture_where_its_patches_say(size):
    ramp = np.broadcast_to(np.linspace(0, 255, size[0])[None, :, None], (*size[::-1], 3))
    view = square_view(ramp.round().astype(np.uint8), 224, "foveated")[100, :, 0]
    edges = places_in_picture(np.arange(0, 225, 14), size, 224, "foveated")[0]
    assert (edges[0], edges[-1]) == pytest.approx((0, size[0]))
    assert_allclose(view[14::14], 255 * edges[1:-1] / size[0], atol=3)


def test_a_square_picture_is_not_distorted(random):
    tile = random.integers(0, 256, (224, 224, 3), np.uint8)
    assert np.array_equal(square_view(tile, 224, "foveated"), tile)


def test_a_patch_s_colours_are_soft_assignments_of_opencv_s_lab(random):
    spots = random.integers(0, 256, (8, 8, 3), np.uint8)
    lab = (cv2.cvtColor(spots, cv2.COLOR_RGB2Lab) - 128.0) / _SPREADS
    powers = np.exp(-np.square(lab[:, :, None] - _PALETTE).sum(axis=3) / 2)
    shares = (powers / powers.sum(axis=2, keepdims=True)).reshape(2, 4, 2, 4, -1).mean(axis=(1, 3))
    square = spots.repeat(3, axis=0).repeat(3, axis=1)
    assert_allclose(patch_colours(square, 2), shares.reshape(4, -1), atol=0.01)


def test_a_foveated_view_is_nine_pieces_of_pillow_s(random):
    """The middle is 192 pixels a side. The margins of 84 and 24 are shrunk three times more."""
    rgb = random.integers(0, 256, (240, 360, 3), np.uint8)
    across = itertools.pairwise([(0, 0), (25, 84), (199, 276), (224, 360)])
    down = itertools.pairwise([(0, 0), (9, 24), (215, 216), (224, 240)])
    view = square_view(rgb, 224, "foveated").astype(int)
    for ((left, x0), (right, x1)), ((top, y0), (bottom, y1)) in itertools.product(across, down):
        size, box = (right - left, bottom - top), (x0, y0, x1, y1)
        piece = Image.fromarray(rgb).resize(size, Image.Resampling.BICUBIC, box)
        errors = np.abs(view[top:bottom, left:right] - piece)
        assert errors.max() <= 1 and errors.mean() < 0.02
