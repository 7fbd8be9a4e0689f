"""How a data set's work is divided into jobs, and which descriptors are kept between them."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial

from cuefuse.config.experiments import Experiment
from cuefuse.config.schema import Settings
from cuefuse.cues.network.tokens import Network
from cuefuse.hashing import digest
from cuefuse.keypoints.detectors import Detector
from cuefuse.pipeline import costs
from cuefuse.pipeline.files import Compressor, smallest
from cuefuse.results.record import Shard, SplitPlan, shard_index, task_key
from cuefuse.steps.roles import Cue, ImageStep, stored_steps
from cuefuse.steps.step import Step, distinct

_KEPT_MB_A_CUE = 500


@dataclass
class Division:
    settings: Settings
    n_images: int
    #: The scored splits, and the number of all.
    splits: list[SplitPlan]
    n_splits: int
    #: See `DatasetPlan`.
    divisions: dict[str, int] = field(default_factory=dict)
    kept: set[str] = field(default_factory=set)
    shard_counts: set[int] = field(default_factory=set)

    def add(self, experiment: Experiment, pixels: float, step_keys: dict[str, str]) -> None:
        classifier, size = experiment.classifier, experiment.size
        compressors = (smallest(s) for s in classifier.walk() if isinstance(s, Compressor))
        for fitted in (classifier, *compressors):
            self.divisions[task_key(fitted, size)] = costs.split_jobs(fitted, self.splits)

        def kept(step: Step) -> bool:
            return task_key(step, size) in self.kept

        stored = {step.key for step in stored_steps(classifier)}
        for step in (step for step in distinct(classifier.walk()) if isinstance(step, ImageStep)):
            names = {name for name, key in step_keys.items() if key == step.key}
            if self._keeps(step, {*names, experiment.step_names.get(step.key)}, pixels):
                self.kept.add(task_key(step, size))
            if kept(step) or step.key in stored or isinstance(step, Cue | Detector):
                count = costs.shard_count(step, pixels, self.n_images, self.n_splits, kept)
                if most := self.settings.shard_size:
                    count = 2 ** max(1, math.ceil(math.log2(self.n_images / most)))
                self.divisions[task_key(step, size)] = count
                self.shard_counts.add(count)

    def _keeps(self, step: Step, names: set[str | None], pixels: float) -> bool:
        wanted = self.settings.keep_descriptors
        if not isinstance(step, Cue) or step.varies_by_split:
            return False
        if isinstance(wanted, list):
            return bool(names.intersection(wanted)) or isinstance(step, Network)
        # A cue that reads others is made from those at no cost.
        if any(isinstance(source, Cue) for source in step.inputs):
            return False
        megabytes = self.n_images * costs.image_bytes(step, pixels) / costs.MB
        is_worth_it = megabytes <= _KEPT_MB_A_CUE or isinstance(step, Network)
        return is_worth_it if wanted == "auto" else bool(wanted)


def shards_of(images: list[str], counts: Iterable[int]) -> dict[Shard, list[str]]:
    """Divide sorted ids in each of several ways."""
    shards = {}
    for count in sorted(set(counts)):
        for index, members in itertools.groupby(images, partial(shard_index, count=count)):
            listed = list(members)
            shards[Shard(index, count, digest(listed)[:12], len(listed))] = listed
    return shards


def sweeps_and_labels(experiments: list[Experiment]) -> tuple[dict[str, list[int]], dict[str, str]]:
    """Return each compressor's sizes, and the first name that the config has for each step."""
    sizes: dict[str, set[int]] = defaultdict(set)
    labels: dict[str, str] = {}
    for experiment in experiments:
        labels = experiment.step_names | {experiment.classifier.key: experiment.name} | labels
        for step in (step for step in experiment.classifier.walk() if isinstance(step, Compressor)):
            sizes[smallest(step).key].add(step.size)
            if step.key in labels:
                labels.setdefault(smallest(step).key, labels[step.key])
    return {key: sorted(swept) for key, swept in sizes.items()}, labels
