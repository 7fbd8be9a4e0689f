"""Planning a data set: from its images and the experiments to its jobs and its record."""

import heapq
import math
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from cuefuse.compression.sweeps import Compressor, smallest
from cuefuse.config.checks import check_experiments
from cuefuse.config.experiments import (
    Experiment,
    build_experiments,
    every_experiment,
    named_steps,
    with_class_names,
)
from cuefuse.config.schema import Settings
from cuefuse.config.step_table import step_table
from cuefuse.datasets.objects import Object, read_objects
from cuefuse.hashing import digest
from cuefuse.location.kernel_detector import DETECTORS
from cuefuse.pipeline.division import batches, encoded_together
from cuefuse.pipeline.fit_jobs import export_model, fit_classifiers, locate_evidence, search_windows
from cuefuse.pipeline.frozen import LastRun
from cuefuse.pipeline.image_jobs import paths
from cuefuse.pipeline.plan import Job, Plan
from cuefuse.pipeline.survey import Survey, Writers, survey
from cuefuse.results.cache.boxes import write_records
from cuefuse.results.cache.lists import write_shard_list
from cuefuse.results.record import CACHE, Artifact, DatasetRecord, ExperimentRecord, SplitRecord
from cuefuse.steps.roles import dictionaries
from cuefuse.storage.npz import write_arrays
from cuefuse.text import file_name


def plan_dataset(
    name: str, settings: Settings, experiments: list[Experiment], results: Path
) -> tuple[DatasetRecord, list[Job], Writers]:
    """Nothing is written here, so that a run which is refused leaves no trace."""
    last = LastRun(results / settings.name, name) if settings.freeze_dictionaries else None
    found = survey(name, settings, results, last)
    if (named := with_class_names(settings, found.table.classes)).steps != settings.steps:
        settings, experiments = named, build_experiments(named, name)
    n_train = min(len(split.originals) for split in found.splits)
    found.description.notes.extend(check_experiments(experiments, found.manifest, n_train))
    plan = _plan(name, settings, experiments, found, last)
    writers: Writers = {}
    for key, state in (last.dictionaries(experiments, plan) if last else {}).items():
        plan.frozen[key] = f"{plan.folder}/frozen/{key}.npz"
        found.writers[plan.frozen[key]] = partial(write_arrays, groups=[("", state)])
    files, main = _listed(plan, found, name, writers), _main(settings, experiments)
    records = {e.name: _experiment(plan, e, found, name, files, e is main) for e in experiments}
    for path, images in plan.shard_lists.items():
        writers[path] = partial(_write_shard_list, images, found)
    steps = [step for e in experiments for step in e.classifier.walk()]
    record = DatasetRecord(
        name=name,
        description=found.description,
        hash=found.table.content_key,
        pixels=plan.pixel_rule,
        splits=[
            SplitRecord(s.name, plan.split_path(s), len(s.test), plan.pools[s.name])
            for s in found.splits
        ],
        steps=step_table([*steps, *(smallest(s) for s in steps if isinstance(s, Compressor))]),
        step_keys={step_name: step.key for step_name, step in named_steps(settings).items()},
        experiments=records,
        main=main.name,
        files=files,
        artifacts=[*(Artifact(path, "lists") for path in writers), *plan.artifacts.values()],
    )
    return record, list(plan.jobs.values()), writers | found.writers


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
        for step in (step for step in experiment.classifier.walk() if isinstance(step, Compressor)):
            sweeps[smallest(step).key].add(step.size)
            names[smallest(step).key] += names.get(step.key, [])
    main = _main(settings, experiments)
    explained = {each for each, method in settings.located(name) if method == "evidence"}
    for experiment in experiments:
        if experiment.name in {main.name, *settings.timed_experiments(), *explained}:
            exported[experiment.classifier.key].add("split1")
    exported[main.classifier.key].add(settings.save_model or "split1")
    most = max((d.images for e in everything for d in dictionaries(e.classifier)), default=0)
    splits, earlier = found.uncorrected_splits, last.pools if last else {}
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
        largest_area=max(map(math.prod, found.uncorrected.shapes[0])),
        splits=found.splits[: len(found.table.roles)],
        pools=pools,
        names={key: labels for key, labels in names.items() if labels},
        sweeps={key: sorted(sizes) for key, sizes in sweeps.items()},
        exported=exported,
        together=encoded_together(experiments),
        frozen={},
    )


def _main(settings: Settings, experiments: list[Experiment]) -> Experiment:
    return next((each for each in experiments if each.name == settings.main), experiments[-1])


def _listed(plan: Plan, found: Survey, dataset: str, writers: Writers) -> dict[str, str]:
    """Add the writers of the lists that jobs read, and return the paths that the record names."""
    files, tables = {}, {"manifest": found.table}
    if found.description.corrections:
        tables["uncorrected_manifest"] = found.uncorrected_table
    for kind, table in tables.items():
        files[kind] = f"{plan.folder}/manifest-{table.key}.parquet"
        writers[files[kind]] = table.write
    writers |= {plan.split_path(s): s.write for s in (*found.uncorrected_splits, *found.splits)}
    if plan.settings.located(dataset):
        objects = read_objects(found.files(found.uncorrected_table.hashes))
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
    return files


def _experiment(
    plan: Plan,
    experiment: Experiment,
    found: Survey,
    dataset: str,
    files: dict[str, str],
    is_main: bool,
) -> ExperimentRecord:
    """Add an experiment's jobs to the plan, and the saved model to the data set's `files`."""
    step, size, (shapes, counts) = experiment.classifier, experiment.size, found.uncorrected.shapes
    area = np.average([math.prod(size.of(*shape)) for shape in shapes], weights=counts)
    plan = replace(plan, size=size, mean_area=float(area))
    fits = [fit_classifiers(plan, step, batch) for batch in batches(plan, step)]
    made = {"scores": paths(fits), "fitted": paths(fits, 1)}
    if found.description.corrections:
        first = replace(plan, splits=found.uncorrected_splits[: len(plan.splits)])
        made["uncorrected_scores"] = paths(
            fit_classifiers(first, step, b) for b in batches(first, step)
        )
    for split in (split for split in found.splits if split.name in plan.exported[step.key]):
        is_saved = is_main and split.name == plan.settings.save_model
        is_timed = experiment.name in plan.settings.timed_experiments()
        params = {"step_names": experiment.step_names, "is_saved": is_saved, "is_timed": is_timed}
        job = export_model(plan, step, split, **params)
        model = dict(zip(("model", "insights"), job.outputs, strict=True))
        files |= model if is_saved else {}
        made |= {kind: [path] for kind, path in model.items() if split.name == "split1"}
    if (experiment.name, "evidence") in plan.settings.located(dataset):
        made["evidence"] = paths(locate_evidence(plan, step, made["model"][0], files["objects"]))
    for method, detector in DETECTORS.items():
        if (experiment.name, method) in plan.settings.located(dataset):
            detector.of(step)
            made[method] = search_windows(plan, step, files["objects"], method).outputs
    return ExperimentRecord(step.key, experiment.step_names, size, made)
