"""One run at a time in a work folder."""

from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from cuefuse.errors import InputError
from cuefuse.pipeline.job import main_logger
from cuefuse.storage.files import check_writable


def take_lock(folder: Path, name: str) -> BaseFileLock:
    """Wait for a lock that ends with this process. Snakemake's own would outlive a killed run."""
    remedy = "If it is another user's work folder, choose your own with --workdir or --directory."
    for inner in ("", ".snakemake", "results", "results/_cache"):
        check_writable(folder / inner, remedy)
    (folder / ".snakemake").mkdir(parents=True, exist_ok=True)
    file = (folder / ".snakemake" / f"cuefuse-{name}.lock").resolve()
    # One for the process, which may hold this workflow as several modules.
    lock = FileLock(file, thread_local=False, is_singleton=True)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        main_logger.warning("cuefuse: Waiting for another run in %s to end.", folder.resolve())
        lock.acquire(poll_interval=0.5)
    except PermissionError as error:
        raise InputError(f"Cannot write to {file}: {error.strerror}. {remedy}") from error
    except NotImplementedError:
        main_logger.warning(
            "cuefuse: This file system has no locks; start no second run in the folder."
        )
    return lock
