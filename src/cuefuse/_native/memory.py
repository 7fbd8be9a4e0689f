"""Settings of the allocator and the garbage collector, for processes that are ours alone."""

import atexit
import ctypes
import gc
import platform
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3


def collect_rarely() -> None:
    """Numba's many lasting objects would be searched again and again while loading, and at exit."""
    gc.set_threshold(100_000)
    atexit.register(_freeze_at_exit)


def tune_memory() -> None:
    gc.freeze()
    collect_rarely()
    # glibc would give each image's arrays back, only to fault them in again for the next.
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_MMAP_THRESHOLD, 32 << 20)
        mallopt(_TRIM_THRESHOLD, 256 << 20)


def _freeze_at_exit() -> None:
    # Libraries that come with PyTorch count their objects at exit, and would report leaks.
    if "torch" in sys.modules:
        gc.unfreeze()
    else:
        gc.freeze()


def peak_megabytes() -> int:
    """Return this process's own peak on Linux, else 0. `getrusage` starts from the parent's."""
    status = Path("/proc/self/status")
    found = re.search(r"VmHWM:\s*(\d+)", status.read_text() if status.exists() else "")
    return round(int(found[1]) * 1024 / 1e6) if found else 0


@contextmanager
def without_collections() -> Iterator[None]:
    """For work that makes objects for each image, which would be searched over and over."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
