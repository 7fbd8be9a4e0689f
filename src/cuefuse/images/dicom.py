"""DICOM files, as a viewer shows them."""

import os
import warnings
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np

from cuefuse.errors import InputError
from cuefuse.images import rasters
from cuefuse.images.rasters import PixelSettings, Raster

MAX_MEGABYTES = 500
# pydicom would need further packages for these, which imagecodecs decodes.
_CODECS = {"51": "jpeg", "57": "jpeg", "70": "jpeg", "80": "jpegls", "81": "jpegls"}
_JPEG_SYNTAXES = "1.2.840.10008.1.2.4."

warnings.filterwarnings("ignore", module="pydicom")


def read_dicom(file: BinaryIO, choice: PixelSettings | None) -> Raster:
    """Apply the file's own window, unless `pixels.range` gives one for the whole data set."""
    import pydicom
    from pydicom.pixels import apply_color_lut

    if file.seek(0, os.SEEK_END) > MAX_MEGABYTES * 1e6:
        raise InputError(f"more than the limit of {MAX_MEGABYTES} MB for DICOM")
    file.seek(0)
    data = pydicom.dcmread(file, force=True)
    if "Rows" not in data:
        raise InputError("a DICOM file without a picture")
    rasters.check_size(data.Columns, data.Rows, rasters.MAX_COSTLY_PIXELS)
    n_frames, page = int(data.get("NumberOfFrames") or 1), choice.page if choice else None
    if (n_frames > 1 and not page) or (page or 1) > n_frames:
        raise InputError(f"it has {n_frames} frames; choose one with pixels.page")
    stored, size = _frame(data, (page or 1) - 1, n_frames), (data.Columns, data.Rows)
    # Its tables work in doubles.
    step = rasters.thinning(8 * stored.size)
    stored = stored[::step, ::step]
    if data.PhotometricInterpretation == "PALETTE COLOR":
        colours = apply_color_lut(stored, data)[..., :3]
        raster = Raster((colours >> 8 * (colours.itemsize - 1)).astype(np.uint8), size)
    elif stored.ndim == 3:
        raster = Raster(stored, size, declared=(0, 2**data.BitsStored - 1))
    else:
        raster = _grey(stored, data, (page or 1) - 1, is_windowed=not (choice and choice.range))
    raster = replace(raster, size=size)
    raster = rasters.with_bands(raster, choice and choice.model_copy(update={"page": None}))
    patient, study = (str(data.get(tag) or "") for tag in ("PatientID", "StudyInstanceUID"))
    return replace(raster, patient=patient, study=study)


def _frame(data: Any, index: int, n_frames: int) -> np.ndarray:
    from pydicom.encaps import get_frame
    from pydicom.pixels import pixel_array
    from pydicom.uid import ExplicitVRLittleEndian, ImplicitVRLittleEndian

    if "TransferSyntaxUID" not in data.file_meta:
        syntaxes = ExplicitVRLittleEndian, ImplicitVRLittleEndian
        data.file_meta.TransferSyntaxUID = syntaxes[data.original_encoding[0]]
    if not (codec := _CODECS.get(data.file_meta.TransferSyntaxUID.removeprefix(_JPEG_SYNTAXES))):
        return pixel_array(data, index=index)
    import imagecodecs

    shape = (data.Rows, data.Columns, data.SamplesPerPixel)[: 2 + (data.SamplesPerPixel > 1)]
    # Given its output, a decoder refuses a stream that declares another size.
    stored = np.empty(shape, np.uint8 if data.BitsStored <= 8 else np.uint16)
    frame = get_frame(data.PixelData, index, number_of_frames=n_frames)
    stored = getattr(imagecodecs, f"{codec}_decode")(frame, out=stored)
    spare = 16 - data.BitsStored
    return (stored.astype(np.int16) << spare) >> spare if data.PixelRepresentation else stored


def _grey(stored: np.ndarray, data: Any, index: int, is_windowed: bool) -> Raster:
    from pydicom.pixels import apply_modality_lut, apply_voi_lut

    # Enhanced files keep the same tags in groups, for all frames or for each.
    groups = [*data.get("SharedFunctionalGroupsSequence", [])]
    groups += data.get("PerFrameFunctionalGroupsSequence", [])[index : index + 1]
    for name in ("PixelValueTransformationSequence", "FrameVOILUTSequence"):
        for item in (item for group in groups for item in group.get(name, [])):
            data.update(item)
    bits = data.get("BitsStored", 32)
    ends = np.array([0, 2**bits - 1]) - (2 ** (bits - 1) if data.get("PixelRepresentation") else 0)
    is_padding = stored == data.get("PixelPaddingValue", np.nan)
    values = apply_modality_lut(rasters.without_no_data(stored, is_padding), data)
    declared = np.sort(apply_modality_lut(ends, data))
    if is_windowed and (data.get("WindowWidth") or data.get("VOILUTSequence")):
        given = np.rint(values).astype(int) if data.get("VOILUTSequence") else values
        shown, (black, white) = apply_voi_lut(given, data), _window_ends(data)
        values = np.rint(255 * (shown - np.float32(black)) / (white - black)).astype(np.uint8)
    elif values.dtype != np.uint8 and stored.dtype.kind != "f" and not (values % 1).any():
        values = values.astype(np.int32)
    is_negative = data.PhotometricInterpretation == "MONOCHROME1"
    return Raster(values[..., None], (0, 0), is_negative=is_negative, declared=tuple(declared))


def _window_ends(data: Any) -> tuple[float, float]:
    """Return what pydicom's window makes of the least and the greatest values."""
    from pydicom.pixels import apply_voi_lut

    if tables := data.get("VOILUTSequence"):
        return 0, 2 ** tables[0].LUTDescriptor[2] - 1
    with np.errstate(over="ignore"):
        return tuple(apply_voi_lut(np.array([-1e30, 1e30]), data))
