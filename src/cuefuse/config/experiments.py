"""From a config's names to graphs of steps."""

import itertools
import math
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cuefuse.classifiers.choice import CautiousChoice, Choice
from cuefuse.config.merge import amend, for_dataset
from cuefuse.config.registry import StepBuilder, step_class
from cuefuse.config.schema import ExperimentSettings, Settings
from cuefuse.config.sources import dataset_names
from cuefuse.errors import InputError, UnavailableError, unknown
from cuefuse.images.loading import WorkingSize
from cuefuse.steps.roles import Classifier, Cue
from cuefuse.steps.step import Step

MAX_COMBINATIONS = 1000
_IMAGES_TO_COMPARE = 2000


@dataclass(frozen=True)
class Experiment:
    name: str
    classifier: Classifier
    size: WorkingSize
    #: The config's name for each step that has one, by key.
    step_names: dict[str, str]


def experiments_by_dataset(settings: Settings) -> dict[str, tuple[Settings, list[Experiment]]]:
    """Return each of a run's data sets' own settings and experiments, all checked."""
    names = dataset_names(settings)
    published = [] if settings.images else [*settings.datasets, *settings.per_dataset]
    amended = {name: for_dataset(settings, name) for name in published}
    check_names(settings, [settings, *amended.values()])
    used = {name: amended.get(name, settings) for name in names}
    built = {name: (each, build_experiments(each, name)) for name, each in used.items()}
    if not any(experiments for _, experiments in built.values()):
        raise InputError(f"No experiment is set to run on {', '.join(names)}.")
    if settings.save_model and len(names) > 1:
        raise InputError(f"save_model needs one data set, and datasets names {len(names)}.")
    if settings.corrections and len(names) > 1:
        raise InputError(f"corrections needs one data set, and datasets names {len(names)}.")
    return built


def build_experiments(settings: Settings, dataset: str) -> list[Experiment]:
    """Build and check the experiments that run on a data set, with sweeps laid out."""
    builder = _Builder(settings)
    stand_ins = {spec.with_tiles for spec in settings.experiments.values()}
    only = settings.experiments.keys() - stand_ins if settings.only is None else set(settings.only)
    built = [
        builder.experiment(full_name, spec, changes)
        for name, full_name, spec, changes in _variants(settings)
        if {name, full_name} & only and (spec.datasets is None or dataset in spec.datasets)
    ]
    builder.check_unused_steps()
    for each in built:
        if each.classifier.is_one_class != bool(settings.one_class):
            raise InputError(
                f"experiments.{each.name}: one_class and the classifier patch_memory go together."
            )
    if isinstance(settings.keep_descriptors, list):
        cues = [name for name, step in named_steps(settings).items() if isinstance(step, Cue)]
        for name in set(settings.keep_descriptors) - set(cues):
            raise InputError(f"keep_descriptors: {unknown('cue', name, cues)}")
    return built


def with_class_names(settings: Settings, classes: list[str]) -> Settings:
    """Fill in the steps that read the classes' names, which only the images can tell."""
    steps = {
        name: step | {"classes": classes} if step.get("type") == "class_names" else step
        for name, step in settings.steps.items()
    }
    return settings.model_copy(update={"steps": steps})


def every_experiment(settings: Settings, dataset: str) -> list[Experiment]:
    """Also build what `only` leaves out, so that files' names and sweeps do not depend on it."""
    builder, built = _Builder(settings), []
    for _, full_name, spec, changes in _variants(settings):
        if spec.datasets is None or dataset in spec.datasets:
            with suppress(InputError):
                built.append(builder.experiment(full_name, spec, changes))
    return built


def named_steps(settings: Settings) -> dict[str, Step]:
    """Build the config's steps as they are written, before any experiment amends them."""
    builder, steps = StepBuilder(settings.steps, _Builder(settings).defaults), {}
    for name in settings.steps:
        # One may be complete only with an experiment's `set`.
        with suppress(InputError):
            steps[name] = builder.build(name)
    return steps


def check_names(settings: Settings, everywhere: list[Settings]) -> None:
    """Refuse a mention of an experiment that no data set defines, or of an unknown setting."""
    variants = [variant for each in everywhere for variant in _variants(each)]
    whole = {variant[1] for variant in variants}
    families = whole | {variant[0] for variant in variants}
    mentions = {
        "only": (settings.only or [], families),
        "main": (filter(None, [settings.main]), whole),
        "baseline": (filter(None, [settings.baseline]), whole),
        "compare": (itertools.chain(*settings.compare), whole),
        "claims": ((name for claim in settings.claims for name in claim.experiments), whole),
        "tables": ((r.experiment for t in settings.tables.values() for r in t.rows), whole),
        "locations": (
            (e for table in settings.locations.values() for e in table.experiments.values()),
            whole,
        ),
        "figures": (
            (e for f in settings.figures.values() for e in f.experiments.values()),
            families,
        ),
    }
    for key, (names, allowed) in mentions.items():
        for name in set(names) - allowed:
            raise InputError(f"{key}: {unknown('experiment', name, allowed)}")
    for kind, _, setting in (name.partition(".") for name in settings.adaptations):
        fields = step_class(kind).model_fields
        if setting and setting not in fields:
            raise InputError(f"adaptations: {unknown(f'setting of {kind}', setting, fields)}")


def w2c_path(settings: Settings) -> str | None:
    if settings.w2c != "auto":
        return settings.w2c
    path = Path(settings.data or "", "colornames", "w2c.mat")
    return str(path) if settings.data and os.path.isfile(path) else None  # noqa: PTH113


def _variants(settings: Settings) -> Iterator[tuple[str, str, ExperimentSettings, dict[str, Any]]]:
    for name, spec in settings.experiments.items():
        for label, changes in _combinations(spec.sweep):
            yield name, f"{name}@{label}" if spec.sweep else name, spec, changes


def _combinations(lists: Mapping[str, list[Any]]) -> Iterator[tuple[str, dict[str, Any]]]:
    if math.prod(map(len, lists.values())) > MAX_COMBINATIONS:
        raise InputError(
            f"{', '.join(lists)} make more than the limit of {MAX_COMBINATIONS} combinations."
        )
    for values in itertools.product(*lists.values()):
        yield ",".join(map(str, values)), dict(zip(lists, values, strict=True))


class _Builder:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.defaults = {"colour_names": {"table": w2c_path(settings)}}
        self.step_names: dict[str, str] = {}

    def check_unused_steps(self) -> None:
        builder = StepBuilder(self.settings.steps, self.defaults)
        for name in self.settings.steps.keys() - self.step_names.values():
            with suppress(UnavailableError):
                builder.build(name)

    def experiment(
        self, name: str, spec: ExperimentSettings, changes: dict[str, Any]
    ) -> Experiment:
        classifier = self._among(name, spec) if spec.among else self._chosen(name, spec, changes)
        if spec.with_tiles:
            classifier = self._with_tiles(name, spec.with_tiles, classifier)
        size = WorkingSize(
            long_side=spec.image_size or self.settings.image_size,
            enlarge=self.settings.enlarge,
            least_side=max(step.least_side for step in classifier.walk()),
        )
        names = {
            s.key: self.step_names[s.key] for s in classifier.walk() if s.key in self.step_names
        }
        return Experiment(name, classifier, size, names)

    def _with_tiles(self, name: str, other: str, whole: Classifier) -> Classifier:
        tiled = self._reference(f"{name}.with_tiles", other)
        if not self.settings.tiles:
            return whole
        # Without bad images, cross-validation cannot compare them.
        if tiled.is_one_class:
            return tiled
        names = "the whole image", "tiles"
        return CautiousChoice(
            options=(whole, tiled), names=names, margin=0, subsample=_IMAGES_TO_COMPARE
        )

    def _chosen(self, name: str, spec: ExperimentSettings, changes: dict[str, Any]) -> Classifier:
        options = {
            label: self._classifier(name, spec, changes | choice)
            for label, choice in _combinations(spec.choose)
        }
        return options.get("") or Choice(
            options=tuple(options.values()),
            names=tuple(options),
            tolerance=spec.tolerance,
            against=self._reference(f"{name}.against", spec.against) if spec.against else None,
            subsample=spec.subsample,
        )

    def _among(self, name: str, spec: ExperimentSettings) -> Classifier:
        options = {other: self._reference(f"{name}.among", other) for other in spec.among}
        for other in options:
            if self.settings.experiments[other].image_size not in (None, spec.image_size):
                raise InputError(f"experiments.{name}.among: '{other}' has another image_size.")
        if len(options) == 1:
            return options[spec.among[0]]
        return CautiousChoice(
            options=tuple(options.values()), names=tuple(options), subsample=spec.subsample
        )

    def _reference(self, key: str, other: str) -> Classifier:
        experiments = self.settings.experiments.items()
        plain = {n: e for n, e in experiments if not (e.sweep or e.choose or e.among)}
        if other not in plain:
            raise InputError(f"experiments.{key}: {unknown('experiment', other, plain)}")
        return self._classifier(other, plain[other], {})

    def _classifier_settings(self, spec: ExperimentSettings) -> dict[str, Any]:
        usual = self.settings.classifier
        own = amend({"classifier": usual}, {"classifier": spec.classifier})["classifier"]
        # Building the classifier names any fault in its type.
        with suppress(InputError):
            names = getattr(step_class(own.get("type")), "inherited_settings", ())
            own = {name: usual[name] for name in names if name in usual} | own
        return own | {"channels": spec.channels}

    def _classifier(
        self, name: str, spec: ExperimentSettings, changes: dict[str, Any]
    ) -> Classifier:
        where = f"experiments.{name}"
        steps = self.settings.steps | {"classifier": self._classifier_settings(spec)}
        changed = set()
        for path, value in (spec.set | changes).items():
            step, _, setting = path.partition(".")
            if step not in steps or not setting:
                raise InputError(
                    f"{where}: '{path}' must be STEP.SETTING. {unknown('step', step, steps)}"
                )
            steps[step] = steps[step] | {setting: value}
            changed.add(step)
        builder = StepBuilder(steps, self.defaults)
        classifier = builder.build(steps["classifier"], f"{where}.classifier")
        if not isinstance(classifier, Classifier):
            raise InputError(f"{where}.classifier gives {classifier.gives}, not class scores.")
        if idle := changed - builder.built.keys() - {"classifier"}:
            raise InputError(f"{where} changes the step '{min(idle)}', which it does not use.")
        self.step_names |= {step.key: step_name for step_name, step in builder.built.items()}
        return classifier
