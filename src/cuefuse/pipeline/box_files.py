"""The stored files that the tables under `locations` are made from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from cuefuse.pipeline.files import File, FromFeatures, Models, OfShard, model_files
from cuefuse.results.record import DatasetPlan, task_key
from cuefuse.steps.roles import Classifier, stored_steps

# Raise this when the same evidence or words would give other boxes.
_VERSION = 1


@dataclass(frozen=True, eq=False)
class EvidenceBoxes(OfShard[Classifier]):
    folder, suffix = "boxes", ".parquet"

    model: Models

    @property
    def wildcards(self) -> dict[str, str]:
        name = self._name(_VERSION, self.model.path, self.plan.objects_key)
        return {"experiment": name, "shard": self.shard.name}

    def shard_lists(self) -> list[str]:
        return [self.plan.shard_path(self.shard)]

    def sources(self) -> Sequence[File[Any]]:
        return [*self.keypoints(), *self.descriptors(), self.model]


class WindowBoxes(FromFeatures[Classifier]):
    folder, suffix = "windows", ".parquet"

    @property
    def wildcards(self) -> dict[str, str]:
        first = self.plan.splits[0]
        identity = _VERSION, first.key, self._learned([first]), self.plan.objects_key
        return {"detector": self._name(*identity)}

    @property
    def _read(self) -> list[Any]:
        return stored_steps(self.step)


def box_files(plan: DatasetPlan, name: str, method: str) -> list[File[Any]]:
    experiment = plan.experiments[name]
    if method == "windows":
        return [WindowBoxes(plan, experiment.size, experiment.classifier)]
    model = model_files(plan, name)["split1"]
    count = max(plan.divisions[task_key(step, model.size)] for step in stored_steps(model.step))
    shards = (shard for shard in plan.shards if shard.count == count)
    return [EvidenceBoxes(plan, model.size, model.step, shard, model) for shard in shards]


def every_box_file(plan: DatasetPlan) -> list[File[Any]]:
    return [file for name, method in plan.located for file in box_files(plan, name, method)]
