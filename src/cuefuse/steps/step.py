"""What a step is.

A step is immutable settings, some of which are other steps: its inputs. So an experiment is a
graph that ends in a classifier. What a step learns is a `State`, held apart from the step, which
lets one step serve every split and fold.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict

from cuefuse.hashing import digest, file_digest
from cuefuse.steps.costs import Workload
from cuefuse.steps.names import type_name

State = dict[str, np.ndarray]


class ArraySpec(NamedTuple):
    """What one array of a state must be like. Any array must hold finite numbers."""

    #: None stands for any length above 0.
    shape: tuple[int | None, ...]
    dtype: type | None = None
    #: For indices: they are whole numbers from 0 up to, but not including, this.
    below: int | None = None
    is_positive: bool = False


class Step(BaseModel):
    """Typed settings with a stable identity."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)

    #: Raise this when the algorithm changes, so that stored results are not reused.
    version: ClassVar[int] = 1
    #: What the step gives, in the words of an error message.
    gives: ClassVar[str] = "anything"
    #: The stage of the workflow whose jobs compute and cache it, such as "descriptors". Without
    #: one, each job that reads the step computes it.
    job_stage: ClassVar[str] = ""
    #: Whether it learns from labels. Cross-validation refits it, and all after it, in every fold.
    learns: ClassVar[bool] = False
    #: Whether it runs a pretrained network, and so costs far more than reading its result.
    runs_network: ClassVar[bool] = False
    #: Whether a job must fetch and convert its state first; see `networks.backbone.Converted`.
    needs_conversion: ClassVar[bool] = False

    @property
    def meaning(self) -> str:
        """What it sees in an image, in plain words for the report."""
        return ""

    @cached_property
    def graph_keys(self) -> tuple[str, ...]:
        """Hashes of the graphs of the networks that it reads.

        They name cached results, but are no part of `key`: a graph that rounds otherwise gives the
        same step, whose dictionaries still hold.
        """
        return tuple(dict.fromkeys(key for step in self.inputs for key in step.graph_keys))

    @property
    def gpu(self) -> str | None:
        """The GPU that it runs on, such as `cuda:1`."""
        return None

    @cached_property
    def inputs(self) -> tuple[Step, ...]:
        values = (getattr(self, name) for name in type(self).model_fields)
        items = (item for v in values for item in (v if isinstance(v, tuple) else (v,)))
        return tuple(item for item in items if isinstance(item, Step))

    @cached_property
    def n_steps(self) -> int:
        """How many steps `walk` yields."""
        return 1 + sum(step.n_steps for step in self.inputs)

    @cached_property
    def key(self) -> str:
        """A hash of the step's type, code and settings, and of its inputs' keys."""
        return digest(type_name(self), self.code_key(), self.identity())

    @classmethod
    def code_key(cls) -> str:
        """Identify the algorithm. Users seldom raise a version, so their source counts too."""
        return digest(cls.version, source_digests(cls))

    @cached_property
    def varies_by_fold(self) -> bool:
        """Whether labels have a part in the result, so that each fold needs its own."""
        return False

    @property
    def stored_parts(self) -> tuple[Step, ...]:
        """The steps whose results this one's cached file holds."""
        return (self,)

    @property
    def fits_own_inputs(self) -> bool:
        """Whether it fits its inputs to other images than the split's, so that no other job can."""
        return False

    def fits_by_class(self, n_train: int) -> bool:
        """Whether a fit to so many images is one-vs-rest and linear, so that jobs can share it."""
        return False

    def state_specs(self, state: State, n_classes: int) -> dict[str, ArraySpec]:
        """Describe the arrays of the step's state. A model file that differs is refused."""
        return {}

    @property
    def least_side(self) -> int:
        """The short side below which the step would have to enlarge a picture."""
        return 0

    def seen_size(self, width: int, height: int) -> tuple[int, int] | None:
        """Return the size to which the step scales a picture before it looks, if it does."""
        return None

    def check_image_size(self, width: int, height: int) -> None:
        """Raise an InputError if the step cannot take images of this size."""

    def result_bytes(self, workload: Workload) -> float:
        """Estimate the size of one image's cached result."""
        return 0

    def image_seconds(self, workload: Workload) -> float:
        """Estimate the time for one image, without that of the inputs."""
        return 0

    def fit_seconds(self, n_train: int, n_test: int) -> float:
        """Estimate the time to fit the step to one split, without that of the inputs."""
        return 0

    def memory_bytes(self) -> float:
        """Estimate the memory that the step takes, whatever the images."""
        return 0

    def settings(self, write_input: Callable[[Step], Any]) -> dict[str, Any]:
        """Return the fields as plain values, with each input as `write_input` gives it."""

        def plain(value: Any) -> Any:
            if isinstance(value, tuple):
                return [plain(item) for item in value]
            return write_input(value) if isinstance(value, Step) else value

        return {name: plain(getattr(self, name)) for name in type(self).model_fields}

    def replaced(self, **changes: Any) -> Self:
        return type(self)(**{n: getattr(self, n) for n in type(self).model_fields} | changes)

    def identity(self) -> dict[str, Any]:
        """Return the settings that decide the result."""
        return self.settings(lambda source: source.key)

    def walk(self, stop: Callable[[Step], bool] | None = None) -> Iterator[Step]:
        """Yield every step that this one reads, directly or not, and then itself.

        The inputs of a step for which `stop` is true are left out.
        """
        for step in () if stop and stop(self) else self.inputs:
            yield from step.walk(stop)
        yield self


AnyStep = TypeVar("AnyStep", bound=Step)


def distinct(steps: Iterable[AnyStep]) -> list[AnyStep]:
    return list({step.key: step for step in steps}.values())


@cache
def source_digests(kind: type[Step]) -> list[str]:
    """Hash the user's own modules that define a step and its bases."""
    modules = [base.__module__ for base in kind.__mro__ if issubclass(base, Step)]
    foreign = (sys.modules.get(name) for name in modules if not name.startswith("cuefuse."))
    files = [Path(getattr(module, "__file__", None) or "") for module in foreign]
    return [file_digest(file) for file in files if file.is_file()]
