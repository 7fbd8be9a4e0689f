"""Planning a data set: from its images and the experiments to its jobs and its record."""

import heapq
import itertools
import math
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from cuefuse.config.experiments import (
    Experiment,
    build_experiments,
    every_experiment,
    named_steps,
    with_class_names,
)
from cuefuse.config.schema import Settings
from cuefuse.config.step_table import step_table
from cuefuse.datasets.listing import TRAIN
from cuefuse.datasets.objects import Object, read_objects
from cuefuse.hashing import digest
from cuefuse.jobs.boxes import locate_evidence, search_windows, write_records
from cuefuse.jobs.checks import check_experiments, try_own_steps
from cuefuse.jobs.classifiers import fit_classifiers
from cuefuse.jobs.division import batches, encoded_together
from cuefuse.jobs.frozen import LastRun
from cuefuse.jobs.lists import write_shard_list
from cuefuse.jobs.models import export_model
from cuefuse.jobs.plan import Job, Plan, paths
from cuefuse.jobs.record import (
    CACHE,
    Artifact,
    DatasetRecord,
    ExperimentRecord,
    SplitRecord,
    file_kind,
)
from cuefuse.jobs.resolution import calls_for_tiles, shrinking_notes
from cuefuse.jobs.survey import Survey, Writers, survey
from cuefuse.location.kernel_detector import DETECTORS
from cuefuse.steps.roles import dictionaries, in_stage
from cuefuse.storage.npz import write_arrays
from cuefuse.text import file_name


def plan_dataset(
    name: str, settings: Settings, experiments: list[Experiment], results: Path
) -> tuple[DatasetRecord, list[Job], Writers]:
    """Nothing is written here, so that a run which is refused leaves no trace."""
    last = LastRun(results / settings.name, name) if settings.freeze_dictionaries else None
    found = survey(name, settings, results, last)
    facts, filled = (
        found.given.manifest.facts,
        with_class_names(settings, found.latest.table.classes),
    )
    is_tiled = settings.tiles is None and calls_for_tiles(
        facts[found.given.table.roles[0] == TRAIN]
    )
    if is_tiled or filled.steps != settings.steps:
        settings = filled.model_copy(update={"tiles": is_tiled or settings.tiles})
        experiments = build_experiments(settings, name)
    n_train = min(len(split.originals) for split in found.latest.splits)
    notes = check_experiments(experiments, found.latest.manifest, n_train)
    main = _main(settings, experiments)
    if found.description.status == "own":
        has_choice = any(e.with_tiles for n, e in settings.experiments.items() if n == main.name)
        notes += shrinking_notes(main, facts, is_chosen=is_tiled and has_choice)
    try_own_steps(experiments, Path(found.latest.manifest.listing.files[0]), found.pixel_rule)
    plan = _plan(name, settings, experiments, found, last)
    taken = last.dictionaries(experiments, plan) if last else {}
    plan = replace(plan, frozen={key: f"{plan.folder}/frozen/{key}.npz" for key in taken})
    frozen: Writers = {
        plan.frozen[key]: partial(write_arrays, groups=[("", state)])
        for key, state in taken.items()
    }
    files, lists = _lists(plan, found, name)
    records = {}
    for experiment in experiments:
        records[experiment.name], saved = _experiment(
            plan, experiment, found, name, files.get("objects", ""), is_main=experiment is main
        )
        files |= saved
    for shard in itertools.chain.from_iterable(plan.graph.shards.values()):
        lists[shard.path] = partial(_write_shard_list, shard.images, found)
    steps = [step for e in experiments for step in e.classifier.walk()]
    record = DatasetRecord(
        name=name,
        description=replace(found.description, notes=found.description.notes + notes),
        hash=found.latest.table.content_key,
        pixels=plan.pixel_rule,
        splits=[
            SplitRecord(s.name, plan.split_path(s), len(s.test), plan.pools[s.name])
            for s in found.latest.splits
        ],
        steps=step_table([*steps, *(each.smallest for each in in_stage("compressed", steps))]),
        step_keys={step_name: step.key for step_name, step in named_steps(settings).items()},
        experiments=records,
        main=main.name,
        files=files,
        artifacts=[*(Artifact(path, "lists") for path in lists), *plan.graph.artifacts.values()],
    )
    return record, list(plan.graph.jobs.values()), lists | frozen | found.writers


def _write_shard_list(images: list[str], found: Survey, file: Path) -> None:
    write_shard_list(file, found.files(images))


def _plan(
    name: str,
    settings: Settings,
    experiments: list[Experiment],
    found: Survey,
    last: LastRun | None,
) -> Plan:
    # With the experiments that `only` leaves out, so that no path depends on it.
    everything = (
        experiments if settings.only is None else every_experiment(settings, name) + experiments
    )
    names, sweeps, exported = defaultdict(list), defaultdict(set), defaultdict(set)
    for experiment in everything:
        for key, label in (
            experiment.step_names | {experiment.classifier.key: experiment.name}
        ).items():
            names[key].append(label)
        for step in in_stage("compressed", experiment.classifier.walk()):
            sweeps[step.smallest.key].add(step.size)
            names[step.smallest.key] += names.get(step.key, [])
    main = _main(settings, experiments)
    explained = {each for each, method in settings.located(name) if method == "evidence"}
    for experiment in experiments:
        if experiment.name in {main.name, *settings.timed_experiments(), *explained}:
            exported[experiment.classifier.key].add("split1")
    exported[main.classifier.key].add(settings.save_model or "split1")
    most = max((d.images for e in everything for d in dictionaries(e.classifier)), default=0)
    splits, earlier = found.given.splits, last.pools if last else {}
    pools = {
        s.name: (earlier.get(s.name) or heapq.nsmallest(most, set(s.originals)))[:most]
        for s in splits
    }
    return Plan(
        settings=settings,
        folder=f"{CACHE}/{file_name(name)}",
        images=sorted({i for split in splits for side in (split.train, split.test) for i in side}),
        size=experiments[0].size,
        pixel_rule=found.pixel_rule.model_dump(mode="json"),
        mean_area=0,
        largest_area=max(map(math.prod, found.given.manifest.shapes[0])),
        splits=found.latest.splits[: len(found.latest.table.roles)],
        pools=pools,
        names={key: labels for key, labels in names.items() if labels},
        sweeps={key: sorted(sizes) for key, sizes in sweeps.items()},
        exported=exported,
        together=encoded_together(experiments),
    )


def _main(settings: Settings, experiments: list[Experiment]) -> Experiment:
    return next((each for each in experiments if each.name == settings.main), experiments[-1])


def _lists(plan: Plan, found: Survey, dataset: str) -> tuple[dict[str, str], Writers]:
    """Return the paths that the record names, and the writers of the lists that jobs read."""
    files, writers = {}, Writers()
    for name, labels in found.label_sets.items():
        files[file_kind("manifest", name)] = path = (
            f"{plan.folder}/manifest-{labels.table.key}.parquet"
        )
        writers[path] = labels.table.write
        writers |= {plan.split_path(split): split.write for split in labels.splits}
    if plan.settings.located(dataset):
        objects = read_objects(found.files(found.given.table.hashes))
        files["objects"] = f"{plan.folder}/objects-{digest(objects)}.parquet"
        writers[files["objects"]] = partial(write_records, kind=Object, records=objects)
    if plan.settings.save_model:
        known = found.training_images()
        key = digest(
            known.paths,
            known.labels,
            known.specimens,
            len(known.signed),
            known.rows and vars(known.rows),
        )
        files["training_images"] = f"{plan.folder}/training_images-{key}.npz"
        writers[files["training_images"]] = known.write
    return files, writers


def _experiment(
    plan: Plan,
    experiment: Experiment,
    found: Survey,
    dataset: str,
    objects: str,
    is_main: bool,
) -> tuple[ExperimentRecord, dict[str, str]]:
    """Add an experiment's jobs. Return its record, and the saved model's files if it has those."""
    step, size = experiment.classifier, experiment.size
    shapes, counts = found.given.manifest.shapes
    area = np.average([math.prod(size.of(*shape)) for shape in shapes], weights=counts)
    plan = replace(plan, size=size, mean_area=float(area))
    made: dict[str, list[str]] = {}
    saved: dict[str, str] = {}
    for name, labels in found.label_sets.items():
        labelled = replace(plan, splits=labels.splits[: len(plan.splits)])
        fits = [fit_classifiers(labelled, step, batch) for batch in batches(labelled, step)]
        made |= {file_kind("scores", name): paths(fits), file_kind("fitted", name): paths(fits, 1)}
    for split in (split for split in found.latest.splits if split.name in plan.exported[step.key]):
        is_saved = is_main and split.name == plan.settings.save_model
        is_timed = experiment.name in plan.settings.timed_experiments()
        params = {"step_names": experiment.step_names, "is_saved": is_saved, "is_timed": is_timed}
        job = export_model(plan, step, split, **params)
        model = dict(zip(("model", "insights"), job.outputs, strict=True))
        saved |= model if is_saved else {}
        made |= {kind: [path] for kind, path in model.items() if split.name == "split1"}
    if (experiment.name, "evidence") in plan.settings.located(dataset):
        made["evidence"] = paths(locate_evidence(plan, step, made["model"][0], objects))
    for method, detector in DETECTORS.items():
        if (experiment.name, method) in plan.settings.located(dataset):
            detector.of(step)
            made[method] = search_windows(plan, step, objects, method).outputs
    return ExperimentRecord(step.key, experiment.step_names, size, made), saved
