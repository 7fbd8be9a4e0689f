"""What a run records of itself, so that reading it needs no planning. Paths start in `results/`."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

from cuefuse.config.registry import step_class
from cuefuse.config.step_table import StepTable, walk
from cuefuse.images.intensity import PixelRule
from cuefuse.images.loading import WorkingSize
from cuefuse.text import file_name, for_snakemake

CACHE = "_cache"
#: The folders of a data set's intermediates, in the pipeline's order.
STAGES = (
    *("networks", "keypoints", "descriptors", "samples", "dictionaries", "encodings", "pyramids"),
    *("compressed", "choices", "classes", "scores", "fitted", "models", "insights"),
    *("boxes", "windows"),
)
#: The names of a data set's sets of labels. The second exists only under `corrections`.
GIVEN, CORRECTED = "given", "corrected"


@dataclass(frozen=True)
class Artifact:
    """A file in the cache that the run rests on."""

    path: str
    #: One of `STAGES`, or "lists" for what planning writes.
    stage: str
    #: The step's name in the config, its key in the record's `steps`, and the working size.
    step: str = ""
    key: str = ""
    size: list[Any] = field(default_factory=list)
    #: The splits that it holds, each with its group in the file. Without any, it serves all.
    splits: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class SplitRecord:
    #: `split1`, `split2`, ..., or `all` for the one in which every image trains.
    name: str
    path: str
    n_test: int
    #: The images that dictionaries may learn from, in order of preference.
    pool: list[str]


@dataclass(frozen=True)
class ExperimentRecord:
    #: The classifier's key, and the config's name for each step that has one, by key.
    key: str
    step_names: dict[str, str]
    size: WorkingSize
    #: `scores` and `fitted`, for each set of labels; the first split's `model` and `insights`; and
    #: the boxes of `evidence` and `windows`.
    files: dict[str, list[str]] = field(default_factory=dict)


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
class DatasetRecord:
    name: str
    description: Description
    #: A hash of the images' bytes and labels.
    hash: str
    pixels: dict[str, Any]
    splits: list[SplitRecord]
    steps: StepTable
    #: The key of each of the config's steps, as it is written there.
    step_keys: dict[str, str]
    experiments: dict[str, ExperimentRecord]
    main: str
    #: A `manifest` for each set of labels; and where the run has them, the true `objects`, and the
    #: saved `model` with its `insights` and `training_images`.
    files: dict[str, str]
    artifacts: list[Artifact]

    @cached_property
    def pixel_rule(self) -> PixelRule:
        return PixelRule.model_validate(self.pixels)

    def compressing(self) -> list[str]:
        """Return the experiments that read a compressor."""
        kinds = {key: step["settings"]["type"] for key, step in self.steps.items()}
        return [
            name
            for name, experiment in self.experiments.items()
            if any(
                step_class(kinds[k]).job_stage == "compressed"
                for k in walk(self.steps, experiment.key)
            )
        ]

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> Self:
        records: dict[str, Any] = {
            "description": Description(**content["description"]),
            "splits": [SplitRecord(**split) for split in content["splits"]],
            "experiments": {
                name: ExperimentRecord(**fields | {"size": WorkingSize(*fields["size"])})
                for name, fields in content["experiments"].items()
            },
            "artifacts": [Artifact(**artifact) for artifact in content["artifacts"]],
        }
        return cls(**content | records)


def file_kind(kind: str, label_set: str) -> str:
    """Return the key in a record's `files` of a kind of file that each set of labels has."""
    return kind if label_set == GIVEN else f"{label_set}_{kind}"


def size_figure(dataset: str) -> str:
    """Name the plot of a data set's scores against size."""
    return f"{for_snakemake(dataset)}-size"


def plan_path(run: str, dataset: str | None = None) -> str:
    """Return where in `results/` planning puts a run's record, or that of one of its data sets."""
    name = f"datasets/{file_name(dataset)}" if dataset else "plan"
    return f"{CACHE}/_runs/{run}/{name}.json"
