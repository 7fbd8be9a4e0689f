"""Whether a model's arrays fit its steps. Compiled loops would read past any that do not."""

from collections.abc import Iterable, Mapping

import numpy as np

from cuefuse.errors import InputError
from cuefuse.model.neighbours import LENGTH
from cuefuse.steps.names import type_name
from cuefuse.steps.roles import Channel, Classifier, Cue
from cuefuse.steps.step import ArraySpec, State, Step

MAX_LENGTH, MAX_DIMENSION = 10_000_000, 10_000


def check_states(
    steps: Iterable[Step], states: Mapping[str, State], calibration: State, n_classes: int
) -> None:
    spec = ArraySpec((n_classes,) if np.ndim(calibration.get("slope", 0)) else ())
    _check("calibration", calibration, {"slope": spec, "offset": spec})
    for step in steps:
        if isinstance(step, Channel) and step.length_for(n_classes) > MAX_LENGTH:
            raise InputError(f"its vectors pass the limit of {MAX_LENGTH:,} values.")
        if isinstance(step, Cue) and step.dimension > MAX_DIMENSION:
            raise InputError(f"its descriptors pass the limit of {MAX_DIMENSION:,} values.")
        _check(type_name(step), states[step.key], step.state_specs(states[step.key], n_classes))


def check_records(neighbours: State, seen: State, classifier: Classifier, n_classes: int) -> None:
    """Check what a model records of its training images, if anything."""
    if seen:
        hashes = ArraySpec((np.size(seen.get("hashes", 0)),), np.uint64)
        _check("record of images", seen, {"hashes": hashes})
    if not neighbours:
        return
    owner, count = "nearest-neighbour index", len(neighbours["images"])
    channels = [step for step in classifier.inputs if isinstance(step, Channel)]
    if (chosen := neighbours.get("channels")) is not None:
        spec = ArraySpec((min(chosen.size, len(channels)),), below=len(channels))
        _check(owner, neighbours, {"channels": spec})
        channels = [channels[index] for index in chosen]
    length = min(LENGTH, sum(channel.length_for(n_classes) for channel in channels))
    specs = {
        "vectors": ArraySpec((max(count, 1), length), np.int8),
        "labels": ArraySpec((count, n_classes), bool),
        "held_out": ArraySpec((count,)),
    }
    optional = {
        "default_threshold": ArraySpec(()),
        "floor": ArraySpec(()),
        "token_width": ArraySpec((), below=length + 1),
    }
    _check(
        owner, neighbours, specs | {name: optional[name] for name in optional.keys() & neighbours}
    )


def check_held_out(state: State, n_classes: int) -> None:
    if state:
        shape = len(state["groups"]), n_classes
        specs = {"scores": ArraySpec(shape, np.float32), "labels": ArraySpec(shape, np.int8)}
        _check("held-out scores", state, specs | {"groups": ArraySpec(shape[:1])})


def _check(owner: str, state: State, specs: Mapping[str, ArraySpec]) -> None:
    for name, spec in specs.items():
        if name not in state or not (_has_form(state[name], spec) and _in_range(state[name], spec)):
            raise InputError(f"the array '{name}' of its {owner} is missing, or does not fit.")


def _has_form(array: np.ndarray, spec: ArraySpec) -> bool:
    if array.ndim != len(spec.shape) or array.dtype.kind not in "biuf" or not array.dtype.isnative:
        return False
    pairs = zip(array.shape, spec.shape, strict=True)
    has_shape = all(found > 0 if wanted is None else found == wanted for found, wanted in pairs)
    has_type = spec.dtype is None or (array.dtype == spec.dtype and array.flags.c_contiguous)
    return has_shape and has_type


def _in_range(array: np.ndarray, spec: ArraySpec) -> bool:
    if not array.size:
        return spec.below is None
    low, high = array.min(), array.max()
    if spec.below is not None:
        return bool(array.dtype.kind in "iu" and 0 <= low <= high < spec.below)
    return bool(np.isfinite([low, high]).all() and (low > 0 or not spec.is_positive))
