"""A graph of steps as a flat table, which can be read after the steps' code has changed."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from cuefuse.config.registry import StepBuilder, step_class
from cuefuse.errors import InputError
from cuefuse.keypoints.samplers import Grid
from cuefuse.steps import ImageContext, ImageStep, Sampler, Step, Vectors, Words
from cuefuse.steps.names import STEP_TYPES, type_name
from cuefuse.steps.roles import Compressor

#: By key: `settings`, with keys for inputs; those `inputs`; its `code`; and for words or vectors
#: that are made image by image, the settings of the step that stands for the `stored` ones.
StepTable = dict[str, dict[str, Any]]


class _Stored(ImageStep):
    """Stands for a step whose results are read from files."""

    recorded_key: str
    size: int
    by_split: bool

    @cached_property
    def varies_by_split(self) -> bool:
        return self.by_split

    def apply(self, image: ImageContext) -> Any:
        raise InputError("A stored result cannot be made from an image.")


class _Words(_Stored, Words):
    each: int

    @property
    def n_words(self) -> int:
        return self.size

    @property
    def words_a_keypoint(self) -> int:
        return self.each

    @property
    def sampler(self) -> Sampler:
        return Grid()


class _Histograms(_Stored, Vectors):
    @property
    def length(self) -> int:
        return self.size


class _SignedVectors(_Histograms):
    signed = True


_STAND_INS = {"words": _Words, "histograms": _Histograms, "signed": _SignedVectors}


def step_table(roots: Iterable[Step]) -> StepTable:
    table: StepTable = {}
    for step in (step for root in roots for step in root.walk(lambda s: s.key in table)):
        table[step.key] = {
            "settings": {"type": type_name(step), **step.settings(lambda source: source.key)},
            "inputs": [source.key for source in step.inputs],
            "code": step.code_key(),
            "stored": _stand_in(step) if isinstance(step, ImageStep) else None,
        }
    return table


def _stand_in(step: ImageStep) -> dict[str, Any] | None:
    common = {"by_split": step.varies_by_split}
    if isinstance(step, Words):
        return {"type": "words", "size": step.n_words, "each": step.words_a_keypoint, **common}
    if isinstance(step, Vectors):
        return {"type": "signed" if step.signed else "histograms", "size": step.length, **common}
    return None


def walk(table: StepTable, key: str, to_stored: bool = False) -> Iterator[str]:
    """Yield the keys of all that a step reads, and its own; `to_stored`, none below stored ones."""
    if not (to_stored and table[key]["stored"]):
        for source in table[key]["inputs"]:
            yield from walk(table, source, to_stored)
    yield key


def rebuilt(table: StepTable, key: str, over_stored: bool = False) -> Step:
    """Build a recorded step, unless its code or that of an input has changed since.

    `over_stored`, it reads stored words and vectors, and needs none of the code that made them.
    """

    def settings(each: str) -> dict[str, Any]:
        entry = table[each]
        if over_stored and (stored := entry["stored"]):
            kind = f"{__name__}:{_STAND_INS[stored['type']].__name__}"
            return stored | {"type": kind, "recorded_key": each}
        found = step_class(name := entry["settings"]["type"])
        # What a compressor learned is stored too, so it is not fitted by today's code.
        is_fitted = over_stored and name in STEP_TYPES and issubclass(found, Compressor)
        if found.code_key() != entry["code"] and not is_fitted:
            raise InputError(f"The code of '{name}' has changed since the run. Run it again.")
        return entry["settings"]

    return StepBuilder({each: settings(each) for each in walk(table, key, over_stored)}).build(key)
