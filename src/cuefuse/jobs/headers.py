"""An npz file says which step made it, so a job needs nothing but its inputs' paths."""

import json
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from cuefuse.config.registry import as_settings
from cuefuse.steps.step import Step
from cuefuse.storage.npz import Blocks, read_arrays


def header(step: Step) -> tuple[str, Blocks]:
    about = {"key": np.array(step.key), "step": np.array(json.dumps(as_settings(step)))}
    if step.stored_parts[0] is not step:
        about["members"] = np.array([member.key for member in step.stored_parts])
    return "", about


def by_step(files: Iterable[Path]) -> dict[str, list[Path]]:
    """Group files by the key of each step that they hold, keeping their order."""
    grouped = defaultdict(list)
    for file in files:
        about = read_arrays(file, "", ["key", "members"])
        for key in about.get("members", [about["key"]]):
            grouped[str(key)].append(file)
    return dict(grouped)


def by_image(values: np.ndarray, counts: np.ndarray) -> list[np.ndarray]:
    """Divide rows that are stored end to end."""
    return np.split(values, np.cumsum(counts)[:-1])
