"""Upgrades what earlier versions stored, as it is opened. No file is rewritten.

Each module takes one older format, by its version number. All other code knows only the newest.
"""

from pathlib import Path
from typing import Any

from cuefuse.datasets.training_images import TrainingImages
from cuefuse.images.intensity import PixelRule
from cuefuse.images.loading import WorkingSize
from cuefuse.migrations import format1, format2, format3, format4, old_networks, old_operators
from cuefuse.steps.roles import stored_steps
from cuefuse.steps.step import State, Step
from cuefuse.storage import npz
from cuefuse.storage.files import read_versioned

Json = dict[str, Any]


def read_run_record(file: Path) -> Json:
    """Read a finished run's `run.json`."""
    content, version = read_versioned(file)
    results = file.resolve().parents[1]
    if version == 1:
        content = format1.with_plan(content, results)
    else:
        plans = content["plan"]["datasets"]
        plans |= {name: _dataset_record(plan, version, results) for name, plan in plans.items()}
    return content if version > 3 else format3.with_summary(content, file.parent)


def read_dataset_record(file: Path, results: Path) -> Json:
    """Read what planning wrote of one data set, for a run that may not have finished."""
    return _dataset_record(*read_versioned(file), results)


def _dataset_record(plan: Json, version: int, results: Path) -> Json:
    if version == 2:
        plan = format3.dataset_record(format2.dataset_plan(plan), results, format2.STEP_VERSIONS)
    elif version == 3:
        plan = format3.dataset_record(plan, results)
    return plan if version > 4 else format4.with_label_sets(plan)


def model_settings(about: Json, groups: dict[str, State], version: int) -> Json:
    """Upgrade a model's `model/about`."""
    about = format2.model_settings(about) if version <= 2 else about
    return about if version > 3 else old_networks.with_settings(about, groups)


def model_states(steps: list[Step], states: dict[str, State], version: int) -> dict[str, State]:
    """Upgrade what a model's steps hold, by their keys. The first step is the classifier."""
    if version > 4:
        return states
    is_graph, graphs = _is_one_graph(steps[0]), [key for key in states if "onnx" in states[key]]
    upgraded = {key: old_operators.upgraded_graph(states[key], is_graph) for key in graphs}
    return states | upgraded | (old_networks.states(steps, states) if version < 4 else {})


def working_size(stored: WorkingSize, classifier: Step, version: int) -> WorkingSize:
    """A model that is one graph scales its images in that graph. A least side of 1 never binds."""
    return stored._replace(least_side=1) if version <= 4 and _is_one_graph(classifier) else stored


def _is_one_graph(classifier: Step) -> bool:
    return all(step.is_traced for step in stored_steps(classifier))


def model_origin(origin: Json, version: int) -> Json:
    return origin if version > 4 else format4.origin(origin)


def training_images(
    groups: dict[str, State], classes: list[str], version: int
) -> TrainingImages | None:
    """Return what an older model's own file says of its training images."""
    return None if version > 4 else format4.training_images(groups, classes)


def member_prefix(file: Path, key: str) -> str:
    """Return what starts the names of a step's arrays. Older files hold one step, and use none."""
    return npz.member_prefix(file, key) if npz.read_arrays(file, "", ["members"]) else ""


def pixel_rule(stored: PixelRule) -> PixelRule:
    """A model of format 1 or 2 keeps its own rule, also after it has been saved again."""
    return stored if stored.choice else format2.PerFileRule()
