import colorsys
from typing import ClassVar

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from cuefuse.cues.colour_model import NAMES, memberships
from cuefuse.cues.colour_names import ColourNames, pool_names, read_table, table_rows
from cuefuse.cues.colour_statistics import ColourStatistics
from cuefuse.cues.hue import Hue, pixel_hues, pool_hues
from cuefuse.cues.joined import Joined
from cuefuse.cues.local import LocalCue
from cuefuse.cues.sift import Sift
from cuefuse.errors import InputError
from cuefuse.keypoints.samplers import Grid
from tests.stand_ins import At, apply

NOISE = np.random.default_rng(0).integers(0, 256, (40, 50, 3), np.uint8)
# No pixel lies on the edge of two hue bins, where rounding would decide.
NOISE = NOISE // 9 * 9 + np.array([0, 1, 3], np.uint8)
FRAMES = st.tuples(st.integers(0, 49), st.integers(0, 39), st.sampled_from([0.5, 1.5, 2.5, 10.5]))


def patch_pixels(x, y, sigma):
    """Yield the weight and colour of each sample of a patch of 6 sigma."""
    count = min(20, round(6 * sigma))
    offsets = (np.arange(count) + 0.5) / count - 0.5
    for v in offsets:
        for u in offsets:
            row, column = np.clip(
                np.floor(np.array([y, x]) + 6 * sigma * np.array([v, u]) + 0.5), 0, (39, 49)
            )
            yield np.exp(-(u * u + v * v) / (2 * 0.25**2)), NOISE[int(row), int(column)].astype(int)


def hue_of(rgb, frame=(10, 10, 2)):
    return pool_hues(*pixel_hues(rgb), np.array([frame], np.float32), 6.0)[0]


def uniform(colour):
    return np.full((20, 20, 3), colour, np.uint8)


@given(FRAMES)
def test_hue_matches_its_definition(frame):
    literal, light = np.zeros(36), 0
    for weight, (red, green, blue) in patch_pixels(*frame):
        first, second = (red - green) / 2**0.5, (red + green - 2 * blue) / 6**0.5
        literal[int(18 * (np.arctan2(second, first) / np.pi + 1)) % 36] += weight * np.hypot(
            first, second
        )
        light += weight * (red + green + blue)
    for _ in range(2):
        literal = (np.roll(literal, 1) + 2 * literal + np.roll(literal, -1)) / 4
    assert_allclose(hue_of(NOISE, frame), literal / (literal.sum() + light), atol=1e-5)


@pytest.mark.parametrize(
    ("colour", "centre"), [((255, 64, 0), 22), ((64, 255, 0), 31), ((0, 64, 255), 7)]
)
def test_hue_of_a_uniform_patch(colour, centre):
    expected = np.zeros(36)
    expected[centre - 2 : centre + 3] = 0.3703 * np.array([1, 4, 6, 4, 1]) / 16
    assert_allclose(hue_of(uniform(colour)), expected, atol=1e-4)


def test_hue_ignores_gain_and_loses_only_mass_to_white():
    plain, paler = hue_of(uniform((100, 30, 10))), hue_of(uniform((150, 80, 60)))
    assert_allclose(hue_of(uniform((200, 60, 20))), plain, atol=1e-6)
    assert_allclose(paler / paler.sum(), plain / plain.sum(), atol=1e-6)
    assert paler.sum() < plain.sum()


def test_black_has_no_hue_and_a_full_turn_wraps():
    assert not hue_of(uniform(0)).any()
    assert hue_of(uniform((0, 200, 100))).argmax() == 0


@pytest.mark.parametrize("root", [False, True])
def test_the_purest_hues_fit_seven_bits(root):
    colours = [np.rint(255 * np.array(colorsys.hsv_to_rgb(h / 24, 1, 1))) for h in range(24)]
    cue = Hue(keypoints=At(frames=((10, 10, 2),)), root=root)
    assert 115 < max(apply(cue, uniform(colour)).max() for colour in colours) < 128


@given(FRAMES)
def test_colour_names_match_their_definition(frame):
    table = np.random.default_rng(0).random((32768, 16), np.float32)
    weights, pixels = zip(*patch_pixels(*frame), strict=True)
    rows = [table[red // 8 + 32 * (green // 8) + 1024 * (blue // 8)] for red, green, blue in pixels]
    pooled = pool_names(table_rows(NOISE), table, np.array([frame], np.float32), 6.0)
    assert_allclose(pooled[0], np.average(rows, axis=0, weights=weights), atol=1e-5)


@pytest.mark.parametrize(
    ("colour", "name"),
    {
        (200, 30, 30): "red", (30, 90, 200): "blue", (0, 255, 0): "green", (255, 255, 0): "yellow",
        (139, 69, 19): "brown", (255, 128, 0): "orange", (128, 0, 128): "purple",
        (255, 150, 200): "pink", (0, 0, 0): "black", (128, 128, 128): "grey",
        (255, 255, 255): "white",
    }.items(),
)  # fmt: skip
def test_parametric_model_names_plain_colours(colour, name):
    assert memberships(np.array([colour]))[0, NAMES.index(name)] > 0.99
    descriptor = apply(ColourNames(keypoints=At(frames=((10, 10, 2),))), uniform(colour))
    assert descriptor.argmax() == NAMES.index(name)


def test_learned_table_gives_the_published_values(data):
    path = data / "colornames/w2c.mat"
    cue = ColourNames(keypoints=At(frames=((10, 10, 2),)), table=str(path))
    for colour, name, share in [
        ((255, 0, 0), "red", 0.494),
        ((0, 255, 0), "green", 0.744),
        ((0, 0, 255), "blue", 0.643),
        ((255, 255, 0), "yellow", 0.863),
        ((0, 0, 0), "black", 0.294),
        ((128, 128, 128), "grey", 0.465),
        ((255, 255, 255), "white", 0.575),
    ]:
        assert_allclose(apply(cue, uniform(colour))[0, NAMES.index(name)] / 127, share, atol=0.005)
    parametric = ColourNames(keypoints=Grid()).load()["table"]
    assert_allclose(np.mean(parametric.argmax(1) == read_table(path).argmax(1)), 0.836, atol=0.005)


def test_a_file_that_is_no_table_is_named(tmp_path):
    (tmp_path / "w2c.mat").write_text("<html>")
    with pytest.raises(InputError, match="not a readable w2c"):
        ColourNames(keypoints=Grid(), table=str(tmp_path / "w2c.mat")).check()


def test_colour_statistics_match_their_definition():
    cells = cv2.cvtColor(NOISE, cv2.COLOR_RGB2Lab)[8:32, 13:37].reshape(4, 6, 4, 6, 3).astype(float)
    literal = np.concatenate([cells.mean(axis=(1, 3)).ravel(), 2 * cells.std(axis=(1, 3)).ravel()])
    descriptor = apply(ColourStatistics(keypoints=At(frames=((24.5, 19.5, 2),))), NOISE)[0]
    assert_allclose(descriptor, literal, atol=0.51)


def test_colour_statistics_reach_past_the_border():
    descriptor = apply(ColourStatistics(keypoints=At(frames=((0, 19, 30),))), uniform(255))[0]
    assert descriptor.tolist() == [255, 128, 128] * 16 + [0] * 48


@pytest.mark.parametrize("beta", [0.3, 0.5, 0.8])
def test_early_fusion_weighs_unit_cues_by_beta(rgb, beta):
    cues = (Sift(keypoints=Grid()), ColourNames(keypoints=Grid(), root=True))
    shape, colour = np.split(apply(Joined(cues=cues, beta=beta), rgb).astype(float), [128], axis=1)
    ratio = np.linalg.norm(shape, axis=1) / np.linalg.norm(colour, axis=1)
    assert_allclose(ratio, beta / (1 - beta), rtol=0.05)


def test_early_fusion_needs_shared_keypoints():
    with pytest.raises(ValueError, match="same keypoints"):
        Joined(cues=(Sift(keypoints=Grid()), Hue(keypoints=Grid(step=3))))


def test_a_cue_that_returns_fractions_is_refused(rgb):
    class Mean(LocalCue):
        gain: float
        dimension: ClassVar = 3

        def describe(self, image, part):
            return np.tile(self.gain * image.picture.rgb.mean(axis=(0, 1)), (len(part.frames), 1))

    assert apply(Mean(keypoints=Grid(), gain=1), rgb).dtype == np.uint8
    for gain in (1 / 255, 9, -1):
        with pytest.raises(ValueError, match="whole numbers from 0 to 255"):
            apply(Mean(keypoints=Grid(), gain=gain), rgb)
