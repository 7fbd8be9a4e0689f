import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from cuefuse.images.loading import WorkingSize
from cuefuse.networks.pixels import square_view

SIDES = st.integers(1, 300)


def noise(width, height):
    return np.random.default_rng(width).integers(0, 256, (height, width, 3), np.uint8)


@given(SIDES, SIDES)
def test_a_graph_scales_to_the_working_size_as_opencv_does(width, height):
    rgb, size = noise(width, height), WorkingSize(97)
    found, expected = size._replace(least_side=1).scale(rgb), size.scale(rgb)
    # A side that would end in exactly a half may round either way.
    if found.shape != expected.shape:
        assert 2 * 97 * min(width, height) % max(width, height) == 0 or 1 in (width, height)
    else:
        assert np.abs(found.astype(int) - expected).max() <= 1


@given(SIDES, SIDES)
def test_a_squeezed_view_is_opencv_s_whichever_axes_grow(width, height):
    expected = cv2.resize(rgb := noise(width, height), (56, 56), interpolation=cv2.INTER_AREA)
    errors = np.abs(square_view(rgb, 56, "squeezed").astype(int) - expected)
    if min(width, height) >= 56:
        assert errors.max() <= 1
    else:
        # Where a border falls exactly on an old one, OpenCV's rounding may take the pixel before.
        rows, columns = (np.arange(56) * length % 56 > 0 for length in (height, width))
        assert not errors[np.ix_(rows, columns)].any()
