"""The files of converted networks."""

from collections.abc import Iterable
from pathlib import Path

from cuefuse.core.step import State
from cuefuse.core.storage import read_arrays, write_arrays
from cuefuse.cues.tokens import Network
from cuefuse.runs.headers import by_step, header


def write_network(file: Path, step: Network) -> None:
    write_arrays(file, [header(step), ("graph", step.convert())])


def read_networks(files: Iterable[Path]) -> dict[str, State]:
    """Return the networks' states by their step's key."""
    return {key: read_arrays(file, "graph") for key, (file,) in by_step(files).items()}
