"""The stored files of a data set: the path of each, and the files that it is made from.

A path is a function of the settings and the data alone. Nothing here looks at the disk.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Generic, TypeVar

from cuefuse.classifiers.choice import Choice
from cuefuse.classifiers.svm import Svm
from cuefuse.compression.steps import Compression
from cuefuse.compression.words import MergedWords
from cuefuse.config.registry import as_settings
from cuefuse.cues.network.tokens import Network
from cuefuse.encoding.pyramid import Pyramid
from cuefuse.hashing import digest
from cuefuse.images.loading import WorkingSize
from cuefuse.keypoints.detectors import Detector
from cuefuse.keypoints.samplers import Mix
from cuefuse.results.record import DatasetPlan, Shard, SplitPlan, file_name, shard_index, task_key
from cuefuse.steps.roles import Classifier, Cue, Dictionary, ImageStep, dictionaries
from cuefuse.steps.step import Step, distinct
from cuefuse.steps.training import CURVE_DIVISORS

# Raise this when loading, sampling or cross-validation changes any result.
_VERSION = 1
# Images times values times classes. Each job of a divided fit also reads the vectors anew.
_WORK_A_JOB, _MOST_JOBS = 4e9, 100

Compressor = Compression | MergedWords
Kind = TypeVar("Kind", bound=Step)


@dataclass(frozen=True, eq=False)
class File(ABC, Generic[Kind]):
    """What one job makes of a step, with the images at one working size."""

    folder: ClassVar[str]
    suffix: ClassVar[str] = ".npz"

    plan: DatasetPlan
    size: WorkingSize
    step: Kind

    @property
    @abstractmethod
    def wildcards(self) -> dict[str, str]:
        """The parts of the path below its folder, as the rule calls them."""

    @abstractmethod
    def sources(self) -> Sequence[File[Any]]:
        """Return the other jobs' files that it is made from."""

    @cached_property
    def path(self) -> str:
        """Relative to the cache."""
        return "/".join([self.plan.folder, self.folder, *self.wildcards.values()]) + self.suffix

    def settings(self) -> dict[str, Any]:
        return as_settings(self.step)

    def _name(self, *identity: Any, label: str = "") -> str:
        key = digest(
            _VERSION, self.step.key, self.size, *self.plan.pixel_rule.identity(), *identity
        )
        return f"{label or self.plan.label(self.step)}-{key[:12]}"

    def _division(self, step: Step) -> int:
        # The step that `detectors_of` makes is divided as its parts are.
        division = self.plan.divisions.get(task_key(step, self.size))
        return division or max(map(self._division, step.inputs))

    def _shards(self, step: Step) -> list[Shard]:
        return [shard for shard in self.plan.shards if shard.count == self._division(step)]

    def _learned(self, splits: Iterable[SplitPlan]) -> list[list[str]]:
        """Identify the step's dictionaries in each split; nothing, if it has none."""
        steps = dictionaries(self.step)
        return [[dictionary_key(d, self.size, split) for d in steps] for split in splits if steps]


def dictionary_key(step: Dictionary, size: WorkingSize, split: SplitPlan) -> str:
    return digest(_VERSION, step.key, size, split.pool[: step.images])


def detectors_of(steps: Iterable[Step]) -> Mix | None:
    """Return one step for all the detectors among some, since they share their scale space."""
    found = distinct(step for step in steps if isinstance(step, Detector))
    return Mix(samplers=tuple(found)) if found else None


class Networks(File[Network]):
    folder = "networks"

    @property
    def wildcards(self) -> dict[str, str]:
        return {"network": f"{self.plan.label(self.step)}-{self.step.key[:12]}"}

    def sources(self) -> Sequence[File[Any]]:
        return []


def networks_of(file: File[Any], steps: Iterable[Step]) -> list[Networks]:
    return [Networks(file.plan, file.size, s) for s in distinct(steps) if isinstance(s, Network)]


class FromImages(File[Kind]):
    """Made by going through some images, with whatever was kept of them."""

    @abstractmethod
    def touches(self, shard: Shard) -> bool: ...

    def shard_lists(self) -> list[str]:
        return [self.plan.shard_path(shard) for shard in self._covering(self.step)]

    def keypoints(self) -> list[Keypoints]:
        if not (step := detectors_of(self.step.walk(self._is_kept))):
            return []
        return [Keypoints(self.plan, self.size, step, shard) for shard in self._covering(step)]

    def descriptors(self) -> list[Descriptors]:
        steps = distinct(self.step.walk(self._is_kept))
        return [
            Descriptors(self.plan, self.size, cue, shard)
            for cue in steps
            if isinstance(cue, Cue) and self._is_kept(cue)
            for shard in self._covering(cue)
        ]

    def networks(self) -> list[Networks]:
        return networks_of(self, (s for s in self.step.walk(self._is_kept) if not self._is_kept(s)))

    def sources(self) -> Sequence[File[Any]]:
        return [*self.keypoints(), *self.descriptors(), *self.networks()]

    def _is_kept(self, step: Step) -> bool:
        return task_key(step, self.size) in self.plan.kept

    def _covering(self, step: Step) -> list[Shard]:
        return list(filter(self.touches, self._shards(step)))


@dataclass(frozen=True, eq=False)
class OfShard(FromImages[Kind]):
    shard: Shard

    def touches(self, shard: Shard) -> bool:
        return self.shard.overlaps(shard)


class Keypoints(OfShard[Mix]):
    folder = "keypoints"

    @property
    def wildcards(self) -> dict[str, str]:
        label = file_name("-".join(map(self.plan.label, self.step.samplers)))
        return {"detectors": self._name(label=label), "shard": self.shard.name}

    def sources(self) -> Sequence[File[Any]]:
        return []


class Descriptors(OfShard[Cue]):
    folder = "descriptors"

    @property
    def wildcards(self) -> dict[str, str]:
        return {"cue": self._name(), "shard": self.shard.name}

    def _is_kept(self, step: Step) -> bool:
        return step is not self.step and super()._is_kept(step)


@dataclass(frozen=True, eq=False)
class Samples(FromImages[Cue]):
    folder = "samples"

    #: The images of all parts, and how many descriptors each gives.
    pool: list[str]
    each: int
    part: int
    n_parts: int

    @property
    def wildcards(self) -> dict[str, str]:
        return {"cue": self._name(self.pool, self.each), "part": f"{self.part + 1}of{self.n_parts}"}

    @cached_property
    def images(self) -> list[str]:
        first, last = (len(self.pool) * n // self.n_parts for n in (self.part, self.part + 1))
        return self.pool[first:last]

    def touches(self, shard: Shard) -> bool:
        first, last = (shard_index(self.images[end], shard.count) for end in (0, -1))
        return first <= shard.index <= last


class Dictionaries(File[Dictionary]):
    folder = "dictionaries"

    @property
    def wildcards(self) -> dict[str, str]:
        names = [split.name for split in self.plan.every_split]
        return {"dictionary": self._name(names, self._learned(self.plan.every_split))}

    def keys(self) -> dict[str, str]:
        return {s.name: dictionary_key(self.step, self.size, s) for s in self.plan.every_split}

    def frozen(self) -> dict[str, str]:
        """Return the path of each split's dictionary that is taken over, by the split's name."""
        taken = {name: key for name, key in self.keys().items() if key in self.plan.frozen}
        return {name: self.plan.frozen_path(key) for name, key in taken.items()}

    def pools(self) -> dict[str, list[str]]:
        """Return the images that each of the other splits' dictionaries learns from."""
        splits = (split for split in self.plan.every_split if split.name not in self.frozen())
        return {split.name: split.pool[: self.step.images] for split in splits}

    def samples(self) -> list[Samples]:
        if not (pools := self.pools().values()):
            return []
        cue, images = self.step.cue, sorted(set().union(*pools))
        each = math.ceil(self.step.samples / min(map(len, pools)))
        # Nothing else can run yet, so a cue that is worth dividing takes at least two jobs.
        division = self._division(cue)
        n_parts = max(min(2, division), round(division * len(images) / self.plan.n_images))
        n_parts = 1 if task_key(cue, self.size) in self.plan.kept else min(n_parts, len(images))
        return [
            Samples(self.plan, self.size, cue, images, each, part, n_parts)
            for part in range(n_parts)
        ]

    def sources(self) -> Sequence[File[Any]]:
        return self.samples()


def _dictionaries(file: File[Any]) -> list[Dictionaries]:
    return [Dictionaries(file.plan, file.size, step) for step in dictionaries(file.step)]


class Encodings(OfShard[ImageStep]):
    folder = "encodings"

    @property
    def wildcards(self) -> dict[str, str]:
        identity = self.split_names(), self._learned(self.plan.every_split)
        return {"encoding": self._name(*identity), "shard": self.shard.name}

    def split_names(self) -> list[str]:
        """Return the splits that have a result of their own: none, without a dictionary."""
        return [split.name for split in self.plan.every_split if self.step.varies_by_split]

    def dictionaries(self) -> list[Dictionaries]:
        return _dictionaries(self)

    def sources(self) -> Sequence[File[Any]]:
        return [*super().sources(), *self.dictionaries()]


class FromFeatures(File[Kind]):
    """Made from many images' words or vectors."""

    def encodings(self) -> list[Encodings]:
        return [
            Encodings(self.plan, self.size, step, shard)
            for step in self._read
            if isinstance(step, ImageStep)
            for shard in self._shards(step)
        ]

    def pyramids(self) -> list[Pyramids]:
        return [
            Pyramids(self.plan, self.size, step)
            for step in self._read
            if isinstance(step, Pyramid) and _is_stored(step)
        ]

    def sources(self) -> Sequence[File[Any]]:
        return [*self.encodings(), *self.pyramids()]

    @cached_property
    def _read(self) -> list[Step]:
        return distinct(step for source in self.step.inputs for step in source.walk(_is_stored))


def _is_stored(step: Step) -> bool:
    is_pyramid = isinstance(step, Pyramid) and isinstance(step.words, ImageStep)
    return is_pyramid or isinstance(step, ImageStep)


class Pyramids(FromFeatures[Pyramid]):
    folder = "pyramids"

    @property
    def wildcards(self) -> dict[str, str]:
        identity = self.split_names(), self._learned(self.plan.every_split), self.plan.images_key
        return {"channel": self._name(*identity)}

    def split_names(self) -> list[str]:
        return [split.name for split in self.plan.every_split]


@dataclass(frozen=True, eq=False)
class OfSplits(FromFeatures[Kind]):
    """Fitted to the training images of one split, or of several where each is cheap."""

    splits: list[SplitPlan]

    def split_lists(self) -> list[str]:
        return [self.plan.split_path(split) for split in self.splits]

    def compressed(self) -> list[Compressed]:
        # What is chosen on a subsample has to be fitted on that subsample, in the job itself.
        walk = self.step.walk(lambda step: isinstance(step, Choice) and bool(step.subsample))
        below = (step for step in walk if isinstance(step, Compressor) and step is not self.step)
        return [
            Compressed(self.plan, self.size, step, splits)
            for step in distinct(map(smallest, below))
            for splits in batches(self.plan, self._division(step))
            if any(split in splits for split in self.splits)
        ]

    def sources(self) -> Sequence[File[Any]]:
        return [*super().sources(), *self.compressed()]

    def _splits_name(self) -> str:
        first, last = self.splits[0].name, self.splits[-1].name
        label = first if first == last else f"{first}to{last.removeprefix('split')}"
        key = digest([split.key for split in self.splits], self._learned(self.splits))
        return f"{label}-{key[:12]}"


def batches(plan: DatasetPlan, division: int) -> list[list[SplitPlan]]:
    """Return the splits by the jobs that they go to. The final one is always alone."""
    scored = [plan.splits] if division == 1 else [[split] for split in plan.splits]
    return scored + [[split] for split in plan.every_split[len(plan.splits) :]]


def resized(step: Compressor, size: int) -> Compressor:
    fields = {name: getattr(step, name) for name in type(step).model_fields}
    return type(step)(**fields | {"size": size})


def smallest(step: Compressor) -> Compressor:
    """Return the step that stands for all those that differ from this one only in size."""
    return resized(step, step.least_size)


class Compressed(OfSplits[Compressor]):
    folder = "compressed"

    @property
    def wildcards(self) -> dict[str, str]:
        return {"channel": self._name(self.sizes()), "splits": self._splits_name()}

    def sizes(self) -> list[int]:
        return self.plan.sweeps[self.step.key]


def is_divided(step: Step, split: SplitPlan) -> bool:
    """Whether a classifier comes down to linear SVMs on stored vectors, which jobs can share."""
    if isinstance(step, Choice):
        are_divided = (isinstance(o, Svm) and is_divided(o, split) for o in step.options)
        return bool(step.subsample) and not step.against and all(are_divided)
    if type(step) is not Svm or step.combine == "product" or not step.max_exact:
        return False
    is_stored = all(isinstance(kernel.input, ImageStep) for kernel in step.kernels)
    return is_stored and split.n_train > step.max_exact and split.n_classes > 0


class Choices(OfSplits[Classifier]):
    folder = "choices"

    @property
    def wildcards(self) -> dict[str, str]:
        return {"classifier": self._name(), "split": self._splits_name()}


@dataclass(frozen=True, eq=False)
class Classes(OfSplits[Classifier]):
    folder = "classes"

    part: int
    n_parts: int

    @property
    def wildcards(self) -> dict[str, str]:
        name, part = self._name(self.divisors()), f"{self.part + 1}of{self.n_parts}"
        return {"classifier": name, "split": self._splits_name(), "part": part}

    def classes(self) -> list[int]:
        ends = (self.splits[0].n_classes * n // self.n_parts for n in (self.part, self.part + 1))
        return list(range(*ends))

    def divisors(self) -> list[int]:
        """Return the parts of the inner folds to fit: none, unless something reads those."""
        plan, (split,) = self.plan, self.splits
        users = {n for n, e in plan.experiments.items() if e.classifier.key == self.step.key}
        if plan.main in users and split.name == plan.saved:
            return [1, *CURVE_DIVISORS]
        is_examined = split.name == "split1" and bool(users.intersection(plan.examined))
        return [1] * (is_examined or not split.n_test or split.is_unequal)

    def choices(self) -> list[Choices]:
        return [Choices(self.plan, self.size, self.step, self.splits)]

    def sources(self) -> Sequence[File[Any]]:
        return [*super().sources(), *self.choices()]


class Fitted(OfSplits[Classifier]):
    """Made from a classifier that the job fits, or that the jobs of a divided fit have."""

    @cached_property
    def is_divided(self) -> bool:
        return len(self.splits) == 1 and is_divided(self.step, self.splits[0])

    def choices(self) -> list[Choices]:
        return [Choices(self.plan, self.size, self.step, self.splits)] * self.is_divided

    def classes(self) -> list[Classes]:
        split = self.splits[0]
        work = split.n_train * self.step.length_for(split.n_classes) * split.n_classes
        count = min(max(2, math.ceil(work / _WORK_A_JOB)), split.n_classes, _MOST_JOBS)
        parts = range(count * self.is_divided)
        return [Classes(self.plan, self.size, self.step, self.splits, n, count) for n in parts]

    def sources(self) -> Sequence[File[Any]]:
        return [*super().sources(), *self.classes()]

    def _name(self, *identity: Any, label: str = "") -> str:
        return super()._name(*identity, *["divided"] * self.is_divided, label=label)


class Scores(Fitted):
    folder, suffix = "scores", ".parquet"

    @property
    def wildcards(self) -> dict[str, str]:
        return {"experiment": self._name(), "splits": self._splits_name()}

    @property
    def fitted_path(self) -> str:
        return "/".join([self.plan.folder, "fitted", *self.wildcards.values()]) + ".npz"


@dataclass(frozen=True, eq=False)
class Models(Fitted):
    folder = "models"

    step_names: dict[str, str]
    #: Whether the user gets this one, so that its training set is audited too.
    is_saved: bool

    @property
    def wildcards(self) -> dict[str, str]:
        name = self._name(self.step_names, self.is_saved)
        return {"experiment": name, "split": self._splits_name()}

    @property
    def insights_path(self) -> str:
        return "/".join([self.plan.folder, "insights", *self.wildcards.values()]) + ".npz"

    def dictionaries(self) -> list[Dictionaries]:
        return _dictionaries(self)

    def networks(self) -> list[Networks]:
        return networks_of(self, self.step.walk())

    def shard_lists(self) -> list[str]:
        fewest = min(shard.count for shard in self.plan.shards)
        return [self.plan.shard_path(s) for s in self.plan.shards if s.count == fewest]

    def sources(self) -> Sequence[File[Any]]:
        return [*super().sources(), *self.dictionaries(), *self.networks()]


def score_files(plan: DatasetPlan, name: str) -> list[Scores]:
    experiment = plan.experiments[name]
    division = plan.divisions[task_key(experiment.classifier, experiment.size)]
    scored = (splits for splits in batches(plan, division) if splits[0] is not plan.final)
    return [Scores(plan, experiment.size, experiment.classifier, splits) for splits in scored]


def model_files(plan: DatasetPlan, name: str) -> dict[str, Models]:
    """Return an experiment's models by their split's name."""
    experiment, splits = plan.experiments[name], plan.splits[:1] * (name in plan.examined)
    if plan.final and name == plan.main:
        splits.append(plan.final)
    size, classifier, step_names = experiment.size, experiment.classifier, experiment.step_names
    saved = plan.saved if name == plan.main else None
    return {
        s.name: Models(plan, size, classifier, [s], step_names, s.name == saved) for s in splits
    }


def saved_model(plan: DatasetPlan) -> Models | None:
    return model_files(plan, plan.main)[plan.saved] if plan.saved else None


def every_file(plan: DatasetPlan, further: Iterable[File[Any]] = ()) -> Iterator[File[Any]]:
    """Yield the experiments' files, any further ones, and all that those are made from."""
    waiting = list(further)
    for name in plan.experiments:
        waiting += [*score_files(plan, name), *score_files(plan.uncorrected, name)]
        waiting += model_files(plan, name).values()
    seen = set()
    while waiting:
        if (file := waiting.pop()).path not in seen:
            seen.add(file.path)
            waiting += file.sources()
            yield file
