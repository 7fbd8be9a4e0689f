"""Stored files: written whole or not at all, versioned, and free of pickle."""

import hashlib
import json
import os
import zipfile
import zlib
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from cuefuse.core.errors import InputError

FORMAT_VERSION = 1

Arrays = dict[str, np.ndarray]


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


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` if no error is raised."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{os.getpid()}-{path.name}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8", errors="backslashreplace")


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    write_text(path, json.dumps({"format": FORMAT_VERSION, **content}))


def read_json(path: Path) -> dict[str, Any]:
    with _reading(path):
        content = json.loads(path.read_bytes())
        version = content.pop("format")
    _check_version(path, version)
    return content


def write_arrays(path: Path, groups: Iterable[tuple[str, Mapping[str, np.ndarray]]]) -> None:
    """Write named groups of arrays to an npz file as `group/name`, one group at a time."""
    with replacing(path) as partial, zipfile.ZipFile(partial, "w") as archive:

        def add(name: str, array: np.ndarray) -> None:
            # Members opened by name carry a fixed date, so equal arrays give equal files.
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(array), allow_pickle=False)

        add("format", np.array(FORMAT_VERSION))
        for group, arrays in groups:
            for name, array in arrays.items():
                add(f"{group}/{name}", array)


def read_arrays(path: Path, group: str, only: Container[str] = ()) -> Arrays:
    """Read a group that `write_arrays` wrote, or `only` some of it, verifying checksums."""
    with _reading(path), path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
        _check_version(path, int(archive["format"]))
        names = [n.partition("/")[2] for n in archive if n.startswith(f"{group}/")]
        return {name: archive[f"{group}/{name}"] for name in names if not only or name in only}


class DamagedFileError(InputError):
    """A stored file that is cut short, altered, or not ours."""


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, KeyError) as error:
        raise DamagedFileError(f"{path} is damaged. Remove it and run again.") from error


def _check_version(path: Path, version: int) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format {version}, and this cuefuse reads up to {FORMAT_VERSION}. "
            "Upgrade cuefuse."
        )
