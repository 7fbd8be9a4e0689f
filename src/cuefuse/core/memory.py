"""Settings of the allocator and the garbage collector, for processes that are ours alone."""

import atexit
import ctypes
import gc
import platform
import sys

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3


def tune_memory() -> None:
    # Numba's many lasting objects would be searched again and again while loading, and at exit.
    gc.freeze()
    gc.set_threshold(100_000)
    atexit.register(_freeze_at_exit)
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
