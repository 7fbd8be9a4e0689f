"""Short hashes, by which steps, images and stored files are named."""

import hashlib
import json
from pathlib import Path
from typing import Any


def digest(*parts: Any) -> str:
    """Return a short hash of values that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def file_digest(path: Path) -> str:
    """Return a short hash of a file's bytes."""
    with path.open("rb") as file:
        return stream_digest(file)


def stream_digest(file: Any) -> str:
    file.seek(0)
    return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def array_digest(*arrays: Any) -> str:
    """Return a short hash of NumPy arrays' types, shapes and values."""
    return digest([(a.dtype.str, a.shape, hashlib.sha256(a.tobytes()).hexdigest()) for a in arrays])
