"""Format 1 has a run's plan in `_cache/runs/`, and its intermediates in `_cache/STAGE/`.

Of those, the dictionaries are carried over, since they may be frozen. The rest is computed again.
"""

import itertools
from pathlib import Path
from typing import Any

from cuefuse.hashing import digest
from cuefuse.migrations.old_steps import OldSteps, dictionaries
from cuefuse.storage.files import read_json

Json = dict[str, Any]


def has_run_in(cache: Path) -> bool:
    """Whether a run of this format was begun here, even if it never finished."""
    return (cache / "runs").is_dir()


def with_plan(record: Json, results: Path) -> Json:
    file, settings = results / f"_cache/runs/{record['key']}.json", record["settings"]
    run = read_json(file) if file.exists() else {"sizes": {}, "datasets": {}}
    stored = {
        task: f"_cache/dictionaries/{job.stem}.npz"
        for job in sorted(results.glob("_cache/jobs/dictionaries/[!.]*.json"))
        for task in read_json(job)["tasks"]
    }
    sizes = [[side, enlarge] for side in set(_sides(settings)) for enlarge in (True, False)]
    datasets = {name: _dataset(name, old, stored, sizes) for name, old in run["datasets"].items()}
    settings["split"] = settings["split"] and settings["split"] | {"redraw": False}
    plan = {"settings": settings, "sizes": run["sizes"], "datasets": datasets}
    return record | {"plan": plan}


def _sides(settings: Json) -> list[int]:
    """Return every `image_size` in the settings, since a dictionary's own was not recorded."""
    inner = (
        side for value in settings.values() if isinstance(value, dict) for side in _sides(value)
    )
    return [*inner, *filter(None, [settings.get("image_size")])]


def _dataset(name: str, old: Json, stored: dict[str, str], sizes: list[list[Any]]) -> Json:
    steps, artifacts, pools = OldSteps(version=1), [], old["pools"]
    learners = {steps.add(step): step["images"] for step in dictionaries(old["experiments"])}
    for key, size, split in itertools.product(learners, sizes, pools):
        if (task := digest(1, key, pools[split][: learners[key]], size)) in stored:
            place = {"path": stored[task], "stage": "dictionaries", "splits": {split: task}}
            artifacts.append(place | {"key": key, "size": size})
    described = ("root", "status", "standard_protocol", "notes", "skipped", "duplicates")
    return {
        "name": name,
        "description": {field: old[field] for field in described},
        "hash": "",
        "pixels": {},
        "splits": [{"name": n, "path": "", "n_test": 0, "pool": pool} for n, pool in pools.items()],
        "steps": steps.table,
        "step_keys": {},
        "experiments": {},
        "main": old["main"],
        "files": {},
        "artifacts": artifacts,
    }
