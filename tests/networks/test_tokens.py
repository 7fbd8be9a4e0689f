import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cuefuse.config.registry import from_settings
from cuefuse.errors import InputError
from cuefuse.keypoints.samplers import CentralTiling, Tiling
from cuefuse.networks.pooling import PooledTokens
from cuefuse.networks.tokens import ClassToken, MiddleLayers, Network, PatchTokens
from cuefuse.steps.picture import Picture
from cuefuse.steps.roles import ImageContext
from tests.stand_ins import At

NETWORK = Network(side=56, width=6, patch=14, revision="r", centre=True, middle_layers=True)


@pytest.fixture
def described(rgb, random):
    picture = Picture(rgb)
    picture.results[NETWORK.key] = random.integers(60, 200, (2 * 23, 6), np.uint8)
    return ImageContext(picture, {}), picture.results[NETWORK.key]


def test_a_keypoint_gets_the_token_of_its_patch(described):
    image, tokens = described
    centres = PatchTokens(network=NETWORK, keypoints=Tiling(divisions=(4,)))
    assert_array_equal(image.output(centres), tokens[1:17])
    # The picture is 96 wide and 80 high.
    points = At(frames=[(0, 0, 1), (95, 0, 1), (24, 19, 9), (23, 20, 9), (120, 90, 1)])
    found = image.output(PatchTokens(network=NETWORK, keypoints=points))
    assert_array_equal(found, tokens[[1, 4, 2, 5, 16]])


def test_pooled_tokens_match_their_definition(described):
    image, tokens = described
    halves = [tokens[0] - 128.0, np.mean(tokens[1:17] - 128.0, axis=0)]
    literal = np.concatenate([half / np.sqrt(2 * half @ half) for half in halves])
    assert_allclose(image.output(PooledTokens(network=NETWORK)), literal, atol=1e-6)


def test_the_central_view_has_its_own_rows_and_places(described):
    image, tokens = described
    cells = CentralTiling(divisions=(4,))
    found = image.output(PatchTokens(network=NETWORK, keypoints=cells, centre=True))
    assert_array_equal(found, tokens[24:40])
    # The square is 70 pixels wide, and starts at (13, 5).
    assert_allclose(image.output(cells).frames[[0, -1], :2] + 0.5, [(21.75, 13.75), (74.25, 66.25)])
    assert len(image.output(NETWORK.sampler).weights) == len(tokens)


def test_class_token_and_middle_layers_are_their_rows(described):
    image, tokens = described
    steps = {ClassToken: [0], MiddleLayers: [*range(17, 23), *range(40, 46)]}
    for kind, rows in steps.items():
        values = tokens[rows].ravel() - 128.0
        assert_allclose(image.output(kind(network=NETWORK)), values / np.linalg.norm(values), 1e-5)


@pytest.mark.parametrize(
    "step", [{"type": "middle_layers"}, {"type": "class_token", "centre": True}]
)
def test_rows_that_the_network_does_not_keep_are_refused(step):
    with pytest.raises(InputError, match="its network needs"):
        from_settings(step | {"network": {"type": "network"}})


def test_further_rows_leave_a_dictionary_s_key_alone():
    networks = Network(), Network(centre=True, middle_layers=True), Network(side=112)
    keys = [PatchTokens(network=each, keypoints=Tiling()).key for each in networks]
    assert keys[0] == keys[1] != keys[2] and networks[0].key != networks[1].key
