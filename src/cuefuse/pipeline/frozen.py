"""`freeze_dictionaries`: the one place where a plan depends on an earlier run."""

import json
from pathlib import Path

import numpy as np

from cuefuse.config.experiments import Experiment
from cuefuse.config.schema import Settings
from cuefuse.datasets.listing import TEST, TRAIN, UNUSED
from cuefuse.datasets.manifest import Manifest
from cuefuse.datasets.options import SplitSettings
from cuefuse.errors import InputError
from cuefuse.hashing import digest
from cuefuse.images.intensity import PixelRule
from cuefuse.pipeline.files import Dictionaries, dictionary_key, every_file
from cuefuse.results.cache.lists import ROLES
from cuefuse.results.record import DatasetPlan, SplitPlan, file_name
from cuefuse.steps.roles import dictionaries
from cuefuse.steps.step import State, Step
from cuefuse.storage.files import read_json
from cuefuse.storage.npz import read_arrays
from cuefuse.storage.parquet import read_parquet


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
        self._record, self._dataset, self._settings = record, dataset, last.get("settings", {})
        self._rule: PixelRule | None = None
        if "plan" not in last:
            if (run := cache / "runs" / f"{last['key']}.json").exists():
                self.pools = read_json(run)["datasets"].get(dataset, {}).get("pools", {})
        elif dataset in last["plan"]["datasets"]:
            plan = DatasetPlan.from_json(last["plan"]["datasets"][dataset])
            self._rule = plan.pixel_rule
            self.pools = {split.name: split.pool for split in plan.every_split}
            for stored in (file for file in every_file(plan) if isinstance(file, Dictionaries)):
                keys = stored.keys().items()
                self._places |= {key: (cache / stored.path, split) for split, key in keys}
        taken = (cache / file_name(dataset)).glob("frozen/[!.]*.npz")
        self._places |= {file.stem: (file, "") for file in taken}
        self._places = {key: place for key, place in self._places.items() if place[0].exists()}

    def kept_roles(self, drawn: np.ndarray, manifest: Manifest, settings: Settings) -> np.ndarray:
        """Leave earlier images where they were. Drawn anew, most would have to be trained on."""
        roles, now = drawn.copy(), settings.model_dump(mode="json")
        before = {key: self._settings.get(key) for key in ("split", "seed")}
        # Earlier records lack the newer keys.
        before["split"] = before["split"] and SplitSettings().model_dump() | before["split"]
        is_drawn_alike = all(before[key] == now[key] for key in before)
        earlier = self._roles() if is_drawn_alike and manifest.listing.given is None else {}
        for index, split in enumerate(roles):
            if pool := self.pools.get(f"split{index + 1}"):
                had = [earlier.get((fact.content, index), -1) for fact in manifest.facts]
                split[:] = _as_before(split, manifest.groups, np.array(had))
                split[:] = _keep_in_training(split, manifest, pool)
        if 2 * (n_left := (roles == TEST).sum()) < (n_drawn := (drawn == TEST).sum()):
            raise InputError(
                f"The frozen dictionaries learned from so many of the images to be tested that "
                f"{n_left} of {n_drawn} would be left. Keep split and seed as they were, or run "
                "once without freeze_dictionaries."
            )
        return roles

    def kept_rule(self, found: PixelRule) -> PixelRule:
        """New images must not move the intensity range that the dictionaries were learned under."""
        if not self._rule:
            return found
        if self._rule.choice != found.choice:
            raise InputError(
                "The frozen dictionaries were learned under other settings of pixels. Keep those, "
                "or run once without freeze_dictionaries."
            )
        return PixelRule(choice=found.choice, ranges=found.ranges | self._rule.ranges)

    def _roles(self) -> dict[tuple[str, int], int]:
        """Return the last run's role of each image, by its hash and the split's index."""
        if not (file := self._record.with_name("manifest.parquet")).exists():
            return {}
        table = read_parquet(file, ["dataset", "hash", "splits"])[0]
        return {
            (image, index): ROLES.index(role)
            for dataset, image, roles in zip(*table.values(), strict=True)
            for index, role in enumerate(roles if dataset == self._dataset else ())
        }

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


def _keep_in_training(roles: np.ndarray, manifest: Manifest, pool: list[str]) -> np.ndarray:
    """Keep the images that frozen dictionaries learned from, and their groups, out of the test."""
    ids = np.array([fact.content for fact in manifest.facts])
    seen = np.isin(ids, pool) & ~np.isin(ids, ids[roles == TRAIN])
    if manifest.listing.given is not None and (roles[seen] == TEST).any():
        raise InputError(
            "The frozen dictionaries learned from images that are now in the test set. Run once "
            "without freeze_dictionaries."
        )
    return np.where(np.isin(manifest.groups, manifest.groups[seen]), TRAIN, roles)


def _as_before(roles: np.ndarray, groups: np.ndarray, before: np.ndarray) -> np.ndarray:
    """Give each group the role that its earlier images had; training, if they had several."""
    for role in (UNUSED, TEST, TRAIN):
        roles = np.where(np.isin(groups, groups[before == role]), role, roles)
    return roles
