"""Pictures for the report, as data URLs."""

import base64
import io
from pathlib import Path

import numpy as np
from PIL import Image

from cuefuse.images.loading import UnreadableImageError, WorkingSize, load_image
from cuefuse.results.outcomes import Dataset


def data_url(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def jpeg(rgb: np.ndarray) -> str:
    buffer = io.BytesIO()
    Image.fromarray(rgb).save(buffer, "JPEG", quality=85)
    return data_url(buffer.getvalue(), "jpeg")


def thumbnail(dataset: Dataset, row: int) -> str:
    """Return nothing if the file has gone since the run."""
    file = Path(dataset.description.root, dataset.images.paths[row])
    try:
        return jpeg(load_image(file, WorkingSize(160), dataset.pixel_rule))
    except UnreadableImageError:
        return ""


def patch_sheet(patches: np.ndarray) -> str:
    """Lay out (words, patches, side, side, 3) with a row for each word."""
    framed = np.pad(patches, [(0, 0), (0, 0), (1, 1), (1, 1), (0, 0)], constant_values=255)
    return jpeg(np.vstack([np.hstack(word) for word in framed]))
