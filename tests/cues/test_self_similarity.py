import numpy as np
import pytest
from numpy.testing import assert_allclose

from cuefuse.cues.self_similarity import SelfSimilarity, log_polar_bins
from cuefuse.keypoints.samplers import Grid
from tests.stand_ins import apply

CUE = SelfSimilarity(keypoints=Grid(step=20, bin_sizes=(1,)))
POINTS = np.array([[0, 0], [50, 33], [95, 79]])


@pytest.mark.parametrize(("channels", "radius"), [(1, 40), (3, 7)])
def test_matches_its_definition(rgb, channels, radius):
    planes, margin = rgb.transpose(2, 0, 1)[:channels].astype(float), radius + 2
    padded, bins = (
        np.pad(planes, ((0, 0), (margin,) * 2, (margin,) * 2), "reflect"),
        log_polar_bins(radius, 3, 10),
    )

    def literal(x, y):
        def difference(dx, dy):
            patch, other = (
                padded[:, y + radius + j :, x + radius + i :][:, :5, :5]
                for i, j in ((0, 0), (dx, dy))
            )
            return np.square(patch - other).sum()

        variance = max(
            900 * channels, *(difference(*d) for d in ((1, 0), (-1, 0), (0, 1), (0, -1)))
        )
        values = np.zeros(30)
        for row, column in np.argwhere(bins >= 0):
            likeness = np.exp(-difference(column - radius, row - radius) / variance)
            values[bins[row, column]] = max(values[bins[row, column]], likeness)
        return values / values.max()

    ours = SelfSimilarity(keypoints=Grid(), radius=radius).similarities(planes, POINTS)
    assert_allclose(ours, [literal(*point) for point in POINTS], atol=1e-5)


def test_rings_hold_the_stated_offsets():
    bins = log_polar_bins(40, 3, 10)
    counts = np.bincount(bins[bins >= 0]).reshape(3, 10)
    assert counts.sum(axis=1).tolist() == [20, 352, 4652] and counts.all()


def test_constant_image_is_like_itself_everywhere():
    assert (apply(CUE, np.full((50, 50, 3), 90, np.uint8)) == 63).all()


def test_vertical_stripes_match_in_the_vertical_bins(random):
    stripes = np.tile(random.integers(0, 256, 96), (1, 80, 1))
    vertical = np.unique(np.delete(log_polar_bins(40, 3, 10)[:, 40], 40))
    values = CUE.similarities(stripes, POINTS[1:2])[0]
    assert (values[vertical] == 1).all() and values.min() < 0.9


def test_inversion_and_offset_change_nothing(rgb):
    planes = rgb[None, ..., 0].astype(float)
    for changed in (255 - planes, planes + 17):
        assert_allclose(CUE.similarities(changed, POINTS), CUE.similarities(planes, POINTS))
