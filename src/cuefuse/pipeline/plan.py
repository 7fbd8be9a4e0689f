"""Planning a run: check everything that can be checked, then order the jobs that are missing."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cuefuse.datasets.listing import TEST, TRAIN
from cuefuse.datasets.manifest import Manifest, build_manifest
from cuefuse.datasets.splits import make_splits, split_notes
from cuefuse.errors import InputError
from cuefuse.labels import Labels
from cuefuse.pipeline.cache import FOLDER, Cache
from cuefuse.pipeline.checks import check_experiments
from cuefuse.pipeline.sources import dataset_names, find_dataset
from cuefuse.pipeline.tasks import MIRRORED, Planner, Split
from cuefuse.registry import as_settings
from cuefuse.settings.experiments import Experiment, build_experiments, check_names
from cuefuse.settings.files import for_dataset
from cuefuse.settings.schema import Settings
from cuefuse.storage import digest, read_json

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
    published = [] if settings.images else [*names, *settings.per_dataset]
    own = {name: for_dataset(settings, name) if name in published else settings for name in names}
    check_names(settings, [settings, *(for_dataset(settings, name) for name in published)])
    experiments = {name: build_experiments(own[name], name) for name in names}
    if not any(experiments.values()):
        raise InputError(f"No experiment is set to run on {', '.join(names)}.")

    cache = Cache(results / FOLDER)
    datasets = {
        name: _plan_dataset(name, own[name], experiments[name], cache)
        for name in names
        if experiments[name]
    }
    tasks = [task for d in datasets.values() for e in d["experiments"] for task in e["tasks"]]
    content = {
        "settings": settings.model_dump(mode="json", exclude_unset=True),
        "datasets": datasets,
        "files": {task: cache[task] for task in tasks},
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
    return Plan(run, sorted(set(content["files"].values())), notes, disk)


def _plan_dataset(
    name: str, settings: Settings, experiments: list[Experiment], cache: Cache
) -> dict[str, Any]:
    found = find_dataset(name, settings, cache.root)
    facts_file = f"inspected/{digest(str(found.root))}.json"
    known = cache.recall(facts_file)
    manifest = build_manifest(found, settings, known)
    cache.note(facts_file, known)
    roles = make_splits(manifest, settings)
    splits, scored = zip(
        *(_split(f"split{n}", manifest, own, settings) for n, own in enumerate(roles, 1)),
        strict=True,
    )
    notes = [*manifest.listing.notes, *split_notes(manifest, roles)]
    notes += check_experiments(experiments, manifest, int((roles == TRAIN).sum(axis=1).min()))

    found = manifest.listing
    paths = {
        f.content: str(found.root / p) for f, p in zip(manifest.facts, found.paths, strict=True)
    }
    tasks = {}
    for size in dict.fromkeys(experiment.size for experiment in experiments):
        alike = [experiment for experiment in experiments if experiment.size == size]
        planner = Planner(cache, name, paths, list(splits), alike, settings.shard_size)
        tasks |= {e.name: [planner.want("scores", split, e) for split in splits] for e in alike}
        planner.order_jobs()
    return {
        **_describe(manifest),
        "notes": notes,
        "roles": roles.tolist(),
        "scored": list(scored),
        "experiments": [
            {
                "name": experiment.name,
                "classifier": as_settings(experiment.classifier),
                "step_names": experiment.step_names,
                "tasks": tasks[experiment.name],
            }
            for experiment in experiments
        ],
    }


def _split(
    name: str, manifest: Manifest, roles: np.ndarray, settings: Settings
) -> tuple[Split, list[int]]:
    """Return a split as jobs see it, and the manifest's rows that its scores belong to."""
    labels, ids = manifest.listing.labels, [fact.content for fact in manifest.facts]
    # In order of content, so that no fitted value depends on a file's name.
    train = sorted(np.flatnonzero(roles == TRAIN).tolist(), key=ids.__getitem__)
    validate = settings.score_on == "validation"
    test = [] if validate else np.flatnonzero(roles == TEST).tolist()
    rows = train * (1 + settings.mirror)
    numbers: dict[int, int] = {}
    # Classes that only the test images have must leave no trace in what is fitted.
    matrix = labels.matrix[np.ix_(rows, labels.positive[train].any(axis=0))]
    split = Split(
        name=name,
        train=[ids[row] + MIRRORED * (index >= len(train)) for index, row in enumerate(rows)],
        labels=Labels(matrix, labels.multilabel).as_lists(),
        groups=[
            numbers.setdefault(group, len(numbers)) for group in manifest.groups[rows].tolist()
        ],
        test=[ids[row] for row in test],
        inner_folds=settings.inner_folds,
        seed=settings.seed,
        validate=validate or not test,
        pool=sorted({ids[row] for row in train}),
    )
    return split, test or train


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
