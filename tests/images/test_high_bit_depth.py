"""Files with more than 8 bits, more than 3 bands or more than one page."""

import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose
from PIL import Image

from cuefuse.datasets.folders import read_folders
from cuefuse.datasets.manifest import build_manifest
from cuefuse.images.intensity import PixelRule
from cuefuse.images.loading import UnreadableImageError, load_image
from cuefuse.images.rasters import PixelSettings
from cuefuse.migrations.format2 import PerFileRule
from tests.images.test_loading import AS_IS, PICTURE

DEEP, PLANES = PICTURE * np.uint16(257), PICTURE.transpose(2, 0, 1)
GREY = PICTURE[..., [0, 0, 0]]


def shown(path, **choice):
    return load_image(path, AS_IS, PixelRule(choice=PixelSettings(**choice))).astype(int)


def rule_of(folder, pictures, training=None, **choice):
    for index, pixels in enumerate(pictures):
        (folder / "ab"[index % 2]).mkdir(exist_ok=True)
        tifffile.imwrite(folder / "ab"[index % 2] / f"{index}.tif", pixels)
    manifest = build_manifest(read_folders(folder))
    return manifest.pixel_rule(PixelSettings(**choice), training or [True] * len(pictures))


@pytest.mark.parametrize(
    ("pixels", "options"),
    [
        (DEEP, {"photometric": "rgb", "byteorder": ">", "compression": "lzw"}),
        (DEEP.transpose(2, 0, 1), {"photometric": "rgb", "planarconfig": "separate"}),
        (DEEP, {"photometric": "minisblack", "planarconfig": "contig", "tile": (16, 16)}),
        (np.float32(PICTURE / 255), {"photometric": "rgb", "bigtiff": True}),
        (np.float16(PICTURE / 255), {"photometric": "rgb"}),
        (np.int16(DEEP // 2), {"photometric": "rgb"}),
        (np.dstack([DEEP, 0 * DEEP[..., 0] + 65535]), {"photometric": "rgb", "extrasamples": [1]}),
        (np.dstack([~DEEP, 0 * DEEP[..., 0]]), {"photometric": "separated"}),
        (np.asarray(Image.fromarray(PICTURE).convert("YCbCr")), {"photometric": "ycbcr"}),
        (PICTURE, {"photometric": "rgb", "compression": "jpeg", "subsampling": (1, 1)}),
    ],
)
def test_colour_tiff_in_any_layout(tmp_path, pixels, options):
    tifffile.imwrite(tmp_path / "a.tif", pixels, **options)
    assert_allclose(shown(tmp_path / "a.tif"), PICTURE, atol=3)


@pytest.mark.parametrize("mode", ["1", "L", "P", "LA", "RGBA", "CMYK", "LAB"])
def test_ordinary_tiff_as_pillow_shows_it(tmp_path, mode):
    image = Image.fromarray(PICTURE).convert(mode)
    image.save(tmp_path / "a.tif")
    for rule in (PixelRule(), PerFileRule()):
        assert_allclose(load_image(tmp_path / "a.tif", AS_IS, rule), image.convert("RGB"))


def test_white_is_zero(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", ~DEEP[..., 0], photometric="miniswhite")
    assert_allclose(shown(tmp_path / "a.tif"), GREY)


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.ppm"])
def test_twelve_bit_colour(tmp_path, name):
    cv2.imwrite(tmp_path / name, (PICTURE[..., ::-1] * (4095 / 255)).astype(np.uint16))
    rule = PixelRule(ranges={"integer": (0, 4095)})
    assert_allclose(load_image(tmp_path / name, AS_IS, rule), PICTURE, atol=1)
    assert load_image(tmp_path / name, AS_IS, PerFileRule()).max() in (15, 16)


@pytest.mark.parametrize(
    ("options", "setting"),
    [
        ({"photometric": "minisblack"}, "pixels.page"),
        ({"imagej": True, "metadata": {"axes": "ZYX"}}, "pixels.page"),
        ({"imagej": True, "metadata": {"axes": "CYX"}}, "pixels.bands"),
        ({"ome": True, "photometric": "minisblack", "metadata": {"axes": "CYX"}}, "pixels.bands"),
    ],
)
def test_a_stack_needs_a_setting(tmp_path, options, setting):
    tifffile.imwrite(file := tmp_path / "a.tif", PLANES, **options)
    with pytest.raises(UnreadableImageError, match=setting):
        shown(file)
    assert_allclose(shown(file, bands=[1, 2, 3]), PICTURE)
    second = {"page": 2} if setting == "pixels.page" else {"bands": 2}
    assert_allclose(shown(file, **second), PICTURE[..., [1, 1, 1]])
    assert_allclose(load_image(file, AS_IS, PerFileRule()), GREY)


@pytest.mark.parametrize("options", [{"planarconfig": "contig"}, {}])
def test_thirteen_bands(tmp_path, options):
    bands = np.dstack([0 * DEEP] * 3 + [DEEP, DEEP[..., :1]])
    tifffile.imwrite(file := tmp_path / "a.tif", bands, photometric="minisblack", **options)
    with pytest.raises(UnreadableImageError, match=r"13 bands.*pixels\.bands"):
        shown(file)
    with pytest.raises(UnreadableImageError, match="band 14, and it has 13"):
        shown(file, bands=14)
    assert_allclose(shown(file, bands="10,11,12"), PICTURE)


@pytest.mark.parametrize(
    ("spans", "dtype", "stray", "expected"),
    [
        ([(260, 400), (2600, 4000)], np.uint16, 4096, (0, 4095)),
        ([(260, 400), (2600, 4000)], np.uint16, 65535, (0, 4095)),
        ([(0, 0.5), (0.4, 1)], np.float32, 1.02, (0, 1)),
        ([(290, 300), (300, 310)], np.float32, np.nan, (290, 310)),
        ([(-1000, 0), (-200, 400)], np.int16, 3000, (-1000, 400)),
    ],
)
def test_one_range_serves_a_data_set(tmp_path, random, spans, dtype, stray, expected):
    pictures = [random.uniform(*span, (64, 64)).astype(dtype) for span in spans]
    pictures[1][0, 0] = stray
    rule = rule_of(tmp_path, pictures)
    assert list(rule.ranges.values()) == [expected]
    for pixels, span in zip(pictures, spans, strict=True):
        level = 255 * (np.mean(span) - expected[0]) / np.ptp(expected)
        assert load_image(pixels, AS_IS, rule, is_new=True).mean() == pytest.approx(level, abs=3)


def test_the_range_comes_from_training_images_or_the_user(tmp_path, random):
    pictures = [random.integers(0, top, (32, 32), np.uint16) for top in (1000, 60000)]
    assert rule_of(tmp_path, pictures, [True, False]).ranges == {"integer": (0, 1023)}
    assert rule_of(tmp_path, pictures, range="5,70").ranges == {"integer": (5, 70)}


def test_a_picture_outside_the_model_s_range_is_refused():
    with pytest.raises(ValueError, match="the model reads 290 to 310"):
        load_image(PICTURE / 255, AS_IS, PixelRule(ranges={"float": (290, 310)}), is_new=True)


def test_the_first_release_s_models_scale_each_file_by_itself():
    for white in (1.0, 255.0, 4095, 65535):
        pixels = (GREY * (white / 255)).astype(type(white))
        assert_allclose(load_image(pixels, AS_IS, PerFileRule()), GREY, atol=1)


@pytest.mark.parametrize("n_glints", [1, 3])
def test_a_glint_decides_no_range(tmp_path, random, n_glints):
    frames = random.integers(100, 401, (30, 32, 32), np.uint16)
    frames[:n_glints, :4, :4] = 65535
    assert rule_of(tmp_path, frames).ranges == {"integer": (100, 400)}


@pytest.mark.parametrize(
    ("dtype", "missing", "tag"),
    [
        (np.float32, np.finfo(np.float32).min, "-3.4028234663852886e+38"),
        (np.float32, -99.9, "-99.9"),
        (np.float32, np.finfo(np.float32).max, None),
        (np.int16, -9999, None),
        (np.uint16, 0, "0"),
        (np.uint16, 65535, "65535"),
    ],
)
def test_no_data_is_masked(tmp_path, random, dtype, missing, tag):
    values = random.uniform(1000, 1200, (32, 32)).astype(dtype)
    values[:20] = missing
    (tmp_path / "a").mkdir()
    tags = [(42113, "s", 0, tag, True)] if tag else []
    tifffile.imwrite(tmp_path / "a/gap.tif", values, extratags=tags)
    rule = rule_of(tmp_path, [values[20:], values[20:].T], [True] * 3)
    assert list(rule.ranges.values()) == [(1000, 1200)]
    grey = load_image(tmp_path / "a/gap.tif", AS_IS, rule)[..., 0]
    assert grey[:20].max() < 5 and np.allclose(grey[20:], (values[20:] - 1000) * 1.275, atol=1)


def test_a_page_with_gdals_mask_is_no_stack(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        tiff.write(DEEP, photometric="rgb", metadata=None)
        tiff.write(GREY[..., 0] < 250, photometric="mask", subfiletype=4, metadata=None)
    assert_allclose(shown(tmp_path / "a.tif"), np.where(GREY < 250, PICTURE, 20))


TWELVE = (PICTURE * (4095 / 255)).round().astype(np.uint16)


@pytest.mark.parametrize("pixels", [TWELVE, TWELVE[..., [0]]])
def test_a_declared_depth_serves_a_model_of_8_bits(tmp_path, pixels):
    expected, pixels = PICTURE if pixels.shape[2] == 3 else GREY, pixels.squeeze()
    assert_allclose(shown(imagecodecs.jpeg2k_encode(pixels, 0, bitspersample=12)), expected, atol=1)
    tifffile.imwrite(tmp_path / "a.tif", pixels, extratags=[(281, "H", 1, 4095, True)])
    assert_allclose(shown(tmp_path / "a.tif"), expected, atol=1)


def test_an_undeclared_depth_is_refused_and_the_named_setting_reads_it(tmp_path, rgb):
    with pytest.raises(UnreadableImageError, match=r"pixels\.range=0,4095"):
        shown(TWELVE)
    rule = rule_of(tmp_path, [rgb, PICTURE], range="0,4095")
    assert_allclose(load_image(TWELVE, AS_IS, rule), PICTURE)
    assert_allclose(load_image(PICTURE, AS_IS, rule), PICTURE)
    with pytest.raises(UnreadableImageError, match=r"pixels\.range"):
        load_image(DEEP, AS_IS, rule, is_new=True)


@pytest.mark.parametrize("extra", [0, 1, 2])
def test_a_fourth_band_of_data_is_not_lost(tmp_path, rgb, extra):
    bands = np.dstack([rgb, rgb[::-1, :, 0]])
    tifffile.imwrite(tmp_path / "a.tif", bands, photometric="rgb", extrasamples=[extra])
    with pytest.raises(UnreadableImageError, match=r"4 bands.*pixels\.bands"):
        shown(tmp_path / "a.tif")
    Image.fromarray(bands).save(tmp_path / "a.png")
    for name in ("a.tif", "a.png"):
        assert_allclose(shown(tmp_path / name, bands="4,1,2"), bands[..., [3, 0, 1]])


def test_transparency_is_mentioned(tmp_path, rgb):
    for name in "ab":
        (tmp_path / name).mkdir()
        Image.fromarray(np.dstack([rgb, rgb[..., ord(name) % 3]])).save(tmp_path / name / "1.png")
    assert "pixels.bands" in build_manifest(read_folders(tmp_path)).listing.notes[0]


def test_opencvs_tiff_with_opacity(tmp_path):
    cv2.imwrite(tmp_path / "a.tif", np.dstack([PICTURE[..., ::-1], GREY[..., 0] | 255]))
    assert_allclose(shown(tmp_path / "a.tif"), PICTURE)
