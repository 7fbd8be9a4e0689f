import numpy as np
import pytest
from numpy.testing import assert_allclose

from cuefuse.encoding.attention import Attention
from tests.stand_ins import GivenWords, batch, training, word_lists

SHAPE, COLOUR, OTHER = (GivenWords(name=name, size=2) for name in ("shape", "colour", "other"))
RED, BLUE = 0, 1


def encode(**settings):
    """Class A's image is three quarters red and B's three quarters blue."""
    colours = word_lists([RED, RED, RED, BLUE], [RED, BLUE, BLUE, BLUE])
    fitted = training([0, 1], shape=word_lists([0] * 4, [0] * 4), colour=colours, other=colours)
    seen = word_lists([RED, BLUE, RED])
    step = Attention(**{"words": SHAPE, "attend": (COLOUR,), "smoothing": 0} | settings)
    return batch(fitted, shape=word_lists([0, 0, 1]), colour=seen, other=seen).output(step)[0]


def test_worked_example():
    assert_allclose(encode(), [1 / 3, 1 / 4, 1 / 3, 1 / 12], rtol=1e-5)


@pytest.mark.parametrize("settings", [{"power": 2}, {"attend": (COLOUR, OTHER)}])
def test_a_power_of_two_is_the_same_cue_twice(settings):
    blocks = np.array([0.625, 0.5625, 0.625, 0.0625])
    assert_allclose(encode(**settings), blocks / blocks.sum(), rtol=1e-5)


def test_blocks_add_up_to_the_shape_histogram():
    assert_allclose(encode(smoothing=1).reshape(2, 2).sum(axis=0), [2 / 3, 1 / 3], rtol=1e-5)


def test_leaving_one_out_equals_fitting_on_the_others(random):
    shape, colour = (word_lists(*random.integers(0, 2, (6, 9))) for _ in range(2))
    step = Attention(words=SHAPE, attend=(COLOUR,), leave_one_out=True)
    # The others' labels differ only in the prior, which one image of each class more restores.
    y, rest = np.arange(6) % 2, np.arange(1, 6)
    others = training(y[rest], shape=shape[rest], colour=colour[rest])
    others.state(step)["prior"][:] = 0.5
    expected = batch(others, shape=shape[[0]], colour=colour[[0]]).output(step)[0]
    assert_allclose(training(y, shape=shape, colour=colour).output(step)[0], expected, rtol=1e-5)
