"""`cuefuse cache`: megabytes by data set and stage, and removing the files that no result needs."""

import argparse
import itertools
import sys
from contextlib import suppress
from pathlib import Path

from cuefuse.errors import InputError
from cuefuse.pipeline.lock import take_lock
from cuefuse.results.cache_usage import STAGES, Holding, holdings
from cuefuse.results.run import CACHE
from cuefuse.text import aligned


def main(options: argparse.Namespace) -> int:
    results = options.workdir / "results"
    if not (results / CACHE).is_dir():
        raise InputError(
            f"{options.workdir} has no results/{CACHE}. Give a work folder, such as MODEL.work."
        )
    # As in jobs, users' steps may lie in the work folder.
    sys.path.append(str(options.workdir.absolute()))
    lock = take_lock(options.workdir, "run") if options.clean else None
    found = list(holdings(results))
    print("\n".join("   ".join(row) for row in aligned(_rows(found), n_left=2)))
    spare = [holding for holding in found if not holding.is_needed]
    amount = f"{len(spare)} files, {_megabytes(spare)} MB"
    if not lock:
        print(f"--clean would remove {amount}." if spare else "The results need all of it.")
        return 0
    for holding in spare:
        _remove(holding.path, results)
    lock.release()
    print(f"Removed {amount}.")
    return 0


def _rows(found: list[Holding]) -> list[list[str]]:
    def place(holding: Holding) -> tuple[bool, str, int]:
        return not holding.dataset, holding.dataset, (*STAGES, "other").index(holding.stage)

    groups = (list(some) for _, some in itertools.groupby(sorted(found, key=place), place))
    named = [*(((some[0].dataset, some[0].stage), some) for some in groups), (("all", ""), found)]
    return [["data set", "stage", "files", "MB", "not needed, MB"]] + [
        [*names, str(len(some)), _megabytes(some), _megabytes([h for h in some if not h.is_needed])]
        for names, some in named
    ]


def _megabytes(some: list[Holding]) -> str:
    return f"{sum(holding.size for holding in some) / 1e6:,.1f}"


def _remove(path: Path, results: Path) -> None:
    """Take a file's log and benchmark with it, and its folder if that is left empty."""
    log = results / "_logs" / path.relative_to(results / CACHE)
    for file in (path, log.with_suffix(".log"), log.with_suffix(".tsv")):
        file.unlink(missing_ok=True)
        with suppress(OSError):
            file.parent.rmdir()
