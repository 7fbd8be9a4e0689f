"""`freeze_dictionaries`: the one place where a plan depends on an earlier run."""

import json
from pathlib import Path

import numpy as np

from cuefuse.core.errors import InputError
from cuefuse.core.roles import dictionaries
from cuefuse.core.step import State, Step
from cuefuse.core.storage import digest, read_arrays, read_json
from cuefuse.datasets.listing import TEST, TRAIN
from cuefuse.datasets.manifest import Manifest
from cuefuse.runs.files import Dictionaries, dictionary_key, every_file
from cuefuse.runs.plan import DatasetPlan, SplitPlan, file_name
from cuefuse.settings.experiments import Experiment


class LastRun:
    """What a run's last finish left of one data set's dictionaries, in either stored format."""

    def __init__(self, record: Path, cache: Path, dataset: str) -> None:
        #: The images that each split's dictionaries learned from.
        self.pools: dict[str, list[str]] = {}
        #: The file and the group of each dictionary, by its key.
        self._places: dict[str, tuple[Path, str]] = {}
        # Format 1 listed them in a file for each job.
        for spec in sorted(cache.glob("jobs/dictionaries/[!.]*.json")):
            file = cache / "dictionaries" / f"{spec.stem}.npz"
            self._places |= {key: (file, key) for key in read_json(spec)["tasks"]}
        last = read_json(record) if record.exists() else {"plan": {"datasets": {}}}
        if "plan" not in last:
            if (run := cache / "runs" / f"{last['key']}.json").exists():
                self.pools = read_json(run)["datasets"].get(dataset, {}).get("pools", {})
        elif dataset in last["plan"]["datasets"]:
            plan = DatasetPlan.from_json(last["plan"]["datasets"][dataset])
            self.pools = {split.name: split.pool for split in plan.every_split}
            for stored in (file for file in every_file(plan) if isinstance(file, Dictionaries)):
                keys = stored.keys().items()
                self._places |= {key: (cache / stored.path, split) for split, key in keys}
        taken = (cache / file_name(dataset)).glob("frozen/[!.]*.npz")
        self._places |= {file.stem: (file, "") for file in taken}
        self._places = {key: place for key, place in self._places.items() if place[0].exists()}

    def dictionaries(
        self, experiments: list[Experiment], splits: list[SplitPlan], images: set[str]
    ) -> dict[str, State]:
        """Return those to take over, by key; the images that are left might not give them again."""
        wanted = {
            dictionary_key(step, experiment.size, split): (step, experiment.size, split)
            for experiment in experiments
            for step in dictionaries(experiment.classifier)
            for split in splits
        }
        frozen = {}
        for key, (step, size, split) in wanted.items():
            pool = split.pool[: step.images]
            format_1 = digest(1, _format_1_key(step), pool, size)
            if place := self._places.get(key) or self._places.get(format_1):
                frozen[key] = read_arrays(*place)
            elif gone := set(pool) - images:
                raise InputError(
                    f"A dictionary has to be learned, and {len(gone)} of the images that it was "
                    "frozen to are gone. Run once without freeze_dictionaries."
                )
        return frozen


def _format_1_key(step: Step) -> str:
    identity = json.dumps(step.identity())
    for source in step.inputs:
        identity = identity.replace(source.key, _format_1_key(source))
    return digest(type(step).__name__, step.version, json.loads(identity))


def keep_in_training(roles: np.ndarray, manifest: Manifest, pool: list[str]) -> np.ndarray:
    """Keep the images that frozen dictionaries learned from, and their groups, out of the test."""
    ids = np.array([fact.content for fact in manifest.facts])
    seen = np.isin(ids, pool) & ~np.isin(ids, ids[roles == TRAIN])
    if manifest.listing.given is not None and (roles[seen] == TEST).any():
        raise InputError(
            "The frozen dictionaries learned from images that are now in the test set. Run once "
            "without freeze_dictionaries."
        )
    return np.where(np.isin(manifest.groups, manifest.groups[seen]), TRAIN, roles)
