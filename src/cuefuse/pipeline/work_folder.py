"""Whose the files in a results folder are. Only cuefuse's own are replaced."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from cuefuse.config.schema import Settings
from cuefuse.errors import InputError, listing
from cuefuse.migrations import format1
from cuefuse.pipeline.job import main_logger
from cuefuse.results.record import CACHE
from cuefuse.results.run import plan_path
from cuefuse.storage.files import DamagedFileError, read_json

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
    if theirs := sorted(_existing(folder, settings)):
        raise InputError(
            "This run would replace files that cuefuse did not write. Set name, or move them:"
            + listing(theirs, 5)
        )


def _existing(folder: Path, settings: Settings) -> Iterable[Path]:
    yield from filter(os.path.lexists, (folder / name for name in _RESULTS))
    names = {*settings.tables, *settings.figures, "summary", "differences", "compression"}
    names |= set(settings.locations)
    names |= {"suspects"} if settings.lists_suspects else set()
    names |= {"by_column"} if settings.scores_by_column else set()
    for inner in ("tables", "latex", "figures"):
        files = (folder / inner).glob("*")
        yield from (file for file in files if file.stem in names or file.stem.endswith("-size"))
