"""Step types by name, and step graphs to and from plain settings."""

import importlib
import sys
import typing
from collections.abc import Iterator, Mapping
from typing import Any

from cuefuse.errors import InputError, unknown
from cuefuse.steps.names import STEP_TYPES, type_name
from cuefuse.steps.step import Step
from cuefuse.steps.validation import validated

MAX_STEPS, _LONGEST_CHAIN = 50_000, 50


def step_class(name: str) -> type[Step]:
    """Look up a built-in type, or import a user's `module:Class`."""
    if not isinstance(name, str) or (name not in STEP_TYPES and ":" not in name):
        raise unknown("step type", name, [*STEP_TYPES, "module:Class"])
    module, _, attribute = STEP_TYPES.get(name, name).partition(":")
    check_module(module)
    try:
        found = getattr(importlib.import_module(module), attribute)
    except Exception as error:
        raise InputError(f"Cannot import step type '{name}': {error}. Check PYTHONPATH.") from error
    if not (isinstance(found, type) and issubclass(found, Step)):
        raise InputError(f"'{name}' is not a cuefuse step.")
    return found


def check_module(module: str) -> None:
    """Refuse the modules that hold no steps, and of which some act when they are imported."""
    parts = module.split(".")
    if parts[0] in sys.stdlib_module_names or "__main__" in parts or not all(parts):
        raise InputError(f"A step cannot come from '{module}', a script or a standard module.")


def as_settings(step: Step) -> dict[str, Any]:
    """Write a step as plain values, with its inputs nested in it."""
    return {"type": type_name(step), **step.settings(as_settings)}


def nested_steps(value: Any) -> Iterator[dict[str, Any]]:
    """Yield each step's settings in what `as_settings` wrote, every step before its inputs."""
    if isinstance(value, dict) and isinstance(value.get("type"), str):
        yield value
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from nested_steps(inner)


class StepBuilder:
    """Builds steps whose inputs are written in place, or are names in `named`.

    `defaults` holds settings for every step of a type.
    """

    def __init__(
        self, named: Mapping[str, Any] | None = None, defaults: Mapping[str, Any] | None = None
    ) -> None:
        self._named, self._defaults = named or {}, defaults or {}
        self.built: dict[str, Step] = {}
        self._open: list[str] = []

    def build(self, settings: Any, where: str = "step") -> Step:
        if isinstance(settings, str):
            return self._by_name(settings, where)
        if not isinstance(settings, Mapping) or "type" not in settings:
            raise InputError(f"{where}: expected a step's name, or settings with a 'type'.")
        try:
            kind = step_class(settings["type"])
        except InputError as error:
            raise InputError(f"{where}: {error}") from error
        values = {**self._defaults.get(settings["type"], {}), **settings}
        del values["type"]
        for name, field in kind.model_fields.items():
            roles = _roles(field.annotation)
            if roles and values.get(name) is not None:
                values[name] = self._inputs(values[name], roles, f"{where}.{name}")
        step = validated(kind, values, where)
        if step.n_steps > MAX_STEPS:
            raise InputError(f"{where} unfolds to more than the limit of {MAX_STEPS:,} steps.")
        return step

    def _by_name(self, name: str, where: str) -> Step:
        if name not in self._named:
            raise InputError(f"{where}: {unknown('step', name, self._named)}")
        if name in self._open:
            raise InputError(f"Steps read one another in a circle: {', '.join(self._open)}.")
        if len(self._open) > _LONGEST_CHAIN:
            raise InputError(f"{where} ends a chain of more than {_LONGEST_CHAIN} steps.")
        if name not in self.built:
            self._open.append(name)
            try:
                self.built[name] = self.build(self._named[name], f"steps.{name}")
            finally:
                self._open.pop()
        return self.built[name]

    def _inputs(self, value: Any, roles: tuple[type[Step], ...], where: str) -> Any:
        if isinstance(value, list):
            return [self._inputs(item, roles, where) for item in value]
        step = self.build(value, where)
        if not isinstance(step, roles):
            name = value if isinstance(value, str) else type_name(step)
            wanted = " or ".join(role.gives for role in roles)
            raise InputError(f"{where} needs {wanted}, but '{name}' gives {step.gives}.")
        return step


def _roles(annotation: Any) -> tuple[type[Step], ...]:
    """Return the kinds of step that a field may hold."""
    if typing.get_origin(annotation) is None:
        is_step = isinstance(annotation, type) and issubclass(annotation, Step)
        return (annotation,) if is_step else ()
    return tuple(role for inner in typing.get_args(annotation) for role in _roles(inner))


def from_settings(settings: Mapping[str, Any]) -> Any:
    """Undo `as_settings`."""
    return StepBuilder().build(settings)
