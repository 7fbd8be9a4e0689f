import io

import imagecodecs
import numpy as np
import pytest
from numpy.testing import assert_allclose
from pydicom import Dataset, encaps, uid

from cuefuse.images.intensity import PixelRule
from cuefuse.images.loading import UnreadableImageError, load_image
from cuefuse.images.rasters import PixelSettings
from tests.images.test_loading import AS_IS, PICTURE

RAMP = np.arange(0, 4096, 16, dtype=np.uint16).reshape(16, 16)


def dicom(pixels, colours="MONOCHROME2", bits=None, packed=None, **tags):
    data = Dataset()
    data.SOPClassUID, data.SOPInstanceUID = uid.SecondaryCaptureImageStorage, "1.2.3"
    data.set_pixel_data(pixels, colours, bits or 8 * pixels.itemsize, generate_instance_uid=False)
    data.update(tags)
    if packed:
        data.file_meta.TransferSyntaxUID, encode = packed
        data.PixelData = encaps.encapsulate([encode(pixels)])
    data.save_as(file := io.BytesIO(), enforce_file_format=True)
    return file.getvalue()


def shown(content, **choice):
    return load_image(content, AS_IS, PixelRule(choice=PixelSettings(**choice))).astype(int)


def windowed(values, centre, width):
    """The standard's linear function, PS3.3 C.11.2.1.2."""
    return 255 * np.clip((values - (centre - 0.5)) / (width - 1) + 0.5, 0, 1)


@pytest.mark.parametrize(
    "packed",
    [
        None,
        (uid.JPEGLosslessSV1, lambda pixels: imagecodecs.ljpeg_encode(pixels, bitspersample=12)),
        (uid.JPEGLSLossless, imagecodecs.jpegls_encode),
    ],
)
def test_the_rescale_and_the_first_window_apply(packed):
    tags = {"RescaleSlope": 1, "RescaleIntercept": -1024}
    tags |= {"WindowCenter": [40, 500], "WindowWidth": [400, 2000]}
    expected = windowed(RAMP - 1024.0, 40, 400)
    assert_allclose(shown(dicom(RAMP, bits=12, packed=packed, **tags))[..., 0], expected, atol=1)
    assert_allclose(shown(dicom(RAMP, "MONOCHROME1", 12, **tags))[..., 0], 255 - expected, atol=1)
    own = shown(dicom(RAMP, bits=12, **tags), range=(0, 1000))[..., 0]
    assert_allclose(own, np.clip((RAMP - 1024.0) * 0.255, 0, 255), atol=1)


def test_without_a_window_its_declared_depth_applies():
    assert_allclose(shown(dicom(RAMP, bits=12))[..., 0], RAMP * (255 / 4095), atol=1)


def test_colour_and_frames():
    assert_allclose(shown(dicom(PICTURE, "RGB")), PICTURE)
    film = dicom(np.ascontiguousarray(PICTURE.transpose(2, 0, 1)))
    with pytest.raises(UnreadableImageError, match=r"3 frames.*pixels\.page"):
        shown(film)
    assert_allclose(shown(film, page=2), PICTURE[..., [1, 1, 1]])


@pytest.mark.parametrize("dtype", [np.int16, np.uint16])
def test_a_ct_without_a_window_is_refused_by_a_model_of_bytes(dtype):
    content = dicom((RAMP // 2).astype(dtype), RescaleSlope=1, RescaleIntercept=-1024)
    with pytest.raises(UnreadableImageError, match=r"run only from .* train with a pixels\.range"):
        shown(content)
    assert np.ptp(shown(content, range=(-1024, 1024))) > 250
