import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from cuefuse.networks.tiles import TilePatches, TileTokens
from cuefuse.networks.tokens import Network
from tests.networks.tiny import save_tiny_network
from tests.stand_ins import apply

GRID = TilePatches(side=224, patch=14)


@pytest.mark.parametrize(
    ("size", "counts"),
    [((224, 224), (1, 1)), ((512, 512), (2, 2)), ((500, 1250), (1, 3)), ((2000, 1250), (5, 3))],
)
def test_tiles_are_near_the_image_s_own_resolution(size, counts):
    assert GRID.counts(*size) == counts


@given(st.integers(1, 900), st.integers(1, 900), st.integers(1, 30))
def test_patches_cover_any_image_evenly_within_the_stated_number_of_tiles(width, height, most):
    grid = TilePatches(side=56, patch=14, most=most)
    assert np.prod(grid.counts(width, height)) <= most
    frames = apply(grid, np.zeros((height, width, 3), np.uint8)).frames
    for places, length in ((frames[:, 0], width), (frames[:, 1], height)):
        centres = np.unique(places) + 0.5
        assert_allclose(centres, (np.arange(len(centres)) + 0.5) * length / len(centres), atol=1e-3)


def test_each_patch_has_the_token_of_the_tile_in_which_it_lies_furthest_inside(tmp_path, rgb):
    network = Network(model=save_tiny_network(tmp_path), side=56, floats=True)
    step, states = TileTokens(network=network, shrink=1), {network.key: network.convert()}
    rgb = cv2.resize(rgb, (112, 84))
    tokens = apply(step, rgb, states).reshape(6, 8, -1)
    for row, column in np.ndindex(6, 8):
        top = min((0, 2), key=lambda start: abs(start + 1.5 - row))
        left = min((0, 2, 4), key=lambda start: abs(start + 1.5 - column))
        tile = rgb[14 * top :, 14 * left :][:56, :56]
        alone = apply(network, tile, states)[1:].reshape(4, 4, -1)
        assert_array_equal(tokens[row, column], alone[row - top, column - left])
