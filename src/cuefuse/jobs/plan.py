"""Jobs as plain records, and the plan that collects a data set's. Paths start in `results/`."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, TypeVar, cast

from cuefuse.config.registry import as_settings
from cuefuse.config.schema import Settings
from cuefuse.hashing import digest
from cuefuse.images.loading import WorkingSize
from cuefuse.jobs.lists import Split
from cuefuse.jobs.record import Artifact
from cuefuse.steps.costs import Cost, Workload
from cuefuse.steps.names import type_name
from cuefuse.steps.roles import Dictionary, ImageStep
from cuefuse.steps.step import Step
from cuefuse.text import file_name

# Raise this when loading, sampling or cross-validation changes any result.
_VERSION = 3
# A job that compiles its loops takes this memory and time. On a cluster, two processes of Snakemake
# run beside it.
_SNAKEMAKE_MB, _BASE_MB, _BASE_SECONDS = 450, 400, 120

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Job:
    rule: str
    #: By the rule that makes them; or for what planning writes, by its kind.
    inputs: dict[str, list[str]]
    outputs: list[str]
    params: dict[str, Any]
    #: `mem_mb`, `runtime` in minutes, and `disk_mb`.
    resources: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Shard:
    """The images whose hashes lie in one of `count` equal ranges, and the path of their list."""

    number: int
    count: int
    path: str
    images: list[str] = field(compare=False)


class JobGraph:
    """Collects a data set's jobs while they are planned. Adding one twice changes nothing."""

    def __init__(self) -> None:
        #: By their first output.
        self.jobs: dict[str, Job] = {}
        #: By their path and their step's key.
        self.artifacts: dict[tuple[str, str], Artifact] = {}
        #: Each division of the images that a job uses, by its number of shards.
        self.shards: dict[int, list[Shard]] = {}
        #: What `once` remembers.
        self.memo: dict[Any, Any] = {}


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
    frozen: dict[str, str] = field(default_factory=dict)
    #: Shared between the copies.
    graph: JobGraph = field(default_factory=JobGraph)

    @property
    def workload(self) -> Workload:
        return Workload(self.mean_area, len(self.pools))

    def label(self, step: Step) -> str:
        step = step.stored_parts[0]
        return self.names.get(step.key, [type_name(step)])[0]

    def split_path(self, split: Split) -> str:
        return f"{self.folder}/splits/{split.name}-{split.key}.parquet"

    def stem(self, rule: str, step: Step, *identity: Any) -> str:
        """Name a step's files, with a hash of all that decides their content."""
        key = digest(
            _VERSION, rule, step.key, self.size, self.pixel_rule, *identity, *step.graph_keys
        )
        return f"{file_name(self.label(step))}-{key[:12]}"

    def add(
        self,
        rule: str,
        step: Step,
        outputs: list[str],
        inputs: dict[str, list[str]],
        cost: Cost,
        held: tuple[str, ...] = (),
        **params: Any,
    ) -> Job:
        """Add a job. Its `outputs` start in the data set's folder; `held` names their splits."""
        paths = [f"{self.folder}/{output}" for output in outputs]
        resources = {
            "mem_mb": math.ceil(_SNAKEMAKE_MB + _BASE_MB + cost.memory / 1e6),
            "runtime": math.ceil((_BASE_SECONDS + cost.seconds) / 60),
            "disk_mb": cost.disk / 1e6,
        }
        params |= {"step": _settings(self, step), "preprocessing": [self.size, self.pixel_rule]}
        for path, output in zip(paths, outputs, strict=True):
            for each in step.stored_parts:
                self.graph.artifacts[path, each.key] = Artifact(
                    path=path,
                    stage=output.partition("/")[0],
                    step=self.label(each),
                    key=each.key,
                    size=list(self.size),
                    splits={name: name for name in held},
                )
        return self.graph.jobs.setdefault(paths[0], Job(rule, inputs, paths, params, resources))


def dictionary_key(step: Dictionary, size: WorkingSize, pool: list[str]) -> str:
    return digest(_VERSION, step.key, (size.long_side, size.enlarge), pool[: step.images])


def paths(jobs: Iterable[Job], output: int = 0) -> list[str]:
    return list(dict.fromkeys(job.outputs[output] for job in jobs))


def once(function: Function) -> Function:
    """Remember the result for a step, since many jobs read the same files."""

    @wraps(function)
    def remembered(plan: Plan, step: Step, *more: Any) -> Any:
        if (key := (function, plan.size, step.key, *more)) not in plan.graph.memo:
            plan.graph.memo[key] = function(plan, step, *more)
        return plan.graph.memo[key]

    return cast(Function, remembered)


@once
def _settings(plan: Plan, step: Step) -> dict[str, Any]:
    return as_settings(step)
