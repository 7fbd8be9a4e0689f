"""Stored files: written whole or not at all, versioned, and free of pickle."""

import hashlib
import itertools
import json
import math
import os
import secrets
import shutil
import struct
import zipfile
import zlib
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from cuefuse.core.errors import InputError

FORMAT_VERSION = 4
_ATTRS = b"PANDAS_ATTRS"

Arrays = dict[str, np.ndarray]
#: Arrays to write. A list is stored as its blocks end to end, without holding a joined copy.
Blocks = Mapping[str, np.ndarray | list[np.ndarray]]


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
    # Not by the process's number, which threads share and nodes repeat.
    partial = path.with_name(f".partial-{secrets.token_hex(4)}-{path.name[-100:]}")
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
    check_version(path, version)
    return content


def write_arrays(
    path: Path, groups: Iterable[tuple[str, Blocks]], after: Path | None = None
) -> None:
    """Write groups of arrays to an npz file as `group/name`, one at a time. "" is the top.

    The file starts as a copy of `after`, if that is given.
    """
    with replacing(path) as partial:
        if after:
            shutil.copyfile(after, partial)
        else:
            groups = itertools.chain([("", {"format": np.array(FORMAT_VERSION)})], groups)
        with zipfile.ZipFile(partial, "a" if after else "w") as archive:
            for group, arrays in groups:
                for name, array in arrays.items():
                    _write_member(archive, f"{group}/{name}.npy".lstrip("/"), array)


def _write_member(
    archive: zipfile.ZipFile, name: str, array: np.ndarray | list[np.ndarray]
) -> None:
    # Members opened by name carry a fixed date, so equal arrays give equal files.
    with archive.open(name, "w", force_zip64=True) as file:
        _write_array(file, array)


def _write_array(file: IO[bytes], array: np.ndarray | list[np.ndarray]) -> None:
    if not isinstance(array, list):
        np.lib.format.write_array(file, np.asarray(array), allow_pickle=False)
        return
    dtype = np.result_type(*{block.dtype for block in array})
    shape = (sum(map(len, array)), *array[0].shape[1:])
    header = {"descr": dtype.str, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file, header)
    for block in array:
        file.write(np.asarray(block, dtype).tobytes())


def read_arrays(path: Path, group: str, only: Container[str] = ()) -> Arrays:
    """Read a group that `write_arrays` wrote, or `only` some of it, verifying checksums."""
    with _reading(path), path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
        check_version(path, int(archive["format"]))
        if group:
            members = {n.removeprefix(f"{group}/"): n for n in archive if n.startswith(f"{group}/")}
        else:
            members = {name: name for name in archive if "/" not in name and name != "format"}
        return {name: archive[n] for name, n in members.items() if not only or name in only}


def array_place(path: Path, member: str) -> tuple[int, tuple[int, ...], np.dtype]:
    """Return the first byte, the shape and the type of an array that was written in blocks."""
    with _reading(path), path.open("rb") as file, zipfile.ZipFile(file) as archive:
        start = archive.getinfo(f"{member}.npy").header_offset
        # A member's own header ends in the lengths of its name and of its extra field.
        file.seek(start + 26)
        file.seek(sum(struct.unpack("<2H", file.read(4))), os.SEEK_CUR)
        np.lib.format.read_magic(file)
        shape, _, dtype = np.lib.format.read_array_header_1_0(file)
        return file.tell(), shape, dtype


def read_spans(path: Path, member: str, ends: np.ndarray, rows: np.ndarray) -> Iterator[np.ndarray]:
    """Yield `array[ends[row] : ends[row + 1]]` for each row, passing over the array's checksum."""
    first, shape, dtype = array_place(path, member)
    stride = dtype.itemsize * math.prod(shape[1:])
    with path.open("rb") as file:
        for start, stop in zip(ends[rows].tolist(), ends[rows + 1].tolist(), strict=True):
            span = np.empty((stop - start, *shape[1:]), dtype)
            if os.preadv(file.fileno(), [span.data], first + start * stride) < span.nbytes:
                raise DamagedFileError(f"{path} changed while it was read.")
            yield span


def is_our_archive(path: Path) -> bool:
    """Tell by the first member's name, so that a file which is cut short still counts."""
    with path.open("rb") as file:
        start = file.read(40)
    return start[:4] == b"PK\3\4" and start[30:] == b"format.npy"


def verify_arrays(path: Path, group: str = "") -> None:
    with _reading(path), zipfile.ZipFile(path) as archive:
        for name in (name for name in archive.namelist() if name.startswith(group)):
            with archive.open(name) as member:
                while member.read(1 << 20):
                    pass


def write_parquet(path: Path, columns: Mapping[str, Any], attrs: Mapping[str, Any]) -> None:
    """Write a table. pandas reads `attrs` back as the frame's own."""
    import pyarrow as pa
    from pyarrow import parquet

    metadata = {_ATTRS: json.dumps({"format": FORMAT_VERSION, **attrs})}
    with replacing(path) as partial, partial.open("wb") as file:
        parquet.write_table(pa.table(columns, metadata=metadata), file, write_page_checksum=True)


def arrow_column(values: Sequence[str] | np.ndarray) -> Any:
    """Wrap ASCII texts, or a matrix's rows of floats. pyarrow's own conversion imports pandas."""
    import pyarrow as pa

    if isinstance(values, np.ndarray):
        kind, lengths = pa.list_(pa.float64()), np.full(len(values), values.shape[1])
        flat = pa.py_buffer(np.ascontiguousarray(values, float))
        data, children = [], [pa.Array.from_buffers(pa.float64(), values.size, [None, flat])]
    else:
        kind, lengths = pa.string(), np.array(list(map(len, values)))
        data, children = [pa.py_buffer("".join(values).encode("ascii"))], []
    offsets = pa.py_buffer(np.append(0, lengths.cumsum()).astype(np.int32))
    return pa.Array.from_buffers(kind, len(values), [None, offsets, *data], children=children)


def read_parquet(
    path: Path, names: Sequence[str] | None = None
) -> tuple[dict[str, list[Any]], dict[str, Any]]:
    """Return a table's columns and its attributes, without the cost of importing pandas."""
    from pyarrow import parquet

    with path.open("rb") as file, _reading(path, OSError):
        # In this thread alone. One of Arrow's that frees Python's bytes as the job exits aborts it.
        reader = parquet.ParquetFile(file, pre_buffer=False, page_checksum_verification=True)
        table = reader.read(names, use_threads=False)
        attrs = json.loads(table.schema.metadata[_ATTRS])
    check_version(path, attrs.pop("format"))
    return table.to_pydict(), attrs


class DamagedFileError(InputError):
    """A stored file that is cut short, altered, or not ours."""


@contextmanager
def _reading(path: Path, fault: type[Exception] = zipfile.BadZipFile) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (fault, zlib.error, ValueError, EOFError, KeyError) as error:
        raise DamagedFileError(f"{path} is damaged. Remove it and run again.") from error


def check_version(path: Path, version: int) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format {version}, and this cuefuse reads up to {FORMAT_VERSION}. "
            "Upgrade cuefuse."
        )
