"""The files in a cache, and which of them the work folder's results rest on."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from cuefuse.errors import InputError
from cuefuse.pipeline import files
from cuefuse.pipeline.box_files import every_box_file
from cuefuse.results.record import DatasetPlan
from cuefuse.results.run import CACHE
from cuefuse.storage.files import read_json

#: What a data set's folder holds that a run can make again, in the pipeline's order.
STAGES = (
    *("lists", "networks", "keypoints", "descriptors", "samples", "dictionaries", "encodings"),
    *("pyramids", "compressed", "choices", "classes", "scores", "fitted", "models", "insights"),
    *("boxes", "windows"),
)


class Holding(NamedTuple):
    path: Path
    dataset: str
    #: One of `STAGES`, or else "other", which is always needed.
    stage: str
    size: int
    is_needed: bool


def holdings(results: Path) -> Iterator[Holding]:
    cache, needed = results / CACHE, set[str]()
    for run, content in _plans(results):
        try:
            needed.update(_paths(DatasetPlan.from_json(content)))
        except InputError as error:
            raise InputError(f"Cannot tell what the run '{run}' needs: {error}") from error
    for path in sorted(cache.rglob("*")):
        if path.is_file():
            folder, *inner = path.relative_to(cache).parts
            is_dataset = bool(inner) and (cache / folder / "inspected.parquet").exists()
            stage = _stage(inner) if is_dataset else "other"
            is_needed = stage == "other" or "/".join([folder, *inner]) in needed
            yield Holding(path, folder * is_dataset, stage, path.stat().st_size, is_needed)


def _stage(parts: list[str]) -> str:
    if not parts[-1].endswith((".npz", ".parquet")):
        return "other"
    if parts[0] in ("splits", "shards") or parts[0].startswith(
        ("manifest-", "objects-", "fingerprints-")
    ):
        return "lists"
    return parts[0] if parts[1:] and parts[0] in STAGES else "other"


def _plans(results: Path) -> Iterator[tuple[str, dict]]:
    """Yield each run's plans: those of its last finish, and the latest, which may be unfinished."""
    for record in results.glob("*/run.json"):
        datasets = read_json(record).get("plan", {"datasets": {}})["datasets"]
        yield from ((record.parent.name, content) for content in datasets.values())
    for file in (results / CACHE).glob("_runs/*/datasets/[!.]*.json"):
        run = file.parents[1]
        # A run is over once its results, having been written, are removed. A linked cache may
        # serve other work folders too.
        has_ended = (run / "keys/results.json").exists() and not (results / run.name).exists()
        if not has_ended or (results / CACHE).is_symlink():
            yield run.name, read_json(file)


def _paths(plan: DatasetPlan) -> Iterator[str]:
    yield from (
        plan.manifest_path,
        plan.uncorrected.manifest_path,
        plan.objects_path,
        plan.fingerprints_path,
    )
    yield from map(plan.split_path, plan.first_splits)
    yield from (*map(plan.split_path, plan.every_split), *map(plan.shard_path, plan.shards))
    for file in files.every_file(plan, every_box_file(plan)):
        yield file.path
        if isinstance(file, files.Scores):
            yield file.fitted_path
        if isinstance(file, files.Models):
            yield file.insights_path
