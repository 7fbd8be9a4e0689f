"""Planning a data set: list and check its images, draw the splits, and divide the work."""

import itertools
import math
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from cuefuse.classifiers.balancing import is_unequal
from cuefuse.config.checks import check_experiments
from cuefuse.config.experiments import Experiment, every_experiment, named_steps
from cuefuse.config.registry import as_settings
from cuefuse.config.schema import Settings
from cuefuse.config.sources import list_dataset
from cuefuse.datasets.corrections import correct
from cuefuse.datasets.listing import TEST, TRAIN, UNUSED
from cuefuse.datasets.manifest import build_manifest
from cuefuse.datasets.near_copies import VERSION, fingerprints
from cuefuse.datasets.objects import Object, read_objects
from cuefuse.datasets.overview import overview
from cuefuse.datasets.splits import make_splits, split_notes
from cuefuse.hashing import digest
from cuefuse.location.detector import WindowDetector
from cuefuse.pipeline.division import Division, shards_of, sweeps_and_labels
from cuefuse.pipeline.frozen import LastRun
from cuefuse.results.cache.boxes import write_records
from cuefuse.results.cache.lists import (
    ImageTable,
    Split,
    read_inspected,
    write_inspected,
    write_shard_list,
)
from cuefuse.results.record import (
    DatasetPlan,
    Description,
    ExperimentPlan,
    SplitPlan,
    content_hash,
    file_name,
    size_key,
)
from cuefuse.steps.roles import dictionaries
from cuefuse.storage.npz import read_arrays, write_arrays

#: What writes each of planning's files, by its path in the cache.
Writers = dict[str, Callable[[Path], None]]


def plan_dataset(
    name: str, settings: Settings, experiments: list[Experiment], cache: Path
) -> tuple[DatasetPlan, Writers]:
    """Nothing is written here, so that a run which is refused leaves no trace."""
    inspected = f"{file_name(name)}/inspected.parquet"
    known = read_inspected(cache / inspected) if (cache / inspected).exists() else {}
    searched = f"{file_name(name)}/near_copies.npz"
    links = read_arrays(cache / searched, "links") if (cache / searched).exists() else {}
    before = known.copy(), set(links)
    found = list_dataset(name, settings, cache)
    checks = settings.skip_unreadable, settings.min_class_size, settings.pixels
    manifest = build_manifest(
        found,
        known,
        *checks,
        settings.group_near_copies,
        links=links,
        group_folders=settings.group_folders,
    )
    roles = make_splits(manifest, settings.split, settings.splits, settings.seed)
    record = cache.parent / settings.name / "run.json"
    last = LastRun(record, cache, name) if settings.freeze_dictionaries else None
    pools = last.pools if last else {}
    roles = last.kept_roles(roles, manifest, settings) if last else roles
    rule = manifest.pixel_rule(settings.pixels, roles[0] == TRAIN)
    rule = last.kept_rule(rule) if last else rule
    # Samples and shards come from the images as listed, so that corrections describe none again.
    listed, files, corrections = ImageTable.of(manifest, roles), manifest.files, dict[str, str]()
    if settings.corrections:
        file, separator = Path(settings.corrections), settings.table.separator
        manifest, kept, corrections = correct(manifest, file, separator)
        roles = roles[:, kept]
    notes = [overview(manifest, roles, rule)] if found.status == "own" else []
    notes += [*manifest.listing.notes, *split_notes(manifest, roles)]
    notes += [experiment.note for experiment in experiments if experiment.note]
    notes += check_experiments(experiments, manifest, int((roles == TRAIN).sum(axis=1).min()))

    table = ImageTable.of(manifest, roles)
    everything = experiments if settings.only is None else every_experiment(settings, name)
    most = max((d.images for e in everything for d in dictionaries(e.classifier)), default=0)
    splits = _splits(table, settings)
    as_listed = _splits(listed, settings) if corrections else splits
    pools = {
        s.name: (pools.get(s.name) or sorted(set(map(content_hash, s.train))))[:most]
        for s in as_listed
    }
    split_plans = [_split_plan(split, pools[split.name]) for split in splits]
    first_splits = as_listed[: len(roles)] if corrections else []
    images = sorted({image for split in as_listed for image in split.train + split.test})

    shapes = list(zip(listed.widths, listed.heights, strict=True))
    pixels = {
        size_key(size): sum(math.prod(size.of(*shape)) for shape in shapes) / len(shapes)
        for size in {experiment.size for experiment in experiments}
    }
    step_keys = {step_name: step.key for step_name, step in named_steps(settings).items()}
    division = Division(settings, len(images), split_plans[: len(roles)], len(splits))
    for experiment in experiments:
        division.add(experiment, pixels[size_key(experiment.size)], step_keys)
    shards = shards_of(images, division.shard_counts)
    sweeps, labels = sweeps_and_labels(everything + experiments)
    frozen = last.dictionaries(experiments, split_plans, set(listed.hashes)) if last else {}

    main = next((e for e in experiments if e.name == settings.main), experiments[-1]).name
    located = _located(settings, name, experiments)
    objects = read_objects(files) if located else []
    explained = {experiment for experiment, method in located if method == "evidence"}
    is_standard = settings.score_on == "test" and (found.given is not None or not settings.split)
    facts = found.status, is_standard, notes, manifest.skipped, manifest.duplicates
    trains = (roles[0] == TRAIN) | (settings.save_model == "all")
    marks = [f.thumbnail for f in itertools.compress(manifest.facts, trains) if f.thumbnail]
    plan = DatasetPlan(
        name=name,
        description=Description(str(found.root), *facts, corrections),
        manifest_key=table.key,
        images_key=digest(images),
        n_images=len(images),
        pixels=pixels,
        splits=division.splits,
        final=split_plans[-1] if len(splits) > len(roles) else None,
        experiments={
            e.name: ExperimentPlan(as_settings(e.classifier), e.size, e.step_names)
            for e in experiments
        },
        main=main,
        examined=sorted({main} | settings.timed_experiments() | explained),
        step_keys=step_keys,
        labels=labels,
        sweeps=sweeps,
        divisions=division.divisions,
        kept=sorted(division.kept),
        shards=list(shards),
        frozen=sorted(frozen),
        pixel_settings=rule.model_dump(mode="json"),
        saved=settings.save_model,
        located=located,
        objects_key=digest(objects) if located else "",
        fingerprints_key=digest(table.key, settings.save_model, len(marks), VERSION),
        first_manifest_key=listed.key if corrections else "",
        first_splits=[_split_plan(split, pools[split.name]) for split in first_splits],
    )
    writers: Writers = {
        plan.uncorrected.manifest_path: listed.write,
        plan.manifest_path: table.write,
    }
    if known != before[0]:
        writers[inspected] = partial(write_inspected, known=known)
    if set(links) != before[1]:
        writers[searched] = partial(write_arrays, groups=[("links", links)])
    for planned, split in zip(split_plans + plan.first_splits, splits + first_splits, strict=True):
        writers[plan.split_path(planned)] = split.write
    for shard, members in shards.items():
        paths = {image: files[content_hash(image)] for image in members}
        writers[plan.shard_path(shard)] = partial(write_shard_list, paths=paths)
    if settings.save_model:
        seen = {"fingerprints": fingerprints(marks)} if marks else {}
        writers[plan.fingerprints_path] = partial(write_arrays, groups=[("", seen)])
    if located:
        writers[plan.objects_path] = partial(write_records, kind=Object, records=objects)
    for key, state in frozen.items():
        writers[plan.frozen_path(key)] = partial(write_arrays, groups=[("", state)])
    return plan, writers


def _split_plan(split: Split, pool: list[str]) -> SplitPlan:
    classes = len(split.classes), is_unequal(split.labels, np.array(split.groups))
    return SplitPlan(split.name, split.key, len(split.train), len(split.test), pool, *classes)


def _located(settings: Settings, dataset: str, experiments: list[Experiment]) -> list[list[str]]:
    tables = [table for table in settings.locations.values() if table.among([dataset])]
    asked = {(name, table.method) for table in tables for name in table.experiments.values()}
    for experiment in experiments:
        if (experiment.name, "windows") in asked:
            WindowDetector.of(experiment.classifier)
    names = {experiment.name for experiment in experiments}
    return [[name, method] for name, method in sorted(asked) if name in names]


def _splits(images: ImageTable, settings: Settings) -> list[Split]:
    roles = {f"split{number}": row for number, row in enumerate(images.roles, 1)}
    if settings.score_on == "validation":
        roles = {name: np.where(row == TEST, UNUSED, row) for name, row in roles.items()}
    if settings.save_model == "all":
        roles["all"] = np.full(len(images.paths), TRAIN)
    options = settings.mirror, settings.inner_folds, settings.seed
    return [Split.of(name, images, row, *options) for name, row in roles.items()]
