"""The tasks that one data set needs at one working size, batched into jobs.

Planning goes from results back to images, and stops at whatever the cache holds. Jobs know an
image by the hash of its bytes, so renaming or relabelling one repeats no describing.
"""

import math
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from cuefuse.core.errors import InputError
from cuefuse.core.roles import Cue, Dictionary, ImageStep, dictionaries, stored_steps
from cuefuse.core.storage import digest
from cuefuse.datasets.images import WorkingSize
from cuefuse.pipeline import costs
from cuefuse.pipeline.cache import Cache
from cuefuse.pipeline.split import MIRRORED, Split
from cuefuse.settings.experiments import Experiment
from cuefuse.settings.registry import as_settings, type_name

EXPERIMENTS_A_JOB = 25
# Raise this when loading, sampling or cross-validation changes any result.
_VERSION = 1


class Planner:
    def __init__(
        self,
        cache: Cache,
        dataset: str,
        paths: dict[str, str],
        splits: list[Split],
        experiments: list[Experiment],
        shard_size: int,
    ) -> None:
        self.cache, self.dataset, self.paths = cache, dataset, paths
        self.splits, self.shard_size = splits, shard_size
        self.size: WorkingSize = experiments[0].size
        self.names = {key: name for e in experiments for key, name in e.step_names.items()}
        self._dictionary_keys: dict[tuple[str, str], str] = {}
        self._wanted: dict[tuple[str, str, str], list[Experiment]] = defaultdict(list)

    def want(self, stage: str, split: Split, experiment: Experiment) -> str:
        """Ask for an experiment's `scores` on a split, or its `models`. Returns the task's key."""
        learned = [self._dictionary_key(d, split) for d in dictionaries(experiment.classifier)]
        names = self._names(stage, split, experiment)
        task = digest(_VERSION, experiment.classifier.key, split.key, learned, self.size, names)
        if task not in self.cache:
            self._wanted[stage, split.name, task].append(experiment)
        return task

    def _names(self, stage: str, split: Split, experiment: Experiment) -> dict[str, Any]:
        """Names are part of a model, but no part of scores."""
        names = {"classes": split.classes, "step_names": experiment.step_names}
        return names if stage == "models" else {}

    def order_jobs(self) -> None:
        splits = {split.name: split for split in self.splits}
        batches = defaultdict(list)
        for (stage, split, task), (experiment, *_) in self._wanted.items():
            batches[stage, split].append((task, experiment))
        self._encode(
            (step, splits[split])
            for (_, split), batch in batches.items()
            for _, experiment in batch
            for step in stored_steps(experiment.classifier)
        )
        for (stage, split), batch in batches.items():
            n_jobs = len(batch) if stage == "models" else math.ceil(len(batch) / EXPERIMENTS_A_JOB)
            length = math.ceil(len(batch) / n_jobs)
            for first in range(0, len(batch), length):
                self._fit(stage, splits[split], dict(batch[first : first + length]))

    def _fit(self, stage: str, split: Split, experiments: dict[str, Experiment]) -> None:
        classifiers = [experiment.classifier for experiment in experiments.values()]
        stored = {step.key: step for each in classifiers for step in stored_steps(each)}
        encoded = {
            key: [self._encoding_key(step, split, shard) for shard in self._shards]
            for key, step in stored.items()
        }
        learned = self._learned(classifiers, split) if stage == "models" else {}
        self._learn((d, split) for each in classifiers for d in dictionaries(each) if learned)
        common = {
            "split": self.cache.note(f"splits/{split.key}.json", split.content),
            "shards": list(self._shards),
            "encoded": encoded,
            "dictionaries": learned,
            "size": list(self.size),
            **self._names(stage, split, next(iter(experiments.values()))),
        }
        self.cache.add(
            stage,
            f"{self.dataset}-{split.name}-{'-'.join(e.name for e in experiments.values())[:40]}",
            {task: as_settings(each) for task, each in zip(experiments, classifiers, strict=True)},
            common,
            [task for tasks in encoded.values() for task in tasks] + list(learned.values()),
            costs.of_fitting(classifiers, self.size, len(split.train), len(split.test)),
        )

    def _encode(self, wanted: Iterable[tuple[ImageStep, Split]]) -> None:
        pairs = list({(step.key, split.name): (step, split) for step, split in wanted}.values())
        for index, (shard, images) in enumerate(self._shards.items()):
            tasks = {self._encoding_key(step, split, shard): (step, split) for step, split in pairs}
            tasks = {task: pair for task, pair in tasks.items() if task not in self.cache}
            if not tasks:
                continue
            self._learn((d, split) for step, split in tasks.values() for d in dictionaries(step))
            steps = [step for step, _ in tasks.values()]
            orders: dict[str, Any] = {
                task: {"step": as_settings(step), "dictionaries": self._learned([step], split)}
                for task, (step, split) in tasks.items()
            }
            self.cache.add(
                "encodings",
                f"{self.dataset}-shard{index}-{self._label(steps)}",
                orders,
                {"shard": shard, "size": list(self.size)},
                [task for order in orders.values() for task in order["dictionaries"].values()],
                costs.of_encoding(steps, self.size, len(images)),
            )

    def _learn(self, wanted: Iterable[tuple[Dictionary, Split]]) -> None:
        missing: dict[str, dict[str, Split]] = defaultdict(dict)
        steps = {}
        for step, split in wanted:
            if (task := self._dictionary_key(step, split)) not in self.cache:
                steps[step.key], missing[step.key][task] = step, split
        samples = self._sample(list(steps.values()))
        for key, step in steps.items():
            self.cache.add(
                "dictionaries",
                f"{self.dataset}-{self._label([step])}-{type_name(step)}{step.size}",
                {task: split.pool[: step.images] for task, split in missing[key].items()},
                {"step": as_settings(step)},
                samples[key],
                costs.of_learning(step, len(missing[key]), len(self.splits)),
            )

    def _sample(self, steps: list[Dictionary]) -> dict[str, list[str]]:
        """Return the tasks that hold each dictionary's descriptors, for any of the splits."""
        held_by = defaultdict(list)
        missing: dict[str, dict[str, tuple[Cue, int]]] = defaultdict(dict)
        for step in steps:
            pools = [split.pool[: step.images] for split in self.splits]
            if gone := set().union(*pools) - self.paths.keys():
                raise InputError(
                    f"A dictionary has to be learned, and {len(gone)} of the images that it was "
                    "frozen to are gone. Run once without freeze_dictionaries."
                )
            each = math.ceil(step.samples / min(map(len, pools)))
            for shard in self._divide(set().union(*pools)):
                task = digest(_VERSION, "sample", step.cue.key, each, shard, self.size)
                held_by[step.key].append(task)
                if task not in self.cache:
                    missing[shard][task] = (step.cue, each)
        for index, (shard, tasks) in enumerate(missing.items()):
            cues = [cue for cue, _ in tasks.values()]
            self.cache.add(
                "samples",
                f"{self.dataset}-part{index}-{self._label(cues)}",
                {task: {"step": as_settings(cue), "each": n} for task, (cue, n) in tasks.items()},
                {"shard": shard, "size": list(self.size)},
                [],
                costs.of_sampling(list(tasks.values()), self.size, self.shard_size),
            )
        return held_by

    @cached_property
    def _shards(self) -> dict[str, list[str]]:
        return self._divide({image for s in self.splits for image in s.train + s.test})

    def _divide(self, images: set[str]) -> dict[str, list[str]]:
        """Deal images by their hash into a power of two of shards; a new image changes one."""
        count = 2 ** max(1, math.ceil(math.log2(len(images) / self.shard_size)))
        dealt = defaultdict(list)
        for image in sorted(images):
            dealt[int(image.removesuffix(MIRRORED), 16) % count].append(image)
        shards = {}
        for _, own in sorted(dealt.items()):
            listed = {"images": own, "paths": [self.paths[i.removesuffix(MIRRORED)] for i in own]}
            shards[self.cache.note(f"shards/{digest(own)}.json", listed)] = own
        return shards

    def _dictionary_key(self, step: Dictionary, split: Split) -> str:
        if (step.key, split.name) not in self._dictionary_keys:
            key = digest(_VERSION, step.key, split.pool[: step.images], self.size)
            self._dictionary_keys[step.key, split.name] = key
        return self._dictionary_keys[step.key, split.name]

    def _learned(self, steps: Iterable[Any], split: Split) -> dict[str, str]:
        return {d.key: self._dictionary_key(d, split) for step in steps for d in dictionaries(step)}

    def _encoding_key(self, step: ImageStep, split: Split, shard: str) -> str:
        return digest(_VERSION, step.key, self._learned([step], split), shard, self.size)

    def _label(self, steps: Iterable[ImageStep]) -> str:
        return "-".join(dict.fromkeys(self.names.get(s.key, type_name(s)) for s in steps))[:40]
