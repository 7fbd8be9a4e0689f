"""Refusing, before any long work, to overwrite files that cuefuse did not write."""

import os
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

from cuefuse.errors import InputError, listing

#: Tells from a regular file's content whether cuefuse wrote it.
IsOurs = Callable[[Path], bool]


def may_replace(path: Path, is_ours: IsOurs) -> bool:
    """Whether a path is free, or holds a file of ours."""
    return not os.path.lexists(path) or (path.is_file() and is_ours(path))


def check_outputs(paths: Iterable[Path], is_ours: IsOurs, remedy: str) -> None:
    """Refuse outputs that cannot be written, or that would replace a user's files."""
    paths = sorted(paths)
    for folder in dict.fromkeys(path.parent for path in paths):
        check_writable(folder, remedy)
    if theirs := [path for path in paths if not may_replace(path, is_ours)]:
        named = [f"the folder {path}" if path.is_dir() else str(path) for path in theirs]
        which = f" {named[0]}." if len(named) == 1 else f"{listing(named, 5)}\n "
        raise InputError(f"This would overwrite what cuefuse did not write:{which} {remedy}")


def check_writable(folder: Path, remedy: str) -> None:
    existing = next(each for each in (folder, *folder.absolute().parents) if os.path.lexists(each))
    if existing.is_file():
        raise InputError(f"A folder is needed, and {existing} is a file. {remedy}")
    try:
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        raise InputError(f"Cannot write to {existing}: {error.strerror}. {remedy}") from error
