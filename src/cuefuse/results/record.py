"""What a run does with a data set. With these records, every stored file can be named."""

import re
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

from cuefuse.config.registry import from_settings, type_name
from cuefuse.images.intensity import PixelRule
from cuefuse.images.loading import WorkingSize
from cuefuse.steps.roles import Classifier
from cuefuse.steps.step import Step

#: Ends the id of a mirror image. Otherwise an image's id is the hash of its bytes.
MIRRORED = "m"


def file_name(text: str) -> str:
    """Reduce a name to what any file system, shell and scheduler takes."""
    return re.sub(r"[^A-Za-z0-9_]+", "-", text)[:60].strip("-_") or "unnamed"


def content_hash(image: str) -> str:
    return image.removesuffix(MIRRORED)


def shard_index(image: str, count: int) -> int:
    """Shards are ranges of the hash, so a new image changes one, and moving an image none."""
    return int(content_hash(image), 16) * count >> 64


@dataclass(frozen=True)
class Shard:
    index: int
    count: int
    #: A hash of its images' ids.
    key: str
    n_images: int

    @property
    def name(self) -> str:
        return f"{self.index + 1}of{self.count}-{self.key}"

    def overlaps(self, other: "Shard") -> bool:
        fewest = min(self.count, other.count)
        return self.index * fewest // self.count == other.index * fewest // other.count


@dataclass(frozen=True)
class SplitPlan:
    #: `split1`, `split2`, ..., or `all` for the one in which every image trains.
    name: str
    #: A hash of its images and training labels.
    key: str
    n_train: int
    n_test: int
    #: The images that dictionaries may learn from, in order of preference.
    pool: list[str]
    #: Those with training images; 0 in the plans of earlier formats.
    n_classes: int = 0
    #: Whether balancing the classes takes the scores of inner folds.
    is_unequal: bool = False


@dataclass(frozen=True)
class ExperimentPlan:
    settings: dict[str, Any]
    size: WorkingSize
    #: The config's name for each step that has one, by key.
    step_names: dict[str, str]

    @cached_property
    def classifier(self) -> Classifier:
        return from_settings(self.settings)


@dataclass(frozen=True)
class Description:
    """What reports say about a data set."""

    root: str
    #: See `Listing.status`.
    status: str
    standard_protocol: bool
    notes: list[str]
    skipped: list[str]
    duplicates: list[list[str]]
    #: The label cell of each path that `corrections` names.
    corrections: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class DatasetPlan:
    name: str
    description: Description
    #: Hashes of the manifest, and of the ids of the images that are described.
    manifest_key: str
    images_key: str
    n_images: int
    #: The images' mean area, by `size_key`.
    pixels: dict[str, float]
    splits: list[SplitPlan]
    #: The split of a model that is trained on all images.
    final: SplitPlan | None
    experiments: dict[str, ExperimentPlan]
    main: str
    #: The experiments whose first split's model is examined.
    examined: list[str]
    #: The key of each of the config's steps, as written; and the name of each key's files.
    step_keys: dict[str, str]
    labels: dict[str, str]
    #: The sizes that the config asks of each compressor, by the key of its `smallest`.
    sweeps: dict[str, list[int]]
    #: By `task_key`: into how many jobs a step's images or splits are divided, and the cues whose
    #: descriptors are kept.
    divisions: dict[str, int]
    kept: list[str]
    #: The shards of every division, less the empty ones.
    shards: list[Shard]
    #: The keys of the dictionaries that are taken over from an earlier run.
    frozen: list[str]
    #: See `pixel_rule`.
    pixel_settings: dict[str, Any] = field(default_factory=dict)
    #: The name of the split whose model is saved.
    saved: str | None = None
    #: Each experiment that `locations` names, with a method; and a hash of the true boxes.
    located: list[list[str]] = field(default_factory=list)
    objects_key: str = ""
    fingerprints_key: str = ""
    #: Under `corrections`: the manifest and the scored splits with the labels as first given.
    first_manifest_key: str = ""
    first_splits: list[SplitPlan] = field(default_factory=list)

    @cached_property
    def uncorrected(self) -> "DatasetPlan":
        """The plan whose scores lead."""
        if not self.first_splits:
            return self
        first: dict[str, Any] = {
            "manifest_key": self.first_manifest_key,
            "splits": self.first_splits,
        }
        return replace(self, **first, first_splits=[])

    @cached_property
    def pixel_rule(self) -> PixelRule:
        return PixelRule.model_validate(self.pixel_settings)

    @property
    def folder(self) -> str:
        return file_name(self.name)

    @property
    def every_split(self) -> list[SplitPlan]:
        return [*self.splits, *filter(None, [self.final])]

    @property
    def manifest_path(self) -> str:
        return f"{self.folder}/manifest-{self.manifest_key}.parquet"

    @property
    def objects_path(self) -> str:
        return f"{self.folder}/objects-{self.objects_key}.parquet"

    @property
    def fingerprints_path(self) -> str:
        """Those of the saved model's training images."""
        return f"{self.folder}/fingerprints-{self.fingerprints_key}.npz"

    def split_path(self, split: SplitPlan) -> str:
        return f"{self.folder}/splits/{split.name}-{split.key}.parquet"

    def shard_path(self, shard: Shard) -> str:
        return f"{self.folder}/shards/{shard.name}.parquet"

    def frozen_path(self, key: str) -> str:
        return f"{self.folder}/frozen/{key}.npz"

    def label(self, step: Step) -> str:
        return file_name(self.labels.get(step.key, type_name(step)))

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "DatasetPlan":
        records: dict[str, Any] = {
            "description": Description(**content["description"]),
            "splits": [SplitPlan(**split) for split in content["splits"]],
            "first_splits": [SplitPlan(**split) for split in content.get("first_splits", ())],
            "final": content["final"] and SplitPlan(**content["final"]),
            "experiments": {
                name: ExperimentPlan(**fields | {"size": WorkingSize(*fields["size"])})
                for name, fields in content["experiments"].items()
            },
            "shards": [Shard(**shard) for shard in content["shards"]],
        }
        return cls(**content | records)


def size_key(size: WorkingSize) -> str:
    return f"{size.long_side}{'' if size.enlarge else 'max'}"


def task_key(step: Step, size: WorkingSize) -> str:
    return f"{step.key}@{size_key(size)}"
