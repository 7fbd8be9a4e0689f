"""Jobs on this machine as forks of one process that has imported their libraries."""

import multiprocessing
import os
import runpy
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any

Watch = Callable[[Any], AbstractContextManager[Any]]

# Starting a process also reads the others' exit codes, and a code that two threads read is lost.
_READING_EXIT_CODES = threading.Lock()


def start_fork_server() -> bool:
    """Let it import while the run is planned. Return whether jobs can be forked."""
    # Each fork imports the main module again, which would run a user's own script twice.
    main = Path(getattr(sys.modules["__main__"], "__file__", ""))
    if sys.platform != "linux" or "snakemake" not in (main.name, main.parent.name):
        return False
    from multiprocessing import forkserver

    command = ["snakemake.cli"] if main.name == "snakemake" else []
    forkserver.set_forkserver_preload(["cuefuse.app.warm_start", *command])
    # The temporary folder's path may be too long for a socket.
    with suppress(OSError):
        forkserver.ensure_running()
        return True
    return False


def run_forked(script: str, temporary_folder: str, watch: Watch) -> int | None:
    """Return the script's exit code. `watch` is entered with its process id while it runs."""
    context = multiprocessing.get_context("forkserver")
    process = context.Process(target=_run, args=(script, temporary_folder))
    with _READING_EXIT_CODES:
        process.start()
    with watch(process.pid):
        wait([process.sentinel])
    with _READING_EXIT_CODES:
        process.join()
    return process.exitcode


def _run(script: str, temporary_folder: str) -> None:
    os.environ["TMPDIR"] = tempfile.tempdir = temporary_folder
    runpy.run_path(script, run_name="__main__")
