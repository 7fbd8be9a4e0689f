import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from cuefuse.cues.colour_sift import ColourSift
from cuefuse.cues.gradients import polar_gradient, pool_points
from cuefuse.cues.orientation import dominant_angles, pool_turned
from cuefuse.cues.sift import Sift
from cuefuse.keypoints.samplers import Grid
from tests.cues.test_sift import cosines
from tests.stand_ins import At, apply

POLAR = polar_gradient(np.random.default_rng(0).random((40, 50), np.float32), 0.0)


def literal(x, y, sigma, angle):
    rows, columns = np.indices(POLAR.shape[1:])
    offset = ((columns - x) + 1j * (rows - y)) * np.exp(-1j * np.pi / 4 * angle) / (3 * sigma)
    weights = POLAR[0] * np.exp(-(abs(offset) ** 2) / 8)
    histogram = np.zeros((4, 4, 8))
    for j, i, t in np.ndindex(4, 4, 8):
        turn = (POLAR[1] - angle - t + 4) % 8 - 4
        distances = abs(offset.imag - j + 1.5), abs(offset.real - i + 1.5), abs(turn)
        histogram[j, i, t] = (weights * np.maximum(1 - np.array(distances), 0).prod(axis=0)).sum()
    return histogram.ravel()


@given(st.floats(0, 49), st.floats(0, 39), st.floats(1, 3), st.floats(0, 7.99))
def test_turned_histograms_follow_their_formula(x, y, sigma, angle):
    frames = np.array([[x, y, sigma]], np.float32)
    (pooled,) = pool_turned(POLAR, frames, np.array([angle], np.float32))
    assert_allclose(pooled, literal(x, y, sigma, angle), atol=1e-3)
    unturned = pool_turned(POLAR, frames, np.zeros(1, np.float32))
    assert_allclose(unturned, pool_points(POLAR, frames), atol=1e-3)


@given(st.floats(0, 8))
def test_a_ramp_s_angle_is_its_slope_s(angle):
    y, x = np.indices((30, 30), np.float32)
    ramp = x * np.float32(np.cos(np.pi / 4 * angle)) + y * np.float32(np.sin(np.pi / 4 * angle))
    (found,) = dominant_angles(polar_gradient(ramp, 0.0), np.array([[15, 15, 2]], np.float32))
    assert abs((found - angle + 4) % 8 - 4) < 0.02


@pytest.mark.parametrize("kind", [Sift, ColourSift])
def test_points_turn_with_the_image_and_grids_stay_upright(rgb, kind):
    turned = cv2.warpAffine(rgb, cv2.getRotationMatrix2D((48, 40), 50, 1), (96, 80))

    def likeness(upright):
        cue = kind(keypoints=At(frames=((48, 40, 2.0),)), upright=upright)
        return cosines(apply(cue, rgb), apply(cue, turned))[0]

    assert likeness(upright=False) > 0.98 and likeness(upright=True) < 0.8
    assert_array_equal(*(apply(kind(keypoints=Grid(), upright=u), rgb) for u in (True, False)))


def test_turned_sift_agrees_with_opencv(rgb):
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    points, theirs = cv2.SIFT_create(contrastThreshold=0.01).detectAndCompute(grey, None)
    frames = tuple((*point.pt, point.size / 2) for point in points)
    ours = apply(Sift(keypoints=At(frames=frames), upright=False), rgb)
    # OpenCV's angles turn the other way, and it also keeps a point's lesser directions.
    theirs = theirs.reshape(-1, 16, 8)[..., -np.arange(8)].reshape(-1, 128)
    assert len(points) > 20 and np.median(cosines(ours, theirs)) > 0.95
