"""Planning a run: check everything that can be checked, then order the jobs that are missing."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cuefuse.core.errors import InputError, listing
from cuefuse.core.roles import dictionaries
from cuefuse.core.storage import digest, read_json
from cuefuse.datasets.download import how_to_get
from cuefuse.datasets.listing import TRAIN, Listing
from cuefuse.datasets.manifest import Facts, Manifest, build_manifest
from cuefuse.datasets.splits import make_splits, split_notes
from cuefuse.pipeline.cache import FOLDER, Cache
from cuefuse.pipeline.sources import dataset_names, find_dataset
from cuefuse.pipeline.split import job_split, keep_in_training
from cuefuse.pipeline.tasks import Planner
from cuefuse.settings.checks import check_experiments
from cuefuse.settings.experiments import Experiment, build_experiments, check_names
from cuefuse.settings.files import for_dataset
from cuefuse.settings.registry import as_settings
from cuefuse.settings.schema import Settings

# Raise this when the same scores would give other tables, figures or reports.
_RESULTS_VERSION = 1


@dataclass(frozen=True)
class Plan:
    #: The run's description, and the files that its results are made from; relative to the cache.
    run: str
    inputs: list[str]
    #: What the user should know, and an estimate of the disk that the new jobs will fill.
    notes: list[str]
    disk_mb: float


def plan_run(settings: Settings, results: Path) -> Plan:
    names = dataset_names(settings)
    published = [] if settings.images else [*settings.datasets, *settings.per_dataset]
    own = {name: for_dataset(settings, name) if name in published else settings for name in names}
    check_names(settings, [settings, *(for_dataset(settings, name) for name in published)])
    experiments = {name: build_experiments(own[name], name) for name in names}
    if not any(experiments.values()):
        raise InputError(f"No experiment is set to run on {', '.join(names)}.")
    if settings.save_model and len(names) > 1:
        raise InputError(f"save_model needs one data set, and datasets names {len(names)}.")

    cache = Cache(results / FOLDER)
    listings = {n: find_dataset(n, own[n], cache.root) for n in names if experiments[n]}
    absent = [
        f"{name}: Not run, since it is absent. {how_to_get(name, Path(settings.data or ''))}"
        for name, found in listings.items()
        if not found
    ]
    if len(absent) == len(listings):
        raise InputError(f"{settings.data} holds none of the data sets:{listing(absent)}")
    datasets = {
        name: _plan_dataset(name, found, own[name], experiments[name], cache)
        for name, found in listings.items()
        if found
    }
    records = [
        record for dataset in datasets.values() for record in dataset["experiments"].values()
    ]
    content = {
        "settings": settings.model_dump(mode="json", exclude_unset=True),
        "datasets": datasets,
        "files": {
            t: cache[t] for own in records for t in (*own["scores"], *own["models"].values())
        },
        # Figures place a paper's values by these, also for data sets that are absent.
        "sizes": {n: {e.name: e.classifier.length_for(1) for e in experiments[n]} for n in names},
    }
    key = digest(_RESULTS_VERSION, content)
    run = cache.note(f"runs/{key}.json", content)
    cache.commit()
    # After a return to earlier settings, the results are newer than all their inputs, yet stale.
    record = results / settings.name / "run.json"
    if record.exists() and read_json(record)["key"] != key:
        (cache.root / run).touch()
    notes = [f"{name}: {note}" for name, dataset in datasets.items() for note in dataset["notes"]]
    disk = sum(job.cost.disk_mb for job in cache.ordered)
    return Plan(run, sorted(set(content["files"].values())), absent + notes, disk)


def _plan_dataset(
    name: str, found: Listing, settings: Settings, experiments: list[Experiment], cache: Cache
) -> dict[str, Any]:
    facts_file = f"inspected/{digest(str(found.root))}.json"
    known = {path: Facts(*facts) for path, facts in cache.recall(facts_file).items()}
    manifest = build_manifest(found, known, settings.skip_unreadable, settings.min_class_size)
    cache.note(facts_file, {path: list(facts) for path, facts in known.items()})
    roles, pools = (
        make_splits(manifest, settings.split, settings.splits, settings.seed),
        _frozen_pools(name, settings, cache),
    )
    splits = []
    for index in range(len(roles)):
        if pool := pools.get(f"split{index + 1}"):
            roles[index] = keep_in_training(roles[index], manifest, pool)
        splits.append(job_split(f"split{index + 1}", manifest, roles[index], settings, pool))
    final = []
    if settings.save_model == "all":
        everyone = np.full(roles.shape[1], TRAIN)
        final.append(job_split("all", manifest, everyone, settings, pools.get("all")))
    notes = [*manifest.listing.notes, *split_notes(manifest, roles)]
    notes += check_experiments(experiments, manifest, int((roles == TRAIN).sum(axis=1).min()))

    main = next((e for e in experiments if e.name == settings.main), experiments[-1])
    exported = dict.fromkeys(_timed(settings), splits[:1]) | {main.name: splits[:1] + final}
    records: dict[str, dict[str, Any]] = {experiment.name: {} for experiment in experiments}
    for size in dict.fromkeys(experiment.size for experiment in experiments):
        alike = [experiment for experiment in experiments if experiment.size == size]
        planner = Planner(cache, name, manifest.files, splits + final, alike, settings.shard_size)
        for experiment in alike:
            models = exported.get(experiment.name, [])
            records[experiment.name] = {
                "classifier": as_settings(experiment.classifier),
                "step_names": experiment.step_names,
                "scores": [planner.want("scores", split, experiment) for split in splits],
                "models": {
                    split.name: planner.want("models", split, experiment) for split in models
                },
            }
        planner.order_jobs()
    most = max((d.images for e in experiments for d in dictionaries(e.classifier)), default=0)
    is_standard = settings.score_on == "test" and (found.given is not None or not settings.split)
    return {
        **_describe(manifest),
        "standard_protocol": is_standard,
        "notes": notes,
        "roles": roles.tolist(),
        "scored": [split.scored for split in splits],
        "pools": {split.name: split.pool[:most] for split in splits + final},
        "main": main.name,
        "experiments": records,
    }


def _frozen_pools(dataset: str, settings: Settings, cache: Cache) -> dict[str, list[str]]:
    """Return the images that each split's dictionaries learned from in the last finished run."""
    record = cache.root.parent / settings.name / "run.json"
    if not (settings.freeze_dictionaries and record.exists()):
        return {}
    last = cache.recall(f"runs/{read_json(record)['key']}.json")
    return last.get("datasets", {}).get(dataset, {}).get("pools", {})


def _timed(settings: Settings) -> set[str]:
    """Return the experiments whose cost a table or a figure shows."""
    tables = [row.experiment for t in settings.tables.values() if t.contest for row in t.rows]
    figures = [
        e for f in settings.figures.values() if f.kind == "cost" for e in f.experiments.values()
    ]
    return {*tables, *figures}


def _describe(manifest: Manifest) -> dict[str, Any]:
    found = manifest.listing
    return {
        "status": found.status,
        "root": str(found.root),
        "classes": found.classes,
        "paths": found.paths,
        "labels": found.labels.as_lists(),
        "groups": manifest.groups.tolist(),
        "facts": [[fact.content, fact.width, fact.height] for fact in manifest.facts],
        "skipped": manifest.skipped,
        "duplicates": manifest.duplicates,
    }
