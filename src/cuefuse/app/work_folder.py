"""A work folder: one run at a time, and no file replaced that cuefuse did not write."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from cuefuse.config.schema import Settings
from cuefuse.errors import InputError
from cuefuse.jobs.context import main_logger
from cuefuse.jobs.record import CACHE, plan_path
from cuefuse.migrations import format1
from cuefuse.storage.files import DamagedFileError, read_json
from cuefuse.storage.overwriting import check_outputs, check_writable

_RESULTS = ["scores.csv", "class_scores.csv", "choices.csv", "predictions.parquet", "run.json"]
_RESULTS += ["manifest.parquet", "summary.txt", "report.html", "model.cuefuse", "claims.md"]
_RESULTS += ["training_images.npz"]


def check_results_are_ours(results: Path, settings: Settings, configs: list[str]) -> None:
    """Refuse to replace a user's files, and say so before replacing another config's."""
    folder, last = results / settings.name, None
    with suppress(OSError, DamagedFileError, AttributeError, TypeError):
        last = read_json(folder / "run.json")
    if last and "settings" in last:
        before = last["settings"]
        origins = (last.get("configs", configs), configs), (before["images"], settings.images)
        if any(a != b for a, b in origins) or set(before["experiments"]) != set(
            settings.experiments
        ):
            source = ", ".join([*last.get("configs", []), *filter(None, [before["images"]])])
            main_logger.warning(
                f"cuefuse: {folder} holds the results of another config ({source or 'the demo'}), "
                "which this run replaces. Set name to keep both."
            )
        return
    # A run that was killed has left no record yet.
    if (results / plan_path(settings.name)).exists() or format1.has_run_in(results / CACHE):
        return
    check_outputs(_existing(folder, settings), lambda _: False, "Set name, or move them.")


def _existing(folder: Path, settings: Settings) -> Iterable[Path]:
    yield from filter(os.path.lexists, (folder / name for name in _RESULTS))
    names = {*settings.tables, *settings.figures, "summary", "differences", "compression"}
    names |= set(settings.locations)
    names |= {"suspects"} if settings.lists_suspects else set()
    names |= {"by_column"} if settings.scores_by_column else set()
    for inner in ("tables", "latex", "figures"):
        files = (folder / inner).glob("*")
        yield from (file for file in files if file.stem in names or file.stem.endswith("-size"))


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
