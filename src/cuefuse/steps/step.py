"""What a step is.

A step is immutable settings, some of which are other steps: its inputs. So an experiment is a
graph that ends in a classifier. What a step learns is a `State`, kept apart from the step, which
lets one step serve every split and fold.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict

from cuefuse.hashing import digest, file_digest

State = dict[str, np.ndarray]


class Step(BaseModel):
    """Typed settings with a stable identity."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)

    #: Raise this when the algorithm changes, so that stored results are not reused.
    version: ClassVar[int] = 1
    #: What the step gives, in the words of an error message.
    gives: ClassVar[str] = "anything"
    #: Settings newer than a release. At their defaults they leave the key as released, by which
    #: frozen dictionaries are found.
    added_settings: ClassVar[tuple[str, ...]] = ()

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
        """A hash of the algorithm, its settings and its inputs' keys."""
        return digest(_algorithm(type(self)), self.version, self.identity())

    @cached_property
    def varies_by_fold(self) -> bool:
        """Whether labels have a part in the result, so that each fold needs its own."""
        return False

    def identity(self) -> dict[str, Any]:
        """Return the settings that decide the result."""

        def plain(value: Any) -> Any:
            if isinstance(value, tuple):
                return [plain(item) for item in value]
            return value.key if isinstance(value, Step) else value

        return {
            name: plain(getattr(self, name))
            for name, field in type(self).model_fields.items()
            if name not in self.added_settings or getattr(self, name) != field.default
        }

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
def _algorithm(kind: type[Step]) -> list[str]:
    """Name a class. Users do not keep count of their steps' versions, so their source counts."""
    modules = [base.__module__ for base in kind.__mro__ if issubclass(base, Step)]
    foreign = (sys.modules.get(name) for name in modules if not name.startswith("cuefuse."))
    files = [Path(getattr(module, "__file__", None) or "") for module in foreign]
    return [kind.__module__, kind.__qualname__, *(file_digest(f) for f in files if f.is_file())]
