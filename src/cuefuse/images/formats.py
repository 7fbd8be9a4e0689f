"""Which files are pictures, whether or not we can read them."""

import importlib
import importlib.util
from pathlib import Path

from PIL import Image

# Named, because Pillow would hand some other formats to outside programs.
FORMATS = ["JPEG", "PNG", "BMP", "WEBP", "GIF", "PPM", "JPEG2000", "AVIF"]
TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
RAW = {".arw", ".cr2", ".cr3", ".crw", ".dng", ".nef", ".nrw", ".orf", ".pef", ".raf", ".raw"}
RAW |= {".rw2", ".srw", ".x3f", ".3fr", ".iiq"}
HEIF = {".heic", ".heif", ".hif"}
_READ = ".avif .bmp .dcm .dicom .gif .j2k .jfif .jp2 .jpe .jpeg .jpg .pbm .pgm .png .pnm .ppm"
_READ += " .tif .tiff .webp"
_NOT_READ = ".bpg .czi .dds .dm3 .dm4 .dpx .exr .fits .jxl .jxr .lif .mha .mrc .nd2 .nii .nrrd"
_NOT_READ += " .pcx .pfm .psd .qoi .svg .tga .xcf"
SUFFIXES = {*_READ.split(), *_NOT_READ.split(), *RAW, *HEIF}
# Those that Pillow does not know: OpenEXR, Radiance, JPEG XL, JPEG XR, GIMP, and microscopes'.
_OTHER_STARTS = (b"v/1\x01", b"#?RADIANCE", b"#?RGBE", b"\xff\x0a", b"\0\0\0\x0cJXL", b"II\xbc")
_OTHER_STARTS += (b"gimp xcf", b"ZISRAW", b"\xda\xce\xbe\x0a", b"NRRD0")  # type: ignore[assignment]
HEIF_BRANDS = (b"ftypheic", b"ftypheix", b"ftyphevc", b"ftypmif1", b"ftypmsf1")
# Pillow also opens videos, data and icons.
_NO_PICTURES = ("MPEG", "HDF5", "BUFR", "GRIB", "ICO", "CUR", "ICNS")

if importlib.util.find_spec("pillow_heif"):
    importlib.import_module("pillow_heif").register_heif_opener()
    FORMATS.append("HEIF")


def is_dicom(start: bytes) -> bool:
    """Tell by the first 132 bytes. Old files lack the preamble, and open with a tag of group 8."""
    return start[128:132] == b"DICM" or (start[:2] == b"\x08\0" and start[3:4] == b"\0")


def is_picture(path: Path) -> bool:
    """Tell images from other files by the name, or else by the first bytes."""
    name = path.name.lower()
    is_named = path.suffix.lower() in SUFFIXES or name.endswith(".nii.gz")
    # Opening a pipe would wait for ever. A link to nothing is a lost photo.
    if not path.is_file():
        return is_named and not path.exists()
    if is_named or name.endswith("~") or name == "dicomdir":
        return is_named
    try:
        with path.open("rb") as file:
            start = file.read(132)
            if start[128:] == b"DICM" or start[4:12] in HEIF_BRANDS:
                return True
            return start.startswith(_OTHER_STARTS + TIFF_STARTS) or (
                Image.open(file).format not in _NO_PICTURES
            )
    except Image.DecompressionBombError:
        return True
    except Exception:
        return False
