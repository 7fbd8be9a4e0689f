import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import gaussian_filter

from cuefuse import dense_sift
from cuefuse.cues.colour_sift import ColourSift
from cuefuse.cues.gradients import polar_gradient, pool_lattice, pool_points
from cuefuse.cues.sift import Sift
from cuefuse.images.loading import WorkingSize, load_image
from cuefuse.keypoints.samplers import Grid, Mix, lattices
from cuefuse.steps.picture import Picture
from tests.stand_ins import At, apply

KEYPOINTS = Mix(samplers=(Grid(step=9, bin_sizes=(4,)), At(frames=((40, 40, 3), (30, 35, 1.5)))))


def cosines(a, b):
    a, b = a.astype(float), b.astype(float)
    return (a * b).sum(axis=1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)


def orientation_planes(grey):
    dy, dx = np.gradient(grey.astype(float))
    angle = np.arctan2(dy, dx)[..., None] * 4 / np.pi
    return np.hypot(dx, dy)[..., None] * np.maximum(0, 1 - abs((angle - np.arange(8) + 4) % 8 - 4))


@given(st.integers(1, 7), st.integers(1, 9), st.integers(22, 40), st.integers(22, 40))
def test_grid_pooling_matches_its_definition(size, step, height, width):
    grey = np.random.default_rng(step).random((height, width), np.float32)
    (lattice,) = lattices(width, height, step, (size,))
    planes = np.pad(orientation_planes(grey), ((size, size), (size, size), (0, 0)), "edge")
    taps = np.arange(1 - size, size)
    triangle = np.outer(1 - abs(taps) / size, 1 - abs(taps) / size)
    window = [
        np.exp(-((taps - size * (i - 1.5)) ** 2) / (2 * (1.5 * size) ** 2)).mean() for i in range(4)
    ]
    literal = [
        window[i]
        * window[j]
        * np.tensordot(
            triangle, planes[np.ix_(y + (j + 1) * size + taps, x + (i + 1) * size + taps)], 2
        )
        for y, x, j, i in itertools.product(
            lattice.ys[[0, -1]], lattice.xs[[0, -1]], range(4), range(4)
        )
    ]
    pooled = pool_lattice(polar_gradient(grey, 0.0), lattice, 1.5)
    corners = pooled.reshape(len(lattice.ys), -1, 128)[np.ix_([0, -1], [0, -1])]
    assert_allclose(corners.reshape(-1, 8), literal, atol=2e-4 * size**2)


@given(st.floats(-5, 45), st.floats(0, 29), st.floats(0.8, 4))
def test_point_pooling_matches_its_definition(x, y, sigma):
    grey = np.random.default_rng(0).random((30, 40), np.float32)
    planes, literal = orientation_planes(grey), np.zeros((4, 4, 8))
    for row, column in np.ndindex(grey.shape):
        u, v = (column - x) / (3 * sigma), (row - y) / (3 * sigma)
        across, down = (np.maximum(0, 1 - abs(t - np.arange(4) + 1.5)) for t in (u, v))
        literal += (
            np.exp(-(u * u + v * v) / 8) * np.outer(down, across)[..., None] * planes[row, column]
        )
    pooled = pool_points(polar_gradient(grey, 0.0), np.array([[x, y, sigma]], np.float32))
    assert_allclose(pooled[0], literal.ravel(), atol=2e-3)


def test_constant_image_gives_zeros_on_the_stated_grid():
    frames, descriptors = dense_sift(np.full((32, 32), 0.3), step=2, bin_sizes=(4,))
    assert descriptors.shape == (100, 128) and not descriptors.any()
    assert_allclose(frames[0], (6, 6, 4 / 3))


def test_ramp_gives_the_worked_values_above_the_contrast_threshold():
    def middle(slope):
        ramp = slope * np.tile(np.arange(64.0), (64, 1))
        return dense_sift(ramp, step=24, bin_sizes=(4,))[1][4].reshape(4, 4, 8) / 512

    expected = np.full((4, 4), 0.2634)
    expected[::3, ::3] = 0.2048
    assert_allclose(middle(0.01)[..., 0], expected, atol=1e-3)
    assert not middle(0.01)[..., 1:].any()
    # Contrast is 0.860 times the slope.
    assert middle(0.005 / 0.855).any() and not middle(0.005 / 0.865).any()


def test_gain_and_offset_change_nothing(rgb):
    grey = Picture(rgb).grey.bands
    plain, changed = (dense_sift(g, min_contrast=0)[1] for g in (grey, 0.5 * grey + 0.2))
    assert_allclose(plain.astype(int), changed, atol=1)


def test_root_sift_is_the_root_of_the_l1_normalised_descriptor(rgb):
    plain, rooted = (dense_sift(rgb[..., 0], root=root)[1] for root in (False, True))
    assert cosines(rooted, np.sqrt(plain / plain.sum(axis=1, keepdims=True))).min() > 0.998


def assert_agrees(vlfeat, grey):
    for size in (4, 6, 8, 10):
        frames, ours = dense_sift(grey, step=6, bin_sizes=(size,))
        centres, theirs = vlfeat.dense_sift(
            gaussian_filter(grey, size / 6, mode="nearest"), 6, size
        )
        assert_array_equal(frames[:, :2], centres)
        assert cosines(ours[ours.any(axis=1)], theirs[ours.any(axis=1)]).mean() > 0.99


def test_dense_sift_agrees_with_vlfeat(vlfeat, rgb):
    assert_agrees(vlfeat, Picture(rgb).grey.bands)


def test_dense_sift_agrees_with_vlfeat_on_a_photo(vlfeat, data):
    photo = load_image(data / "flower17/jpg/image_0001.jpg", WorkingSize(689))
    assert_agrees(vlfeat, Picture(photo).grey.bands)


def test_sift_at_points_agrees_with_opencv(rgb):
    import cv2

    frames = ((48, 40, 2.0), (44, 38, 3.0))
    points = [cv2.KeyPoint(x, y, 2 * sigma, 0) for x, y, sigma in frames]
    theirs = cv2.SIFT_create().compute(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), points)[1]
    # OpenCV's angles turn the other way.
    theirs = theirs.reshape(-1, 16, 8)[..., -np.arange(8)].reshape(-1, 128)
    assert cosines(apply(Sift(keypoints=At(frames=frames)), rgb), theirs).min() > 0.95


def test_image_smaller_than_a_descriptor_has_none():
    frames, descriptors = dense_sift(np.zeros((8, 8)))
    assert (frames.shape, descriptors.shape) == ((0, 3), (0, 128))


@pytest.mark.parametrize("grey", [np.zeros((9, 9, 3)), np.full((9, 9), np.nan), np.zeros((0, 9))])
def test_dense_sift_refuses_what_is_no_grey_image(grey):
    with pytest.raises(ValueError, match="grey must be"):
        dense_sift(grey)


@pytest.mark.parametrize("space", ["opponent", "c", "hsv"])
def test_colour_sift_of_a_grey_image_is_plain_sift(rgb, space, monkeypatch):
    grey = rgb[..., [0, 0, 0]]
    shortcut = apply(ColourSift(keypoints=KEYPOINTS, space=space), grey)
    monkeypatch.setattr(Picture, "is_grey", False)
    descriptors = apply(ColourSift(keypoints=KEYPOINTS, space=space), grey)
    assert_allclose(shortcut.astype(int), descriptors, atol=1)
    assert not descriptors[:, :256].any()
    assert cosines(descriptors[:, 256:], apply(Sift(keypoints=KEYPOINTS), grey)).min() > 0.999
    assert not apply(ColourSift(keypoints=KEYPOINTS, space=space), 0 * grey).any()


def test_opponent_blocks_are_sift_of_the_opponent_channels(rgb):
    red, green, blue = rgb.transpose(2, 0, 1) / 255
    descriptors = apply(ColourSift(keypoints=Grid(step=9, bin_sizes=(4,))), rgb)
    for block, plane in enumerate([red - green, red + green - 2 * blue, red + green + blue]):
        literal = dense_sift(plane, 9, (4,), min_contrast=0)[1]
        assert cosines(descriptors[:, 128 * block :][:, :128], literal).min() > 0.999


def test_opponent_sift_ignores_gain_and_offset(rgb):
    cue = ColourSift(keypoints=KEYPOINTS, min_contrast=0)
    assert_allclose(apply(cue, rgb // 2).astype(int), apply(cue, rgb // 2 * 2 + 1), atol=1)


def test_c_sift_ignores_shading_where_opponent_sift_does_not(rgb):
    shaded = np.rint(rgb * (0.7 + 0.3 * np.sin(np.arange(96) / 4))[:, None]).astype(np.uint8)
    c, opponent = (
        cosines(
            *(
                apply(ColourSift(keypoints=KEYPOINTS, space=space, min_contrast=0), image)[:, :256]
                for image in (rgb, shaded)
            )
        ).mean()
        for space in ("c", "opponent")
    )
    assert c > 0.99 and opponent < 0.97


def test_hue_differences_wrap():
    hues = np.tile(np.array([0.99, 0.0, 0.01], np.float32), (3, 1))
    assert_allclose(2 * polar_gradient(hues, 1.0)[0, 1, 1], 0.02, atol=1e-6)
    assert_allclose(2 * polar_gradient(hues, 0.0)[0, 1, 1], 0.98, atol=1e-6)
