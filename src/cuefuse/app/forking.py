"""Jobs on this machine as forks of one process that has imported their libraries."""

import multiprocessing
import os
import runpy
import sys
import tempfile
from contextlib import suppress
from multiprocessing.process import BaseProcess
from pathlib import Path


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


def forked(script: str, temporary_folder: str) -> BaseProcess:
    context = multiprocessing.get_context("forkserver")
    process = context.Process(target=_run, args=(script, temporary_folder))
    process.start()
    return process


def _run(script: str, temporary_folder: str) -> None:
    os.environ["TMPDIR"] = tempfile.tempdir = temporary_folder
    runpy.run_path(script, run_name="__main__")
