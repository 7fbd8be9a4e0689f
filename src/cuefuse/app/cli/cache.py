"""`cuefuse cache`: megabytes by data set and stage, and removing the files that no result needs."""

import argparse
import itertools
from contextlib import suppress
from pathlib import Path

from cuefuse.app.work_folder import take_lock
from cuefuse.errors import InputError
from cuefuse.jobs.record import CACHE, STAGES
from cuefuse.results.cache_usage import CachedFile, cached_files
from cuefuse.text import aligned


def main(options: argparse.Namespace) -> int:
    results = options.workdir / "results"
    if not (results / CACHE).is_dir():
        raise InputError(
            f"{options.workdir} has no results/{CACHE}. Give a work folder, such as MODEL.work."
        )
    lock = take_lock(options.workdir, "run") if options.clean else None
    found = list(cached_files(results))
    print("\n".join("   ".join(row) for row in aligned(_rows(found), n_left=2)))
    spare = [file for file in found if not file.is_needed]
    amount = f"{len(spare)} files, {_megabytes(spare)} MB"
    if not lock:
        print(f"--clean would remove {amount}." if spare else "The results need all of it.")
        return 0
    for file in spare:
        _remove(file.path, results)
    lock.release()
    print(f"Removed {amount}.")
    return 0


def _rows(found: list[CachedFile]) -> list[list[str]]:
    def place(file: CachedFile) -> tuple[bool, str, int]:
        return not file.dataset, file.dataset, ("lists", *STAGES, "other").index(file.stage)

    groups = (list(some) for _, some in itertools.groupby(sorted(found, key=place), place))
    named = [*(((some[0].dataset, some[0].stage), some) for some in groups), (("all", ""), found)]
    return [["data set", "stage", "files", "MB", "not needed, MB"]] + [
        [*names, str(len(some)), _megabytes(some), _megabytes([f for f in some if not f.is_needed])]
        for names, some in named
    ]


def _megabytes(some: list[CachedFile]) -> str:
    return f"{sum(file.size for file in some) / 1e6:,.1f}"


def _remove(path: Path, results: Path) -> None:
    """Take a file's log and benchmark with it, and its folder if that is left empty."""
    log = results / "_logs" / path.relative_to(results / CACHE)
    for file in (path, log.with_suffix(".log"), log.with_suffix(".tsv")):
        file.unlink(missing_ok=True)
        with suppress(OSError):
            file.parent.rmdir()
