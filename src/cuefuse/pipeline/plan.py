"""Jobs as plain records, and the plan that collects a data set's. Paths start in `results/`."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from cuefuse.config.registry import as_settings
from cuefuse.config.schema import Settings
from cuefuse.encoding.together import Together
from cuefuse.hashing import digest
from cuefuse.images.loading import WorkingSize
from cuefuse.results.cache.lists import Split
from cuefuse.results.record import Artifact
from cuefuse.steps import Dictionary, ImageStep, Step
from cuefuse.steps.names import type_name
from cuefuse.text import file_name

# Raise this when loading, sampling or cross-validation changes any result.
_VERSION = 3
# A job that compiles its loops takes this memory and time. On a cluster, two processes of Snakemake
# run beside it.
_SNAKEMAKE_MB, _BASE_MB, _BASE_SECONDS = 450, 400, 120


class Needs(NamedTuple):
    """Bytes of memory, seconds and bytes of disk, beyond those of an idle job."""

    memory: float
    seconds: float
    disk: float


@dataclass(frozen=True)
class Job:
    rule: str
    inputs: dict[str, list[str]]
    outputs: list[str]
    params: dict[str, Any]
    #: `mem_mb`, `runtime` in minutes, and `disk_mb`.
    resources: dict[str, float] = field(default_factory=dict)


class Shard(NamedTuple):
    """The images whose hashes lie in one of `count` equal ranges, and the path of their list."""

    number: int
    count: int  # type: ignore[assignment]
    n_images: int
    path: str


@dataclass(frozen=True)
class Plan:
    """What a data set's jobs follow from. Each experiment has a copy with its own `size`."""

    settings: Settings
    folder: str
    #: The sorted ids of the images to describe, and how they are read.
    images: list[str]
    size: WorkingSize
    pixel_rule: dict[str, Any]
    #: Pixels: the mean at the working size, and the most in any file.
    mean_area: float
    largest_area: int
    #: The scored splits; and by name, what the dictionaries of those and of `all` may learn from.
    splits: list[Split]
    pools: dict[str, list[str]]
    #: By key: steps' names, and the sizes that the config asks of each compressor's `smallest`.
    names: dict[str, list[str]]
    sweeps: dict[str, list[int]]
    #: The names of the splits in which a classifier's model is made, by its key.
    exported: dict[str, set[str]]
    #: The step whose jobs make a stored step's results, by that one's key and the working size.
    together: dict[tuple[str, WorkingSize], ImageStep]
    #: The path of each dictionary that is taken over from an earlier run, by `dictionary_key`.
    frozen: dict[str, str]
    #: Filled as jobs are added, and shared between the copies.
    jobs: dict[str, Job] = field(default_factory=dict)
    artifacts: dict[tuple[str, str], Artifact] = field(default_factory=dict)
    shard_lists: dict[str, list[str]] = field(default_factory=dict)
    known: dict[Any, Any] = field(default_factory=dict)

    def label(self, step: Step) -> str:
        step = step.members[0] if isinstance(step, Together) else step
        return self.names.get(step.key, [type_name(step)])[0]

    def split_path(self, split: Split) -> str:
        return f"{self.folder}/splits/{split.name}-{split.key}.parquet"

    def stem(self, rule: str, step: Step, *identity: Any) -> str:
        """Name a step's files, with a hash of all that decides their content."""
        key = digest(_VERSION, rule, step.key, self.size, self.pixel_rule, *identity)
        return f"{file_name(self.label(step))}-{key[:12]}"

    def add(
        self,
        rule: str,
        step: Step,
        outputs: list[str],
        inputs: dict[str, list[str]],
        needs: Needs,
        held: tuple[str, ...] = (),
        **params: Any,
    ) -> Job:
        """Add a job. Its `outputs` start in the data set's folder; `held` names their splits."""
        paths = [f"{self.folder}/{output}" for output in outputs]
        resources = {
            "mem_mb": math.ceil(_SNAKEMAKE_MB + _BASE_MB + needs.memory / 1e6),
            "runtime": math.ceil((_BASE_SECONDS + needs.seconds) / 60),
            "disk_mb": needs.disk / 1e6,
        }
        if step.key not in self.known:
            self.known[step.key] = as_settings(step)
        params |= {"step": self.known[step.key], "reading": [self.size, self.pixel_rule]}
        for path, output in zip(paths, outputs, strict=True):
            for each in step.members if isinstance(step, Together) else [step]:
                about = self.label(each), each.key, list(self.size), {name: name for name in held}
                self.artifacts[path, each.key] = Artifact(path, output.partition("/")[0], *about)
        return self.jobs.setdefault(paths[0], Job(rule, inputs, paths, params, resources))


def dictionary_key(step: Dictionary, size: WorkingSize, pool: list[str]) -> str:
    return digest(_VERSION, step.key, size, pool[: step.images])
