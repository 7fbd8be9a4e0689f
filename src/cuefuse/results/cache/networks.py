"""The files of converted networks."""

from collections.abc import Iterable
from pathlib import Path

from cuefuse.cues.network.backbone import Converted
from cuefuse.results.cache.headers import by_step, header
from cuefuse.steps.step import State
from cuefuse.storage.npz import read_arrays, write_arrays


def write_network(file: Path, step: Converted) -> None:
    write_arrays(file, [header(step), ("graph", step.convert())])


def read_networks(files: Iterable[Path]) -> dict[str, State]:
    """Return the networks' states by their step's key."""
    return {key: read_arrays(file, "graph") for key, (file,) in by_step(files).items()}
