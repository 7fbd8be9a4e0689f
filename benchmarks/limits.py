"""The memory that the largest allowed images take, and the time to refuse what is past a limit."""

import json
import os
import struct
import subprocess
import sys
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
import pyarrow as pa
import tifffile
from PIL import Image
from pyarrow import parquet
from pydicom import Dataset, uid

from benchmarks.processes import CUEFUSE, measure

_LARGE, _COSTLY = (12_200, 12_200), (7_200, 7_200)
_READ = (
    "import sys; from cuefuse.images.loading import *; load_image(sys.argv[1], WorkingSize(400))"
)


def _ramp(shape: tuple[int, ...], dtype: type, top: float) -> np.ndarray:
    line = np.linspace(0, top, shape[1]).astype(dtype).reshape(-1, *[1] * len(shape[2:]))
    return np.broadcast_to(line, shape).copy()


def _dicom(file: Path) -> None:
    data = Dataset()
    data.SOPClassUID, data.WindowCenter, data.WindowWidth = uid.CTImageStorage, 900, 900
    data.RescaleSlope, data.RescaleIntercept = 1, -1024
    data.set_pixel_data(_ramp(_COSTLY, np.uint16, 4095), "MONOCHROME2", 12)
    data.save_as(file, enforce_file_format=True)


def _pillow(mode: str, size: tuple[int, int], **options: object) -> Callable[[Path], None]:
    return lambda file: Image.new(mode, size, 99).save(file, **options)


def _tiff(pixels: Callable[[], np.ndarray], **options: object) -> Callable[[Path], None]:
    return lambda file: tifffile.imwrite(file, pixels(), **options)


_IMAGES: dict[str, Callable[[Path], object]] = {
    "rgba.png": lambda f: Image.new("RGBA", _LARGE, (9, 9, 9, 99)).save(f, compress_level=1),
    "grey16.png": _pillow("I;16", _LARGE, compress_level=1),
    "rgba16.png": lambda f: cv2.imwrite(f, _ramp((*_COSTLY, 4), np.uint16, 65535)),
    "progressive_cmyk.jpg": _pillow("CMYK", _LARGE, progressive=True),
    "rgba16.tif": _tiff(lambda: _ramp((*_LARGE, 4), np.uint16, 65535) | 65535, photometric="rgb"),
    "double.tif": _tiff(lambda: _ramp(_LARGE, np.float64, 1)),
    "rgba.webp": _pillow("RGBA", _COSTLY, method=0),
    "rgba.jp2": _pillow("RGBA", _COSTLY),
    "ct.dcm": _dicom,
}


def largest_images(data: Path, work: Path) -> Iterator[tuple[str, str]]:
    work.mkdir(parents=True)
    for name, write in _IMAGES.items():
        write(work / name)
        usage = measure([sys.executable, "-c", _READ, name], work)
        (work / name).unlink()
        yield f"Reading the largest {name}", f"{usage.memory_gb:.2f} GB"


def _deep_folders(folder: Path) -> None:
    folder.mkdir()
    subprocess.run(["mkdir", "-p", "a/" * 1200], cwd=folder, check=True)


def _huge_picture(folder: Path) -> None:
    for name in "ab":
        (folder / name).mkdir(parents=True)
        header = struct.pack("<2sI4xIIiiHH24x", b"BM", 54, 54, 40, 60_000, 60_000, 1, 24)
        (folder / name / "1.bmp").write_bytes(header)


def _long_table(file: Path) -> None:
    file.touch()
    os.truncate(file, 10**9)


def _workbook(file: Path) -> None:
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(300_000_000))


def _repeating(n_rows: int, text: str) -> Callable[[Path], None]:
    column = pa.DictionaryArray.from_arrays(np.zeros(n_rows, np.int8), [text])
    return lambda file: parquet.write_table(pa.table({"path": column, "label": column}), file)


def refusals(data: Path, work: Path) -> Iterator[tuple[str, str]]:
    inputs: dict[str, Callable[[Path], object]] = {
        "1200 folders deep": _deep_folders,
        "3.6 billion pixels": _huge_picture,
        "1 GB.csv": _long_table,
        "unpacks to 300 MB.xlsx": _workbook,
        "nested a million deep.json": lambda file: file.write_text("[" * 10**6),
        "10,000 by 10,000.json": lambda f: f.write_text(json.dumps([{n: 1} for n in range(10**4)])),
        "30 million rows.parquet": _repeating(30_000_000, "a"),
        "unpacks to 200 GB.parquet": _repeating(100_000, "a" * 10**6),
    }
    work.mkdir(parents=True)
    for name, write in inputs.items():
        write(work / name)
        train = [CUEFUSE, "train", name, "--out", "m", "--preset", "fast"]
        usage = measure(["sh", "-c", '! "$@" 2>&1', "sh", *train], work)
        assert "limit" in usage.output or "too deeply" in usage.output, usage.output
        subprocess.run(["rm", "-r", work / name], check=True)
        yield f"Refusing {name}", f"{usage.seconds:.1f} s"


ALL = {"largest_images": largest_images, "refusals": refusals}
