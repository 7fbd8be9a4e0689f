"""The files in a cache, and which of them the work folder's results rest on."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from cuefuse import migrations
from cuefuse.jobs.record import CACHE, STAGES

_LISTS = "splits", "shards", "manifest", "objects", "training_images", "fingerprints"


class CachedFile(NamedTuple):
    path: Path
    dataset: str
    #: "lists", one of `STAGES`, or else "other", which is always needed.
    stage: str
    size: int
    is_needed: bool


def cached_files(results: Path) -> Iterator[CachedFile]:
    cache, artifacts = results / CACHE, (a for each in _records(results) for a in each["artifacts"])
    needed = {results / artifact["path"] for artifact in artifacts}
    datasets = {file.parent.name for file in cache.glob("*/inspected.*")}
    for path in filter(Path.is_file, sorted(cache.rglob("*"))):
        folder, *inner = path.relative_to(cache).parts
        dataset = folder if inner and folder in datasets else ""
        stage = _stage(inner) if dataset else "other"
        is_needed = stage == "other" or path in needed
        yield CachedFile(path, dataset, stage, path.stat().st_size, is_needed)


def _stage(parts: list[str]) -> str:
    if not parts[-1].endswith((".npz", ".parquet")):
        return "other"
    if parts[0].partition("-")[0] in _LISTS:
        return "lists"
    return parts[0] if parts[1:] and parts[0] in STAGES else "other"


def _records(results: Path) -> Iterator[dict[str, Any]]:
    """Yield each run's records: of its last finish, and the latest, which may be unfinished."""
    for file in results.glob("*/run.json"):
        yield from migrations.read_run_record(file)["plan"]["datasets"].values()
    for file in (results / CACHE).glob("_runs/*/datasets/[!.]*.json"):
        run = file.parents[1]
        # A run is over once its results, having been written, are removed. A linked cache may
        # serve other work folders too.
        has_ended = (run / "keys/results.json").exists() and not (results / run.name).exists()
        if not has_ended or (results / CACHE).is_symlink():
            yield migrations.read_dataset_record(file, results)
