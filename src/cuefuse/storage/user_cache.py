"""The cache that serves several work folders. Nothing fails if it cannot be written."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from cuefuse.home import user_cache

MAX_DESCRIPTOR_GIGABYTES = 5


def outputs_folder() -> Path:
    """Return where networks' outputs are cached."""
    return user_cache() / "descriptors"


def update_cache(change: Callable[[], object]) -> None:
    """Make a change as the cache's only writer."""
    with suppress(OSError, NotImplementedError):
        user_cache().mkdir(parents=True, exist_ok=True)
        with FileLock(user_cache() / ".lock"):
            change()


def add_to_cache(file: Path, write: Callable[[Path], object]) -> None:
    """Add a file of network outputs, and drop the oldest ones beyond the limit."""

    def add() -> None:
        # They are made from the user's images, which others on the machine may not see.
        outputs_folder().mkdir(exist_ok=True)
        outputs_folder().chmod(0o700)
        write(file)

    update_cache(add)
    trim_cache()


def trim_cache() -> None:
    """Remove what killed runs left half written, and the oldest descriptors beyond the limit."""

    def trim() -> None:
        for file in user_cache().rglob(".partial-*"):
            file.unlink()
        room, files = MAX_DESCRIPTOR_GIGABYTES * 1e9, outputs_folder().glob("*/*.npz")
        for file in sorted(files, key=os.path.getmtime, reverse=True):
            if (room := room - file.stat().st_size) < 0:
                file.unlink()

    if user_cache().is_dir():
        update_cache(trim)
