"""Pretrained networks, converted once for all work folders."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from cuefuse.errors import InputError
from cuefuse.hashing import digest
from cuefuse.home import user_cache
from cuefuse.jobs.headers import by_step, header
from cuefuse.jobs.plan import Job, Plan, once
from cuefuse.networks.backbone import Backbone, Converted
from cuefuse.steps.step import State
from cuefuse.storage.npz import read_arrays, write_arrays
from cuefuse.storage.user_cache import update_cache
from cuefuse.text import file_name


@once
def convert_network(plan: Plan, step: Converted) -> Job:
    output = f"networks/{file_name(plan.label(step))}-{digest(step.key, step.graph_keys)[:12]}.npz"
    cost = step.conversion_cost()
    return plan.add("convert_network", step, [output], {}, cost)


def converted(step: Converted) -> State:
    """Convert a network once for all work folders, if the user's cache can be written."""
    if not isinstance(step, Backbone):
        return step.convert()
    file = user_cache() / "networks" / f"{step.graph_keys[0]}.npz"
    with suppress(InputError, OSError):
        return read_arrays(file, "graph")
    state = step.convert()
    update_cache(lambda: write_arrays(file, [("graph", state)]))
    return state


def write_network(file: Path, step: Converted) -> None:
    write_arrays(file, [header(step), ("graph", converted(step))])


def read_networks(files: Iterable[Path]) -> dict[str, State]:
    """Return the networks' states by their step's key."""
    return {key: read_arrays(file, "graph") for key, (file,) in by_step(files).items()}
