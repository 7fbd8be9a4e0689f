"""The files of sampled descriptors, and of dictionaries."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from cuefuse.results.cache.headers import by_image, by_step, header
from cuefuse.steps.roles import Cue, Dictionary
from cuefuse.steps.step import State
from cuefuse.storage.npz import Blocks, read_arrays, write_arrays


def write_samples(file: Path, cue: Cue, samples: Mapping[str, np.ndarray]) -> None:
    rows = list(samples.values())
    counts = np.array(list(map(len, rows)))
    arrays: Blocks = {"images": np.array(list(samples)), "counts": counts, "descriptors": rows}
    write_arrays(file, [header(cue), ("", arrays)])


def read_samples(files: Iterable[Path]) -> dict[str, np.ndarray]:
    samples: dict[str, np.ndarray] = {}
    for stored in (read_arrays(file, "") for file in files):
        rows = by_image(stored["descriptors"], stored["counts"])
        samples |= zip(stored["images"].tolist(), rows, strict=True)
    return samples


def write_dictionaries(file: Path, step: Dictionary, by_split: Mapping[str, State]) -> None:
    write_arrays(file, [header(step), *sorted(by_split.items())])


def read_dictionaries(files: Iterable[Path], split: str) -> dict[str, State]:
    """Return a split's dictionaries by their step's key."""
    return {key: read_arrays(file, split) for key, (file,) in by_step(files).items()}
