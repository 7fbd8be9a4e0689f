"""Named groups of arrays in an npz file, free of pickle."""

import itertools
import os
import re
import shutil
import struct
import zipfile
from collections.abc import Container, Iterable, Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np

from cuefuse.storage.files import (
    FORMAT_VERSION,
    check_version,
    naming_damage,
    replacing,
)
from cuefuse.storage.spools import SpooledRows

Arrays = dict[str, np.ndarray]
#: Arrays to write. A list is stored as its blocks end to end, without holding a joined copy.
Blocks = Mapping[str, np.ndarray | list[np.ndarray] | SpooledRows]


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


def _write_member(archive: zipfile.ZipFile, name: str, array: Any) -> None:
    # Members opened by name carry a fixed date, so equal arrays give equal files.
    with archive.open(name, "w", force_zip64=True) as file:
        _write_array(file, array)


def _write_array(file: IO[bytes], array: np.ndarray | list[np.ndarray] | SpooledRows) -> None:
    shape: tuple[int, ...]
    if isinstance(array, SpooledRows):
        dtype, shape, blocks = np.dtype(np.uint8), (len(array), array.length), array.blocks()
    elif isinstance(array, list):
        dtype, blocks = np.result_type(*{block.dtype for block in array}), iter(array)
        shape = (sum(map(len, array)), *array[0].shape[1:])
    else:
        np.lib.format.write_array(file, np.asarray(array), allow_pickle=False)
        return
    header = {"descr": dtype.str, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file, header)
    for block in blocks:
        file.write(np.asarray(block, dtype).tobytes())


def read_arrays(path: Path, group: str, only: Container[str] = ()) -> Arrays:
    """Read a group that `write_arrays` wrote, or `only` some of it, verifying checksums."""
    with naming_damage(path), path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
        check_version(path, int(archive["format"]))
        if group:
            members = {n.removeprefix(f"{group}/"): n for n in archive if n.startswith(f"{group}/")}
        else:
            members = {name: name for name in archive if "/" not in name and name != "format"}
        return {name: archive[n] for name, n in members.items() if not only or name in only}


def array_place(path: Path, member: str) -> tuple[int, tuple[int, ...], np.dtype]:
    """Return the first byte, the shape and the type of an array that was written in blocks."""
    with naming_damage(path), path.open("rb") as file, zipfile.ZipFile(file) as archive:
        start = archive.getinfo(f"{member}.npy").header_offset
        # A member's own header ends in the lengths of its name and of its extra field.
        file.seek(start + 26)
        file.seek(sum(struct.unpack("<2H", file.read(4))), os.SEEK_CUR)
        np.lib.format.read_magic(file)
        shape, _, dtype = np.lib.format.read_array_header_1_0(file)
        return file.tell(), shape, dtype


def is_our_archive(path: Path) -> bool:
    """Tell by the first member's name, so that a file which is cut short or empty still counts."""
    with path.open("rb") as file:
        start = file.read(40)
    return not start or (start[:4] == b"PK\3\4" and start[30:] == b"format.npy")


def verify_arrays(path: Path, pattern: str = "") -> None:
    """Compare the checksums of the arrays whose names start with a regular expression."""
    with naming_damage(path), zipfile.ZipFile(path) as archive:
        for name in (name for name in archive.namelist() if re.match(pattern, name)):
            with archive.open(name) as member:
                while member.read(1 << 20):
                    pass


def member_prefix(path: Path, key: str) -> str:
    """Return what starts the names of one step's arrays, in a file that lists its `members`."""
    return f"member{read_arrays(path, '', ['members'])['members'].tolist().index(key) + 1}/"
