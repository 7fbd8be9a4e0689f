import io
import struct
import zlib

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageCms, ImageOps, PngImagePlugin

from cuefuse.errors import InputError
from cuefuse.images.intensity import PixelRule
from cuefuse.images.loading import (
    UnreadableImageError,
    WorkingSize,
    detached,
    load_image,
    load_sized,
    save_image,
)
from cuefuse.migrations.format2 import PerFileRule
from cuefuse.model.trained import several

AS_IS = WorkingSize(4096, enlarge=False)
BLOCKS = np.array([[(200, 30, 30), (30, 160, 60)], [(20, 40, 220), (250, 250, 250)]], np.uint8)
PICTURE = BLOCKS.repeat(32, axis=0).repeat(48, axis=1)


def centres(rgb):
    return rgb[16::32, 24::48].astype(int)


@pytest.mark.parametrize(
    ("name", "kind", "mode"),
    [
        ("a.JPG", "JPEG", "RGB"),
        ("a.jpg", "JPEG", "CMYK"),
        ("a.png", "PNG", "P"),
        ("a.png", "PNG", "RGBA"),
        ("a.tif", "TIFF", "CMYK"),
        ("a.bmp", "BMP", "RGB"),
        ("a.webp", "WEBP", "RGB"),
        ("a.gif", "GIF", "P"),
        ("a.ppm", "PPM", "RGB"),
        ("really-png.jpg", "PNG", "RGB"),
    ],
)
def test_formats_show_the_same_picture(tmp_path, name, kind, mode):
    Image.fromarray(PICTURE).convert(mode, palette=Image.Palette.ADAPTIVE).save(
        tmp_path / name, kind
    )
    assert_allclose(centres(load_image(tmp_path / name, AS_IS)), BLOCKS, atol=4)


@pytest.mark.parametrize(
    ("name", "dtype", "white"),
    [
        ("a.pgm", np.uint8, 255),
        ("a.png", np.uint16, 65535),
        ("a.pgm", np.uint16, 65535),
        ("a.tif", np.uint16, 65535),
        ("a.tif", np.float32, 1),
    ],
)
def test_grey_of_any_depth(tmp_path, name, dtype, white):
    Image.fromarray((PICTURE[..., 0] * (white / 255)).astype(dtype)).save(tmp_path / name)
    assert_allclose(centres(load_image(tmp_path / name, AS_IS)), BLOCKS[..., [0, 0, 0]], atol=1)


def test_transparency_shows_white(tmp_path):
    marks = 255 * np.eye(4, dtype=np.uint8)
    Image.fromarray(np.dstack([0 * marks] * 3 + [marks])).save(tmp_path / "a.png")
    assert_array_equal(load_image(tmp_path / "a.png", AS_IS)[..., 0], 255 - marks)


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.webp"])
def test_white_marks_on_a_clear_ground_show_over_black(tmp_path, name):
    marks = 255 * np.eye(4, dtype=np.uint8)
    Image.fromarray(np.dstack([marks | 255] * 3 + [marks])).save(tmp_path / name, lossless=True)
    assert_array_equal(load_image(tmp_path / name, AS_IS)[..., 0], marks)


def test_a_png_with_megabytes_of_metadata(tmp_path):
    (about := PngImagePlugin.PngInfo()).add_itxt("XML:com.adobe.xmp", "x" * 3_000_000, zip=True)
    Image.fromarray(PICTURE).save(tmp_path / "a.png", pnginfo=about)
    assert_array_equal(load_image(tmp_path / "a.png", AS_IS), PICTURE)


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_a_huge_picture_is_thinned_and_keeps_its_size(tmp_path, monkeypatch, name):
    monkeypatch.setattr("cuefuse.images.rasters._LARGEST_BYTES", 9000)
    monkeypatch.setattr("cuefuse.images.rasters._THINNED_BYTES", 7000)
    Image.fromarray(PICTURE).save(tmp_path / name)
    rgb, size = load_sized(tmp_path / name, AS_IS)
    assert size == (96, 64) and np.array_equal(rgb, PICTURE[::2, ::2])


def test_a_faulty_colour_profile_is_ignored(tmp_path):
    lab = ImageCms.ImageCmsProfile(ImageCms.createProfile("LAB")).tobytes()
    for profile in (b"nonsense", lab):
        Image.fromarray(PICTURE).save(tmp_path / "a.png", icc_profile=profile)
        assert (load_image(tmp_path / "a.png", AS_IS) == PICTURE).all()


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif"])
def test_rotation_tag_is_obeyed(tmp_path, name):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(PICTURE)).save(tmp_path / name, exif=exif)
    assert_allclose(centres(load_image(tmp_path / name, AS_IS)), BLOCKS, atol=4)


@pytest.mark.parametrize(
    ("size", "shape"),
    [
        ((8, 8), (400, 400)),
        ((20, 4000), (400, 2)),
        ((8000, 6000), (300, 400)),
        ((9000, 1), (1, 400)),
    ],
)
def test_any_size_reaches_the_working_size(tmp_path, size, shape):
    Image.new("L", size).save(tmp_path / "a.jpg")
    assert load_image(tmp_path / "a.jpg", WorkingSize(400)).shape == (*shape, 3)


def png_declaring(width, height):
    def chunk(kind, body):
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    header = struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", b"")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.jpg", b"", "empty file"),
        ("a.jpg", b"<html></html>", "not an image"),
        ("a.png", png_declaring(100_000, 100_000), "limit of 150,000,000 pixels"),
        ("a.png", png_declaring(16_000, 10_000), "limit of 150,000,000 pixels"),
        ("a.HEIC", b"\0\0\0\x18ftypheic", "pillow-heif"),
        ("a.CR2", b"II*\0", "export it as JPEG"),
    ],
)
def test_unreadable_files_are_named_with_the_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UnreadableImageError, match=f"{name}: .*{cause}"):
        load_image(tmp_path / name, AS_IS)


@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
def test_truncated_file_is_refused_even_at_a_glance(tmp_path, rgb, name):
    Image.fromarray(rgb).save(tmp_path / name)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-600])
    with pytest.raises(UnreadableImageError, match="truncated"):
        load_image(tmp_path / name, WorkingSize(8))


def test_arrays_of_any_type_are_the_same_picture():
    for pixels in (
        PICTURE / 255,
        PICTURE.astype(int),
        PICTURE.astype(float),
        PICTURE * np.uint16(257),
    ):
        assert (load_image(pixels, AS_IS) == PICTURE).all()
    with pytest.raises(InputError, match="shape"):
        load_image(np.zeros((7, 40, 50)), AS_IS)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_every_orientation_as_pillow_has_it(tmp_path, name, orientation):
    exif, image = Image.Exif(), Image.fromarray(PICTURE)
    exif[0x0112] = image.getexif()[0x0112] = orientation
    Image.fromarray(PICTURE).save(tmp_path / name, exif=exif)
    upright = np.asarray(ImageOps.exif_transpose(image))
    assert_array_equal(load_image(tmp_path / name, AS_IS), upright)
    with Image.open(tmp_path / name) as opened:
        assert_array_equal(load_image(opened, AS_IS), upright)


def test_rotation_beside_a_resolution_written_as_text(tmp_path):
    entries = struct.pack("<HHII", 0x0112, 3, 1, 6) + struct.pack("<HHI4s", 0x011A, 2, 3, b"72")
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + entries + bytes(4)
    Image.fromarray(np.rot90(PICTURE)).save(tmp_path / "a.jpg", exif=exif)
    assert_allclose(centres(load_image(tmp_path / "a.jpg", AS_IS)), BLOCKS, atol=4)


def test_a_profile_counts_by_its_colours_and_not_by_its_name(tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    for profile, expected in ((srgb, BLOCKS), (swapped + b"with sRGB Transfer", BLOCKS[..., ::-1])):
        Image.fromarray(PICTURE).save(tmp_path / "a.png", icc_profile=profile)
        assert_allclose(centres(load_image(tmp_path / "a.png", AS_IS)), expected, atol=1)


def test_whatever_holds_a_picture_in_memory(tmp_path):
    palette = Image.fromarray(PICTURE).quantize(4)
    palette.save(tmp_path / "a.png")
    content = (tmp_path / "a.png").read_bytes()
    for source in (palette, content, io.BytesIO(content), PICTURE.transpose(2, 0, 1)):
        (one,) = several([source] if isinstance(source, np.ndarray) else source)
        assert_array_equal(load_image(one, AS_IS), PICTURE)
    assert several(PICTURE.tolist()) == [PICTURE.tolist()]
    assert len(several(np.zeros((5, 9, 9)))) == 5
    with pytest.raises(ValueError, match="one colour image or several grey"):
        several(PICTURE.transpose(2, 0, 1))


@pytest.mark.parametrize("rule", [PixelRule(), PerFileRule()])
@pytest.mark.parametrize("pixels", [(PICTURE / 255 - 0.45) / 0.22, PICTURE / 127.5 - 1])
def test_standardised_floats_are_refused(rule, pixels):
    with pytest.raises(ValueError, match="not normalised"):
        load_image(pixels, AS_IS, rule, is_new=True)


def test_a_stream_is_read_from_its_start(tmp_path):
    Image.fromarray(PICTURE).save(stream := io.BytesIO(), "PNG")
    for source in (stream, stream, detached(stream), save_image(stream, tmp_path / "0")):
        assert (load_image(source, AS_IS) == PICTURE).all()


def test_heif_under_another_name_is_told_its_plug_in(tmp_path, monkeypatch):
    monkeypatch.setattr("cuefuse.images.formats.FORMATS", ["JPEG"])
    (tmp_path / "1.jpg").write_bytes(content := b"\0\0\0\x18ftypheic\0\0\0\0mif1heic" + bytes(99))
    for source in (tmp_path / "1.jpg", content):
        with pytest.raises(UnreadableImageError, match="pillow-heif"):
            load_image(source, AS_IS)


@pytest.mark.parametrize(
    ("shape", "wanted"),
    [((4000, 3000), (360, 270)), ((500, 1250), (259, 648)), ((100, 2000), (100, 2000))],
)
def test_shrinking_stops_at_the_least_side(shape, wanted, tmp_path):
    Image.new("RGB", shape).save(file := tmp_path / "a.jpg")
    assert load_image(file, WorkingSize(360, least_side=259)).shape[1::-1] == wanted


def test_a_jpeg_is_decoded_at_no_less_than_the_least_side(tmp_path):
    stripes = np.broadcast_to(np.arange(1600) // 4 % 2 * 255, (1600, 1600)).astype(np.uint8)
    Image.fromarray(stripes).save(file := tmp_path / "a.jpg", quality=95)
    assert load_image(file, WorkingSize(200)).std() < 5
    assert load_image(file, WorkingSize(200, least_side=800)).std() > 100
