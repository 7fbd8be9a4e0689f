"""Whether a model's arrays fit its steps. Compiled loops would read past any that do not."""

import math
from collections.abc import Iterable, Mapping

import numpy as np

from cuefuse.classifiers.distilled import KNOTS, Distilled
from cuefuse.classifiers.kernels import Linear
from cuefuse.classifiers.lrff import Logistic, Lrff
from cuefuse.classifiers.named_svm import NamedSvm
from cuefuse.classifiers.one_class import PatchMemory
from cuefuse.classifiers.svm import Svm
from cuefuse.compression.steps import MergedBins, Projection
from cuefuse.compression.words import MergedWords
from cuefuse.cues.colour_names import ColourNames
from cuefuse.cues.network.backbone import Backbone
from cuefuse.cues.network.class_names import ClassNames
from cuefuse.dictionary.kmeans import KMeans
from cuefuse.dictionary.mixture import Gmm
from cuefuse.encoding.attention import Attention
from cuefuse.errors import InputError
from cuefuse.model.neighbours import LENGTH
from cuefuse.steps.names import STEP_TYPES, type_name
from cuefuse.steps.roles import Channel, Classifier, Cue
from cuefuse.steps.step import State, Step

MAX_LENGTH, MAX_DIMENSION = 10_000_000, 10_000

#: By name: a shape, and the type if only one will do, or else for indices their bound.
Expected = dict[str, tuple[tuple[int, ...], type | int | None]]


def check_states(
    steps: Iterable[Step], states: Mapping[str, State], calibration: State, n_classes: int
) -> None:
    """A user's own step answers for its state itself."""
    shape = (n_classes,) if np.ndim(calibration.get("slope", 0)) else ()
    _check("calibration", calibration, dict.fromkeys(("slope", "offset"), (shape, None)))
    for step in (step for step in steps if type_name(step) in STEP_TYPES):
        if isinstance(step, Channel) and step.length_for(n_classes) > MAX_LENGTH:
            raise InputError(f"its vectors pass the limit of {MAX_LENGTH:,} values.")
        if isinstance(step, Cue) and step.dimension > MAX_DIMENSION:
            raise InputError(f"its descriptors pass the limit of {MAX_DIMENSION:,} values.")
        _check(type_name(step), states[step.key], _expected(step, states[step.key], n_classes))


def check_records(store: State, seen: State, classifier: Classifier, n_classes: int) -> None:
    """Check what a model keeps of its training images, if anything."""
    if seen:
        _check("record of images", seen, {"hashes": ((np.size(seen.get("hashes", 0)),), np.uint64)})
    if store:
        count = len(store["images"])
        channels = [step for step in classifier.inputs if isinstance(step, Channel)]
        if (chosen := store.get("channels")) is not None:
            _check(
                "store", store, {"channels": ((min(chosen.size, len(channels)),), len(channels))}
            )
            channels = [channels[index] for index in chosen]
        length = min(LENGTH, sum(channel.length_for(n_classes) for channel in channels))
        expected: Expected = {"vectors": ((max(count, 1), length), np.int8)}
        expected |= {"labels": ((count, n_classes), bool), "held_out": ((count,), None)}
        expected |= {name: ((), None) for name in ("default_threshold", "floor") if name in store}
        expected |= {"token_width": ((), length + 1)} if "token_width" in store else {}
        _check("store", store, expected)


def check_held_out(state: State, n_classes: int) -> None:
    if state:
        shape = len(state["groups"]), n_classes
        expected: Expected = {"scores": (shape, np.float32), "labels": (shape, np.int8)}
        _check("held-out scores", state, expected | {"groups": (shape[:1], None)})


def _check(owner: str, state: State, expected: Expected) -> None:
    for name, (shape, kind) in expected.items():
        array = state.get(name)
        fits = array is not None and array.shape == shape and array.dtype.kind in "biuf"
        if array is None or not (fits and array.dtype.isnative and _holds(array, kind)):
            raise InputError(f"the array '{name}' of its {owner} is missing, or does not fit.")
    if owner == "gmm" and min(state["priors"].min(), state["variances"].min()) <= 0:
        raise InputError("its gmm has a prior or a variance that is not above 0.")


def _holds(array: np.ndarray, kind: type | int | None) -> bool:
    if isinstance(kind, int):
        return array.dtype.kind in "iu" and bool(
            array.size and 0 <= array.min() <= array.max() < kind
        )
    is_finite = np.isfinite([array.min(initial=0), array.max(initial=0)]).all()
    return bool(is_finite and (kind is None or (array.dtype == kind and array.flags.c_contiguous)))


def _expected(step: Step, state: State, n_classes: int) -> Expected:
    def shape_of(name: str, axis: int) -> int:
        return state[name].shape[axis] if np.ndim(state.get(name, 0)) == 2 else -1

    if isinstance(step, ColourNames):
        return {"table": ((32768, 16), np.float32)}
    if isinstance(step, Backbone):
        return {"onnx": ((np.size(state.get("onnx", 0)),), np.uint8)}
    if isinstance(step, ClassNames):
        return {"texts": ((n_classes, step.image.length), np.float32)}
    if isinstance(step, KMeans):
        expected: Expected = {"centroids": ((step.size, step.cue.dimension), np.uint8)}
        if "candidates" in state:
            expected["coarse"] = (shape_of("candidates", 0), step.cue.dimension), np.uint8
            expected["candidates"] = (shape_of("candidates", 0), step.candidates or 0), step.size
        return expected
    if isinstance(step, PatchMemory):
        if n_classes != 2:
            raise InputError(f"its patch_memory has {n_classes} answers, not 2.")
        memory = max(1, shape_of("memory", 0)), step.patches.cue.dimension
        return {"memory": (memory, np.float32), "gain": ((), None), "bias": ((2,), None)}
    if isinstance(step, MergedBins):
        return {"clusters": ((step.input.length_for(n_classes),), step.size)}
    if isinstance(step, Distilled):
        bins = step.input.length_for(n_classes)
        floats: Expected = {"scales": ((bins,), np.float32), "gains": ((step.size,), np.float32)}
        return floats | {"clusters": ((bins, len(KNOTS) - 1), step.size)}
    if isinstance(step, MergedWords):
        return {"clusters": ((math.prod(words.n_words for words in step.words),), step.size)}
    if isinstance(step, Svm):
        return _expected_of_svm(step, shape_of("coefficients", 0), n_classes)
    return {name: (shape, None) for name, shape in _shapes(step, n_classes).items()}


def _shapes(step: Step, n_classes: int) -> dict[str, tuple[int, ...]]:
    if isinstance(step, Gmm):
        axes = {"centre": (step.cue.dimension,), "axes": (step.cue.dimension, step.components)}
        parts = dict.fromkeys(("means", "variances"), (step.size, step.dimension))
        return {**axes, **parts, "priors": (step.size,)}
    if isinstance(step, Attention):
        counts = {f"counts{i}": (cue.n_words, n_classes) for i, cue in enumerate(step.attend)}
        return {**counts, "prior": (n_classes,)}
    if isinstance(step, Projection):
        length = step.input.length_for(n_classes)
        return {"mean": (length,), "axes": (length, step.size)}
    if not isinstance(step, Logistic):
        return {}
    length = step.length_for(n_classes)
    shapes: dict[str, tuple[int, ...]] = {"mean": (length,), "scale": (length,)}
    shapes |= {"coef": (n_classes, length), "intercept": (n_classes,)}
    if isinstance(step, Lrff):
        shapes |= {"planes": (n_classes, n_classes), "bias": (n_classes,), "multilabel": ()}
    return shapes


def _expected_of_svm(step: Svm, n_support: int, n_classes: int) -> Expected:
    expected: Expected = {"bias": ((n_classes,), None), "weights": ((len(step.kernels),), None)}
    expected |= {"name_weight": ((), None)} if isinstance(step, NamedSvm) else {}
    for index, kernel in enumerate(step.kernels):
        length = kernel.length_for(n_classes)
        if isinstance(kernel, Linear) and step.combine != "product":
            each = len(kernel.embed(np.ones(1, np.float32)))
            expected[f"planes{index}"] = (each * length, n_classes), None
        else:
            expected[f"support{index}"] = (n_support, length), None
            expected["coefficients"] = (n_support, n_classes), None
    return expected
