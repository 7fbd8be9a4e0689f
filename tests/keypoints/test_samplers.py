import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.ndimage import gaussian_filter

from cuefuse.keypoints.detectors import Blobs, HarrisLaplace, harris_response
from cuefuse.keypoints.foreground import Foreground
from cuefuse.keypoints.samplers import Grid, Mix
from cuefuse.steps.picture import Picture
from tests.stand_ins import At, apply


def as_rgb(grey):
    return np.repeat(np.rint(255 * grey).astype(np.uint8)[..., None], 3, axis=2)


def squared_radii(side=128):
    return np.square(np.mgrid[:side, :side] - side // 2).sum(axis=0)


def test_grid_scales_share_their_centres(rgb):
    frames = apply(Grid(step=5, bin_sizes=(4, 8)), rgb).frames
    small, large = ({(x, y) for x, y, s in frames if np.isclose(s, b / 3)} for b in (4, 8))
    assert large and large <= small


@pytest.mark.parametrize("radius", [5, 9, 14])
def test_disc_peaks_at_its_radius_over_root_two(radius):
    (frame,) = apply(Blobs(max_points=1), as_rgb(squared_radii() <= radius**2)).frames
    assert_allclose(frame[:2], 64, atol=0.5)
    assert_allclose(frame[2], radius / 2**0.5, rtol=0.08)


@pytest.mark.parametrize("dark", [False, True])
def test_gaussian_blob_peaks_at_its_deviation(dark):
    blob = np.exp(-squared_radii() / (2 * 6**2))
    (frame,) = apply(Blobs(max_points=1), as_rgb(1 - blob if dark else blob)).frames
    assert_allclose(frame[2], 6, rtol=0.06)


def test_harris_response_matches_its_definition(rgb):
    smooth = Picture(rgb).grey.level(0, 1)
    dy, dx = np.gradient(1.5 * smooth.astype(float))
    xx, xy, yy = (gaussian_filter(p, 1.4 * 1.5) for p in (dx * dx, dx * dy, dy * dy))
    literal, inner = xx * yy - xy**2 - 0.05 * (xx + yy) ** 2, np.s_[10:-10, 10:-10]
    assert_allclose(harris_response(smooth, 1.5)[inner], literal[inner], atol=0.01 * literal.max())


def test_straight_edge_is_neither_corner_nor_blob():
    edge = as_rgb(np.mgrid[:64, :64][1] > 30)
    assert harris_response(Picture(edge).grey.level(0, 0), 1.2).max() <= 0
    assert len(apply(Mix(samplers=(HarrisLaplace(), Blobs())), edge).frames) == 0


@pytest.mark.parametrize(
    ("ours", "theirs"), [(Blobs(), "dog"), (HarrisLaplace(max_points=150), "harris_laplace")]
)
def test_detectors_find_vlfeats_points(vlfeat, random, ours, theirs):
    grey = gaussian_filter(random.random((200, 200)), 3)
    grey = (grey - grey.min()) / np.ptp(grey)
    expected, found = vlfeat.detect(grey, theirs), apply(ours, as_rgb(grey)).frames
    expected = expected[expected[:, 2] > 2]
    distances = np.linalg.norm(expected[:, None, :2] - found[:, :2], axis=2)
    assert len(expected) > 20 and len(found) < 4 * len(expected)
    assert np.mean(distances.min(axis=1) < expected[:, 2]) > 0.7


@pytest.mark.parametrize("shape", [(1, 1), (2, 300), (40, 40)])
def test_flat_and_tiny_images_have_no_interest_points(shape):
    found = apply(Mix(samplers=(HarrisLaplace(), Blobs())), as_rgb(np.full(shape, 0.5)))
    assert found.frames.shape == (0, 3)


def test_samplers_get_their_shares_whatever_their_counts(rgb):
    mix = Mix(samplers=(Grid(), At(frames=((5, 5, 2),)), At(frames=())), shares=(1, 3, 4))
    weights = apply(mix, rgb).weights
    assert_allclose([weights[:-1].sum(), weights[-1]], [0.25, 0.75], rtol=1e-5)


def test_centre_weighs_by_a_gaussian(rgb):
    weights = apply(
        Mix(samplers=(At(frames=((48, 40, 2), (72, 40, 2))),), centre=0.25), rgb
    ).weights
    assert_allclose(weights[1] / weights[0], np.exp(-0.5), rtol=1e-5)


def disc_and_band(disc, ground):
    """A disc in the middle, which a band of the ground's colour crosses."""
    rgb = np.where(squared_radii(96)[..., None] < 30**2, disc, ground).astype(np.uint8)
    rgb[40:56] = ground
    return rgb


def test_foreground_goes_by_colour_not_by_place():
    points = At(frames=((48, 29, 2), (48, 48, 2), (5, 5, 2)))
    disc, band, corner = apply(
        Foreground(keypoints=points), disc_and_band((200, 0, 0), (0, 150, 0))
    ).weights
    assert_allclose([disc + band + corner, band], [1, corner], rtol=1e-3)
    # The ground fills the border, and its share of the middle's Gaussian; the disc is certain.
    gaussian = np.exp(-squared_radii(96) / (2 * (0.2 * 96) ** 2))
    share = np.average(disc_and_band((1, 1, 1), (0, 0, 0))[..., 0] == 0, weights=gaussian)
    assert_allclose(band / disc, (0.02 + (share / (share + 1)) ** 3) / 1.02, rtol=0.01)


@pytest.mark.parametrize(
    "rgb", [disc_and_band((200,) * 3, (50,) * 3), np.full((50, 60, 3), (9, 90, 200), np.uint8)]
)
def test_foreground_leaves_grey_and_flat_images_alone(rgb):
    grid = Grid(bin_sizes=(4,))
    assert_allclose(apply(Foreground(keypoints=grid), rgb).weights, apply(grid, rgb).weights, 1e-5)


def test_foreground_takes_an_image_without_keypoints():
    assert (
        len(apply(Foreground(keypoints=Grid()), np.array([[[9, 90, 200]]], np.uint8)).weights) == 0
    )
