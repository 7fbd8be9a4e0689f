"""`freeze_dictionaries`: the one place where a plan depends on an earlier run."""

import itertools
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from cuefuse import migrations
from cuefuse.config.experiments import Experiment
from cuefuse.config.schema import Settings
from cuefuse.config.step_table import rebuilt
from cuefuse.datasets.listing import TEST, TRAIN, UNUSED
from cuefuse.datasets.manifest import Manifest
from cuefuse.errors import InputError
from cuefuse.images.intensity import PixelRule
from cuefuse.images.loading import WorkingSize
from cuefuse.jobs.lists import ROLES
from cuefuse.jobs.plan import Plan, dictionary_key
from cuefuse.jobs.record import DatasetRecord
from cuefuse.steps.roles import dictionaries
from cuefuse.steps.step import State
from cuefuse.storage.npz import read_arrays
from cuefuse.storage.parquet import read_parquet


class LastRun:
    """What a run's last finish recorded of one data set, if there was one."""

    def __init__(self, folder: Path, dataset: str) -> None:
        file = folder / "run.json"
        run = migrations.read_run_record(file) if file.exists() else None
        stored = run["plan"]["datasets"].get(dataset) if run else None
        self._folder, self._settings = folder, run["settings"] if run else {}
        self._record = DatasetRecord.from_json(stored) if stored else None
        #: The images that each split's dictionaries learned from.
        self.pools = {s.name: s.pool for s in self._record.splits} if self._record else {}

    def frozen_roles(self, drawn: np.ndarray, manifest: Manifest, settings: Settings) -> np.ndarray:
        """Leave earlier images where they were. Drawn anew, most would have to be trained on."""
        roles, now = drawn.copy(), settings.model_dump(mode="json")
        is_drawn_alike = all(self._settings.get(key) == now[key] for key in ("split", "seed"))
        earlier = self._roles() if is_drawn_alike and manifest.listing.given is None else {}
        for index, split in enumerate(roles):
            if pool := self.pools.get(f"split{index + 1}"):
                had = [earlier.get((image, index), -1) for image in manifest.images.hashes]
                split[:] = _as_before(split, manifest.groups, np.array(had))
                split[:] = _keep_in_training(split, manifest, pool)
        if 2 * (n_left := (roles == TEST).sum()) < (n_drawn := (drawn == TEST).sum()):
            raise InputError(
                f"The frozen dictionaries learned from so many of the images to be tested that "
                f"{n_left} of {n_drawn} would be left. Keep split and seed as they were, or run "
                "once without freeze_dictionaries."
            )
        return roles

    def frozen_rule(self, found: PixelRule) -> PixelRule:
        """New images must not move the intensity range that the dictionaries were learned under."""
        if not self._record:
            return found
        if self._record.pixel_rule.choice != found.choice:
            raise InputError(
                "The frozen dictionaries were learned under other settings of pixels. Keep those, "
                "or run once without freeze_dictionaries."
            )
        return PixelRule(choice=found.choice, ranges=found.ranges | self._record.pixel_rule.ranges)

    def _roles(self) -> dict[tuple[str, int], int]:
        """Return the last run's role of each image, by its hash and the split's index."""
        if not (self._record and (file := self._folder / "manifest.parquet").exists()):
            return {}
        table = read_parquet(file, ["dataset", "hash", "splits"])[0]
        return {
            (image, index): ROLES.index(role)
            for dataset, image, roles in zip(*table.values(), strict=True)
            for index, role in enumerate(roles if dataset == self._record.name else ())
        }

    def dictionaries(self, experiments: list[Experiment], plan: Plan) -> dict[str, State]:
        """Return those to take over, by key; the images that are left might not give them again."""
        places, frozen, images = self._places(plan.folder), {}, set(plan.images)
        for experiment, pool in itertools.product(experiments, plan.pools.values()):
            for step in dictionaries(experiment.classifier):
                if (key := dictionary_key(step, experiment.size, pool)) in places:
                    frozen[key] = read_arrays(*places[key])
                elif gone := set(pool[: step.images]) - images:
                    raise InputError(
                        f"A dictionary has to be learned, and {len(gone)} of the images that it "
                        "was frozen to are gone. Run once without freeze_dictionaries."
                    )
        return frozen

    def _places(self, cache: str) -> dict[str, tuple[Path, str]]:
        """Return the file and the group of each dictionary, by the key that it has today."""
        results, record, places = self._folder.parent, self._record, {}
        for artifact in (
            (a for a in record.artifacts if a.stage == "dictionaries") if record else ()
        ):
            # One whose code has changed is learned again.
            with suppress(InputError):
                step: Any = rebuilt(record.steps, artifact.key)  # type: ignore[union-attr]
                for split, group in artifact.splits.items():
                    key = dictionary_key(step, WorkingSize(*artifact.size), self.pools[split])
                    places[key] = results / artifact.path, group
        places |= {file.stem: (file, "") for file in (results / cache).glob("frozen/[!.]*.npz")}
        return {key: place for key, place in places.items() if place[0].exists()}


def _keep_in_training(roles: np.ndarray, manifest: Manifest, pool: list[str]) -> np.ndarray:
    """Keep the images that frozen dictionaries learned from, and their groups, out of the test."""
    ids = manifest.facts["content"].astype(str)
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
